from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from digitkern.base.run import Run
from digitkern.base.settings import Recipe
from digitkern.cli.base import command, config_option, option
from digitkern.cli.conditions import seeds_from, seeds_option, test_noise_options
from digitkern.cli.options import (
    PATH,
    Number,
    noise_option,
    reading_options,
    recipe_options,
    request_options,
    run_options,
    seed_option,
    sequence_options,
    skip_option,
)
from digitkern.cli.results import ResultFiles, present, result_options

if TYPE_CHECKING:
    from digitkern.corpus.audio import Reading
    from digitkern.recognition.request import Request
    from digitkern.workflows.noisy import Noise


@command("crossval")
@click.argument("data", type=PATH)
@option(
    "--folds",
    type=Number(int, 2, 1000),
    help="[default: one a speaker for up to 10 speakers; else 5]",
)
@seeds_option
@request_options(*sequence_options)
@test_noise_options
@result_options
@config_option
@reading_options
@run_options(seed_option, skip_option)
@recipe_options
@noise_option
def main(
    data: Path,
    folds: int | None,
    seeds: tuple[int, ...] | None,
    request: "Request",
    noise: "Noise",
    outputs: ResultFiles,
    reading: "Reading",
    run: Run,
    recipe: Recipe,
    noise_dir: Path | None,
) -> None:
    """Trains as `train` does without each fold, and tests on that fold. DATA is a data directory or
    an archive of features. Each fold has whole speakers and its share of every word; if speakers
    are unknown, the folds are of recordings. With several seeds or SNRs, each run has output files
    of its own, such as all.seed1.snr10.hyp for --hyp all.hyp.

    \b
    Examples:
      digitkern crossval --report report.html --suspects suspects.csv data/all
      digitkern crossval --seeds 3 --test-noise noises --snr 10,clean data/all
    """
    from digitkern.workflows.crossval import CrossValidation
    from digitkern.workflows.train import Corpus

    recipe.copies.check_noise(noise_dir)
    seeds, corpus = seeds_from(seeds, run.seed), Corpus.open(data)
    outputs = replace(outputs, seeds=seeds, snrs=noise.snrs)
    outputs.check([*corpus.paths, request.choices_file], corpus.transcripts)
    plan = CrossValidation(corpus, recipe, folds, request, reading, noise_dir, noise)
    title = f"Cross-validation on {data.resolve().name}"
    present(plan.trials(seeds, run), title, corpus.transcripts, corpus.utterances, reading, outputs)
