from pathlib import Path
from typing import TYPE_CHECKING

import click

from digitkern.base.run import Run
from digitkern.base.settings import FeatureSettings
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
@reading_options
@run_options()
def main(data_dir: Path, strict: bool, reading: "Reading", run: Run) -> int:
    """Reads every table and recording. Errors stop training or falsify a test, and make the exit
    status 1; warnings deserve a look.

    \b
    Example:
      digitkern validate data/all
    """
    from digitkern.corpus.datadir import inspect_data_dir, summary
    from digitkern.frontend.features import FrontEnd
    from digitkern.workflows.validate import findings, survey

    problems: list[str] = []
    utterances = inspect_data_dir(data_dir, problems)
    facts = survey(utterances, reading, FrontEnd.build(FeatureSettings()), run)
    errors, warnings = findings(utterances, facts)
    errors = problems + errors
    for kind, lines in (("error", errors), ("warning", warnings)):
        click.echo("".join(f"{kind}: {line}\n" for line in lines), nl=False)
    click.echo(
        f"{data_dir}: {summary(utterances)}; {len(errors)} error(s), {len(warnings)} warning(s)"
    )
    return int(bool(errors or (strict and warnings)))
