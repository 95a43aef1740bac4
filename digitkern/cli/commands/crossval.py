from pathlib import Path
from typing import TYPE_CHECKING

import click

from digitkern.base.run import Run
from digitkern.base.settings import Recipe
from digitkern.cli.base import command, config_option, option
from digitkern.cli.options import (
    PATH,
    Number,
    noise_option,
    reading_options,
    recipe_options,
    request_options,
    run_options,
    seed_option,
    skip_option,
)
from digitkern.cli.results import ResultFiles, present, result_options

if TYPE_CHECKING:
    from digitkern.corpus.audio import Reading
    from digitkern.recognition.request import Request


@command("crossval")
@click.argument("data", type=PATH)
@option(
    "--folds",
    type=Number(int, 2, 1000),
    help="[default: one a speaker for up to 10 speakers; else 5]",
)
@request_options()
@result_options
@config_option
@reading_options
@run_options(seed_option, skip_option)
@recipe_options
@noise_option
def main(
    data: Path,
    folds: int | None,
    request: "Request",
    outputs: ResultFiles,
    reading: "Reading",
    run: Run,
    recipe: Recipe,
    noise_dir: Path | None,
) -> None:
    """Trains as `train` does without each fold, and tests on that fold. DATA is a data directory or
    an archive of features. Each fold has whole speakers and its share of every word; if speakers
    are unknown, the folds are of recordings.

    \b
    Example:
      digitkern crossval --report report.html data/all
    """
    from digitkern.workflows.crossval import cross_validate
    from digitkern.workflows.train import Corpus

    recipe.copies.check_noise(noise_dir)
    corpus = Corpus.open(data)
    outputs.check(corpus.paths, corpus.transcripts)
    evaluation = cross_validate(corpus, recipe, folds, request, reading, noise_dir, run)
    title = f"Cross-validation on {data.resolve().name}"
    present(evaluation, title, corpus.utterances, reading, outputs)
