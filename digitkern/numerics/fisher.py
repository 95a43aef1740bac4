"""Fisher vectors: the gradient of a sequence's log likelihood under one or more GMMs.

Shapes: T frames of D dimensions, K components, N spans of S time slices. With g the posterior of a
component, `counts` is the sum over a slice's frames of g, (N, S, K, 1); `first` of g x and `second`
of g x², (N, S, K, D).
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from digitkern.base.arrays import Floats, Ints
from digitkern.base.ragged import Ragged, products
from digitkern.base.settings import EmbedSettings
from digitkern.numerics.gmm import Gmm, expand, softmax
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
    gradient = counts * means
    np.subtract(first, gradient, out=gradient)
    gradient *= precisions
    return gradient


def deviation_gradient(
    counts: Floats, first: Floats, second: Floats, means: Floats, deviations: Floats
) -> Floats:
    """Goddard 13: by the standard deviation, not the variance."""
    return (second - 2 * first * means + counts * means**2) / deviations**3 - counts / deviations


def statistics(
    gmm: Gmm, utterances: Sequence[Floats], spans: Sequence[Ints], settings: EmbedSettings
) -> tuple[Floats, Floats, Floats]:
    """`counts`, `first` and `second` of all the utterances' spans; `second` only if needed."""
    parts, expanded = Ragged(utterances), expand(np.concatenate(utterances), gmm.centre)
    # (K, T). BLAS is quicker with frames as rows, and softmax with frames as columns.
    joint = products(parts.split(expanded), gmm.coefficients.T.copy()).T.copy()
    if settings.normalize:
        joint *= 1 / settings.temperature
    shares, width = softmax(joint)[0], len(gmm.centre)
    if settings.gradients != "full":
        expanded[:, width] = 1
        expanded = expanded[:, : width + 1]
    rows = np.concatenate(spans) + parts.starts.repeat([len(own) for own in spans])[:, None]
    sums = np.empty((len(rows), settings.slices * len(shares), expanded.shape[1]), np.float32)
    for total, (start, end) in zip(sums, rows.tolist(), strict=True):
        slices = time_slices(end - start, settings.slices, settings.slice_overlap)
        sliced = (slices[:, None] * shares[:, start:end]).reshape(-1, end - start)
        np.matmul(sliced, expanded[start:end], out=total)
    by_slice = sums.reshape(len(rows), settings.slices, len(shares), expanded.shape[1])
    return by_slice[..., -1:], by_slice[..., :width], by_slice[..., width:-1]


def gradients(
    gmm: Gmm, counts: Floats, first: Floats, second: Floats, settings: EmbedSettings
) -> list[Floats]:
    """Goddard 8: the gradients by the weights, by the means and by the deviations, as asked for.

    Normalising whitens by the diagonal of the Fisher information, and centres the weights' part.
    """
    weights, means, deviations, precisions, whitening = _parameters(gmm)
    scales = precisions * whitening if settings.normalize else precisions
    parts = [mean_gradient(counts, first, means, scales)]
    if settings.gradients == "full":
        part = deviation_gradient(counts, first, second, means, deviations)
        parts.append(part * whitening / 2**0.5 if settings.normalize else part)
    if settings.gradients != "means":
        part = weight_gradient(counts, weights)
        if settings.normalize:
            part = (part - counts.sum(axis=2, keepdims=True)) * np.sqrt(weights)
        parts.insert(0, part)
    return parts


def fisher_vectors(
    gmms: Sequence[Gmm],
    utterances: Sequence[Floats],
    spans: Sequence[Ints],
    settings: EmbedSettings,
) -> Floats:
    """Goddard 14 for each utterance's spans, (n, 2) -> (N, values): each GMM's gradient in turn."""
    parts = [
        part.reshape(len(part), math.prod(part.shape[1:]))
        for gmm in gmms
        for part in gradients(gmm, *statistics(gmm, utterances, spans, settings), settings)
    ]
    vectors = np.concatenate(parts, axis=1)
    return root_normalise(vectors) if settings.normalize else vectors


def root_normalise(vectors: Floats) -> Floats:
    """(N, D) -> (N, D): the signed square root, scaled to unit length."""
    roots = np.abs(vectors)
    roots *= roots.sum(axis=1, keepdims=True)
    roots += 1e-36  # so that a zero stays zero
    return np.divide(vectors, np.sqrt(roots, out=roots), out=roots)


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
