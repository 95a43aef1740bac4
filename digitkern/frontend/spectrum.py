"""Short-time power spectra, framed as python_speech_features frames them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.base.settings import FeatureSettings

_BLOCK_VALUES = 1 << 15  # that are transformed at once, which the processor's cache holds
_LANES = 8  # frames that the transform may take side by side; odd ones out could round otherwise


def power_spectrum(samples: Floats, settings: FeatureSettings) -> Floats:
    return power_spectra([samples], settings)[0]


def power_spectra(signals: Sequence[Floats], settings: FeatureSettings) -> list[Floats]:
    """Each (samples,) -> (T, fft_size / 2 + 1), with the mean removed and the last frame padded."""
    length, shift, size = settings.frame_samples, settings.shift_samples, settings.fft_size
    counts = [1 + max(0, -(-(len(samples) - length) // shift)) for samples in signals]
    # The signals lie end to end, each from the start of a frame, with zeros between them.
    firsts = [0, *accumulate(count + length // shift for count in counts)]
    total = -(-firsts[-1] // _LANES) * _LANES
    # Room for `size` samples from each frame's start; the window is zero beyond `length`.
    joined, ends = np.zeros(total * shift + size, np.float32), []
    for samples, first in zip(signals, firsts, strict=False):
        ends.append(first * shift + len(samples))
        mean = samples.sum() / max(1, len(samples))
        np.subtract(samples, mean, out=joined[first * shift : ends[-1]])
    joined[1:] -= settings.preemphasis_coefficient * joined[:-1]
    joined[ends] = 0
    frames: Floats = np.ndarray((total, size), np.float32, joined, strides=(4 * shift, 4))
    window, step = _window(settings.window_type, length, size), max(_LANES, _BLOCK_VALUES // size)
    power = np.empty((total, size // 2 + 1), np.float32)
    for first in range(0, total, step):
        # With a float32 normalisation, which "ortho" gives, numpy keeps the transform in float32.
        parts = np.fft.rfft(frames[first : first + step] * window, norm="ortho").view(np.float32)
        squares = np.square(parts, out=parts).ravel()
        np.add(squares[::2], squares[1::2], out=power[first : first + step].ravel())
    return [power[first : first + count] for first, count in zip(firsts, counts, strict=False)]


def power_blocks(blocks: Iterable[Floats], settings: FeatureSettings) -> Iterator[Floats]:
    """The spectra of a stream of samples, ten seconds at a time however the stream is cut."""
    shift = settings.shift_samples
    step = round(10 / settings.shift_seconds) * shift
    size = step + max(0, settings.frame_samples - shift)
    held: Floats = np.empty(0, np.float32)
    for block in blocks:
        held = np.concatenate([held, block])
        while len(held) > size:
            yield power_spectrum(held[:size], settings)[: step // shift]
            held = held[step:]
    yield power_spectrum(held, settings)


@cache
def _window(name: str, length: int, size: int) -> Floats:
    window = {
        "hamming": np.hamming(length),
        "hanning": np.hanning(length),
        "povey": np.hanning(length) ** 0.85,
        "blackman": np.blackman(length),
        "rectangular": np.ones(length),
    }[name]
    return np.pad(window, (0, size - length)).astype(np.float32)


def emphasis_gain(settings: FeatureSettings) -> Floats:
    """(bins,): the power gain of pre-emphasis."""
    angles = np.linspace(0, np.pi, settings.fft_size // 2 + 1)
    factor = settings.preemphasis_coefficient
    return np.maximum(1 + factor**2 - 2 * factor * np.cos(angles), 1e-4).astype(np.float32)
