"""Cutting a string of words at its pauses.

Energy proposes: each sustained sound is a piece, and a word is a few consecutive pieces. Dynamic
programming then chooses among the candidate words, with a classifier's opinion if there is one.
Times are in seconds, and scores in arbitrary units that add.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.frontend import activity
from digitkern.frontend.features import FrontEnd

PAUSE = 0.22  # between pieces: as likely within a word as between two
_WINDOW = 30.0
_NEARBY = 1.5  # a piece's level counts from the loudest sound this near
_RANGE = 10 ** (-26 / 10)
_WINDOW_RANGE = 10 ** (-36 / 10)
_VALLEY = 10 ** (-16 / 10)
_LONGEST_GAP = 0.45
_LONGEST_WORD = 2.5
_MOST_PIECES = 8
_CONTEXT = 0.35
_WORD_COST = 2.0
_SKIP_COST = 4.0


class Piece(NamedTuple):
    start: float
    end: float
    salience: float  # from 0, surely no word by itself, to 1


class Candidate(NamedTuple):
    first: int  # piece
    last: int
    score: float


def windows(blocks: Iterable[Floats], frontend: FrontEnd) -> Iterator[tuple[int, Floats]]:
    """A stream of spectra as (first frame, spectra) of about half a minute, cut in pauses."""
    shift = frontend.settings.shift_seconds
    size, width = round(_WINDOW / shift), round(0.6 / shift)
    offset, held = 0, np.empty((0, len(frontend.filterbank)), np.float32)
    for block in blocks:
        held = np.concatenate([held, block])
        if len(held) > size + size // 3:
            levels = np.sqrt(frontend.loudness(held)[size - size // 3 : size])
            sums = np.convolve(levels, np.hanning(width), "valid")
            cut = size - size // 3 + int(sums.argmin()) + width // 2
            yield offset, held[:cut]
            offset, held = offset + cut, held[cut:]
    yield offset, held


def find_pieces(power: Floats, frontend: FrontEnd) -> list[Piece]:
    shift = frontend.settings.shift_seconds
    held = activity.sustained(frontend.loudness(power), shift)
    reach = round(_NEARBY / shift)
    nearby = np.lib.stride_tricks.sliding_window_view(np.pad(held, reach), 2 * reach + 1).max(
        axis=1
    )
    loud = held > np.maximum(nearby * _RANGE, held.max() * _WINDOW_RANGE)
    pieces = []
    stretches = activity.runs(loud, 0.02 / shift)
    for start, end in (run for each in stretches for run in _at_valleys(each, held, shift)):
        peak = held[start:end].max()
        decibels = 10 * np.log10(peak / max(nearby[start:end].max(), held.max() / 10))
        voiced = activity.is_voiced(power[start:end], held[start:end], frontend.settings)
        salience = min(1, (end - start) * shift / 0.1) * np.interp(decibels, [-28, -14], [0.1, 1])
        if not voiced:  # a voice too deep for a frame to show its pitch is still loud and low
            salience *= (
                0.8
                if decibels > -8 and activity.is_low(power[start:end], frontend.settings)
                else 0.45
            )
        pieces.append(Piece(start * shift, end * shift, float(salience)))
    return pieces


def _at_valleys(run: activity.Run, levels: Floats, shift: float) -> list[activity.Run]:
    """The run, divided where it sinks far between two peaks: an echo can fill a short pause."""
    start, end = run
    own = levels[start:end]
    rims = np.minimum(np.maximum.accumulate(own), np.maximum.accumulate(own[::-1])[::-1])
    valleys = activity.runs(own < rims * _VALLEY, 0.05 / shift)
    edges = [0, *(edge for valley in valleys for edge in valley), len(own)]
    return [(start + a, start + b) for a, b in zip(edges[::2], edges[1::2], strict=True)]


def candidates(pieces: Sequence[Piece], longest: float) -> Iterator[Candidate]:
    """Every run of pieces that could be one word, scored by its gaps and its length alone.

    Few words are longer than `longest`.
    """
    for first, piece in enumerate(pieces):
        score, salience = -_WORD_COST, piece.salience
        yield Candidate(first, first, score)
        for last in range(first + 1, min(first + _MOST_PIECES, len(pieces))):
            joined = pieces[last]
            gap = joined.start - pieces[last - 1].end
            if gap > _LONGEST_GAP or joined.end - piece.start > max(_LONGEST_WORD, 1.5 * longest):
                break
            # Joining two words saves the cost of one; taking that back leaves the gap to decide.
            score -= _WORD_COST * min(salience, joined.salience) + (gap - PAUSE) / 0.08
            salience = max(salience, joined.salience)
            excess = max(0, joined.end - piece.start - longest)
            yield Candidate(first, last, score - excess / 0.1)


def context(pieces: Sequence[Piece], candidate: Candidate) -> tuple[float, float]:
    """The candidate with some background on each side, up to halfway to any other word."""
    start, end = pieces[candidate.first].start, pieces[candidate.last].end
    before = [
        p.end for p in pieces[max(0, candidate.first - 4) : candidate.first] if p.salience > 0.2
    ]
    after = [p.start for p in pieces[candidate.last + 1 : candidate.last + 5] if p.salience > 0.2]
    return (
        max(0, start - _CONTEXT, *((start + edge) / 2 for edge in before)),
        min([end + _CONTEXT, *((end + edge) / 2 for edge in after)]),
    )


def best_path(
    pieces: Sequence[Piece], options: Sequence[Candidate], count: int | None
) -> list[int]:
    """The places in `options` of the best words: `count` of them, or as near as can be."""
    ending: list[list[int]] = [[] for _ in pieces]
    for place, option in enumerate(options):
        ending[option.last].append(place)
    step, states = (0, 1) if count is None else (1, min(count, len(pieces)) + 1)
    # best[i][n]: the top score over the first i pieces with n words; choice -1 skips a piece.
    best = {0: np.where(np.arange(states) == 0, 0.0, -np.inf)}
    choices = np.full((len(pieces), states), -1, np.int8)
    for last, piece in enumerate(pieces):
        scores = best[last] - _SKIP_COST * piece.salience
        for choice, place in enumerate(ending[last]):
            extended = best[options[place].first][: states - step] + options[place].score
            better = np.flatnonzero(extended > scores[step:])
            scores[better + step], choices[last, better + step] = extended[better], choice
        best[last + 1] = scores
        best.pop(last - _MOST_PIECES, None)
    path, last, state = [], len(pieces) - 1, states - 1
    while last >= 0:
        if (taken := choices[last, state]) >= 0:
            path.append(ending[last][taken])
            last, state = options[path[-1]].first, state - step
        last -= 1
    return path[::-1]


def is_plain(pieces: Sequence[Piece], words: Sequence[Candidate]) -> bool:
    """Whether a cut into a given number of words agrees with the sound, or had to be forced."""
    parts = [pieces[word.first : word.last + 1] for word in words]
    weakest = min(max(piece.salience for piece in own) for own in parts)
    used = {piece for own in parts for piece in own}
    if weakest < 0.2 or any(p.salience > min(0.5, 0.75 * weakest) for p in set(pieces) - used):
        return False
    pauses = [after[0].start - before[-1].end for before, after in pairwise(parts)]
    lengths = [own[-1].end - own[0].start for own in parts]
    usual = float(np.median(lengths))
    short = max(0.6 * PAUSE, 0.45 * float(np.median(pauses or [0])))
    for pause, sides in zip(pauses, pairwise(lengths), strict=True):
        if pause < short and sum(sides) + pause < 1.9 * usual:  # one word, cut in two
            return False
    for own, length in zip(parts, lengths, strict=True):
        strong = [piece for piece in own if piece.salience > 0.75 * weakest]
        gap = max((after.start - before.end for before, after in pairwise(strong)), default=0)
        like_a_pause = gap > max(0.6 * PAUSE, 0.7 * min(pauses, default=0))
        if len(strong) > 1 and length > (1.5 if like_a_pause else 2.2) * usual:  # two words as one
            return False
        if gap > PAUSE and like_a_pause and len(words) < 3:  # too few to tell a usual length
            return False
    return True
