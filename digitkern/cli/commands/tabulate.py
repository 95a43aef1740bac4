from pathlib import Path

import click

from digitkern.base.outputs import FIGURE, GRID_CSV
from digitkern.cli.base import command, option
from digitkern.cli.options import PATH, check_outputs


@command("tabulate")
@click.argument("results", type=PATH, nargs=-1, required=True)
@option("--csv", type=PATH, help="Write the table for a spreadsheet.")
@option("--figure", type=PATH, help="Draw the word error rate into this .pdf or .png file.")
@option("--against", metavar="SETTING", help="The figure's horizontal axis, such as snr.")
def main(
    results: tuple[Path, ...], csv: Path | None, figure: Path | None, against: str | None
) -> None:
    """RESULTS are files from `evaluate --json` or `crossval --json`. The table has a column for
    each setting that differs, and the mean and standard deviation over seeds, in percent.

    \b
    Example:
      digitkern tabulate --csv grid.csv --figure grid.pdf --against snr results/*.json
    """
    from digitkern.scoring.grid import as_text
    from digitkern.workflows.tabulate import read_grid, write_csv, write_figure

    if (figure or against) and not (
        against and figure and figure.suffix.lower() in (".pdf", ".png")
    ):
        raise click.UsageError("A figure needs --against, and --figure with a .pdf or .png file.")
    check_outputs([(csv, GRID_CSV), (figure, FIGURE)], results)
    table = read_grid(results)
    if figure and against:
        write_figure(figure, table, against.lstrip("-").replace("-", "_"))
    if csv:
        write_csv(csv, table)
    click.echo(as_text(table))
