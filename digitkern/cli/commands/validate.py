from pathlib import Path
from typing import TYPE_CHECKING

import click

from digitkern.base.run import Run
from digitkern.cli.base import command, option
from digitkern.cli.options import (
    PATH,
    reading_options,
    run_options,
)

if TYPE_CHECKING:
    from digitkern.corpus.audio import Reading


@command("validate")
@click.argument("data_dir", type=PATH)
@option("--strict", is_flag=True, help="Fail on warnings too.")
@option("--all", "list_all", is_flag=True, help="List every finding, not a few of each kind.")
@reading_options
@run_options()
def main(data_dir: Path, strict: bool, list_all: bool, reading: "Reading", run: Run) -> int:
    """Reads every table and recording. Errors stop training or falsify a test, and make the exit
    status 1; warnings deserve a look.

    \b
    Example:
      digitkern validate data/all
    """
    from digitkern.corpus.datadir import summary
    from digitkern.corpus.faults import MOST_OF_A_KIND, summarised
    from digitkern.workflows.validate import validate

    utterances, errors, warnings = validate(data_dir, reading, run)
    for severity, faults in (("error", errors), ("warning", warnings)):
        lines = summarised(faults, None if list_all else MOST_OF_A_KIND)
        click.echo("".join(f"{severity}: {line}\n" for line in lines), nl=False)
    click.echo(
        f"{data_dir}: {summary(utterances)}; {len(errors)} error(s), {len(warnings)} warning(s)"
    )
    return int(bool(errors or (strict and warnings)))
