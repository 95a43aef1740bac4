from pathlib import Path
from typing import TYPE_CHECKING

import click

from digitkern.base.run import Run
from digitkern.cli.base import command, option
from digitkern.cli.options import (
    PATH,
    check_outputs,
    log,
    reading_options,
    run_options,
    skip_option,
)

if TYPE_CHECKING:
    from digitkern.corpus.audio import Reading


@command("segment")
@click.argument("data_dir", type=PATH)
@click.argument("words_dir", type=PATH)
@option("--model", type=PATH, help="Align with the HMM in this file, from train or train-hmm.")
@reading_options
@run_options(skip_option)
def main(data_dir: Path, words_dir: Path, model: Path | None, reading: "Reading", run: Run) -> None:
    """DATA_DIR has recordings of several words, and their transcripts. WORDS_DIR gets an utterance
    for each word, through a `segments` file. Takes are cut at their pauses; fluent ones are aligned
    by HMMs trained on them. One that does not fit its transcript is a bad recording.

    \b
    Example:
      digitkern segment data/takes data/words
    """
    from digitkern.corpus import datadir
    from digitkern.store.models import read_hmm
    from digitkern.workflows.segment import segment

    check_outputs([(words_dir, datadir.DATA_DIR)], [data_dir, model])
    utterances = datadir.read_data_dir(data_dir)
    words = segment(utterances, read_hmm(model) if model else None, reading, run)
    datadir.write_data_dir(words_dir, words)
    log.info("wrote %s: %s", words_dir, datadir.summary(words))
