"""How alike one voice's takes of a word are, and its takes of different words."""

import numpy as np

from digitkern.base.arrays import Ints, Rows, take
from digitkern.data.index import Index
from digitkern.numerics.kernels import unit_length

_PAIRS = 20, 200  # the fewest and the most of each kind
_LEAST_GAP = 0.1


def usual_cosines(rows: Rows, index: Index, order: Ints) -> tuple[float, float]:
    """The median cosine within a word and between words, from the first rows in `order`.

    Both are 0 if too few speakers are known, or if these vectors do not tell the two apart.
    """
    same: list[tuple[int, int]] = []
    other: list[tuple[int, int]] = []
    last_take: dict[tuple[str, str], int] = {}
    last_word: dict[str, tuple[int, str]] = {}
    columns = order, index.speakers[order], index.labels[order]
    for row, speaker, label in zip(*(column.tolist() for column in columns), strict=True):
        if min(len(same), len(other)) >= _PAIRS[1]:
            break
        if not speaker:
            continue
        if (before := last_take.get((speaker, label))) is not None:
            same.append((before, row))
        if (word := last_word.get(speaker)) and word[1] != label:
            other.append((word[0], row))
        last_take[speaker, label], last_word[speaker] = row, (row, label)
    if min(len(same), len(other)) < _PAIRS[0]:
        return 0.0, 0.0
    within, between = (_median_cosine(rows, pairs[: _PAIRS[1]]) for pairs in (same, other))
    return (within, between) if within - between >= _LEAST_GAP else (0.0, 0.0)


def _median_cosine(rows: Rows, pairs: list[tuple[int, int]]) -> float:
    first, second = (unit_length(take(rows, chosen)) for chosen in np.transpose(pairs))
    return float(np.median(np.vecdot(first, second)))
