"""Which of an utterance's words are outside the vocabulary, as in "my pin is ..., thank you".

The answer is one unbroken run of words, and what is said before and after it is foreign. Known
words score around a level that the voice and the noise set, which is not known; foreign ones score
lower. Every run and every level is weighed, so the words are judged by each other, and with no
regard to how many were asked for.

Scores are in spreads above the typical one. Shapes: K words, L levels.
"""

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.frontend.thresholds import ChatterThresholds

_LEVELS = np.linspace(-3, 1.5, 10)
_USUAL, _LEVEL_SPREAD, _DEGREES = 0.3, 0.7, 4  # of Student's t
_EXTREMES = -5, 3  # a score beyond these says no more


def slope(chatter: ChatterThresholds) -> float:
    """The nats by which a word that scores a spread lower is likelier to be foreign."""
    return (_USUAL - chatter.level) / chatter.deviation**2


def log_odds(scores: Floats, chatter: ChatterThresholds) -> Floats:
    """(K,) -> (K,): that each word is foreign."""
    scores = np.clip(scores, *_EXTREMES)[:, None]
    lower = np.minimum(chatter.level, _LEVELS - chatter.below)
    known, foreign = (-0.5 * ((scores - at) / chatter.deviation) ** 2 for at in (_LEVELS, lower))
    inside = np.logaddexp(known, foreign + chatter.within)
    level = -(_DEGREES + 1) / 2 * np.log1p(((_LEVELS - _USUAL) / _LEVEL_SPREAD) ** 2 / _DEGREES)

    # Against all words being foreign, the run from i to j scores opens[i] + closes[j], (K, L).
    closes = np.cumsum(inside - foreign, axis=0)
    opens = inside - foreign - closes
    base = foreign.sum(axis=0) + level
    opened, closed = _up_to(opens) + base + chatter.around, _from(closes)
    starting, ending = opens + closed + base + chatter.around, opened + closes
    never = np.full((1, len(_LEVELS)), -np.inf)
    outside = np.logaddexp(
        np.vstack([_from(starting)[1:], never]), np.vstack([never, _up_to(ending)[:-1]])
    )
    in_run = np.logaddexp(opened + closed, base + closes[-1]) - inside
    ways = np.logaddexp(outside, in_run + foreign + chatter.within), in_run + known
    return np.asarray(np.subtract(*np.logaddexp.reduce(ways, axis=2)))


def _up_to(logs: Floats) -> Floats:
    """Each row's log sum with those before it."""
    return np.logaddexp.accumulate(logs, axis=0)


def _from(logs: Floats) -> Floats:
    return _up_to(logs[::-1])[::-1]
