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


@command("pool")
@click.argument("feats", type=PATH, nargs=-1, required=True)
@click.argument("emb", type=PATH)
@config_option
@shard_option
@run_options()
@settings_options(
    EmbedSettings, only=["slices", "slice_overlap"], embedding="pool", slices=8, slice_overlap=0.0
)
def main(
    feats: tuple[Path, ...], emb: Path, shard: Shard | None, settings: EmbedSettings, run: Run
) -> None:
    """The vector is the mean frame of each slice in turn. This takes the place of train-gmm and
    fisher-embed.

    \b
    Example:
      digitkern pool --slices 8 train.feats.h5 train.emb.h5
    """
    from digitkern.store.archives import read_part, write_archive
    from digitkern.training.embed import embed

    check_output(emb, "embeddings", feats)
    features = read_part(feats, "features", shard)
    chain = features.chain.with_embedding(settings)
    done = write_archive(emb, "embeddings", lambda sink: embed(features, chain, sink, run))
    log.info("wrote %s: %d vectors of %d dimensions", emb, len(done), chain.width)
