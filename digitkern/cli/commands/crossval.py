from pathlib import Path
from typing import TYPE_CHECKING

import click

from digitkern.base.run import Run
from digitkern.base.settings import Recipe
from digitkern.cli.base import command, config_option, option
from digitkern.cli.options import (
    PATH,
    Number,
    check_noise,
    decoding_options,
    noise_option,
    reading_options,
    recipe_options,
    run_options,
    seed_option,
    skip_option,
)
from digitkern.cli.results import ResultFiles, present, result_options

if TYPE_CHECKING:
    from digitkern.corpus.audio import Reading
    from digitkern.recognition.recognize import Decoding


@command("crossval")
@click.argument("data_dir", type=PATH)
@option(
    "--folds",
    type=Number(int, 2, 1000),
    help="[default: one a speaker for up to 10 speakers; else 5]",
)
@decoding_options()
@result_options
@config_option
@reading_options
@run_options(seed_option, skip_option)
@recipe_options
@noise_option
def main(
    data_dir: Path,
    folds: int | None,
    decoding: "Decoding",
    outputs: ResultFiles,
    reading: "Reading",
    run: Run,
    recipe: Recipe,
    noise_dir: Path | None,
) -> None:
    """Trains as `train` does without each fold, and tests on that fold. Speakers are dealt into
    folds in order of name; if they are unknown, the folds are stratified by label.

    \b
    Example:
      digitkern crossval --report report.html data/all
    """
    from digitkern.corpus.datadir import input_paths, read_data_dir
    from digitkern.scoring.evaluation import Evaluation, Protocol
    from digitkern.workflows.crossval import cross_validate
    from digitkern.workflows.train import training_features

    check_noise(noise_dir, recipe.copies)
    utterances = read_data_dir(data_dir)
    outputs.check(input_paths(data_dir, utterances), {u.id: u.text for u in utterances})
    features = training_features(utterances, str(data_dir), recipe, reading, noise_dir, run)
    result = cross_validate(features, recipe, folds, decoding, run)
    answers = sorted((answer for fold in result.folds for answer in fold), key=lambda a: a.id)
    protocol = Protocol.of_folds(len(result.folds), result.by_speaker)
    evaluation = Evaluation(answers, protocol, features.skipped, result.folds, decoding.adapt)
    title = f"Cross-validation on {data_dir.resolve().name}"
    present(evaluation, title, utterances, features.chain.frontend, reading, outputs)
