"""Power spectra to feature frames.

Shapes: T frames, B frequency bins, M mel bands, D values a frame.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from digitkern.base.arrays import Floats, Ints
from digitkern.base.errors import SettingError
from digitkern.base.settings import FeatureSettings
from digitkern.frontend import activity, endpoint, lpc
from digitkern.frontend.spectrum import emphasis_gain, power_spectrum

_TINY = 1e-30
_DE_EMPHASIS = 0.75


@dataclass(frozen=True, eq=False)
class FrontEnd:
    """Its matrices are stored in every file, so that recognising need not import scipy."""

    settings: FeatureSettings
    filterbank: Floats  # (B, M)
    dct: Floats  # (M, cepstra)

    @classmethod
    def build(cls, settings: FeatureSettings) -> "FrontEnd":
        import python_speech_features
        import scipy.fft

        bands = settings.num_mel_bins
        filterbank = python_speech_features.get_filterbanks(
            bands,
            settings.fft_size,
            settings.sample_frequency,
            settings.low_freq,
            settings.top_freq,
        )
        if not filterbank.any(axis=1).all():
            raise SettingError(
                f"some of the {bands} mel filters hold no frequency bin; lower --num-mel-bins or "
                "raise --frame-length"
            )
        dct = scipy.fft.dct(np.eye(bands), norm="ortho")[:, : settings.num_ceps]
        return cls(settings, np.ascontiguousarray(filterbank.T, np.float32), dct.astype(np.float32))

    def spectrum(self, samples: Floats) -> Floats:
        """(samples,) -> (T, B)."""
        return power_spectrum(samples, self.settings)

    @cached_property
    def _loudness_weights(self) -> Floats:
        """(M,): these undo most of the pre-emphasis, so that a vowel outweighs a hiss."""
        gains = emphasis_gain(self.settings) @ self.filterbank / self.filterbank.sum(axis=0)
        return np.asarray(gains**-_DE_EMPHASIS)

    def loudness(self, power: Floats) -> Floats:
        """(T, B) -> (T,): power above the background."""
        bands = power @ self.filterbank
        return activity.measure(bands, self._loudness_weights, self.settings.shift_seconds).loudness

    def find_word(self, power: Floats) -> endpoint.Word:
        """With endpointing off, the word's frames are all the frames."""
        word = endpoint.find_word(
            power, power @ self.filterbank, self._loudness_weights, self.settings
        )
        return word if self.settings.endpoint else word._replace(frames=slice(0, len(power)))

    def features(self, power: Floats) -> Floats:
        """(T, B) -> (T, D). Levels count from the loudest frame, so gain has no effect."""
        settings = self.settings
        floor = 10 ** (-settings.dynamic_range / 10)
        if settings.feature_type == "mfcc":
            bands = power @ self.filterbank
            bands *= 1 / max(float(bands.sum(axis=1).max()) / bands.shape[1], _TINY)
            bands += floor
            static = np.log(bands, out=bands) @ self.dct
        else:
            static = self._predictor_features(power, floor)
        if settings.feature_type != "lpc":
            static *= self._lifter
            if settings.use_energy:
                energy = power.sum(axis=1)
                static[:, 0] = np.log(energy / max(float(energy.max()), _TINY) + floor)
        if settings.mean_norm:
            static -= static.sum(axis=0) * (settings.mean_norm / len(static))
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
