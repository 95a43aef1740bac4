from pathlib import Path

import click

from digitkern.base.run import Run
from digitkern.base.settings import GmmSettings
from digitkern.cli.base import command, config_option
from digitkern.cli.options import (
    PATH,
    check_output,
    log,
    run_options,
    seed_option,
    settings_options,
)


@command("train-gmm")
@click.argument("feats", type=PATH, nargs=-1, required=True)
@click.argument("gmm", type=PATH)
@config_option
@run_options(seed_option)
@settings_options(GmmSettings)
def main(feats: tuple[Path, ...], gmm: Path, settings: GmmSettings, run: Run) -> None:
    """Trains by EM on FEATS: one archive, or a list of them. With --per-class, GMM is itself a
    model that evaluate and recognize accept.

    \b
    Example:
      digitkern train-gmm --num-gauss 32 train.feats.h5 gmm.h5
    """
    from digitkern.store.archives import read_archives
    from digitkern.store.models import write_fitted
    from digitkern.training.gmm import train_gmm

    check_output(gmm, "gmm", feats)
    write_fitted(gmm, train_gmm(read_archives(feats, "features"), settings, run))
    log.info("wrote %s", gmm)
