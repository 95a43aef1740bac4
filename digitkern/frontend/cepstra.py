"""The default frame source: mel or LPC cepstra, with their deltas.

Shapes: T frames, B frequency bins, M mel bands, D values a frame.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import ClassVar

import numpy as np

from digitkern.base.arrays import Floats, Ints
from digitkern.base.errors import SettingError
from digitkern.base.settings import FeatureSettings
from digitkern.frontend import lpc
from digitkern.frontend.thresholds import power_ratio

_TINY = 1e-30


@dataclass(frozen=True, eq=False)
class Cepstra:
    settings: FeatureSettings
    arrays: Mapping[str, Floats]  # filterbank, (B, M), and dct, (M, cepstra)
    stride: ClassVar[int] = 1
    weights_id: ClassVar[str] = ""

    def __post_init__(self) -> None:
        bands = self.settings.num_mel_bins
        if self.arrays["dct"].shape != (bands, min(bands, self.settings.num_ceps)):
            raise ValueError("the cosine transform and the feature settings disagree")

    @property
    def width(self) -> int:
        settings = self.settings
        static = settings.lpc_order if settings.feature_type == "lpc" else settings.num_ceps
        return static * (settings.delta_order + 1)

    def frames(self, spectra: Sequence[Floats], whole: bool) -> list[Floats]:
        return [self._frames(power, whole) for power in spectra]

    def _frames(self, power: Floats, whole: bool) -> Floats:
        """(T, B) -> (T, D). Levels count from the loudest frame, so gain has no effect."""
        settings = self.settings
        floor = power_ratio(-(settings.string_range if whole else settings.dynamic_range))
        if settings.feature_type == "mfcc":
            bands = power @ self.arrays["filterbank"]
            bands *= 1 / max(float(bands.sum(axis=1).max()) / bands.shape[1], _TINY)
            bands += floor
            static = np.log(bands, out=bands) @ self.arrays["dct"]
        else:
            static = self._predictor_features(power, floor)
        if settings.feature_type != "lpc":
            static *= self._lifter
            if settings.use_energy:
                energy = power.sum(axis=1)
                static[:, 0] = np.log(energy / max(float(energy.max()), _TINY) + floor)
        if share := settings.string_mean_norm if whole else settings.mean_norm:
            speech = static[_louder_half(power)] if whole else static
            static -= speech.sum(axis=0) * (share / len(speech))
        orders = [static]
        for _ in range(settings.delta_order):
            orders.append(deltas(orders[-1], settings.delta_window))
        return np.concatenate(orders, axis=1)

    def _predictor_features(self, power: Floats, floor: float) -> Floats:
        correlations = lpc.autocorrelation(power, self.settings.lpc_order)
        correlations /= max(correlations[:, 0].max(), _TINY)
        correlations[:, 0] += floor  # white noise, which keeps silence solvable
        static, error = lpc.levinson(correlations)
        if self.settings.feature_type == "lpcc":
            static = lpc.lpc_cepstra(static, error, self.settings.num_ceps)
        return static.astype(np.float32)

    @cached_property
    def _lifter(self) -> Floats:
        size = self.settings.cepstral_lifter
        ripple = np.sin(np.pi * np.arange(self.settings.num_ceps) / (size or 1))
        return (1 + size / 2 * ripple).astype(np.float32)


def _louder_half(power: Floats) -> Ints:
    """The frames in the upper half of the recording's range of levels, which are its speech."""
    levels = np.log(power.sum(axis=1) + _TINY)
    return np.flatnonzero(levels >= (levels.max() + max(levels.min(), levels.max() - 10)) / 2)


def mel_filterbank(settings: FeatureSettings) -> Floats:
    """(B, M). python_speech_features rounds each filter's corners to whole bins. Where that leaves
    a filter empty, the corners stay unrounded, as Kaldi's do."""
    import python_speech_features as reference

    bands, size, rate = settings.num_mel_bins, settings.fft_size, settings.sample_frequency
    filters = reference.get_filterbanks(bands, size, rate, settings.low_freq, settings.top_freq)
    if not filters.any(axis=1).all():
        low, high = reference.hz2mel(np.array([settings.low_freq, settings.top_freq]))
        corners = np.linspace(low, high, bands + 2)
        mels = reference.hz2mel(np.fft.rfftfreq(size, 1 / rate))
        filters = np.maximum(0, 1 - np.abs(mels - corners[1:-1, None]) / (corners[1] - corners[0]))
    if not filters.any(axis=1).all():
        raise SettingError(
            f"some of the {bands} mel filters hold no frequency bin; lower --num-mel-bins or "
            "raise --frame-length"
        )
    return np.ascontiguousarray(filters.T, np.float32)


def cosine_transform(settings: FeatureSettings) -> Floats:
    """(M, cepstra)."""
    import scipy.fft

    matrix = scipy.fft.dct(np.eye(settings.num_mel_bins), norm="ortho")
    return np.asarray(matrix[:, : settings.num_ceps], np.float32)


def deltas(frames: Floats, window: int) -> Floats:
    """(T, D) -> (T, D): the regression slope over `window` frames each side, edges repeated."""
    neighbours, weights = _regression(len(frames), window)
    return (weights @ frames.take(neighbours, axis=0).reshape(len(weights), -1)).reshape(
        frames.shape
    )


@lru_cache(maxsize=256)
def _regression(count: int, window: int) -> tuple[Ints, Floats]:
    lags = np.arange(-window, window + 1)
    neighbours = np.clip(lags[:, None] + np.arange(count), 0, count - 1)
    return neighbours, (lags / (lags @ lags)).astype(np.float32)
