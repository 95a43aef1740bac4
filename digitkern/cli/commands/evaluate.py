from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from digitkern.base.run import Run
from digitkern.cli.base import command, config_option
from digitkern.cli.conditions import test_noise_options
from digitkern.cli.options import (
    PATH,
    reading_options,
    request_options,
    run_options,
    sequence_options,
    skip_option,
)
from digitkern.cli.results import ResultFiles, present, result_options

if TYPE_CHECKING:
    from digitkern.corpus.audio import Reading
    from digitkern.recognition.request import Request
    from digitkern.workflows.noisy import Noise


@command("evaluate")
@click.argument("model_file", metavar="MODEL", type=PATH)
@click.argument("test", type=PATH, nargs=-1, required=True)
@request_options(*sequence_options)
@test_noise_options
@result_options
@config_option
@reading_options
@run_options(skip_option)
def main(
    model_file: Path,
    test: tuple[Path, ...],
    request: "Request",
    noise: "Noise",
    outputs: ResultFiles,
    reading: "Reading",
    run: Run,
) -> int:
    """TEST is a data directory, or archives of features or embeddings. An unreadable recording
    counts as an error and makes the exit status 1, unless --skip-bad leaves it out.

    \b
    Examples:
      digitkern evaluate model.h5 test.emb.h5
      digitkern evaluate --report report.html model.h5 data/test
      digitkern evaluate --test-noise noises --snr 10,20,clean model.h5 data/test
    """
    from digitkern.corpus.datadir import input_paths, read_data_dir
    from digitkern.store.archives import read_archives
    from digitkern.store.models import read_model
    from digitkern.workflows import evaluate

    model, is_folder = read_model(model_file), len(test) == 1 and test[0].is_dir()
    utterances = read_data_dir(test[0]) if is_folder else []
    inputs = [model_file, *test, *input_paths(test[0], utterances), request.choices_file]
    outputs = replace(outputs, snrs=noise.snrs)
    if is_folder:
        outputs.check(inputs, texts := {u.id: u.text for u in utterances})
        trials = evaluate.on_audio(model, utterances, str(test[0]), reading, request, noise, run)
    else:
        archive = read_archives(test)
        outputs.check(inputs, texts := {item.id: item.label for item in archive.index.items()})
        trials = iter([evaluate.on_archive(model, archive, request, noise, run)])
    title = f"{model_file.name} on {test[0].resolve().name}"
    return int(present(trials, title, texts, utterances, reading, outputs))
