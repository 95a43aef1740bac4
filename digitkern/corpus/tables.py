"""Kaldi's text tables: a key, white space, then the rest of the line."""

import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from digitkern.errors import UserError, listing
from digitkern.files import read_text


class Entry(NamedTuple):
    value: str
    line: int


def parse_table(text: str, name: str, problems: list[str]) -> dict[str, Entry]:
    """The entries by key. A repeated key is added to `problems`."""
    table: dict[str, Entry] = {}
    for number, line in enumerate(text.split("\n"), 1):
        # Files joined with cat carry their byte order marks into the middle.
        if not (fields := line.lstrip("\ufeff").split(None, 1)):
            continue
        key = canonical(fields[0])
        if key in table:
            problems.append(
                f"{name}:{number}: duplicate key {key} (first on line {table[key].line})"
            )
        else:
            table[key] = Entry(fields[1].strip() if fields[1:] else "", number)
    return table


def read_table(path: Path, problems: list[str]) -> dict[str, Entry]:
    return parse_table(read_text(path), str(path), problems)


def read_transcripts(path: Path) -> dict[str, str]:
    """A table of words by key, such as `text`, with one space between words."""
    problems: list[str] = []
    table = read_table(path, problems)
    if problems:
        raise UserError(f"{path} is not valid:{listing(problems)}")
    return {key: " ".join(canonical(entry.value).split()) for key, entry in table.items()}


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
