from pathlib import Path

import click

from digitkern.base.run import Run
from digitkern.base.settings import SvmSettings
from digitkern.cli.base import command, config_option, option
from digitkern.cli.options import (
    PATH,
    check_output,
    log,
    run_options,
    seed_option,
    settings_options,
)


@command("train-svm")
@click.argument("emb", type=PATH, nargs=-1, required=True)
@click.argument("model", type=PATH)
@option(
    "--framewise",
    is_flag=True,
    help="EMB holds features: classify each frame, and let the frames vote.",
)
@config_option
@run_options(seed_option)
@settings_options(SvmSettings)
def main(
    emb: tuple[Path, ...], model: Path, framewise: bool, settings: SvmSettings, run: Run
) -> None:
    """EMB is one archive of vectors, or a list of them. MODEL holds the whole chain from audio,
    with confidences and a rejection threshold fitted on held-out training speakers.

    \b
    Examples:
      digitkern train-svm train.emb.h5 model.h5
      digitkern train-svm --kernel lp --multiclass ovo --tune train.emb.h5 model.h5
    """
    from digitkern.base.spool import Spool
    from digitkern.store.archives import read_archives
    from digitkern.store.models import write_model
    from digitkern.training.embed import embed
    from digitkern.training.svm import train_svm

    check_output(model, "model", emb)
    vectors = read_archives(emb, "features" if framewise else "embeddings")
    if framewise:
        vectors = embed(vectors, vectors.chain, Spool, run)
    write_model(model, train_svm(vectors, settings, run))
    log.info("wrote %s", model)
