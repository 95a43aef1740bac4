"""Tells channels that hold different speech from channels that hear the same speech.

Two microphones differ in gain, colour, delay, echo and noise, but what is loud in one is never
missing from the other. Channels hold different speech if each has loud sound that the other lacks.
"""

import numpy as np

from digitkern.base.arrays import Floats

_FRAME = 0.032  # seconds
_BAND_EDGES = np.geomspace(200, 3400, 13)  # Hz: what a telephone passes, in thirds of an octave
_DELAY = 2  # frames by which one microphone may lag the other
_KEPT = 150  # of each channel's loudest frames, which bounds the memory
_BRIEF = 4  # frames; a shorter sound is a click
_LOUD = 10**-1.5  # of a channel's level
_MISSING = 10**-1.5  # of the power that the other channel would have if it heard the same sound
_SILENT = 1e-4  # of the loudest channel's level
_STEADY = 0.1  # of a channel's level; one that never falls below this holds only noise
_OWN_SHARE = 0.2  # of a frame's power


class Voices:
    """Listens to a recording's blocks, and keeps the spectra of its loudest moments."""

    def __init__(self, rate: int, channels: int) -> None:
        size = round(_FRAME * rate)
        self._window = np.hanning(size).astype(np.float32)
        bands = np.searchsorted(_BAND_EDGES, np.fft.rfftfreq(size, 1 / rate))
        self._bands = (bands[:, None] == np.arange(1, len(_BAND_EDGES))).astype(np.float32)
        self._samples: Floats = np.empty((0, channels), np.float32)  # short of a frame
        self._recent: Floats = np.zeros((2 * _DELAY, channels, len(_BAND_EDGES) - 1))
        # Each kept frame's (channels, bands) power, and the greatest power near it in time.
        self._power: Floats = self._recent[:0]
        self._nearby: Floats = self._recent[:0]

    def hear(self, block: Floats) -> None:
        samples, size = np.concatenate([self._samples, block]), len(self._window)
        whole = len(samples) // size * size
        self._samples = samples[whole:]
        if not whole:
            return
        frames = samples[:whole].reshape(-1, size, block.shape[1]).transpose(0, 2, 1)
        spectra = np.fft.rfft((frames - frames.mean(axis=2, keepdims=True)) * self._window)
        power = np.concatenate([self._recent, np.abs(spectra) ** 2 @ self._bands])
        self._recent = power[-2 * _DELAY :]
        nearby = np.lib.stride_tricks.sliding_window_view(power, 2 * _DELAY + 1, 0).max(axis=3)
        power = np.concatenate([self._power, power[_DELAY:-_DELAY]])
        kept = np.unique(np.argsort(power.sum(axis=2), axis=0)[-_KEPT:])
        self._power, self._nearby = power[kept], np.concatenate([self._nearby, nearby])[kept]

    def differ(self) -> bool:
        """Whether, so far, any channel holds other speech than the loudest."""
        if len(self._power) < 2 * _BRIEF:
            return False
        totals = np.sort(self._power.sum(axis=2), axis=0)
        levels, backgrounds = totals[-_BRIEF], totals[len(totals) // 10]
        speaking = np.flatnonzero(
            (levels > _SILENT * levels.max()) & (backgrounds < _STEADY * levels)
        )
        loudest, *others = sorted(map(int, speaking), key=lambda c: -levels[c]) or [0]
        return any(
            self._has_own(loudest, other, levels) and self._has_own(other, loudest, levels)
            for other in others
        )

    def _has_own(self, channel: int, other: int, levels: Floats) -> bool:
        """Whether `channel` has more than a click of loud sound that `other` lacks."""
        power = self._power[:, channel]
        # Each band is measured against its own peak, which cancels a microphone's gain and colour.
        peaks = np.sort(self._power, axis=0)[-_BRIEF]
        missing = self._nearby[:, other] * peaks[channel] < _MISSING * power * peaks[other]
        total = power.sum(axis=1)
        own = (total > _LOUD * levels[channel]) & (
            (power * missing).sum(axis=1) > _OWN_SHARE * total
        )
        return bool(own.sum() >= _BRIEF)
