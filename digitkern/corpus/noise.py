"""A user's folder of background recordings, and mixing them into speech."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.base.errors import BadRecording, UserError
from digitkern.corpus import audio
from digitkern.corpus.importing import is_audio_name, visible_files

_LONGEST = 3600  # seconds, of one recording
_SILENT = 1e-6  # deviation of the samples
_FRAME = 0.02  # seconds
_MARGIN = 10 ** (-16 / 10)  # a frame of speech has at least this share of the speech's mean power
_FEWEST_FRAMES = 5  # of speech, so that a click cannot pass for all of it


def noise_paths(folder: Path) -> list[Path]:
    if not (paths := [path for path in visible_files(folder) if is_audio_name(path)]):
        raise UserError(f"the noise folder {folder} holds no recordings")
    return paths


def read_noise(path: Path, rate: int) -> Floats:
    try:
        return audio.read_samples(str(path), rate, audio.Reading(), _LONGEST)
    except BadRecording as error:
        raise UserError(f"the noise recording {path} cannot be used: {error}") from None


def read_noise_folder(folder: Path, rate: int, most: int) -> list[Floats]:
    """The start of each recording: `most` samples in all, or a second of each if that is more."""
    paths, noises = noise_paths(folder), []
    for path in paths:
        noises.append(read_noise(path, rate)[: max(rate, most // len(paths))].copy())
        if noises[-1].std() < _SILENT:
            raise UserError(f"the noise recording {path} cannot be used: it is silent")
    return noises


def speech_power(samples: Floats, rate: int) -> float:
    """The mean power of the loudest frames, down to the first that is far below that mean."""
    size = round(_FRAME * rate)
    centred = np.pad(samples - samples.mean(dtype=np.float64), (0, -len(samples) % size))
    powers = np.sort(np.square(centred).reshape(-1, size).mean(axis=1))[::-1]
    means = powers.cumsum() / np.arange(1, len(powers) + 1)
    is_last = np.append(powers[1:] < _MARGIN * means[:-1], True)
    is_last[: min(_FEWEST_FRAMES, len(powers)) - 1] = False
    return float(means[is_last.argmax()])


@dataclass(frozen=True, eq=False)
class Mixer:
    """Adds a stretch of one of the noises, chosen by the seed and the samples alone."""

    noises: Sequence[Floats]
    rate: int
    snr: float  # in dB
    seed: int

    def __call__(self, samples: Floats) -> Floats:
        if not len(samples):
            return samples
        digest = hashlib.sha256(np.ascontiguousarray(samples).data).digest()
        rng = np.random.default_rng([self.seed, int.from_bytes(digest[:8])])
        noise, places = self.noises[int(rng.integers(len(self.noises)))], np.arange(len(samples))
        stretch = noise.take(rng.integers(len(noise)) + places, mode="wrap")
        if stretch.std() < _SILENT:  # a gap in the noise, which no gain would bring to the SNR
            stretch = noise.take(np.abs(noise).argmax() - len(samples) // 2 + places, mode="wrap")
        wanted = speech_power(samples, self.rate) * 10 ** (-self.snr / 10)
        gain = wanted**0.5 / max(float(stretch.std()), _SILENT)
        return np.asarray(samples + gain * (stretch - stretch.mean()), samples.dtype)
