from pathlib import Path

import click

from digitkern.cli.base import command
from digitkern.cli.options import PATH, check_output, log


@command("gmm-est")
@click.argument("gmm", type=PATH)
@click.argument("stats", type=PATH, nargs=-1, required=True)
@click.argument("new_gmm", type=PATH)
def main(gmm: Path, stats: tuple[Path, ...], new_gmm: Path) -> None:
    """STATS are every shard's statistics under GMM. This finishes one pass of train-gmm, or
    of train-hmm if GMM holds word HMMs.

    \b
    Example:
      digitkern gmm-est gmm.0.h5 stats.*.h5 gmm.1.h5
    """
    from digitkern.store.models import kind_of_chain, read_fitted, write_fitted
    from digitkern.workflows.passes import update

    chain = read_fitted(gmm, "gmm", "hmm")
    check_output(new_gmm, kind_of_chain(chain), [gmm, *stats])
    write_fitted(new_gmm, update(chain, str(gmm), stats))
    log.info("wrote %s", new_gmm)
