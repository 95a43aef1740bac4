from pathlib import Path
from typing import TYPE_CHECKING

import click

from digitkern.base.run import Run
from digitkern.cli.base import command, config_option
from digitkern.cli.options import (
    PATH,
    decoding_options,
    reading_options,
    run_options,
    sequence_options,
    skip_option,
)
from digitkern.cli.results import ResultFiles, present, result_options

if TYPE_CHECKING:
    from digitkern.corpus.audio import Reading
    from digitkern.recognition.recognize import Decoding


@command("evaluate")
@click.argument("model_file", metavar="MODEL", type=PATH)
@click.argument("test", type=PATH, nargs=-1, required=True)
@decoding_options(*sequence_options)
@result_options
@config_option
@reading_options
@run_options(skip_option)
def main(
    model_file: Path,
    test: tuple[Path, ...],
    decoding: "Decoding",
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
    """
    from digitkern.corpus.datadir import input_paths, read_data_dir
    from digitkern.store.archives import read_archives
    from digitkern.store.models import read_model
    from digitkern.workflows import evaluate

    model, is_folder = read_model(model_file), len(test) == 1 and test[0].is_dir()
    if decoding.sequence and not is_folder:
        raise click.UsageError("--sequence needs audio: give a data directory.")
    utterances = read_data_dir(test[0]) if is_folder else []
    inputs = [model_file, *test, *input_paths(test[0], utterances)]
    if is_folder:
        outputs.check(inputs, {u.id: u.text for u in utterances})
        evaluation = evaluate.on_audio(model, utterances, str(test[0]), reading, decoding, run)
    else:
        archive = read_archives(test)
        outputs.check(inputs, {item.id: item.label for item in archive.index.items()})
        evaluation = evaluate.on_archive(model, archive, decoding, run)
    title = f"{model_file.name} on {test[0].resolve().name}"
    present(evaluation, title, utterances, model.chain.frontend, reading, outputs)
    return int(any(answer.problem for answer in evaluation.answers))
