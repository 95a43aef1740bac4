"""A frame source that is Whisper's encoder, frozen."""

from collections.abc import Mapping, Sequence

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.base.settings import FeatureSettings
from digitkern.frontend import log_mel
from digitkern.frontend.spectrum import emphasis_gain
from digitkern.numerics import whisper

_CONTEXT = 5  # frames of silence on each side of an endpointed word, to which the word spreads


class EncoderFrames:
    stride = whisper.STRIDE

    def __init__(self, settings: FeatureSettings, arrays: Mapping[str, Floats]) -> None:
        self._encoder = whisper.Encoder({k: a for k, a in arrays.items() if k != "filterbank"})
        self.width = self._encoder.width
        filters = log_mel.filterbank(settings.fft_size // 2 + 1, settings.sample_frequency)
        # Endpointing wants pre-emphasis, and Whisper never heard any.
        self._filters = filters / emphasis_gain(settings)[:, None]

    @property
    def weights_id(self) -> str:
        return self._encoder.digest[:16]

    def frames(self, spectra: Sequence[Floats], whole: bool) -> list[Floats]:
        context = 0 if whole else _CONTEXT
        inputs = []
        for power in spectra:
            bands = np.pad(power @ self._filters, ((self.stride * context,) * 2, (0, 0)))
            inputs.append(log_mel.log_mel(bands))
        return whisper.encode(self._encoder, inputs)
