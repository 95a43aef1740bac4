"""Diagonal Gaussian mixtures and their training by EM.

Shapes: T frames, D feature dimensions, K components.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from digitkern.base.arrays import Floats

_BLOCK = 384  # frames; BLAS multiplies so few without first copying them
_LOG_NEGLIGIBLE = -40.0  # smaller posteriors would become denormals, which are slow to multiply
_LEAST_COUNT = 1e-3


@dataclass(frozen=True, eq=False)
class Gmm:
    weights: Floats  # (K,)
    means: Floats  # (K, D)
    variances: Floats  # (K, D)

    @cached_property
    def centre(self) -> Floats:
        """(D,) Subtracted from frames before squaring, or float32 would lose the variances."""
        return (self.weights @ self.means).astype(np.float32)

    @cached_property
    def coefficients(self) -> Floats:
        """(K, 2D + 1) The matrix that takes `expand`ed frames to log a_j R(i, j) (Goddard 9)."""
        return density_coefficients(self.weights, self.means - self.centre, self.variances)


def density_coefficients(weights: Floats, means: Floats, variances: Floats) -> Floats:
    """(K,), (K, D), (K, D) -> (K, 2D + 1): log weight plus log density, as linear in [x, x², 1]."""
    precisions = 1 / variances
    constant = np.log(weights) - 0.5 * (np.log(2 * np.pi * variances) + means**2 * precisions).sum(
        1
    )
    return np.column_stack([means * precisions, -0.5 * precisions, constant]).astype(np.float32)


def expand(frames: Floats, centre: Floats | float = 0.0) -> Floats:
    """(T, D) -> (T, 2D + 1): each centred frame x as [x, x², 1]."""
    width = frames.shape[1]
    expanded = np.empty((len(frames), 2 * width + 1), np.float32)
    expanded[:, :width] = centred = frames - centre
    expanded[:, width:-1] = np.square(centred, out=centred)
    expanded[:, -1] = 1
    return expanded


def posteriors(gmm: Gmm, expanded: Floats) -> tuple[Floats, Floats]:
    """Each component's share of each frame, (K, T), and log P(x | M), (T,) (Goddard 1 and 10)."""
    return softmax(gmm.coefficients @ expanded.T)


def softmax(joint: Floats) -> tuple[Floats, Floats]:
    """Logs, (K, T), turned in place into each column's shares; and the log of its sum, (T,)."""
    peak = joint.max(axis=0)
    joint -= peak
    np.exp(np.maximum(joint, _LOG_NEGLIGIBLE, out=joint), out=joint)
    # numpy would sum a lone column in another order than one among others.
    total = joint.sum(axis=0) if joint.shape[1] > 1 else joint.cumsum(axis=0)[-1]
    joint *= 1 / total
    return joint, peak + np.log(total)


def log_likelihoods(gmm: Gmm, frames: Floats) -> Floats:
    """(T, D) -> (T,): log P(x | M). Its sum is the sequence's likelihood (Goddard 2 and 7)."""
    return posteriors(gmm, expand(frames, gmm.centre))[1]


def accumulate(gmm: Gmm, frames: Floats) -> tuple[Floats, float]:
    """The E step: sums of [x, x², 1] about `gmm.centre`, (K, 2D + 1), and the log likelihood."""
    statistics = np.zeros(gmm.coefficients.shape)
    likelihood = 0.0
    for start in range(0, len(frames), _BLOCK):
        expanded = expand(frames[start : start + _BLOCK], gmm.centre)
        shares, logs = posteriors(gmm, expanded)
        statistics += shares @ expanded
        likelihood += float(logs.sum(dtype=np.float64))
    return statistics, likelihood


def maximise(gmm: Gmm, statistics: Floats, variance_floor: float) -> Gmm:
    """The M step. Variances stay above `variance_floor` times the variance of all the frames.

    A component that took no frames keeps its mean and variance.
    """
    width = gmm.means.shape[1]
    counts = np.maximum(statistics[:, -1:], _LEAST_COUNT)
    starved = counts <= _LEAST_COUNT
    means = statistics[:, :width] / counts
    variances = statistics[:, width:-1] / counts - means**2
    moments = statistics.sum(axis=0) / statistics[:, -1].sum()
    floor = _floored(variance_floor * (moments[width:-1] - moments[:width] ** 2))
    return Gmm(
        counts[:, 0] / counts.sum(),
        np.where(starved, gmm.means, means + gmm.centre),
        np.where(starved, gmm.variances, np.maximum(variances, floor)),
    )


def initialise(frames: Floats, components: int, rng: "np.random.Generator") -> Gmm:
    """Means at random frames, each with the variance of all the frames."""
    means = frames[rng.choice(len(frames), components, replace=False)].astype(np.float64)
    variances = _floored(frames.var(axis=0, dtype=np.float64))
    return Gmm(np.full(components, 1 / components), means, np.tile(variances, (components, 1)))


def _floored(variances: Floats) -> Floats:
    """Keeps a constant feature from having zero variance."""
    return np.maximum(variances, 1e-8)
