import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING

import click

from digitkern.base.run import Run
from digitkern.cli.base import command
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
@reading_options
@run_options(skip_option)
def main(model: Path, data_dir: Path, new_model: Path, reading: "Reading", run: Run) -> None:
    """DATA_DIR has one or two labelled takes of each word. The corpus that MODEL was trained on
    is not needed.

    \b
    Example:
      digitkern enrol model.h5 data/my-takes mine.h5
    """
    from digitkern.base.spool import Spool
    from digitkern.corpus.datadir import input_paths, read_data_dir
    from digitkern.store.models import read_model, write_model
    from digitkern.training.featurize import Featurizer
    from digitkern.workflows.enrol import enrol

    general, utterances = read_model(model), read_data_dir(data_dir)
    check_output(new_model, "model", [model, *input_paths(data_dir, utterances)])
    featurizer = Featurizer(general.frontend, reading)
    features = featurizer.all_or_nothing(utterances, Spool, run)
    write_model(new_model, enrol(general, dataclasses.replace(features, name=str(data_dir))))
    log.info("wrote %s from %d of %d recordings", new_model, len(features), len(utterances))
