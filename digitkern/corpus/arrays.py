"""A caller's array of samples, in the form that the decoders give."""

import numbers

import numpy as np
from numpy.typing import ArrayLike, NDArray

from digitkern.base.arrays import Floats
from digitkern.base.errors import BadRecording
from digitkern.corpus.decoded import BLOCK_VALUES, Decoded


def decode(samples: ArrayLike, rate: float, channels: int | None = None) -> Decoded:
    """Of two axes the shorter is the channels', unless their number is given."""
    if not isinstance(rate, numbers.Real) or rate % 1 != 0:
        raise BadRecording(f"the rate must be a whole number of Hz, not {rate!r}")
    array = _by_channel(samples, channels)
    zero, full_scale = _scale(array)

    def block(start: int) -> Floats:
        with np.errstate(all="ignore"):  # what overflows is refused later, as infinite
            values = array[start : start + step].astype(np.float64)
            return ((values - zero) / full_scale).astype(np.float32, order="C")

    step = BLOCK_VALUES // min(array.shape[1], BLOCK_VALUES)
    blocks = (block(start) for start in range(0, len(array), step))
    return Decoded(int(rate), array.shape[1], len(array) / max(1, int(rate)), blocks)


def _by_channel(samples: ArrayLike, channels: int | None) -> NDArray[np.generic]:
    """-> (samples, channels)"""
    try:
        array = np.asarray(samples)
    except (ValueError, TypeError, RuntimeError) as error:
        raise BadRecording(f"the samples are not an array of numbers: {error}") from None
    if array.dtype.kind not in "iuf":
        raise BadRecording(f"the samples must be integers or floats, not {array.dtype.name}")
    if not array.size:
        return np.empty((0, channels or 1))
    if array.ndim == 1:
        array = array[:, None]
    count = channels or min(array.shape, default=0)
    if array.ndim != 2 or count not in array.shape:
        name = channels or "channels"
        raise BadRecording(
            f"the samples have the shape {np.shape(samples)}; give (samples, {name}) or "
            f"({name}, samples), or one axis for one channel"
        )
    return array if array.shape[1] == count else array.T


def _scale(array: NDArray[np.generic]) -> tuple[float, float]:
    """The value of silence, and the distance from it to full scale."""
    if array.dtype.kind == "f":
        return 0, 1
    bits = 8 * array.dtype.itemsize
    # A list of Python's integers becomes 64-bit, which says nothing of its samples' range.
    if bits == 64 and max(-int(array.min()), int(array.max())) <= 2**32:
        return 0, 2.0**15
    return 2.0 ** (bits - 1) if array.dtype.kind == "u" else 0, 2.0 ** (bits - 1)
