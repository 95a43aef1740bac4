"""Recordings to features."""

import dataclasses
import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.base.errors import BadRecording, UserError
from digitkern.base.run import Run
from digitkern.corpus import audio
from digitkern.corpus.datadir import Utterance
from digitkern.data.archive import Archive, Batch, Item, OpenSink, gather
from digitkern.data.chain import Chain
from digitkern.frontend.features import FrontEnd
from digitkern.frontend.perturb import Perturber

_SHORTEST = 0.05  # seconds
_SILENT = 1e-6  # from lowest to highest sample, of a full scale of 2
_NOISE_FRAMES = 60_000


class Silent(BadRecording):
    """A sound file with no sound in it."""


def check_audible(samples: Floats, rate: int) -> None:
    if len(samples) < _SHORTEST * rate:
        raise BadRecording(
            f"too short: {len(samples) / rate:.4f} s, and the least is {_SHORTEST} s"
        )
    if samples.max() - samples.min() < _SILENT:
        raise Silent("silent: the signal never changes")


def audible_or_fault(samples: Floats | BadRecording, rate: int) -> Floats | BadRecording:
    """What `read_group` gave for an utterance, with inaudible samples turned into their fault."""
    if not isinstance(samples, BadRecording):
        try:
            check_audible(samples, rate)
        except BadRecording as error:
            return error
    return samples


def digest_of(values: Floats) -> int:
    return int.from_bytes(hashlib.sha256(values.tobytes()).digest()[:8])


@dataclass(frozen=True)
class Featurizer:
    frontend: FrontEnd
    reading: audio.Reading
    copies: int = 0
    noises: Sequence[Floats] = ()

    def __call__(
        self, utterances: Sequence[Utterance], open_sink: OpenSink, run: Run
    ) -> tuple[Archive, dict[str, BadRecording]]:
        """The good recordings' features, and by id what is wrong with each of the others."""
        self.reading.check(utterances)
        bad: dict[str, BadRecording] = {}
        perturber = Perturber(self.frontend.settings, self.noises)

        def work(piece: list[list[Utterance]]) -> tuple[Batch, dict[str, BadRecording]]:
            return self._piece(piece, perturber, run.seed)

        def batches() -> Iterator[Batch]:
            for batch, failures in run.map("featurize", work, *audio.pieces(utterances)):
                bad.update(failures)
                yield batch

        chain = Chain(self.frontend, self.frontend.settings.width)
        archive = gather(chain, batches(), open_sink)
        return dataclasses.replace(archive, skipped=tuple(bad)), bad

    def all_or_nothing(
        self, utterances: Sequence[Utterance], open_sink: OpenSink, run: Run
    ) -> Archive:
        """The features, under the policy for stages that write a file."""
        archive, bad = self(utterances, open_sink, run)
        run.settle(audio.failures(utterances, bad), len(utterances))
        return archive

    def _piece(
        self, groups: list[list[Utterance]], perturber: Perturber, seed: int
    ) -> tuple[Batch, dict[str, BadRecording]]:
        items, sequences, bad = [], [], {}
        rate = self.frontend.settings.sample_frequency
        for group in groups:
            for utterance, samples in audio.read_group(group, rate, self.reading):
                if isinstance(samples := audible_or_fault(samples, rate), BadRecording):
                    bad[utterance.id] = samples
                    continue
                for item, frames in self._versions(utterance, samples, perturber, seed):
                    items.append(item)
                    sequences.append(frames)
        return (items, sequences), bad

    def _versions(
        self, utterance: Utterance, samples: Floats, perturber: Perturber, seed: int
    ) -> Iterator[tuple[Item, Floats]]:
        """The recording's features, then its copies'. Those depend on its sound, not its name."""
        frontend, key, digest = self.frontend, utterance.id, digest_of(samples)
        power = frontend.spectrum(samples)
        word = frontend.find_word(power)
        power = power[word.frames]
        sound = word.contrast, len(power) * frontend.settings.shift_seconds, word.pause
        item = Item(key, utterance.text, utterance.speaker, key, 0, digest, *sound)
        yield item, frontend.features(power)
        if self.copies:
            rng = np.random.default_rng([seed, digest])
            for copy in range(1, self.copies + 1):
                frames = frontend.features(perturber(power, rng))
                yield item._replace(id=f"{key}#{copy}", copy=copy), frames


def read_noises(folder: Path | None, frontend: FrontEnd) -> list[Floats]:
    """The spectra of the recordings in a folder: ten minutes in all, shared among them."""
    if folder is None:
        return []
    from digitkern.corpus.importing import is_audio_name, visible_files

    paths = [path for path in visible_files(folder) if is_audio_name(path)]
    if not paths:
        raise UserError(f"--noise-dir {folder} holds no recordings")
    rate, noises = frontend.settings.sample_frequency, []
    most = max(100, _NOISE_FRAMES // len(paths)) * frontend.settings.shift_samples
    for path in paths:
        try:
            samples = audio.read_samples(str(path), rate, audio.Reading(), 3600)[:most]
            check_audible(samples, rate)
        except BadRecording as error:
            raise UserError(f"the noise recording {path} cannot be used: {error}") from None
        noises.append(frontend.spectrum(samples))
    return noises
