import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from digitkern.base.run import Run
from digitkern.cli.base import command, config_option, gather, option
from digitkern.cli.options import (
    PATH,
    Number,
    check_outputs,
    log,
    reading_options,
    run_options,
    seed_option,
)

if TYPE_CHECKING:
    from digitkern.corpus.audio import Reading
    from digitkern.workflows.split import Choice


def _choice(
    test_fraction: float,
    by: str,
    test_speakers: str | None,
    test_ids: str | None,
    test_list: tuple[Path, ...],
    test_split: str | None,
    train_ids: str | None,
    train_split: str | None,
) -> "Choice":
    from digitkern.corpus.tables import tokens
    from digitkern.workflows.split import Choice

    if sum(map(bool, (test_speakers, test_ids, test_list, test_split))) > 1:
        raise click.UsageError(
            "Give only one of --test-speakers, --test-ids, --test-list and --test-split."
        )
    try:
        patterns = [re.compile(text) if text else None for text in (test_ids, train_ids)]
    except re.error as error:
        raise click.UsageError(f"{error.pattern!r} is not a regular expression: {error}") from None
    splits = (tokens((names or "").lower()) for names in (test_split, train_split))
    return Choice(
        test_fraction,
        by == "speaker",
        tokens(test_speakers or ""),
        patterns[0],
        patterns[1],
        test_list,
        *splits,
    )


choice_options = gather(
    "choice",
    _choice,
    option(
        "--test-fraction", type=Number(float, 0.001, 0.999), default=0.2, help="Share to hold out."
    ),
    option(
        "--by",
        type=click.Choice(["speaker", "utterance"]),
        default="speaker",
        help="Hold out whole speakers, or some of each label's recordings.",
    ),
    option("--test-speakers", metavar="A,B", help="Hold out these speakers."),
    option(
        "--test-ids", metavar="REGEX", help="Hold out the utterances whose ids contain a match."
    ),
    option(
        "--test-list",
        type=PATH,
        multiple=True,
        metavar="FILE",
        help="Hold out the ids or audio files in this list, one a line; may be repeated.",
    ),
    option(
        "--test-split",
        metavar="A,B",
        help="Hold out these of the corpus's own splits, as from a manifest's split column.",
    ),
    option(
        "--train-split",
        metavar="A,B",
        help="Train on these splits only.  [default: train, if --test-split is given]",
    ),
    option(
        "--train-ids",
        metavar="REGEX",
        help="Of the rest, keep only those whose ids contain a match.",
    ),
)


@command("split")
@click.argument("data_dir", type=PATH)
@click.argument("train_dir", type=PATH)
@click.argument("test_dir", type=PATH)
@choice_options
@config_option
@reading_options
@run_options(seed_option)
def main(
    data_dir: Path, train_dir: Path, test_dir: Path, choice: "Choice", reading: "Reading", run: Run
) -> None:
    """Holds out whole speakers unless told otherwise. No sound lands on both sides, at any volume.

    \b
    Examples:
      digitkern split data/all data/train data/test
      digitkern split --test-ids '_[0-4]$' data/all data/train data/test
      digitkern split --test-list testing_list.txt data/all data/train data/test
    """
    from digitkern.corpus import datadir
    from digitkern.workflows.split import split

    check_outputs([(train_dir, datadir.DATA_DIR), (test_dir, datadir.DATA_DIR)], [data_dir])
    parts = split(datadir.read_data_dir(data_dir), choice, reading, run)
    datadir.write_data_dirs(dict(zip((train_dir, test_dir), parts, strict=True)))
    for folder, part in zip((train_dir, test_dir), parts, strict=True):
        log.info("wrote %s: %s", folder, datadir.summary(part))
