import re
from pathlib import Path
from typing import Any

import click

from digitkern.cli.base import command, config_option, option
from digitkern.cli.options import (
    PATH,
    Number,
    check_outputs,
    log,
    reading_of,
    reading_options,
    run_of,
    seed_option,
)


@command("split")
@click.argument("data_dir", type=PATH)
@click.argument("train_dir", type=PATH)
@click.argument("test_dir", type=PATH)
@option("--test-fraction", type=Number(float, 0.001, 0.999), default=0.2, help="Share to hold out.")
@option(
    "--by",
    type=click.Choice(["speaker", "utterance"]),
    default="speaker",
    help="Hold out whole speakers, or some of each label's recordings.",
)
@option("--test-speakers", metavar="A,B", help="Hold out these speakers.")
@option("--test-ids", metavar="REGEX", help="Hold out the utterances whose ids contain a match.")
@option(
    "--train-ids", metavar="REGEX", help="Of the rest, keep only those whose ids contain a match."
)
@config_option
@seed_option
@reading_options
def main(data_dir: Path, train_dir: Path, test_dir: Path, **values: Any) -> None:
    """Holds out whole speakers unless told otherwise. Identical audio never lands on both sides.

    \b
    Examples:
      digitkern split data/all data/train data/test
      digitkern split --test-ids '_[0-4]$' data/all data/train data/test
    """
    from digitkern.corpus import datadir
    from digitkern.corpus.tables import token
    from digitkern.workflows.split import Choice, split

    if values["test_speakers"] and values["test_ids"]:
        raise click.UsageError("Give --test-speakers or --test-ids, not both.")
    first, second = train_dir.resolve(), test_dir.resolve()
    if first.is_relative_to(second) or second.is_relative_to(first):
        raise click.UsageError("TRAIN_DIR and TEST_DIR must be separate folders.")
    try:
        patterns = [
            re.compile(values[name]) if values[name] else None for name in ("test_ids", "train_ids")
        ]
    except re.error as error:
        raise click.UsageError(f"{error.pattern!r} is not a regular expression: {error}") from None
    check_outputs([train_dir, test_dir], [data_dir])
    for folder in (train_dir, test_dir):
        datadir.check_replaceable(folder)
    speakers = tuple(filter(None, map(token, (values["test_speakers"] or "").split(","))))
    choice = Choice(values["test_fraction"], values["by"] == "speaker", speakers, *patterns)
    parts = split(datadir.read_data_dir(data_dir), choice, reading_of(values), run_of(values))
    datadir.write_data_dirs(dict(zip((train_dir, test_dir), parts, strict=True)))
    for folder, part in zip((train_dir, test_dir), parts, strict=True):
        log.info("wrote %s: %s", folder, datadir.summary(part))
