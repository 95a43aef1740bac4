"""Word error rates, counted and printed as Kaldi's compute-wer does."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from digitkern.base.errors import UserError

MOST_WORDS = 50_000  # in one utterance; an alignment takes two bits for each pair of words

Pair = tuple[str | None, str | None]


class Errors(NamedTuple):
    words: int
    insertions: int
    deletions: int
    substitutions: int
    sentences: int
    wrong_sentences: int

    @property
    def total(self) -> int:
        return self.insertions + self.deletions + self.substitutions

    @property
    def rate(self) -> float:
        return self.total / max(1, self.words)

    def lines(self, absent: int = 0) -> list[str]:
        wrong, partial = self.wrong_sentences, " [PARTIAL]" if absent else ""
        return [
            f"%WER {_percent(self.total, self.words)} [ {self.total} / {self.words}, "
            f"{self.insertions} ins, {self.deletions} del, {self.substitutions} sub ]{partial}",
            f"%SER {_percent(wrong, self.sentences)} [ {wrong} / {self.sentences} ]",
            f"Scored {self.sentences} sentences, {absent} not present in hyp.",
        ]


def _percent(count: int, total: int) -> str:
    """Through single precision, so that a last digit of 5 is rounded as Kaldi rounds it."""
    return f"{array('f', [100 * count / max(1, total)])[0]:.2f}"


def _distances(reference: Sequence[str], hypothesis: Sequence[str]) -> Callable[[int, int], int]:
    """The edit distance of the first i reference words from the first j hypothesis words.

    By Myers's bit-parallel method: for each j, two integers have a bit for each i at which the
    distance rises, or falls.
    """
    places = defaultdict[str, int](int)
    for place, word in enumerate(reference):
        places[word] |= 1 << place
    ones = (1 << len(reference)) - 1
    columns = [(ones, 0)]
    for word in hypothesis:
        (rises, falls), same = columns[-1], places[word]
        free = (((same & rises) + rises) ^ rises) | same | falls  # no dearer than the diagonal
        grown, shrunk = (falls | ~(free | rises)) << 1 | 1, (rises & free) << 1
        columns.append(((shrunk | ~(free | grown)) & ones, grown & free & ones))

    def distance(i: int, j: int) -> int:
        (rises, falls), first = columns[j], (1 << i) - 1
        return j + (rises & first).bit_count() - (falls & first).bit_count()

    return distance


def align(reference: Sequence[str], hypothesis: Sequence[str]) -> list[Pair]:
    """The (said, heard) words of a shortest edit, with None for a word inserted or deleted.

    Among equally short ones an insertion is preferred, then a deletion, which gives Kaldi's counts.
    """
    i, j = len(reference), len(hypothesis)
    if max(i, j) > MOST_WORDS:
        raise UserError(f"an utterance has {max(i, j)} words; the limit is {MOST_WORDS}; divide it")
    distance = _distances(reference, hypothesis)
    pairs: list[Pair] = []
    left = distance(i, j)
    while i or j:
        if j and distance(i, j - 1) < left:
            pairs.append((None, hypothesis[j := j - 1]))
        elif i and distance(i - 1, j) < left:
            pairs.append((reference[i := i - 1], None))
        else:
            pairs.append((reference[i := i - 1], hypothesis[j := j - 1]))
        left -= pairs[-1][0] != pairs[-1][1]
    return pairs[::-1]


def edit_counts(reference: Sequence[str], hypothesis: Sequence[str]) -> tuple[int, int, int]:
    """The insertions, deletions and substitutions of `align`."""
    if reference == hypothesis:
        return 0, 0, 0
    pairs = align(reference, hypothesis)
    insertions, deletions = len(pairs) - len(reference), len(pairs) - len(hypothesis)
    edits = sum(said != heard for said, heard in pairs)
    return insertions, deletions, edits - insertions - deletions


def count_errors(pairs: Iterable[tuple[str, str]]) -> Errors:
    """Over (reference, hypothesis) transcripts."""
    totals = [0] * len(Errors._fields)
    for reference, hypothesis in pairs:
        edits = edit_counts(reference.split(), hypothesis.split())
        counts = len(reference.split()), *edits, 1, int(any(edits))
        totals = [total + count for total, count in zip(totals, counts, strict=True)]
    return Errors(*totals)
