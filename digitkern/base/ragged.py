"""Several sequences end to end in one array, so that one numpy call serves them all.

A sequence's result must not depend on its neighbours, to the last bit. Elementwise operations,
`sum` and the reductions here keep to that. BLAS rounds a row by its place in the matrix, so each
sequence has a matrix product of its own.

Shapes: N sequences, with T rows in all.
"""

from collections.abc import Callable, Iterable, Sequence, Sized
from itertools import accumulate, pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from digitkern.base.arrays import Floats, Ints

Array = TypeVar("Array", bound=NDArray[Any])


class Ragged:
    """Where the sequences lie. None of them may be empty."""

    def __init__(self, sequences: Iterable[Sized]) -> None:
        edges = [0, *accumulate(map(len, sequences))]
        self.slices = [slice(*pair) for pair in pairwise(edges)]
        self.total = edges[-1]
        self.starts, self.ends = np.array(edges[:-1], int), np.array(edges[1:], int)
        self.lengths = self.ends - self.starts

    def split(self, rows: Array) -> list[Array]:
        return [rows[own] for own in self.slices]  # type: ignore[misc]

    def apply(self, function: Callable[[Floats], Floats], rows: Floats) -> Floats:
        """`function` on each sequence by itself. Like matmul, it must take a stack of them too."""
        if self.total == len(self.slices):
            return function(rows[:, None])[:, 0]
        return np.concatenate([function(rows[own]) for own in self.slices])

    def spread(self, values: Array) -> Array:
        """(N, ...) -> (T, ...): each sequence's value, in each of its rows."""
        return values.repeat(self.lengths, axis=0)  # type: ignore[return-value]

    def max(self, rows: Floats) -> Floats:
        """(T, ...) -> (N, ...)."""
        return np.maximum.reduceat(rows, self.starts)

    def sum(self, rows: NDArray[Any]) -> NDArray[Any]:
        """(T, ...) -> (N, ...)."""
        return np.add.reduceat(rows, self.starts)

    def neighbours(self, reach: int) -> Ints:
        """(2 reach + 1, T): the rows around each row, with its sequence's ends repeated."""
        rows = np.arange(self.total) + np.arange(-reach, reach + 1)[:, None]
        np.maximum(rows, self.spread(self.starts), out=rows)
        np.minimum(rows, self.spread(self.ends - 1), out=rows)
        return rows


def products(sequences: Sequence[Floats], matrix: Floats) -> Floats:
    """Each sequence times the matrix, end to end."""
    return np.concatenate([sequence.dot(matrix) for sequence in sequences])
