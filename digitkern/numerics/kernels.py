"""Kernels, and the scaling that puts vectors where the kernels' defaults work.

Shapes: N and M vectors of D dimensions.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from digitkern.base.arrays import Floats, Rows, block_slices


@dataclass(frozen=True)
class Kernel:
    """A kernel divided by its value for a unit vector with itself.

    The constant only rescales C, and keeps values near 1, as libsvm's float32 cache needs.
    """

    name: str
    degree: int = 2
    gamma: float = 1.0

    def __call__(self, a: Floats, b: Floats) -> Floats:
        """(N, D), (M, D) -> (N, M)."""
        if self.name == "rbf":
            return self.from_products(a @ b.T, squared_norms(a), squared_norms(b))
        return self._of_products(a @ b.T)

    def from_products(self, products: Floats, a_norms: Floats, b_norms: Floats) -> Floats:
        """The kernel from inner products, (N, M), and squared lengths, (N,) and (M,)."""
        if self.name == "rbf":
            return rbf(a_norms[..., None] + b_norms - 2 * products, self.gamma)
        return self._of_products(products)

    def _of_products(self, products: Floats) -> Floats:
        if self.name == "linear":
            return products
        formula = polynomial if self.name == "poly" else linear_polynomial
        with np.errstate(over="ignore", invalid="ignore"):  # the solver refuses what overflows
            unit = formula(np.array(self.gamma), self.degree)
            return formula(self.gamma * products.astype(np.float64), self.degree) / unit


def polynomial(products: Floats, degree: int) -> Floats:
    """(x·y + 1)^d (Sonkamble 8)."""
    return (products + 1) ** degree


def linear_polynomial(products: Floats, degree: int) -> Floats:
    """x·y + (x·y + 1)^d (Sonkamble 9)."""
    return products + polynomial(products, degree)


def rbf(squared_distances: Floats, gamma: float) -> Floats:
    """exp(-gamma |x - y|²) (Goddard 6, where gamma is sigma; Sonkamble 11, 1 / (2 sigma²))."""
    return np.exp(-gamma * np.maximum(squared_distances, 0))


def squared_norms(vectors: Floats) -> Floats:
    """(..., D) -> (...)."""
    norms: Floats = np.einsum("...d,...d->...", vectors, vectors)
    return norms


def unit_length(vectors: Floats) -> Floats:
    """(N, D) -> (N, D)."""
    return np.asarray(vectors / np.maximum(np.sqrt(squared_norms(vectors)), 1e-20)[:, None])


@dataclass(frozen=True, eq=False)
class Scaling:
    """x -> (x - shift) * gain."""

    shift: Floats  # (D,)
    gain: Floats  # (D,)

    @cached_property
    def is_identity(self) -> bool:
        return not self.shift.any() and bool((self.gain == 1).all())

    def __call__(self, vectors: Floats) -> Floats:
        return vectors if self.is_identity else (vectors - self.shift) * self.gain


def fit_scaling(rows: Rows, method: str) -> Scaling:
    """A scaling after which the rows' mean squared length is 1, unless `method` is "none".

    "global" divides by one constant; "standard" first gives each dimension zero mean and unit
    variance.
    """
    count, width = rows.shape
    shift, gain = np.zeros(width), np.ones(width)
    if method != "none":
        mean, power = np.zeros(width), np.zeros(width)
        for block in block_slices(rows):
            values = rows[block].astype(np.float64)
            mean += values.sum(axis=0) / count
            power += (values**2).sum(axis=0) / count
        if method == "global":
            gain /= np.sqrt(power.sum()) or 1.0
        else:
            variance = power - mean**2
            varies = variance > 1e-10 * power
            shift = mean
            gain = varies / np.sqrt(np.where(varies, variance, 1) * max(1, varies.sum()))
    return Scaling(shift.astype(np.float32), gain.astype(np.float32))


@dataclass(frozen=True, eq=False)
class ScaledRows:
    """Rows that are scaled as they are read."""

    rows: Rows
    scaling: Scaling

    @property
    def shape(self) -> tuple[int, ...]:
        return self.rows.shape

    def __getitem__(self, rows: slice) -> Floats:
        return self.scaling(self.rows[rows])
