"""Kaldi's ark and scp files of matrices. Nothing in them is ever run as a command."""

import contextlib
import re
import struct
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.base.errors import SettingError, UserError
from digitkern.base.files import replacing, write_text
from digitkern.corpus.tables import canonical, read_table, read_valid_table

MOST_VALUES = 1 << 26  # in one matrix
_LONGEST_KEY = 4096
_IGNORED_FLAGS = {"b", "s", "cs", "o", "f", "ns", "ncs", "no", "nf", "np"}


def parse_specifier(text: str) -> tuple[set[str], list[str]]:
    """`ark,scp:a.ark,a.scp` -> ({ark, scp}, [a.ark, a.scp]). A bare path goes by its ending."""
    if not re.match(r"[a-z,]+:", text):
        return {"scp" if text.endswith(".scp") else "ark"}, [text]
    head, _, rest = text.partition(":")
    flags = set(head.split(",")) - _IGNORED_FLAGS
    paths = rest.split(",", 1) if {"ark", "scp"} <= flags else [rest]
    kinds = flags & {"ark", "scp"}
    if flags - kinds - {"t"} or len(kinds) != len(paths) or not all(paths):
        raise SettingError(f"{text!r} is not ark:FILE, ark,t:FILE, scp:FILE or ark,scp:ARK,SCP")
    if rest.strip().endswith("|") or rest.strip().startswith("|"):
        raise SettingError(f"{text!r} is a command; use your shell's pipe with ark:-")
    return flags, paths


def files_read(specifier: str) -> list[str]:
    """The file that a specifier names and, if that is an scp, the files that it points into."""
    flags, paths = parse_specifier(specifier)
    if flags & {"ark", "scp"} == {"scp"} and Path(paths[0]).is_file():
        paths += {re.sub(r":\d+$", "", e.value) for e in read_table(Path(paths[0]), []).values()}
    return paths


def read_matrices(specifier: str) -> Iterator[tuple[str, Floats]]:
    flags, paths = parse_specifier(specifier)
    if len(paths) > 1:
        raise SettingError(f"{specifier!r} names two files; read either the ark or the scp")
    if "scp" in flags:
        yield from _read_scp(Path("/dev/stdin" if paths[0] == "-" else paths[0]))
        return
    with (
        contextlib.nullcontext(sys.stdin.buffer)
        if paths[0] == "-"
        else open(paths[0], "rb") as stream
    ):
        yield from read_ark(stream, paths[0])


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


def _read_scp(path: Path) -> Iterator[tuple[str, Floats]]:
    for key, (value, line) in read_valid_table(path).items():
        if value.endswith(("|", "]")):
            raise UserError(
                f"{path}:{line}: commands and ranges are not read; use copy-feats and ark:-"
            )
        found = re.fullmatch(r"(.*):([0-9]{1,18})", value)
        name, offset = (found[1], int(found[2])) if found else (value, 0)
        try:
            with open(name, "rb") as stream:
                stream.seek(offset)
                matrix = read_matrix(stream)
        except (OSError, ValueError) as error:
            raise UserError(f"{path}:{line}: cannot read {value}: {error}") from None
        yield key, matrix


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
    flags, paths = parse_specifier(specifier)
    if "ark" not in flags or (len(paths) > 1 and ("-" in paths or paths[0] == paths[1])):
        raise SettingError(
            f"cannot write {specifier!r}; an scp needs its own ark file: ark,scp:A.ark,A.scp"
        )
    lines, position = [], 0
    with (
        contextlib.nullcontext(sys.stdout.buffer)
        if paths[0] == "-"
        else replacing(Path(paths[0])) as stream
    ):
        for key, matrix in matrices:
            position += stream.write(key.encode() + b" ")
            lines.append(f"{key} {paths[0]}:{position}\n")
            position += stream.write(format_matrix(matrix, "t" in flags))
    if len(paths) > 1:
        write_text(Path(paths[1]), "".join(lines))
