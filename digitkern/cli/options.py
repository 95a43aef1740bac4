"""Options that several commands have, and the objects that they make."""

import dataclasses
import functools
import logging
import math
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from digitkern.base import outputs
from digitkern.base.parallel import reuse_freed_memory
from digitkern.base.run import Run
from digitkern.base.settings import (
    FeatureSettings,
    Recipe,
    Settings,
    option_name,
)
from digitkern.base.threads import usable_cores
from digitkern.cli.base import Parameter, gather, option
from digitkern.cli.kaldi import fixed_front_end_options
from digitkern.data.shards import Shard

if TYPE_CHECKING:
    from digitkern.corpus.audio import Reading
    from digitkern.recognition.request import Request

log = logging.getLogger("digitkern")

PATH = click.Path(path_type=Path, readable=False)


class Number(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    """A finite number within limits. As in Kaldi, a whole number may be written 8000.0."""

    def __init__(self, kind: type, low: float = -math.inf, high: float = math.inf) -> None:
        self.kind, self.low, self.high = kind, low, high
        self.name = "n" if kind is int else "x"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            number = float(value)
        except ValueError:
            number = math.nan
        if not math.isfinite(number) or self.kind(number) != number:
            example = "a whole number" if self.kind is int else "a number such as 0.5"
            self.fail(f"{value!r} is not {example}", param, ctx)
        if not self.low <= number <= self.high:
            self.fail(f"{value} is not from {self.low:g} to {self.high:g}", param, ctx)
        return self.kind(number)


def settings_options(
    group: type[Settings],
    parameter: str = "settings",
    /,
    only: Collection[str] = (),
    omit: Collection[str] = (),
    **defaults: Any,
) -> Parameter:
    """An option for each setting of the group. A setting that is left out keeps its default."""
    members = []
    for field in dataclasses.fields(group):
        if field.name in omit or (only and field.name not in only):
            continue
        name = option_name(field.name)
        kind: type = type(field.default)
        extra: dict[str, Any] = {}
        if kind is bool:
            name += "/--no-" + name[2:]
        elif kind is str and not field.metadata["choices"]:
            extra |= {"metavar": "NAME", "show_default": False}
        elif kind is str:
            extra["type"] = click.Choice(field.metadata["choices"], case_sensitive=False)
        else:
            extra["type"] = Number(kind, *field.metadata["within"])
        default, section = defaults.get(field.name, field.default), str(group.__doc__).rstrip(".")
        members.append(
            option(name, default=default, help=field.metadata["help"], section=section, **extra)
        )
    gathered = gather(parameter, functools.partial(group, **defaults), *members)
    if group is FeatureSettings:
        return Parameter(parameter, lambda function: gathered(fixed_front_end_options(function)))
    return gathered


def _parse_shard(ctx: click.Context, parameter: click.Parameter, text: str | None) -> Shard | None:
    if text is None:
        return None
    found = re.fullmatch(r"([0-9]{1,5})/([0-9]{1,5})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise click.BadParameter(f"expected J/N with J from 1 to N, as in 2/8, got {text!r}")
    return Shard(int(found[1]), int(found[2]))


seed_option = option(
    "--seed", type=Number(int, 0, 2**32 - 1), default=0, help="For every random choice."
)
shard_option = option(
    "--shard", metavar="J/N", callback=_parse_shard, help="Do only part J of N, from 1."
)
json_option = option("--json", "as_json", is_flag=True, help="Print JSON.")
skip_option = option(
    "--skip-bad", is_flag=True, help="Go on without recordings that cannot be used."
)
noise_option = option(
    "--noise-dir",
    type=PATH,
    section="Perturbed copies",
    help="A folder of your own background recordings, to mix into copies.",
)


def _run(nj: int | None, **fields: Any) -> Run:
    reuse_freed_memory()
    return Run(nj or usable_cores(), **fields)


def run_options(*more: Parameter) -> Parameter:
    """`run`, from --nj and any of `seed_option` and `skip_option`."""
    jobs = option(
        "--nj", type=Number(int, 1, 1024), help="Cores to use.  [default: all that it may]"
    )
    return gather("run", _run, *more, jobs)


def _reading(**fields: Any) -> "Reading":
    from digitkern.corpus.audio import Reading

    return Reading(**fields)


class _ChannelOrAll(Number):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return "all" if str(value).lower() == "all" else super().convert(value, param, ctx)


def _reading_options(*channel: Parameter) -> Parameter:
    raw = functools.partial(option, section="Audio with no header")
    return gather(
        "reading",
        _reading,
        option(
            "--allow-pipes",
            is_flag=True,
            envvar="DIGITKERN_ALLOW_PIPES",
            show_envvar=True,
            help="Run the shell commands in wav.scp.",
        ),
        *channel,
        raw("--raw-rate", type=Number(int, 2000, 768_000), help="Its rate, in Hz."),
        raw(
            "--raw-encoding",
            metavar="NAME",
            default="s16le",
            type=lambda name: name.lower().replace("_", "").replace("-", ""),
            help="As FFmpeg names it, such as s16le, s24le, s32le, f32le, u8, mulaw or alaw.",
        ),
        raw("--raw-channels", type=Number(int, 1, 64), default=1, help="Interleaved channels."),
    )


reading_options = _reading_options(
    option(
        "--channel",
        type=Number(int, 0, 63),
        help="Use only this channel, from 0.  [default: mix all]",
    )
)
# For `recognize`, which can also answer each channel apart.
reading_options_but_channel = _reading_options()
channel_or_all_option = option(
    "--channel",
    type=_ChannelOrAll(int, 0, 63),
    metavar="N|all",
    help="Use only this channel, from 0, or answer all, each apart.  [default: mix them]",
)
recipe_options = gather(
    "recipe",
    Recipe,
    *(settings_options(type(group), name) for name, group in vars(Recipe()).items()),
)


def _request(**fields: Any) -> "Request":
    from digitkern.recognition.request import Request

    return Request(**fields)


def request_options(*more: Parameter) -> Parameter:
    """`request`. Each option sets the field of its own name."""
    return gather(
        "request",
        _request,
        option(
            "--adapt",
            is_flag=True,
            help="Adapt to each speaker from that speaker's unlabelled recordings.",
        ),
        option("--reject", is_flag=True, help="Answer <unk> for what is no known word."),
        option(
            "--reject-threshold",
            type=Number(float),
            help="Reject below this score.  [default: the model's; see info]",
        ),
        *more,
    )


sequence_options = (
    option(
        "--sequence",
        is_flag=True,
        help="Each recording holds any number of words. A model trained on strings expects that.",
    ),
    option(
        "--num-words",
        metavar="N|N-M",
        help="A valid answer has this many words, as 4 or 4-6; implies --sequence.",
    ),
    option("--choices", type=PATH, help="A file of the valid answers; implies --sequence."),
    option(
        "--check",
        type=click.Choice(["luhn"], case_sensitive=False),
        help="A valid answer ends in this check digit, as card numbers do; implies --sequence.",
    ),
)


def check_outputs(planned: Iterable[outputs.Output], inputs: Iterable[Path | str | None]) -> None:
    """Refuses, before any work, outputs that would destroy something, config files included."""
    configs = click.get_current_context().meta.get("configs", ())
    outputs.check(planned, [*inputs, *configs])


def check_output(output: Path, kind: str, inputs: Iterable[Path | str | None]) -> None:
    """`check_outputs` for one HDF5 file."""
    from digitkern.store import hdf

    check_outputs([(output, hdf.output_kind(kind))], inputs)
