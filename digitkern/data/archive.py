"""An archive: one matrix of rows, an index of the utterances in it, and the chain that made it."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from digitkern.base.arrays import Bools, Floats, Ints, Rows, starts_of
from digitkern.data.chain import Chain
from digitkern.data.index import Index, Item, Strings
from digitkern.data.shards import Shard

NO_WORD = "<unk>"  # the label of a span that is not a word, and of a rejection

_READ_VALUES = 1 << 20


class WordSpans(NamedTuple):
    """Where the words of whole utterances lie in an archive's matrix, in order of their starts."""

    rows: Ints  # (N, 2): the first row, and the row after the last
    labels: Strings


@dataclass(frozen=True, eq=False)
class Archive:
    chain: Chain
    index: Index
    rows: Rows
    starts: Ints  # each utterance's first row
    lengths: Ints
    whole: bool = False  # the utterances are whole, not each trimmed to one word
    spans: WordSpans | None = None  # from align
    skipped: tuple[str, ...] = ()  # ids that were left out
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
        return [self.select(slice(start, start + size)) for start in range(0, len(self), size)]

    def pieces_of(self, rows: int) -> list["Archive"]:
        """Consecutive parts of about this many rows."""
        return self.pieces(max(1, rows * len(self) // max(1, int(self.lengths.sum()))))

    def sequences(self) -> Iterator[Floats]:
        """Each utterance's rows in turn; neighbours are read together."""
        starts, ends = self.starts.tolist(), (self.starts + self.lengths).tolist()
        most, first = _READ_VALUES // self.rows.shape[1], 0
        while first < len(starts):
            last, base, reach = first + 1, starts[first], ends[first]
            while last < len(starts) and base <= starts[last] <= reach and reach - base < most:
                last, reach = last + 1, max(reach, ends[last])
            block = self.rows[base:reach]
            yield from (block[starts[i] - base : ends[i] - base] for i in range(first, last))
            first = last

    def matrix(self) -> Floats:
        """All the utterances' rows, end to end."""
        return np.concatenate(list(self.sequences()))

    def own_spans(self) -> tuple[Ints, Ints, Strings]:
        """How many spans each utterance has; then all of them, counted from their utterances'
        starts, (N, 2), and their labels. An utterance that was not aligned is one span."""
        if self.spans is None:
            whole = np.column_stack([np.zeros_like(self.lengths), self.lengths])
            return np.ones_like(self.lengths), whole, self.index.labels
        firsts, ends = np.searchsorted(
            self.spans.rows[:, 0], [self.starts, self.starts + self.lengths]
        )
        counts = ends - firsts
        chosen = np.repeat(firsts - starts_of(counts), counts) + np.arange(counts.sum())
        own = self.spans.rows[chosen] - np.repeat(self.starts, counts)[:, None]
        return counts, own, self.spans.labels[chosen]

    def words(self) -> "Archive":
        """An archive with each span as an utterance of its own, on the same rows."""
        if self.spans is None:
            return self
        counts, spans, labels = self.own_spans()
        owners = np.repeat(np.arange(len(self)), counts)
        places = 1 + np.arange(len(owners)) - starts_of(counts)[owners]
        index, lengths = self.index[owners], spans[:, 1] - spans[:, 0]
        if self.whole:
            index = dataclasses.replace(
                index,
                ids=np.strings.add(index.ids, np.strings.add("@", places.astype(str))),
                labels=labels,
                copies=np.maximum(index.copies, labels == NO_WORD),
                digests=index.digests + (places.astype(np.uint64) << np.uint64(32)),
                durations=(lengths * self.chain.frame_shift).astype(np.float32),
                pauses=np.zeros_like(index.pauses),
                onsets=(index.onsets + spans[:, 0] * self.chain.frame_shift).astype(np.float32),
            )
        starts = self.starts[owners] + spans[:, 0]
        return dataclasses.replace(
            self, index=index, starts=starts, lengths=lengths, whole=False, spans=None
        )

    def copy_to(self, open_sink: "OpenSink") -> "Archive":
        """The same utterances, with their rows in one new matrix."""
        sink, starts, spans = open_sink(self.chain.width), starts_of(self.lengths), None
        for piece in self.pieces():
            sink.append(piece.matrix())
        if self.spans is not None:
            counts, own, labels = self.own_spans()
            spans = WordSpans(own + np.repeat(starts, counts)[:, None], labels)
        return dataclasses.replace(self, rows=sink, starts=starts, spans=spans)


class Sink(Rows, Protocol):
    """Where a stage puts its rows: an archive file, or a `Spool`."""

    def append(self, rows: Floats) -> None: ...


OpenSink = Callable[[int], Sink]
"""Opens a sink for rows of the given width."""


class Batch(NamedTuple):
    """Some utterances, in a few arrays, which pass between processes quickly."""

    utterances: Index
    rows: Floats
    lengths: Ints

    @classmethod
    def of(cls, items: Sequence[Item], sequences: Sequence[Floats]) -> "Batch":
        rows = np.concatenate(sequences) if items else np.empty((0, 0), np.float32)
        return cls(Index.of(items), rows, np.array(list(map(len, sequences)), np.int64))


def gather(chain: Chain, batches: Iterable[Batch], open_sink: OpenSink) -> Archive:
    """An archive of these utterances, whose rows go to a sink as they come."""
    sink = open_sink(chain.width)
    indexes = [Index.of([])]
    counts: list[Ints] = [np.empty(0, np.int64)]
    for batch in batches:
        if len(batch.lengths):
            indexes.append(batch.utterances)
            counts.append(batch.lengths)
            sink.append(batch.rows)
    lengths = np.concatenate(counts)
    return Archive(chain, Index.joined(indexes), sink, starts_of(lengths), lengths)


def joined(parts: Sequence[Archive]) -> Archive:
    """Archives of one kind as one, with the first's chain. No rows are read."""
    offsets = starts_of(np.array([part.rows.shape[0] for part in parts]))
    spans = None
    if aligned := [(p.spans, at) for p, at in zip(parts, offsets, strict=True) if p.spans]:
        spans = WordSpans(
            np.concatenate([own.rows + at for own, at in aligned]),
            np.concatenate([own.labels for own, _ in aligned]),
        )
    return dataclasses.replace(
        parts[0],
        index=Index.joined([part.index for part in parts]),
        rows=Stacked([part.rows for part in parts]),
        starts=np.concatenate([part.starts + at for part, at in zip(parts, offsets, strict=True)]),
        lengths=np.concatenate([part.lengths for part in parts]),
        spans=spans,
        skipped=tuple(key for part in parts for key in part.skipped),
        shard=None,
    )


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
