from pathlib import Path
from typing import TYPE_CHECKING

import click

from digitkern.base.run import Run
from digitkern.base.settings import Recipe
from digitkern.cli.base import command, config_option
from digitkern.cli.options import (
    PATH,
    check_output,
    log,
    noise_option,
    reading_options,
    recipe_options,
    run_options,
    seed_option,
    skip_option,
)

if TYPE_CHECKING:
    from digitkern.corpus.audio import Reading


@command("train")
@click.argument("data", type=PATH)
@click.argument("model", type=PATH)
@config_option
@reading_options
@run_options(seed_option, skip_option)
@recipe_options
@noise_option
def main(
    data: Path,
    model: Path,
    recipe: Recipe,
    noise_dir: Path | None,
    reading: "Reading",
    run: Run,
) -> None:
    """Runs all the training stages with the best defaults, and takes the options of each. DATA is
    a data directory or an archive of features, of isolated words, strings of words, or both. MODEL
    alone then takes audio to words.

    \b
    Example:
      digitkern train data/train model.h5
    """
    import digitkern

    kind = "gmm" if recipe.system.classifier == "gmm" else "model"
    check_output(model, kind, [data])
    settings = vars(reading) | recipe.flat()
    recognizer = digitkern.train(
        data, seed=run.seed, nj=run.jobs, skip_bad=run.skip_bad, noise_dir=noise_dir, **settings
    )
    recognizer.save(model)
    log.info("wrote %s", model)
