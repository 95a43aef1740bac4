"""The default frame source: mel or LPC cepstra, with their deltas.

Shapes: N recordings with T frames in all, B frequency bins, M mel bands, D values a frame.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from digitkern.base.arrays import Floats, Ints
from digitkern.base.errors import SettingError
from digitkern.base.ragged import Ragged, products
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
        """Levels count from each recording's loudest frame, so gain has no effect."""
        if not spectra:
            return []
        settings, parts = self.settings, Ragged(spectra)
        floor = power_ratio(-(settings.string_range if whole else settings.dynamic_range))
        if settings.feature_type == "mfcc":
            bands = products(spectra, self.arrays["filterbank"])
            peaks = np.maximum(parts.max(bands.sum(axis=1)) / bands.shape[1], _TINY)
            bands *= parts.spread(1 / peaks)[:, None]
            bands += floor
            static = products(parts.split(np.log(bands, out=bands)), self.arrays["dct"])
        else:
            static = np.concatenate([self._predictor_features(power, floor) for power in spectra])
        if settings.feature_type != "lpc":
            static *= self._lifter
            if settings.use_energy:
                energy = _energies(spectra)
                energy /= parts.spread(np.maximum(parts.max(energy), _TINY))
                static[:, 0] = np.log(energy + floor)
        if share := settings.string_mean_norm if whole else settings.mean_norm:
            speech = _louder_half(spectra, parts) if whole else np.ones(parts.total, np.float32)
            weights = speech * parts.spread(share / parts.sum(speech))
            static -= parts.spread(parts.sum(static * weights[:, None]))
        orders, neighbours = [static], parts.neighbours(settings.delta_window)
        for _ in range(settings.delta_order):
            orders.append(deltas(orders[-1], neighbours))
        return parts.split(np.concatenate(orders, axis=1))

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


def _energies(spectra: Sequence[Floats]) -> Floats:
    return np.concatenate([power.sum(axis=1) for power in spectra])


def _louder_half(spectra: Sequence[Floats], parts: Ragged) -> Floats:
    """(T,): 1 in the upper half of each recording's range of levels, its speech; else 0."""
    levels = np.log(_energies(spectra) + _TINY)
    highest, lowest = parts.max(levels), -parts.max(-levels)
    middle = (highest + np.maximum(lowest, highest - 10)) / 2
    return np.asarray(levels >= parts.spread(middle), np.float32)


def mel_filterbank(settings: FeatureSettings) -> Floats:
    """(B, M). python_speech_features rounds each filter's corners to whole bins. Where that leaves
    a filter empty, the corners stay unrounded, as Kaldi's do."""
    from python_speech_features import get_filterbanks, hz2mel

    bands, size, rate = settings.num_mel_bins, settings.fft_size, settings.sample_frequency
    filters = get_filterbanks(bands, size, rate, settings.low_freq, settings.top_freq).T
    if not filters.any(axis=0).all():
        corners = np.linspace(hz2mel(settings.low_freq), hz2mel(settings.top_freq), bands + 2)
        distances = np.abs(hz2mel(np.fft.rfftfreq(size, 1 / rate))[:, None] - corners[1:-1])
        filters = np.maximum(0, 1 - distances / (corners[1] - corners[0]))
    if not filters.any(axis=0).all():
        raise SettingError(
            f"some of the {bands} mel filters hold no frequency bin; lower --num-mel-bins or "
            "raise --frame-length"
        )
    return np.ascontiguousarray(filters, np.float32)


def cosine_transform(settings: FeatureSettings) -> Floats:
    """(M, cepstra): the orthonormal DCT-II."""
    bands = settings.num_mel_bins
    orders = np.arange(min(bands, settings.num_ceps))
    cosines = np.cos(np.pi / bands * np.outer(np.arange(bands) + 0.5, orders))
    return np.asarray(cosines * np.sqrt(np.where(orders, 2, 1) / bands), np.float32)


def deltas(frames: Floats, neighbours: Ints) -> Floats:
    """(T, D) -> (T, D): the regression slope over each frame's `neighbours`, (window, T)."""
    lags = np.arange(len(neighbours), dtype=np.float32) - len(neighbours) // 2
    terms = frames.take(neighbours, axis=0)
    terms *= (lags / (lags @ lags))[:, None, None]
    return np.asarray(terms.sum(axis=0))
