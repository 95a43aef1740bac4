"""CSV and TSV manifests, as spreadsheets save them."""

import csv
import io
import os
import re
from pathlib import Path
from typing import NamedTuple

from digitkern.base.errors import UserError, listing
from digitkern.base.files import read_text
from digitkern.corpus.tables import token

_SEPARATORS = ",;\t|"
_COLUMNS = {
    "path": ("path", "file", "filename", "filepath", "wav", "audio"),
    "label": ("label", "word", "digit", "class", "text"),
    "speaker": ("speaker", "speakerid", "speakername", "speakers", "spk", "spkid"),
}


class Listed(NamedTuple):
    """A recording with what is known of it."""

    path: Path
    label: str
    speaker: str


def read_manifest(manifest: Path) -> list[Listed]:
    text = read_text(manifest)
    for separator in _SEPARATORS:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        except csv.Error as error:
            raise UserError(f"{manifest}:{reader.line_num}: {error}") from None
        for place, (line, header) in enumerate(rows):
            if columns := _find_columns(header, f"{manifest}:{line}"):
                return _read_rows(manifest, header, columns, rows[place + 1 :])
    raise UserError(
        f"{manifest} has no header row with the columns path and label (speaker is optional), "
        "separated by commas, semicolons, tabs or bars"
    )


def _find_columns(header: list[str], place: str) -> dict[str, int]:
    names = [re.sub(r"[\W_]", "", cell).lower() for cell in header]
    found = {
        column: next((name for name in spellings if name in names), None)
        for column, spellings in _COLUMNS.items()
    }
    if not (found["path"] and found["label"]):
        return {}
    for name in found.values():
        if name and names.count(name) > 1:
            raise UserError(f"{place}: there are two columns named {name}; remove one")
    return {column: names.index(name) for column, name in found.items() if name}


def _read_rows(
    manifest: Path, header: list[str], columns: dict[str, int], rows: list[tuple[int, list[str]]]
) -> list[Listed]:
    listed, problems = [], []
    lines: dict[Path, int] = {}
    for line, row in rows:
        if not any(row) or row == header:
            continue
        cells = {name: row[at] if at < len(row) else "" for name, at in columns.items()}
        path = _locate(manifest.parent, cells["path"])
        if any(row[len(header) :]):
            problem = "more cells than the header has; quote a cell that holds the separator"
        elif any("\n" in cell for cell in cells.values()):
            problem = "a cell runs over several lines; check its quotes"
        elif empty := [name for name, cell in cells.items() if not cell]:
            problem = f"no {' or '.join(empty)}"
        elif not os.path.isfile(path):
            problem = f"no such file: {path} (paths count from the manifest's folder)"
        elif lines.setdefault(path, line) != line:
            problem = f"{cells['path']} is already on line {lines[path]}"
        else:
            listed.append(Listed(path, token(cells["label"]), token(cells.get("speaker", ""))))
            continue
        problems.append(f"{manifest}:{line}: {problem}")
    if problems:
        raise UserError(f"{manifest} has rows that cannot be used:{listing(problems)}")
    return listed


def _locate(folder: Path, cell: str) -> Path:
    """The cell as an absolute path; a manifest from Windows has backslashes."""
    written = folder / cell if os.path.exists(folder / cell) else folder / cell.replace("\\", "/")
    return Path(os.path.realpath(written.parent)) / written.name
