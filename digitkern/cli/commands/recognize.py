import sys
from pathlib import Path
from typing import Any

import click

from digitkern.cli.base import command, config_option, option
from digitkern.cli.options import (
    PATH,
    Number,
    check_outputs,
    decoding_options,
    reading_options,
    sequence_options,
    shard_option,
)
from digitkern.data.shards import Shard


@command("recognize")
@click.argument("model_file", metavar="MODEL", type=PATH)
@click.argument("inputs", type=click.Path(readable=False), nargs=-1)
@decoding_options
@sequence_options
@option("--confidence", is_flag=True, help="Print each label's probability after it.")
@option(
    "--n-best", type=Number(int, 1, 1000), help="Print this many labels, with their probabilities."
)
@option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
@option("--ctm", is_flag=True, help="Print each word's times and confidence; implies --sequence.")
@option("--stream", is_flag=True, help="Read paths from standard input, and answer each at once.")
@option(
    "--output",
    type=PATH,
    help="Write to this file, whole or not at all. With --shard, merge takes it.",
)
@config_option
@shard_option
@reading_options
def main(model_file: Path, inputs: tuple[str, ...], shard: Shard | None, **values: Any) -> int:
    """INPUTS is a data directory or archives, which give `id label` lines, or audio files, which
    give `path<TAB>label` lines; - is audio on standard input. Every good recording gets its answer;
    bad ones are named, and make the exit status 1.

    \b
    Examples:
      digitkern recognize model.h5 a.wav b.m4a
      digitkern recognize --adapt model.h5 data/test
      digitkern recognize --sequence --num-words 4 model.h5 pin.wav
    """
    from digitkern.cli.answering import Answering, Source
    from digitkern.store.models import read_model

    if values["ctm"] and values["as_json"]:
        raise click.UsageError("Give --ctm or --json, not both.")
    if values["stream"] and (inputs or shard or values["adapt"] or values["output"]):
        raise click.UsageError("--stream takes no INPUTS, --shard, --adapt or --output.")
    if not (inputs or values["stream"]):
        raise click.UsageError("Give a data directory, audio files, or --stream.")
    answering = Answering(read_model(model_file), values)
    if values["stream"]:
        return answering.serve(sys.stdin)
    source = Source.of(inputs)
    check_outputs([values["output"]], [model_file, *source.paths])
    return answering.batch(source, shard, values["output"])
