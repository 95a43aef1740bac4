"""Kaldi's text tables: a key, white space, then the rest of the line."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from digitkern.base.errors import UserError, listing
from digitkern.base.files import read_text

# Marks of direction, of byte order and of where a line may break. They come with pasted text, or
# with files joined by cat, and are part of no word. The joiners that Persian spells with are kept.
_MARKS = "\u00ad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff"
_MARK = re.compile(f"[{_MARKS}]")
_LINE = re.compile(rf"[\s{_MARKS}]*(\S*)(.*)")


class Entry(NamedTuple):
    value: str
    line: int

    @property
    def words(self) -> str:
        """The value in one spelling, with one space between words."""
        return " ".join(canonical(self.value).split())


def read_entries(path: Path, text: str | None = None) -> Iterator[tuple[str, Entry]]:
    """Each line that is not empty, with its key; from `text` if the file has been read."""
    for number, line in enumerate((read_text(path) if text is None else text).split("\n"), 1):
        if (fields := _LINE.match(line)) and fields[1]:
            yield canonical(fields[1]), Entry(fields[2].strip(), number)


def duplicate_key(path: Path, key: str, first: Entry, again: Entry) -> str:
    return f"{path}:{again.line}: duplicate key {key} (first on line {first.line})"


def read_table(path: Path, problems: list[str], text: str | None = None) -> dict[str, Entry]:
    """The entries by key. A repeated key is added to `problems`."""
    table: dict[str, Entry] = {}
    for key, entry in read_entries(path, text):
        if (first := table.setdefault(key, entry)) != entry:
            problems.append(duplicate_key(path, key, first, entry))
    return table


def read_valid_table(path: Path, text: str | None = None) -> dict[str, Entry]:
    problems: list[str] = []
    table = read_table(path, problems, text)
    if problems:
        raise UserError(f"{path} is not valid:{listing(problems)}")
    return table


def read_transcripts(path: Path, text: str | None = None) -> dict[str, str]:
    """A table of words by key, such as `text`."""
    return {key: entry.words for key, entry in read_valid_table(path, text).items()}


def format_table(table: Mapping[str, str]) -> str:
    """In code point order, which in UTF-8 is the LC_ALL=C order that Kaldi demands."""
    return "".join(f"{key} {table[key]}".rstrip(" ") + "\n" for key in sorted(table))


def canonical(text: str) -> str:
    """One spelling for text that looks the same: macOS stores é as e and an accent."""
    return text if text.isascii() else unicodedata.normalize("NFC", _MARK.sub("", text))


def token(text: str) -> str:
    """Text as one printable Kaldi token: `zoom in` becomes `zoom_in`."""
    joined = "_".join(canonical(text).split())
    if joined.isprintable():
        return joined
    return "".join("_" if unicodedata.category(c) in ("Cc", "Cs") else c for c in joined)


def words(text: str) -> str:
    """Text as Kaldi tokens with one space between them."""
    return " ".join(map(token, canonical(text).split()))


def tokens(names: str) -> tuple[str, ...]:
    """The names in a list with commas, as an option gives it."""
    return tuple(filter(None, map(token, names.split(","))))
