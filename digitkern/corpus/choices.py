"""Lists of valid answers, as users save them, and the digit that each label stands for."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from digitkern.base.errors import UserError
from digitkern.base.files import read_text

MOST_CHOICES = 1_000_000

_ENGLISH = "zero one two three four five six seven eight nine".split()  # noqa: SIM905
_DIGIT_NAMES = {name: digit for digit, name in enumerate(_ENGLISH)} | {"oh": 0, "o": 0, "z": 0}
_FIRST_WORD = 0x100  # the character of the first label that is no digit


def digit_of(label: str) -> int | None:
    if len(label) == 1 and label.isdecimal():
        return unicodedata.decimal(label)
    return _DIGIT_NAMES.get(label.lower())


def all_digits(labels: Sequence[str], name: str) -> list[int | None]:
    digits = list(map(digit_of, labels))
    if missing := sorted(set(range(10)) - set(digits)):
        raise UserError(
            f"--check needs all ten digits, and {name} has no label for {missing[0]}; label them "
            "0 to 9, or zero to nine"
        )
    return digits


def spelt(
    choices: str | os.PathLike[str] | Iterable[str], labels: Sequence[str]
) -> tuple[list[str], list[str]]:
    """The choices in order, spelt with a character a word, and each label's character."""
    characters = [
        chr(_FIRST_WORD + place) if (digit := digit_of(label)) is None else str(digit)
        for place, label in enumerate(labels)
    ]
    known = dict(zip(labels, characters, strict=True))
    name = "choices"
    if isinstance(choices, str | os.PathLike):
        name, choices = str(choices), read_text(Path(choices)).split("\n")
    strings = set()
    for number, line in enumerate(choices, 1):
        words = re.split(r"[\s-]+", line.strip())
        string = "".join(known.get(word, word) for word in words)
        if not set(string) <= set(characters):
            raise UserError(f"{name}:{number}: {line!r} has a word that the model lacks")
        strings.add(string)
    return sorted(strings - {""}), characters
