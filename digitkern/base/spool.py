"""Rows that one process needs again later: in memory, or on disk once they are many."""

import os
import tempfile
from functools import cached_property
from typing import IO

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.base.errors import UserError

_MEMORY_BYTES = 1 << 28


class Spool:
    def __init__(self, width: int, memory_bytes: int = _MEMORY_BYTES) -> None:
        self._room = memory_bytes // (4 * width)
        self._file: IO[bytes] | None = None
        self.shape: tuple[int, ...] = 0, width

    @cached_property
    def _memory(self) -> Floats:
        """The system lends its pages only as they are first written."""
        return np.empty((self._room, self.shape[1]), np.float32)

    def append(self, rows: Floats) -> None:
        start, end = self.shape[0], self.shape[0] + len(rows)
        self.shape = end, self.shape[1]
        if self._file is None and end <= len(self._memory):
            self._memory[start:end] = rows
            return
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                self._file.write(self._memory[:start].data)
                self._memory = self._memory[:0].copy()
            self._file.write(np.ascontiguousarray(rows, np.float32).data)
            self._file.flush()
        except OSError as error:
            raise UserError(
                f"cannot write working data in {tempfile.gettempdir()}: {error.strerror}; "
                "set TMPDIR to a folder with more room"
            ) from None

    def followed_by(self, more: Floats) -> Floats | None:
        """These rows and `more` as one array, if that needs no copy. It lasts until `append`."""
        start, end = self.shape[0], self.shape[0] + len(more)
        if end > len(self._memory):
            return None
        self._memory[start:end] = more
        return self._memory[:end]

    def __getitem__(self, rows: slice) -> Floats:
        start, stop, _ = rows.indices(self.shape[0])
        if self._file is None:
            return self._memory[start:stop]
        block = np.empty((stop - start, self.shape[1]), np.float32)
        os.preadv(self._file.fileno(), [block.data], 4 * start * self.shape[1])
        return block
