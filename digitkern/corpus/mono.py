"""Turns blocks of any rate and channel count into one channel at the rate that is wanted."""

import math
from collections.abc import Iterator

import numpy as np
import soxr

from digitkern.base.arrays import Floats
from digitkern.base.errors import BadRecording
from digitkern.corpus.decoded import Decoded
from digitkern.corpus.voices import Voices

_BATCH = 4  # seconds of a recording that are converted at once
_FILTER_REACH = 100  # samples at the lower rate, beyond which soxr's filter is 100 dB down


def mono_blocks(
    audio: Decoded, rate: int, channel: int | None, live: bool = False
) -> Iterator[Floats]:
    """The recording in blocks of one channel at `rate`. If `live`, none waits for later ones."""
    mono = Mono(audio.rate, audio.channels, rate, channel, live)
    for block in audio.blocks if live else _at_least(audio.blocks, _BATCH * audio.rate):
        if len(samples := mono.feed(block)):
            yield samples
    if len(samples := mono.finish()):
        yield samples


def _at_least(blocks: Iterator[Floats], size: int) -> Iterator[Floats]:
    held, count = [], 0
    for block in blocks:
        held.append(block)
        count += len(block)
        if count >= size:
            yield end_to_end(held)
            held, count = [], 0
    if held:
        yield end_to_end(held)


def end_to_end(blocks: list[Floats]) -> Floats:
    if len(blocks) == 1:
        return blocks[0]
    return np.concatenate(blocks) if blocks else np.empty(0, np.float32)


class Mono:
    """Picks a channel, or mixes them if `channel` is None, and resamples.

    Channels that hold different speech are refused: at once if `live`, and otherwise at the end,
    when all the evidence is in.
    """

    def __init__(
        self, source_rate: int, channels: int, rate: int, channel: int | None, live: bool = False
    ) -> None:
        self._channel, self._live = channel or 0, live
        self._mixer = _Mixer(source_rate, channels) if channel is None and channels > 1 else None
        self._offset: np.floating | None = None
        self._resampler = None
        if source_rate != rate:
            self._resampler = (
                _PromptResampler(source_rate, rate)
                if live
                else soxr.ResampleStream(source_rate, rate, 1)
            )

    def feed(self, block: Floats) -> Floats:
        """(samples, channels) -> the next samples, of which there may be none yet."""
        samples = self._mixer.mix(block) if self._mixer and len(block) else block[:, self._channel]
        if self._mixer and self._live:
            self._mixer.check()
        if self._resampler is None or not len(samples):
            return samples
        # The resampler takes the signal to start from zero, so a DC offset would become a click.
        if self._offset is None:
            self._offset = samples.mean()
        return np.asarray(self._resampler.resample_chunk(samples - self._offset))

    def finish(self) -> Floats:
        """The samples that were still held."""
        if self._mixer:
            self._mixer.check()
        nothing = np.empty(0, np.float32)
        return self._resampler.resample_chunk(nothing, last=True) if self._resampler else nothing


class _Mixer:
    """The mean of the channels, with any of opposite polarity turned over."""

    def __init__(self, rate: int, channels: int) -> None:
        self._voices = Voices(rate, channels)
        self._products = np.zeros((channels, channels))
        self._signs = np.ones(channels, np.float32)

    def mix(self, block: Floats) -> Floats:
        self._voices.hear(block)
        centred = block - block.mean(axis=0)
        self._products += centred.T @ centred
        powers = self._products.diagonal()
        loudest = powers.argmax()
        opposed = self._products[loudest] < -0.5 * np.sqrt(powers * powers[loudest])
        # The loudest channel keeps its sign, or the mix would jump when another overtook it.
        self._signs = np.where(opposed, -self._signs[loudest], self._signs[loudest])
        return np.asarray(block @ (self._signs / len(self._signs)))

    def check(self) -> None:
        if self._voices.differ():
            raise BadRecording(
                "the channels hold different speech, which mixing would run together; give "
                f"--channel N (0 to {len(self._signs) - 1}), or --channel all to recognise each"
            )


class _PromptResampler:
    """Gives the samples that soxr's stream gives, but holds back only its filter's reach.

    The stream works in blocks of over 100 ms. This resamples each block afresh with its recent
    past, from a place where a sample of the input and one of the output fall together.
    """

    def __init__(self, source_rate: int, rate: int) -> None:
        self._rates, common = (source_rate, rate), math.gcd(source_rate, rate)
        self._period_in, self._period_out = source_rate // common, rate // common
        self._reach = math.ceil(_FILTER_REACH * max(1, rate / source_rate))  # output samples
        self._past: Floats = np.empty(0, np.float32)
        self._given = 0  # output samples, counted from the start of the past

    def resample_chunk(self, samples: Floats, last: bool = False) -> Floats:
        signal = np.concatenate([self._past, samples])
        output: Floats = soxr.resample(signal, *self._rates)
        start, stop = self._given, max(self._given, len(output) - (0 if last else self._reach))
        periods = max(0, stop - self._reach) // self._period_out
        self._past = signal[periods * self._period_in :]
        self._given = stop - periods * self._period_out
        return output[start:stop]
