"""Two-class SVMs on a precomputed kernel, solved by native libsvm. No other module imports it."""

import contextlib
import ctypes
import re
import threading
from collections.abc import Iterator

import numpy as np
from libsvm import svm as native

from digitkern.base.arrays import Floats, Ints
from digitkern.base.errors import UserError

TOLERANCE = 1e-3
_LARGEST_KERNEL_VALUE = 1e5  # libsvm caches float32; decisions go wrong long before it overflows
_CACHE_MEGABYTES = 200
_ITERATIONS = re.compile(rb"#iter = (\d+)")

_progress = threading.local()


def _note_progress(message: bytes) -> None:
    if found := _ITERATIONS.search(message):
        _progress.iterations = int(found[1])


_PRINT_HOOK = native.PRINT_STRING_FUN(_note_progress)


@contextlib.contextmanager
def _one_openmp_thread() -> Iterator[None]:
    """Stops libsvm from starting a thread for every core. The limit is the calling thread's own."""
    if not hasattr(native.libsvm, "omp_set_num_threads"):
        yield
        return
    before = native.libsvm.omp_get_max_threads()
    native.libsvm.omp_set_num_threads(1)
    try:
        yield
    finally:
        native.libsvm.omp_set_num_threads(before)


class Gram:
    """A kernel matrix, (N, N), in libsvm's layout, for any number of solves on subsets of it.

    A row is an array of 16-byte nodes, each an index and a value: first the row's number from 1,
    then its kernel values. Training finds these by position and never reads an index, so two rows
    are interleaved to halve the memory, each with its values where the other's indices would be.
    """

    def __init__(self, values: Floats) -> None:
        largest = values.diagonal().max()
        if not largest <= _LARGEST_KERNEL_VALUE:
            raise UserError(
                f"the kernel reaches {largest:.3g}, more than libsvm's float32 cache holds "
                f"accurately ({_LARGEST_KERNEL_VALUE:.0e}); lower --degree or --gamma"
            )
        count = len(values)
        pair, place = np.divmod(np.arange(count), 2)
        self._pairs = pairs = np.empty(((count + 1) // 2, count + 1, 2))
        pairs[pair, 0, place] = np.arange(1, count + 1)
        pairs[:, 1:, 0] = values[0::2]
        pairs[: count // 2, 1:, 1] = values[1::2]
        first_node = pairs.ctypes.data - native.svm_node.value.offset
        self._addresses = first_node + pair * pairs.strides[0] + place * pairs.strides[2]

    def solve(
        self, rows: Ints, signs: Ints | Floats, cost: float, tolerance: float = TOLERANCE
    ) -> tuple[Floats, float]:
        """Maximises Goddard 4 over `rows`, (M,), whose classes are `signs`, (M,), of ±1.

        Returns y_i alpha_i, (M,), and the bias b of Goddard 5. A fold that lacks one of the two
        classes gives a constant decision for the other.
        """
        if not ((signs > 0).any() and (signs < 0).any()):
            return np.zeros(len(rows)), float(signs[:1].sum())
        targets = np.ascontiguousarray(signs, np.float64)
        addresses = self._addresses[rows].astype(np.uintp)
        # The constructors loop over elements in Python and reset the process-wide print hook.
        problem = native.svm_problem.__new__(native.svm_problem)
        problem.l = len(rows)
        problem.y = targets.ctypes.data_as(ctypes.POINTER(ctypes.c_double))
        problem.x = addresses.ctypes.data_as(ctypes.POINTER(ctypes.POINTER(native.svm_node)))
        parameter = native.svm_parameter.__new__(native.svm_parameter)
        parameter.svm_type = native.svm_forms.C_SVC
        parameter.kernel_type = native.kernel_names.PRECOMPUTED
        parameter.C, parameter.eps, parameter.cache_size = cost, tolerance, _CACHE_MEGABYTES
        native.libsvm.svm_set_print_string_function(_PRINT_HOOK)

        _progress.iterations = 0
        with _one_openmp_thread():
            pointer = native.libsvm.svm_train(problem, parameter)
        model = pointer.contents
        coefficients = np.zeros(len(rows))
        support = np.array(model.sv_indices[: model.l], int) - 1
        coefficients[support] = model.sv_coef[0][: model.l]
        bias = -float(model.rho[0])
        native.libsvm.svm_free_and_destroy_model(ctypes.pointer(pointer))

        capped = _progress.iterations >= max(10_000_000, 100 * len(rows))
        if capped or not np.isfinite(coefficients.sum() + bias):
            raise UserError("libsvm did not converge; lower --cost or --degree, or set --scale")
        return coefficients, bias
