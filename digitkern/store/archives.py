"""Archives of features and embeddings on disk, one file or a list of them."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from digitkern.base.arrays import Ints
from digitkern.base.errors import UserError
from digitkern.data import shards
from digitkern.data.archive import Archive, OpenSink, WordSpans, joined
from digitkern.data.index import Index
from digitkern.store import hdf
from digitkern.store.chains import read_chain, read_shard, write_chain, write_shard
from digitkern.store.migrations import open_file

_MATRIX = {"features": "frames", "embeddings": "vectors"}


def write_archive(path: Path, kind: str, stage: Callable[[OpenSink], Archive]) -> Archive:
    """Runs a stage, giving it a way to open a sink of some width that streams into the file."""
    with hdf.writing(path, kind) as writer:
        archive = stage(lambda width: writer.matrix(_MATRIX[kind], width))
        write_chain(writer, archive.chain)
        offsets = np.append(0, np.cumsum(archive.lengths)).astype(np.int64)
        skipped = np.array(archive.skipped, str)
        writer.put("", {**vars(archive.index), "offsets": offsets, "skipped": skipped})
        writer.put_json("whole", archive.whole)
        if archive.spans:
            writer.put("spans", archive.spans._asdict())
        write_shard(writer, archive.shard)
    return archive


def read_archive(path: Path, *kinds: str) -> Archive:
    """One file, even if it is a shard."""
    reader = open_file(path, *(kinds or _MATRIX))
    with reader.guard():
        chain = read_chain(reader)
        rows = reader.matrix(_MATRIX[reader.kind], chain.width)
        offsets = reader.get("offsets", None, of=int)
        lengths = np.diff(offsets)
        if offsets[0] != 0 or offsets[-1] != rows.shape[0] or (lengths < 1).any():
            raise ValueError("the offsets do not fit the matrix")
        index = _read_index(reader, len(lengths))
        return Archive(
            chain,
            index,
            rows,
            offsets[:-1],
            lengths,
            bool(reader.json("whole")),
            _read_spans(reader, offsets) if reader.has("spans") else None,
            tuple(reader.get("skipped", None, of=str).tolist()),
            read_shard(reader),
            str(path),
        )


def _read_index(reader: hdf.Reader, count: int) -> Index:
    types = {"U": str, "i": int, "u": int, "f": float}
    return Index(
        *(
            reader.get(name, count, *empty.shape[1:], of=types[empty.dtype.kind])
            for name, empty in vars(Index.of([])).items()
        )
    )


def _read_spans(reader: hdf.Reader, offsets: Ints) -> WordSpans:
    rows = reader.get("spans/rows", None, 2, of=int)
    starts, ends = rows.T
    limits = offsets[np.searchsorted(offsets, starts, "right")]
    if (np.diff(starts, prepend=0) < 0).any() or ((ends <= starts) | (ends > limits)).any():
        raise ValueError("the word spans do not fit the utterances")
    return WordSpans(rows, reader.get("spans/labels", len(rows), of=str))


def read_archives(paths: Sequence[Path], *kinds: str) -> Archive:
    """Several files as one archive. If they are shards, they must be one whole set."""
    first = read_archive(paths[0], *kinds)
    parts = [first, *(read_archive(path, first.kind) for path in paths[1:])]
    for part in parts[1:]:
        first.chain.check_same(part.chain, first.name, part.name)
        if (first.whole, first.spans is None) != (part.whole, part.spans is None):
            raise UserError(
                f"{first.name} and {part.name} do not belong together: only one holds whole "
                "utterances, or was aligned. Make both with featurize --sequence, and align both"
            )
    order = shards.in_order([part.shard for part in parts], [part.name for part in parts])
    if len(parts) == 1:
        return dataclasses.replace(first, shard=None)
    parts = [parts[place] for place in order]
    whole = joined(parts)
    [(key, count)] = Counter(whole.index.ids.tolist()).most_common(1) or [("", 0)]
    if count > 1:
        names = " and ".join(part.name for part in parts if key in part.index.ids)
        raise UserError(f"utterance {key} is in both {names}; give each utterance once")
    return dataclasses.replace(whole, name=f"{first.name} and {len(parts) - 1} more")


def check_covers(archive: Archive, path: Path) -> None:
    """Fails if `path` holds other utterances: it is then most likely a part, not the output."""
    if hdf.kind_of(path) == archive.kind and not set(read_archive(path).index.ids) <= set(
        archive.index.ids
    ):
        raise UserError(
            f"the output {path} holds other utterances, which would be lost. "
            "Was the output's name left out? Give another path, or remove the file first"
        )


def check_not_unaligned(path: Path) -> None:
    """Fails if align's output would replace features from featurize: most likely its last input."""
    if hdf.kind_of(path) == "features" and read_archive(path).spans is None:
        raise UserError(
            f"the output {path} holds features that are not from align, which would be lost. "
            "Was the output's name left out? Give another path, or remove the file first"
        )


def read_part(paths: Sequence[Path], kind: str | None, shard: shards.Shard | None) -> Archive:
    """What one job works on: a shard of the whole, a file that is a shard already, or the whole."""
    kinds = [kind] if kind else []
    if len(paths) == 1:
        archive = read_archive(paths[0], *kinds)
        if archive.shard and shard and shard[:2] != archive.shard[:2]:
            raise UserError(f"{paths[0]} is shard {archive.shard}, but --shard is {shard}")
        if archive.shard or not shard:
            return archive
    whole = read_archives(paths, *kinds)
    if not shard:
        return whole
    # An utterance stays with its perturbed copies, which follow it.
    firsts = np.append(np.flatnonzero(whole.index.copies == 0), len(whole))
    part = shard.part(len(firsts) - 1)
    return dataclasses.replace(
        whole.select(slice(firsts[part.start] if part.start else 0, firsts[part.stop])),
        shard=shard.of(whole.index.items()),
        skipped=whole.skipped if shard.number == 1 else (),
    )
