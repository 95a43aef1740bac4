"""Options that several commands have, and the objects that they make."""

import dataclasses
import logging
import math
import os
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from digitkern.base.files import refuse_overwrite
from digitkern.base.settings import (
    AugmentSettings,
    EmbedSettings,
    FeatureSettings,
    GmmSettings,
    Recipe,
    Settings,
    SvmSettings,
    SystemSettings,
    option_name,
)
from digitkern.cli.base import Decorator, config_option, option, together
from digitkern.data.shards import Shard

if TYPE_CHECKING:
    from digitkern.base.run import Run
    from digitkern.corpus.audio import Reading
    from digitkern.recognition.recognize import Decoding

log = logging.getLogger("digitkern")

Values = Mapping[str, Any]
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
    group: type[Settings], only: Collection[str] = (), omit: Collection[str] = (), **defaults: Any
) -> Decorator:
    """An option for each setting of the group."""
    decorators = []
    for field in dataclasses.fields(group):
        if field.name in omit or (only and field.name not in only):
            continue
        name = option_name(field.name)
        kind: type = type(field.default)
        extra: dict[str, Any] = {}
        if kind is bool:
            name += "/--no-" + name[2:]
        elif kind is str:
            extra["type"] = click.Choice(field.metadata["choices"], case_sensitive=False)
        else:
            extra["type"] = Number(kind, *field.metadata["within"])
        default, section = defaults.get(field.name, field.default), str(group.__doc__).rstrip(".")
        decorators.append(
            option(name, default=default, help=field.metadata["help"], section=section, **extra)
        )
    return together(*decorators)


def usable_cores() -> int:
    """Those that the process may run on, within its container's quota."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    limit = Path("/sys/fs/cgroup/cpu.max")
    if limit.exists() and (quota := re.match(r"(\d+) (\d+)", limit.read_text())):
        return min(cores, math.ceil(int(quota[1]) / int(quota[2])))
    return cores


def _parse_shard(ctx: click.Context, parameter: click.Parameter, text: str | None) -> Shard | None:
    if text is None:
        return None
    found = re.fullmatch(r"([0-9]{1,5})/([0-9]{1,5})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise click.BadParameter(f"expected J/N with J from 1 to N, as in 2/8, got {text!r}")
    return Shard(int(found[1]), int(found[2]))


jobs_option = option(
    "--nj", type=Number(int, 1, 1024), help="Cores to use.  [default: all that it may]"
)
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
reading_options = together(
    option(
        "--allow-pipes",
        is_flag=True,
        envvar="DIGITKERN_ALLOW_PIPES",
        show_envvar=True,
        help="Run the shell commands in wav.scp.",
    ),
    option(
        "--channel",
        type=Number(int, 0, 63),
        help="Use only this channel, from 0.  [default: mix all]",
    ),
    jobs_option,
)
recipe_options = together(
    config_option,
    seed_option,
    skip_option,
    reading_options,
    settings_options(SystemSettings),
    settings_options(AugmentSettings),
    noise_option,
    *map(settings_options, (FeatureSettings, GmmSettings, EmbedSettings, SvmSettings)),
)
decoding_options = together(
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
)
sequence_options = together(
    option("--sequence", is_flag=True, help="Each recording holds several words, with pauses."),
    option(
        "--num-words",
        type=Number(int, 1, 100_000),
        help="How many words to expect; implies --sequence.",
    ),
)


def run_of(values: Values) -> "Run":
    from digitkern.base.parallel import reuse_freed_memory
    from digitkern.base.run import Run

    reuse_freed_memory()
    return Run(
        values.get("nj") or usable_cores(), values.get("seed", 0), values.get("skip_bad", False)
    )


def reading_of(values: Values) -> "Reading":
    from digitkern.corpus.audio import Reading

    return Reading(values["allow_pipes"], values["channel"])


def decoding_of(values: Values) -> "Decoding":
    from digitkern.recognition.recognize import Decoding

    sequence = any(values.get(name) for name in ("sequence", "num_words", "ctm"))
    if sequence and values["adapt"]:
        raise click.UsageError("--adapt works on single words, not with --sequence; see `enrol`.")
    return Decoding(
        values["adapt"],
        values["reject"],
        values["reject_threshold"],
        values.get("n_best") or 1,
        sequence,
        values.get("num_words"),
    )


def recipe_of(values: Values) -> Recipe:
    return Recipe(*(type(group).pick(values) for group in vars(Recipe()).values()))


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | str | None]) -> None:
    """Refuses an output that is an input, config files included."""
    configs = click.get_current_context().meta.get("configs", ())
    refuse_overwrite(outputs, [*inputs, *configs])


def check_output(output: Path, kind: str, inputs: Iterable[Path | str | None]) -> None:
    """Refuses, before any work, an output for one of our files that would destroy something."""
    from digitkern.store import hdf

    check_outputs([output], inputs)
    hdf.check_replaceable(output, kind)
