"""From clips and archives to lattices: frames, then candidate spans, then the scorer's opinion."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from digitkern.base.arrays import Bools, Floats
from digitkern.base.errors import BadRecording
from digitkern.base.ragged import Ragged
from digitkern.data.archive import Archive
from digitkern.data.embeddings import whole_spans
from digitkern.data.index import Item
from digitkern.decoding import pauses
from digitkern.frontend.spectrum import power_blocks
from digitkern.recognition.inputs import Analysed, Clip, Failure, analyse_in_batches, items_of
from digitkern.recognition.lattice import (
    Candidates,
    Lattice,
    Scored,
    Spans,
    joined,
    no_word_in_context,
)
from digitkern.recognition.model import Model
from digitkern.recognition.repeats import with_repeats
from digitkern.recognition.run_together import with_fluent_parts
from digitkern.recognition.scorers import Scores
from digitkern.recognition.span_sources import HmmSpans, PauseSpans, one_span_each

BATCH_FRAMES = 6000  # of strings, which go through the HMM together
_BATCH_WINDOWS = 5  # at least, as a step through the HMM costs little more for five than for one
_OVERLONG = 1.5  # times a word's usual length, beyond which it may be several words


class _Window(NamedTuple):
    place: int  # of its utterance
    offset: int  # of its first spectrum
    power: Floats


class _Found(NamedTuple):
    """An utterance's windows so far."""

    parts: list[Scored]
    contrasts: list[float]


@dataclass(frozen=True)
class Lattices:
    model: Model
    keep_vectors: bool  # of strings' spans, for adaptation

    def of_words(self, clips: Iterable[Clip]) -> Iterator[Lattice | Failure]:
        for read in analyse_in_batches(clips, self.model.frontend, whole=False):
            yield from self._of_analysed(read)

    def _of_analysed(self, read: Sequence[Analysed | Failure]) -> Iterator[Lattice | Failure]:
        good = [each for each in read if isinstance(each, Analysed)]
        frames = self.model.frontend.source.frames([each.kept for each in good], whole=False)
        words = iter(
            self._words(
                [each.item for each in good], self.model.scorer(frames, whole_spans(frames))
            )
        )
        for each in read:
            yield each if isinstance(each, Failure) else self._second_look(next(words), each.power)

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
                    read.extend(items_of([clip]))
                except BadRecording as error:
                    read.append(clip.failure(error))

        found = self._in_windows(windows())
        for place, item in enumerate(read):
            if isinstance(item, Failure):
                yield item
            else:
                parts, contrasts = found.pop(place)
                yield self._string(item._replace(contrast=max(contrasts)), parts)

    def of_stored_words(self, piece: Archive) -> list[Lattice]:
        rows = list(piece.sequences())
        if piece.chain.embedding:
            scores = self.model.svm(piece.name).of_each(np.concatenate(rows), Ragged(rows))
        else:
            scores = self.model.scorer(rows, whole_spans(rows))
        return self._words(list(piece.index.items()), scores)

    def of_stored_strings(self, piece: Archive) -> Iterator[Lattice]:
        proposed = HmmSpans(self.model, self.model.chain.need_hmm()).of_frames(
            list(piece.sequences())
        )
        items = list(piece.index.items())
        scored = self._scored(proposed, [item.contrast for item in items])
        for item, parts in zip(items, scored, strict=True):
            yield self._string(item, _moved(self._finished(parts), 0, item.onset))

    def _words(self, items: Sequence[Item], scores: Sequence[Scores]) -> list[Lattice]:
        spans = one_span_each(items, len(self.model.labels))
        return [Lattice(*each, False) for each in zip(items, spans, scores, strict=True)]

    def _string(self, item: Item, parts: list[Scored]) -> Lattice:
        spans, scores = joined(parts, len(self.model.labels))
        if self.model.knows_other_sounds:
            odds = no_word_in_context(
                scores.no_word, spans.times, self.model.frontend.thresholds.no_word
            )
            scores = scores._replace(no_word=odds)
        return Lattice(item, spans, scores, True)

    def _second_look(self, word: Lattice, power: Floats) -> Lattice:
        """What may be several words, or a word beside another sound, is read as a string.

        That takes a scorer that can tell a word from another sound.
        """
        item, no_word = word.item, word.scores.no_word[0]
        limits = self.model.limits[int(word.scores.words.argmax())]
        doubtful = item.pause > limits.pause or item.duration > _OVERLONG * limits.duration
        if not (self.model.knows_other_sounds and item.contrast and (doubtful or no_word > 0)):
            return word
        bounds = self.model.frontend.thresholds.no_word
        if no_word > bounds.sure_odds and item.contrast < bounds.hiding_contrast:
            return word
        windows = (_Window(0, *each) for each in pauses.windows([power], self.model.frontend))
        string = self._string(item, self._in_windows(windows)[0].parts)
        # A string needs more evidence, which a word drawn out by noise or an echo may lack.
        return word if no_word <= 0 and (string.scores.no_word > 0).all() else string

    def _in_windows(self, windows: Iterable[_Window]) -> dict[int, _Found]:
        frontend = self.model.frontend
        found: dict[int, _Found] = defaultdict(lambda: _Found([], []))
        for batch in _batched(windows):
            spectra = [window.power for window in batch]
            contrasts = [each.contrast for each in frontend.endpoints_of_each(spectra)]
            read = self._by_hmm if self.model.fluent else self._by_pauses
            scored = self._doubting_faint(read(spectra, contrasts), spectra)
            for (place, offset, _), contrast, parts in zip(batch, contrasts, scored, strict=True):
                found[place].contrasts.append(contrast)
                parts = self._finished(parts)
                found[place].parts.extend(_moved(parts, offset, offset * frontend.detector.shift))
        return found

    def _finished(self, parts: list[Scored]) -> list[Scored]:
        """A window's spans as one, once their vectors have said what they can."""
        if not parts:
            return parts
        spans, scores = with_repeats(self.model, joined(parts, len(self.model.labels)))
        if not self.keep_vectors:
            scores = scores._replace(details=np.empty((len(scores.words), 0)))
        return [(spans, scores)]

    def _doubting_faint(
        self, windows: list[list[Scored]], spectra: Sequence[Floats]
    ) -> list[list[Scored]]:
        """A span that barely rises above its window's background is more likely a machine's."""
        detector, limits = self.model.frontend.detector, self.model.frontend.thresholds
        if not self.model.knows_other_sounds or self.model.has_steady_words:
            return windows
        frames = Ragged(spectra)
        contrasts = detector.sustained(detector.measure(spectra).contrast, frames)

        def doubted(spans: Spans, scores: Scores, clear: Bools) -> Scored:
            counts = np.append(0, np.cumsum(clear))
            edges = np.minimum(np.rint(spans.times / detector.shift).astype(int), len(clear))
            faint = counts[edges[:, 0]] == counts[edges[:, 1]]
            return spans, scores._replace(no_word=scores.no_word + limits.no_word.faint * faint)

        clears = frames.split(contrasts > limits.activity.sure_contrast)
        return [
            [doubted(*part, clear) for part in parts]
            for parts, clear in zip(windows, clears, strict=True)
        ]

    def _by_hmm(self, spectra: Sequence[Floats], contrasts: Sequence[float]) -> list[list[Scored]]:
        frontend = self.model.frontend
        phrases = [
            (at, *each)
            for at, pieces in enumerate(pauses.find_pieces(spectra, frontend))
            for each in pauses.phrases(pieces, len(spectra[at]), frontend)
        ]
        source = HmmSpans(self.model, self.model.chain.need_hmm())
        proposed = source.candidates([spectra[at][start:end] for at, start, end in phrases])
        found: list[list[Scored]] = [[] for _ in spectra]
        for (at, start, _), parts in zip(
            phrases, self._scored(proposed, [contrasts[at] for at, *_ in phrases]), strict=True
        ):
            found[at] += _moved(parts, start, start * frontend.detector.shift)
        return found

    def _by_pauses(
        self, spectra: Sequence[Floats], contrasts: Sequence[float]
    ) -> list[list[Scored]]:
        found = self._scored(PauseSpans(self.model).candidates(spectra), contrasts)
        if not self.model.chain.hmm:
            return found
        return [
            with_fluent_parts(self.model, parts[0], partial(self._between, power)) if parts else []
            for power, parts in zip(spectra, found, strict=True)
        ]

    def _between(self, power: Floats, start: float, end: float) -> list[Scored]:
        shift = self.model.frontend.detector.shift
        first, last = round(start / shift), round(end / shift)
        return _moved(self._by_hmm([power[first:last]], [1.0])[0], first, first * shift)

    def _scored(
        self, proposed: Sequence[Candidates], contrasts: Sequence[float]
    ) -> list[list[Scored]]:
        """Each window's spans with their scores; none if nothing rises above its background."""
        steady = self.model.has_steady_words
        heard = [
            at for at, each in enumerate(proposed) if len(each.rows) and (contrasts[at] or steady)
        ]
        frames, rows = [proposed[at].frames for at in heard], [proposed[at].rows for at in heard]
        scored: list[list[Scored]] = [[] for _ in proposed]
        for at, scores in zip(heard, self.model.scorer(frames, rows), strict=True):
            scored[at].append((proposed[at].spans, scores))
        return scored


def _moved(parts: list[Scored], node: int, time: float) -> list[Scored]:
    """A window's spans, moved on to this node and time."""
    return [(Spans(s.nodes + node, s.times + time, s.priors), scores) for s, scores in parts]


def _batched(windows: Iterable[_Window]) -> Iterator[list[_Window]]:
    batch, frames = [], 0
    for window in windows:
        batch.append(window)
        if (frames := frames + len(window.power)) >= BATCH_FRAMES and len(batch) >= _BATCH_WINDOWS:
            yield batch
            batch, frames = [], 0
    if batch:
        yield batch
