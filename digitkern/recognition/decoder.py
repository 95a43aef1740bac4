"""The one road of all recognition.

    samples -> frames -> candidate spans -> word scores -> search under a grammar -> answer

`lattices` takes the first four steps and `answering` the last; this shares the work out.
"""

import dataclasses
import math
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from digitkern.base.arrays import Floats
from digitkern.base.errors import BadRecording, UserError
from digitkern.base.run import Run
from digitkern.corpus import audio
from digitkern.corpus.datadir import Utterance
from digitkern.data.archive import Archive
from digitkern.recognition import adaptation
from digitkern.recognition.answering import Answerer
from digitkern.recognition.inputs import (
    Analysed,
    Clip,
    Failure,
    Silent,
    analyse_in_batches,
    read_clips,
)
from digitkern.recognition.lattice import Lattice
from digitkern.recognition.lattices import BATCH_FRAMES, Lattices
from digitkern.recognition.model import Model
from digitkern.recognition.request import Request
from digitkern.recognition.scorers import SvmScorer
from digitkern.scoring.answers import Answer

Opener = Callable[[], Iterable[Clip]]
"""Opens one recording, whose clips are its utterances."""

Piece = TypeVar("Piece", bound=Sized)


@dataclass(frozen=True)
class Decoder:
    answerer: Answerer
    lattices: Lattices
    run: Run
    fingerprints: bool = True  # in the answers, which tell whether the model was trained on them

    @classmethod
    def of(cls, model: Model, request: Request, run: Run) -> "Decoder":
        if request.adapt:
            model.svm("--adapt")
        return cls(Answerer.of(model, request), Lattices(model, request.adapt), run)

    @property
    def model(self) -> Model:
        return self.answerer.model

    @property
    def rate(self) -> int:
        return self.model.frontend.settings.sample_frequency

    @property
    def strings(self) -> bool:
        return self.answerer.request.strings or self.model.fluent

    @property
    def longest(self) -> float:
        """The most seconds in an utterance."""
        return audio.LONGEST_RECORDING if self.strings else audio.LONGEST_WORD

    def openers(self, utterances: Sequence[Utterance], reading: audio.Reading) -> list[Opener]:
        reading.check(utterances)
        groups = audio.by_recording(utterances)
        return [partial(read_clips, group, self.rate, reading, self.longest) for group in groups]

    def utterances(self, utterances: Sequence[Utterance], reading: audio.Reading) -> list[Answer]:
        """An answer for each utterance, in order. Each recording is read only once."""
        distinct = list({utterance.id: utterance for utterance in utterances}.values())
        answers = {a.id: a for a in self.recordings(self.openers(distinct, reading))}
        return [answers[utterance.id] for utterance in utterances]

    def recordings(self, openers: Sequence[Opener]) -> list[Answer]:
        """An answer for each clip, in order, bad recordings included."""

        def lattices(piece: Sequence[Opener]) -> Iterator[Lattice | Failure]:
            clips = self._clips(piece)
            if self.strings:
                return self.lattices.of_strings(clips, not self.answerer.request.strings)
            return self.lattices.of_words(clips)

        return self._answers(lattices, self._pieces(openers))

    def archive(self, archive: Archive) -> list[Answer]:
        """An answer for each recording in an archive of features or embeddings."""
        model, request, archive = self.model, self.answerer.request, archive.originals
        if archive.chain.embedding and not isinstance(model.scorer, SvmScorer):
            raise UserError(
                f"{model.name} was not trained on vectors like {archive.name}; give it features"
            )
        model.chain.check_same(archive.chain, model.name, archive.name)
        if not (request.strings or archive.whole or (model.fluent and not archive.chain.embedding)):
            return self._answers(self.lattices.of_stored_words, archive.pieces(128))
        if not archive.whole and (archive.chain.frontend or archive.chain.embedding):
            raise UserError(
                f"{archive.name} holds one trimmed word an utterance; strings need the data "
                "directory, or features from featurize --sequence"
            )
        if not model.chain.hmm:
            raise UserError(
                f"{model.name} has no HMM to find the words in {archive.name}; give it the data "
                "directory, whose audio it can cut at pauses"
            )
        if not self.strings:
            return Decoder.of(model, dataclasses.replace(request, sequence=True), self.run).archive(
                archive
            )
        return self._answers(self.lattices.of_stored_strings, archive.pieces_of(BATCH_FRAMES))

    def vectors(self, openers: Sequence[Opener]) -> NDArray[np.float32]:
        """The vector of each clip's word, (clips, dimensions)."""
        frontend, embedding = self.model.frontend, self.model.svm("embed").embedding

        def embedded(batch: Sequence[Analysed | Failure]) -> Floats:
            spectra = []
            for each in batch:
                if isinstance(each, Failure):
                    raise BadRecording(f"{each.item.id}: {each.error}")
                spectra.append(each.kept)
            return embedding(frontend.source.frames(spectra, whole=False))

        def work(piece: Sequence[Opener]) -> Floats:
            batches = analyse_in_batches(self._clips(piece), frontend, whole=False)
            return np.concatenate(list(map(embedded, batches)))

        parts = self.run.map("embed", work, self._pieces(openers), len)
        return np.concatenate([np.empty((0, self.model.chain.width)), *parts], dtype=np.float32)

    def _clips(self, openers: Sequence[Opener]) -> Iterator[Clip]:
        clips = (clip for opener in openers for clip in opener())
        named = self.fingerprints or self.answerer.request.adapt
        return clips if named else map(Clip.anonymous, clips)

    def _pieces(self, openers: Sequence[Opener]) -> list[Sequence[Opener]]:
        """As many for each worker, so that none waits for another's last one."""
        jobs = self.run.forks
        # Strings differ more in their work, so they come in at least eight pieces for a worker.
        most = min(64, max(16, len(openers) // (8 * jobs))) if self.strings else 128
        count = min(len(openers), jobs * max(2, math.ceil(len(openers) / most / jobs)))
        edges = [len(openers) * at // max(1, count) for at in range(count + 1)]
        return [openers[first:after] for first, after in pairwise(edges)]

    def _answers(
        self, lattices: Callable[[Piece], Iterable[Lattice | Failure]], pieces: Sequence[Piece]
    ) -> list[Answer]:
        def work(piece: Piece) -> list[Lattice | Answer]:
            return list(map(self._finish, lattices(piece)))

        outcomes = (each for part in self.run.map("recognize", work, pieces, len) for each in part)
        return adaptation.finished(self.answerer, outcomes, self.run)

    def _finish(self, found: Lattice | Failure) -> Lattice | Answer:
        """A worker gives the answer, unless that must wait for adaptation."""
        request = self.answerer.request
        if isinstance(found, Lattice):
            return (
                adaptation.reduced(self.answerer, found) if request.adapt else self.answerer(found)
            )
        answer = Answer(found.item, is_string=self.strings)
        if request.rejecting and isinstance(found.error, Silent):
            return answer.refused(str(found.error))
        return answer._replace(error=str(found.error))
