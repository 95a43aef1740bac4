"""Archives of features and embeddings on disk, one file or a list of them."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from digitkern.base.errors import UserError
from digitkern.data import shards
from digitkern.data.archive import Archive, Index, OpenSink, Stacked, starts_of
from digitkern.store import hdf
from digitkern.store.chains import read_chain, read_shard, write_chain, write_shard

_MATRIX = {"features": "frames", "embeddings": "vectors"}


def write_archive(path: Path, kind: str, stage: Callable[[OpenSink], Archive]) -> Archive:
    """Runs a stage, giving it a way to open a sink of some width that streams into the file."""
    with hdf.writing(path, kind) as writer:
        archive = stage(lambda width: writer.matrix(_MATRIX[kind], width))
        write_chain(writer, archive.chain)
        offsets = np.append(0, np.cumsum(archive.lengths)).astype(np.int64)
        skipped = np.array(archive.skipped, str)
        writer.put("", {**vars(archive.index), "offsets": offsets, "skipped": skipped})
        write_shard(writer, archive.shard)
    return archive


def read_archive(path: Path, *kinds: str) -> Archive:
    """One file, even if it is a shard."""
    reader = hdf.Reader(path, *(kinds or _MATRIX))
    with reader.guard():
        chain = read_chain(reader)
        rows = reader.matrix(_MATRIX[reader.kind], chain.width)
        offsets = reader.get("offsets", None)
        lengths = np.diff(offsets)
        if offsets[0] != 0 or offsets[-1] != rows.shape[0] or (lengths < 1).any():
            raise ValueError("the offsets do not fit the matrix")
        index = Index(*(reader.get(f.name, len(lengths)) for f in dataclasses.fields(Index)))
        skipped = tuple(reader.get("skipped", None).tolist())
        shard = read_shard(reader)
    return Archive(chain, index, rows, offsets[:-1], lengths, skipped, shard, str(path))


def read_archives(paths: Sequence[Path], *kinds: str) -> Archive:
    """Several files as one archive. If they are shards, they must be one whole set."""
    first = read_archive(paths[0], *kinds)
    parts = [first, *(read_archive(path, first.kind) for path in paths[1:])]
    for part in parts[1:]:
        first.chain.check_same(part.chain, first.name, part.name)
    order = shards.in_order([part.shard for part in parts], [part.name for part in parts])
    if len(parts) == 1:
        return dataclasses.replace(first, shard=None)
    parts = [parts[place] for place in order]
    index = Index.joined([part.index for part in parts])
    [(key, count)] = Counter(index.ids.tolist()).most_common(1) or [("", 0)]
    if count > 1:
        names = " and ".join(part.name for part in parts if key in part.index.ids)
        raise UserError(f"utterance {key} is in both {names}; give each utterance once")
    lengths = np.concatenate([part.lengths for part in parts])
    return Archive(
        first.chain,
        index,
        Stacked([part.rows for part in parts]),
        starts_of(lengths),
        lengths,
        tuple(key for part in parts for key in part.skipped),
        name=f"{first.name} and {len(parts) - 1} more",
    )


def check_covers(archive: Archive, path: Path) -> None:
    """Fails if `path` holds other utterances: it is then most likely a part, not the output."""
    if hdf.kind_of(path) == archive.kind and not set(read_archive(path).index.ids) <= set(
        archive.index.ids
    ):
        raise UserError(
            f"the output {path} holds other utterances, which would be lost. "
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
    return dataclasses.replace(
        whole.select(shard.part(len(whole.index))),
        shard=shard.of(whole.index.items()),
        skipped=whole.skipped if shard.number == 1 else (),
    )
