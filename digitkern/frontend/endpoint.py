"""Finds the word in a recording, among noise, clicks and breaths.

The word's core is its loud, sustained, voiced sound. Weaker sound counts only where it adjoins the
core, and only for as long as a consonant lasts. Times are in seconds.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.base.settings import FeatureSettings
from digitkern.frontend.activity import Run, is_voiced, measure, runs, sustained, swell

_CORE = 10 ** (-21 / 10)  # of the peak
_STRESSED = 10 ** (-14 / 10)
_WEAK = 10 ** (-33 / 10)
_LONGEST_CLOSURE = 0.42  # between two vowels of one word, as in a doubled stop
_BEFORE_HISS = 0.2  # between a vowel and a loud consonant, as in "six"
_WEAK_GAP = 0.08
_ONSET, _TAIL = 0.22, 0.26  # how far weak sound may reach from the core
_MARGIN = 0.03
_SYLLABLE = 0.06
_TRIMMED = 0.5


class Word(NamedTuple):
    frames: slice
    contrast: float  # its sustained ratio to the background; 0 if there is no word at all
    pause: float  # the longest gap between syllables anywhere in the recording


def find_word(power: Floats, bands: Floats, weights: Floats, settings: FeatureSettings) -> Word:
    """From spectra, (T, B), mel energies, (T, M), and the bands' weights in loudness, (M,)."""
    shift = settings.shift_seconds
    levels, contrasts = measure(bands, weights, shift)
    held, contrast = sustained(levels, shift), max(1.0, float(sustained(contrasts, shift).max()))
    if not held.any():
        levels = swell(bands, weights, shift)
        held = sustained(levels, shift)
    if not (peak := float(held.max())):
        # A closely trimmed word has no background to rise above.
        trimmed = len(levels) * shift < _TRIMMED and is_voiced(power, power.sum(axis=1), settings)
        return Word(slice(0, len(levels)), contrast * trimmed, 0.0)
    loud = runs(held > peak * _CORE, 0.02 / shift)
    (start, end), pause = loud[0], 0.0
    if len(loud) > 1:
        voiced = [(a, b) for a, b in loud if is_voiced(power[a:b], held[a:b], settings)]
        start, end = _strongest(voiced or loud, held, _LONGEST_CLOSURE / shift)
        start, end = _reach((start, end), loud, _BEFORE_HISS / shift)
        stressed = [(a, b) for a, b in voiced if held[a:b].max() > peak * _STRESSED]
        pause = _longest_pause(stressed, shift)

    first, last = max(0, start - round(_ONSET / shift)), end + round(_TAIL / shift)
    weak = runs(levels[first:last] > peak * _WEAK, _WEAK_GAP / shift)
    start, end = _reach((start - first, end - first), weak, 0)
    margin = round(_MARGIN / shift)
    frames = slice(max(0, first + start - margin), min(len(levels), first + end + margin))
    return Word(frames, contrast, pause)


def _strongest(pieces: list[Run], levels: Floats, gap: float) -> Run:
    """Of the groups of pieces that are no more than `gap` apart, the one with the most sound."""
    groups = [[pieces[0]]]
    for piece in pieces[1:]:
        if piece[0] - groups[-1][-1][1] > gap:
            groups.append([])
        groups[-1].append(piece)
    best = max(groups, key=lambda group: sum(np.sqrt(levels[a:b]).sum() for a, b in group))
    return best[0][0], best[-1][1]


def _reach(span: Run, pieces: list[Run], gap: float) -> Run:
    """The span, widened over the pieces that come within `gap` of it."""
    near = [span, *((a, b) for a, b in pieces if b >= span[0] - gap and a <= span[1] + gap)]
    return min(a for a, _ in near), max(b for _, b in near)


def _longest_pause(voiced: list[Run], shift: float) -> float:
    syllables = [(a, b) for a, b in voiced if (b - a) * shift >= _SYLLABLE]
    return shift * max((after[0] - before[1] for before, after in pairwise(syllables)), default=0)
