"""A low-rank subspace for each class, which says how much a vector looks like that class at all.

An SVM only weighs classes against each other; a foreign word can be far from its rivals and still
unlike the winner. Shapes: N vectors of D dimensions, C classes, rank R.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from digitkern.base.arrays import Floats, Ints, Rows, take
from digitkern.base.parallel import in_threads
from digitkern.numerics.kernels import unit_length

RANK, LOW_RANK = 32, 10
_EXAMPLES = 256  # of each class
_SKETCH = 1.5  # times the directions wanted, which subspace iteration follows
_LEADING = 6  # directions that give a rough cosine
_SHORT_LIST = 12  # classes whose cosines are then completed
_DIRECTIONS = 512  # for each fold, of the classes that are fitted before any is tested
_BLOCK = 512  # vectors that are tested together


def directions(gram: Floats, rank: int = RANK, rough: bool = False) -> Floats:
    """From the inner products of N vectors, (N, N) -> (up to R, N): the mixtures of them that are
    their principal directions, of unit length. Rough ones come from subspace iteration."""
    if rough and len(gram) > 2 * (sketch := round(_SKETCH * rank)):
        gram = gram.astype(np.float64)
        span = gram[:, :sketch]
        for _ in range(2):
            span = np.linalg.qr(gram @ (gram @ (gram @ span)))[0]
        values, vectors = np.linalg.eigh(span.T @ gram @ span)
        vectors = span @ vectors
    else:
        values, vectors = np.linalg.eigh(gram)
    values, vectors = values[::-1][:rank], vectors[:, ::-1][:, :rank]
    real = values > 1e-4 * values[:1]
    mixtures: Floats = (vectors[:, real] / np.sqrt(values[real])).T.astype(np.float32)
    return mixtures


def completed(basis: Floats, common: Floats) -> Floats:
    """Orthonormal directions, (K, D), made up to R from the first of `common`, (R, D).

    A cosine grows with the rank, so a class with few vectors would otherwise lose to every large
    one. It borrows the directions along which all the vectors vary.
    """
    extra = common[: max(0, len(common) - len(basis))]
    if not len(extra):
        return basis
    extra = extra - (extra @ basis.T) @ basis
    values, vectors = np.linalg.eigh(extra @ extra.T)
    real = values > 1e-3
    return np.concatenate([basis, (vectors[:, real] / np.sqrt(values[real])).T @ extra])


def fit_subspaces(
    rows: Rows,
    classes: Ints,
    order: Ints,
    folds: Ints,
    judged: Sequence[Ints],
    jobs: int,
    largest: int = -1,
    rank: int = RANK,
) -> tuple[Floats, list[Floats]]:
    """The bases, (C, R, D), of the first vectors of each class in `order`, a shuffle of the rows.

    The class `largest` is more varied than a word, and gets more of them.

    Also, for each fold f, the cosines of the rows `judged[f]` to subspaces fitted without that
    fold, (len(judged[f]), C). R is less than `rank` if every class has fewer vectors than that.
    """
    shuffled = classes[order]
    examples = [
        order[shuffled == label][: _EXAMPLES * (3 if label == largest else 1)]
        for label in range(shuffled.max() + 1)
    ]
    omitted = [-1, *range(len(judged))]  # no fold is -1, so the first subspaces have every vector
    sizes = [[np.count_nonzero(folds[chosen] != f) for chosen in examples] for f in omitted]
    ranks = np.minimum(sizes, rank)

    def fit(chosen: Ints) -> list[Floats]:
        return _bases_without(take(rows, chosen), folds[chosen], omitted, rank)

    uneven = ranks.min(axis=1) < ranks.max(axis=1)
    pooled = fit(order[: _EXAMPLES if uneven.any() else 0])
    common = [basis[:most] for basis, most in zip(pooled, ranks.max(axis=1), strict=True)]
    bases = np.zeros((len(examples), ranks.max(), rows.shape[1]), np.float32)
    held_out = [np.zeros((len(chosen), len(examples)), np.float32) for chosen in judged]

    def fit_class(label: int) -> list[Floats]:
        whole, *by_fold = map(completed, fit(examples[label]), common)
        bases[label, : len(whole)] = whole
        return by_fold

    every = range(len(examples))[::-1]  # the largest class is the last, and must not start last
    size = max(1, _DIRECTIONS // bases.shape[1])
    for labels in (every[at : at + size] for at in range(0, len(every), size)):
        tasks = list(zip(judged, *in_threads(fit_class, labels, jobs), strict=True))
        found = in_threads(lambda task: _cosines(rows, task[0], task[1:]), tasks, jobs)
        for own, cosines in zip(held_out, found, strict=True):
            own[:, labels] = cosines
    return bases, held_out


def _cosines(rows: Rows, chosen: Ints, bases: Sequence[Floats]) -> Floats:
    """Of the `chosen` rows, (N,), to each of C bases, (up to R, D) -> (N, C)."""
    joined = np.concatenate(bases)
    cosines = np.empty((len(chosen), len(bases)), np.float32)
    for first in range(0, len(chosen), _BLOCK):
        projections = joined @ unit_length(take(rows, chosen[first : first + _BLOCK])).T
        lengths = [np.linalg.norm(part, axis=0) for part in _split_like(projections, bases)]
        cosines[first : first + _BLOCK] = np.transpose(lengths)
    return cosines


class Subspaces:
    """Bases in whole numbers, whose products with vectors are exact.

    All the vectors can therefore share a matrix product, which is several times quicker than one
    for each, and still no vector's cosines depend on the others. They are right to about 0.0005.
    """

    def __init__(self, bases: Sequence[Floats]) -> None:
        """From each class's basis, (R, D)."""
        each = np.dtype((np.float32, bases[0].shape))
        self._bases: Floats = np.fromiter(map(_in_whole_numbers, bases), each, len(bases))

    def __len__(self) -> int:
        return len(self._bases)

    @cached_property
    def _leading(self) -> Floats:
        return self._bases[:, :_LEADING].copy()

    def cosines(self, vectors: Floats, odds: Floats | None = None) -> Floats:
        """(N, D) -> (N, C): the cosine of the angle to each class's subspace.

        `odds`, (N, C), are what will be added to the cosines to rank the classes. If they are given
        and the classes are many, those that are far behind get only an estimate.
        """
        classes, rank, width = self._bases.shape
        lengths = np.maximum(np.sqrt(np.vecdot(vectors, vectors)), 1e-20)
        whole, unit = _in_whole_numbers(vectors, lengths[:, None]), _whole_length(width) ** 2
        if odds is None or classes <= 2 * _SHORT_LIST or rank <= 2 * _LEADING:
            return np.asarray(np.sqrt(_squared_projections(whole, self._bases)) / unit)
        rough = _squared_projections(whole, self._leading)
        best = np.argsort(-(odds + np.sqrt(rough) / unit), kind="stable")[:, :_SHORT_LIST]
        rest = np.empty(best.shape, np.float32)
        for label in set(best.ravel().tolist()):
            rows, places = (best == label).nonzero()
            others = self._bases[label : label + 1, _LEADING:]
            rest[rows, places] = _squared_projections(whole[rows], others)[:, 0]
        gains = rest.min(axis=1, keepdims=True).repeat(classes, axis=1)
        np.put_along_axis(gains, best, rest, axis=1)
        return np.asarray(np.sqrt(rough + gains) / unit)


def _squared_projections(vectors: Floats, bases: Floats) -> Floats:
    """(N, D), (C, R, D) -> (N, C)."""
    classes, rank, width = bases.shape
    projections = (vectors @ bases.reshape(-1, width).T).reshape(len(vectors), classes, rank)
    return np.asarray(np.vecdot(projections, projections))


def _in_whole_numbers(vectors: Floats, lengths: Floats | float = 1.0) -> Floats:
    """(..., D), of these lengths, scaled to nearly 2¹² and rounded. By Cauchy and Schwarz, no part
    of an inner product of two then passes 2²⁴, so float32 sums it exactly in any order."""
    scaled = vectors * (_whole_length(vectors.shape[-1]) / lengths)
    return np.asarray(np.rint(scaled, out=scaled))


def _whole_length(width: int) -> float:
    """Leaves room for what rounding may add to a length."""
    return float(2**12 - 1 - width**0.5 / 2)


def _bases_without(vectors: Floats, folds: Ints, omitted: Sequence[int], rank: int) -> list[Floats]:
    """The principal directions of `vectors`, (N, D), without each of the `omitted` folds in turn.
    Only the first are exact, and those only of a word's vectors."""
    gram = vectors @ vectors.T
    mixtures: list[Floats] = []
    for fold in omitted:
        kept = folds != fold
        found = directions(gram[np.ix_(kept, kept)], rank, bool(mixtures) or len(gram) > _EXAMPLES)
        mixtures.append(np.zeros((len(found), len(kept)), np.float32))
        mixtures[-1][:, kept] = found
    return _split_like(np.concatenate(mixtures) @ vectors, mixtures)


def _split_like(joined: Floats, parts: Sequence[Floats]) -> list[Floats]:
    return np.split(joined, np.cumsum([len(part) for part in parts[:-1]], dtype=int))
