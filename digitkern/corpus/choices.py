"""Lists of valid answers, as users save them, and the digit that each label stands for.

A choice is spelt with a character a word, so that a million of them are a sorted list of strings.
"""

import hashlib
import itertools
import logging
import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from digitkern.base.errors import SettingError, UserError
from digitkern.base.files import decode_text
from digitkern.corpus.sheets import SEPARATORS, split_rows
from digitkern.corpus.spelling import skeleton

log = logging.getLogger(__name__)

MOST_CHOICES = 1_000_000
_MOST_BYTES = 1 << 28
_MOST_HEADINGS = 10  # lines of titles and column names above a list
_SAMPLE = 1000  # lines that show which column holds the choices

_ENGLISH = "zero one two three four five six seven eight nine".split()  # noqa: SIM905
_DIGIT_NAMES = {name: digit for digit, name in enumerate(_ENGLISH)} | {"oh": 0}
_ZEROS = {"o": 0, "z": 0}  # as TIDIGITS labels them
_FIRST_WORD = 0x100  # the character of the first label that is no digit
_RELABEL = (
    "label the digits 0 to 9, as with `digitkern mend --rename-label eins 1 ...`, and train again"
)

# What groups digits, as in +1 (555) 010-0199, and what guards them in a spreadsheet, as in ="007".
_PUNCTUATION = " \t-.,/()[]+='\"\u2010\u2012\u2013\u2014\u2212\u2018\u2019\u201c\u201d"
_PLAIN = dict.fromkeys(map(ord, _PUNCTUATION))
_SPACED = dict.fromkeys(_PLAIN, " ")
_EXPONENT = re.compile(r"\+(?<=[0-9][eE]\+)[0-9]")
_POINT_ZERO = re.compile(r"""[.,]00?["' ]*$""", re.MULTILINE)
_SPREADSHEET_DIGITS = 15  # it turns any further digits of a number into zeros
_AS_TEXT = "format the column as text, fill it again from the source, and save it"


class ChoiceList:
    """The text of a file or of some strings, which is read at once and only once."""

    def __init__(self, source: str | os.PathLike[str] | Iterable[str]) -> None:
        self.path = Path(source) if isinstance(source, str | os.PathLike) else None
        self._name = str(self.path or "choices")
        self._text = _read(self.path) if self.path else _joined(source)
        self._spelt: dict[tuple[str, ...], tuple[list[str], list[str]]] = {}

    def __repr__(self) -> str:
        """It stands for the content, as it is part of a shard's fingerprint."""
        return f"ChoiceList({hashlib.sha256(self._text.encode(errors='replace')).hexdigest()})"

    def spelt(self, labels: tuple[str, ...]) -> tuple[list[str], list[str]]:
        """The choices in order, and each label's character."""
        if labels not in self._spelt:
            speller = _Speller(labels)
            self._spelt[labels] = self._strings(speller), speller.characters
        return self._spelt[labels]

    def _strings(self, speller: "_Speller") -> list[str]:
        name, text = self._name, self._text
        if found := _EXPONENT.search(text):
            raise _ruined(name, text, found.start())
        if self.path:
            text = _without_headings(_column(self.path, text, speller), speller, name)
        for found in _POINT_ZERO.finditer(text):
            if _line_at(text, found.start())[1].rpartition(found[0][0])[0].strip("\"' ").isdigit():
                raise _ruined(name, text, found.start())
        strings = sorted(set(speller.lines(text, name)) - {""})
        if not strings:
            raise UserError(f"{name} holds no choices; give one valid answer a line")
        if len(strings) > MOST_CHOICES:
            raise _too_many(name)
        if self.path:
            _check_digits_kept(strings, name)
        return strings


def _read(path: Path) -> str:
    with open(path, "rb") as stream:
        data = stream.read(_MOST_BYTES + 1)
    if len(data) > _MOST_BYTES:
        raise _too_many(str(path))
    if data.startswith(b"PK\x03\x04"):
        raise UserError(f"{path} is a workbook or an archive; save the choices as CSV or as text")
    text = decode_text(data, str(path))
    most = MOST_CHOICES + _MOST_HEADINGS
    if text.count("\n") > most and sum(map(bool, text.split("\n", 2 * most))) > most:
        raise _too_many(str(path))
    return text


def _joined(source: object) -> str:
    if isinstance(source, bytes) or not isinstance(source, Iterable):
        raise SettingError(f"choices must be a file's path or some strings, not {source!r}")
    strings = list(itertools.islice(source, MOST_CHOICES + 1))
    if len(strings) > MOST_CHOICES:
        raise _too_many("choices")
    if odd := [each for each in strings if not isinstance(each, str)]:
        raise SettingError(
            f"each choice must be a string such as '0071', with its leading zeros, not {odd[0]!r}"
        )
    return "\n".join(each.replace("\n", " ") for each in strings)


def _too_many(name: str) -> UserError:
    return UserError(f"{name} is too long: the limit is {MOST_CHOICES:,} choices, in 256 MiB")


def _line_at(text: str, place: int) -> tuple[int, str]:
    """Where the line starts, and the line."""
    start, end = text.rfind("\n", 0, place) + 1, text.find("\n", place)
    return start, text[start : end if end >= 0 else None]


def _ruined(name: str, text: str, place: int) -> UserError:
    start, line = _line_at(text, place)
    number = text.count("\n", 0, start) + 1
    return UserError(
        f"{name}:{number}: {line.strip()[:60]!r} was saved as a number, which loses leading zeros "
        f"and the end of a long string; {_AS_TEXT}"
    )


def _check_digits_kept(strings: Sequence[str], name: str) -> None:
    """The marks that a spreadsheet leaves on a whole column that it took for numbers."""
    if strings[0].startswith("0") or not strings[-1].isdigit():
        return
    ends = "".join([each[_SPREADSHEET_DIGITS:] for each in strings])
    if len(ends) >= 6 and not ends.strip("0"):
        raise UserError(
            f"{name}: every choice has only zeros after its {_SPREADSHEET_DIGITS}th digit, as "
            f"when a spreadsheet has rounded them; {_AS_TEXT}"
        )
    lengths = list(map(len, strings))
    if (usual := max(lengths)) >= 4 and 0.8 < lengths.count(usual) / len(lengths) < 1:
        log.warning(
            "%s: most choices have %d digits, some have fewer, and none starts with 0; if a "
            "spreadsheet has dropped their leading zeros, %s",
            *(name, usual, _AS_TEXT),
        )


def _column(path: Path, text: str, speller: "_Speller") -> str:
    """Of a table, the one column that can hold choices, with each cell on the line that it had."""
    separator = max(SEPARATORS, key=text.count)
    if separator not in text:
        return text

    def columns(cells: list[str]) -> set[int]:
        return {at for at, cell in enumerate(cells) if speller.may_be_choice(cell)}

    top = [cells for _, cells in itertools.islice(split_rows(path, text, separator), _SAMPLE)]
    body = list(itertools.dropwhile(lambda cells: all(map(speller.is_heading, cells)), top))
    if len(found := set().union(*map(columns, body))) > 1:
        raise UserError(
            f"{path}: columns {' and '.join(str(at + 1) for at in sorted(found)[:2])} could both "
            "hold the choices; save only that column, with one whole choice on each line"
        )
    [column], lines = found or [0], [""] * (text.count("\n") + 1)
    width = max(map(len, top), default=0)
    for line, cells in split_rows(path, text, separator):
        if len(cells) > width and columns(cells) - {column}:
            raise UserError(f"{path}:{line}: another column could hold a choice too; keep only one")
        lines[line - 1] = "".join(cells[column : column + 1]).replace("\n", " ")
    return "\n".join(lines)


def _without_headings(text: str, speller: "_Speller", name: str) -> str:
    lines = text.split("\n", _MOST_HEADINGS)
    for place, line in enumerate(lines[:_MOST_HEADINGS]):
        if not speller.is_heading(line):
            break
        if _words_of(line):
            log.info("%s:%d: %r is taken for a heading", name, place + 1, line.strip()[:60])
        lines[place] = ""
    return "\n".join(lines)


class _Speller(dict[str, str]):
    """The characters of whatever stands between two spaces. KeyError names what the model lacks."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._labels = labels
        self.characters = [
            chr(_FIRST_WORD + place) if digit is None else str(digit)
            for place, digit in enumerate(digits_of(labels))
        ]
        self._digits = {each for each in self.characters if each.isascii()}
        names = {name: str(digit) for name, digit in _DIGIT_NAMES.items()}
        self._words = {name: digit for name, digit in names.items() if digit in self._digits}
        self._words |= {digit: digit for digit in self._digits}
        self._words |= dict(zip(map(skeleton, labels), self.characters, strict=True))
        super().__init__(zip(labels, self.characters, strict=True))

    def __missing__(self, token: str) -> str:
        plain = skeleton(token).strip("\"'")
        parts = [plain] if plain in self._words else plain.translate(_SPACED).split()
        spelt = "".join(map(self._part, parts))
        if plain in self._words:
            self[token] = spelt
        return spelt

    def _part(self, part: str) -> str:
        """A word, or words of one character that are run together."""
        if part in self._words:
            return self._words[part]
        singles = [str(unicodedata.decimal(each, each)) for each in part]
        if lacking := [each for each in singles if each not in self._words]:
            raise KeyError(lacking[0] if part.isdecimal() else part)
        return "".join(self._words[each] for each in singles)

    def may_be_choice(self, cell: str) -> bool:
        return any(map(str.isdecimal, cell)) or not self._words.keys().isdisjoint(_words_of(cell))

    def is_heading(self, line: str) -> bool:
        """Whether it is empty, or has words and the model knows none of them."""
        words = [word for word in _words_of(line) if any(map(str.isalpha, word))]
        for word in words:
            try:
                self._part(word)
            except KeyError:
                continue
            return False
        return not _words_of(line) or (bool(words) and not self._words.keys() & set(line.split()))

    def lines(self, text: str, name: str) -> list[str]:
        """Each line, spelt."""
        numerals = (
            label for label in self._words if label[1:] and label.translate(_PLAIN).isdigit()
        )
        if not any(numerals) and not self._words.keys() & set(_PUNCTUATION):
            plain = text.translate(_PLAIN)
            if not plain.translate(dict.fromkeys(map(ord, [*self._digits, "\n"]))):
                return plain.split("\n")
        spelt = []
        for number, line in enumerate(text.split("\n"), 1):
            try:
                spelt.append("".join(map(self.__getitem__, line.split())))
            except KeyError as error:
                [word] = error.args
                if not line.lstrip().startswith("#"):
                    raise UserError(f"{name}:{number}: {self._lacks(word, line)}") from None
        return spelt

    def _lacks(self, word: str, line: str) -> str:
        labels = " ".join(self._labels[:20]) + " ..." * (len(self._labels) > 20)
        return (
            f"{line.strip()[:60]!r} has {word[:60]!r}, and the model has no such label; write "
            f"the choices with its labels ({labels})" + f", or {_RELABEL}" * word.isdecimal()
        )


def _words_of(cell: str) -> list[str]:
    return skeleton(cell).translate(_SPACED).split()


def digits_of(labels: Sequence[str]) -> list[int | None]:
    """Each label's digit, if it is a numeral in any script or a digit's English name."""
    plain = list(map(skeleton, labels))
    letters = {label for label in plain if len(label) == 1 and label.isalpha()}
    names = _DIGIT_NAMES | (_ZEROS if letters <= _ZEROS.keys() else {})
    return [int(each) if len(each) == 1 and each.isdecimal() else names.get(each) for each in plain]


def all_digits(labels: Sequence[str], name: str) -> list[int | None]:
    digits = digits_of(labels)
    if missing := sorted(set(range(10)) - set(digits)):
        raise UserError(
            f"--check needs all ten digits, and no label of {name} is {missing[0]} or "
            f"{_ENGLISH[missing[0]]}; {_RELABEL}"
        )
    return digits
