import json
from pathlib import Path

import click

from digitkern.cli.base import command
from digitkern.cli.options import PATH, json_option


@command("info")
@click.argument("file", type=PATH)
@json_option
def main(file: Path, as_json: bool) -> None:
    """Prints the kind, the contents and the settings of every stage that made FILE. It reads the
    whole file, and so finds any damage.

    \b
    Example:
      digitkern info model.h5
    """
    from digitkern.workflows.info import as_text, describe

    facts = describe(file)
    click.echo(json.dumps(facts) if as_json else as_text(facts))
