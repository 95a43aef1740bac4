"""What the words of one utterance say about each other.

One voice says a word much the same each time. So two spans with like vectors are probably one word,
and two with unlike vectors are not, even where a model of other voices confuses them.

A likeness is a cosine, on a scale where different words are usually 0 and takes of one word 1.
Shapes: N spans, of which K are the utterance's words; C labels; vectors of D dimensions.
"""

import numpy as np

from digitkern.base.arrays import Floats, Ints
from digitkern.numerics.calibration import probabilities

_EVEN = 0.6  # a pair with this likeness is as likely one word as two
_MOST_DRIFT = 0.3  # noise, a room or an odd voice lifts every pair, by up to this much
_SLOPE = 7.0  # nats
_MOST_OF_ONE, _MOST_OF_ALL = 2.0, 5.0  # nats, as a label may be said in more than one way
_ROUNDS = 2


def sameness(likeness: Floats, words: Ints, labels: Ints) -> Floats:
    """(N, K) -> (N, K): the log odds that a span and a word have one label.

    `words`, (K,), are the words' places among the spans, and `labels`, (K,), what they sound like.
    """
    differing = likeness[words][labels[:, None] != labels]
    drift = np.clip(np.median(np.append(differing, [0, 0])), 0, _MOST_DRIFT)
    return np.asarray(np.clip(_SLOPE * (likeness - drift - _EVEN), -_MOST_OF_ONE, _MOST_OF_ONE))


def evidence(logs: Floats, words: Ints, odds: Floats) -> Floats:
    """From the spans' own log probabilities, (N, C), and their `sameness` with the words, (N, K):
    what those words add to each, (N, C). These are the mean-field updates of a Potts model."""
    added = np.zeros(logs.shape)
    for _ in range(_ROUNDS):
        added = odds @ probabilities(logs[words] + added[words], 1.0)
        np.clip(added, -_MOST_OF_ALL, _MOST_OF_ALL, out=added)
    return added
