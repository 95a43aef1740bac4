"""Kaldi's ark and scp files of matrices. Nothing in them is ever run as a command."""

import contextlib
import logging
import re
import struct
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from digitkern.base import files, outputs
from digitkern.base.arrays import Floats
from digitkern.base.errors import SettingError, UserError
from digitkern.corpus.tables import canonical, read_table, read_valid_table

log = logging.getLogger(__name__)

MOST_VALUES = 1 << 26  # in one matrix
_LONGEST_KEY = 4096
_FLAGS = {"b", "t", "f", "nf", "o", "no", "s", "ns", "cs", "ncs", "p", "np", "bg"}


class Specifier(NamedTuple):
    ark: str | None
    scp: str | None
    flags: frozenset[str] = frozenset()  # only t (text) and p (permissive) matter here


def parse_specifier(text: str) -> Specifier:
    """Such as `ark,t,scp:a.ark,a.scp`. A bare path goes by its ending."""
    if not (found := re.fullmatch(r"([a-z, ]+):(.*)", text, re.S)):
        return Specifier(None, text) if text.endswith(".scp") else Specifier(text, None)
    flags, rest = found[1].replace(",", " ").split(), found[2]
    kinds = [flag for flag in flags if flag not in _FLAGS]
    paths = rest.split(",", 1) if len(kinds) > 1 else [rest]
    known = sorted(kinds) in (["ark"], ["scp"], ["ark", "scp"])
    if not known or len(kinds) != len(paths) or not all(paths):
        raise SettingError(f"{text!r} is not ark:FILE, ark,t:FILE, scp:FILE or ark,scp:ARK,SCP")
    if any(path.strip().endswith("|") or path.strip().startswith("|") for path in paths):
        raise SettingError(f"{text!r} is a command; use your shell's pipe with ark:-")
    named = dict(zip(kinds, paths, strict=True))
    return Specifier(named.get("ark"), named.get("scp"), frozenset(flags))


def files_read(specifier: str) -> list[str | None]:
    """The file that a specifier names and, if that is an scp, the files that it points into."""
    ark, scp, _ = parse_specifier(specifier)
    entries = read_table(Path(scp), []).values() if scp and Path(scp).is_file() else ()
    return [ark, scp, *{re.sub(r":\d+$", "", entry.value) for entry in entries}]


def files_written(specifier: str) -> list[tuple[Path, outputs.Kind]]:
    """The ark, and then the scp if there is one."""
    ark, scp, _ = parse_specifier(specifier)
    if not ark or (scp and files.is_stream(Path(ark))):
        raise SettingError(
            f"cannot write {specifier!r}; an scp needs its own ark file: ark,scp:A.ark,A.scp"
        )
    return [(Path(ark), outputs.ARK), *([(Path(scp), outputs.scp_of(ark))] if scp else [])]


def read_matrices(specifier: str) -> Iterator[tuple[str, Floats]]:
    """With the flag p, as in Kaldi, damage ends an ark or skips an scp's entry, with a warning."""
    ark, scp, flags = parse_specifier(specifier)
    if ark and scp:
        raise SettingError(f"{specifier!r} names two files; read either the ark or the scp")
    if scp:
        yield from _read_scp(Path("/dev/stdin" if scp == "-" else scp), "p" in flags)
    elif ark:
        with (
            contextlib.nullcontext(sys.stdin.buffer) if ark == "-" else open(ark, "rb") as stream,
            _forgiving("p" in flags),
        ):
            yield from read_ark(stream, ark)


@contextlib.contextmanager
def _forgiving(permissive: bool) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        if not permissive:
            raise
        log.warning("%s", error)


def read_ark(stream: BinaryIO, name: str) -> Iterator[tuple[str, Floats]]:
    place = "at its start"
    try:
        while key := _read_token(stream):
            place = f"at {key[:80]!r}"
            yield canonical(key), read_matrix(stream)
            place = f"after {key[:80]!r}"
    except ValueError as error:
        raise UserError(
            f"{name} is damaged, or no Kaldi archive of matrices, {place}: {error}"
        ) from None


def _read_scp(path: Path, permissive: bool) -> Iterator[tuple[str, Floats]]:
    for key, (value, line) in read_valid_table(path).items():
        if value.endswith(("|", "]")):
            raise UserError(
                f"{path}:{line}: commands and ranges are not read; use copy-feats and ark:-"
            )
        with _forgiving(permissive):
            yield key, _read_at(value, f"{path}:{line}")


def _read_at(position: str, place: str) -> Floats:
    found = re.fullmatch(r"(.*):([0-9]{1,18})", position)
    name, offset = (found[1], int(found[2])) if found else (position, 0)
    try:
        with open(name, "rb") as stream:
            stream.seek(offset)
            return read_matrix(stream)
    except (OSError, ValueError) as error:
        raise UserError(f"{place}: cannot read {position}: {error}") from None


def _read_token(stream: BinaryIO) -> str:
    token = b""
    while (byte := stream.read(1)) and not (token and byte.isspace()):
        token += byte.strip()
        if len(token) > _LONGEST_KEY:
            raise ValueError("a key has no end")
    return token.decode("utf-8-sig")


def _read_exactly(stream: BinaryIO, count: int) -> bytes:
    if len(data := stream.read(count)) < count:
        raise ValueError("it is truncated")
    return data


def _read_array(stream: BinaryIO, kind: str, rows: int, columns: int) -> Floats:
    if min(rows, columns) < 0 or rows * columns > MOST_VALUES:
        raise ValueError(f"a matrix of {rows} by {columns}; the limit is {MOST_VALUES} values")
    data = _read_exactly(stream, rows * columns * np.dtype(kind).itemsize)
    return np.frombuffer(data, kind).reshape(rows, columns).astype(np.float32)


def read_matrix(stream: BinaryIO) -> Floats:
    start = _read_exactly(stream, 2)
    with np.errstate(all="ignore"):
        matrix = _read_binary(stream) if start == b"\0B" else _read_text(stream, start)
    if not np.isfinite(matrix).all():
        raise ValueError("a value is NaN or infinite")
    return matrix


def _read_binary(stream: BinaryIO) -> Floats:
    kind = _read_token(stream)
    if kind in ("FM", "DM"):
        _, rows, _, columns = struct.unpack("<bibi", _read_exactly(stream, 10))
        return _read_array(stream, "<f4" if kind == "FM" else "<f8", rows, columns)
    if kind not in ("CM", "CM2", "CM3"):
        raise ValueError(f"expected a matrix, got {kind[:20]!r}")
    least, extent, rows, columns = struct.unpack("<ffii", _read_exactly(stream, 16))
    if kind != "CM":
        unit, levels = ("<u2", 65535) if kind == "CM2" else ("u1", 255)
        return np.asarray(least + extent / levels * _read_array(stream, unit, rows, columns))
    # Each column has its 0th, 25th, 75th and 100th percentiles, and a byte a value between them.
    percentiles = least + extent / 65535 * _read_array(stream, "<u2", columns, 4)
    codes = _read_array(stream, "u1", columns, rows)
    for column, knots in zip(codes, percentiles, strict=True):
        column[:] = np.interp(column, [0, 64, 192, 255], knots)
    return np.ascontiguousarray(codes.T)


def _read_text(stream: BinaryIO, start: bytes) -> Floats:
    lines = [start if start.endswith(b"\n") else start + stream.readline(1 << 24)]
    if not lines[0].lstrip().startswith(b"["):
        raise ValueError("expected [ or a binary matrix")
    while b"]" not in lines[-1]:
        lines.append(stream.readline(1 << 24))
        if not lines[-1]:
            raise ValueError("it is truncated")
    body = b"".join(lines).strip().removeprefix(b"[").removesuffix(b"]")
    rows = [[float(value) for value in line.split()] for line in body.splitlines() if line.strip()]
    if len({len(row) for row in rows}) > 1:
        raise ValueError("the rows differ in length")
    return np.array(rows, np.float32).reshape(len(rows), len(rows[0]) if rows else 0)


def format_matrix(matrix: Floats, text: bool) -> bytes:
    if text:
        rows = "".join(
            "\n  " + " ".join(f"{value:.9g}" for value in row) for row in matrix.tolist()
        )
        return f" [{rows} ]\n".encode()
    return (
        b"\0BFM "
        + struct.pack("<bibi", 4, len(matrix), 4, matrix.shape[1])
        + matrix.astype("<f4").tobytes()
    )


def write_matrices(specifier: str, matrices: Iterable[tuple[str, Floats]]) -> None:
    (ark, _, flags), (first, *others) = parse_specifier(specifier), files_written(specifier)
    lines, position = [], 0
    with outputs.writing(*first) as stream:
        for key, matrix in matrices:
            position += stream.write(key.encode() + b" ")
            lines.append(f"{key} {ark}:{position}\n")
            position += stream.write(format_matrix(matrix, "t" in flags))
    for scp, kind in others:
        outputs.write_text(scp, kind, "".join(lines))
