"""Reading text, and writing files and folders so that a failure leaves the old output whole."""

import contextlib
import io
import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Mapping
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


def refuse_overwrite(outputs: Iterable[Path | None], inputs: Iterable[Path | str | None]) -> None:
    """Fails if an output is one of the inputs, under whatever name."""
    existing = {_identity(output): output for output in outputs if output and output.exists()}
    for source in inputs if existing else ():
        if source and os.path.exists(source) and (output := existing.get(_identity(source))):
            raise UserError(f"{output} is both an input and the output; choose another output path")


def _identity(path: Path | str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino


def _beside(target: Path, ending: str) -> Path:
    return target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}.{ending}")


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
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
    if target.exists() and not target.is_file():
        raise UserError(f"cannot write {path}: it exists and is not an ordinary file")
    temporary = _beside(target, "tmp")
    with _naming(path):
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


def write_text(path: Path, text: str) -> None:
    with replacing(path) as stream:
        stream.write(text.encode(errors="replace"))


def replace_folders(folders: Mapping[Path, Mapping[str, str]]) -> None:
    """Makes each a folder of just these text files. The caller checks that the old ones may go."""
    targets = {path: Path(os.path.realpath(path)) for path in folders}
    fresh = {path: _beside(target, "tmp") for path, target in targets.items()}
    try:
        for path, files in folders.items():
            with _naming(path):
                fresh[path].mkdir(parents=True)
                for name, text in files.items():
                    (fresh[path] / name).write_bytes(text.encode())
        for path, target in targets.items():
            with _naming(path):
                _swap(fresh[path], target)
    finally:
        for folder in fresh.values():
            shutil.rmtree(folder, ignore_errors=True)


def _swap(fresh: Path, target: Path) -> None:
    stale = _beside(target, "old")
    try:
        if target.exists():
            shutil.copymode(target, fresh)
            target.rename(stale)
        fresh.rename(target)
    finally:
        if stale.exists() and not target.exists():
            stale.rename(target)
        shutil.rmtree(stale, ignore_errors=True)
