"""Reads files of results, and writes their table and its figure."""

from collections.abc import Iterable
from pathlib import Path

from digitkern.base import outputs
from digitkern.base.files import read_text
from digitkern.scoring import grid


def read_grid(paths: Iterable[Path]) -> grid.Grid:
    sources = (Path("/dev/stdin") if str(path) == "-" else path for path in dict.fromkeys(paths))
    return grid.tabulate([r for p in sources for r in grid.parse_results(read_text(p), str(p))])


def write_csv(path: Path, table: grid.Grid) -> None:
    outputs.write_text(path, outputs.GRID_CSV, "\ufeff" + grid.as_csv(table))  # marked for Excel


def write_figure(path: Path, table: grid.Grid, column: str) -> None:
    from digitkern.scoring.figures import render
    from digitkern.scoring.grid_figure import error_against

    with outputs.writing(path, outputs.FIGURE) as stream:
        stream.write(render(error_against(table, column), path.suffix[1:].lower()))
