"""Grammars: which strings of words are valid answers.

A grammar is read a word at a time, each word given by its number in the model's labels.
"""

import bisect
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol


class Grammar(Protocol):
    @property
    def start(self) -> Hashable: ...

    def step(self, state: Any, word: int) -> Hashable | None:
        """The state after `word`; None if no valid string goes on so."""

    def accepts(self, state: Any) -> bool: ...

    def log_odds(self, length: int) -> float:
        """How much likelier a valid string of this length is than an invalid one, beforehand."""

    @property
    def description(self) -> str:
        """Completes "no likely reading ..."."""


# A wrong number is worse than none, so a valid answer is taken to be only as likely as all the
# invalid ones together. Each valid string is then as much likelier as such strings are rare.
_RIGHT_COUNT = math.log(3)  # more would drop a fifth digit that was merely unclear
_MOST_ODDS = math.log(2.5e4)  # more would turn a clear, invalid number into its valid neighbour


@dataclass(frozen=True)
class AnyWords:
    start: int = 0
    description: str = ""

    def step(self, state: int, word: int) -> int:
        return 0

    def accepts(self, state: int) -> bool:
        return True

    def log_odds(self, length: int) -> float:
        return 0.0


@dataclass(frozen=True)
class WordCount:
    least: int
    most: int
    start: int = 0

    def step(self, state: int, word: int) -> int | None:
        return state + 1 if state < self.most else None

    def accepts(self, state: int) -> bool:
        return state >= self.least

    def log_odds(self, length: int) -> float:
        return _RIGHT_COUNT

    @property
    def description(self) -> str:
        count = self.least if self.least == self.most else f"{self.least} to {self.most}"
        return f"has {count} word(s)"


@dataclass(frozen=True)
class Luhn:
    """The check digit of card numbers. Every second digit from the end counts double, and the end
    is not known yet, so the state holds the sum both ways, and whether there are two digits."""

    digits: Sequence[int | None]  # each word's value
    start: tuple[int, int, int] = (0, 0, 0)
    description: str = "passes the Luhn check"

    def step(self, state: tuple[int, int, int], word: int) -> tuple[int, int, int] | None:
        if (digit := self.digits[word]) is None:
            return None
        if_last, if_not_last, count = state
        doubled = 2 * digit - 9 * (digit > 4)
        return (if_not_last + digit) % 10, (if_last + doubled) % 10, min(2, count + 1)

    def accepts(self, state: tuple[int, int, int]) -> bool:
        return state[0] == 0 and state[2] == 2

    def log_odds(self, length: int) -> float:
        return math.log(10)


@dataclass(frozen=True)
class Choices:
    """A list of strings, each spelt with a character a word. The state is what has been said."""

    strings: Sequence[str]  # sorted
    characters: Sequence[str]  # each word's; "oh" and "zero" may share one
    start: str = ""
    description: str = "is one of the choices"

    def _first_from(self, said: str) -> str:
        place = bisect.bisect_left(self.strings, said)
        return self.strings[place] if place < len(self.strings) else ""

    def step(self, state: str, word: int) -> str | None:
        said = state + self.characters[word]
        return said if self._first_from(said).startswith(said) else None

    def accepts(self, state: str) -> bool:
        return bool(state) and self._first_from(state) == state

    def log_odds(self, length: int) -> float:
        rarity = length * math.log(len(set(self.characters))) - math.log(len(self.strings))
        return min(max(rarity, _RIGHT_COUNT), _MOST_ODDS)


@dataclass(frozen=True)
class AllOf:
    parts: Sequence[Grammar]

    @property
    def start(self) -> tuple[Hashable, ...]:
        return tuple(part.start for part in self.parts)

    def step(self, state: tuple[Hashable, ...], word: int) -> tuple[Hashable, ...] | None:
        states = tuple(part.step(own, word) for part, own in zip(self.parts, state, strict=True))
        return None if None in states else states

    def accepts(self, state: tuple[Hashable, ...]) -> bool:
        return all(part.accepts(own) for part, own in zip(self.parts, state, strict=True))

    def log_odds(self, length: int) -> float:
        return max(part.log_odds(length) for part in self.parts)

    @property
    def description(self) -> str:
        return " and ".join(part.description for part in self.parts)
