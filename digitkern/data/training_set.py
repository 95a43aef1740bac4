"""What a model remembers of its training data: whose voices and which sounds, so that a test can
say whether they are new, and what a take of each word is like."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from digitkern.base.arrays import Bools, Floats
from digitkern.data.fingerprints import Prints, overlapping
from digitkern.data.index import Index, Item

_SHORTEST_PAUSE = 0.28  # seconds between syllables that can mark two words
_LONGEST_TAKE = 10  # seconds, of a recording of one short word
_USUAL = 0.9  # the share of a word's takes that its limits go by, so that odd ones move nothing
_STEADY_SHARE = 0.25  # of a word's takes, for it to count as a steady sound


class Limits(NamedTuple):
    """What takes of one word are like."""

    duration: float  # seconds that few exceed
    pause: float  # seconds; a longer pause is not within this word
    steady: bool  # it is a steady sound, with no background to rise above


@dataclass(frozen=True, eq=False)
class TrainingSet:
    speakers: frozenset[str] = frozenset()  # holds "" if some were unknown
    digests: NDArray[np.uint64] = field(default_factory=lambda: np.empty(0, np.uint64))
    fingerprints: Prints = field(default_factory=lambda: np.empty((0, 2), np.uint64))
    extents: Floats = field(default_factory=lambda: np.empty((0, 2)))
    limits: Mapping[str, Limits] = field(default_factory=dict)
    copies: int | None = None  # perturbed ones of each recording; None if unknown
    seed: int | None = None  # of the SVM

    def including(self, index: Index, limits: Mapping[str, Limits] = {}) -> "TrainingSet":
        """With these utterances too, each sound once."""
        real = index[
            (index.copies == 0) & (index.ids == index.sources)
        ]  # aligned words are in already
        speakers = frozenset(real.speakers.tolist())
        copies = int(index.copies[index.labels != "<unk>"].max(initial=0))  # wrong spans are none
        return self.union(
            TrainingSet(speakers, real.digests, real.fingerprints, real.extents, limits, copies)
        )

    def union(self, other: "TrainingSet") -> "TrainingSet":
        digests, firsts = np.unique(np.append(self.digests, other.digests), return_index=True)
        return TrainingSet(
            self.speakers | other.speakers,
            digests,
            np.concatenate([self.fingerprints, other.fingerprints])[firsts],
            np.concatenate([self.extents, other.extents])[firsts],
            {**self.limits, **other.limits},
            max((n for n in (self.copies, other.copies) if n is not None), default=None),
            self.seed,
        )

    def holds(self, index: Index) -> Bools:
        """Whether each utterance, or a part of it, was trained on, at whatever volume."""
        shared = overlapping(index.fingerprints, index.extents, self.fingerprints, self.extents)
        known = set(self.digests.tolist())  # np.isin would load numpy.ma, which takes longer
        shared[[digest in known for digest in index.digests.tolist()]] = True
        return shared


def word_limits(index: Index) -> dict[str, Limits]:
    return {label: _limits(takes) for label, takes in _by_label(index)}


def odd_takes(index: Index) -> list[str]:
    """A line for each take of a single word that is unlike the other takes of that word."""
    limits = word_limits(index)
    remarks = ((i.id, unlike(i, limits[i.label])) for i in index[index.copies == 0].items())
    return [f"{key}: {remark}" for key, remark in remarks if remark]


def unlike(take: Item, limits: Limits) -> str:
    """How a take is far beyond its word's limits, if it is."""
    if take.pause > 1.5 * limits.pause:
        return f"a pause of {take.pause:.1f} s, as if {take.label} were said twice"
    if take.duration > max(2.5 * limits.duration, limits.duration + 1) or (
        take.extent[1] - take.extent[0] > max(_LONGEST_TAKE, 10 * limits.duration)
    ):
        return f"very long for a take of {take.label}: {take.extent[1] - take.extent[0]:.1f} s"
    if take.contrast == 0 and not limits.steady:
        return f"nothing rises above the background in this take of {take.label}"
    return ""


def _by_label(index: Index) -> Iterator[tuple[str, Index]]:
    real = np.flatnonzero(index.copies == 0)
    order = real[np.argsort(index.labels[real], kind="stable")]
    labels, firsts = np.unique(index.labels[order], return_index=True)
    for label, own in zip(labels.tolist(), np.split(order, firsts[1:]), strict=False):
        yield label, index[own]


def _limits(takes: Index) -> Limits:
    rank, steady = int(_USUAL * (len(takes) - 1)), np.count_nonzero(takes.contrasts == 0)
    return Limits(
        1.2 * float(np.sort(takes.durations)[rank]),
        max(_SHORTEST_PAUSE, 1.5 * float(np.sort(takes.pauses)[rank])),
        bool(steady >= max(min(2, len(takes)), _STEADY_SHARE * len(takes))),
    )
