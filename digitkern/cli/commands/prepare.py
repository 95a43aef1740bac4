from pathlib import Path

import click

from digitkern.cli.base import command, option
from digitkern.cli.options import PATH, check_outputs, log


@command("prepare")
@click.argument("source", type=PATH)
@click.argument("data_dir", type=PATH)
@option(
    "--pattern",
    help="How names give {label}, {speaker} and {split}; or a regular expression with such groups.",
)
@option("--tier", metavar="NAME", help="The tier of a TextGrid.  [default: words, or the only one]")
def main(source: Path, data_dir: Path, pattern: str | None, tier: str | None) -> None:
    """SOURCE is a folder of recordings whose names fit --pattern, a folder with a subfolder for
    each label, or a file. The file may be a manifest (CSV, TSV or JSON Lines) with the columns
    path, label or text, and perhaps speaker, split, start and end. It may also hold timed labels:
    an Audacity label track, a Praat TextGrid or an HTK MLF.

    \b
    Examples:
      digitkern prepare recordings data/all --pattern '{label}_{speaker}_{take}.wav'
      digitkern prepare manifest.csv data/all
      digitkern prepare sessions data/all --pattern '{speaker}_*.TextGrid'
    """
    from digitkern.corpus.datadir import DATA_DIR, summary, write_data_dir
    from digitkern.corpus.importing import import_corpus

    check_outputs([(data_dir, DATA_DIR)], [source])
    utterances = import_corpus(source, pattern, tier)
    write_data_dir(data_dir, utterances)
    log.info("wrote %s: %s", data_dir, summary(utterances))
