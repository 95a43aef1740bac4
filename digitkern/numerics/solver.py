"""Two-class SVMs on a precomputed kernel, solved by native libsvm. No other module imports it."""

import contextlib
import ctypes
import re
import threading
import weakref

import numpy as np
from libsvm import svm as native
from numpy.typing import NDArray

from digitkern.base.arrays import Floats, Ints
from digitkern.base.errors import UserError

TOLERANCE = 1e-3
_LARGEST_KERNEL_VALUE = 1e5  # libsvm caches float32; decisions go wrong long before it overflows
_NODE = np.dtype(native.svm_node)

_spare_buffers: list[NDArray[np.void]] = []
_progress = threading.local()


def _note_progress(message: bytes) -> None:
    if found := re.search(rb"#iter = (\d+)", message):
        _progress.iterations = int(found[1])


_PRINT_HOOK = native.PRINT_STRING_FUN(_note_progress)


def _borrow(size: int) -> NDArray[np.void]:
    """Room for nodes, used before if possible: faulting in fresh pages costs as much as a solve."""
    with contextlib.suppress(IndexError):
        if len(buffer := _spare_buffers.pop()) >= size:
            return buffer
        del buffer
    return np.empty(2 * size, _NODE)  # pages that are never touched cost nothing


class Gram:
    """A kernel matrix, (N, N), in libsvm's layout, for any number of solves on subsets of it."""

    def __init__(self, values: Floats) -> None:
        largest = values.diagonal().max()
        if not largest <= _LARGEST_KERNEL_VALUE:
            raise UserError(
                f"the kernel reaches {largest:.3g}, more than libsvm's float32 cache holds "
                f"accurately ({_LARGEST_KERNEL_VALUE:.0e}); lower --degree or --gamma"
            )
        count = len(values)
        buffer = _borrow(count * (count + 2))
        nodes = buffer[: count * (count + 2)].reshape(count, count + 2)
        nodes["index"] = np.append(np.arange(count + 1), -1)
        nodes["value"][:, 0] = np.arange(1, count + 1)
        nodes["value"][:, 1:-1] = values
        self._nodes = nodes
        weakref.finalize(self, _spare_buffers.append, buffer)

    def solve(
        self, rows: Ints, signs: Floats, cost: float, tolerance: float = TOLERANCE
    ) -> tuple[Floats, float]:
        """Maximises Goddard 4 over `rows`, (M,), whose classes are `signs`, (M,), of ±1.

        Returns y_i alpha_i, (M,), and the bias b of Goddard 5. A fold that lacks one of the two
        classes gives a constant decision for the other.
        """
        if not ((signs > 0).any() and (signs < 0).any()):
            return np.zeros(len(rows)), float(signs[:1].sum())
        targets = np.ascontiguousarray(signs, np.float64)
        addresses = (self._nodes.ctypes.data + rows * self._nodes.strides[0]).astype(np.uintp)
        # The constructors loop over elements in Python and reset the process-wide print hook.
        problem = native.svm_problem.__new__(native.svm_problem)
        problem.l = len(rows)
        problem.y = targets.ctypes.data_as(ctypes.POINTER(ctypes.c_double))
        problem.x = addresses.ctypes.data_as(ctypes.POINTER(ctypes.POINTER(native.svm_node)))
        parameter = native.svm_parameter.__new__(native.svm_parameter)
        parameter.svm_type = native.svm_forms.C_SVC
        parameter.kernel_type = native.kernel_names.PRECOMPUTED
        parameter.C, parameter.eps, parameter.cache_size = cost, tolerance, 100
        native.libsvm.svm_set_print_string_function(_PRINT_HOOK)

        _progress.iterations = 0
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
