"""The bytes of a pipe or of a shell command, as a file that can seek."""

import contextlib
import io
import subprocess
import tempfile
from collections.abc import Iterator
from typing import BinaryIO

from digitkern.base.errors import BadRecording, UserError

MOST_PIPED_BYTES = 1 << 32
_IN_MEMORY = 1 << 24


@contextlib.contextmanager
def spooled(stream: BinaryIO) -> Iterator[BinaryIO]:
    """A copy of a pipe that can be rewound, on disk if it is large."""
    block = stream.read(_IN_MEMORY)
    if len(block) < _IN_MEMORY:
        yield io.BytesIO(block)
        return
    with tempfile.TemporaryFile(buffering=0) as spool:
        while block:
            if spool.write(block) < len(block):
                raise UserError(f"no room for piped audio in {tempfile.gettempdir()}; set TMPDIR")
            block = stream.read(_IN_MEMORY)
            if spool.tell() > MOST_PIPED_BYTES:
                raise BadRecording(f"more than {MOST_PIPED_BYTES >> 30} GiB came through the pipe")
        yield spool


@contextlib.contextmanager
def command_output(command: str) -> Iterator[BinaryIO]:
    with (
        tempfile.TemporaryFile() as errors,
        _running(command, errors) as process,
        spooled(process.stdout) as spool,  # type: ignore[arg-type]
    ):
        if status := process.wait():
            errors.seek(0)
            said = errors.read(4096).decode(errors="replace").strip().splitlines()[-1:]
            raise BadRecording(": ".join([f"the command failed with status {status}", *said]))
        yield spool


@contextlib.contextmanager
def _running(command: str, errors: BinaryIO) -> Iterator[subprocess.Popen[bytes]]:
    """A command that outlives neither this block nor this process, however either ends.

    It shares a process group with a guard, which kills the group once its own input closes.
    """
    with (
        subprocess.Popen(
            ["sh", "-c", "read line; kill -s KILL 0"], stdin=subprocess.PIPE, process_group=0
        ) as guard,
        subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            process_group=guard.pid,
        ) as process,
    ):
        try:
            yield process
        finally:
            guard.communicate(b"\n")
