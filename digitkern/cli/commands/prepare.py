from pathlib import Path

import click

from digitkern.cli.base import command, option
from digitkern.cli.options import PATH, check_outputs, log


@command("prepare")
@click.argument("source", type=PATH)
@click.argument("data_dir", type=PATH)
@option(
    "--pattern",
    help="How names give {label} and {speaker}; or a regular expression with those groups.",
)
def main(source: Path, data_dir: Path, pattern: str | None) -> None:
    """SOURCE is a folder of recordings whose names fit --pattern, a folder with a subfolder for
    each label, or a CSV or TSV file with the columns path, label and (if known) speaker.

    \b
    Examples:
      digitkern prepare recordings data/all --pattern '{label}_{speaker}_{take}.wav'
      digitkern prepare manifest.csv data/all
    """
    from digitkern.corpus.datadir import DATA_DIR, summary, write_data_dir
    from digitkern.corpus.importing import import_corpus

    check_outputs([(data_dir, DATA_DIR)], [source])
    utterances = import_corpus(source, pattern)
    write_data_dir(data_dir, utterances)
    log.info("wrote %s: %s", data_dir, summary(utterances))
