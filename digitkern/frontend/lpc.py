"""Linear prediction by the autocorrelation method, for all frames at once.

Shapes: T frames, order P. The predictor is x[n] ≈ a_1 x[n-1] + ... + a_P x[n-P].
"""

import numpy as np

from digitkern.base.arrays import Floats


def autocorrelation(power: Floats, order: int) -> Floats:
    """Power spectra, (T, bins) -> (T, P + 1)."""
    return np.fft.irfft(power.astype(np.float64))[:, : order + 1]


def levinson(correlations: Floats) -> tuple[Floats, Floats]:
    """(T, P + 1) -> the coefficients, (T, P), and the power of the prediction error, (T,)."""
    count, order = len(correlations), correlations.shape[1] - 1
    coefficients, error = np.zeros((count, order)), correlations[:, 0].copy()
    for i in range(order):
        known = coefficients[:, :i]
        reflection = (
            correlations[:, i + 1] - (known * correlations[:, i:0:-1]).sum(axis=1)
        ) / error
        reflection = np.clip(reflection, -0.999999, 0.999999)  # rounding must not break stability
        known -= reflection[:, None] * known[:, ::-1]
        coefficients[:, i] = reflection
        error *= 1 - reflection**2
    return coefficients, error


def lpc_cepstra(coefficients: Floats, error: Floats, count: int) -> Floats:
    """(T, P), (T,) -> (T, count): the cepstrum of the all-pole model; c0 is its log gain."""
    padded = np.pad(coefficients, ((0, 0), (0, count)))
    cepstra = np.empty((len(error), count))
    cepstra[:, 0] = 0.5 * np.log(error)
    for n in range(1, count):
        earlier = cepstra[:, 1:n] * padded[:, : n - 1][:, ::-1]
        cepstra[:, n] = padded[:, n - 1] + earlier @ (np.arange(1, n) / n)
    return cepstra
