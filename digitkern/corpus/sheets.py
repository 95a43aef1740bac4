"""Tables with named columns, as spreadsheets save them."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from digitkern.base.errors import UserError
from digitkern.corpus.faults import Fault

SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 100

Spellings = Mapping[str, Sequence[str]]
"""For each column, the headers under which it is read: in lower case, letters only, best first."""


class Row(NamedTuple):
    line: int
    cells: dict[str, str]  # by column; a column that the table lacks is absent


def find_columns(header: Sequence[str], spellings: Spellings) -> dict[str, list[int]]:
    """Where each column stands in the header, which may have it more than once."""
    names = [_plain(cell) for cell in header]
    found = {
        column: next((name for name in accepted if name in names), None)
        for column, accepted in spellings.items()
    }
    return {
        column: [at for at, other in enumerate(names) if other == name]
        for column, name in found.items()
        if name
    }


def _plain(header: str) -> str:
    """`Start (s)` is `start`."""
    return re.sub(r"[\W_]", "", re.sub(r"[(\[](s|secs?|seconds)[)\]]", "", header.lower()))


def read_sheet(
    path: Path,
    text: str,
    spellings: Spellings,
    is_header: Callable[[Collection[str]], bool],
    faults: list[Fault],
    *,
    quoted: bool = True,
) -> list[Row] | None:
    """The rows below the first line whose columns satisfy `is_header`, or None if there is none.

    A row that is malformed is added to `faults` instead.
    """
    for separator in SEPARATORS:
        rows = split_rows(path, text, separator, quoted=quoted)
        try:
            top = list(itertools.islice(rows, _MOST_TITLE_ROWS))
        except UserError:  # under the wrong separator, quotes may not pair
            top = []
        for place, (line, header) in enumerate(top):
            if is_header(columns := find_columns(header, spellings)):
                if twice := next((header[at[0]] for at in columns.values() if at[1:]), None):
                    raise UserError(
                        f"{path}:{line}: there are two columns named {twice}; remove one"
                    )
                body = itertools.chain(top[place + 1 :], rows)
                return list(_named_cells(path, header, columns, body, faults))
    return None


def split_rows(
    path: Path, text: str, separator: str, *, quoted: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """The line number and cells of each row that is not empty."""
    reader = csv.reader(
        io.StringIO(text),
        delimiter=separator,
        skipinitialspace=True,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    line = 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{path}:{line}: {error}; check the row's quotes") from None


def _named_cells(
    path: Path,
    header: list[str],
    columns: Mapping[str, list[int]],
    rows: Iterator[tuple[int, list[str]]],
    faults: list[Fault],
) -> Iterator[Row]:
    width = max(at for at, name in enumerate(header) if name) + 1
    for line, row in rows:
        cells = {name: row[at] if at < len(row) else "" for name, (at,) in columns.items()}
        if row[:width] == header[:width]:  # tables joined with cat
            continue
        if any(row[len(header) :]):
            problem = "more cells than the header has; quote a cell that holds the separator"
        elif any("\n" in cell for cell in cells.values()):
            problem = "a cell runs over several lines; check its quotes"
        else:
            yield Row(line, cells)
            continue
        faults.append(Fault("malformed rows", f"{path}:{line}: {problem}"))
