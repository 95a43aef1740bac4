"""Word error rates, counted and printed as Kaldi's compute-wer does."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple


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
        wrong = self.wrong_sentences
        return [
            f"%WER {100 * self.rate:.2f} [ {self.total} / {self.words}, {self.insertions} ins, "
            f"{self.deletions} del, {self.substitutions} sub ]",
            f"%SER {100 * wrong / max(1, self.sentences):.2f} [ {wrong} / {self.sentences} ]",
            f"Scored {self.sentences} sentences, {absent} not present in hyp.",
        ]


def edit_counts(reference: Sequence[str], hypothesis: Sequence[str]) -> tuple[int, int, int]:
    """The insertions, deletions and substitutions of a shortest edit.

    Among equally short ones an insertion is preferred, then a deletion, which gives Kaldi's counts.
    """
    if reference == hypothesis:
        return 0, 0, 0
    row = [(at, 0, at) for at in range(len(reference) + 1)]  # (edits, insertions, deletions)
    for heard in hypothesis:
        above, row = row, [(row[0][0] + 1, row[0][1] + 1, 0)]
        for at, said in enumerate(reference):
            up, left, diagonal = above[at + 1], row[at], above[at]
            replaced = diagonal[0] + (said != heard)
            if replaced <= min(up[0], left[0]):
                row.append((replaced, diagonal[1], diagonal[2]))
            elif left[0] < up[0]:
                row.append((left[0] + 1, left[1], left[2] + 1))
            else:
                row.append((up[0] + 1, up[1] + 1, up[2]))
    edits, insertions, deletions = row[-1]
    return insertions, deletions, edits - insertions - deletions


def count_errors(pairs: Iterable[tuple[str, str]]) -> Errors:
    """Over (reference, hypothesis) transcripts."""
    totals = [0] * len(Errors._fields)
    for reference, hypothesis in pairs:
        edits = edit_counts(reference.split(), hypothesis.split())
        counts = len(reference.split()), *edits, 1, int(any(edits))
        totals = [total + count for total, count in zip(totals, counts, strict=True)]
    return Errors(*totals)
