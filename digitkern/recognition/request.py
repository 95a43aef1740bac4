"""What is asked of the recogniser."""

import numbers
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from digitkern.base.errors import SettingError, UserError
from digitkern.corpus.choices import ChoiceList, all_digits
from digitkern.decoding import grammars
from digitkern.recognition.model import Model

MOST_WORDS = 100_000
CHECKS = ("luhn",)


@dataclass(frozen=True)
class Request:
    """Each field is the command-line option of the same name."""

    adapt: bool = False
    reject: bool = False
    reject_threshold: float | None = None
    n_best: int = 1
    sequence: bool = False
    num_words: int | str | tuple[int, int] | None = None  # such as 4, "4-6" or (4, 6)
    choices: str | os.PathLike[str] | Iterable[str] | ChoiceList | None = None  # read at once
    check: str | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.n_best, int) and self.n_best >= 1):
            raise SettingError(f"--n-best must be a whole number from 1 up, not {self.n_best!r}")
        if self.check not in (None, *CHECKS):
            raise SettingError(f"--check must be {' or '.join(CHECKS)}, not {self.check!r}")
        for name in ("adapt", "reject", "sequence"):
            if getattr(self, name) not in (True, False):
                raise SettingError(f"{name} must be True or False, not {getattr(self, name)!r}")
        least = self.reject_threshold
        if not (least is None or (isinstance(least, numbers.Real) and least == least)):
            raise SettingError(f"--reject-threshold must be a number, not {least!r}")
        self._word_count()
        if not (self.choices is None or isinstance(self.choices, ChoiceList)):
            object.__setattr__(self, "choices", ChoiceList(self.choices))

    @property
    def choices_file(self) -> Path | None:
        return self.choices.path if isinstance(self.choices, ChoiceList) else None

    @property
    def rejecting(self) -> bool:
        return self.reject or self.reject_threshold is not None

    @property
    def identifies(self) -> bool:
        """Whether a valid answer is such as an account's number, which a wrong word would spoil."""
        return bool(self.check) or self.choices is not None

    @property
    def constrained(self) -> bool:
        return any(each is not None for each in (self.num_words, self.choices, self.check))

    @property
    def strings(self) -> bool:
        return self.sequence or self.constrained

    def threshold(self, model: Model) -> float:
        """The score below which a word is <unk>."""
        if self.reject_threshold is not None:
            return self.reject_threshold
        if not self.reject:
            return float("-inf")
        if not model.scorer.calibration:
            raise UserError(
                f"{model.name} stores no rejection threshold, as it labels frames or had too few "
                "recordings to hold any out; give --reject-threshold"
            )
        return model.scorer.calibration.threshold

    def grammar(self, model: Model) -> grammars.Grammar:
        parts: list[grammars.Grammar] = []
        if count := self._word_count():
            parts.append(count)
        if isinstance(self.choices, ChoiceList):
            parts.append(grammars.Choices(*self.choices.spelt(model.labels)))
        if self.check:
            parts.append(grammars.Luhn(all_digits(model.labels, model.name)))
        return grammars.AllOf(parts) if parts[1:] else (*parts, grammars.AnyWords())[0]

    def _word_count(self) -> grammars.WordCount | None:
        if (given := self.num_words) is None:
            return None
        text = "-".join(map(str, given)) if isinstance(given, tuple | list) else str(given)
        found = re.fullmatch(r"\s*([0-9]{1,9})(?:\.0*|\s*[-–]\s*([0-9]{1,9}))?\s*", text)
        least, most = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
        if not 1 <= least <= most <= MOST_WORDS:
            raise SettingError(
                f"--num-words must be a number from 1 to {MOST_WORDS}, or a range such as 4-6, "
                f"not {given!r}"
            )
        return grammars.WordCount(least, most)
