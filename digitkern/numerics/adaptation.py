"""Fits an SVM to one speaker by a kernel ridge regression on what its decisions get wrong.

The correction is a sum of kernels at the speaker's own vectors, so it needs none of the training
data. Shapes: N vectors of D dimensions, C classes, P two-class problems.
"""

from collections.abc import Callable

import numpy as np

from digitkern.base.arrays import Floats, Ints
from digitkern.numerics.svm import Machine

FEWEST = 10  # unlabelled recordings of a speaker, for adaptation to do anything
MOST = 1000  # adapted together; the cost is cubic
_RIDGE = 0.7
_SHARES = (0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.0)  # of each predicted class, trusted in each round


def _ridge(gram: Floats, targets: Floats, decisions: Floats) -> tuple[Floats, Floats]:
    """Coefficients, (N, P), that move decisions to targets, and the inverse's diagonal, (N, 1)."""
    import scipy.linalg

    system = gram.astype(np.float64) + _RIDGE * np.eye(len(gram))
    inverse = scipy.linalg.cho_solve(scipy.linalg.cho_factor(system), np.eye(len(gram)))
    return inverse @ np.where(targets != 0, targets - decisions, 0), inverse.diagonal()[:, None]


def enrol(machine: Machine, vectors: Floats, decisions: Floats, targets: Floats) -> Machine:
    """A machine corrected so that the vectors' `decisions` move toward `targets`, both (N, P)."""
    coefficients, _ = _ridge(machine.kernel(vectors, vectors), targets, decisions)
    return Machine(
        machine.kernel,
        np.concatenate([machine.support, vectors]),
        np.concatenate([machine.coefficients, coefficients], dtype=np.float32),
        machine.bias,
    )


def self_train(
    gram: Floats, decisions: Floats, coding: Floats, scores_of: Callable[[Floats], Floats]
) -> Floats:
    """Decisions, (N, P), corrected by enrolling the speaker with the system's own surest answers.

    `coding`, (C, P), holds each class's target in each problem, or 0 where it takes no part.
    Each vector's correction leaves that vector out, so a wrong answer cannot confirm itself: it
    changes only if the speaker's other recordings disagree. No class is expected to occur.
    """
    corrected = decisions
    for share in _SHARES:
        scores = scores_of(corrected)
        trusted = _surest(scores, share)
        if len(trusted) < 2:
            continue
        targets = coding[scores[trusted].argmax(axis=1)]
        own = gram[np.ix_(trusted, trusted)]
        coefficients, diagonal = _ridge(own, targets, decisions[trusted])
        corrected = decisions + gram[:, trusted] @ coefficients
        corrected[trusted] -= coefficients * (1 / diagonal - _RIDGE)  # leave one out, exactly
    return corrected


def _surest(scores: Floats, share: float) -> Ints:
    """Within each predicted class, that share of the vectors with the widest lead."""
    ordered = np.sort(scores, axis=1)
    order = np.argsort(ordered[:, -2] - ordered[:, -1], kind="stable")
    predicted = scores.argmax(axis=1)[order]
    groups = (order[predicted == label] for label in np.unique(predicted))
    return np.concatenate([group[: int(share * len(group))] for group in groups])
