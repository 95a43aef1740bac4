"""Linear projections of frames from F dimensions to D, for models with diagonal covariances."""

import numpy as np

from digitkern.base.arrays import Floats, Ints

# Of each dimension's own variance, for each dimension that there is: the more there are, the more
# ways a projection has of fitting the training speakers alone.
_RIDGE = 4e-4


def stacked(frames: Floats, offsets: Ints, step: int = 1) -> Floats:
    """(T, F), (J,) -> (T / step, J F): every `step`th frame as those at these offsets from it, the
    ends repeated."""
    if not offsets.any():
        return frames[::step]
    rows = np.arange(0, len(frames), step)[:, None] + offsets
    return frames.take(rows, axis=0, mode="clip").reshape(len(rows), -1)


def principal(covariance: Floats, dimensions: int) -> Floats:
    """(F, F) -> (F, D): the principal components of the standardised frames, at unit variance."""
    gains = 1 / np.sqrt(np.maximum(covariance.diagonal(), 1e-12))
    values, vectors = np.linalg.eigh(covariance * gains * gains[:, None])
    whitening = gains[:, None] * vectors / np.sqrt(np.maximum(values, 0) + _RIDGE * len(values))
    return np.asarray(whitening[:, ::-1][:, :dimensions])


def discriminant(total: Floats, means: Floats, shares: Floats, dimensions: int) -> Floats:
    """Linear discriminant analysis, (F, D), with about unit variance within each class.

    From the frames' covariance, (F, F), and the classes' centred means, (C, F), and shares, (C,).
    """
    between = means.T * shares @ means
    whitening = principal(total - between, len(total))
    _, vectors = np.linalg.eigh(whitening.T @ between @ whitening)
    return np.asarray(whitening @ vectors[:, ::-1][:, :dimensions])
