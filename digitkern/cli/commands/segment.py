from pathlib import Path
from typing import TYPE_CHECKING

import click

from digitkern.base.run import Run
from digitkern.base.settings import FeatureSettings
from digitkern.cli.base import command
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
@reading_options
@run_options(skip_option)
def main(data_dir: Path, words_dir: Path, reading: "Reading", run: Run) -> None:
    """DATA_DIR has recordings of words with pauses between them, and their transcripts. WORDS_DIR
    gets an utterance for each word, through a `segments` file. A recording in which the right
    number of words cannot be found is a bad recording.

    \b
    Example:
      digitkern segment data/takes data/words
    """
    from digitkern.corpus import datadir
    from digitkern.frontend.features import FrontEnd
    from digitkern.recognition.sequence import segment

    check_outputs([(words_dir, datadir.DATA_DIR)], [data_dir])
    utterances, frontend = datadir.read_data_dir(data_dir), FrontEnd.build(FeatureSettings())
    words = segment(utterances, frontend, reading, run)
    datadir.write_data_dir(words_dir, words)
    log.info("wrote %s: %s", words_dir, datadir.summary(words))
