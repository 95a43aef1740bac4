from pathlib import Path

import click

from digitkern.base.run import Run
from digitkern.base.settings import HmmSettings
from digitkern.cli.base import command, config_option, option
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
@option(
    "--init-only",
    is_flag=True,
    help="Stop before the first pass, and leave the passes to gmm-acc-stats and gmm-est.",
)
@config_option
@run_options(seed_option)
@settings_options(HmmSettings)
def main(
    feats: tuple[Path, ...], hmm: Path, init_only: bool, settings: HmmSettings, run: Run
) -> None:
    """FEATS is one archive, or a list of them, with transcripts of any length and no times. Each
    word gets a left-to-right model, and silence may come between any two words.

    \b
    Example:
      digitkern train-hmm train.feats.h5 hmm.h5
    """
    from digitkern.store.archives import read_archives
    from digitkern.store.models import write_fitted
    from digitkern.training.hmm import initialise, train_hmm

    check_output(hmm, "hmm", feats)
    data = read_archives(feats, "features")
    chain = initialise(data, settings, run.seed) if init_only else train_hmm(data, settings, run)
    write_fitted(hmm, chain)
    log.info("wrote %s", hmm)
