"""Lattices: an utterance's candidate spans, with what their source and the word scorer say of each.

Shapes: N spans, C labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from digitkern.base.arrays import Floats, Ints
from digitkern.data.index import Item
from digitkern.frontend.thresholds import NoWordThresholds
from digitkern.recognition.scorers import Scores


class Spans(NamedTuple):
    """Candidate spans. Two that overlap in their nodes cannot both be words."""

    nodes: Ints  # (N, 2)
    times: Floats  # (N, 2): seconds from the start of the utterance
    priors: Floats  # (N, C): their source's score for each word, in nats


Scored = tuple[Spans, Scores]


class Candidates(NamedTuple):
    """Spans, with the frames by which the word scorer is to judge them."""

    spans: Spans
    frames: Floats
    rows: Ints  # (N, 2): each span's place in `frames`


@dataclass(frozen=True, eq=False)
class Lattice:
    item: Item
    spans: Spans
    scores: Scores
    is_string: bool  # the spans come from the model's source for strings, not from endpoints

    def select(self, chosen: Ints) -> "Lattice":
        return Lattice(self.item, *picked((self.spans, self.scores), chosen), self.is_string)


def picked(scored: Scored, chosen: Ints) -> Scored:
    spans, scores = scored
    return Spans._make(part[chosen] for part in spans), Scores._make(
        part[chosen] for part in scores
    )


def joined(parts: Sequence[Scored], labels: int) -> Scored:
    """The spans and scores of consecutive windows as one."""
    if not parts:
        nothing = np.empty((0, labels))
        spans = Spans(np.empty((0, 2), int), np.empty((0, 2)), nothing)
        return spans, Scores(nothing, np.empty(0), np.empty((0, 0)))
    if len(parts) == 1:
        return parts[0]
    all_spans, all_scores = zip(*parts, strict=True)
    return (
        Spans(*map(np.concatenate, zip(*all_spans, strict=True))),
        Scores(*map(np.concatenate, zip(*all_scores, strict=True))),
    )


def no_word_in_context(odds: Floats, times: Floats, limits: NoWordThresholds) -> Floats:
    """(N,), (N, 2) -> (N,): each span's log odds of being no word, given what surrounds it."""
    middles = times.mean(axis=1)
    order = np.argsort(middles, kind="stable")
    sums = np.append(0, np.cumsum(np.clip(odds[order], -limits.most_odds, limits.most_odds)))
    first, last = np.searchsorted(middles[order], [middles - limits.reach, middles + limits.reach])
    around = (sums[last] - sums[first]) / np.maximum(1, last - first)
    return np.asarray(odds + limits.offset + limits.neighbours * around)
