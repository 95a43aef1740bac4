import sys
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from digitkern.base.outputs import ANSWERS_CSV
from digitkern.base.run import Run
from digitkern.cli.base import command, config_option, option
from digitkern.cli.options import (
    PATH,
    Number,
    channel_or_all_option,
    check_outputs,
    reading_options_but_channel,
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
@option("--live", is_flag=True, help="Answer each string in a pipe's audio as soon as it ends.")
@option(
    "--end-pause",
    type=Number(float, 0.2, 10),
    help="With --live, the seconds of silence that end a string.  [default: 0.65]",
)
@option(
    "--output",
    type=PATH,
    help="Write to this file, whole or not at all. With --shard, merge takes it.",
)
@config_option
@shard_option
@channel_or_all_option
@reading_options_but_channel
@run_options()
def main(
    model_file: Path,
    inputs: tuple[str, ...],
    shard: Shard | None,
    stream: bool,
    live: bool,
    end_pause: float | None,
    channel: int | Literal["all"] | None,
    output: Path | None,
    request: "Request",
    form: AnswerForm,
    reading: "Reading",
    run: Run,
) -> int:
    """INPUTS is a data directory or archives, which give `id label` lines, or audio files and
    folders of them, which give `path<TAB>label` lines; - is audio on standard input. Every good
    recording gets its answer; bad ones are named, and make the exit status 1.

    \b
    Examples:
      digitkern recognize model.h5 a.wav b.m4a
      digitkern recognize --adapt model.h5 data/test
      digitkern recognize --num-words 4 --channel all --csv pins.csv model.h5 calls
      arecord -t raw -f S16_LE -r 16000 | digitkern recognize --live --raw-rate 16000 model.h5 -
    """
    import digitkern
    from digitkern.cli.answering import Answering, Source

    batch_only = shard or request.adapt or output or form.csv
    if stream and (inputs or live or batch_only):
        raise click.UsageError(
            "--stream takes no INPUTS, --live, --shard, --adapt, --output or --csv."
        )
    if live and (inputs[1:] or batch_only):
        raise click.UsageError(
            "--live takes one input, and no --shard, --adapt, --output or --csv."
        )
    if end_pause and not live:
        raise click.UsageError("--end-pause is for --live.")
    if not (inputs or stream or live):
        raise click.UsageError(
            "Give a data directory, audio files or a folder of them, --live or --stream."
        )
    options = vars(form.extend(request)) | vars(reading)
    options.update(channel=channel, nj=run.jobs)
    answering = Answering(digitkern.load(model_file).using(**options), form)
    if stream:
        return answering.serve(sys.stdin)
    if live:
        return answering.listen(inputs[0] if inputs else "-", end_pause)
    source = Source.of(inputs)
    planned = [(output, source.output_kind), (form.csv, ANSWERS_CSV)]
    check_outputs(planned, [model_file, request.choices_file, *source.paths])
    return answering.batch(source, shard, output)
