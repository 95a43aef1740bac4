"""Whisper's log-mel input, from power spectra of 25 ms Hann windows every 10 ms."""

from functools import cache

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.numerics.whisper import BANDS, SILENCE

_TOP_HERTZ = 8000
# Slaney's mel scale is linear up to a knee, and logarithmic above it.
_KNEE_HERTZ, _KNEE_MELS, _MELS_PER_LOG = 1000, 15, 27 / np.log(6.4)
_DECADES = 8  # of power below the loudest band, at which Whisper clamps
PEAK = SILENCE + _DECADES / 4


@cache
def filterbank(bins: int, rate: int) -> Floats:
    """(bins, BANDS): triangles of equal area from 0 to 8 kHz, on bins from 0 to rate / 2.

    Bands above rate / 2 are empty, as they are in audio that was resampled from that rate.
    """
    top = _KNEE_MELS + _MELS_PER_LOG * np.log(_TOP_HERTZ / _KNEE_HERTZ)
    mels = np.linspace(0, top, BANDS + 2)
    edges = _KNEE_HERTZ * np.where(
        mels < _KNEE_MELS, mels / _KNEE_MELS, np.exp((mels - _KNEE_MELS) / _MELS_PER_LOG)
    )
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    hertz = np.linspace(0, rate / 2, bins)[:, None]
    triangles = np.minimum((hertz - low) / (centre - low), (high - hertz) / (high - centre))
    filters: Floats = (np.maximum(triangles, 0) * 2 / (high - low)).astype(np.float32)
    filters.flags.writeable = False
    return filters


def log_mel(bands: Floats) -> Floats:
    """(T, BANDS) powers -> (T, BANDS), on Whisper's scale of a quarter to each decade.

    The loudest band is put at PEAK whatever the recording's gain. Digital silence is all floor.
    """
    relative = np.maximum(bands / (bands.max(initial=0) or 1), 10.0**-_DECADES, dtype=np.float32)
    scaled: Floats = np.log10(relative) / 4 + PEAK
    return scaled
