from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from digitkern.base.run import Run
from digitkern.base.settings import AugmentSettings, FeatureSettings
from digitkern.cli.base import command, config_option, option
from digitkern.cli.options import (
    PATH,
    check_output,
    log,
    noise_option,
    reading_options,
    run_options,
    seed_option,
    settings_options,
    shard_option,
    skip_option,
)
from digitkern.data.shards import Shard

if TYPE_CHECKING:
    from digitkern.corpus.audio import Reading


@command("featurize")
@click.argument("data_dir", type=PATH)
@click.argument("feats", type=PATH)
@option(
    "--sequence",
    is_flag=True,
    help="Keep each utterance whole.  [default: if any transcript has several words]",
)
@config_option
@shard_option
@reading_options
@run_options(seed_option, skip_option)
@settings_options(AugmentSettings, "copies", augment=0)
@noise_option
@settings_options(FeatureSettings)
def main(
    data_dir: Path,
    feats: Path,
    sequence: bool,
    shard: Shard | None,
    copies: AugmentSettings,
    noise_dir: Path | None,
    settings: FeatureSettings,
    reading: "Reading",
    run: Run,
) -> None:
    """Reads the recordings of DATA_DIR, and writes their frames to the archive FEATS. Isolated
    words lose the silence around them. Nothing is fitted, so parts of a corpus can be done apart.

    \b
    Examples:
      digitkern featurize --augment 2 data/train train.feats.h5
      digitkern featurize --config conf/mfcc.conf data/test test.feats.h5
    """
    from digitkern.corpus.datadir import input_paths, read_data_dir
    from digitkern.store.archives import write_archive
    from digitkern.workflows.train import featurize_shard, featurizer_for

    copies.check_noise(noise_dir)
    utterances = read_data_dir(data_dir)
    check_output(feats, "features", input_paths(data_dir, utterances))
    featurizer = featurizer_for(utterances, settings, copies, reading, noise_dir, sequence)
    stage = partial(featurize_shard, featurizer, utterances, shard, run=run)
    done = write_archive(feats, "features", stage)
    count = len(done.originals)
    log.info("wrote %s: done %d of %d recordings", feats, count, count + len(done.skipped))
