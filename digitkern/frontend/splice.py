"""Strings made up from isolated words, from which a model learns words in a row, and silence."""

from collections.abc import Sequence

import numpy as np

from digitkern.base.arrays import Floats

_FLUENT_CHANCE = 0.6  # that a word runs straight into the next
_PAUSE = (0.03, 0.3)  # seconds
_SPEED = (1.0, 1.7)  # words in a string are said faster than alone
_EDGE_DB = (-40, -25)  # from the word's peak: fainter ends are lost in fluent speech
_GAIN_DB = 3.0
_OVERLAP = 0.06  # seconds


def splice(words: Sequence[Floats], shift: float, rng: np.random.Generator) -> Floats:
    """One spectrum, (T, bins), from those of endpointed words; `shift` is in seconds."""
    parts, starts, end = [], [], 0
    for place, power in enumerate(words):
        levels = power.sum(axis=1)
        loud = np.flatnonzero(levels >= levels.max() * 10 ** (rng.uniform(*_EDGE_DB) / 10))
        times = np.arange(loud[0], loud[-1] + 1, rng.uniform(*_SPEED)).astype(np.intp)
        gain = 10 ** (rng.normal(0, _GAIN_DB) / 10) / max(float(levels.max()), 1e-30)
        parts.append(power[times] * gain)
        fluent = place and rng.random() < _FLUENT_CHANCE
        gap = -rng.uniform(0, _OVERLAP) if fluent else rng.uniform(*_PAUSE)
        starts.append(max(0, end + round(gap / shift)))
        end = max(end, starts[-1] + len(parts[-1]))
    string = np.zeros((end + round(rng.uniform(*_PAUSE) / shift), words[0].shape[1]), np.float32)
    for start, part in zip(starts, parts, strict=True):
        string[start : start + len(part)] += part
    return string
