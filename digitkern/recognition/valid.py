"""How a lattice is weighed when only some strings are valid: other words may then be said around
the answer, and an unclear word may be mended.

Shapes: N spans, C labels. Scores are in nats.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.decoding.search import Hypothesis
from digitkern.frontend.thresholds import NoWordThresholds
from digitkern.recognition.classifier import Calibration
from digitkern.recognition.lattice import Lattice
from digitkern.recognition.model import Model
from digitkern.recognition.span_sources import SpanSource, best_path

_CLEAREST = 4  # spreads above the threshold, beyond which a word is no clearer


@dataclass(frozen=True)
class Doubts:
    model: Model
    known: Calibration
    source: SpanSource
    lattice: Lattice

    @cached_property
    def _limits(self) -> NoWordThresholds:
        frontend = self.model.chain.frontend
        return frontend.thresholds.no_word if frontend else NoWordThresholds()

    @cached_property
    def foreign_odds(self) -> Floats:
        """(N, C): the log odds that a span which scores so is a word outside the vocabulary.

        A strange voice or a noise lowers every word's score, so the others in the string count.
        """
        scores, known, limits = self.lattice.scores, self.known, self._limits
        path = best_path(self.source, (self.lattice.spans, scores))
        tops = scores.words[path[scores.no_word[path] < 0]].max(axis=1)
        level = np.quantile(tops, limits.own_words) if len(tops) else np.inf
        least = known.threshold + min(0, level - known.typical) - limits.slack * known.spread
        return np.asarray(known.scale * (least - scores.words))

    def firmer(self, words: Floats) -> Floats:
        """(N, C) -> (N, C): with a clear word's rivals further behind, as it is seldom wrong."""
        own = np.take_along_axis(self.lattice.scores.words, words.argmax(axis=1)[:, None], axis=1)
        clarity = np.clip((own - self.known.threshold) / self.known.spread, 0, _CLEAREST)
        gaps = words - words.max(axis=1, keepdims=True)
        return np.asarray(words + self._limits.firmness * clarity * gaps)

    def passing_odds(self, totals: Floats, valid: Hypothesis) -> float:
        """A string's log odds beforehand, by the speech that it passes over."""
        count, limits, no_word = len(self.model.labels), self._limits, self.lattice.scores.no_word
        words = [span for span, word in valid.path if word < count]
        passed = np.array([span for span, word in valid.path if word == count], int)
        if not len(passed := passed[no_word[passed] < limits.most_odds]):
            return 0.0
        starts = self.lattice.spans.times[:, 0]
        inside = (starts[passed] > starts[words[0]]) & (starts[passed] < starts[words[-1]])
        foreign = (self.foreign_odds[passed].min(axis=1) > limits.clearly) | (no_word[passed] > 0)
        odds = limits.within * int(np.count_nonzero(inside & ~foreign))
        if not foreign.any():
            return odds + limits.beside * int(np.count_nonzero(~inside))
        costs = np.logaddexp.reduce(totals[passed], axis=1) - totals[passed, -1]
        return odds + min(limits.in_company, float(costs[~inside].sum()))
