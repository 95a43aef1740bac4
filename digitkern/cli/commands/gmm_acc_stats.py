from pathlib import Path

import click

from digitkern.base.run import Run
from digitkern.cli.base import command
from digitkern.cli.options import (
    PATH,
    check_output,
    log,
    run_options,
    shard_option,
)
from digitkern.data.shards import Shard


@command("gmm-acc-stats")
@click.argument("gmm", type=PATH)
@click.argument("feats", type=PATH, nargs=-1, required=True)
@click.argument("stats", type=PATH)
@shard_option
@run_options()
def main(gmm: Path, feats: tuple[Path, ...], stats: Path, shard: Shard | None, run: Run) -> None:
    """FEATS is one shard from featurize, or a whole corpus that --shard divides. The first GMM
    comes from train-gmm --num-iters 0. GMM may also be word HMMs, from train-hmm --init-only.

    \b
    Example:
      digitkern gmm-acc-stats gmm.0.h5 feats.3.h5 stats.3.h5
    """
    from digitkern.store.archives import read_part
    from digitkern.store.models import read_fitted, write_statistics
    from digitkern.workflows.passes import accumulate

    check_output(stats, "statistics", [gmm, *feats])
    chain, features = read_fitted(gmm, "gmm", "hmm"), read_part(feats, "features", shard)
    chain.check_same(features.chain, str(gmm), features.name)
    write_statistics(stats, chain, accumulate(chain, features, run), features.shard)
    log.info("wrote %s", stats)
