"""Trains SVMs on any number of vectors while libsvm sees only those near a margin.

Each two-class problem is solved on a small working set. One pass over all the vectors then finds
those that violate the margin, and the worst join the set. When none is left the solution meets the
optimality conditions of the full problem, so it is the full problem's solution.

Wrong labels and overlapping classes make very many support vectors, and the work grows with the
square of their number. Such a problem is split at random into parts, each part is solved in the
same way, and their decision functions are averaged.

Shapes: N vectors of D dimensions, C classes, P problems, M vectors in a working set.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from digitkern.base.arrays import Floats, Ints, Rows
from digitkern.base.errors import UserError
from digitkern.base.parallel import in_threads
from digitkern.base.spool import Spool
from digitkern.numerics.kernel_matrix import KernelMatrix, StoredMatrix, blocks
from digitkern.numerics.solver import TOLERANCE, Gram
from digitkern.numerics.svm import Machine

EXACT_VECTORS = 3000  # a problem whose working set stays below this is never split
_MOST_VECTORS = 6000  # one that is nearly solved may go on to this size
_PART_VECTORS = 2000  # what a part's working set should come to
_MOST_PARTS = 8  # of one split; a part may be split again
_FIRST = (20, 120)  # vectors of each side to start from: as many as the smaller has, within these
_GROWTH = 120  # may join in a round, or more if there are many support vectors
_ROUGH = 0.1  # the tolerance while a set is far from complete, of a part and of a refit
_NEAR = 1.04  # a vector with a lower margin joins the set, as it might else cost a round
_FAR = 1.3  # one with a higher margin leaves it; refits need those in between
_SHEDDING_ROUNDS = 30  # after these, sets only grow, which guarantees an end
_CACHED_VALUES = 1 << 26  # of the kernel matrices that stay in memory between rounds
_MOST_FILES = 200  # the others go to disk, up to this number


@dataclass(eq=False)
class Problem:
    """One two-class problem, with its solution on the current working set."""

    signs: Ints  # (N,): 1, -1, or 0 for a vector that takes no part
    cost: float
    members: Ints  # (M,)
    final_tolerance: float
    gram: Rows | None = None  # from the last solve
    known: Ints = field(default_factory=lambda: np.empty(0, int))  # the first members' rows in it
    tolerance: float = _ROUGH  # of the next solve
    coefficients: Floats = field(default_factory=lambda: np.empty(0))  # (M,)
    bias: float = 0.0
    parts: list["Problem"] = field(default_factory=list)  # if it was split
    # Once it is solved: the counts of vectors, support vectors and training errors, and 1 / |w|.
    summary: tuple[int, int, int, float] | None = None

    @classmethod
    def start(cls, signs: Ints, cost: float, order: Ints, tolerance: float) -> Self:
        sides = _sides(signs, order)
        count = np.clip(min(map(len, sides)), *_FIRST)
        members = np.concatenate([side[:count] for side in sides])
        return cls(signs, cost, members, tolerance)

    def split(self, count: int, order: Ints) -> None:
        """Deals each side's vectors into parts. A side with too few goes round again.

        With C times `count`, a part's loss would estimate the whole's, but the part would follow
        wrong labels too closely. With C as it is, the average would underfit. Parts take the
        geometric mean of the two.
        """
        sides, cost = _sides(self.signs, order), self.cost * count**0.5
        for number in range(count):
            signs = np.zeros_like(self.signs)
            for side in sides:
                dealt = side[number % len(side) :: count]
                signs[dealt] = self.signs[dealt]
            self.parts.append(Problem.start(signs, cost, order, _ROUGH))
        self.gram = None

    def average(self, parts: Sequence["Problem"]) -> None:
        """Takes the mean of the parts' decision functions as the solution."""
        self.members = np.concatenate([part.members for part in parts])
        self.coefficients = np.concatenate([part.coefficients for part in parts]) / len(parts)
        self.bias = float(np.mean([part.bias for part in parts]))

    def finish(self, decisions: Floats) -> None:
        """Notes the summary, from the solution's decisions, (N,)."""
        squared_length = float(self.coefficients @ (decisions[self.members] - self.bias))
        errors = (self.signs != 0) & (self.signs * decisions <= 0)
        total, wrong = int(np.count_nonzero(self.signs)), int(np.count_nonzero(errors))
        self.summary = total, len(support_rows([self])), wrong, max(squared_length, 1e-30) ** -0.5


@dataclass(frozen=True, eq=False)
class Trainer:
    matrix: KernelMatrix
    order: Ints  # (N,): a shuffle of the rows, which decides the first working sets and any parts
    on_round: Callable[[], object] = lambda: None

    def fit(self, classes: Ints, coding: Ints, cost: float, rough: bool = False) -> list[Problem]:
        """Solves each column of `coding`, (C, P), for vectors of the given `classes`, (N,)."""
        tolerance = _ROUGH if rough else TOLERANCE
        problems = [
            Problem.start(signs[classes], cost, self.order, tolerance) for signs in coding.T
        ]
        self._fit(problems)
        return problems

    def held_out_decisions(
        self, problems: Sequence[Problem], folds: Ints, judged: Sequence[Ints]
    ) -> list[Floats]:
        """For each fold f, the decisions on the rows `judged[f]`, (len(judged[f]), P), of the
        problems solved on their working sets less that fold's vectors.

        `folds`, (N,), counts from 0. The working sets' kernels are reused, which makes this cheap;
        it is close to an exact refit, as a working set holds every vector that is near a margin.
        """
        if not judged:
            return []
        refits = in_threads(lambda p: self._refit(p, folds), problems, self.matrix.jobs)
        return [
            self.matrix.decisions(*_solutions(solved), chosen).T
            for chosen, *solved in zip(judged, *refits, strict=True)
        ]

    def machine(self, problems: Sequence[Problem]) -> Machine:
        return self.matrix.machine(*_solutions(problems))

    def decisions(self, problems: Sequence[Problem]) -> Floats:
        """(P, N)."""
        return self.matrix.decisions(*_solutions(problems))

    def _fit(self, problems: list[Problem]) -> None:
        unsolved, rounds = problems, 0
        while unsolved:
            self._solve_all(unsolved, problems)
            rounds += 1
            for problem, decisions in zip(unsolved, self.decisions(unsolved), strict=True):
                _revise(problem, decisions, self.order, shed=rounds <= _SHEDDING_ROUNDS)
            unsolved = [problem for problem in unsolved if not (problem.summary or problem.parts)]
            self.on_round()
        if split := [problem for problem in problems if problem.parts]:
            self._fit([part for problem in split for part in problem.parts])
            for problem in split:
                problem.average(problem.parts)
            for problem, decisions in zip(split, self.decisions(split), strict=True):
                problem.finish(decisions)

    def _refit(self, problem: Problem, folds: Ints) -> list[Problem]:
        """The problem solved without each fold in turn."""
        refits = [replace(problem, gram=None) for _ in range(folds.max() + 1)]
        if problem.parts:
            by_part = [self._refit(part, folds) for part in problem.parts]
            for whole, *parts in zip(refits, *by_part, strict=True):
                whole.average(parts)
            return refits
        gram = Gram(self._gram(problem))
        problem.gram = None
        for fold, without in enumerate(refits):
            kept = np.flatnonzero(folds[problem.members] != fold)
            without.members = problem.members[kept]
            without.coefficients, without.bias = gram.solve(
                kept, problem.signs[without.members], problem.cost, _ROUGH
            )
        return refits

    def _solve_all(self, unsolved: list[Problem], problems: list[Problem]) -> None:
        """Solves on the working sets, and keeps their kernels unless all values are stored anyway.

        The smallest kernels of all the `problems` stay in memory, and the others go to disk.
        """
        sizes = np.sort([len(problem.members) for problem in problems if not problem.parts])
        too_large = sizes[np.cumsum(sizes**2) > _CACHED_VALUES]

        def keep(values: Floats) -> Rows | None:
            if isinstance(self.matrix, StoredMatrix):
                return None
            if not len(too_large) or len(values) < too_large[0]:
                return values
            if len(too_large) > _MOST_FILES:
                return None
            spool = Spool(len(values), memory_bytes=0)
            spool.append(values)
            return spool

        def solve(problem: Problem) -> None:
            values = self._gram(problem)
            everything = np.arange(len(values))
            problem.gram, problem.known = keep(values), everything
            problem.coefficients, problem.bias = Gram(values).solve(
                everything, problem.signs[problem.members], problem.cost, problem.tolerance
            )

        in_threads(solve, sorted(unsolved, key=lambda p: -len(p.members)), self.matrix.jobs)

    def _gram(self, problem: Problem) -> Floats:
        """(M, M), computing only the rows that `problem.gram` lacks."""
        known, count = len(problem.known) if problem.gram is not None else 0, len(problem.members)
        if problem.gram is not None and problem.gram.shape[0] == known == count:
            return problem.gram[0:count]
        gram = np.empty((count, count), np.float32)
        if problem.gram is not None:
            for block in blocks(0, known, 128):
                wanted = problem.known[block]
                stored = problem.gram[wanted[0] : wanted[-1] + 1]
                if stored.shape[1] > known:
                    stored = stored[wanted - wanted[0]].take(problem.known, axis=1)
                gram[block, :known] = stored
        self.matrix.fill(gram, problem.members, known)
        return gram


def support_rows(problems: Sequence[Problem]) -> Ints:
    return np.unique(np.concatenate([p.members[p.coefficients != 0] for p in problems]))


def _solutions(problems: Sequence[Problem]) -> tuple[csr_array, Floats]:
    """y_i alpha_i, (P, N), and b, (P,)."""
    coefficients = csr_array(
        (
            np.concatenate([problem.coefficients for problem in problems], dtype=np.float32),
            np.concatenate([problem.members for problem in problems]),
            np.cumsum([0, *(len(problem.members) for problem in problems)]),
        ),
        shape=(len(problems), len(problems[0].signs)),
    )
    coefficients.eliminate_zeros()
    return coefficients, np.array([problem.bias for problem in problems], np.float32)


def _sides(signs: Ints, order: Ints) -> list[Ints]:
    shuffled = signs[order]
    return [order[shuffled == sign] for sign in (1, -1)]


def _revise(problem: Problem, decisions: Floats, order: Ints, shed: bool) -> None:
    """Finishes the problem, splits it, or adds the worst violators to its working set."""
    margins = np.where(problem.signs != 0, problem.signs * decisions, np.inf)
    if np.isnan(margins).any():
        raise UserError("the kernel overflows; lower --degree or --gamma, or set --scale")
    inside = margins[problem.members]
    margins[problem.members] = np.inf
    violators = int(np.count_nonzero(margins < 1 - problem.final_tolerance))
    support = int(np.count_nonzero(problem.coefficients))
    if not violators and problem.tolerance == problem.final_tolerance:
        problem.finish(decisions)
        return
    if violators <= support // 2:  # the next solve may be the last
        problem.tolerance = problem.final_tolerance
    if shed:
        kept = np.flatnonzero((problem.coefficients != 0) | (inside < _FAR))
        problem.members, problem.known = problem.members[kept], kept
    near = np.flatnonzero(margins < _NEAR)
    # The worst violators of a poor solution are often harmless to the next, so few join at once.
    room = min(max(_GROWTH, int(support * 0.6)), 3 * violators + _GROWTH // 2)
    if len(near) > room:
        near = near[margins[near] <= np.partition(margins[near], room)[room]]
    worst = near[np.argsort(margins[near], kind="stable")[:room]]
    problem.members = np.concatenate([problem.members, worst])
    if len(problem.members) > (EXACT_VECTORS if violators > support else _MOST_VECTORS):
        parts = round((support + violators) / _PART_VECTORS)
        problem.split(min(max(2, parts), _MOST_PARTS), order)
