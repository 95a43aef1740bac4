"""Where a recording rises above its background, and whether it is voiced there.

Shapes: T frames, B frequency bins, M mel bands.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from digitkern.base.arrays import Bools, Floats
from digitkern.base.settings import FeatureSettings
from digitkern.frontend.spectrum import emphasis_gain
from digitkern.frontend.thresholds import ActivityThresholds

Stretch = tuple[int, int]
"""Frames from the first to before the second."""

_TINY = 1e-30
_DIGITAL_SILENCE = 1e-10  # of the loudest frame's power


class Activity(NamedTuple):
    loudness: Floats  # (T,): power above the background; 0 where the frame does not stand out
    contrast: Floats  # (T,): the mean over bands of the frame's ratio to the background


@dataclass(frozen=True, eq=False)
class ActivityDetector:
    settings: FeatureSettings
    thresholds: ActivityThresholds
    filterbank: Floats  # (B, M)

    @cached_property
    def shift(self) -> float:
        return self.settings.shift_seconds

    @cached_property
    def _weights(self) -> Floats:
        """(M,): each band's weight in loudness."""
        gains = emphasis_gain(self.settings) @ self.filterbank / self.filterbank.sum(axis=0)
        return np.asarray(gains**-self.thresholds.de_emphasis)

    def measure(self, power: Floats) -> Activity:
        """From spectra, (T, B)."""
        bands = power @ self.filterbank
        smooth = bands.copy()
        smooth[1:] += bands[:-1]
        smooth[:-1] += bands[1:]
        smooth[0] += bands[0]
        smooth[-1] += bands[-1]
        peak = float(smooth.max())
        smooth *= 1 / max(peak, _TINY)
        smooth += _DIGITAL_SILENCE
        noise = self._background(smooth)
        contrast = smooth @ (1 / (noise * len(noise)))
        smooth -= self.thresholds.headroom * noise
        above = np.maximum(smooth, 0, out=smooth) @ self._weights
        return Activity(above * (contrast > self.thresholds.least_snr) * peak, contrast)

    def swell(self, power: Floats) -> Floats:
        """A second look where no frame stands out: a word may still swell the total power."""
        limits = self.thresholds
        window = np.hanning(round(limits.swell_time / self.shift) + 2)[1:-1]
        margins = len(window) // 2, (len(window) - 1) // 2
        total = np.pad(power @ self.filterbank @ self._weights, margins, "symmetric")
        total = np.convolve(total, window, "valid")
        usual = np.sort(total)[len(total) // 5]
        least = (
            limits.least_swell if len(total) * self.shift > limits.word else limits.trimmed_swell
        )
        excess = np.maximum(total - limits.swell_floor * usual, 0)
        return np.asarray(excess * (total.max() > least * usual))

    def _background(self, bands: Floats) -> Floats:
        """(T, M) -> (M,): the mean of the quietest frames, digital silence apart.

        A trimmed word's quietest frames are speech, so the estimate shrinks where they are few.
        """
        limits = self.thresholds
        levels = np.log(bands).sum(axis=1) / bands.shape[1]
        alive = np.sort(levels[levels > np.log(_DIGITAL_SILENCE) + 1])
        if not len(alive):
            return np.asarray(bands.mean(axis=0))
        spare = max(0, len(alive) - limits.word / self.shift)
        low = alive[int(min(limits.quiet_share * len(alive), limits.quiet_growth * spare))]
        quiet = (levels < low + limits.same_level) & (levels >= alive[0])
        count = int(np.count_nonzero(quiet))
        trust = min(1, count * self.shift / limits.sure_background) ** 2
        return np.asarray((quiet @ bands) * (trust / count))

    def sustained(self, levels: Floats) -> Floats:
        """(T,) -> (T,): the least level around each frame, which leaves nothing of a click."""
        held = levels.copy()
        for lag in range(1, round(self.thresholds.click / self.shift / 2 + 0.1) + 1):
            np.minimum(held[lag:], levels[:-lag], out=held[lag:])
            np.minimum(held[:-lag], levels[lag:], out=held[:-lag])
        return held

    def is_voiced(self, power: Floats, levels: Floats) -> bool:
        """(T, B), (T,): whether the autocorrelation peaks at a pitch period, in one of 3 places."""
        places = (int(levels.argmax()), len(levels) // 3, 2 * len(levels) // 3)
        spectra = np.array([power[max(0, at - 2) : at + 3].sum(axis=0) for at in places])
        lags, total = self._pitch_transform
        peaks = (spectra @ lags).max(axis=1) / np.maximum(spectra @ total, _TINY)
        return bool(peaks.max() > self.thresholds.voiced)

    def is_low(self, power: Floats) -> bool:
        """(T, B): whether most of the sound lies where a vowel's first formant does."""
        limits = self.thresholds
        spectrum = power.sum(axis=0) / emphasis_gain(self.settings)
        hertz = np.linspace(0, self.settings.sample_frequency / 2, len(spectrum))
        formant = spectrum[(hertz > limits.formant_low) & (hertz < limits.formant_high)].sum()
        return bool(formant > limits.formant_share * spectrum[hertz > limits.lowest_pitch].sum())

    @cached_property
    def _pitch_transform(self) -> tuple[Floats, Floats]:
        """(B, lags) and (B,): from a spectrum to its autocorrelation at pitch periods and at 0."""
        settings, limits = self.settings, self.thresholds
        rate, length = settings.sample_frequency, settings.frame_samples
        longest = min(rate // limits.lowest_pitch, length // 2)
        lags = np.arange(min(rate // limits.highest_pitch, longest), longest + 1)
        angles = np.linspace(0, np.pi, settings.fft_size // 2 + 1)
        audible = angles * rate / (2 * np.pi) > limits.lowest_pitch
        weights = emphasis_gain(settings) ** -0.5 * audible
        window = np.hamming(length)
        taper = np.correlate(window, window, "full")[length - 1 + lags] / (window @ window)
        transform = weights[:, None] * np.cos(angles[:, None] * lags) / taper
        return transform.astype(np.float32), weights


def stretches(mask: Bools, gap: float = 0) -> list[Stretch]:
    """Where `mask` holds, joined across gaps of up to `gap` frames."""
    frames = mask.nonzero()[0]
    if not len(frames):
        return []
    breaks = (frames[1:] - frames[:-1] > gap + 1).nonzero()[0].tolist()
    starts, ends = [0, *(at + 1 for at in breaks)], [*breaks, -1]
    return [(int(frames[a]), int(frames[b]) + 1) for a, b in zip(starts, ends, strict=True)]
