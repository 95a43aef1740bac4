"""What a new one-versus-rest class needs when the other classes' training vectors are gone.

Shapes: N vectors of D dimensions, C classes, subspaces of rank R.
"""

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.numerics import subspace
from digitkern.numerics.svm import Machine

_LENGTH = 0.5  # about that of the part of a unit vector that lies in its class's subspace
_SPREAD = 0.4  # of a class about its first direction


def stand_ins(machine: Machine, bases: Floats, each: int, rng: np.random.Generator) -> Floats:
    """(C * each, D): vectors like those of the machine's classes, from their `bases`, (C, R, D).

    A class's first direction is nearly its mean, but for a sign, which the machine's decision
    settles. The variance along the later directions falls off with their rank.
    """
    firsts = bases[:, 0]
    signs = np.sign((machine.decisions(firsts) - machine.decisions(-firsts)).diagonal())
    mixtures = rng.standard_normal((len(bases), each, bases.shape[1]))
    mixtures *= _SPREAD / np.sqrt(1 + np.arange(bases.shape[1]))
    mixtures[:, :, 0] = np.where(signs < 0, -1, 1)[:, None]
    mixtures *= _LENGTH / np.linalg.norm(mixtures, axis=2, keepdims=True)
    return np.concatenate(mixtures.astype(np.float32) @ bases)


def basis_like(vectors: Floats, bases: Floats) -> Floats:
    """(R, D): the subspace of `vectors`, (N, D), of the same rank as the `bases`, (C, R, D)."""
    classes, rank, width = bases.shape
    leading = bases[:, : -(-2 * rank // classes)].reshape(-1, width)
    own, common = ((subspace.directions(x @ x.T) @ x)[:rank] for x in (vectors, leading))
    basis = subspace.completed(own, common)
    return np.pad(basis, ((0, rank - len(basis)), (0, 0)))


def widened(machine: Machine, count: int) -> Machine:
    """With `count` more problems, which as yet give every vector the usual bias."""
    bias = np.append(machine.bias, np.full(count, np.median(machine.bias), machine.bias.dtype))
    coefficients = np.pad(machine.coefficients, ((0, 0), (0, count)))
    return Machine(machine.kernel, machine.support, coefficients, bias)
