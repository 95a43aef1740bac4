"""Where candidate spans come from, and how each source's scores are weighed with the scorer's.

Shapes: N spans, C labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from digitkern.base.arrays import Floats, starts_of
from digitkern.data.index import Item
from digitkern.decoding import hmm_spans, pauses
from digitkern.decoding.acoustic import AcousticModel
from digitkern.frontend.activity import Stretch
from digitkern.recognition.lattice import Candidates, Spans
from digitkern.recognition.model import Model

_SAME_SPAN = 0.7  # the share of their time that two spans of one word have in common


class SpanSource(Protocol):
    def parts(self, window: Floats) -> list[Stretch]:
        """The parts of half a minute of spectra that it wants to be given, each as a window."""

    def candidates(self, windows: Sequence[Floats]) -> list[Candidates]:
        """From each window's spectra. A window has fewer nodes than spectra."""

    def weigh(self, priors: Floats, scores: Floats) -> Floats:
        """(N, C), (N, C) -> (N, C): each word's score on each span against silence, in nats."""


def source_for_strings(model: Model) -> SpanSource:
    return HmmSpans(model, model.chain.hmm) if model.chain.hmm else PauseSpans(model)


def relative(model: Model, scores: Floats) -> Floats:
    """(N, C) -> (N, C): each word's log probability less the best word's."""
    calibration = model.scorer.calibration
    gaps: Floats = scores - scores.max(axis=1, keepdims=True)
    return gaps * (calibration.scale if calibration else 1)


def one_span_each(items: Sequence[Item], labels: int) -> list[Spans]:
    """An isolated word is a string of one."""
    nodes, priors = np.array([[0, 1]]), np.zeros((1, labels))
    times = np.array([[[item.onset, item.onset + item.duration]] for item in items])
    return [Spans(nodes, own, priors) for own in times]


@dataclass(frozen=True)
class PauseSpans:
    model: Model
    least: float = -np.inf  # the score, by its pauses and length alone, that a candidate needs

    def parts(self, window: Floats) -> list[Stretch]:
        return [(0, len(window))]

    def candidates(self, windows: Sequence[Floats]) -> list[Candidates]:
        return list(map(self._candidates, windows))

    def _candidates(self, power: Floats) -> Candidates:
        frontend, longest = self.model.frontend, max(each.duration for each in self.model.limits)
        shift, limits = frontend.settings.shift_seconds, frontend.thresholds.pauses
        pieces = pauses.find_pieces(power, frontend)
        found = [c for c in pauses.candidates(pieces, longest, limits) if c.score > self.least]
        edges = np.array([pauses.endpoints(power, pieces, c, frontend) for c in found], int)
        edges = edges.reshape(-1, 2)
        frames = frontend.source.frames(
            [frontend.in_context(power, slice(*each)) for each in edges], whole=False
        )
        lengths = np.array([len(each) for each in frames], int)
        nodes = np.array([c[:2] for c in found], int).reshape(-1, 2)
        priors = np.outer([c.score for c in found], np.ones(len(self.model.labels)))
        return Candidates(
            Spans(nodes, edges * shift, priors),
            np.concatenate(frames) if frames else power[:0],
            np.column_stack([starts_of(lengths), np.cumsum(lengths)]),
        )

    def weigh(self, priors: Floats, scores: Floats) -> Floats:
        totals = priors + relative(self.model, scores)
        if known := self.model.scorer.calibration:
            most = self.model.frontend.thresholds.pauses.evidence
            spread = max(known.typical - known.threshold, 0.1 * abs(known.typical), 1e-6)
            likeness = (scores.max(axis=1, keepdims=True) - known.typical) / spread
            totals += np.clip(likeness + most, -most, most)
        return totals


@dataclass(frozen=True)
class HmmSpans:
    model: Model
    hmm: AcousticModel

    def parts(self, window: Floats) -> list[Stretch]:
        return pauses.phrases(window, self.model.frontend)

    def candidates(self, windows: Sequence[Floats]) -> list[Candidates]:
        proposed = self.of_frames(self.model.frontend.source.frames(windows, whole=True))
        if self.hmm.fluent:
            return proposed
        return list(map(self._with_pauses, proposed, PauseSpans(self.model, 0).candidates(windows)))

    def _with_pauses(self, proposed: Candidates, paused: Candidates) -> Candidates:
        """A model of isolated words knows those best, and its HMM has heard only made-up strings.
        So a span that pauses set apart is favoured, and is judged as an isolated word is."""
        (nodes, times, priors), frames, rows = proposed
        if not (len(rows) and len(paused.rows)):
            return proposed
        others, settings = paused.spans.times, self.hmm.settings
        shared = np.minimum(times[:, 1:], others[:, 1]) - np.maximum(times[:, :1], others[:, 0])
        shared /= np.maximum(times[:, 1:], others[:, 1]) - np.minimum(times[:, :1], others[:, 0])
        matches = shared.argmax(axis=1)
        apart = (shared.max(axis=1) >= _SAME_SPAN)[:, None]
        best = priors.max(axis=1, keepdims=True)
        alone = best + settings.isolated_scale * (priors - best) + settings.isolated_bonus
        return Candidates(
            Spans(nodes, times, np.where(apart, alone, priors)),
            np.concatenate([frames, paused.frames]),
            np.where(apart, len(frames) + paused.rows[matches], rows),
        )

    def of_frames(self, utterances: Sequence[Floats]) -> list[Candidates]:
        own = [self.hmm.numbers[label] for label in self.model.labels]
        proposals = hmm_spans.propose(self.hmm, utterances)
        return [
            Candidates(Spans(rows, rows * self.hmm.frame_shift, scores[:, own]), frames, rows)
            for frames, (rows, scores) in zip(utterances, proposals, strict=True)
        ]

    def weigh(self, priors: Floats, scores: Floats) -> Floats:
        """The scorer can add only a little to a word, so that it does not favour more words."""
        known = self.model.scorer.calibration
        if not known:
            return priors + self.hmm.settings.classifier_scale * relative(self.model, scores)
        opinions = np.minimum(
            known.scale * (scores - known.typical), self.hmm.settings.classifier_ceiling
        )
        return np.asarray(priors + self.hmm.settings.classifier_scale * opinions)
