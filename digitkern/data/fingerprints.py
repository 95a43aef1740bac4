"""Fingerprints, by which a recording is known again at another volume or under another name.

A fingerprint is 128 bits, `uint64[2]`: the signs of a fixed projection of the recording's spectrum.
The share of bits in which two differ is the angle between the spectra over 180 degrees, so a copy
differs in a few bits (or, with its polarity turned, in all but a few), and another take in about
half. All zeros means unknown, and matches nothing.

Models and archives store fingerprints, so the way they are computed must never change.
"""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from digitkern.base.arrays import Bools, Floats, Ints

Prints = NDArray[np.uint64]

_BITS = 128
_PERIOD = 1029  # samples; 3 * 7**3 has a quick FFT, and divides no usual rate or frame length
_BINS = _PERIOD // 2
_FADE = 256  # samples at each end
_PEAKS = 96  # this many of the strongest bins count alike
_PIECES = 8  # fingerprints that differ in fewer bits than this agree in one of this many pieces
_MARGIN = 0.1  # seconds at each end of a span, which its neighbour may share


class Fingerprinter:
    """Takes a recording's mono samples in blocks of any size."""

    def __init__(self) -> None:
        self._folded = np.zeros(_PERIOD)
        self._count = 0
        self._first: Floats = np.empty(0)
        self._last: Floats = np.empty(0)

    def add(self, block: Floats) -> None:
        self._first = np.concatenate([self._first, block[: _FADE - len(self._first)]])
        self._last = np.concatenate([self._last, block[-_FADE:]])[-_FADE:]
        start = self._count % _PERIOD
        head, rest = block[: _PERIOD - start], block[_PERIOD - start :]
        whole = len(rest) - len(rest) % _PERIOD
        self._folded[start : start + len(head)] += head
        self._folded += rest[:whole].reshape(-1, _PERIOD).sum(axis=0, dtype=np.float64)
        self._folded[: len(rest) - whole] += rest[whole:]
        self._count += len(block)

    @property
    def value(self) -> Prints:
        """The fingerprint of all that was added, (2,); zeros if the samples never change."""
        return values([self])[0]  # type: ignore[no-any-return]

    def faded(self) -> tuple[Floats, float]:
        """The folded samples with their ends faded, (period,), and their sum."""
        fade, total = _constants()[0], float(self._folded.sum())
        offset = np.float64(total / max(1, self._count))
        folded = self._folded.copy()
        folded[: self._count % _PERIOD] -= offset  # what is left of it is the same everywhere
        # A hum that began and ended abruptly would spread over the whole spectrum.
        edge = min(_FADE, self._count // 2)
        folded[:edge] -= (self._first[:edge] - offset) * fade[:edge]
        backwards = (self._count - 1) % _PERIOD - np.arange(edge)
        folded[backwards] -= (self._last[::-1][:edge] - offset) * fade[:edge]
        return folded, total


def values(fingerprinters: Sequence[Fingerprinter]) -> Prints:
    """(N, 2): the fingerprint that each has come to."""
    faded = [each.faded() for each in fingerprinters]
    spectra = np.fft.rfft(np.reshape([folded for folded, _ in faded], (-1, _PERIOD)))[:, 1:]
    sizes = np.abs(spectra)
    # Cutting the peaks down keeps a hum, or one steady harmonic, from deciding every bit.
    ceilings = np.partition(sizes, -_PEAKS)[:, -_PEAKS]
    known = ceilings > 1e-12 * np.abs([total for _, total in faded])
    spectra = spectra[known] * (1 / np.maximum(sizes[known], ceilings[known, None]))
    # A stack of columns, as one matrix product would round each by its place.
    columns = spectra.view(np.float64).astype(np.float32)[:, :, None]
    prints = np.zeros((len(faded), 2), np.uint64)
    prints[known] = np.packbits((_constants()[1] @ columns)[:, :, 0] > 0, axis=1).view("<u8")
    return prints


@cache
def _constants() -> tuple[Floats, Floats]:
    """The share taken off the samples at an end, (fade,), and signs, (bits, 2 * bins)."""
    fade = np.cos(np.pi / 2 * np.arange(_FADE) / _FADE) ** 2
    stream = hashlib.shake_128(b"digitkern fingerprint").digest(_BITS * 2 * _BINS // 8)
    bits = np.unpackbits(np.frombuffer(stream, np.uint8)).reshape(_BITS, 2 * _BINS)
    return fade, 2 * bits.astype(np.float32) - 1


def fingerprint(samples: Floats) -> Prints:
    """(samples,) -> (2,)."""
    fingerprinter = Fingerprinter()
    fingerprinter.add(samples)
    return fingerprinter.value


def same_sounds(fingerprints: Prints) -> Ints:
    """(N, 2) -> (N,): numbers from 0, equal for copies of one sound.

    A known sound's number does not depend on the order of the rows.
    """
    known = fingerprints.any(axis=1)
    distinct, places = np.unique(fingerprints[known], axis=0, return_inverse=True)
    pairs = np.concatenate([np.empty((2, 0), int), *_close_pairs(distinct)], axis=1)
    numbers = np.empty(len(fingerprints), int)
    numbers[known] = components(len(distinct), pairs[0], pairs[1])[places.ravel()]
    numbers[~known] = numbers[known].max(initial=-1) + 1 + np.arange(np.count_nonzero(~known))
    return numbers


def _close_pairs(fingerprints: Prints) -> Iterator[Ints]:
    """The rows that are one sound, as (2, pairs). Only rows that agree in a piece are compared."""
    for piece in np.ascontiguousarray(fingerprints).view(np.uint16).T:
        keys = np.minimum(piece, ~piece)  # either polarity
        order = keys.argsort(kind="stable")
        keys, (low, high) = keys[order], fingerprints[order].T
        left, gap = np.arange(len(keys)), 0
        while len(left):
            gap += 1
            left = left[left + gap < len(keys)]
            left = left[keys[left] == keys[left + gap]]
            right = left + gap
            apart = np.bitwise_count(low[left] ^ low[right])
            apart += np.bitwise_count(high[left] ^ high[right])
            close = np.minimum(apart, _BITS - apart) < _PIECES
            yield order[np.stack([left[close], right[close]])]


def components(count: int, left: Ints, right: Ints) -> Ints:
    """(count,): each node's connected component, numbered in order of their lowest nodes."""
    roots = np.arange(count)
    while (roots[left] != roots[right]).any():
        ends = roots[left], roots[right]
        np.minimum.at(roots, np.maximum(*ends), np.minimum(*ends))
        while (roots != roots[roots]).any():
            roots = roots[roots]
    return np.unique(roots, return_inverse=True)[1]


def overlapping(
    fingerprints: Prints, spans: Floats, known_fingerprints: Prints, known_spans: Floats
) -> Bools:
    """(N,): whether each span shares more than its margins with a known span of the same sound.

    Fingerprints are those of whole recordings, (N, 2) and (M, 2). Spans are starts and ends in
    seconds, (N, 2) and (M, 2); an end may be infinite.
    """
    count = len(fingerprints)
    starts, ends = _on_one_line(
        np.concatenate([fingerprints, known_fingerprints]), np.concatenate([spans, known_spans])
    )
    order = count + starts[count:].argsort()
    reach = np.maximum.accumulate(np.concatenate([[-1], ends[order]]))
    return np.asarray(reach[np.searchsorted(starts[order], ends[:count])] > starts[:count])


def same_stretches(fingerprints: Prints, spans: Floats) -> Ints:
    """(N,): numbers from 0, equal for spans that `overlapping` joins, even through others."""
    starts, ends = _on_one_line(fingerprints, spans)
    order = starts.argsort()
    reach = np.maximum.accumulate(np.concatenate([[-1], ends[order]]))[:-1]
    numbers = np.empty(len(order), int)
    numbers[order] = np.cumsum(starts[order] >= reach) - 1
    return numbers


def _on_one_line(fingerprints: Prints, spans: Floats) -> tuple[Ints, Ints]:
    """The spans less their margins, as whole numbers on a line that has each sound in turn."""
    margins = np.minimum(_MARGIN, (spans[:, 1] - spans[:, 0]) / 4)
    times, ranks = np.unique(spans + margins[:, None] * [1, -1], return_inverse=True)
    starts, ends = ranks.reshape(-1, 2).T + same_sounds(fingerprints) * (len(times) + 1)
    return starts, np.maximum(ends, starts + 1)
