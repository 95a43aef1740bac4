"""Array types, and block-wise reading of matrices that may be larger than memory."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

_BLOCK_VALUES = 1 << 21
CACHED_VALUES = 1 << 27


class Rows(Protocol):
    """A float32 matrix that is read by slices of rows: an array, or a dataset on disk."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: slice, /) -> Floats: ...


def block_slices(rows: Rows, most: int = 4096) -> Iterator[slice]:
    """Slices that cover `rows` in blocks of a few megabytes and at most `most` rows."""
    count, width = rows.shape
    step = max(1, min(most, _BLOCK_VALUES // width))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def cached(rows: Rows) -> Rows:
    """The rows in memory if they are few, as picking single rows from a file is slow."""
    return rows[0 : rows.shape[0]] if rows.shape[0] * rows.shape[1] <= CACHED_VALUES else rows


def take(rows: Rows, indices: Ints) -> Floats:
    """The chosen rows, (len(indices), D)."""
    if isinstance(rows, np.ndarray):
        return rows[indices]
    if hasattr(rows, "pick"):  # it has a quicker way
        return np.asarray(rows.pick(indices))
    chosen = np.empty((len(indices), rows.shape[1]), np.float32)
    for place, index in enumerate(indices.tolist()):
        chosen[place] = rows[index : index + 1]
    return chosen


def starts_of(lengths: Ints) -> Ints:
    """Where each of some stretches starts, if they lie end to end."""
    return np.cumsum(lengths) - lengths
