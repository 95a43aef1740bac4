from pathlib import Path
from typing import TYPE_CHECKING

import click

from digitkern.base.run import Run
from digitkern.cli.base import command, option
from digitkern.cli.options import (
    PATH,
    check_output,
    log,
    reading_options,
    run_options,
    skip_option,
)

if TYPE_CHECKING:
    from digitkern.corpus.audio import Reading


@command("enrol")
@click.argument("model", type=PATH)
@click.argument("data_dir", type=PATH)
@click.argument("new_model", type=PATH)
@option("--trust-labels", is_flag=True, help="Go on even if the labels seem wrong.")
@reading_options
@run_options(skip_option)
def main(
    model: Path, data_dir: Path, new_model: Path, trust_labels: bool, reading: "Reading", run: Run
) -> None:
    """DATA_DIR has one or two labelled takes of each word, or a few strings. The corpus that MODEL
    was trained on is not needed. A label that MODEL lacks is added as a new word; give three takes
    of it, or at least two.

    \b
    Example:
      digitkern enrol model.h5 data/my-takes mine.h5
    """
    import digitkern

    check_output(new_model, "model", [model, data_dir])
    general = digitkern.load(model).using(**vars(reading), nj=run.jobs)
    general.enrol(data_dir, trust_labels=trust_labels, skip_bad=run.skip_bad).save(new_model)
    log.info("wrote %s", new_model)
