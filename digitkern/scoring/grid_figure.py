"""The figure of a table of results."""

from matplotlib.figure import Figure

from digitkern.base.errors import UserError
from digitkern.scoring.grid import Grid, order, shown

_MARKERS = "os^D"
MOST_LINES = 10 * len(_MARKERS)  # matplotlib has ten colours


def error_against(grid: Grid, column: str) -> Figure:
    """A line for each combination of the other columns. The column's values are evenly spaced."""
    lines = grid.lines_against(column)
    if len(lines) > MOST_LINES:
        raise UserError(
            f"a figure takes up to {MOST_LINES} lines, not {len(lines)}; give fewer results"
        )
    values = sorted({value for line in lines.values() for value in line}, key=order)
    figure = Figure((5, 3.2 + 0.2 * len(lines)), layout="constrained")
    axes = figure.subplots()
    drawn = [
        axes.errorbar(
            [values.index(value) for value in line],
            [row.wer for row in line.values()],
            [row.wer_sd or 0 for row in line.values()],
            marker=_MARKERS[(number + number // 20) % len(_MARKERS)],
            markersize=4,
            capsize=3,
        ).lines[0]
        for number, line in enumerate(lines.values())
    ]
    axes.set_xticks(range(len(values)), [shown(value) for value in values])
    axes.set(xlabel=column, ylabel="word error rate (%)", ylim=(0, None))
    axes.grid(alpha=0.3)
    if len(lines) > 1:
        figure.legend(drawn, list(lines), loc="outside lower center", frameon=False, fontsize=8)
    return figure
