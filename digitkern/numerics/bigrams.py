"""Which words follow which, as far as that is true of strings that were not counted.

Shapes: W words.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from digitkern.base.arrays import Floats

_STRENGTHS = 2.0 ** np.arange(11)  # how many pairs the words' plain frequencies may count for
_LEAST_GAIN = 0.1  # nats a pair; less may be chance, and is not worth leaning on
_SURE = 3.0  # standard errors by which the gain must pass that


def log_ratios(texts: Iterable[Sequence[int]], words: int) -> Floats:
    """(W, W): log P(column | row before it) - log P(column), from transcripts.

    Each row's counts are smoothed toward the plain frequencies, by as much as best predicts each
    distinct transcript from the others. So random digits give all zeros, even if every speaker was
    given the same list of them to read.
    """
    distinct = [list(pairwise(text)) for text in sorted(set(map(tuple, texts)))]
    counts, own = np.zeros((words, words)), []
    for pairs in distinct:
        both = Counter(pairs)
        firsts, seconds = Counter(a for a, _ in pairs), Counter(b for _, b in pairs)
        own += [(a, b, both[a, b], firsts[a], seconds[b], len(pairs)) for a, b in pairs]
    if not own:
        return counts
    first, second, of_pair, of_first, of_second, of_all = np.transpose(own)
    np.add.at(counts, (first, second), 1)
    before, after = counts.sum(axis=1), counts.sum(axis=0) + 1

    def ratios(pair: Floats, row: Floats, share: Floats, strength: float) -> Floats:
        return np.log((pair / share + strength) / (row + strength))

    shares = (after[second] - of_second) / (after.sum() - of_all)
    others = counts[first, second] - of_pair, before[first] - of_first, shares
    strength = max(_STRENGTHS.tolist(), key=lambda each: ratios(*others, each).sum())
    gains = ratios(*others, strength)
    if gains.mean() - _SURE * gains.std() / len(gains) ** 0.5 <= _LEAST_GAIN:
        return np.zeros_like(counts)
    return ratios(counts, before[:, None], after / after.sum(), strength)
