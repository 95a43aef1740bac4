"""Running work on several cores, in a way that Ctrl-C ends at once."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from digitkern.errors import UserError

Item = TypeVar("Item")
Result = TypeVar("Result")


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
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    if failures:
        raise failures[0]
    return results


def in_processes(
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int
) -> Iterator[Result]:
    """`work` on each item in forked workers, yielding results in order.

    A worker blocks on its pipe until its last result is read, which bounds memory, and ends when
    the pipe breaks, so that none outlives a killed parent. Forking is only safe on Linux.
    """
    jobs = min(jobs, len(items))
    if jobs <= 1 or sys.platform != "linux":
        yield from map(work, items)
        return
    context = multiprocessing.get_context("fork")
    readers: list[Connection] = []
    workers = []
    try:
        for job in range(jobs):
            reader, writer = context.Pipe(duplex=False)
            readers.append(reader)
            worker = context.Process(
                target=_serve, args=(work, items[job::jobs], writer, readers), daemon=True
            )
            worker.start()
            workers.append(worker)
            writer.close()
        for index in range(len(items)):
            try:
                result, error = readers[index % jobs].recv()
            except (EOFError, OSError):
                raise UserError("a worker was killed; if memory ran out, lower --nj") from None
            if error is not None:
                raise error
            yield result
    finally:
        for worker in workers:
            worker.kill()
            worker.join()


def _serve(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    writer: Connection,
    readers: list[Connection],
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for reader in readers:
        reader.close()
    try:
        try:
            for item in items:
                writer.send((work(item), None))
        except Exception as error:
            writer.send((None, error))
    except BrokenPipeError:
        os._exit(1)
