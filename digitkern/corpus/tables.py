"""Kaldi's text tables: a key, white space, then the rest of the line."""

import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from digitkern.base.errors import UserError, listing
from digitkern.base.files import read_text


class Entry(NamedTuple):
    value: str
    line: int

    @property
    def words(self) -> str:
        """The value in one spelling, with one space between words."""
        return " ".join(canonical(self.value).split())


def read_table(path: Path, problems: list[str], text: str | None = None) -> dict[str, Entry]:
    """The entries by key, from `text` if it has been read. A repeated key goes to `problems`."""
    table: dict[str, Entry] = {}
    for number, line in enumerate((read_text(path) if text is None else text).split("\n"), 1):
        # Files joined with cat carry their byte order marks into the middle.
        if not (fields := line.lstrip("\ufeff").split(None, 1)):
            continue
        key = canonical(fields[0])
        if key in table:
            problems.append(
                f"{path}:{number}: duplicate key {key} (first on line {table[key].line})"
            )
        else:
            table[key] = Entry(fields[1].strip() if fields[1:] else "", number)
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
    return unicodedata.normalize("NFC", text)


def token(text: str) -> str:
    """Text as one printable Kaldi token: `zoom in` becomes `zoom_in`."""
    joined = "_".join(canonical(text).split())
    return "".join("_" if unicodedata.category(c) in ("Cc", "Cs") else c for c in joined)
