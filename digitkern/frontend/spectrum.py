"""Short-time power spectra, framed as python_speech_features frames them."""

from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.base.settings import FeatureSettings


def power_spectrum(samples: Floats, settings: FeatureSettings) -> Floats:
    """(samples,) -> (T, fft_size / 2 + 1), with the mean removed and the last frame padded."""
    length, shift, size = settings.frame_samples, settings.shift_samples, settings.fft_size
    count = 1 + max(0, -(-(len(samples) - length) // shift))
    # Room for `size` samples from each frame's start; the window is zero beyond `length`.
    signal = np.zeros(max((count - 1) * shift + size, len(samples)), np.float32)
    body = signal[: len(samples)]
    np.subtract(samples, samples.sum() / max(1, len(samples)), out=body)
    body[1:] -= settings.preemphasis_coefficient * body[:-1]
    frames: Floats = np.ndarray((count, size), np.float32, signal, strides=(4 * shift, 4))
    # With a float32 normalisation, which "ortho" gives, numpy keeps the transform in float32.
    spectra = np.fft.rfft(frames * _window(settings.window_type, length, size), norm="ortho")
    squares = np.square(spectra.view(np.float32))
    return squares[:, ::2] + squares[:, 1::2]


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
