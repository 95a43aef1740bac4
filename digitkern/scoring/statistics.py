"""Intervals, tests of significance, and measures of confidences."""

import numpy as np

from digitkern.base.arrays import Bools, Floats, Ints

_Z = 1.959963984540054  # 95%
_DRAWS = 10_000


def wilson_interval(correct: int, total: int) -> tuple[float, float]:
    """95%, taking recordings to be independent."""
    centre = (correct + _Z**2 / 2) / (total + _Z**2)
    radius = _Z * (correct * (total - correct) / total + _Z**2 / 4) ** 0.5 / (total + _Z**2)
    return max(0.0, centre - radius), min(1.0, centre + radius)


def speaker_interval(correct: Ints, totals: Ints) -> tuple[float, float]:
    """95%, by drawing whole speakers with replacement. The arrays hold each speaker's counts."""
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(totals), size=(100, len(totals))) for _ in range(20))
    shares = np.concatenate([correct[d].sum(axis=1) / totals[d].sum(axis=1) for d in draws])
    shares.sort()
    return float(shares[len(shares) // 40]), float(shares[-1 - len(shares) // 40])


def mcnemar(only_first: int, only_second: int) -> float:
    """The exact two-sided p-value, from the recordings that just one system got right."""
    import scipy.special

    fewer, total = min(only_first, only_second), only_first + only_second
    return min(1.0, 2 * float(scipy.special.bdtr(fewer, total, 0.5)))


def sign_flip_test(differences: Ints) -> float:
    """The two-sided p-value of a sum of speakers' differences, were each sign a coin's toss."""
    count = len(differences)
    if 2**count <= _DRAWS:
        flips = np.arange(2**count)[:, None] >> np.arange(count) & 1
    else:
        flips = np.random.default_rng(0).integers(2, size=(_DRAWS, count), dtype=np.int8)
        flips[0] = 0
    return float((np.abs((1 - 2 * flips) @ differences) >= abs(differences.sum())).mean())


def calibration_error(confidences: Floats, correct: Bools, bins: int = 10) -> float:
    """The expected calibration error, over bins of equal width."""
    places = np.minimum((confidences * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(places, confidences - correct)).sum() / len(correct))


def error_against_rejection(scores: Floats, correct: Bools) -> tuple[Floats, Floats]:
    """As the lowest scores are rejected one by one: the share rejected, and the rest's error."""
    wrong = ~correct[np.argsort(-scores, kind="stable")]
    kept = np.arange(1, len(wrong) + 1)
    return (1 - kept / len(wrong))[::-1], (wrong.cumsum() / kept)[::-1]
