"""Fisher vectors: the gradient of a sequence's log likelihood under one or more GMMs.

Shapes: T frames of D dimensions, K components, S time slices. With g the posterior of a component,
`counts` is the sum over frames of g, (S, K, 1); `first` of g x and `second` of g x², (S, K, D).
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.base.settings import EmbedSettings
from digitkern.numerics.gmm import Gmm, expand, posteriors


def gradient_width(dimensions: int, gradients: str) -> int:
    """Values for each component and slice."""
    return {"means": dimensions, "weights-means": dimensions + 1, "full": 2 * dimensions + 1}[
        gradients
    ]


def weight_gradient(counts: Floats, weights: Floats) -> Floats:
    """Goddard 11: unconstrained, so with no term for the weights summing to 1."""
    return counts / weights


def mean_gradient(counts: Floats, first: Floats, means: Floats, precisions: Floats) -> Floats:
    """Goddard 12; `precisions` are 1 / sigma²."""
    return (first - counts * means) * precisions


def deviation_gradient(
    counts: Floats, first: Floats, second: Floats, means: Floats, deviations: Floats
) -> Floats:
    """Goddard 13: by the standard deviation, not the variance."""
    return (second - 2 * first * means + counts * means**2) / deviations**3 - counts / deviations


def gradient(gmm: Gmm, frames: Floats, slices: Floats, settings: EmbedSettings) -> Floats:
    """Goddard 8 for each slice: all the weights' gradients, then the means', then the deviations'.

    Normalising whitens by the diagonal of the Fisher information, and centres the weights' part.
    """
    weights, means, deviations, precisions, whitening = _parameters(gmm)
    width = frames.shape[1]
    expanded = expand(frames, gmm.centre)
    shares, _ = posteriors(gmm, expanded, settings.temperature if settings.normalize else 1)
    shares = (slices[:, None] * shares).reshape(-1, len(frames))
    sums = (shares @ expanded).reshape(len(slices), len(weights), -1)
    first, second, counts = sums[..., :width], sums[..., width:-1], sums[..., -1:]

    parts = [mean_gradient(counts, first, means, precisions)]
    if settings.normalize:
        parts[0] *= whitening
    if settings.gradients == "full":
        part = deviation_gradient(counts, first, second, means, deviations)
        parts.append(part * whitening / 2**0.5 if settings.normalize else part)
    if settings.gradients != "means":
        part = weight_gradient(counts, weights)
        if settings.normalize:
            part = (part - counts.sum(axis=1, keepdims=True)) * np.sqrt(weights)
        parts.insert(0, part)
    return np.concatenate(parts, axis=None)


def fisher_vector(
    gmms: Sequence[Gmm], frames: Floats, slices: Floats, settings: EmbedSettings
) -> Floats:
    """Goddard 14: each GMM's gradient in turn."""
    vector = np.concatenate([gradient(gmm, frames, slices, settings) for gmm in gmms])
    return root_normalise(vector) if settings.normalize else vector


def root_normalise(vector: Floats) -> Floats:
    """The signed square root, scaled to unit length."""
    roots = np.sqrt(np.abs(vector))
    roots *= 1 / (float(roots @ roots) ** 0.5 or 1.0)
    return np.copysign(roots, vector, out=roots)


@lru_cache(maxsize=1024)
def _parameters(gmm: Gmm) -> tuple[Floats, ...]:
    """In float32: weights, (K, 1); centred means, deviations, precisions, whitening, (K, D)."""
    weights, deviations = gmm.weights[:, None], np.sqrt(gmm.variances)
    arrays = (
        weights,
        gmm.means - gmm.centre,
        deviations,
        1 / gmm.variances,
        deviations / np.sqrt(weights),
    )
    return tuple(array.astype(np.float32) for array in arrays)
