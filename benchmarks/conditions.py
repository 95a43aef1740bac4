"""Test conditions, made on the samples and so unlike training's, which are made on the spectrum."""

from collections.abc import Sequence

import numpy as np
import scipy.signal
from common import RATE


def at_snr(noise: np.ndarray, speech: np.ndarray, snr: float) -> np.ndarray:
    return noise * np.sqrt(np.mean(speech**2) / np.mean(noise**2) / 10 ** (snr / 10))


def in_noise(word: np.ndarray, noise: np.ndarray, snr: float, rng: np.random.Generator):
    """Half a second of silence on each side, and a stretch of the noise over all of it."""
    padded = np.pad(word, RATE // 2)
    start = rng.integers(len(noise) - len(padded))
    return padded + at_snr(noise[start : start + len(padded)], word, snr)


def in_room(word: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A room of 0.2 to 0.6 s, a band-limited microphone with a resonance, and faint hiss."""
    decay = rng.uniform(0.2, 0.6)
    times = np.arange(int(decay * RATE)) / RATE
    response = rng.standard_normal(len(times)) * 10 ** (-3 * times / decay)
    response *= 10 ** (-rng.uniform(0, 10) / 20) / np.linalg.norm(response)
    response[0] = 1
    sound = scipy.signal.fftconvolve(np.pad(word, (RATE // 4, 0)), response)
    band = [rng.uniform(100, 400), rng.uniform(2800, 3900)]
    sound = scipy.signal.lfilter(*scipy.signal.butter(2, band, "band", fs=RATE), sound)
    sound += scipy.signal.lfilter(*scipy.signal.iirpeak(rng.uniform(500, 3000), 3, RATE), sound)
    return sound + at_snr(rng.standard_normal(len(sound)), word, 35)


def with_distractions(word: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A second on each side, holding a click louder than the word and a breath 10 dB below it."""
    sound = np.pad(word, RATE)
    click = 3 * np.abs(word).max() * rng.standard_normal(80) * np.exp(-np.arange(80) / 15)
    hiss = scipy.signal.lfilter(
        *scipy.signal.butter(2, [400, 2500], "band", fs=RATE), rng.standard_normal(2400)
    )
    events = [click, at_snr(hiss * np.hanning(len(hiss)), word, 10)]
    before, after = events[:: rng.choice([1, -1])]
    end, start = RATE - rng.integers(1600, 4000), RATE + len(word) + rng.integers(1600, 4000)
    sound[end - len(before) : end] += before
    sound[start : start + len(after)] += after
    return sound + at_snr(rng.standard_normal(len(sound)), word, 35)


def string_of(words: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """The words with pauses of 0.25 to 0.6 s around them, and white noise 30 dB down."""
    pauses = [np.zeros(int(rng.uniform(0.25, 0.6) * RATE)) for _ in range(len(words) + 1)]
    sound = np.concatenate(
        [pauses[0], *(p for pair in zip(words, pauses[1:], strict=True) for p in pair)]
    )
    return sound + at_snr(rng.standard_normal(len(sound)), np.concatenate(words), 30)


def between_tones(speech: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A prompt's beep before the speech and a telephone key after it, about as loud as it is."""
    beep = np.sin(2 * np.pi * rng.uniform(300, 1500) * np.arange(int(0.4 * RATE)) / RATE)
    pair = rng.choice([697, 770, 852, 941]), rng.choice([1209, 1336, 1477])
    key = np.sin(2 * np.pi * np.outer(pair, np.arange(int(0.2 * RATE))) / RATE).mean(axis=0)
    level, quiet = np.abs(speech).max() * rng.uniform(0.3, 1), speech[: RATE // 5]
    return np.concatenate([quiet, level * beep, speech, level * key, quiet])


def with_check_digit(digits: Sequence[str]) -> list[str]:
    """By Luhn's rule."""
    doubled = (int(digit) * (2 - place % 2) for place, digit in enumerate(reversed(digits)))
    return [*digits, str(-sum(sum(divmod(value, 10)) for value in doubled) % 10)]
