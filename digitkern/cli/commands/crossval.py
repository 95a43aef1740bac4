from pathlib import Path
from typing import Any

import click

from digitkern.cli.base import command, option
from digitkern.cli.options import (
    PATH,
    Number,
    check_outputs,
    decoding_of,
    decoding_options,
    reading_of,
    recipe_of,
    recipe_options,
    run_of,
)
from digitkern.cli.results import FILES, present, result_options


@command("crossval")
@click.argument("data_dir", type=PATH)
@option(
    "--folds",
    type=Number(int, 2, 1000),
    help="[default: one a speaker for up to 10 speakers; else 5]",
)
@decoding_options
@result_options
@recipe_options
def main(data_dir: Path, folds: int | None, **values: Any) -> None:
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

    recipe, run = recipe_of(values), run_of(values)
    utterances = read_data_dir(data_dir)
    check_outputs([values[name] for name in FILES], input_paths(data_dir, utterances))
    features = training_features(
        utterances, str(data_dir), recipe, reading_of(values), values["noise_dir"], run
    )
    result = cross_validate(features, recipe, folds, decoding_of(values), run)
    answers = sorted((answer for fold in result.folds for answer in fold), key=lambda a: a.id)
    protocol = Protocol.of_folds(len(result.folds), result.by_speaker)
    evaluation = Evaluation(answers, protocol, features.skipped, result.folds, values["adapt"])
    present(
        evaluation,
        f"Cross-validation on {data_dir.resolve().name}",
        utterances,
        features.chain.frontend,
        values,
    )
