from pathlib import Path

import click

from digitkern.cli.base import command
from digitkern.cli.options import PATH, check_output, log


@command("gmm-est")
@click.argument("gmm", type=PATH)
@click.argument("stats", type=PATH, nargs=-1, required=True)
@click.argument("new_gmm", type=PATH)
def main(gmm: Path, stats: tuple[Path, ...], new_gmm: Path) -> None:
    """STATS are every shard's statistics under GMM. This finishes one pass of train-gmm.

    \b
    Example:
      digitkern gmm-est gmm.0.h5 stats.*.h5 gmm.1.h5
    """
    from digitkern.store.models import read_gmm, read_statistics, write_gmm
    from digitkern.training.gmm import update

    check_output(new_gmm, "gmm", [gmm, *stats])
    chain = read_gmm(gmm)
    write_gmm(new_gmm, update(chain, read_statistics(stats, chain, str(gmm)), str(gmm)))
    log.info("wrote %s", new_gmm)
