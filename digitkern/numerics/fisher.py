"""Fisher vectors: the gradient of a sequence's log likelihood under one or more GMMs.

Shapes: T frames of D dimensions, K components, S time slices. With g the posterior of a component,
`counts` is the sum over frames of g, (S, K, 1); `first` of g x and `second` of g x², (S, K, D).
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from digitkern.base.arrays import Floats, Ints
from digitkern.base.settings import EmbedSettings
from digitkern.numerics.gmm import Gmm, expand, posteriors
from digitkern.numerics.pooling import time_slices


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


def gradient(gmm: Gmm, frames: Floats, spans: Ints, settings: EmbedSettings) -> Floats:
    """Goddard 8 for each of N spans of the frames, (N, 2), and each time slice -> (N, values): all
    the weights' gradients, then the means', then the deviations'.

    Normalising whitens by the diagonal of the Fisher information, and centres the weights' part.
    """
    weights, means, deviations, precisions, whitening = _parameters(gmm)
    width, full = frames.shape[1], settings.gradients == "full"
    expanded = expand(frames, gmm.centre)
    shares, _ = posteriors(gmm, expanded, settings.temperature if settings.normalize else 1)
    if not full:  # the squares are not needed any more
        expanded[:, width] = 1
        expanded = expanded[:, : width + 1]
    sums = np.empty((len(spans), settings.slices, len(weights), expanded.shape[1]), np.float32)
    for own, (start, end) in zip(sums, spans.tolist(), strict=True):
        slices = time_slices(end - start, settings.slices, settings.slice_overlap)
        sliced = (slices[:, None] * shares[:, start:end]).reshape(-1, end - start)
        np.matmul(sliced, expanded[start:end], out=own.reshape(len(sliced), -1))
    first, second, counts = sums[..., :width], sums[..., width:-1], sums[..., -1:]

    parts = [mean_gradient(counts, first, means, precisions)]
    if settings.normalize:
        parts[0] *= whitening
    if full:
        part = deviation_gradient(counts, first, second, means, deviations)
        parts.append(part * whitening / 2**0.5 if settings.normalize else part)
    if settings.gradients != "means":
        part = weight_gradient(counts, weights)
        if settings.normalize:
            part = (part - counts.sum(axis=2, keepdims=True)) * np.sqrt(weights)
        parts.insert(0, part)
    return np.concatenate([part.reshape(len(spans), -1) for part in parts], axis=1)


def fisher_vectors(
    gmms: Sequence[Gmm], frames: Floats, spans: Ints, settings: EmbedSettings
) -> Floats:
    """Goddard 14: each GMM's gradient in turn."""
    vectors = np.concatenate([gradient(gmm, frames, spans, settings) for gmm in gmms], axis=1)
    return root_normalise(vectors) if settings.normalize else vectors


def root_normalise(vectors: Floats) -> Floats:
    """(N, D) -> (N, D): the signed square root, scaled to unit length."""
    roots = np.abs(vectors)
    roots *= 1 / np.maximum(roots.sum(axis=1, keepdims=True), 1e-30)
    return np.copysign(np.sqrt(roots, out=roots), vectors, out=roots)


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
