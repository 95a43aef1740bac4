"""Reading text, and writing files and folders so that a failure leaves the old output whole.

Outputs go through `outputs`, which decides what may be replaced.
"""

import contextlib
import io
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

import webencodings

from digitkern.base.errors import UserError


def read_text(path: Path) -> str:
    """A file in UTF-8, or in UTF-16 with its mark, with any line ending turned into \\n."""
    return decode_text(path.read_bytes(), str(path))


def decode_text(data: bytes, name: str) -> str:
    try:
        text, _ = webencodings.decode(data, "utf-8", errors="strict")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise UserError(f"{name} is not UTF-8 text; save it as UTF-8")
    return io.StringIO(text, newline=None).read()


def _beside(target: Path, ending: str) -> Path:
    return target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}.{ending}")


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turns a failure to write into an error that names `path`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror or error}") from error


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block ends well, and vanishes otherwise."""
    target = Path(os.path.realpath(path))
    temporary = _beside(target, "tmp")
    with naming(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        unnamed = _open_unnamed(target.parent)
        try:
            with unnamed or open(temporary, "x+b") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
                if unnamed:
                    _give_name(stream, temporary)
            if target.exists():
                temporary.chmod(stat.S_IMODE(target.stat().st_mode))
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)


def _open_unnamed(folder: Path) -> BinaryIO | None:
    """A file with no name, of which even SIGKILL leaves nothing, where the file system has them."""
    if hasattr(os, "O_TMPFILE") and os.path.isdir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            return open(os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666), "r+b")
    return None


def _give_name(stream: BinaryIO, path: Path) -> None:
    descriptors = os.open("/proc/self/fd", os.O_RDONLY)
    try:
        os.link(str(stream.fileno()), path, src_dir_fd=descriptors)
    except OSError:  # some file systems open unnamed files but cannot link them
        stream.seek(0)
        with open(path, "xb") as copy:
            shutil.copyfileobj(stream, copy)
    finally:
        os.close(descriptors)


def _descriptor(path: Path) -> int | None:
    if found := re.fullmatch(r"/(?:dev|proc/self)/fd/([0-9]{1,9})", str(path)):
        return int(found[1])
    return {"-": 1, "/dev/stdout": 1, "/dev/stderr": 2}.get(str(path))


def is_stream(path: Path) -> bool:
    """Whether `path` is written into, not replaced: standard output, /dev/null or a pipe."""
    with naming(path):
        return _descriptor(path) is not None or path.is_char_device() or path.is_fifo()


@contextlib.contextmanager
def streaming(path: Path, seekable: bool) -> Iterator[BinaryIO]:
    # Opening /dev/stdout anew would empty a file that the shell has redirected it to.
    number = _descriptor(path)
    with naming(path), open(path if number is None else os.dup(number), "wb") as stream:
        if not seekable:
            yield stream
            return
        with tempfile.TemporaryFile() as spool:
            yield spool
            spool.seek(0)
            shutil.copyfileobj(spool, stream)


def replace_folders(folders: Mapping[Path, Mapping[str, str]]) -> None:
    """Makes each a folder of just these text files. The caller checks that the old ones may go."""
    targets = {path: Path(os.path.realpath(path)) for path in folders}
    fresh = {path: _beside(target, "tmp") for path, target in targets.items()}
    try:
        for path, files in folders.items():
            with naming(path):
                fresh[path].mkdir(parents=True)
                for name, text in files.items():
                    (fresh[path] / name).write_bytes(text.encode())
        for path, target in targets.items():
            with naming(path):
                _swap(fresh[path], target)
    finally:
        for folder in fresh.values():
            shutil.rmtree(folder, ignore_errors=True)


def _swap(fresh: Path, target: Path) -> None:
    stale = _beside(target, "old")
    try:
        if target.exists():
            for name in {"", *os.listdir(target)} & {"", *os.listdir(fresh)}:
                shutil.copymode(target / name, fresh / name)
            target.rename(stale)
        fresh.rename(target)
    finally:
        if stale.exists() and not target.exists():
            stale.rename(target)
        shutil.rmtree(stale, ignore_errors=True)
