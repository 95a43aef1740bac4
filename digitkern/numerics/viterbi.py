"""The Viterbi recursion, stepping many utterances at once.

Emissions are log likelihoods, (states, frames). Each utterance has its own columns, so its result
does not depend on the others.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from digitkern.base.arrays import Bools, Floats, Ints, starts_of

_CELLS = 1 << 21  # frames times states, stepped together
_UNITS = 64  # in a nat, where scores are integers
_CLOCK = 2.0**20  # more than any utterance's frames
_NEVER = -(2.0**61)
_PADDING = -(2.0**48)


def batches(frames: Sequence[int], states: Sequence[int]) -> Iterator[list[int]]:
    """The utterances' places, in groups of similar length, few enough to step together."""
    batch: list[int] = []
    width = 0
    for place in np.argsort(frames, kind="stable").tolist():
        if batch and (width + states[place]) * frames[place] > _CELLS:
            yield batch
            batch, width = [], 0
        batch.append(place)
        width += states[place]
    if batch:
        yield batch


def forced_paths(emissions: Sequence[Floats], optional: Sequence[Bools]) -> list[Ints]:
    """For each utterance, the state of each frame on the best path through its row of states.

    A path may pass over an `optional` state. The first and last states must be optional, no two
    optional states may be neighbours, and there must be a frame for each of the others.
    """
    sizes = np.array([len(each) + 2 for each in emissions])  # two dead columns keep them apart
    firsts, lasts = starts_of(sizes) + 2, np.cumsum(sizes) - 1
    steps = max(each.shape[1] for each in emissions) + 2
    scores = np.full((steps, sizes.sum()), -np.inf, np.float32)
    leap = np.full(sizes.sum(), -np.inf, np.float32)  # the cost of coming from two states back
    for each, skippable, first, last in zip(emissions, optional, firsts, lasts, strict=True):
        scores[1 : each.shape[1] + 1, first : last + 1] = each.T
        scores[each.shape[1] + 1 :, last] = 0  # a finished path waits in its last state
        leap[first + 2 : last + 1][skippable[1:-1]] = 0
    scores[0, firsts] = 0
    best = np.empty(len(leap) - 2, np.float32)
    for before, now in zip(scores, scores[1:, 2:], strict=False):
        np.add(before[:-2], leap[2:], out=best)
        np.maximum(best, before[1:-1], out=best)
        np.maximum(best, before[2:], out=best)
        now += best

    paths = np.empty((steps, len(sizes)), np.intp)
    paths[-1], moves = lasts, np.arange(3)[:, None]
    for step in range(steps - 1, 1, -1):
        options = scores[step - 1][paths[step] - moves]
        options[2] += leap[paths[step]]
        paths[step - 1] = paths[step] - options.argmax(axis=0)
    return [paths[1 : e.shape[1] + 1, at] - firsts[at] for at, e in enumerate(emissions)]


class Trellis(NamedTuple):
    """What a pass through a loop of W words leaves at each of the T + 1 frame boundaries."""

    best: Floats  # (T + 1,): the score of the best path up to here
    ends: Floats  # (T + 1, W): the same, among paths on which that word ends here
    starts: Ints  # (T + 1, W): where that word started


def word_loop(
    emissions: Sequence[Floats], states: Ints, entries: Floats, both_ways: bool
) -> list[list[Trellis]]:
    """For each utterance, its pass through any words in any order; with `both_ways`, also its pass
    from the last frame to the first, with its times and words put back in the forward order.

    `emissions` are those of all the words' `states`, (W,), less the emission of silence, so that
    a frame in no word scores 0. Starting a word adds its score in `entries`, (W,).
    """
    steps = max(each.shape[1] for each in emissions)
    table = np.empty((steps, len(emissions), states.sum()), np.float32)
    for place, each in enumerate(emissions):
        table[: each.shape[1], place] = _packed(each).T
        table[each.shape[1] :, place] = _PADDING
    best, ends, starts = _token_passes(table, states, _packed(entries), 1 + both_ways)
    passes = [Trellis(best[:, 0], ends[:, 0], starts[:, 0])]
    if both_ways:
        passes.append(Trellis(best[::-1, 1], ends[::-1, 1], steps - starts[::-1, 1]))
    return [
        [Trellis._make(array[: each.shape[1] + 1, place] for array in arrays) for arrays in passes]
        for place, each in enumerate(emissions)
    ]


def _packed(scores: Floats) -> Floats:
    """A token is one whole number, a score above a start time, so that one maximum carries both.

    Tokens are float64, which holds them exactly; the scores of one frame fit in float32.
    """
    units = np.maximum(scores, -1000)
    units *= _UNITS
    np.rint(units, out=units)
    units *= _CLOCK
    return np.asarray(units)


def _token_passes(table: Floats, states: Ints, entries: Floats, ways: int) -> Trellis:
    """Forward and, if there are two `ways`, backward in the same steps.

    `table` is (T, utterances, states), and each array of the result (T + 1, ways, utterances, ...).
    """
    steps, count, width = table.shape
    rows = width * np.arange(ways * count).reshape(ways, count, 1)
    edges = np.array([starts_of(states), np.cumsum(states) - 1])[:, None]
    firsts, lasts = rows + edges[:ways], rows + edges[::-1][:ways]
    frames = table.reshape(steps, -1)
    tokens, moved = np.full((2, ways, count * width), _NEVER)
    sweeps = [(tokens[0], tokens[0, :-1], moved[0, 1:], frames)]
    if ways == 2:
        sweeps.append((tokens[1], tokens[1, 1:], moved[1, :-1], frames[::-1]))
    best = np.zeros((steps + 1, ways, count, 1))
    ends = np.full((steps + 1, *firsts.shape), _NEVER)
    for time, (before, now, ended) in enumerate(zip(best, best[1:], ends[1:], strict=False)):
        for _, source, target, _ in sweeps:
            target[:] = source
        moved.ravel()[firsts] = (before + time) + entries
        np.maximum(tokens, moved, out=tokens)
        for own, _, _, emitted in sweeps:
            own += emitted[time]
        tokens.take(lasts, out=ended, mode="clip")
        np.maximum(before, ended.max(axis=2, keepdims=True) // _CLOCK * _CLOCK, out=now)
    scores = np.floor(ends / _CLOCK)
    starts = (ends - scores * _CLOCK).astype(int)
    return Trellis(best[..., 0] / (_CLOCK * _UNITS), scores / _UNITS, starts)
