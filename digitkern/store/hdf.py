"""HDF5 files with a kind, a version and checksums, written atomically and read with suspicion."""

import contextlib
import json
import math
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

import h5py
import numpy as np
from numpy.typing import NDArray

from digitkern.base import outputs
from digitkern.base.arrays import Floats
from digitkern.base.errors import SettingError, UserError

FORMAT_VERSION = 2
KINDS = {
    "features": "features (from featurize or align)",
    "embeddings": "embeddings (from fisher-embed or pool)",
    "hmm": "word HMMs (from train-hmm)",
    "gmm": "a GMM (from train-gmm)",
    "statistics": "statistics (from gmm-acc-stats)",
    "model": "a model (from train or train-svm)",
}
_CHUNK_BYTES = 1 << 16
_BUFFER_BYTES = 1 << 22
_DAMAGE = (OSError, LookupError, ValueError, TypeError, RuntimeError, SettingError)
_CONTENTS = {str: ("SU", "text"), int: ("iu", "whole numbers"), float: ("biuf", "numbers")}

Record = TypeVar("Record")


class Writer:
    def __init__(self, file: h5py.File) -> None:
        self._file = file
        self._matrices: list[GrowingMatrix] = []

    def put_json(self, name: str, value: object) -> None:
        _set_text(self._file, name, json.dumps(value))

    def put(self, group: str, arrays: Mapping[str, Any]) -> None:
        """Each array as a checksummed dataset; text becomes fixed-width UTF-8."""
        for name, values in arrays.items():
            array = np.atleast_1d(values)
            if array.dtype.kind == "U":
                array = np.strings.encode(array, "utf-8", "backslashreplace")
                array = array.astype(h5py.string_dtype("utf-8", max(1, array.itemsize)))
            self._file.create_dataset(
                f"{group}/{name}",
                data=array,
                track_times=False,
                fletcher32=bool(array.size),
                chunks=_chunks(array.shape, array.itemsize) if array.size else None,
            )

    def matrix(self, name: str, width: int) -> "GrowingMatrix":
        dataset = self._file.create_dataset(
            name,
            (0, width),
            np.float32,
            maxshape=(None, width),
            fletcher32=True,
            chunks=(max(1, _CHUNK_BYTES // (4 * width)), width),
            track_times=False,
        )
        self._matrices.append(GrowingMatrix(dataset))
        return self._matrices[-1]

    def flush(self) -> None:
        for matrix in self._matrices:
            matrix.flush()


def _chunks(shape: tuple[int, ...], itemsize: int) -> tuple[int, ...]:
    """Whole rows, in nearly equal chunks of about 4 MB, so that little is padding."""
    pieces = -(-int(np.prod(shape)) * itemsize // _BUFFER_BYTES)
    return -(-shape[0] // pieces), *shape[1:]


def _set_text(file: h5py.File, name: str, text: str) -> None:
    # Fixed width: variable-length strings live in a heap that has no checksum.
    file.attrs.create(name, text.encode(), dtype=h5py.string_dtype("utf-8", len(text.encode())))


class GrowingMatrix:
    """A matrix that is written as its rows arrive, in steps that do not depend on how they do."""

    def __init__(self, dataset: h5py.Dataset) -> None:
        self._dataset = dataset
        width = dataset.shape[1]
        self._buffer = np.empty((max(1, _BUFFER_BYTES // (4 * width)), width), np.float32)
        self._held = 0
        self.shape: tuple[int, ...] = dataset.shape

    def append(self, rows: Floats) -> None:
        self.shape = self.shape[0] + len(rows), self.shape[1]
        while len(rows):
            taken, rows = np.split(rows, [len(self._buffer) - self._held])
            self._buffer[self._held : self._held + len(taken)] = taken
            self._held += len(taken)
            if self._held == len(self._buffer):
                self.flush()

    def flush(self) -> None:
        if self._held:
            start = len(self._dataset)
            self._dataset.resize(start + self._held, axis=0)
            self._dataset[start:] = self._buffer[: self._held]
        self._held = 0

    def __getitem__(self, rows: slice) -> Floats:
        self.flush()
        return np.asarray(self._dataset[rows])


@contextlib.contextmanager
def writing(path: Path, kind: str) -> Iterator[Writer]:
    # HDF5 crashes on a failed write unless it writes through Python and has no chunk cache. The
    # 1.10 format is the first whose metadata all has checksums.
    with (
        outputs.writing(path, output_kind(kind), seekable=True) as stream,
        h5py.File(stream, "w", libver=("v110", "v110"), rdcc_nbytes=0) as file,
    ):
        _set_text(file, "kind", kind)
        file.attrs["format_version"] = FORMAT_VERSION
        writer = Writer(file)
        yield writer
        writer.flush()


def is_hdf5(path: Path) -> bool:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as stream:
        return stream.read(4) == b"\x89HDF"


def kind_of(path: Path) -> str | None:
    """The kind of one of our files; None for anything else."""
    try:
        return Reader(path).kind if is_hdf5(path) else None
    except UserError:
        return None


def output_kind(kind: str) -> outputs.Kind:
    return outputs.Kind(KINDS[kind], lambda path: kind_of(path) == kind)


class Reader:
    """An open file of ours. It stays readable if another process replaces the path."""

    def __init__(self, path: Path, *kinds: str) -> None:
        self.path = path
        wanted = " or ".join(KINDS[kind] for kind in kinds) or "an archive or a model"
        if path.is_dir():
            raise UserError(f"{path} is a folder; expected {wanted}")
        with open(path, "rb") as stream:
            if stream.read(4) != b"\x89HDF":
                raise UserError(f"{path} is not an HDF5 file, or is damaged; expected {wanted}")
        with self.guard():
            self._file = h5py.File(path, "r", locking=False, rdcc_nbytes=0)
            if "kind" not in self._file.attrs or "format_version" not in self._file.attrs:
                raise UserError(f"{path} is not a digitkern file; expected {wanted}")
            self.version = int(self._file.attrs["format_version"])
            if not 1 <= self.version <= FORMAT_VERSION:
                raise UserError(
                    f"{path} has format version {self.version}, and this digitkern reads up to "
                    f"{FORMAT_VERSION}; upgrade to a newer digitkern"
                )
            self.kind = self._text("kind")
            if self.kind not in (kinds or KINDS):
                raise UserError(
                    f"{path} holds {KINDS.get(self.kind, self.kind)}; expected {wanted}"
                )
            self._datasets: dict[str, h5py.Dataset] = {}
            self._overrides: dict[str, Any] = {}
            self._vet(self._file, "")

    @contextlib.contextmanager
    def guard(self) -> Iterator[None]:
        """Turns whatever a damaged file causes into one clear error."""
        try:
            yield
        except _DAMAGE as error:
            raise UserError(
                f"{self.path} is damaged or truncated ({error}); make it again, or restore a copy"
            ) from None

    def _vet(self, group: h5py.Group, prefix: str) -> None:
        """Refuses, before reading any data, all that points outside the file or outsizes it."""
        for name in group:
            outside = UserError(
                f"{self.path} has a link or external storage at {prefix}{name}; "
                "digitkern reads only self-contained files"
            )
            if not isinstance(group.get(name, getlink=True), h5py.HardLink):
                raise outside
            member = group[name]
            if isinstance(member, h5py.Group):
                if prefix:
                    raise ValueError(f"unexpected group {prefix}{name}")
                self._vet(member, f"{name}/")
                continue
            if not isinstance(member, h5py.Dataset) or member.dtype.kind not in "biufS":
                raise ValueError(f"{prefix}{name} has an unexpected type")
            if member.is_virtual or member.external:
                raise outside
            if member.nbytes > min(member.id.get_storage_size(), self._file.id.get_filesize()):
                raise ValueError(
                    f"{prefix}{name} declares {member.nbytes} bytes, more than it stores"
                )
            self._datasets[prefix + name] = member

    def _text(self, name: str) -> str:
        value = self._file.attrs[name]
        return value.decode() if isinstance(value, bytes) else str(value)

    def json(self, name: str) -> Any:
        """An attribute's value; None if it is absent."""
        if name in self._overrides:
            return self._overrides[name]
        return json.loads(self._text(name)) if name in self._file.attrs else None

    def override_json(self, name: str, value: object) -> None:
        """For migrations: the attribute reads as this from now on."""
        self._overrides[name] = value

    def override(self, **datasets: NDArray[Any]) -> None:
        """For migrations: the datasets read as these from now on."""
        self._datasets |= datasets

    def group(self, name: str) -> dict[str, NDArray[Any]]:
        """All the datasets of a group."""
        return {
            key.removeprefix(f"{name}/"): self.get(key, *dataset.shape)
            for key, dataset in self._datasets.items()
            if key.startswith(f"{name}/")
        }

    def has(self, name: str) -> bool:
        """Whether there is such a dataset, or such a group."""
        return name in self._datasets or name in self._file

    def get(self, name: str, *shape: int | None, of: type = float) -> NDArray[Any]:
        """A whole dataset, which must have this shape and type; None stands for any size."""
        array = np.asarray(self._shaped(name, shape, of)[()])
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise ValueError(f"{name} holds NaN or infinity")
        return np.strings.decode(array, "utf-8") if array.dtype.kind == "S" else array

    def matrix(self, name: str, width: int) -> "StoredMatrix":
        return StoredMatrix(self, self._shaped(name, (None, width), float))

    def _shaped(self, name: str, shape: tuple[int | None, ...], of: type) -> h5py.Dataset:
        dataset = self._datasets[name]
        sizes = zip(dataset.shape, shape, strict=False)
        if dataset.ndim != len(shape) or any(want not in (None, got) for got, want in sizes):
            raise ValueError(f"{name} has shape {dataset.shape}, not {shape}")
        kinds, contents = _CONTENTS[of]
        if dataset.dtype.kind not in kinds:
            raise ValueError(f"{name} does not hold {contents}")
        return dataset


def record(kind: type[Record], stored: object, **arrays: object) -> Record:
    """A dataclass or named tuple from a JSON object, whose values must have their fields' types."""
    if not isinstance(stored, dict):
        raise ValueError(f"expected the values of {kind.__name__}, not {stored!r}")
    for name, wanted in get_type_hints(kind).items():
        if name in stored:
            value = stored[name]
            number = type(value) in (int, float) and math.isfinite(value)
            if not (number if wanted is float else type(value) is wanted):
                raise ValueError(f"{name} must be of type {wanted.__name__}, not {value!r}")
    return kind(**stored, **arrays)


class StoredMatrix:
    """Rows that are read, and checked, only when asked for."""

    def __init__(self, reader: Reader, dataset: h5py.Dataset) -> None:
        self._reader, self._dataset = reader, dataset
        self.shape: tuple[int, ...] = dataset.shape

    def __getitem__(self, rows: slice) -> Floats:
        with self._reader.guard():
            block = np.asarray(self._dataset[rows], np.float32)
            if not np.isfinite(block).all():
                raise ValueError("it holds NaN or infinity")
        return block
