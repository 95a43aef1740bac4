"""Running work on several cores, in a way that Ctrl-C ends at once."""

import contextlib
import ctypes
import gc
import io
import logging
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, BinaryIO, NoReturn, TypeVar

from digitkern.base.errors import UserError

Item = TypeVar("Item")
Result = TypeVar("Result")
Mapper = Callable[[Sequence[Item]], Iterator[Result]]

_PIPE_BYTES = 1 << 20
_PR_SET_PDEATHSIG = 1
_STOPS = signal.SIGINT, signal.SIGTERM


def reuse_freed_memory() -> None:
    """Stops glibc from returning each large temporary array to the system, only to fault it in
    again for the next: that is a fifth of the time of training."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(-3, 1 << 25)  # M_MMAP_THRESHOLD
        mallopt(-1, 1 << 27)  # M_TRIM_THRESHOLD


def in_threads(work: Callable[[Item], Result], items: Sequence[Item], jobs: int) -> list[Result]:
    """`work` on each item, for work that releases the GIL.

    The threads are daemons and the caller only waits: a libsvm solve cannot be cancelled, so an
    executor that joins its workers would hold up an interrupt until the solve ended.
    """
    results: list[Any] = [None] * len(items)
    failures: list[BaseException] = []
    pending = iter(range(len(items)))

    def drain() -> None:
        try:
            for index in pending:
                if not failures:
                    results[index] = work(items[index])
        except BaseException as error:
            failures.append(error)

    threads = [threading.Thread(target=drain, daemon=True) for _ in range(min(jobs, len(items)))]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    except BaseException as interrupt:
        failures.append(interrupt)  # so that the threads take no more items
        raise
    if failures:
        raise failures[0]
    return results


def in_processes(
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int
) -> Iterator[Result]:
    """`work` on each item in forked workers, yielding results in order."""

    def at(place: int) -> Result:
        return work(items[place])

    with pool(at, min(jobs, len(items))) as results:
        yield from results(range(len(items)))


@contextlib.contextmanager
def pool(work: Callable[[Item], Result], jobs: int) -> Iterator[Mapper[Item, Result]]:
    """Gives a function like `in_processes`, for items that can be pickled. Its calls share their
    workers, which spares each the faults on fresh memory. Read one's results before the next.

    Forking is only safe on Linux.
    """
    if jobs <= 1 or sys.platform != "linux":
        yield partial(map, work)
        return
    with _workers(work, jobs) as results:
        yield results


@contextlib.contextmanager
def in_background(work: Callable[[], Result], fork: bool) -> Iterator[Callable[[], Result]]:
    """Starts `work` in a forked worker, and gives a function that waits for its result, once.

    Without `fork`, that function does the work itself.
    """
    if not fork or sys.platform != "linux":
        yield work
        return

    def quietly(_: None) -> Result:
        logging.disable(logging.INFO)  # its progress would be written over the caller's
        return work()

    with _workers(quietly, 1) as results:
        yield results([None]).__next__


@contextlib.contextmanager
def _workers(work: Callable[[Item], Result], jobs: int) -> Iterator[Mapper[Item, Result]]:
    """A worker blocks on its pipe until its last result is read, which bounds memory. The kernel
    kills it when its parent ends, however that happens."""
    channels: list[tuple[BinaryIO, BinaryIO]] = []
    parent = os.getpid()

    def results(items: Sequence[Item]) -> Iterator[Result]:
        for job, (requests, _) in enumerate(channels):
            with contextlib.suppress(BrokenPipeError):  # a dead worker shows when it is read
                _send(items[job::jobs], requests)
        return (_receive(channels[index % jobs][1]) for index in range(len(items)))

    with contextlib.ExitStack() as stack:
        for _ in range(jobs):
            (orders, requests), (answers, replies) = _pipe(stack), _pipe(stack)
            channels.append((requests, answers))
            # Python would swallow an interrupt that came during its hooks around the fork.
            blocked = signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)
            try:
                if not (worker := os.fork()):
                    _serve(work, orders, replies, parent)
                stack.callback(os.waitpid, worker, 0)
                stack.callback(os.kill, worker, signal.SIGKILL)
                orders.close()
                replies.close()
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
        yield results


def _pipe(stack: contextlib.ExitStack) -> tuple[BinaryIO, BinaryIO]:
    """Its ends for reading and for writing, which the stack closes."""
    import fcntl

    read_end, write_end = os.pipe()
    with contextlib.suppress(OSError):  # a user's pipes have a total allowance
        fcntl.fcntl(write_end, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    # Closing the raw file drops what a dead worker did not take, where a flush would fail.
    writer = io.BufferedWriter(stack.enter_context(io.FileIO(write_end, "w")))
    return stack.enter_context(open(read_end, "rb")), writer


def _send(value: object, writer: BinaryIO) -> None:
    pickle.dump(value, writer, pickle.HIGHEST_PROTOCOL)
    writer.flush()


def _receive(reader: BinaryIO) -> Any:
    try:
        result, error = pickle.load(reader)
    except (EOFError, pickle.UnpicklingError):
        raise UserError("a worker was killed; if memory ran out, lower --nj") from None
    if error is not None:
        raise error
    return result


def _serve(
    work: Callable[[Item], Result], orders: BinaryIO, replies: BinaryIO, parent: int
) -> NoReturn:
    """A worker's life. It must never return into its copy of the parent's stack."""
    try:
        gc.freeze()  # freeing the parent's dead decoders would wait for threads that are not here
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        if os.getppid() != parent:  # it ended before the kernel was told
            os._exit(0)
        try:
            while True:
                for item in pickle.load(orders):
                    _send((work(item), None), replies)
        except Exception as error:
            _send((None, error), replies)
    finally:
        os._exit(0)
