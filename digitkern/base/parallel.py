"""Running work on several cores, in a way that Ctrl-C ends at once."""

import contextlib
import ctypes
import gc
import io
import logging
import os
import pickle
import select
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, BinaryIO, NamedTuple, NoReturn, TypeVar

from digitkern.base.errors import UserError

Item = TypeVar("Item")
Result = TypeVar("Result")
Mapper = Callable[[Sequence[Item]], Iterator[Result]]

_AHEAD = 4  # results for each worker, which may wait for an earlier one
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


class _Channel(NamedTuple):
    """To one worker, which is sent all the items, and then the place of one at a time."""

    requests: BinaryIO
    answers: BinaryIO

    def send(self, order: object) -> None:
        with contextlib.suppress(BrokenPipeError):  # a dead worker shows when it is read
            _send(order, self.requests)

    def receive(self) -> Any:
        try:
            return pickle.load(self.answers)
        except (EOFError, pickle.UnpicklingError):
            raise UserError("a worker was killed; if memory ran out, lower --nj") from None


@contextlib.contextmanager
def _workers(work: Callable[[Item], Result], jobs: int) -> Iterator[Mapper[Item, Result]]:
    """The kernel kills a worker when its parent ends, however that happens."""
    channels: list[_Channel] = []
    parent = os.getpid()
    with contextlib.ExitStack() as stack:
        for _ in range(jobs):
            (orders, requests), (answers, replies) = _pipe(stack), _pipe(stack)
            channels.append(_Channel(requests, answers))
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
        yield partial(_dealt, channels)


def _dealt(channels: Sequence[_Channel], items: Sequence[Item]) -> Iterator[Any]:
    """Starts the workers, and gives their results in order. Whichever is free takes the next item,
    as cores differ in speed; none runs far ahead of the caller, which bounds memory."""
    idle, waiting = list(channels), deque(range(len(items)))
    busy: dict[int, tuple[_Channel, int]] = {}  # by the descriptor of its answers
    done: dict[int, tuple[Any, Exception | None]] = {}
    poll = select.poll()

    def deal(wanted: int) -> None:
        while idle and waiting and waiting[0] < wanted + _AHEAD * len(channels):
            channel, place = idle.pop(), waiting.popleft()
            channel.send(place)
            busy[channel.answers.fileno()] = channel, place
            poll.register(channel.answers, select.POLLIN)

    def result(wanted: int) -> Any:
        deal(wanted)
        while ready := poll.poll(0 if wanted in done else None):
            for descriptor, _ in ready:
                poll.unregister(descriptor)
                channel, place = busy.pop(descriptor)
                done[place] = channel.receive()
                idle.append(channel)
                deal(wanted)
        value, error = done.pop(wanted)
        if error is not None:
            raise error
        return value

    for channel in channels:
        channel.send(items)
    deal(0)
    return map(result, range(len(items)))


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
        items: Sequence[Item] = ()
        while True:
            if not isinstance(order := pickle.load(orders), int):
                items = order
                continue
            try:
                _send((work(items[order]), None), replies)
            except Exception as error:
                _send((None, error), replies)
    finally:
        os._exit(0)
