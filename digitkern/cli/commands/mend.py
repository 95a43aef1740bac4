from pathlib import Path
from typing import TYPE_CHECKING

import click

from digitkern.base.run import Run
from digitkern.cli.base import command, gather, option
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
    from digitkern.workflows.mend import Changes


def _changes(
    reroot: tuple[str, str] | None,
    repair: bool,
    corrections: Path | None,
    rename_label: tuple[tuple[str, str], ...],
    speakers: tuple[str, ...],
    labels: tuple[str, ...],
    lists: tuple[Path, ...],
    drop_speakers: tuple[str, ...],
    drop_labels: tuple[str, ...],
    drop_list: tuple[Path, ...],
    takes: int | None,
) -> "Changes":
    from digitkern.corpus.tables import token, tokens
    from digitkern.workflows.mend import Changes, Filter

    rename = {token(old): token(new) for old, new in rename_label}
    names = speakers, labels, drop_speakers, drop_labels
    if not all(rename.values()) or not all(tokens(value) for each in names for value in each):
        raise click.UsageError("The name of a speaker or label is empty.")
    keep = Filter(tokens(",".join(speakers)), tokens(",".join(labels)), lists)
    drop = Filter(tokens(",".join(drop_speakers)), tokens(",".join(drop_labels)), drop_list)
    return Changes(reroot, repair, corrections, rename, keep, drop, takes)


_NAMES = {"metavar": "A,B", "multiple": True, "section": "A subset"}
_LISTS = {"type": PATH, "metavar": "FILE", "multiple": True, "section": "A subset"}

change_options = gather(
    "changes",
    _changes,
    option("--reroot", nargs=2, metavar="OLD NEW", help="The audio has moved from OLD to NEW."),
    option(
        "--repair",
        is_flag=True,
        help="Leave out what a table lacks, or has no audio file; spell look-alike names alike.",
    ),
    option(
        "--corrections",
        type=PATH,
        metavar="FILE",
        help="A table of id and label, or the edited table from `crossval --suspects`.",
    ),
    option(
        "--rename-label",
        nargs=2,
        multiple=True,
        metavar="OLD NEW",
        help="Change a label everywhere; may be repeated.",
    ),
    option("--speakers", help="Keep only these speakers.", **_NAMES),
    option("--labels", help="Keep only these labels.", **_NAMES),
    option("--list", "lists", help="Keep only these ids or audio files, one a line.", **_LISTS),
    option("--drop-speakers", help="Leave out these speakers.", **_NAMES),
    option("--drop-labels", help="Leave out these labels.", **_NAMES),
    option("--drop-list", help="Leave out these ids or audio files.", **_LISTS),
    option(
        "--takes",
        type=Number(int, 1, 10**9),
        section="A subset",
        help="Keep this many random takes of each label by each speaker.",
    ),
)


@command("mend")
@click.argument("data_dirs", type=PATH, nargs=-1, required=True)
@click.argument("new_dir", type=PATH)
@change_options
@reading_options
@run_options(seed_option)
def main(
    data_dirs: tuple[Path, ...], new_dir: Path, changes: "Changes", reading: "Reading", run: Run
) -> None:
    """Writes NEW_DIR from one or more data directories, which stay as they are. All its tables
    agree with each other.

    \b
    Examples:
      digitkern mend data/monday data/tuesday data/all
      digitkern mend --labels yes,no --takes 5 data/all data/small
      digitkern mend --corrections suspects.csv data/all data/clean
      digitkern mend --reroot /old/disk /new/disk data/all data/moved
    """
    from digitkern.corpus.datadir import DATA_DIR, summary, write_data_dir
    from digitkern.workflows.mend import mend

    tables = changes.corrections, *changes.keep.lists, *changes.drop.lists
    check_outputs([(new_dir, DATA_DIR)], [*data_dirs, *tables])
    utterances = mend(data_dirs, changes, reading, run)
    write_data_dir(new_dir, utterances)
    log.info("wrote %s: %s", new_dir, summary(utterances))
