"""Word scorers: from frames and spans of them to a row of scores for each span.

Shapes: T frames of F values, N spans, C labels, vectors of D dimensions.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from digitkern.base.arrays import Floats, Ints
from digitkern.base.ragged import Ragged
from digitkern.data.chain import Chain
from digitkern.data.embeddings import Embedding, Mixtures
from digitkern.numerics import gmm
from digitkern.recognition.classifier import Calibration, Classifier


class Scores(NamedTuple):
    words: Floats  # (N, C)
    no_word: Floats  # (N,): the log odds that the span is no word at all; -inf if never
    details: Floats  # what the scores came from: scaled vectors, (N, D), or frames' votes, (N, C)


class WordScorer(Protocol):
    @property
    def labels(self) -> tuple[str, ...]: ...

    @property
    def calibration(self) -> Calibration | None: ...

    def __call__(self, utterances: Sequence[Floats], spans: Sequence[Ints]) -> list[Scores]:
        """From each utterance's frames, (T, F), and spans, (N, 2), of which it must have some."""


def scorer_for(chain: Chain, classifier: Classifier | None) -> WordScorer:
    if not classifier:
        return GmmScorer(chain.need_mixtures())
    return SvmScorer(classifier, chain.embedding) if chain.embedding else FrameSvmScorer(classifier)


@dataclass(frozen=True)
class ClassifierScorer:
    classifier: Classifier

    @property
    def labels(self) -> tuple[str, ...]:
        return self.classifier.labels

    @property
    def calibration(self) -> Calibration | None:
        return self.classifier.calibration


@dataclass(frozen=True)
class SvmScorer(ClassifierScorer):
    """An SVM on one vector for the span."""

    embedding: Embedding

    def __call__(self, utterances: Sequence[Floats], spans: Sequence[Ints]) -> list[Scores]:
        return self.of_each(self.embedding(utterances, spans), Ragged(spans)) if spans else []

    def of_vectors(self, vectors: Floats) -> Scores:
        return self.of_each(vectors, Ragged([vectors]))[0]

    def of_each(self, vectors: Floats, parts: Ragged) -> list[Scores]:
        """The scores of each utterance, from all their vectors."""
        scaled = self.classifier.scaling(vectors)
        columns = *self.classifier.scores(scaled, parts), scaled
        return list(map(Scores, *map(parts.split, columns)))


@dataclass(frozen=True)
class FrameSvmScorer(ClassifierScorer):
    """An SVM on each frame; the frames then vote."""

    def __call__(self, utterances: Sequence[Floats], spans: Sequence[Ints]) -> list[Scores]:
        scores = (self.classifier.scores(self.classifier.scaling(each))[0] for each in utterances)
        return [_over_frames(*each, vote=True) for each in zip(scores, spans, strict=True)]


@dataclass(frozen=True)
class GmmScorer:
    """A GMM for each label."""

    mixtures: Mixtures
    calibration: None = None

    @property
    def labels(self) -> tuple[str, ...]:
        return self.mixtures.labels

    def __call__(self, utterances: Sequence[Floats], spans: Sequence[Ints]) -> list[Scores]:
        vote, gmms = self.mixtures.settings.decision == "vote", self.mixtures.gmms
        scores = (
            np.column_stack([gmm.log_likelihoods(g, each) for g in gmms]) for each in utterances
        )
        return [_over_frames(*each, vote) for each in zip(scores, spans, strict=True)]


def _over_frames(scores: Floats, spans: Ints, vote: bool) -> Scores:
    """From each frame's scores, (T, C): their mean over a span, or their majority vote."""
    parts = [scores[start:end] for start, end in spans.tolist()]
    votes = np.array([_votes(part) for part in parts], float)
    words = [majority_vote(part) if vote else part.mean(axis=0) for part in parts]
    return Scores(np.array(words), np.full(len(spans), -np.inf), votes)


def _votes(scores: Floats) -> Ints:
    return np.bincount(scores.argmax(axis=1), minlength=scores.shape[1])


def majority_vote(scores: Floats) -> Floats:
    """(T, C) -> (C,): the log of each label's share of the votes (Goddard, section 4).

    A tie goes to the label with the higher total score.
    """
    ranks = scores.sum(axis=0).argsort().argsort()
    return np.asarray(np.log((_votes(scores) + 0.1 * (ranks + 1) / len(ranks)) / len(scores)))
