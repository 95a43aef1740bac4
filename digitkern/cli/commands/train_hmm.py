from pathlib import Path

import click

from digitkern.base.run import Run
from digitkern.base.settings import HmmSettings
from digitkern.cli.base import command, config_option
from digitkern.cli.options import (
    PATH,
    check_output,
    log,
    run_options,
    seed_option,
    settings_options,
)


@command("train-hmm")
@click.argument("feats", type=PATH, nargs=-1, required=True)
@click.argument("hmm", type=PATH)
@config_option
@run_options(seed_option)
@settings_options(HmmSettings)
def main(feats: tuple[Path, ...], hmm: Path, settings: HmmSettings, run: Run) -> None:
    """FEATS is one archive, or a list of them, with transcripts of any length and no times. Each
    word gets a left-to-right model, and silence may come between any two words.

    \b
    Example:
      digitkern train-hmm train.feats.h5 hmm.h5
    """
    from digitkern.store.archives import read_archives
    from digitkern.store.models import write_fitted
    from digitkern.training.hmm import train_hmm

    check_output(hmm, "hmm", feats)
    write_fitted(hmm, train_hmm(read_archives(feats, "features"), settings, run))
    log.info("wrote %s", hmm)
