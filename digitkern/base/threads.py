"""How many cores may be used, and keeping BLAS from using more."""

import contextlib
import math
import os
import re
import threading
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

_lock = threading.Lock()
_limits: list[Any] = []  # one for each call under way; the first knows the host's own setting


def usable_cores() -> int:
    """Those that the process may run on, within its container's quota."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    limit = Path("/sys/fs/cgroup/cpu.max")
    if limit.exists() and (quota := re.match(r"(\d+) (\d+)", limit.read_text())):
        return min(cores, math.ceil(int(quota[1]) / int(quota[2])))
    return cores


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """For as long as any thread is in this block. A threaded BLAS rounds differently from call to
    call, and fights with our own workers."""
    if os.environ.get("OPENBLAS_NUM_THREADS") == os.environ.get("OMP_NUM_THREADS") == "1":
        yield
        return
    with _lock:
        _limits.append(None if _limits else _blas().limit(limits=1))
    try:
        yield
    finally:
        with _lock:
            if original := _limits.pop():
                original.restore_original_limits()
