from pathlib import Path
from typing import TYPE_CHECKING

import click

from digitkern.base.run import Run
from digitkern.base.settings import Recipe
from digitkern.cli.base import command, config_option
from digitkern.cli.options import (
    PATH,
    check_noise,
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
@click.argument("data_dir", type=PATH)
@click.argument("model", type=PATH)
@config_option
@reading_options
@run_options(seed_option, skip_option)
@recipe_options
@noise_option
def main(
    data_dir: Path,
    model: Path,
    recipe: Recipe,
    noise_dir: Path | None,
    reading: "Reading",
    run: Run,
) -> None:
    """Runs featurize, train-gmm, fisher-embed and train-svm with the best defaults, and takes the
    options of all four. MODEL alone then takes audio to a label.

    \b
    Example:
      digitkern train data/train model.h5
    """
    from digitkern.corpus.datadir import input_paths, read_data_dir
    from digitkern.store.models import write_model
    from digitkern.workflows.train import train, training_features

    check_noise(noise_dir, recipe.copies)
    utterances = read_data_dir(data_dir)
    kind = "gmm" if recipe.system.classifier == "gmm" else "model"
    check_output(model, kind, input_paths(data_dir, utterances))
    features = training_features(utterances, str(data_dir), recipe, reading, noise_dir, run)
    write_model(model, train(features, recipe, run))
    log.info("wrote %s from %d of %d recordings", model, len(features.originals), len(utterances))
