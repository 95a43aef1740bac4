"""From clips and archives to lattices: frames, then candidate spans, then the scorer's opinion."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.base.errors import BadRecording
from digitkern.data.archive import Archive
from digitkern.data.index import Item
from digitkern.decoding import pauses
from digitkern.frontend.spectrum import power_blocks
from digitkern.recognition.inputs import Analysed, Clip, analyse
from digitkern.recognition.lattice import Candidates, Lattice, Spans, joined
from digitkern.recognition.model import Model
from digitkern.recognition.scorers import Scores
from digitkern.recognition.span_sources import HmmSpans, one_span, source_for_strings

BATCH_FRAMES = 6000  # of strings, which go through the HMM together
_OVERLONG = 1.5  # times a word's usual length, beyond which it may be several words


class Failure(NamedTuple):
    item: Item
    error: BadRecording


class _Window(NamedTuple):
    place: int  # of its utterance
    offset: int  # of its first spectrum
    power: Floats


class _Found(NamedTuple):
    """An utterance's windows so far."""

    parts: list[tuple[Spans, Scores]]
    contrasts: list[float]


@dataclass(frozen=True)
class Lattices:
    model: Model
    keep_vectors: bool  # of strings' spans, for adaptation

    def of_words(self, clips: Iterable[Clip]) -> Iterator[Lattice | Failure]:
        frontend = self.model.frontend
        read: list[Analysed | Failure] = []
        for clip in clips:
            try:
                read.append(analyse(clip, frontend, whole=False))
            except BadRecording as error:
                read.append(_failure(clip, error))
        words = [each.power[each.speech] for each in read if isinstance(each, Analysed)]
        frames = iter(frontend.source.frames(words, whole=False))
        for each in read:
            if isinstance(each, Failure):
                yield each
            else:
                yield self._second_look(self._word(each.item, next(frames)), each.power)

    def of_strings(
        self, clips: Iterable[Clip], silence_is_bad: bool
    ) -> Iterator[Lattice | Failure]:
        frontend = self.model.frontend
        read: list[Item | Failure] = []

        def windows() -> Iterator[_Window]:
            for place, clip in enumerate(clips):
                try:
                    blocks = power_blocks(clip.blocks(), frontend.settings)
                    yield from (_Window(place, *each) for each in pauses.windows(blocks, frontend))
                    if silence_is_bad:
                        clip.check_audible()
                    read.append(clip.item())
                except BadRecording as error:
                    read.append(_failure(clip, error))

        found = self._in_windows(windows())
        for place, item in enumerate(read):
            if isinstance(item, Failure):
                yield item
            else:
                parts, contrasts = found.pop(place)
                yield self._string(item._replace(contrast=max(contrasts)), parts)

    def of_stored_words(self, piece: Archive) -> Iterator[Lattice]:
        for item, rows in zip(piece.index.items(), piece.sequences(), strict=True):
            if piece.chain.embedding:
                spans = one_span(item, rows, len(self.model.labels)).spans
                yield Lattice(item, spans, self.model.svm(piece.name).of_vectors(rows), False)
            else:
                yield self._word(item, rows)

    def of_stored_strings(self, piece: Archive) -> Iterator[Lattice]:
        proposed = HmmSpans(self.model, self.model.chain.need_hmm()).of_frames(
            list(piece.sequences())
        )
        for item, candidates in zip(piece.index.items(), proposed, strict=True):
            yield self._string(item, self._scored(candidates, item.contrast, 0, item.onset))

    def _word(self, item: Item, frames: Floats) -> Lattice:
        word = one_span(item, frames, len(self.model.labels))
        return Lattice(item, word.spans, self.model.scorer(word.frames, word.rows), False)

    def _string(self, item: Item, parts: list[tuple[Spans, Scores]]) -> Lattice:
        return Lattice(item, *joined(parts, len(self.model.labels)), True)

    def _second_look(self, word: Lattice, power: Floats) -> Lattice:
        """What may be several words, or a word beside another sound, is read as a string.

        That takes a scorer that can tell a word from another sound.
        """
        item, [no_word] = word.item, word.scores.no_word
        limits = self.model.limits[int(word.scores.words.argmax())]
        doubtful = item.pause > limits.pause or item.duration > _OVERLONG * limits.duration
        if not (self.model.knows_other_sounds and item.contrast and (doubtful or no_word > 0)):
            return word
        windows = (_Window(0, *each) for each in pauses.windows([power], self.model.frontend))
        return self._string(item, self._in_windows(windows)[0].parts)

    def _in_windows(self, windows: Iterable[_Window]) -> dict[int, _Found]:
        frontend, source = self.model.frontend, source_for_strings(self.model)
        found: dict[int, _Found] = defaultdict(lambda: _Found([], []))
        for batch in _batched(windows):
            proposed = source.candidates([window.power for window in batch])
            for (place, offset, power), candidates in zip(batch, proposed, strict=True):
                contrast, start = (
                    frontend.endpoints(power).contrast,
                    offset * frontend.detector.shift,
                )
                found[place].contrasts.append(contrast)
                found[place].parts.extend(self._scored(candidates, contrast, offset, start))
        return found

    def _scored(
        self, candidates: Candidates, contrast: float, node: int, time: float
    ) -> list[tuple[Spans, Scores]]:
        """The spans, moved on to this node and time; none if nothing rises above the background."""
        (nodes, times, priors), frames, rows = candidates
        if not (len(rows) and (contrast or any(each.steady for each in self.model.limits))):
            return []
        scores = self.model.scorer(frames, rows)
        if not self.keep_vectors:
            scores = scores._replace(details=np.empty((len(rows), 0)))
        return [(Spans(nodes + node, times + time, priors), scores)]


def _failure(clip: Clip, error: BadRecording) -> Failure:
    return Failure(Item(clip.utterance.id, clip.utterance.text, clip.utterance.speaker), error)


def _batched(windows: Iterable[_Window]) -> Iterator[list[_Window]]:
    batch, frames = [], 0
    for window in windows:
        batch.append(window)
        if (frames := frames + len(window.power)) >= BATCH_FRAMES:
            yield batch
            batch, frames = [], 0
    if batch:
        yield batch
