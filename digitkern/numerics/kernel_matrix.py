"""The kernel matrix of the training vectors, either stored whole or computed a part at a time.

Shapes: N vectors of D dimensions, M of them in a working set, P two-class problems.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from digitkern.base.arrays import Floats, Ints, Rows, block_slices, take
from digitkern.base.parallel import in_threads
from digitkern.numerics.kernels import Kernel, squared_norms
from digitkern.numerics.svm import Machine

_MOST_STORED = 16_000  # vectors, whose matrix takes 1 GB
_FEW = 16  # problems, and vectors, in a small product
_PARTS = 4  # of a sum over the vectors; not the jobs, on which no rounding may depend
_TYPICAL_SET = 600  # a problem's rounds cost at least as much as the kernel of this many vectors


@dataclass(frozen=True, eq=False)
class KernelMatrix:
    """Computes the values that are asked for from the vectors."""

    rows: Rows
    kernel: Kernel
    jobs: int

    def fill(self, gram: Floats, members: Ints, known: int) -> None:
        """Completes the kernel of `members`, (M, M), whose first `known` are already in place."""
        for new in blocks(known, len(members), 512):
            self._fill_strip(gram, members, new)

    def decisions(
        self, coefficients: csr_array, bias: Floats, chosen: Ints | None = None
    ) -> Floats:
        """From y_i alpha_i, (P, N), and b, (P,): the decisions on the `chosen` vectors, or on all,
        with a row for each problem."""
        machine = self.machine(coefficients, bias)

        def decide(block: slice) -> Floats:
            vectors = self.rows[block] if chosen is None else take(self.rows, chosen[block])
            return _decisions(machine, vectors).T

        if chosen is None:
            parts = list(block_slices(self.rows, most=1024))
        else:
            parts = list(blocks(0, len(chosen), 256)) or [slice(0)]
        return np.concatenate(in_threads(decide, parts, self.jobs), axis=1)

    def machine(self, coefficients: csr_array, bias: Floats) -> Machine:
        """The machine with these y_i alpha_i, (P, N). A linear one holds only its weights."""
        support = np.unique(coefficients.indices)
        if self.kernel.name != "linear":
            dense = coefficients[:, support].T.toarray(order="C")
            return Machine(self.kernel, take(self.rows, support), dense, bias)
        columns = coefficients.tocsc()
        if isinstance(rows := self.rows, np.ndarray):
            parts = list(blocks(0, len(rows), -(-len(rows) // _PARTS)))
            sums = in_threads(lambda part: columns[:, part] @ rows[part], parts, self.jobs)
            return Machine.linear(np.transpose(sum(sums)), bias)
        weights = np.zeros((len(bias), self.rows.shape[1]), np.float32)
        for block in blocks(0, len(support), 512):
            weights += columns[:, support[block]] @ take(self.rows, support[block])
        return Machine.linear(weights.T, bias)

    def _fill_strip(self, gram: Floats, members: Ints, new: slice) -> None:
        """The values between the `new` members and all those up to them."""
        fresh = take(self.rows, members[new])
        with np.errstate(over="ignore"):  # the solver refuses what overflows
            gram[new, new] = self.kernel(fresh, fresh)
            for old in blocks(0, new.start, 512):
                values = self.kernel(take(self.rows, members[old]), fresh)
                gram[old, new], gram[new, old] = values, values.T


def _decisions(machine: Machine, vectors: Floats) -> Floats:
    """BLAS copies the vectors before a large product. For a few problems that is half of the work,
    which a stack of small products spares."""
    if machine.kernel.name != "linear" or len(machine.bias) > _FEW:
        return machine.decisions(vectors)
    stacked, rest = np.split(vectors, [len(vectors) // _FEW * _FEW])
    decisions = machine.decisions(stacked.reshape(-1, _FEW, vectors.shape[1]))
    return np.concatenate([*decisions, machine.decisions(rest)])


class StoredMatrix(KernelMatrix):
    """Computes every value once, and shares it between all the problems and rounds."""

    def __init__(self, rows: Rows, kernel: Kernel, jobs: int) -> None:
        super().__init__(rows, kernel, jobs)
        count = rows.shape[0]
        self._values = values = np.empty((count, count), np.float32)
        norms = np.concatenate([squared_norms(rows[block]) for block in block_slices(rows)])

        def fill_strip(new: slice) -> None:
            fresh = rows[new]
            for old in blocks(0, new.stop, 1024):
                products = (fresh if old == new else rows[old]) @ fresh.T
                with np.errstate(over="ignore"):
                    values[old, new] = kernel.from_products(products, norms[old], norms[new])
                values[new, old] = values[old, new].T

        in_threads(fill_strip, list(blocks(0, count, 1024))[::-1], jobs)

    def fill(self, gram: Floats, members: Ints, known: int) -> None:
        for new in blocks(known, len(members), 64):
            values = self._values.take(members[new, None] * len(self._values) + members[: new.stop])
            gram[new, : new.stop], gram[: new.stop, new] = values, values.T

    def decisions(
        self, coefficients: csr_array, bias: Floats, chosen: Ints | None = None
    ) -> Floats:
        values = self._values if chosen is None else self._values.take(chosen, axis=1)
        decisions: Floats = coefficients.tocsc() @ values + bias[:, None]
        return decisions


def kernel_matrix(rows: Rows, kernel: Kernel, problems: int, jobs: int) -> KernelMatrix:
    """The cheaper form. A linear machine's decisions need no kernel values, so storing them all
    pays only if the working sets would together need more."""
    count = rows.shape[0]
    pays = kernel.name != "linear" or count**2 <= problems * _TYPICAL_SET**2
    return (StoredMatrix if pays and count <= _MOST_STORED else KernelMatrix)(rows, kernel, jobs)


def blocks(start: int, end: int, size: int) -> Iterator[slice]:
    return (slice(first, min(first + size, end)) for first in range(start, end, size))
