"""The options by which `evaluate` and `crossval` repeat a test: over SNRs, and over seeds."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from digitkern.cli.base import gather, option
from digitkern.cli.options import PATH, Number

if TYPE_CHECKING:
    from digitkern.workflows.noisy import Noise

_MOST = 100  # seeds, or SNRs
_SEED = Number(int, 0, 2**32 - 1)


class _Numbers(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    """Different numbers with commas between them. The word `blank` stands for None."""

    name = "list"

    def __init__(self, number: Number, blank: str | None = None) -> None:
        self.number, self.blank = number, blank

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if isinstance(value, tuple):  # from a config file
            return value
        words = (word.strip().lower() for word in value.split(","))
        found = [None if w == self.blank else self.number.convert(w, param, ctx) for w in words]
        if len(set(found)) < len(found):
            self.fail(f"{value!r} holds a value twice", param, ctx)
        if len(found) > _MOST:
            self.fail(f"there are {len(found)} values, and the limit is {_MOST}", param, ctx)
        return tuple(found)


def _noise(
    test_noise: Path | None, snr: tuple[float | None, ...] | None, noise_seed: int
) -> "Noise":
    from digitkern.workflows.noisy import Noise

    if test_noise and not snr:
        raise click.UsageError("--test-noise needs --snr, such as --snr 10,20,clean.")
    return Noise(test_noise, snr or (None,), noise_seed)


test_noise_options = gather(
    "noise",
    _noise,
    option(
        "--test-noise", type=PATH, help="A folder of background recordings, to add to the test."
    ),
    option(
        "--snr",
        type=_Numbers(Number(float, -50, 100), "clean"),
        help="Test at each of these ratios of speech to --test-noise, in dB, as in 10,20,clean.",
    ),
    option("--noise-seed", type=_SEED, default=0, help="Chooses each utterance's test noise."),
)
seeds_option = option(
    "--seeds",
    type=_Numbers(_SEED),
    metavar="N|LIST",
    help="Repeat with N seeds from --seed up, or with a list such as 0,1,2; gives the mean and "
    "its spread.",
)


def seeds_from(given: tuple[int, ...] | None, first: int) -> tuple[int, ...]:
    """The seeds that --seeds and --seed ask for."""
    if given and len(given) > 1:
        if first:
            raise click.UsageError("Give --seed or a list of --seeds, not both.")
        return given
    if not 1 <= (count := given[0] if given else 1) <= _MOST:
        raise click.UsageError(
            f"One number after --seeds is a count, from 1 to {_MOST}; for one seed give --seed."
        )
    return tuple((first + step) % 2**32 for step in range(count))
