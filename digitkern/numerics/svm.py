"""A trained multi-class SVM: a set of two-class problems, and the rule that combines them.

Shapes: N vectors of D dimensions, C classes, P two-class problems, S support vectors.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from digitkern.base.arrays import Floats, Ints
from digitkern.numerics.kernels import Kernel


def coding_matrix(classes: int, scheme: str) -> Ints:
    """(C, P): whether a class is the positive side of a problem (1), the negative (-1) or absent.

    "ovr" has a problem a class; "ovo" has one a pair, in the order (0, 1), (0, 2), ..., (1, 2), ...
    """
    if scheme == "ovr":
        return 2 * np.eye(classes, dtype=np.int8) - 1
    pairs = list(combinations(range(classes), 2))
    coding = np.zeros((classes, len(pairs)), np.int8)
    for problem, (first, second) in enumerate(pairs):
        coding[first, problem], coding[second, problem] = 1, -1
    return coding


@dataclass(frozen=True, eq=False)
class Machine:
    kernel: Kernel
    support: Floats  # (S, D)
    coefficients: Floats  # (S, P): y_i alpha_i
    bias: Floats  # (P,)

    @cached_property
    def weights(self) -> Floats:
        """(D, P): with the linear kernel, all that remains of the support vectors."""
        return self.support.T @ self.coefficients

    @classmethod
    def linear(cls, weights: Floats, bias: Floats) -> "Machine":
        """The machine with these weights, (D, P)."""
        return cls(Kernel("linear"), weights.T, np.eye(len(bias), dtype=np.float32), bias)

    def collapsed(self) -> "Machine":
        """The same decisions from as little as possible."""
        return self.linear(self.weights, self.bias) if self.kernel.name == "linear" else self

    def decisions(self, vectors: Floats) -> Floats:
        """(N, D) -> (N, P): the sum of y_i alpha_i k(x, x_i), plus b (Goddard 5, Sonkamble 10)."""
        if self.kernel.name == "linear":
            return vectors @ self.weights + self.bias
        return self.kernel(vectors, self.support) @ self.coefficients + self.bias


def class_scores(decisions: Floats, coding: Ints, scheme: str) -> Floats:
    """(N, P) -> (N, C): the highest score names the class.

    One-versus-rest scores are the decision values. One-versus-one scores are votes plus less than
    half a vote that grows with the summed decision values, which breaks ties; an exact tie goes to
    the earlier class.
    """
    if scheme == "ovr":
        return decisions
    classes = len(coding)
    votes = (np.where(decisions >= 0, 1.0, -1.0) @ coding.T + classes - 1) / 2
    margins = decisions @ coding.T / (classes - 1)
    scores: Floats = votes + 0.5 * margins / (1 + np.abs(margins))
    return scores
