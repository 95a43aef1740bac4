"""Archives from numpy's matrices, from and to Kaldi's, and to LIBSVM's text."""

import dataclasses
import hashlib
import itertools
import logging
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from digitkern.base import files, outputs
from digitkern.base.arrays import Floats, block_slices
from digitkern.base.errors import UserError, listing
from digitkern.base.settings import SvmSettings
from digitkern.corpus import ark, npy
from digitkern.corpus.datadir import check_spelling
from digitkern.corpus.tables import canonical, read_table, read_transcripts
from digitkern.corpus.transcripts import read_speakers
from digitkern.data.archive import Archive, Batch, OpenSink, gather
from digitkern.data.chain import Chain
from digitkern.data.index import Item
from digitkern.numerics.kernels import Kernel, ScaledRows, fit_scaling
from digitkern.training.labels import check_labelled

log = logging.getLogger(__name__)

MOST_KERNEL_COLUMNS = 20_000


def _read_matrices(specifier: str, folder: Path) -> Iterator[tuple[str, Floats]]:
    try:
        is_numpy = npy.is_numpy(Path(specifier))
        yield from (
            _read_numpy(Path(specifier), folder) if is_numpy else ark.read_matrices(specifier)
        )
    except OSError as error:  # or it would pass for a failure to write the archive
        raise UserError(f"cannot read {error.filename or specifier}: {error.strerror}") from None


def _read_numpy(path: Path, folder: Path) -> Iterator[tuple[str, Floats]]:
    """A matrix may also be named after its recording's file, where each is one utterance."""
    whole = (folder / "wav.scp").exists() and not (folder / "segments").exists()
    sources = read_table(folder / "wav.scp", []) if whole else {}
    ids = {canonical(Path(entry.value).stem): key for key, entry in sources.items()}
    ids = ids if len(ids) == len(sources) else {}
    return (
        (name if name in sources else ids.get(name, name), matrix)
        for name, matrix in npy.read_matrices(path)
    )


def import_features(specifier: str, folder: Path, open_sink: OpenSink) -> Archive:
    """The matrices, with labels and speakers from the folder's `text` and `utt2spk`."""
    paths = folder / "text", folder / "utt2spk"
    tables = {path: read_transcripts(path) for path in paths if path.exists()}
    if not tables:
        raise UserError(f"{folder} has neither text nor utt2spk")
    check_spelling(folder)
    texts, speakers = tables.get(paths[0], {}), read_speakers(folder)
    matrices = _read_matrices(specifier, folder)
    if not (first := next(matrices, None)):
        raise UserError(f"{specifier} holds no matrices")
    width, seen = first[1].shape[1], set()

    def batches() -> Iterator[Batch]:
        for key, frames in itertools.chain([first], matrices):
            if not frames.size or frames.shape[1] != width:
                raise UserError(
                    f"{specifier}: {key} is {frames.shape}; expected {width} values for each "
                    f"frame, as in {first[0]}; if frames are columns, transpose the matrices"
                )
            if key in seen:
                raise UserError(f"{specifier}: duplicate key {key}")
            if lacking := [str(path) for path, table in tables.items() if key not in table]:
                raise UserError(f"{specifier}: {key} is missing from {' and '.join(lacking)}")
            seen.add(key)
            label, speaker = texts.get(key, ""), speakers.get(key, "")
            digest = int.from_bytes(hashlib.sha256(frames.tobytes()).digest()[:8])
            yield Batch.of([Item(key, label, speaker, key, 0, digest)], [frames])

    archive = gather(Chain(None, max(1, width)), batches(), open_sink)
    archive = dataclasses.replace(archive, whole=any(" " in text for text in texts.values()))
    if absent := sorted({key for table in tables.values() for key in table} - seen):
        lack = f"{specifier} has no features for some of {folder}:{listing(absent, 10)}"
        if "p" not in ark.parse_specifier(specifier).flags:
            raise UserError(lack)
        log.warning("%s", lack)
        return dataclasses.replace(archive, skipped=tuple(absent))
    return archive


def export_features(archive: Archive, specifier: str) -> None:
    """The recordings' matrices in order of id, without perturbed copies."""
    archive = archive.originals
    archive = archive.select(np.argsort(archive.index.ids, kind="stable"))
    ark.write_matrices(specifier, zip(archive.index.ids.tolist(), archive.sequences(), strict=True))


def export_libsvm(
    vectors: Archive, training: Archive, settings: SvmSettings, precomputed: bool, path: Path
) -> None:
    """A line for each vector, scaled and numbered as `training` decides, with two side files."""
    vectors.chain.check_same(training.chain, vectors.name, training.name)
    embedding = training.chain.embedding
    labels = vectors.index.labels.tolist()
    check_labelled(vectors.index.ids.tolist(), labels, vectors.name)
    if precomputed and len(training) > MOST_KERNEL_COLUMNS:
        raise UserError(f"a precomputed kernel takes up to {MOST_KERNEL_COLUMNS} training vectors")
    known = sorted(set(training.index.labels.tolist()))
    names = known + sorted(set(labels) - set(known))
    numeric = all(re.fullmatch("0|[1-9][0-9]{0,8}", name) for name in names)
    numbers = {name: int(name) if numeric else number for number, name in enumerate(names, 1)}
    scaling = fit_scaling(training.rows, settings.resolved(embedding and embedding.settings).scale)
    rows, columns = ScaledRows(vectors.rows, scaling), ScaledRows(training.rows, scaling)
    kernel = Kernel(settings.kernel, settings.degree, settings.gamma)

    with outputs.writing(path, outputs.LIBSVM) as stream:
        for block in block_slices(rows, most=256):
            values = rows[block]
            if precomputed:
                values = np.hstack(
                    [kernel(values, columns[part]) for part in block_slices(columns)]
                )
            if not np.isfinite(values).all():
                raise UserError("the kernel overflows; lower --degree or --gamma")
            template = " ".join(f"{column}:%.8g" for column in range(1, values.shape[1] + 1))
            for place, row in enumerate(values.tolist(), block.start):
                serial = f"0:{place + 1} " if precomputed else ""
                stream.write(f"{numbers[labels[place]]} {serial}{template % tuple(row)}\n".encode())
        ids = "".join(f"{key}\n" for key in vectors.index.ids)
        legend = "".join(f"{number} {name}\n" for name, number in numbers.items())
        for (side, kind), text in zip(libsvm_files(path)[1:], (ids, legend), strict=False):
            outputs.write_text(side, kind, text)


def libsvm_files(path: Path) -> list[tuple[Path, outputs.Kind]]:
    """The text, and then its side files, which a stream does not have."""
    endings = () if files.is_stream(path) else (".ids", ".labels")
    return [(path, outputs.LIBSVM), *((Path(f"{path}{e}"), outputs.LIBSVM_SIDE) for e in endings)]
