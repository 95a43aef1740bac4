"""Many results as one table, with a row for each combination of the settings that differ."""

import csv
import io
import json
import logging
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from digitkern.base.errors import SettingError, UserError
from digitkern.scoring import text
from digitkern.scoring.statistics import mean_and_spread

log = logging.getLogger(__name__)

Value = str | float | bool | None
MEASURES = ("seeds", "total", "accuracy", "accuracy_sd", "wer", "wer_sd")


class Result(NamedTuple):
    """One run of `evaluate` or `crossval`."""

    file: str
    line: int
    settings: dict[str, Value]  # with the test's name and the version
    seed: Value
    total: int
    accuracy: float
    wer: float


class Row(NamedTuple):
    """Rates are in percent. Their standard deviations are over seeds, and None for one seed."""

    values: tuple[Value, ...]
    seeds: int
    total: int
    accuracy: float
    accuracy_sd: float | None
    wer: float
    wer_sd: float | None


class Grid(NamedTuple):
    columns: list[str]
    rows: list[Row]

    def lines_against(self, column: str) -> dict[str, dict[Value, Row]]:
        """The rows by their value in `column`, for each combination of the other columns."""
        if column not in self.columns:
            differing = ", ".join(self.columns) or "none"
            raise SettingError(f"--against must name a setting that differs: {differing}")
        lines: dict[str, dict[Value, Row]] = defaultdict(dict)
        for row in self.rows:
            others = dict(zip(self.columns, row.values, strict=True))
            value = others.pop(column)
            lines[", ".join(f"{name} {shown(v)}" for name, v in others.items())][value] = row
        return lines


def parse_results(content: str, file: str) -> list[Result]:
    """From the output of --json, which has one result a line."""
    results = []
    for number, line in enumerate(content.split("\n"), 1):
        try:
            if line := line.lstrip("\ufeff").strip():
                results.append(_result(json.loads(line), file, number))
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
            raise UserError(
                f"{file}:{number}: expected a result from `evaluate --json` or `crossval --json`, "
                "all on one line, with its total, accuracy and wer"
            ) from None
    if not results:
        raise UserError(f"{file} is empty; did the command that wrote it fail?")
    return results


def _result(found: Any, file: str, line: int) -> Result:
    total, accuracy, wer = int(found["total"]), float(found["accuracy"]), float(found["wer"])
    if not (0 <= accuracy <= 1 and 0 <= wer < math.inf):
        raise ValueError
    about = {name: found.get(name) for name in ("test", "version", "seed")}
    settings = {
        name: json.dumps(value) if isinstance(value, list | dict) else value
        for name, value in {**found.get("settings", {}), **about}.items()
    }
    seed = settings.pop("seed")
    return Result(file, line, settings, seed, total, accuracy, wer)


def tabulate(results: Sequence[Result]) -> Grid:
    grid, clash = _group(results)
    if clash:
        log.warning("%s, so each file has rows of its own", clash)
        grid, clash = _group([r._replace(settings={"file": r.file, **r.settings}) for r in results])
    if clash:
        raise UserError(f"{clash}; remove one, or put them in two files")
    return grid


def _group(results: Sequence[Result]) -> tuple[Grid, str]:
    """Also says if two results cannot be told apart, as they would pass for two seeds."""
    names = dict.fromkeys(name for result in results for name in result.settings)
    columns = [name for name in names if len({r.settings.get(name) for r in results}) > 1]
    groups: dict[tuple[Value, ...], dict[Value, Result]] = defaultdict(dict)
    clash = ""
    for result in results:
        runs = groups[tuple(map(result.settings.get, columns))]
        if (other := runs.setdefault(result.seed, result)) != result:
            places = f"{other.file}:{other.line} and {result.file}:{result.line}"
            clash = clash or f"{places} have the same settings and seed"
    rows = [
        Row(
            values,
            len(runs),
            min(run.total for run in runs.values()),
            *mean_and_spread([100 * run.accuracy for run in runs.values()]),
            *mean_and_spread([100 * run.wer for run in runs.values()]),
        )
        for values, runs in groups.items()
    ]
    return Grid(columns, sorted(rows, key=lambda row: [*map(order, row.values)])), clash


def order(value: Value) -> tuple[int, float, str]:
    """Numbers, then words, then no value: clean audio follows the highest SNR."""
    if value is None:
        return 2, 0, ""
    return (1, 0, value) if isinstance(value, str) else (0, value, "")


def shown(value: Value) -> str:
    if value is None:
        return "none"
    return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")


def _measures(row: Row, blank: str) -> list[object]:
    rates = row.accuracy, row.accuracy_sd, row.wer, row.wer_sd
    return [row.seeds, row.total, *(blank if rate is None else f"{rate:.2f}" for rate in rates)]


def as_text(grid: Grid) -> str:
    rows = [[*map(shown, row.values), *_measures(row, "-")] for row in grid.rows]
    return "\n".join(text.table([[*grid.columns, *MEASURES], *rows]))


def as_csv(grid: Grid) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow([*map(text.inert, grid.columns), *MEASURES])
    for row in grid.rows:
        cells = (text.inert(v) if isinstance(v, str) else shown(v) for v in row.values)
        writer.writerow([*cells, *_measures(row, "")])
    return buffer.getvalue()
