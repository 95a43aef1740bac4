"""Chooses the SVM's cost and the kernel's parameters on folds of the training data."""

import dataclasses
import logging
from itertools import product

import numpy as np

from digitkern.base.arrays import Bools, Floats, Ints, Rows, take
from digitkern.base.errors import UserError
from digitkern.base.parallel import in_threads
from digitkern.base.progress import progress
from digitkern.base.run import Run
from digitkern.base.settings import SvmSettings
from digitkern.data.folds import Folds
from digitkern.numerics import svm
from digitkern.numerics.kernels import Kernel
from digitkern.numerics.solver import Gram

log = logging.getLogger(__name__)

MOST_VECTORS = 3000  # a sample of this size shares one matrix of inner products
_COSTS = (0.1, 0.3, 1.0, 3.0, 10.0, 100.0)
_DEGREES = (2, 3, 4)
_GAMMAS = (0.25, 0.5, 1.0, 2.0)


def tune(
    rows: Rows, classes: Ints, folds: Folds, real: Bools, settings: SvmSettings, run: Run
) -> SvmSettings:
    """The settings with the best held-out accuracy; a tie goes to the smaller cost.

    Only `real` rows are scored. The grid for gamma lies around the given value.
    """
    sample = np.sort(np.random.default_rng(run.seed).permutation(len(classes))[:MOST_VECTORS])
    vectors = take(rows, sample)
    products = vectors @ vectors.T
    coding = svm.coding_matrix(int(classes.max()) + 1, settings.multiclass)
    classes, numbers, real = classes[sample], folds.numbers[sample], real[sample]
    degrees = _DEGREES if settings.kernel in ("poly", "lp") else (settings.degree,)
    gammas = [settings.gamma * g for g in (_GAMMAS if settings.kernel == "rbf" else (1,))]
    held_out = "speakers" if folds.by_speaker else "recordings"

    results = []
    with progress("tune", len(degrees) * len(gammas) * len(_COSTS), "setting") as advance:
        for degree, gamma in product(degrees, gammas):
            norms = products.diagonal()
            values = Kernel(settings.kernel, degree, gamma).from_products(products, norms, norms)
            for cost, decisions in _held_out_decisions(values, coding[classes], numbers, run):
                answers = svm.class_scores(decisions, coding, settings.multiclass).argmax(axis=1)
                accuracy = float((answers == classes)[real].mean())
                log.info(
                    "cost %g, degree %d, gamma %g: %.2f%% on held-out %s",
                    cost,
                    degree,
                    gamma,
                    100 * accuracy,
                    held_out,
                )
                results.append((-accuracy, cost, degree, gamma))
                advance(1)
    if not results:
        raise UserError("libsvm solved none of the settings that --tune tried; set --scale")
    _, cost, degree, gamma = min(results)
    log.info("chose cost %g, degree %d, gamma %g", cost, degree, gamma)
    return dataclasses.replace(settings, cost=cost, degree=degree, gamma=gamma)


def _held_out_decisions(
    values: Floats, signs: Ints, folds: Ints, run: Run
) -> list[tuple[float, Floats]]:
    """For each cost that can be solved, each row's decisions, (N, P), from the other folds.

    `values` is the kernel, (N, N), and `signs`, (N, P), each row's side in each problem.
    """
    decisions = np.zeros((len(_COSTS), *signs.shape))

    def solve(task: tuple[int, int, int]) -> None:
        place, fold, problem = task
        train = np.flatnonzero((folds != fold) & (signs[:, problem] != 0))
        coefficients, bias = gram.solve(train, signs[train, problem].astype(float), _COSTS[place])
        used = coefficients != 0
        test = np.flatnonzero(folds == fold)
        decisions[place, test, problem] = (
            values[np.ix_(test, train[used])] @ coefficients[used] + bias
        )

    solved = 0
    try:
        gram = Gram(values)
        for place in range(len(_COSTS)):
            in_threads(
                solve, list(product([place], np.unique(folds), range(signs.shape[1]))), run.jobs
            )
            solved += 1
    except UserError as error:
        log.warning("left out of the grid, from cost %g up: %s", _COSTS[solved], error)
    return list(zip(_COSTS[:solved], decisions, strict=False))
