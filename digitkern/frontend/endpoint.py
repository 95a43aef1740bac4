"""Finds the speech in a recording of one word, among noise, clicks and breaths.

The word's core is its loud, sustained, voiced sound. Weaker sound counts only where it adjoins the
core, and only for as long as a consonant lasts.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.frontend.activity import ActivityDetector, Stretch, stretches
from digitkern.frontend.thresholds import EndpointThresholds, power_ratio


class Endpoints(NamedTuple):
    frames: slice
    contrast: float  # the word's sustained ratio to the background; 0 if there is no word at all
    pause: float  # the longest gap between syllables anywhere in the recording, in seconds


def find_endpoints(
    power: Floats, detector: ActivityDetector, limits: EndpointThresholds
) -> Endpoints:
    """From spectra, (T, B)."""
    shift = detector.shift
    levels, contrasts = detector.measure(power)
    held = detector.sustained(levels)
    contrast = max(1.0, float(detector.sustained(contrasts).max()))
    if not held.any():
        levels = detector.swell(power)
        held = detector.sustained(levels)
    if not (peak := float(held.max())):
        # A closely trimmed word has no background to rise above.
        short = len(levels) * shift < limits.trimmed
        trimmed = short and detector.is_voiced(power, power.sum(axis=1))
        return Endpoints(slice(0, len(levels)), contrast * trimmed, 0.0)
    loud = stretches(held > peak * power_ratio(limits.core), limits.core_gap / shift)
    (start, end), pause = loud[0], 0.0
    if len(loud) > 1:
        voiced = [(a, b) for a, b in loud if detector.is_voiced(power[a:b], held[a:b])]
        syllables = [
            (a, b)
            for a, b in voiced
            if (b - a) * shift >= limits.syllable
            and held[a:b].max() > peak * power_ratio(limits.stressed)
        ]
        pause = shift * max((b[0] - a[1] for a, b in pairwise(syllables)), default=0)
        core = _strongest(voiced or loud, held, limits.closure / shift)
        if limits.keep_all:
            core = _reach(core, syllables, len(levels))
        start, end = _reach(core, loud, limits.before_hiss / shift)

    first, last = max(0, start - round(limits.onset / shift)), end + round(limits.tail / shift)
    audible = levels[first:last] > peak * power_ratio(limits.weak)
    start, end = _reach(
        (start - first, end - first), stretches(audible, limits.weak_gap / shift), 0
    )
    margin = round(limits.margin / shift)
    frames = slice(max(0, first + start - margin), min(len(levels), first + end + margin))
    return Endpoints(frames, contrast, pause)


def _strongest(pieces: list[Stretch], levels: Floats, gap: float) -> Stretch:
    """Of the groups of pieces that are no more than `gap` apart, the one with the most sound."""
    groups = [[pieces[0]]]
    for piece in pieces[1:]:
        if piece[0] - groups[-1][-1][1] > gap:
            groups.append([])
        groups[-1].append(piece)
    best = max(groups, key=lambda group: sum(np.sqrt(levels[a:b]).sum() for a, b in group))
    return best[0][0], best[-1][1]


def _reach(span: Stretch, pieces: list[Stretch], gap: float) -> Stretch:
    """The span, widened over the pieces that come within `gap` of it."""
    near = [span, *((a, b) for a, b in pieces if b >= span[0] - gap and a <= span[1] + gap)]
    return min(a for a, _ in near), max(b for _, b in near)
