"""Where a recording rises above its background, and whether it is voiced there.

Shapes: N recordings with T frames in all, B frequency bins, M mel bands.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from digitkern.base.arrays import Bools, Floats, starts_of
from digitkern.base.ragged import Ragged, products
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
    def weights(self) -> Floats:
        """(M,): each band's weight in loudness."""
        gains = emphasis_gain(self.settings) @ self.filterbank / self.filterbank.sum(axis=0)
        return np.asarray(gains**-self.thresholds.de_emphasis)

    def measure(self, spectra: Sequence[Floats]) -> Activity:
        """From each recording's spectra; the results lie end to end."""
        parts, bands = Ragged(spectra), products(spectra, self.filterbank)
        before, _, after = parts.neighbours(1)
        smooth = bands + bands.take(before, axis=0)
        smooth += bands.take(after, axis=0)
        peaks = np.maximum.reduceat(smooth.ravel(), parts.starts * smooth.shape[1])
        smooth *= parts.spread(1 / np.maximum(peaks, _TINY))[:, None]
        smooth += _DIGITAL_SILENCE
        noise = parts.spread(self._backgrounds(smooth, parts))
        contrast = (smooth / noise).sum(axis=1) / smooth.shape[1]
        smooth -= self.thresholds.headroom * noise
        above = np.vecdot(np.maximum(smooth, 0, out=smooth), self.weights)
        stands_out = contrast > self.thresholds.least_snr
        return Activity(above * stands_out * parts.spread(peaks), contrast)

    def swell(self, power: Floats) -> Floats:
        """A second look where no frame stands out: a word may still swell the total power."""
        limits = self.thresholds
        window = np.hanning(round(limits.swell_time / self.shift) + 2)[1:-1]
        margins = len(window) // 2, (len(window) - 1) // 2
        total = np.pad(power @ self.filterbank @ self.weights, margins, "symmetric")
        total = np.convolve(total, window, "valid")
        usual = np.sort(total)[len(total) // 5]
        least = (
            limits.least_swell if len(total) * self.shift > limits.word else limits.trimmed_swell
        )
        excess = np.maximum(total - limits.swell_floor * usual, 0)
        return np.asarray(excess * (total.max() > least * usual))

    def _backgrounds(self, bands: Floats, parts: Ragged) -> Floats:
        """(T, M) -> (N, M): the mean of each recording's quietest frames, digital silence apart.

        A trimmed word's quietest frames are speech, so the estimate shrinks where they are few.
        """
        limits = self.thresholds
        levels = np.log(bands).sum(axis=1) / bands.shape[1]
        alive = levels > np.log(_DIGITAL_SILENCE) + 1
        living = parts.sum(alive)
        spare = np.maximum(0, living - limits.word / self.shift)
        ranks = np.minimum(limits.quiet_share * living, limits.quiet_growth * spare).astype(int)
        ordered = np.where(alive, levels, np.inf)
        for own in parts.split(ordered):
            own.sort()
        quiet = levels < parts.spread(ordered[parts.starts + ranks] + limits.same_level)
        quiet &= alive | parts.spread(living == 0)
        counts = parts.sum(quiet)
        trust = np.minimum(1, counts * self.shift / limits.sure_background) ** 2
        shares = np.where(living, trust, 1) / counts
        sums = np.add.reduceat(bands[quiet], starts_of(counts))
        return np.asarray(sums * shares[:, None], np.float32)

    def sustained(self, levels: Floats, parts: Ragged | None = None) -> Floats:
        """(T,) -> (T,): the least level around each frame, which leaves nothing of a click."""
        reach = round(self.thresholds.click / self.shift / 2 + 0.1)
        held: Floats = levels.take((parts or Ragged([levels])).neighbours(reach)).min(axis=0)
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
    return stretches_of_each(mask, Ragged([mask]), gap)[0]


def stretches_of_each(mask: Bools, parts: Ragged, gap: float) -> list[list[Stretch]]:
    """`stretches` for each recording, counted from its own start."""
    frames = mask.nonzero()[0]
    owners = parts.ends.searchsorted(frames, "right")
    frames -= parts.starts[owners]
    breaks = np.ones(len(frames) + 1, bool)
    breaks[1:-1] = (frames[1:] - frames[:-1] > gap + 1) | (owners[1:] != owners[:-1])
    columns = owners[breaks[:-1]], frames[breaks[:-1]], frames[breaks[1:]] + 1
    found: list[list[Stretch]] = [[] for _ in parts.slices]
    for owner, start, end in zip(*(column.tolist() for column in columns), strict=True):
        found[owner].append((start, end))
    return found
