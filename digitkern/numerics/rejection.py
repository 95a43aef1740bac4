"""Refusing sounds that are no word, and words that are not in the vocabulary.

Scores are (..., C + 1): one for each of C words, and last that of the class of made-up sounds.
"""

from typing import NamedTuple

import numpy as np

from digitkern.base.arrays import Floats

WORD_WEIGHT = 0.6
# On an encoder's frames, with a few training voices, a stranger's word scores well for its own
# class. A low score then says more about a real bark than the made-up sounds' class does, and real
# sounds are further from made-up ones than strangers are from the training speakers.
_ENCODER_WORD_WEIGHT, _ENCODER_ODDS, _ENOUGH_VOICES = 2.0, 1.5, 4
_SOUND_WEIGHT = 0.3
_LOST_WORDS = 0.01
_PASSED_SOUNDS = (0.02, 0.07)  # with very many training speakers, and with one
_LEAST_SLOPE, _LEAST_VARIANCE = 1.0, 1e-2


class NoWordRule(NamedTuple):
    """A logistic function of `no_word_score`, which is 1/2 at the threshold."""

    threshold: float
    slope: float
    word_weight: float


def no_word_score(scores: Floats, word_weight: float = WORD_WEIGHT) -> Floats:
    """(..., C + 1) -> (...): high for a sound that is no word.

    The best word usually counts only in part, as a stranger's words score low for their class too.
    """
    return np.asarray(scores[..., -1] - word_weight * scores[..., :-1].max(axis=-1))


def word_scores(scores: Floats) -> Floats:
    """(..., C + 1) -> (..., C): all low for a word that is not in the vocabulary.

    The made-up sounds act as a background model, which takes out what any sound would score.
    """
    return scores[..., :-1] - _SOUND_WEIGHT * scores[..., -1:]


def fit_no_word(words: Floats, sounds: Floats, speakers: int, wide: bool = False) -> NoWordRule:
    """From the held-out scores of words, (N, C + 1), and of made-up sounds, (M, C + 1).

    The threshold lets a small share of the sounds pass. It is set by them because the words of a
    few `speakers` say little about a stranger's, and the fewer they are, the more room it leaves.
    It rises further if it would refuse the words themselves, as when they are tones or noises.

    The slope is that of linear discriminant analysis, which stays finite when nothing overlaps.
    """
    trusted = wide and speakers >= _ENOUGH_VOICES
    word_weight, odds = (_ENCODER_WORD_WEIGHT, _ENCODER_ODDS) if trusted else (WORD_WEIGHT, 0)
    own, other = no_word_score(words, word_weight), no_word_score(sounds, word_weight)
    passed = max(_PASSED_SOUNDS[0], _PASSED_SOUNDS[1] / speakers**0.5)
    variance = max((own.var() + other.var()) / 2, _LEAST_VARIANCE)
    slope = max((other.mean() - own.mean()) / variance, _LEAST_SLOPE)
    threshold = max(np.quantile(other, passed) - odds / slope, np.quantile(own, 1 - _LOST_WORDS))
    return NoWordRule(float(threshold), float(slope), word_weight)


def no_word_log_odds(scores: Floats, rule: NoWordRule) -> Floats:
    """(..., C + 1) -> (...)."""
    return rule.slope * (
        no_word_score(scores, rule.word_weight).astype(np.float64) - rule.threshold
    )
