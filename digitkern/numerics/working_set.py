"""Trains SVMs on any number of vectors while libsvm sees only those near a margin.

Each two-class problem is solved on a small working set. One pass over all the vectors then finds
those that violate the margin, and the worst join the set. When none is left the solution meets the
optimality conditions of the full problem, so it is the full problem's solution.

Shapes: N vectors of D dimensions, C classes, P problems, M vectors in a working set.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from digitkern.base.arrays import Floats, Ints, Rows, block_slices, take
from digitkern.base.errors import UserError
from digitkern.base.parallel import in_threads
from digitkern.base.spool import Spool
from digitkern.numerics.kernels import Kernel
from digitkern.numerics.solver import TOLERANCE, Gram
from digitkern.numerics.svm import Machine

MOST_VECTORS = 9000  # in one working set: libsvm's copy of its kernel then takes 1.3 GB
_FIRST = 120  # vectors of each side to start from
_GROWTH = 200
_ROUGH = 0.05  # the tolerance of a refit
_ROOMY = 1500  # a larger set sheds vectors that lie well outside the margin
_SHEDDING_ROUNDS = 30  # after these, sets only grow, which guarantees an end
_CACHED_VALUES = 1 << 25  # of the kernel matrices that stay in memory between rounds
_MOST_FILES = 200  # larger ones go to disk, unless there are more problems than this


@dataclass(eq=False)
class Problem:
    """One two-class problem, with its solution on the current working set."""

    signs: Ints  # (N,): 1, -1, or 0 for a vector that takes no part
    members: Ints  # (M,)
    gram: Rows | None = None  # from the last solve
    known: Ints = field(default_factory=lambda: np.empty(0, int))  # the first members' rows in it
    coefficients: Floats = field(default_factory=lambda: np.empty(0))  # (M,)
    bias: float = 0.0
    decisions: Floats = field(default_factory=lambda: np.empty(0))  # (M,)

    def summary(self) -> tuple[int, int, int, float]:
        """The counts of vectors, support vectors and training errors, and the margin 1 / |w|."""
        errors = self.signs[self.members] * self.decisions <= 0
        squared_length = float(self.coefficients @ (self.decisions - self.bias))
        total, support, wrong = (
            int(np.count_nonzero(a)) for a in (self.signs, self.coefficients, errors)
        )
        return total, support, wrong, max(squared_length, 1e-30) ** -0.5


@dataclass(frozen=True, eq=False)
class Trainer:
    rows: Rows
    kernel: Kernel
    cost: float
    jobs: int = 1

    def fit(
        self,
        classes: Ints,
        coding: Ints,
        order: Ints,
        on_round: Callable[[], object] = lambda: None,
    ) -> list[Problem]:
        """Solves each column of `coding`, (C, P), for vectors of the given `classes`, (N,).

        The first working sets are taken from the start of `order`, a shuffle of the rows.
        """
        problems = [Problem(signs, _first_members(signs, order)) for signs in coding.T[:, classes]]
        unsolved, rounds = problems, 0
        while unsolved:
            in_threads(lambda problem: self._solve(problem, len(problems)), unsolved, self.jobs)
            decisions = self.decisions(self.machine(unsolved))
            rounds += 1
            unsolved = [
                problem
                for problem, values in zip(unsolved, decisions.T, strict=True)
                if _admit_violators(problem, values, shed=rounds <= _SHEDDING_ROUNDS)
            ]
            on_round()
        return problems

    def refit_without(self, problems: Sequence[Problem], folds: Ints) -> list[list[Problem]]:
        """For each fold, the problems solved on their working sets less that fold's vectors.

        `folds`, (N,), counts from 0. No kernel value is computed anew, which makes this cheap; it
        is close to an exact refit, as a working set holds every vector that was ever near a margin.
        """

        def refit(problem: Problem) -> list[Problem]:
            gram = Gram(self._gram(problem))
            refits = []
            for fold in range(folds.max() + 1):
                kept = np.flatnonzero(folds[problem.members] != fold)
                part = Problem(problem.signs, problem.members[kept])
                signs = part.signs[part.members].astype(np.float64)
                part.coefficients, part.bias = gram.solve(kept, signs, self.cost, _ROUGH)
                refits.append(part)
            return refits

        return [list(fold) for fold in zip(*in_threads(refit, problems, self.jobs), strict=True)]

    def machine(self, problems: Sequence[Problem]) -> Machine:
        """The solutions as one machine; a linear one has collapsed to its weights."""
        support = support_rows(problems)
        coefficients = np.zeros((len(support), len(problems)), np.float32)
        for column, problem in enumerate(problems):
            used = problem.coefficients != 0
            places = np.searchsorted(support, problem.members[used])
            coefficients[places, column] = problem.coefficients[used]
        bias = np.array([problem.bias for problem in problems], np.float32)
        if self.kernel.name != "linear":
            return Machine(self.kernel, take(self.rows, support), coefficients, bias)
        weights = np.zeros((len(problems), self.rows.shape[1]), np.float32)
        for block in _blocks(0, len(support)):
            weights += coefficients[block].T @ take(self.rows, support[block])
        return Machine.linear(weights.T, bias)

    def decisions(self, machine: Machine) -> Floats:
        """(N, P)."""
        blocks = list(block_slices(self.rows, most=1024))
        return np.concatenate(
            in_threads(lambda block: machine.decisions(self.rows[block]), blocks, self.jobs)
        )

    def _solve(self, problem: Problem, sharing: int) -> None:
        values = self._gram(problem)
        signs = problem.signs[problem.members].astype(np.float64)
        everything = np.arange(len(signs))
        problem.coefficients, problem.bias = Gram(values).solve(everything, signs, self.cost)
        problem.gram, problem.known = None, everything
        if values.size * sharing <= _CACHED_VALUES:
            problem.gram = values
        elif sharing <= _MOST_FILES:
            problem.gram = spool = Spool(len(values), memory_bytes=0)
            spool.append(values)

    def _gram(self, problem: Problem) -> Floats:
        """(M, M), computing only the rows that `problem.gram` lacks."""
        known, count = len(problem.known) if problem.gram is not None else 0, len(problem.members)
        gram = np.empty((count, count), np.float32)
        if problem.gram is not None:
            for block in _blocks(0, known):
                wanted = problem.known[block]
                stored = problem.gram[wanted[0] : wanted[-1] + 1][wanted - wanted[0]]
                gram[block, :known] = (
                    stored if stored.shape[1] == known else stored.take(problem.known, axis=1)
                )
        with np.errstate(over="ignore"):  # Gram refuses what overflows
            for new in _blocks(known, count, 512):
                fresh = take(self.rows, problem.members[new])
                gram[new, new] = self.kernel(fresh, fresh)
                for old in _blocks(0, new.start, 256):
                    gram[old, new] = self.kernel(take(self.rows, problem.members[old]), fresh)
                    gram[new, old] = gram[old, new].T
        return gram


def support_rows(problems: Sequence[Problem]) -> Ints:
    return np.unique(np.concatenate([p.members[p.coefficients != 0] for p in problems]))


def _blocks(start: int, end: int, size: int = 128) -> Iterator[slice]:
    """Vectors are gathered a few at a time: touching fresh memory costs more than multiplying."""
    return (slice(first, min(first + size, end)) for first in range(start, end, size))


def _first_members(signs: Ints, order: Ints) -> Ints:
    return np.concatenate([order[signs[order] == sign][:_FIRST] for sign in (1, -1)])


def _admit_violators(problem: Problem, decisions: Floats, shed: bool) -> bool:
    """Adds the worst violators to the working set; False if there is none."""
    margins = np.where(problem.signs != 0, problem.signs * decisions, np.inf)
    if np.isnan(margins).any():
        raise UserError("the kernel overflows; lower --degree or --gamma, or set --scale")
    inside = margins[problem.members]
    margins[problem.members] = np.inf
    if margins.min() >= 1 - TOLERANCE:
        problem.decisions = decisions[problem.members]
        return False
    if shed and len(inside) > _ROOMY:
        kept = np.flatnonzero((problem.coefficients != 0) | (inside < 1.1))
        problem.members, problem.known = problem.members[kept], kept
    near = np.flatnonzero(margins < 1.02)  # those just outside would most likely cost a round
    room = min(
        max(_GROWTH, len(problem.members) // (2 if len(near) > 2 * len(inside) else 3)),
        MOST_VECTORS - len(problem.members),
    )
    if room <= 0:
        raise UserError(
            f"one two-class problem needs more than {MOST_VECTORS} support vectors, the limit; "
            "use --multiclass ovo or fewer recordings, and check the labels"
        )
    worst = near[np.argsort(margins[near], kind="stable")[:room]]
    problem.members = np.concatenate([problem.members, worst])
    return True
