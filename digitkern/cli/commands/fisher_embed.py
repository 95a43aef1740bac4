from pathlib import Path

import click

from digitkern.base.run import Run
from digitkern.base.settings import EmbedSettings
from digitkern.cli.base import command, config_option
from digitkern.cli.options import (
    PATH,
    check_output,
    log,
    run_options,
    settings_options,
    shard_option,
)
from digitkern.data.shards import Shard


@command("fisher-embed")
@click.argument("gmm", type=PATH)
@click.argument("feats", type=PATH, nargs=-1, required=True)
@click.argument("emb", type=PATH)
@config_option
@shard_option
@run_options()
@settings_options(EmbedSettings, omit=["embedding"], embedding="fisher")
def main(
    gmm: Path,
    feats: tuple[Path, ...],
    emb: Path,
    shard: Shard | None,
    settings: EmbedSettings,
    run: Run,
) -> None:
    """The vector is the gradient of the utterance's log likelihood under GMM. If FEATS is one
    shard, EMB is the same shard.

    \b
    Example:
      digitkern fisher-embed gmm.h5 train.feats.h5 train.emb.h5
    """
    from digitkern.store.archives import read_part, write_archive
    from digitkern.store.models import read_fitted
    from digitkern.training.embed import embed

    check_output(emb, "embeddings", [gmm, *feats])
    chain = read_fitted(gmm, "gmm").with_embedding(settings)
    features = read_part(feats, "features", shard)
    chain.check_same(features.chain, str(gmm), features.name)
    done = write_archive(emb, "embeddings", lambda sink: embed(features, chain, sink, run))
    log.info("wrote %s: %d vectors of %d dimensions", emb, len(done), chain.width)
