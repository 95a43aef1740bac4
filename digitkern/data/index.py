"""What is known of each utterance in an archive, apart from its rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from digitkern.base.arrays import Bools, Floats, Ints
from digitkern.data.fingerprints import Prints, same_stretches

Strings = NDArray[np.str_]

NO_BACKGROUND = 1e9  # the contrast of a word whose audio is not at hand


class Item(NamedTuple):
    """One utterance. `Index` holds the same fields as columns."""

    id: str
    label: str = ""  # its transcript
    speaker: str = ""
    source: str = ""  # the id of the utterance that it was made from; else its own
    copy: int = 0  # 0 unless it is made up, as a perturbed copy is
    digest: int = 0  # of the source's samples
    contrast: float = NO_BACKGROUND  # of its speech to its background; 0 for a steady sound
    duration: float = 0.0  # of its frames, in seconds; 0 if unknown
    pause: float = 0.0  # the longest gap between its syllables, in seconds
    onset: float = 0.0  # when its first frame starts, in seconds
    recording: str = ""  # the id of the recording, if it is a segment of one
    channel: int = 0
    extent: Sequence[float] = (0.0, 0.0)  # its start and end in that recording, in seconds
    fingerprint: Sequence[int] = (0, 0)  # of the whole recording


_TYPES = "U U U U i4 u8 f4 f4 f4 f4 U i4 f8 u8".split()  # noqa: SIM905
_SHAPES = [(2,) if isinstance(blank, tuple) else () for blank in Item("")]


@dataclass(frozen=True, eq=False)
class Index:
    ids: Strings
    labels: Strings
    speakers: Strings
    sources: Strings
    copies: Ints
    digests: NDArray[np.uint64]
    contrasts: Floats
    durations: Floats
    pauses: Floats
    onsets: Floats
    recordings: Strings
    channels: Ints
    extents: Floats  # (N, 2)
    fingerprints: Prints  # (N, 2)

    @classmethod
    def of(cls, items: Sequence[Item]) -> "Index":
        columns: list[Any] = [
            np.array([item[at] for item in items], kind).reshape(len(items), *shape)
            for at, (kind, shape) in enumerate(zip(_TYPES, _SHAPES, strict=True))
        ]
        return cls(*columns)

    @classmethod
    def joined(cls, parts: Sequence["Index"]) -> "Index":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(np.concatenate(column) for column in columns))

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, chosen: Bools | Ints | slice) -> "Index":
        return Index(*(column[chosen] for column in vars(self).values()))

    def items(self) -> Iterator[Item]:
        return map(Item, *(column.tolist() for column in vars(self).values()))

    def sounds(self) -> Ints:
        """A number for each utterance, shared by all that hold the same sound at any volume."""
        _, firsts, places = np.unique(self.digests, return_index=True, return_inverse=True)
        return same_stretches(self.fingerprints[firsts], self.extents[firsts])[places]

    def draws(self, seed: int) -> Floats:
        """A number in [0, 1) for each utterance, from its sound and not its name or place."""
        salt = np.uint64(seed * 0x9E3779B97F4A7C15 % 2**64)
        mixed = self.digests + salt + self.copies.astype(np.uint64)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):  # SplitMix64
            mixed = (mixed ^ mixed >> np.uint64(shift)) * np.uint64(factor)
        return np.asarray((mixed >> np.uint64(11)) / 2.0**53)
