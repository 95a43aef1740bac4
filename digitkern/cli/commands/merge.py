from pathlib import Path

import click

from digitkern.cli.base import command
from digitkern.cli.options import PATH, check_output, log


@command("merge")
@click.argument("parts", type=PATH, nargs=-1, required=True)
@click.argument("whole", type=PATH)
def main(parts: tuple[Path, ...], whole: Path) -> None:
    """PARTS are archives of one kind, or files from recognize --shard --output, in any order.
    Shards must be one whole set. The stages also take a list of archives without this step.

    \b
    Example:
      digitkern merge feats.*.h5 train.feats.h5
    """
    from digitkern.store import archives, hdf
    from digitkern.workflows.sharding import merge_answers

    if hdf.is_hdf5(parts[0]):
        archive = archives.read_archives(parts)
        check_output(whole, archive.kind, parts)
        archives.check_covers(archive, whole)
        archives.write_archive(whole, archive.kind, archive.copy_to)
    else:
        merge_answers(parts, whole)
    log.info("wrote %s from %d parts", whole, len(parts))
