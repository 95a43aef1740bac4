"""Perturbed copies of speech: other speakers, speeds, microphones, rooms and backgrounds.

Everything happens on the power spectrum, (T, B), which costs a fraction of filtering the samples
and transforming them again.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from digitkern.base.arrays import Bools, Floats, Ints
from digitkern.base.settings import FeatureSettings
from digitkern.frontend.spectrum import emphasis_gain, power_spectrum

_CROP = 0.15  # of the word, at each end
_SPEED = 0.2  # log of the ratio of durations
_WOBBLE = 0.5  # log of the ratio of speeds within the word
_WARP = 0.12  # of the frequency axis, as from a longer or shorter vocal tract
_ROOM_CHANCE = 0.25
_DECAY_SECONDS = (0.15, 0.7)
_ECHO_DB = (-12, 0)
_NOISE_CHANCE = 0.6
_SNR_DB = (3.0, 30.0)
_CONTEXT_SNR_DB = (0.0, 22.0)
_STRING_SNR_DB = (10, 55)
_SPEECH = 10 ** (-25 / 10)  # of a string's loudest frame
_WORD = 0.5  # seconds
_LEAST_SNR = 0.6  # of a frame that noise does not hide
_FAINT = 10 ** (-38 / 10)  # of the word's mean power
_MARGINS, _SLACK = (0.02, 0.2), 0.03  # seconds of noise at each end: least, most and usual extra
_TEXTURE_FRAMES = 4096


class Perturber:
    def __init__(self, settings: FeatureSettings, noises: Sequence[Floats] = ()) -> None:
        """`noises` are spectra of the user's own backgrounds, mixed in as often as made-up ones."""
        self._settings, self._shift, self._noises = settings, settings.shift_seconds, noises
        # A word that comes with its surroundings keeps them, and can be told in more noise.
        context = settings.word_context / 1000
        self._crop, self._snr = (0.0, _CONTEXT_SNR_DB) if context else (_CROP, _SNR_DB)
        self._margins = _MARGINS[0] + 0.85 * context, _MARGINS[1] + 0.6 * context
        # An encoder knows words at any speed, and in quiet. It needs to be shown only noise.
        self._pretrained = bool(settings.encoder)
        self._bins = np.arange(settings.fft_size // 2 + 1, dtype=np.float32)
        self._frequencies = self._bins / self._bins[-1]
        orders = np.arange(1, 5, dtype=np.float32)[:, None]
        self._ripples = np.cos(np.pi * orders * self._frequencies**0.6)  # smooth shapes, (4, B)
        self._channel = self._ripples / orders**0.7
        self._swells = np.vstack([np.ones_like(self._bins), self._ripples[:3]])
        hertz = self._frequencies * settings.sample_frequency / 2
        self._mel_density = (hertz > 100) / (hertz + 700)
        self._mel_density /= self._mel_density.sum()
        # Sums a spectrum to the power before pre-emphasis, rumble apart.
        self._audible = (hertz > 80) / emphasis_gain(settings)

    def word(self, power: Floats, rng: np.random.Generator) -> Floats:
        """A copy of an endpointed word, itself cut as endpointing would cut it."""
        power = self._other_voice(power if self._pretrained else self._retimed(power, rng), rng)
        level = float((power @ self._audible).sum()) / len(power)
        if rng.random() < _ROOM_CHANCE:
            power = self._reverberate(power, rng)
        if self._pretrained or rng.random() < _NOISE_CHANCE:
            return self._in_noise(power, level * 10 ** (-_uniform(rng, *self._snr) / 10), rng)
        return power[_span(power @ self._audible > _FAINT * level)]

    def string(self, power: Floats, rng: np.random.Generator, key: Sequence[int] = ()) -> Floats:
        """A copy of a whole utterance, with nothing cut away. With the `key`, `retiming` tells
        later where each of its frames came from."""
        count = _other_length(len(power), rng)
        key = key or [int(rng.integers(2**62))]
        rows = retiming(len(power), count, len(power) * self._shift, key)
        power = self._other_voice(power.take(rows, axis=0), rng)
        levels = power @ self._audible
        level = float(levels[levels >= levels.max() * _SPEECH].mean())
        if rng.random() < _ROOM_CHANCE:
            power = self._reverberate(power, rng)[:count]
        noise = self._noise(len(power), rng)
        wanted = level * 10 ** (-_uniform(rng, *_STRING_SNR_DB) / 10)
        noise *= wanted / float((noise @ self._audible).mean() + 1e-20)
        return self._mixed(power, noise, rng)

    def _retimed(self, word: Floats, rng: np.random.Generator) -> Floats:
        """Cropped, and at another speed."""
        first, cut = (
            int(max(0, _uniform(rng, -self._crop, self._crop)) * len(word)) for _ in range(2)
        )
        frames = len(word) - first - cut
        return word.take(first + _wobbling(frames, _other_length(frames, rng), 1, rng), axis=0)

    def _other_voice(self, power: Floats, rng: np.random.Generator) -> Floats:
        """As from another vocal tract, through another microphone."""
        places = np.minimum(self._bins / (1 + _uniform(rng, -_WARP, _WARP)), self._bins[-1])
        below = np.minimum(places.astype(np.intp), len(places) - 2)
        gains = np.exp(rng.standard_normal(4, np.float32).dot(self._channel))
        shares = (places - self._bins[below]) * gains
        lower = power.take(below, axis=1, mode="clip")
        lower *= gains - shares
        lower += power.take(below + 1, axis=1, mode="clip") * shares
        return np.asarray(lower)

    def _in_noise(self, power: Floats, noise_level: float, rng: np.random.Generator) -> Floats:
        """Cut as by endpointing: to what the noise leaves audible, with ragged margins."""
        margin = round(self._margins[1] / self._shift)
        noise = self._noise(len(power) + 2 * margin, rng)
        colour = noise.sum(axis=0) / len(noise) + 1e-20
        gain = noise_level / float(colour @ self._audible)
        word = _span(power @ (self._mel_density / colour) > _LEAST_SNR * gain)
        noise *= gain
        noise[margin:-margin] = self._mixed(power, noise[margin:-margin], rng)
        before, after = (
            min(margin, int((self._margins[0] + rng.exponential(_SLACK)) / self._shift))
            for _ in range(2)
        )
        return noise[margin + word.start - before : margin + word.stop + after]

    def _mixed(self, power: Floats, noise: Floats, rng: np.random.Generator) -> Floats:
        """The spectra of the sum of two sounds, which strengthen and cancel each other by turns.

        Only an encoder's bands are narrow enough to show that.
        """
        if not self._pretrained:
            return power + noise
        mixed = np.sqrt(power)
        mixed *= np.sqrt(noise)
        mixed *= _stretch(self._interference, len(power), rng)
        mixed += power
        mixed += noise
        return np.abs(mixed, out=mixed)

    def _reverberate(self, power: Floats, rng: np.random.Generator) -> Floats:
        """Adds to each frame an exponentially decaying sum of those before it."""
        decay = 10 ** (-6 * self._shift / _uniform(rng, *_DECAY_SECONDS))
        wet = np.zeros((len(power) + round(0.15 / self._shift), power.shape[1]), np.float32)
        wet[1 : len(power) + 1] = power * (
            decay * (1 - decay) * 10 ** (_uniform(rng, *_ECHO_DB) / 10)
        )
        lag = 1
        while lag < len(wet) and decay**lag > 1e-6:  # the recursion, by doubling
            wet[lag:] += decay**lag * wet[:-lag]
            lag *= 2
        wet[: len(power)] += power
        return wet

    def _noise(self, count: int, rng: np.random.Generator) -> Floats:
        """A stretch of a recorded noise, or of a made-up one in a random colour."""
        if self._noises and rng.random() < 0.5:
            return _stretch(self._noises[int(rng.integers(len(self._noises)))], count, rng)
        colour = np.exp(0.7 * rng.standard_normal(4, np.float32) @ self._ripples)
        colour *= (self._frequencies + 0.03) ** -_uniform(rng, 0, 2)
        return np.asarray(_stretch(self._texture, count, rng) * colour)

    @cached_property
    def _texture(self) -> Floats:
        """(T, B): white noise whose level and colour drift, by turns hardly at all and a lot."""
        rng, times = np.random.default_rng(0), np.arange(_TEXTURE_FRAMES)[:, None] * self._shift
        speeds = 21.5 + 18.5 * np.sin(times * rng.uniform(0.3, 1, 4) + rng.uniform(0, 2 * np.pi, 4))
        drift = np.abs(np.sin(0.45 * times)) * np.sin(speeds.cumsum(axis=0) * self._shift)
        swells = np.exp(drift.astype(np.float32) @ self._swells)
        if self._pretrained:
            return np.asarray(swells * power_spectrum(self._white(len(times), rng), self._settings))
        # Cepstra fit strangers a little better after this than after real noise.
        swells *= rng.standard_exponential(swells.shape, np.float32)
        return np.asarray(swells * emphasis_gain(self._settings))

    @cached_property
    def _interference(self) -> Floats:
        """(T, B): twice the cosine of the phase between two sounds, by the law of cosines."""
        rng = np.random.default_rng(1)
        one, other = (self._white(_TEXTURE_FRAMES // 4, rng) for _ in range(2))
        a, b, both = (power_spectrum(each, self._settings) for each in (one, other, one + other))
        return np.asarray(np.clip((both - a - b) / (np.sqrt(a * b) + 1e-20), -2, 2))

    def _white(self, frames: int, rng: np.random.Generator) -> Floats:
        """Samples. An encoder can tell their spectra from random numbers in each frame and bin."""
        return rng.standard_normal(self._settings.samples_in(frames), np.float32)


def _uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """`rng.uniform`, at a third of its cost for one number."""
    return low + (high - low) * rng.random()


def _span(audible: Bools) -> slice:
    """From the first audible frame to the last; everything if there are hardly any."""
    frames = audible.nonzero()[0]
    return slice(frames[0], frames[-1] + 1) if len(frames) >= 5 else slice(0, len(audible))


def _stretch(noise: Floats, count: int, rng: np.random.Generator) -> Floats:
    """`count` frames from a random place, going round if need be."""
    return noise.take(rng.integers(len(noise)) + np.arange(count), axis=0, mode="wrap")


def _other_length(frames: int, rng: np.random.Generator) -> int:
    return max(3, int(frames * math.exp(_uniform(rng, -_SPEED, _SPEED))))


def retiming(frames: int, count: int, seconds: float, key: Sequence[int]) -> Ints:
    """(count,): which of a string's `frames` became each of its copy's."""
    return _wobbling(frames, count, seconds / _WORD, np.random.default_rng(key))


def _wobbling(frames: int, count: int, words: float, rng: np.random.Generator) -> Ints:
    """(count,): a way through the frames, whose speed swings in each of about this many words."""
    phases = np.arange(count) * (words * _uniform(rng, 3, 10) / count) + _uniform(rng, 0, 2 * np.pi)
    times = np.exp(_WOBBLE * np.sin(phases)).cumsum()
    times = (times - times[0]) * ((frames - 1) / (times[-1] - times[0]))
    return np.asarray((times + 0.5).astype(np.intp))
