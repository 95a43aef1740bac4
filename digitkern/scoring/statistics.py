"""Intervals, tests of significance, and measures of confidences."""

from collections.abc import Sequence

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
    """The two-sided p-value of a sum of paired differences, were each sign a coin's toss."""
    sizes = np.abs(differences[differences != 0])
    if 2 ** len(sizes) <= _DRAWS:
        sums = (1 - 2 * (np.arange(2 ** len(sizes))[:, None] >> np.arange(len(sizes)) & 1)) @ sizes
    else:  # differences of one size are tossed together, so their number costs nothing
        rng, sums = np.random.default_rng(0), np.zeros(_DRAWS, int)
        for size, count in zip(*np.unique(sizes, return_counts=True), strict=True):
            sums += size * (2 * rng.binomial(count, 0.5, _DRAWS) - count)
        sums[0] = differences.sum()
    return float((np.abs(sums) >= abs(differences.sum())).mean())


def welch_test(first: Ints, second: Ints) -> float | None:
    """The two-sided p-value for equal means; None without two values a side and some spread."""
    import scipy.special

    sizes = np.array([len(first), len(second)])
    if sizes.min() < 2 or not (np.ptp(first) or np.ptp(second)):
        return None
    variances = np.array([first.var(ddof=1), second.var(ddof=1)]) / sizes
    freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
    t = abs(first.mean() - second.mean()) / variances.sum() ** 0.5
    return 2 * float(scipy.special.stdtr(freedom, -t))


def mean_and_spread(values: Sequence[float]) -> tuple[float, float | None]:
    """The spread is the sample standard deviation, which one value does not have."""
    return float(np.mean(values)), float(np.std(values, ddof=1)) if len(values) > 1 else None


def calibration_error(confidences: Floats, correct: Bools, bins: int = 10) -> float:
    """The expected calibration error, over bins of equal width."""
    places = np.minimum((confidences * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(places, confidences - correct)).sum() / len(correct))


def error_against_rejection(scores: Floats, correct: Bools) -> tuple[Floats, Floats]:
    """As the lowest scores are rejected one by one: the share rejected, and the rest's error."""
    wrong = ~correct[np.argsort(-scores, kind="stable")]
    kept = np.arange(1, len(wrong) + 1)
    return (1 - kept / len(wrong))[::-1], (wrong.cumsum() / kept)[::-1]
