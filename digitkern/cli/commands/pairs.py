import json
from pathlib import Path

import click

from digitkern.cli.base import command
from digitkern.cli.options import PATH, json_option


@command("pairs")
@click.argument("model_file", metavar="MODEL", type=PATH)
@click.argument("test", type=PATH, nargs=-1, required=True)
@json_option
def main(model_file: Path, test: tuple[Path, ...], as_json: bool) -> None:
    """Prints each pair's margin, share of support vectors, training error, and error on TEST:
    archives of features or embeddings.

    \b
    Example:
      digitkern pairs model.h5 test.emb.h5
    """
    from digitkern.store.archives import read_archives
    from digitkern.store.models import read_model
    from digitkern.workflows.pairs import as_text, pair_results

    model = read_model(model_file)
    pairs = pair_results(model, read_archives(test))
    click.echo(
        json.dumps([pair._asdict() for pair in pairs]) if as_json else as_text(pairs, model.labels)
    )
