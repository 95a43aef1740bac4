"""Where a recording rises above its background, and whether it is voiced there.

Shapes: T frames, B frequency bins, M mel bands.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from digitkern.base.arrays import Bools, Floats
from digitkern.base.settings import FeatureSettings
from digitkern.frontend.spectrum import emphasis_gain

Run = tuple[int, int]
"""Frames from the first to before the second."""

_TINY = 1e-30
_DIGITAL_SILENCE = 1e-10  # of the loudest frame's power
_SAME_LEVEL = 0.8  # nats: frames this close to the background's level are background
_SURE_BACKGROUND = 0.2  # seconds of it, for the estimate to be trusted in full
_WORD = 0.6  # seconds: a longer recording probably has some background
_LEAST_SNR = 1.6
_HEADROOM = 2  # times the background, which a band must pass to count
_SWELL_SECONDS = 0.15
_LEAST_SWELL = (2.0, 3.5)  # of the usual power, in a trimmed recording and in a longer one
_CLICK = 0.05  # seconds that a click lasts, once frames and smoothing have spread it
_PITCH = (80, 400)  # Hz
_VOICED = 0.3


class Activity(NamedTuple):
    loudness: Floats  # (T,): power above the background; 0 where the frame does not stand out
    contrast: Floats  # (T,): the mean over bands of the frame's ratio to the background


def measure(bands: Floats, weights: Floats, shift: float) -> Activity:
    """From mel energies, (T, M), and each band's weight in loudness, (M,)."""
    smooth = bands.copy()
    smooth[1:] += bands[:-1]
    smooth[:-1] += bands[1:]
    smooth[0] += bands[0]
    smooth[-1] += bands[-1]
    peak = float(smooth.max())
    smooth *= 1 / max(peak, _TINY)
    smooth += _DIGITAL_SILENCE
    noise = background(smooth, shift)
    contrast = smooth @ (1 / (noise * len(noise)))
    smooth -= _HEADROOM * noise
    above = np.maximum(smooth, 0, out=smooth) @ weights
    return Activity(above * (contrast > _LEAST_SNR) * peak, contrast)


def swell(bands: Floats, weights: Floats, shift: float) -> Floats:
    """A second look where no frame stands out: a word may still swell the total power."""
    window = np.hanning(round(_SWELL_SECONDS / shift) + 2)[1:-1]
    total = np.pad(bands @ weights, (len(window) // 2, (len(window) - 1) // 2), "symmetric")
    total = np.convolve(total, window, "valid")
    usual = np.sort(total)[len(total) // 5]
    least = _LEAST_SWELL[len(total) * shift > _WORD]
    return np.asarray(np.maximum(total - 1.5 * usual, 0) * (total.max() > least * usual))


def background(bands: Floats, shift: float) -> Floats:
    """(T, M) -> (M,): the mean of the quietest frames, digital silence apart.

    The quietest frames of a trimmed word are speech, so the estimate shrinks where they are few.
    """
    levels = np.log(bands).sum(axis=1) / bands.shape[1]
    alive = np.sort(levels[levels > np.log(_DIGITAL_SILENCE) + 1])
    if not len(alive):
        return np.asarray(bands.mean(axis=0))
    low = alive[int(min(0.25 * len(alive), 0.3 * max(0, len(alive) - _WORD / shift)))]
    quiet = (levels < low + _SAME_LEVEL) & (levels >= alive[0])
    count = np.count_nonzero(quiet)
    return np.asarray(
        (quiet @ bands) * (min(1, count * shift / _SURE_BACKGROUND) ** 2 / int(count))
    )


def sustained(levels: Floats, shift: float) -> Floats:
    """(T,) -> (T,): the least level around each frame, which leaves nothing of a click."""
    held = levels.copy()
    for lag in range(1, round(_CLICK / shift / 2 + 0.1) + 1):
        np.minimum(held[lag:], levels[:-lag], out=held[lag:])
        np.minimum(held[:-lag], levels[lag:], out=held[:-lag])
    return held


def runs(mask: Bools, gap: float = 0) -> list[Run]:
    """The stretches where `mask` holds, joined across gaps of up to `gap` frames."""
    frames = mask.nonzero()[0]
    if not len(frames):
        return []
    breaks = (frames[1:] - frames[:-1] > gap + 1).nonzero()[0].tolist()
    starts, ends = [0, *(at + 1 for at in breaks)], [*breaks, -1]
    return [(int(frames[a]), int(frames[b]) + 1) for a, b in zip(starts, ends, strict=True)]


def voicing(power: Floats, levels: Floats, settings: FeatureSettings) -> float:
    """(T, B), (T,): the autocorrelation's peak among pitch periods, at the best of three places."""
    places = (int(levels.argmax()), len(levels) // 3, 2 * len(levels) // 3)
    spectra = np.array([power[max(0, at - 2) : at + 3].sum(axis=0) for at in places])
    lags, total = _pitch_transform(settings)
    return float(((spectra @ lags).max(axis=1) / np.maximum(spectra @ total, _TINY)).max())


def is_voiced(power: Floats, levels: Floats, settings: FeatureSettings) -> bool:
    return voicing(power, levels, settings) > _VOICED


def is_low(power: Floats, settings: FeatureSettings) -> bool:
    """(T, B): whether most of the sound lies where a vowel's first formant does."""
    spectrum = power.sum(axis=0) / emphasis_gain(settings)
    hertz = np.linspace(0, settings.sample_frequency / 2, len(spectrum))
    return bool(
        spectrum[(hertz > 200) & (hertz < 1000)].sum() > 0.6 * spectrum[hertz > _PITCH[0]].sum()
    )


@cache
def _pitch_transform(settings: FeatureSettings) -> tuple[Floats, Floats]:
    """(B, lags) and (B,): from a spectrum to its autocorrelation at pitch periods and at 0."""
    rate, length = settings.sample_frequency, settings.frame_samples
    longest = min(rate // _PITCH[0], length // 2)
    lags = np.arange(min(rate // _PITCH[1], longest), longest + 1)
    angles = np.linspace(0, np.pi, settings.fft_size // 2 + 1)
    weights = emphasis_gain(settings) ** -0.5 * (angles * rate / (2 * np.pi) > _PITCH[0])
    window = np.hamming(length)
    taper = np.correlate(window, window, "full")[length - 1 + lags] / (window @ window)
    transform = weights[:, None] * np.cos(angles[:, None] * lags) / taper
    return transform.astype(np.float32), weights
