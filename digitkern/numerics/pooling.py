"""Time slices, and pooling over them, which gives any sequence of frames one length.

Shapes: T frames of D dimensions, S slices.
"""

from functools import lru_cache

import numpy as np

from digitkern.base.arrays import Floats


@lru_cache(maxsize=512)
def time_slices(frames: int, slices: int, overlap: float) -> Floats:
    """(S, T): each frame's shares in the slices, which sum to 1.

    With no overlap, slices are equal spans of time and a frame on an edge is divided between two.
    Otherwise they are Gaussian windows whose deviation is `overlap` slice widths.
    """
    edges = np.arange(frames + 1) * slices / frames
    first = np.arange(slices)[:, None]
    shares = np.maximum(np.minimum(edges[1:], first + 1) - np.maximum(edges[:-1], first), 0)
    if overlap:
        distances = (((edges[1:] + edges[:-1]) / 2 - first - 0.5) / overlap) ** 2
        shares = np.exp(-0.5 * np.minimum(distances - distances.min(axis=0), 40))
    return np.asarray((shares / shares.sum(axis=0)).astype(np.float32))


def slice_means(frames: Floats, slices: Floats) -> Floats:
    """(T, D), (S, T) -> (S * D,)."""
    return np.asarray((slices @ frames / slices.sum(axis=1, keepdims=True)).ravel())
