"""Candidate spans from pauses, for a model with no HMM.

Each sustained sound is a piece, and a candidate word is a few consecutive pieces. Times are in
seconds, and scores in nats.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.base.ragged import Ragged
from digitkern.frontend.activity import Stretch, stretches
from digitkern.frontend.pipeline import FrontEnd
from digitkern.frontend.thresholds import PauseThresholds, power_ratio

_OUTBURSTS = 2  # the most sounds in a window that may stand far above its speech


class Piece(NamedTuple):
    start: float
    end: float
    salience: float  # from 0, surely no word by itself, to 1


class Candidate(NamedTuple):
    first: int  # piece
    after: int  # the piece after its last
    score: float  # as a word, against passing over its pieces


def windows(blocks: Iterable[Floats], frontend: FrontEnd) -> Iterator[tuple[int, Floats]]:
    """A stream of spectra as (first frame, spectra) of about half a minute, cut in pauses."""
    shift, limits = frontend.settings.shift_seconds, frontend.thresholds.pauses
    size, width = round(limits.window / shift), round(limits.window_pause / shift)
    offset, held = 0, np.empty((0, frontend.settings.fft_size // 2 + 1), np.float32)
    for block in blocks:
        held = np.concatenate([held, block])
        while len(held) > size + size // 3:
            levels = np.sqrt(
                frontend.detector.measure([held[: 2 * size]]).loudness[size - size // 3 : size]
            )
            sums = np.convolve(levels, np.hanning(width), "valid")
            cut = size - size // 3 + int(sums.argmin()) + width // 2
            yield offset, held[:cut]
            offset, held = offset + cut, held[cut:]
    yield offset, held


def find_pieces(spectra: Sequence[Floats], frontend: FrontEnd) -> list[list[Piece]]:
    """Those of each window's spectra."""
    parts, detector = Ragged(spectra), frontend.detector
    levels = parts.split(detector.sustained(detector.measure(spectra).loudness, parts))
    return [_pieces(power, held, frontend) for power, held in zip(spectra, levels, strict=True)]


def _pieces(power: Floats, held: Floats, frontend: FrontEnd) -> list[Piece]:
    detector, limits = frontend.detector, frontend.thresholds.pauses
    shift = detector.shift
    reach = round(limits.nearby / shift)
    nearby = np.lib.stride_tricks.sliding_window_view(np.pad(held, reach), 2 * reach + 1).max(1)
    loud = _loud_level(power, held, frontend)
    nearby = np.minimum(nearby, loud)
    least = np.maximum(
        nearby * power_ratio(limits.nearby_range), loud * power_ratio(limits.window_range)
    )
    pieces = []
    for start, end in _sounds(held, least, shift, limits):
        peak = held[start:end].max()
        level = 10 * np.log10(peak / max(nearby[start:end].max(), loud / 10))
        salience = min(1, (end - start) * shift / limits.full_length) * np.interp(
            level, [limits.faint, limits.strong], [limits.faint_salience, 1]
        )
        if not detector.is_voiced(power[start:end], held[start:end]):
            deep = level > limits.deep_level and detector.is_low(power[start:end])
            salience *= limits.deep_salience if deep else limits.unvoiced_salience
        pieces.append(Piece(start * shift, end * shift, float(salience)))
    return pieces


def _loud_level(power: Floats, held: Floats, frontend: FrontEnd) -> float:
    """The level by which sounds are faint. It is the loudest one's, unless that stands far above a
    row of syllables: a beep or a shout must not hide the words around it."""
    detector, limits = frontend.detector, frontend.thresholds.pauses
    shift, top = detector.shift, float(held.max())
    least = top * power_ratio(-limits.outburst)
    parts = _sounds(held, least * power_ratio(limits.nearby_range), shift, limits)
    ranked = sorted(((held[a:b].max(), a, b) for a, b in parts), reverse=True)
    syllables = (
        float(peak)
        for peak, a, b in ranked
        if (b - a) * shift >= limits.full_length and detector.is_voiced(power[a:b], held[a:b])
    )
    row = list(islice(syllables, _OUTBURSTS, _OUTBURSTS + 2))
    return min(top, max(least, row[0] * power_ratio(limits.stress))) if len(row) == 2 else top


def phrases(found: list[Piece], frames: int, frontend: FrontEnd) -> list[Stretch]:
    """A window's sounds in groups like the utterances that HMMs are trained on: a few seconds long,
    with a little background on each side. The long silences between them are left out."""
    shift, limits = frontend.settings.shift_seconds, frontend.thresholds.pauses

    def divided(pieces: list[Piece], start: float, end: float) -> Iterator[Stretch]:
        gaps = [after.start - before.end for before, after in pairwise(pieces)]
        long = pieces[-1].end - pieces[0].start > limits.phrase
        if gaps and max(gaps) > (limits.phrase_gap if long else 2 * limits.phrase_context):
            # The widest gap, but of nearly equal ones the most central.
            at = 1 + int(np.argmax(gaps * (1 + 0.2 * np.hanning(len(gaps)))))
            middle = (pieces[at - 1].end + pieces[at].start) / 2
            yield from divided(pieces[:at], start, middle)
            yield from divided(pieces[at:], middle, end)
        elif max(piece.salience for piece in pieces) > limits.word_salience:
            start = max(start, pieces[0].start - limits.phrase_context)
            yield (
                round(start / shift),
                round(min(end, pieces[-1].end + limits.phrase_context) / shift),
            )

    return (found and list(divided(found, 0, frames * shift))) or [(0, frames)]


def _sounds(
    levels: Floats, least: Floats | float, shift: float, limits: PauseThresholds
) -> Iterator[Stretch]:
    """Where the levels pass `least`, divided where they sink far between two peaks: an echo can
    fill a short pause."""
    for start, end in stretches(levels > least, limits.piece_gap / shift):
        own = levels[start:end]
        rims = np.minimum(np.maximum.accumulate(own), np.maximum.accumulate(own[::-1])[::-1])
        valleys = stretches(own < rims * power_ratio(limits.valley), limits.valley_gap / shift)
        edges = [start, *(start + edge for valley in valleys for edge in valley), end]
        yield from zip(edges[::2], edges[1::2], strict=True)


def candidates(
    pieces: Sequence[Piece], longest: float, limits: PauseThresholds
) -> Iterator[Candidate]:
    """Every row of pieces that could be one word, scored by its gaps and its length alone.

    Few words are longer than `longest`.
    """
    for first, piece in enumerate(pieces):
        score, salience = limits.skip_cost * piece.salience - limits.word_cost, piece.salience
        yield Candidate(first, first + 1, score)
        for last in range(first + 1, min(first + limits.most_pieces, len(pieces))):
            joined = pieces[last]
            gap, length = joined.start - pieces[last - 1].end, joined.end - piece.start
            if gap > limits.longest_gap or length > max(limits.longest_word, 1.5 * longest):
                break
            score += limits.skip_cost * joined.salience - (gap - limits.pause) / limits.pause_spread
            # Joining two words saves the cost of one; taking that back leaves the gap to decide.
            score -= limits.word_cost * min(salience, joined.salience)
            salience = max(salience, joined.salience)
            yield Candidate(first, last + 1, score - max(0, length - longest) / limits.overlength)


def context(
    pieces: Sequence[Piece], candidate: Candidate, limits: PauseThresholds
) -> tuple[float, float]:
    """The candidate with some background on each side, up to halfway to any other word."""
    first, after, _ = candidate
    start, end = pieces[first].start, pieces[after - 1].end
    earlier = [
        p.end for p in pieces[max(0, first - 4) : first] if p.salience > limits.word_salience
    ]
    later = [p.start for p in pieces[after : after + 4] if p.salience > limits.word_salience]
    return (
        max(0, start - limits.context, *((start + edge) / 2 for edge in earlier)),
        min([end + limits.context, *((end + edge) / 2 for edge in later)]),
    )


def surroundings(
    power: Floats, pieces: Sequence[Piece], candidate: Candidate, frontend: FrontEnd
) -> tuple[int, Floats]:
    """The first frame of the candidate's `context` in the spectra, (T, bins), and its spectra."""
    times = context(pieces, candidate, frontend.thresholds.pauses)
    start, end = (min(len(power), round(t / frontend.settings.shift_seconds)) for t in times)
    return start, power[start:end]


def endpoints(
    around: Sequence[tuple[int, Floats]], frontend: FrontEnd
) -> list[tuple[Stretch, Floats]]:
    """From some candidates' `surroundings`: each one's frames, as an isolated word's would be
    found, and the spectra by which it is judged. Those hold nothing of its neighbours."""
    found = (each.frames for each in frontend.endpoints_of_each([power for _, power in around]))
    return [
        ((start + frames.start, start + frames.stop), frontend.in_context(power, frames))
        for (start, power), frames in zip(around, found, strict=True)
    ]


def is_plain(pieces: Sequence[Piece], words: Sequence[Candidate], limits: PauseThresholds) -> bool:
    """Whether a cut into a given number of words agrees with the sound, or had to be forced."""
    parts = [pieces[word.first : word.after] for word in words]
    weakest = min(max(piece.salience for piece in own) for own in parts)
    unused = set(pieces) - {piece for own in parts for piece in own}
    if weakest < limits.word_salience or any(p.salience > min(0.5, 0.75 * weakest) for p in unused):
        return False
    pauses = [after[0].start - before[-1].end for before, after in pairwise(parts)]
    lengths = [own[-1].end - own[0].start for own in parts]
    usual = float(np.median(lengths))
    short = max(0.6 * limits.pause, 0.45 * float(np.median(pauses or [0])))
    for pause, sides in zip(pauses, pairwise(lengths), strict=True):
        if pause < short and sum(sides) + pause < 1.9 * usual:  # one word, cut in two
            return False
    for own, length in zip(parts, lengths, strict=True):
        strong = [piece for piece in own if piece.salience > 0.75 * weakest]
        gap = max((after.start - before.end for before, after in pairwise(strong)), default=0)
        like_a_pause = gap > max(0.6 * limits.pause, 0.7 * min(pauses, default=0))
        if len(strong) > 1 and length > (1.5 if like_a_pause else 2.2) * usual:  # two words as one
            return False
        if gap > limits.pause and like_a_pause and len(words) < 3:  # too few to tell a usual length
            return False
    return True
