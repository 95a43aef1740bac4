"""Tests in noise: the conditions, and decoding under one of them."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.base.errors import SettingError, UserError, listing
from digitkern.corpus.audio import Reading
from digitkern.corpus.datadir import Utterance
from digitkern.corpus.noise import Mixer, noise_paths, read_noise, read_noise_folder
from digitkern.data.fingerprints import fingerprint, overlapping
from digitkern.recognition.decoder import Decoder, Opener
from digitkern.recognition.inputs import Clip
from digitkern.scoring.answers import Answer

log = logging.getLogger(__name__)

_NOISE_SECONDS = 1800  # of the folder, in all


@dataclass(frozen=True)
class Noise:
    """What is added to the test audio. An SNR of None is the audio as it is."""

    folder: Path | None = None
    snrs: Sequence[float | None] = (None,)
    seed: int = 0

    def __post_init__(self) -> None:
        if not self.folder and any(snr is not None for snr in self.snrs):
            raise SettingError("--snr needs --test-noise, a folder of background recordings")

    def settings(self, mixer: Mixer | None) -> dict[str, object]:
        """As a result records them."""
        source = {"test_noise": self.folder, "noise_seed": self.seed} if self.folder else {}
        return {**source, "snr": mixer.snr if mixer else None}

    def mixers(self, rate: int) -> list[Mixer | None]:
        """One for each SNR."""
        noises = read_noise_folder(self.folder, rate, _NOISE_SECONDS * rate) if self.folder else []
        return [None if snr is None else Mixer(noises, rate, snr, self.seed) for snr in self.snrs]

    def refuse_for(self, archive: str) -> None:
        if self.folder:
            raise UserError(
                f"{archive} is an archive, which has no audio to add --test-noise to; give the "
                "data directory"
            )

    def warn_if_shared(self, training: Path | None, rate: int) -> None:
        """Of recordings that the training copies have too, under any name and at any volume."""
        if not (self.folder and training):
            return
        paths = noise_paths(self.folder)
        shared = overlapping(*_sounds(paths, rate), *_sounds(noise_paths(training), rate))
        if names := [str(path) for path, found in zip(paths, shared, strict=True) if found]:
            log.warning(
                "--noise-dir and --test-noise share these recordings, so the result does not "
                "measure new noise:%s",
                listing(names, 5),
            )


def _sounds(paths: Sequence[Path], rate: int) -> tuple[np.ndarray, Floats]:
    """Each recording's fingerprint, and a span that covers all of it."""
    prints = np.array([fingerprint(read_noise(path, rate)) for path in paths])
    return prints, np.tile([0, np.inf], (len(paths), 1))


def answers_in(
    mixer: Mixer | None, decoder: Decoder, utterances: Sequence[Utterance], reading: Reading
) -> list[Answer]:
    """An answer for each utterance, in order, with the mixer's noise if there is one."""
    if mixer is None:
        return decoder.utterances(utterances, reading)

    def noisy(opener: Opener) -> Iterator[Clip]:
        return (clip.through(mixer) for clip in opener())

    openers = [partial(noisy, opener) for opener in decoder.openers(utterances, reading)]
    answers = {answer.id: answer for answer in decoder.recordings(openers)}
    return [answers[utterance.id] for utterance in utterances]
