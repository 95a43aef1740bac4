"""Matrices that numpy saved: an .npz file, or a folder of .npy files. No pickle is ever loaded."""

import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from io import FileIO
from pathlib import Path
from tokenize import TokenError
from typing import IO

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.base.errors import UserError
from digitkern.corpus.ark import MOST_VALUES
from digitkern.corpus.tables import canonical

_DAMAGE = (ValueError, EOFError, RuntimeError, TokenError, zipfile.BadZipFile, zlib.error)


def is_numpy(path: Path) -> bool:
    return path.suffix.lower() in (".npz", ".npy") or path.is_dir()


def read_matrices(path: Path) -> Iterator[tuple[str, Floats]]:
    """(T, D) matrices, each under its name in the .npz, or its file's name without the ending."""
    if path.suffix.lower() != ".npz":
        for file in sorted(path.rglob("[!.]*.npy")) if path.is_dir() else [path]:
            yield canonical(file.stem), _read(partial(FileIO, file), str(file))
        return
    try:
        archive = zipfile.ZipFile(path)
    except _DAMAGE as error:
        raise UserError(f"{path} is damaged, or is not from numpy.savez: {error}") from None
    with archive:
        for name in sorted(archive.namelist()):
            key = canonical(name.removesuffix(".npy"))
            yield key, _read(partial(archive.open, name), f"{path}: {key}")


def _read(opener: Callable[[], IO[bytes]], place: str) -> Floats:
    try:
        with opener() as stream:
            _check_header(stream, place)
            stream.seek(0)
            array = np.lib.format.read_array(stream, allow_pickle=False)
    except _DAMAGE as error:
        raise UserError(f"{place} is damaged, or is not from numpy.save: {error}") from None
    with np.errstate(over="ignore"):
        matrix = np.ascontiguousarray(array.reshape(array.shape[-2:]), np.float32)
    if not np.isfinite(matrix).all():
        raise UserError(f"{place} holds NaN or infinity")
    return matrix


def _check_header(stream: IO[bytes], place: str) -> None:
    npy = np.lib.format
    first = npy.read_magic(stream) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(stream)
    if dtype.kind not in "fiu":
        raise UserError(
            f"{place} holds {dtype} values; save one matrix of real numbers for each id"
        )
    if len(shape) < 2 or set(shape[:-2]) - {1} or shape[-2] * shape[-1] > MOST_VALUES:
        raise UserError(
            f"{place} has the shape {shape}; expected one utterance as (frames, values), with up "
            f"to {MOST_VALUES} values in all"
        )
