"""Candidate spans from word HMMs: the words that lie on the best few paths through an utterance.

One Viterbi pass forward finds each word's best start for every end, and one backward its best end
for every start. So where the best path hears a repeated word once, both its halves are kept too.

Shapes: T frames, N spans, W words.
"""

import math
from collections.abc import Sequence

import numpy as np

from digitkern.base.arrays import Floats, Ints
from digitkern.decoding.acoustic import AcousticModel
from digitkern.numerics.viterbi import Trellis

_SAME_PLACE = 0.03  # seconds within which two boundaries count as one
_USUAL_WORDS = 2  # of the usual length, which count toward each utterance's pace

Span = tuple[int, int]


def propose(model: AcousticModel, utterances: Sequence[Floats]) -> list[tuple[Ints, Floats]]:
    """For each utterance: spans, (N, 2), and each word's score on them, (N, W), in nats."""
    settings = model.settings
    scale, entries = model.acoustic_scale, model.word_scores / model.acoustic_scale
    near = max(1, round(_SAME_PLACE / model.frame_shift))
    proposals = []
    passes = model.word_loop(list(map(model.project, utterances)), entries, both_ways=True)
    for frames, (forward, backward) in zip(utterances, passes, strict=True):
        most = round(settings.lattice_density * (1 + len(frames) * model.frame_shift))
        ranked = _peaks(forward, backward, settings.lattice_beam / scale, near)
        spans = _connected(ranked, forward, backward, near, most)
        scores = scale * _word_scores(spans, forward, backward)
        lengths = (spans[:, 1] - spans[:, 0]) / _slowness(model, forward)
        scores += settings.duration_scale * model.duration_scores(lengths)
        proposals.append((spans, scores))
    return proposals


def _slowness(model: AcousticModel, forward: Trellis) -> float:
    """How many times their usual length the words on the best path last."""
    before, logs = _word_before(forward), []
    time = before[-1]
    while time:
        word = forward.ends[time].argmax()
        start = forward.starts[time, word]
        logs.append(math.log(time - start) - model.durations[word, 0])
        time = before[start]
    return math.exp(sum(logs) / (len(logs) + _USUAL_WORDS))


def _word_before(forward: Trellis) -> list[int]:
    """For each time, the end of the last word on the best path up to it; 0 if there is none."""
    rises = np.diff(forward.best, prepend=0) > 0
    ends: list[int] = np.maximum.accumulate(np.arange(len(rises)) * rises).tolist()
    return ends


def _peaks(forward: Trellis, backward: Trellis, beam: float, near: int) -> list[Span]:
    """The spans of words that end, or start, better than they would a little earlier or later,
    on a path within `beam` of the best. The best come first."""
    scores, spans = [], []
    for own, other, order in ((forward, backward, 1), (backward, forward, -1)):
        through = own.ends + other.best[:, None]
        times, words = np.nonzero(through >= forward.best[-1] - beam)
        around = np.clip(times + np.arange(-near, near + 1)[:, None], 0, len(through) - 1)
        peak = through[times, words] >= through[around, words].max(axis=0)
        times, words = times[peak], words[peak]
        scores.append(through[times, words])
        spans.append(np.column_stack([own.starts[times, words], times][::order]))
    ranked = np.concatenate(spans)[np.argsort(-np.concatenate(scores), kind="stable")]
    return list(dict.fromkeys(map(tuple, ranked.tolist())))


def _connected(
    ranked: list[Span], forward: Trellis, backward: Trellis, near: int, most: int
) -> Ints:
    """The best distinct spans, (N, 2), each with the words of the best path through it."""
    ends_by_start: dict[int, set[int]] = {}

    def add(start: int, end: int) -> None:
        ends_by_start.setdefault(start, set()).add(end)

    times, word_before = np.arange(len(forward.best)), _word_before(forward)
    later = np.where(np.diff(backward.best, append=0) < 0, times, times[-1])
    word_after = np.minimum.accumulate(later[::-1])[::-1].tolist()
    visited: tuple[set[int], set[int]] = set(), set()
    for start, end in ranked:
        starts = range(start - near, start + near + 1)
        if any(abs(other - end) <= near for at in starts for other in ends_by_start.get(at, ())):
            continue
        if (most := most - 1) < 0:
            break
        add(start, end)
        while (time := word_before[start]) and time not in visited[0]:
            visited[0].add(time)
            add(start := int(forward.starts[time, forward.ends[time].argmax()]), time)
        while (time := word_after[end]) < times[-1] and time not in visited[1]:
            visited[1].add(time)
            add(time, end := int(backward.starts[time, backward.ends[time].argmax()]))
    chosen = [(start, end) for start, ends in ends_by_start.items() for end in ends]
    return np.array(sorted(chosen), int).reshape(-1, 2)


def _word_scores(spans: Ints, forward: Trellis, backward: Trellis) -> Floats:
    """(N, W). A word's score is exact where a pass gave it just this span. Elsewhere both passes
    bound it from above, and it is held to no more than the best exact score."""
    starts, ends = spans.T
    bounds = np.minimum(
        forward.ends[ends] - forward.best[starts, None],
        backward.ends[starts] - backward.best[ends, None],
    )
    exact = (forward.starts[ends] == starts[:, None]) | (backward.starts[starts] == ends[:, None])
    return np.asarray(np.minimum(bounds, np.where(exact, bounds, -np.inf).max(1, keepdims=True)))
