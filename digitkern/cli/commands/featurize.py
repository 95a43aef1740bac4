import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING

import click

from digitkern.base.errors import UserError
from digitkern.base.run import Run
from digitkern.base.settings import AugmentSettings, FeatureSettings
from digitkern.cli.base import command, config_option
from digitkern.cli.options import (
    PATH,
    check_noise,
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
    shard: Shard | None,
    copies: AugmentSettings,
    noise_dir: Path | None,
    settings: FeatureSettings,
    reading: "Reading",
    run: Run,
) -> None:
    """Reads the recordings of DATA_DIR, finds the word in each, and writes its frames to the
    archive FEATS. Nothing is fitted, so parts of a corpus can be done apart.

    \b
    Examples:
      digitkern featurize --augment 2 data/train train.feats.h5
      digitkern featurize --config conf/mfcc.conf data/test test.feats.h5
    """
    from digitkern.corpus.datadir import input_paths, read_data_dir
    from digitkern.data.archive import Archive, OpenSink
    from digitkern.frontend.features import FrontEnd
    from digitkern.store.archives import write_archive
    from digitkern.training.featurize import Featurizer, read_noises
    from digitkern.workflows.sharding import share

    check_noise(noise_dir, copies)
    frontend, utterances = FrontEnd.build(settings), read_data_dir(data_dir)
    check_output(feats, "features", input_paths(data_dir, utterances))
    augment = copies.count(len(utterances))
    noises = read_noises(noise_dir, frontend)
    if shard:
        shard = shard.of([*utterances, augment, run.seed, reading.channel, *map(len, noises)])
        utterances = share(utterances, shard)

    def stage(open_sink: OpenSink) -> Archive:
        featurizer = Featurizer(frontend, reading, augment, noises)
        archive = featurizer.all_or_nothing(utterances, open_sink, run)
        if not len(archive) and not shard:
            raise UserError(f"no recording of {data_dir} can be used")
        return dataclasses.replace(archive, shard=shard)

    archive = write_archive(feats, "features", stage)
    log.info("wrote %s: done %d of %d recordings", feats, len(archive.originals), len(utterances))
