"""Recordings to features, with perturbed copies."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.base.errors import BadRecording
from digitkern.base.run import Run
from digitkern.base.settings import FeatureSettings
from digitkern.base.spool import Spool
from digitkern.corpus import audio
from digitkern.corpus.datadir import Utterance
from digitkern.data.archive import Archive, Batch, OpenSink, gather
from digitkern.data.chain import Chain
from digitkern.data.index import Index, Item
from digitkern.frontend.perturb import Perturber
from digitkern.frontend.pipeline import FrontEnd
from digitkern.frontend.splice import splice
from digitkern.recognition.inputs import (
    Analysed,
    Clip,
    Failure,
    analyse,
    analyse_in_batches,
    read_clips,
)

_NOISE_FRAMES = 60_000
_SPLICED_TAKES = 100  # of each word
_MOST_SPLICED = 3000  # words in all
_STRING_WORDS = 5


def build_frontend(settings: FeatureSettings) -> FrontEnd:
    """Fetches the encoder's weights, if the settings name one."""
    if not settings.encoder:
        return FrontEnd.build(settings)
    from digitkern.corpus.weights import fetch_encoder

    return FrontEnd.build(settings.for_encoder(), fetch_encoder(settings.encoder).arrays)


@dataclass(frozen=True)
class Featurizer:
    frontend: FrontEnd
    reading: audio.Reading
    whole: bool = False  # keep each utterance whole, not trimmed to one word
    copies: int = 0
    noises: Sequence[Floats] = ()

    @cached_property
    def _perturber(self) -> Perturber:
        return Perturber(self.frontend.settings, self.noises)

    @property
    def _chain(self) -> Chain:
        return Chain(self.frontend, self.frontend.source.width)

    def __call__(self, utterances: Sequence[Utterance], open_sink: OpenSink, run: Run) -> Archive:
        """The features, under `run`'s policy for bad recordings."""
        self.reading.check(utterances)
        bad: dict[str, BadRecording] = {}

        def batches() -> Iterator[Batch]:
            pieces = audio.pieces(utterances, 16 if self.whole else 64)
            for batch, failures in run.map(
                "featurize", lambda p: self._piece(p, run.seed), *pieces
            ):
                bad.update(failures)
                yield batch

        archive = gather(self._chain, batches(), open_sink)
        run.check_bad(audio.failures(utterances, bad), len(utterances))
        return dataclasses.replace(archive, whole=self.whole, skipped=tuple(bad))

    def _clips(self, groups: Sequence[Sequence[Utterance]]) -> Iterator[Clip]:
        rate = self.frontend.settings.sample_frequency
        for group in groups:
            yield from read_clips(group, rate, self.reading, audio.LONGEST_WORD)

    def _piece(
        self, groups: list[list[Utterance]], seed: int
    ) -> tuple[Batch, dict[str, BadRecording]]:
        items: list[Item] = []
        frames: list[Floats] = []
        bad: dict[str, BadRecording] = {}
        for batch in analyse_in_batches(self._clips(groups), self.frontend, self.whole):
            bad |= {each.item.id: each.error for each in batch if isinstance(each, Failure)}
            good = (each for each in batch if isinstance(each, Analysed))
            versions = [pair for each in good for pair in self._versions(each, seed)]
            items += [item for item, _ in versions]
            frames += self.frontend.source.frames([power for _, power in versions], self.whole)
        return Batch.of(items, frames), bad

    def _versions(self, recording: Analysed, seed: int) -> Iterator[tuple[Item, Floats]]:
        """Its spectra, then its copies'. Those depend on its sound, not its name."""
        item, power = recording.item, recording.kept
        yield item, power
        rng = np.random.default_rng([seed, item.digest])
        for copy in range(1, self.copies + 1):
            yield (
                item._replace(id=f"{item.id}#{copy}", copy=copy),
                self._perturber.string(power, rng, (item.digest, copy))
                if self.whole
                else self._perturber.word(power, rng),
            )

    def splices(
        self, words: Index, utterances: Sequence[Utterance], open_sink: OpenSink, run: Run
    ) -> Archive:
        """Made-up strings of some of the isolated `words`, each string in one speaker's voice."""
        strings = _strings_to_splice(words, run.seed)
        needed = {key for string in strings for key in string}
        groups = audio.by_recording([u for u in utterances if u.id in needed])
        pieces = [groups[first : first + 64] for first in range(0, len(groups), 64)]

        def read(piece: list[list[Utterance]]) -> list[tuple[Item, Floats]]:
            clips = map(Clip.anonymous, self._clips(piece))
            found = analyse(clips, self.frontend, whole=False)
            return [
                (each.item, each.power[each.speech])
                for each in found
                if not isinstance(each, Failure)
            ]

        # In one block, which goes back to the system afterwards as many small ones would not.
        spool, takes = Spool(self.frontend.settings.fft_size // 2 + 1), {}
        for part in run.map("read", read, pieces, len):
            for item, power in part:
                takes[item.id] = item, slice(spool.shape[0], spool.shape[0] + len(power))
                spool.append(power)

        def make(numbers: range) -> Batch:
            items, spectra = [], []
            for number in numbers:
                rng = np.random.default_rng([run.seed, number])
                if own := [takes[key] for key in strings[number] if key in takes]:
                    power = splice(
                        [spool[rows] for _, rows in own], self.frontend.settings.shift_seconds, rng
                    )
                    spectra.append(self._perturber.string(power, rng))
                    label, key = " ".join(item.label for item, _ in own), f"splice#{number}"
                    digest = int(rng.integers(2**64, dtype=np.uint64))
                    items.append(Item(key, label, own[0][0].speaker, key, 1, digest))
            return Batch.of(items, self.frontend.source.frames(spectra, whole=True))

        parts = [range(len(strings))[first : first + 16] for first in range(0, len(strings), 16)]
        archive = gather(self._chain, run.map("splice", make, parts, len), open_sink)
        return dataclasses.replace(archive, whole=True)


def spliced_takes(labels: int) -> int:
    """How often each of this many words is said in the made-up strings."""
    return max(6, min(_SPLICED_TAKES, _MOST_SPLICED // labels))


def _strings_to_splice(words: Index, seed: int) -> list[list[str]]:
    """The ids of each string's words. Every label is used equally, a scarce take more than once."""
    words = words[words.copies == 0]
    words = words[np.argsort(words.draws(seed), kind="stable")]
    labels = np.unique(words.labels)
    each = spliced_takes(len(labels))
    chosen = np.concatenate(
        [np.resize(np.flatnonzero(words.labels == label), each) for label in labels]
    )
    chosen = np.random.default_rng(seed).permutation(chosen)
    voices: dict[str, list[str]] = {}
    for speaker, key in zip(
        words.speakers[chosen].tolist(), words.ids[chosen].tolist(), strict=True
    ):
        voices.setdefault(speaker, []).append(key)
    return [
        keys[first : first + _STRING_WORDS]
        for keys in voices.values()
        for first in range(0, len(keys), _STRING_WORDS)
    ]


def read_noises(folder: Path | None, frontend: FrontEnd) -> list[Floats]:
    """The spectra of the recordings in a folder: ten minutes in all, shared among them."""
    if folder is None:
        return []
    from digitkern.corpus.noise import read_noise_folder

    settings = frontend.settings
    most = _NOISE_FRAMES * settings.shift_samples
    return list(map(frontend.spectrum, read_noise_folder(folder, settings.sample_frequency, most)))
