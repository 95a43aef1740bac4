"""A low-rank subspace for each class, which says how much a vector looks like that class at all.

An SVM only weighs classes against each other; a foreign word can be far from its rivals and still
unlike the winner. Shapes: N vectors of D dimensions, C classes, rank R.
"""

import numpy as np

from digitkern.base.arrays import Floats

RANK = 32


def directions(gram: Floats) -> Floats:
    """From the inner products of N vectors, (N, N) -> (R, N): the mixtures of them that are their
    principal directions, of unit length. Missing directions are zero."""
    values, vectors = np.linalg.eigh(gram)
    values, vectors = values[::-1][:RANK], vectors[:, ::-1][:, :RANK]
    real = values > 1e-4 * values[:1]
    mixtures = np.zeros((RANK, len(gram)), np.float32)
    mixtures[: real.sum()] = (vectors[:, real] / np.sqrt(values[real])).T
    return mixtures


def familiarity(vectors: Floats, bases: Floats) -> Floats:
    """(N, D), (C, R, D) -> (N, C): the cosine of the angle to each class's subspace."""
    classes, rank, width = bases.shape
    projections = (vectors @ bases.reshape(-1, width).T).reshape(len(vectors), classes, rank)
    lengths = np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-20)
    cosines: Floats = np.linalg.norm(projections, axis=2) / lengths
    return cosines
