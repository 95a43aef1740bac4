"""Finds the speech in a recording of one word, among noise, clicks and breaths.

The word's core is its loud, sustained, voiced sound. Weaker sound counts only where it adjoins the
core, and only for as long as a consonant lasts.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.base.ragged import Ragged
from digitkern.frontend.activity import ActivityDetector, Stretch, stretches_of_each
from digitkern.frontend.thresholds import EndpointThresholds, power_ratio


class Endpoints(NamedTuple):
    frames: slice
    contrast: float  # the word's sustained ratio to the background; 0 if there is no word at all
    pause: float  # the longest gap between syllables anywhere in the recording, in seconds


def find_endpoints(
    spectra: Sequence[Floats], detector: ActivityDetector, limits: EndpointThresholds
) -> list[Endpoints]:
    """From each recording's spectra, (T, B)."""
    if not spectra:
        return []
    shift, parts = detector.shift, Ragged(spectra)
    levels, ratios = detector.measure(spectra)
    held = detector.sustained(levels, parts)
    contrasts = np.maximum(1, parts.max(detector.sustained(ratios, parts))).tolist()
    for place in (parts.max(held) == 0).nonzero()[0]:
        own = parts.slices[place]
        levels[own] = detector.swell(spectra[place])
        held[own] = detector.sustained(levels[own])
    peaks = parts.spread(parts.max(held))
    loud = held > peaks * power_ratio(limits.core)
    louds = stretches_of_each(loud, parts, limits.core_gap / shift)
    cores = [
        _core(*each, detector, limits)
        for each in zip(spectra, parts.split(held), louds, strict=True)
    ]

    reaches = [-round(limits.onset / shift), round(limits.tail / shift)]
    bounds = np.array([core for core, _ in cores]) + reaches + parts.starts[:, None]
    (first, last), frames = parts.spread(bounds).T, np.arange(parts.total)
    audible = (levels > peaks * power_ratio(limits.weak)) & (first <= frames) & (frames < last)
    weaks = stretches_of_each(audible, parts, limits.weak_gap / shift)
    margin, found = round(limits.margin / shift), []
    for power, sounds, (core, pause), weak, contrast in zip(
        spectra, louds, cores, weaks, contrasts, strict=True
    ):
        start, end = _reach(core, weak, 0)
        if not sounds:  # a closely trimmed word has no background to rise above
            short = len(power) * shift < limits.trimmed
            contrast *= short and detector.is_voiced(power, power.sum(axis=1))
        word = slice(max(0, start - margin), min(len(power), end + margin))
        found.append(Endpoints(word, contrast, pause))
    return found


def _core(
    power: Floats,
    held: Floats,
    loud: list[Stretch],
    detector: ActivityDetector,
    limits: EndpointThresholds,
) -> tuple[Stretch, float]:
    """The word's core among the `loud` stretches, and the longest pause between syllables."""
    if len(loud) < 2:
        return loud[0] if loud else (0, len(power)), 0.0
    shift, peak = detector.shift, float(held.max())
    stressed, deep = peak * power_ratio(limits.stressed), peak * power_ratio(limits.deep)
    voiced = [
        (a, b)
        for a, b in loud
        if detector.is_voiced(power[a:b], held[a:b])
        or (held[a:b].max() > deep and detector.is_low(power[a:b]))
    ]
    syllables = [
        (a, b)
        for a, b in voiced
        if (b - a) * shift >= limits.syllable and held[a:b].max() > stressed
    ]
    pause = shift * max((b[0] - a[1] for a, b in pairwise(syllables)), default=0)
    core = _strongest(voiced or loud, held, limits.closure / shift)
    if limits.keep_all:
        core = _reach(core, syllables, len(power))
    return _reach(core, loud, limits.before_hiss / shift), pause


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
