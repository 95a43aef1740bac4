"""Live audio for `recognize`, which Ctrl-C and SIGTERM end as the end of the input does."""

import contextlib
import io
import os
import select
import signal
from collections.abc import Iterator
from typing import Any

_STOPS = (signal.SIGINT, signal.SIGTERM)
_PIPE_BYTES = 1 << 16


class _Input(io.RawIOBase):
    """Lets the signals in only while it waits, so that they never cut a decoding short."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self.interrupted = descriptor, False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self.interrupted:
            return 0
        try:
            try:
                signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
                select.select([self._descriptor], [], [])
            finally:
                signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)
        except KeyboardInterrupt:
            self.interrupted = True
            if not select.select([self._descriptor], [], [], 0)[0]:  # else take what has arrived
                return 0
        return os.readv(self._descriptor, [buffer])


@contextlib.contextmanager
def until_interrupted(name: str) -> Iterator[io.BufferedReader]:
    """A file, or - for standard input. An interrupt is raised once the block has ended."""
    with open(0 if name == "-" else name, "rb", buffering=0, closefd=name != "-") as file:
        source = _Input(file.fileno())
        try:
            yield io.BufferedReader(source, _PIPE_BYTES)
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
            if source.interrupted:
                raise KeyboardInterrupt
