"""Cutting a string of words at its pauses.

Energy proposes: each sustained sound is a piece, and a word is a few consecutive pieces. Dynamic
programming then chooses among the candidate words, with a classifier's opinion if there is one.
Times are in seconds, and scores in arbitrary units that add.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from digitkern.arrays import Floats
from digitkern.frontend import activity
from digitkern.frontend.features import FrontEnd

PAUSE = 0.22  # between pieces: as likely within a word as between two
_WINDOW = 30.0
_NEARBY = 1.5  # a piece's level counts from the loudest sound this near
_RANGE = 10 ** (-26 / 10)
_WINDOW_RANGE = 10 ** (-36 / 10)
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
    for start, end in activity.runs(loud, 0.02 / shift):
        peak = held[start:end].max()
        decibels = 10 * np.log10(peak / max(nearby[start:end].max(), held.max() / 10))
        voiced = activity.is_voiced(power[start:end], held[start:end], frontend.settings)
        salience = min(1, (end - start) * shift / 0.1) * np.interp(decibels, [-28, -14], [0.1, 1])
        pieces.append(Piece(start * shift, end * shift, float(salience) * (1 if voiced else 0.45)))
    return pieces


def candidates(pieces: Sequence[Piece]) -> Iterator[Candidate]:
    """Every run of pieces that could be one word, scored by its energy and gaps alone."""
    for first, piece in enumerate(pieces):
        score, salience = -_WORD_COST, piece.salience
        yield Candidate(first, first, score)
        for last in range(first + 1, min(first + _MOST_PIECES, len(pieces))):
            joined = pieces[last]
            gap = joined.start - pieces[last - 1].end
            if gap > _LONGEST_GAP or joined.end - piece.start > _LONGEST_WORD:
                break
            # Joining two words saves the cost of one; taking that back leaves the gap to decide.
            score -= _WORD_COST * min(salience, joined.salience) + (gap - PAUSE) / 0.08
            salience = max(salience, joined.salience)
            yield Candidate(first, last, score)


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
    used = {place for word in words for place in range(word.first, word.last + 1)}
    if any(piece.salience > 0.6 for place, piece in enumerate(pieces) if place not in used):
        return False
    pauses = [pieces[b.first].start - pieces[a.last].end for a, b in pairwise(words)]
    lengths = [pieces[word.last].end - pieces[word.first].start for word in words]
    if min(pauses, default=PAUSE) < 0.6 * PAUSE:
        return False
    for place, word in enumerate(words):
        own = pieces[word.first : word.last + 1]
        if max(piece.salience for piece in own) < 0.2:
            return False
        gap = max(
            (b.start - a.end for a, b in pairwise(p for p in own if p.salience > 0.6)), default=0
        )
        if gap > PAUSE:
            others = lengths[:place] + lengths[place + 1 :]
            if not pauses or gap > 0.7 * min(pauses) or lengths[place] > 2 * np.median(others):
                return False
    return True
