"""When only some strings are valid, other words may be said around the answer.

Shapes: N spans, C labels.
"""

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.decoding import chatter
from digitkern.frontend.thresholds import ChatterThresholds
from digitkern.recognition.lattice import Lattice
from digitkern.recognition.model import Model
from digitkern.recognition.span_sources import SpanSource, best_words


def foreign_odds(model: Model, source: SpanSource, lattice: Lattice) -> Floats:
    """(N, C): the log odds that a span which scores so is a word outside the vocabulary.

    The words on the best path are judged together, and every other span as the nearest of them.
    """
    spans, scores, known = lattice.spans, lattice.scores, model.scorer.calibration
    if not (known and len(words := best_words(source, (spans, scores)))):
        return np.full(scores.words.shape, -np.inf)
    frontend = model.chain.frontend
    limits = frontend.thresholds.chatter if frontend else ChatterThresholds()
    spreads = (scores.words - known.typical) / known.spread / (limits.fluent if model.fluent else 1)
    middles = spans.times.mean(axis=1)
    tops = spreads[words].max(axis=1)
    at_typical = chatter.log_odds(tops, limits) + chatter.slope(limits) * tops
    nearest = np.searchsorted((middles[words][1:] + middles[words][:-1]) / 2, middles)
    return np.asarray(at_typical[nearest, None] - chatter.slope(limits) * spreads)
