"""Where candidate spans come from, and how each source's scores are weighed with the scorer's.

Shapes: N spans, C labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from digitkern.base.arrays import Floats, Ints, starts_of
from digitkern.base.ragged import Ragged
from digitkern.data.index import Item
from digitkern.decoding import hmm_spans, pauses
from digitkern.decoding.acoustic import AcousticModel
from digitkern.decoding.search import best_spans
from digitkern.recognition.lattice import Candidates, Scored, Spans
from digitkern.recognition.model import Model

# Nats. Right words score below the typical one on average, as the ceiling cuts off only the best.
_USUAL_LOSS = 1.0
_UNLISTED = 0.7  # errors in fluent speech that no path of the lattice shows, for each that one does


class SpanSource(Protocol):
    def candidates(self, windows: Sequence[Floats]) -> list[Candidates]:
        """From each window's spectra. A window has fewer nodes than spectra."""

    def weigh(self, priors: Floats, scores: Floats) -> Floats:
        """(N, C), (N, C) -> (N, C): each word's score on each span against silence, in nats."""

    @property
    def pairs(self) -> Floats | None:
        """(C, C): what the column's word scores after the row's, likewise."""

    def doubt(self, nodes: Ints) -> float:
        """The power that a string's probability is raised to, from its words' nodes, (n, 2)."""


def source_for_strings(model: Model) -> SpanSource:
    return HmmSpans(model, model.chain.hmm) if model.chain.hmm else PauseSpans(model)


def relative(model: Model, scores: Floats) -> Floats:
    """(N, C) -> (N, C): each word's log probability less the best word's."""
    calibration = model.scorer.calibration
    gaps: Floats = scores - scores.max(axis=1, keepdims=True)
    return gaps * (calibration.scale if calibration else 1)


def best_path(source: SpanSource, scored: Scored) -> Ints:
    """The spans of the likeliest words, if every sound is taken for one."""
    spans, scores = scored
    totals = source.weigh(spans.priors, scores.words).max(axis=1, initial=-np.inf)
    return best_spans(spans.nodes, totals)


def best_words(source: SpanSource, scored: Scored) -> Ints:
    """The spans of the `best_path` that are likelier a word than another sound."""
    path = best_path(source, scored)
    return path[scored[1].no_word[path] < 0]


def one_span_each(items: Sequence[Item], labels: int) -> list[Spans]:
    """An isolated word is a string of one."""
    nodes, priors = np.array([[0, 1]]), np.zeros((1, labels))
    times = np.array([[[item.onset, item.onset + item.duration]] for item in items])
    return [Spans(nodes, own, priors) for own in times]


@dataclass(frozen=True)
class PauseSpans:
    model: Model
    pairs: None = None

    def candidates(self, windows: Sequence[Floats]) -> list[Candidates]:
        frontend, longest = self.model.frontend, max(each.duration for each in self.model.limits)
        found, around = [], []
        for power, pieces in zip(windows, pauses.find_pieces(windows, frontend), strict=True):
            found.append(list(pauses.candidates(pieces, longest, frontend.thresholds.pauses)))
            around += [pauses.surroundings(power, pieces, each, frontend) for each in found[-1]]
        words = pauses.endpoints(around, frontend)
        edges = np.array([edge for edge, _ in words], int).reshape(-1, 2)
        frames = frontend.source.frames([kept for _, kept in words], whole=False)
        times = edges * frontend.settings.shift_seconds
        return [
            self._joined(each, times[own], frames[own])
            for each, own in zip(found, Ragged(found).slices, strict=True)
        ]

    def _joined(
        self, found: Sequence[pauses.Candidate], times: Floats, frames: Sequence[Floats]
    ) -> Candidates:
        lengths = np.array([len(each) for each in frames], int)
        nodes = np.array([c[:2] for c in found], int).reshape(-1, 2)
        priors = np.outer([c.score for c in found], np.ones(len(self.model.labels)))
        return Candidates(
            Spans(nodes, times, priors),
            np.concatenate(frames) if frames else np.empty((0, 0), np.float32),
            np.column_stack([starts_of(lengths), np.cumsum(lengths)]),
        )

    def weigh(self, priors: Floats, scores: Floats) -> Floats:
        totals = priors + relative(self.model, scores)
        if known := self.model.scorer.calibration:
            most = self.model.frontend.thresholds.pauses.evidence
            likeness = (scores.max(axis=1, keepdims=True) - known.typical) / known.spread
            totals += np.clip(likeness + most, -most, most)
        return totals

    def doubt(self, nodes: Ints) -> float:
        return 1.0


@dataclass(frozen=True)
class HmmSpans:
    model: Model
    hmm: AcousticModel

    @cached_property
    def _numbers(self) -> list[int]:
        """Each label's, in the HMM."""
        return [self.hmm.numbers[label] for label in self.model.labels]

    @cached_property
    def pairs(self) -> Floats:
        return self.hmm.settings.pair_scale * self.hmm.pairs[np.ix_(self._numbers, self._numbers)]

    def candidates(self, windows: Sequence[Floats]) -> list[Candidates]:
        return self.of_frames(self.model.frontend.source.frames(windows, whole=True))

    def of_frames(self, utterances: Sequence[Floats]) -> list[Candidates]:
        own, proposals = self._numbers, hmm_spans.propose(self.hmm, utterances)
        return [
            Candidates(Spans(rows, rows * self.hmm.frame_shift, scores[:, own]), frames, rows)
            for frames, (rows, scores) in zip(utterances, proposals, strict=True)
        ]

    def weigh(self, priors: Floats, scores: Floats) -> Floats:
        """The scorer can add only a little to a word, so that it does not favour more words."""
        known = self.model.scorer.calibration
        if not known:
            return priors + self.hmm.settings.classifier_scale * relative(self.model, scores)
        opinions = known.scale * (scores - known.typical)
        most = self.hmm.settings.classifier_ceiling
        if not self.hmm.fluent:  # the scorer knows such words best, so a clear one keeps its lead
            opinions -= np.maximum(opinions.max(axis=1, keepdims=True) - most, 0)
        opinions = _USUAL_LOSS + np.minimum(opinions, most)
        totals: Floats = priors + self.hmm.settings.classifier_scale * opinions
        # The HMM and the scorer heard the same sound, so their sum is surer than it should be.
        return totals * (self.hmm.settings.confidence_scale if self.hmm.fluent else 1)

    def doubt(self, nodes: Ints) -> float:
        """A word that was cut at its pauses takes just one node, and adds nothing."""
        return 1 + _UNLISTED * int(np.count_nonzero(np.diff(nodes) > 1)) / max(1, len(nodes))
