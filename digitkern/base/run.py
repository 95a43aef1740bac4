"""How a stage runs, as opposed to what it computes."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from digitkern.base.errors import UserError, listing
from digitkern.base.parallel import in_processes
from digitkern.base.progress import progress

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Run:
    jobs: int = 1
    seed: int = 0
    skip_bad: bool = False
    # A program that embeds digitkern may have threads, and must not be forked.
    may_fork: bool = True
    # Given one, stages keep in it what they would make again for each fold, or have made ahead.
    memo: dict[Any, Any] | None = field(default=None, compare=False, repr=False)

    @property
    def forks(self) -> int:
        return self.jobs if self.may_fork else 1

    def map(
        self,
        title: str,
        work: Callable[[Item], Result],
        pieces: Sequence[Item],
        size: Callable[[Item], int],
    ) -> Iterator[Result]:
        """`work` on each piece, in parallel and in order, under a bar that counts utterances."""
        with progress(title, sum(map(size, pieces)), "utt") as advance:
            for result, piece in zip(in_processes(work, pieces, self.forks), pieces, strict=True):
                advance(size(piece))
                yield result

    def check_bad(self, bad: Mapping[str, str], total: int) -> None:
        """The policy for bad recordings, given as id and message, in a stage that writes a file."""
        if not bad:
            return
        named = listing(list(bad.values()), len(bad) if self.skip_bad else 50)
        if not self.skip_bad:
            raise UserError(
                f"{len(bad)} of {total} recordings cannot be used, so nothing was written:{named}\n"
                "Mend them, or go on without them with --skip-bad"
            )
        log.warning("skipped %d of %d recordings:%s", len(bad), total, named)
