"""Audio as every decoder gives it: a rate, a channel count and a stream of blocks."""

import contextlib
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import soxr

from digitkern.base.arrays import Floats
from digitkern.base.errors import BadRecording

RATES = (2000, 768_000)
MOST_CHANNELS = 64
BLOCK_VALUES = 1 << 19

Blocks = Generator[Floats, None, None]


@dataclass(frozen=True)
class Decoded:
    rate: int
    channels: int
    seconds: float  # known beforehand to be there; 0 if the length is not known
    blocks: Blocks  # each (samples, channels), float32, nominally within ±1, and never empty

    def __post_init__(self) -> None:
        check_form(self.rate, self.channels)


Parts = Generator[Decoded, None, None]
"""What one file holds. There are several parts if files were joined, or the rate changes midway."""


def check_form(rate: float, channels: int) -> None:
    if not RATES[0] <= rate <= RATES[1]:
        raise BadRecording(f"the rate is {rate} Hz; the limits are {RATES[0]} to {RATES[1]}")
    if not 0 < channels <= MOST_CHANNELS:
        raise BadRecording(f"{channels} channels; the limits are 1 to {MOST_CHANNELS}")


def joined(parts: Parts) -> Decoded:
    """The parts end to end, at the rate and with the channels of the first."""
    if (first := next(parts, None)) is None:
        raise BadRecording("no samples: the file has only a header")

    def blocks() -> Blocks:
        with contextlib.closing(parts):
            yield from first.blocks
            for part in parts:
                yield from filter(len, _like(part, first))

    return Decoded(first.rate, first.channels, first.seconds, blocks())


def _like(part: Decoded, first: Decoded) -> Iterator[Floats]:
    blocks: Iterable[Floats] = part.blocks
    if part.channels != first.channels:
        blocks = (b.mean(axis=1, keepdims=True).repeat(first.channels, axis=1) for b in blocks)
    if part.rate == first.rate:
        yield from blocks
        return
    resampler = soxr.ResampleStream(part.rate, first.rate, first.channels)
    yield from map(resampler.resample_chunk, blocks)
    yield resampler.resample_chunk(np.empty((0, first.channels), np.float32), last=True)
