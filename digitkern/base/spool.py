"""Rows that one process needs again later: in memory, or on disk once they are many."""

import copy
import os
import tempfile
from functools import cached_property
from typing import IO

import numpy as np

from digitkern.base.arrays import Floats, Ints, Rows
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
            self._file.seek(4 * start * self.shape[1])
            self._file.write(np.ascontiguousarray(rows, np.float32).data)
            self._file.flush()
        except OSError as error:
            raise UserError(
                f"cannot write working data in {tempfile.gettempdir()}: {error.strerror}; "
                "set TMPDIR to a folder with more room"
            ) from None

    def followed_by(self, more: Floats) -> Rows:
        """These rows and `more` as one matrix, in the same storage. It lasts until `append`."""
        both = copy.copy(self)
        both.append(more)
        return both if both._file else both[:]

    def pick(self, indices: Ints) -> Floats:
        if self._file is None:
            return self._memory[indices]
        chosen, file = np.empty((len(indices), self.shape[1]), np.float32), self._file.fileno()
        for row, index in zip(chosen, indices.tolist(), strict=True):
            os.preadv(file, [row.data], index * row.nbytes)
        return chosen

    def __getitem__(self, rows: slice) -> Floats:
        start, stop, _ = rows.indices(self.shape[0])
        if self._file is None:
            return self._memory[start:stop]
        block = np.empty((stop - start, self.shape[1]), np.float32)
        os.preadv(self._file.fileno(), [block.data], 4 * start * self.shape[1])
        return block
