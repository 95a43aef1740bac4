"""The front end: samples to spectra, spectra to endpoints, and spectra to frames."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from digitkern.base.arrays import Floats
from digitkern.base.settings import FeatureSettings
from digitkern.frontend import cepstra
from digitkern.frontend.activity import ActivityDetector
from digitkern.frontend.endpoint import Endpoints, find_endpoints
from digitkern.frontend.spectrum import power_spectrum
from digitkern.frontend.thresholds import FOR_ENCODER, Thresholds


class FrameSource(Protocol):
    """Turns power spectra into frames."""

    @property
    def width(self) -> int:
        """Values in a frame."""

    @property
    def stride(self) -> int:
        """Spectra in a frame."""

    @property
    def weights_id(self) -> str:
        """Names any pretrained weights."""

    def frames(self, spectra: Sequence[Floats], whole: bool) -> list[Floats]:
        """Each (T, bins) -> (T / stride, width). `whole` utterances have their silences still."""


@dataclass(frozen=True, eq=False)
class FrontEnd:
    """Every file stores its arrays, so recognising needs neither scipy nor a download."""

    settings: FeatureSettings
    arrays: Mapping[str, Floats]
    thresholds: Thresholds = field(default_factory=Thresholds)

    @classmethod
    def build(cls, settings: FeatureSettings, pretrained: Mapping[str, Floats] = {}) -> "FrontEnd":
        settings = settings.resolved()
        arrays = {"filterbank": cepstra.mel_filterbank(settings)}
        if pretrained:
            return cls(settings, {**arrays, **pretrained}, FOR_ENCODER)
        return cls(settings, arrays | {"dct": cepstra.cosine_transform(settings)})

    @cached_property
    def source(self) -> FrameSource:
        if self.settings.encoder:
            from digitkern.frontend.encoder import EncoderFrames

            return EncoderFrames(self.settings, self.arrays)
        return cepstra.Cepstra(self.settings, self.arrays)

    @cached_property
    def detector(self) -> ActivityDetector:
        return ActivityDetector(self.settings, self.thresholds.activity, self.arrays["filterbank"])

    @property
    def frame_shift(self) -> float:
        """In seconds."""
        return self.settings.shift_seconds * self.source.stride

    def spectrum(self, samples: Floats) -> Floats:
        """(samples,) -> (T, bins)."""
        return power_spectrum(samples, self.settings)

    def endpoints(self, power: Floats) -> Endpoints:
        return self.endpoints_of_each([power])[0]

    def endpoints_of_each(self, spectra: Sequence[Floats]) -> list[Endpoints]:
        """With endpointing off, a word's frames are all the frames."""
        found = find_endpoints(spectra, self.detector, self.thresholds.endpoints)
        if self.settings.endpoint:
            return found
        pairs = zip(found, spectra, strict=True)
        return [each._replace(frames=slice(0, len(power))) for each, power in pairs]

    def in_context(self, power: Floats, word: slice) -> Floats:
        """The word's spectra, with as much of its surroundings as the frame source wants."""
        reach = self.settings.context_frames
        return power[max(0, word.start - reach) : word.stop + reach]

    def differences(self, other: "FrontEnd") -> list[str]:
        ours, theirs = self.source.weights_id, other.source.weights_id
        if ours == theirs:
            return self.settings.differences(other.settings)
        if ours and theirs:
            return [f"their encoders' weights differ ({ours} against {theirs})"]
        return ["only one of them was made with --encoder"]
