"""An archive: one matrix of rows, an index of the utterances in it, and the chain that made it."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from digitkern.base.arrays import Bools, Floats, Ints, Rows
from digitkern.data.chain import Chain, Heard
from digitkern.data.shards import Shard

Strings = NDArray[np.str_]

_READ_VALUES = 1 << 20
_SHORTEST_PAUSE = 0.28  # seconds between syllables that can mark two words


class Item(NamedTuple):
    """What an archive knows of one utterance; `Index` holds the same fields as columns."""

    id: str
    label: str
    speaker: str
    source: str  # the id of the recording that a perturbed copy was made from; else its own
    copy: int  # 0 for the recording itself
    digest: int  # of the source's samples
    contrast: float  # of the word to its background; 0 for a steady sound
    duration: float  # of the word, in seconds; 0 if unknown
    pause: float  # the longest gap between its syllables, in seconds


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

    @classmethod
    def of(cls, items: Sequence[Item]) -> "Index":
        kinds = (str, str, str, str, np.int32, np.uint64, np.float32, np.float32, np.float32)
        columns: list[Any] = [
            np.array([i[at] for i in items], kind) for at, kind in enumerate(kinds)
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

    @property
    def heard(self) -> Heard:
        real = self[self.copies == 0]
        return Heard(
            frozenset(real.speakers.tolist()),
            np.sort(real.digests),
            float(np.sort(real.durations)[-1 - len(real) // 100]),  # the odd bad take apart
            max(_SHORTEST_PAUSE, 1.5 * float(np.sort(real.pauses)[-1 - len(real) // 1000])),
            bool((real.contrasts == 0).mean() > 0.05),
        )

    def draws(self, seed: int) -> Floats:
        """A number in [0, 1) for each utterance, from its sound and not its name or place."""
        salt = np.uint64(seed * 0x9E3779B97F4A7C15 % 2**64)
        mixed = self.digests + salt + self.copies.astype(np.uint64)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):  # SplitMix64
            mixed = (mixed ^ mixed >> np.uint64(shift)) * np.uint64(factor)
        return np.asarray((mixed >> np.uint64(11)) / 2.0**53)


@dataclass(frozen=True, eq=False)
class Archive:
    chain: Chain
    index: Index
    rows: Rows
    starts: Ints  # each utterance's first row
    lengths: Ints
    skipped: tuple[str, ...] = ()  # ids that --skip-bad left out
    shard: Shard | None = None
    name: str = "the data"  # for messages

    def __len__(self) -> int:
        return len(self.index)

    @property
    def kind(self) -> str:
        return "embeddings" if self.chain.embedding else "features"

    def select(self, chosen: Bools | Ints | slice) -> "Archive":
        """Some of the utterances, without reading or copying their rows."""
        return dataclasses.replace(
            self, index=self.index[chosen], starts=self.starts[chosen], lengths=self.lengths[chosen]
        )

    @property
    def originals(self) -> "Archive":
        """Without the perturbed copies, which are never scored."""
        return self.select(self.index.copies == 0)

    def pieces(self, size: int = 64) -> list["Archive"]:
        """Consecutive parts, as units of work."""
        return [
            self.select(slice(start, start + size)) for start in range(0, len(self.index), size)
        ]

    def sequences(self) -> Iterator[Floats]:
        """Each utterance's rows in turn; neighbours are read together."""
        starts, ends = self.starts.tolist(), (self.starts + self.lengths).tolist()
        most, first = _READ_VALUES // self.rows.shape[1], 0
        while first < len(starts):
            last, base = first + 1, starts[first]
            while (
                last < len(starts) and starts[last] == ends[last - 1] and ends[last] - base < most
            ):
                last += 1
            block = self.rows[base : ends[last - 1]]
            yield from (block[starts[i] - base : ends[i] - base] for i in range(first, last))
            first = last


class Sink(Rows, Protocol):
    """Where a stage puts its rows: an archive file, or a `Spool`."""

    def append(self, rows: Floats) -> None: ...


OpenSink = Callable[[int], Sink]
"""Opens a sink for rows of the given width."""


def starts_of(lengths: Ints) -> Ints:
    return np.cumsum(lengths) - lengths


Batch = tuple[list[Item], list[Floats]]
"""Some utterances, and the rows of each."""


def gather(chain: Chain, batches: Iterable[Batch], open_sink: OpenSink) -> Archive:
    """An archive of these utterances, whose rows go to a sink as they come."""
    sink = open_sink(chain.width)
    indexes = [Index.of([])]
    counts: list[int] = []
    for items, sequences in batches:
        if items:
            indexes.append(Index.of(items))
            counts += map(len, sequences)
            sink.append(np.concatenate(sequences))
    lengths = np.array(counts, np.int64)
    return Archive(chain, Index.joined(indexes), sink, starts_of(lengths), lengths)


@dataclass(frozen=True, eq=False)
class Stacked:
    """Several matrices read as one."""

    parts: Sequence[Rows]

    @property
    def shape(self) -> tuple[int, ...]:
        return sum(part.shape[0] for part in self.parts), self.parts[0].shape[1]

    def __getitem__(self, rows: slice) -> Floats:
        start, stop, _ = rows.indices(self.shape[0])
        pieces = []
        for part in self.parts:
            count = part.shape[0]
            if start < count and stop > 0:
                pieces.append(part[max(start, 0) : min(stop, count)])
            start, stop = start - count, stop - count
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
