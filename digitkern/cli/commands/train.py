from pathlib import Path
from typing import Any

import click

from digitkern.cli.base import command
from digitkern.cli.options import (
    PATH,
    check_output,
    log,
    reading_of,
    recipe_of,
    recipe_options,
    run_of,
)


@command("train")
@click.argument("data_dir", type=PATH)
@click.argument("model", type=PATH)
@recipe_options
def main(data_dir: Path, model: Path, **values: Any) -> None:
    """Runs featurize, train-gmm, fisher-embed and train-svm with the best defaults, and takes the
    options of all four. MODEL alone then takes audio to a label.

    \b
    Example:
      digitkern train data/train model.h5
    """
    from digitkern.corpus.datadir import input_paths, read_data_dir
    from digitkern.store.models import write_model
    from digitkern.workflows.train import train, training_features

    recipe, run = recipe_of(values), run_of(values)
    utterances = read_data_dir(data_dir)
    kind = "gmm" if recipe.system.classifier == "gmm" else "model"
    check_output(model, kind, input_paths(data_dir, utterances))
    features = training_features(
        utterances, str(data_dir), recipe, reading_of(values), values["noise_dir"], run
    )
    write_model(model, train(features, recipe, run))
    log.info("wrote %s from %d of %d recordings", model, len(features.originals), len(utterances))
