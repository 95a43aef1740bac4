"""From class scores, (N, C), to probabilities."""

import numpy as np

from digitkern.base.arrays import Floats, Ints


def probabilities(scores: Floats, scale: float) -> Floats:
    """A softmax, which keeps the order of the classes."""
    odds = np.exp(scale * (scores - scores.max(axis=-1, keepdims=True)).astype(np.float64))
    shares: Floats = odds / odds.sum(axis=-1, keepdims=True)
    return shares


def fit_scale(scores: Floats, classes: Ints) -> float:
    """The factor that makes held-out answers most likely.

    One answer in N + 2 is taken to be wrong, as in Platt's method, so that a few held-out answers
    that are all right do not lead to certainty. The loss is convex, so bisection finds its minimum.
    """
    count, others = len(scores), scores.shape[1] - 1
    right = scores[np.arange(count), classes].astype(np.float64)
    target = (right + ((scores.sum(axis=1) - right) / others - right) / (count + 2)).sum()
    low, high = np.log(1e-3), np.log(1e3)
    for _ in range(20):
        middle = (low + high) / 2
        too_sharp = (probabilities(scores, np.exp(middle)) * scores).sum() > target
        low, high = (low, middle) if too_sharp else (middle, high)
    return float(np.exp((low + high) / 2))
