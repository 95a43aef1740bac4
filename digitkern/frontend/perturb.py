"""Perturbed copies of a word: other speakers, speeds, microphones, rooms and backgrounds.

Everything happens on the power spectrum, (T, B), which costs a fraction of filtering the samples
and transforming them again.
"""

import math
from collections.abc import Sequence

import numpy as np

from digitkern.arrays import Floats
from digitkern.frontend.spectrum import emphasis_gain
from digitkern.settings import FeatureSettings

_CROP = 0.15  # of the word, at each end
_SPEED = 0.2  # log of the ratio of durations
_WOBBLE = 0.5  # log of the ratio of speeds within the word
_WARP = 0.12  # of the frequency axis, as from a longer or shorter vocal tract
_ROOM_CHANCE = 0.25
_DECAY_SECONDS = (0.15, 0.7)
_ECHO_DB = (-12, 0)
_NOISE_CHANCE = 0.6
_SNR_DB = (3, 30)
_NOISE_MARGIN = 0.2  # seconds on each side of the word


class Perturber:
    def __init__(self, settings: FeatureSettings, noises: Sequence[Floats] = ()) -> None:
        """`noises` are spectra of the user's own backgrounds, mixed in as often as made-up ones."""
        self._shift, self._noises = settings.shift_seconds, noises
        self._bins = np.arange(settings.fft_size // 2 + 1, dtype=np.float32)
        self._frequencies = self._bins / self._bins[-1]
        orders = np.arange(1, 5, dtype=np.float32)[:, None]
        self._ripples = np.cos(np.pi * orders * self._frequencies**0.6)  # smooth shapes, (4, B)
        self._channel = self._ripples / orders**0.7
        self._swells = np.vstack([np.ones_like(self._bins), self._ripples[:3]])
        self._emphasis = emphasis_gain(settings)
        # Sums a spectrum to the power before pre-emphasis, rumble apart.
        self._audible = (self._frequencies * settings.sample_frequency / 2 > 80) / self._emphasis

    def __call__(self, power: Floats, rng: np.random.Generator) -> Floats:
        power = self._warp(_retime(power, rng), 1 + rng.uniform(-_WARP, _WARP))
        power *= np.exp(rng.standard_normal(4, np.float32) @ self._channel)
        level = float((power @ self._audible).sum()) / len(power)
        if rng.random() < _ROOM_CHANCE:
            power = self._reverberate(power, rng)
        if rng.random() < _NOISE_CHANCE:
            margin = round(_NOISE_MARGIN / self._shift)
            noise = self._noise(len(power) + 2 * margin, rng)
            noise_level = float((noise @ self._audible).sum()) / len(noise)
            noise *= level / max(noise_level, 1e-20) * 10 ** (-rng.uniform(*_SNR_DB) / 10)
            noise[margin:-margin] += power
            return noise
        return power

    def _warp(self, power: Floats, factor: float) -> Floats:
        places = np.minimum(self._bins / factor, self._bins[-1])
        below = np.minimum(places.astype(np.intp), len(places) - 2)
        share = places - self._bins[below]
        return np.asarray(
            power.take(below, axis=1) * (1 - share) + power.take(below + 1, axis=1) * share
        )

    def _reverberate(self, power: Floats, rng: np.random.Generator) -> Floats:
        """Adds to each frame an exponentially decaying sum of those before it."""
        decay = 10 ** (-6 * self._shift / rng.uniform(*_DECAY_SECONDS))
        wet = np.zeros((len(power) + round(0.15 / self._shift), power.shape[1]), np.float32)
        wet[1 : len(power) + 1] = power * (
            decay * (1 - decay) * 10 ** (rng.uniform(*_ECHO_DB) / 10)
        )
        lag = 1
        while lag < len(wet) and decay**lag > 1e-6:  # the recursion, by doubling
            wet[lag:] += decay**lag * wet[:-lag]
            lag *= 2
        wet[: len(power)] += power
        return wet

    def _noise(self, count: int, rng: np.random.Generator) -> Floats:
        """A stretch of a recorded noise, or coloured noise whose colour and level drift."""
        if self._noises and rng.random() < 0.5:
            recorded = self._noises[int(rng.integers(len(self._noises)))]
            return recorded.take(
                rng.integers(len(recorded)) + np.arange(count), axis=0, mode="wrap"
            )
        colour = np.exp(0.7 * rng.standard_normal(4, np.float32) @ self._ripples)
        colour *= (self._frequencies + 0.03) ** -rng.uniform(0, 2) * self._emphasis
        speeds, phases = rng.uniform(3, 40, 4), rng.uniform(0, 2 * np.pi, 4)
        drift = rng.random() * np.sin(np.arange(count)[:, None] * self._shift * speeds + phases)
        noise = np.exp(drift.astype(np.float32) @ self._swells)
        noise *= colour
        noise *= rng.standard_exponential(noise.shape, np.float32)
        return noise


def _retime(power: Floats, rng: np.random.Generator) -> Floats:
    """Crops the ends, and changes the speed both overall and within the word."""
    first, cut = (int(max(0, rng.uniform(-_CROP, _CROP)) * len(power)) for _ in range(2))
    kept = len(power) - first - cut
    count = max(3, int(kept * math.exp(rng.uniform(-_SPEED, _SPEED))))
    phases = np.arange(count) * (rng.uniform(3, 10) / count) + rng.uniform(0, 2 * np.pi)
    times = np.exp(_WOBBLE * np.sin(phases)).cumsum()
    times = (times - times[0]) * ((kept - 1) / (times[-1] - times[0]))
    return np.asarray(power.take((times + (first + 0.5)).astype(np.intp), axis=0))
