import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from digitkern.base.run import Run
from digitkern.cli.base import command, config_option, option
from digitkern.cli.options import (
    PATH,
    check_outputs,
    reading_options,
    request_options,
    run_options,
    sequence_options,
    shard_option,
)
from digitkern.cli.results import AnswerForm, form_options
from digitkern.data.shards import Shard

if TYPE_CHECKING:
    from digitkern.corpus.audio import Reading
    from digitkern.recognition.request import Request


@command("recognize")
@click.argument("model_file", metavar="MODEL", type=PATH)
@click.argument("inputs", type=click.Path(readable=False), nargs=-1)
@request_options(*sequence_options)
@form_options
@option("--stream", is_flag=True, help="Read paths from standard input, and answer each at once.")
@option(
    "--output",
    type=PATH,
    help="Write to this file, whole or not at all. With --shard, merge takes it.",
)
@config_option
@shard_option
@reading_options
@run_options()
def main(
    model_file: Path,
    inputs: tuple[str, ...],
    shard: Shard | None,
    stream: bool,
    output: Path | None,
    request: "Request",
    form: AnswerForm,
    reading: "Reading",
    run: Run,
) -> int:
    """INPUTS is a data directory or archives, which give `id label` lines, or audio files, which
    give `path<TAB>label` lines; - is audio on standard input. Every good recording gets its answer;
    bad ones are named, and make the exit status 1.

    \b
    Examples:
      digitkern recognize model.h5 a.wav b.m4a
      digitkern recognize --adapt model.h5 data/test
      digitkern recognize --sequence --num-words 4 model.h5 pin.wav
    """
    import digitkern
    from digitkern.cli.answering import Answering, Source

    if stream and (inputs or shard or request.adapt or output):
        raise click.UsageError("--stream takes no INPUTS, --shard, --adapt or --output.")
    if not (inputs or stream):
        raise click.UsageError("Give a data directory, audio files, or --stream.")
    options = vars(form.extend(request)) | vars(reading)
    answering = Answering(digitkern.load(model_file).using(**options, nj=run.jobs), form)
    if stream:
        return answering.serve(sys.stdin)
    source, choices = Source.of(inputs), options["choices"]
    check_outputs([(output, source.output_kind)], [model_file, choices, *source.paths])
    return answering.batch(source, shard, output)
