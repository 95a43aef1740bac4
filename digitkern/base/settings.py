"""Each group of settings, once: options, config files and stored forms all derive from these."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from digitkern.base.errors import SettingError


def _setting(
    default: Any,
    text: str,
    *,
    choices: tuple[str, ...] = (),
    within: tuple[float, float] | None = None,
) -> Any:
    return dataclasses.field(
        default=default, metadata={"help": text, "choices": choices, "within": within}
    )


def option_name(field: str) -> str:
    return "--" + field.replace("_", "-")


@dataclass(frozen=True)
class Settings:
    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value, kind = getattr(self, field.name), type(field.default)
            choices, within = field.metadata["choices"], field.metadata["within"]
            if type(value) is not kind and (type(value), kind) != (int, float):
                wanted = f"of type {kind.__name__}"
            elif choices and value not in choices:
                wanted = "one of " + ", ".join(choices)
            elif within and not within[0] <= value <= within[1]:
                wanted = f"from {within[0]:g} to {within[1]:g}"
            else:
                continue
            raise SettingError(f"{option_name(field.name)} must be {wanted}, not {value!r}")

    @classmethod
    def pick(cls, values: Mapping[str, Any]) -> Self:
        """The settings of this group among `values`."""
        return cls(**{field.name: values[field.name] for field in dataclasses.fields(cls)})

    def differences(self, other: Self) -> list[str]:
        """Such as `--num-ceps is 13 against 12`."""
        theirs = dataclasses.asdict(other)
        return [
            f"{option_name(name)} is {value} against {theirs[name]}"
            for name, value in dataclasses.asdict(self).items()
            if value != theirs[name]
        ]


@dataclass(frozen=True)
class FeatureSettings(Settings):
    """The front end."""

    feature_type: str = _setting(
        "mfcc", "Mel cepstra, LPC cepstra or LPC coefficients.", choices=("mfcc", "lpcc", "lpc")
    )
    sample_frequency: int = _setting(
        8000, "Audio is resampled to this, in Hz.", within=(4000, 48000)
    )
    frame_length: float = _setting(25.0, "In milliseconds.", within=(5, 100))
    frame_shift: float = _setting(10.0, "In milliseconds.", within=(2, 50))
    window_type: str = _setting(
        "hamming", "Frame window.", choices=("hamming", "hanning", "povey", "rectangular")
    )
    preemphasis_coefficient: float = _setting(0.97, "0 for none.", within=(0, 1))
    num_mel_bins: int = _setting(24, "Mel filters.", within=(3, 128))
    low_freq: float = _setting(100.0, "Lowest mel edge, in Hz.", within=(0, 24000))
    high_freq: float = _setting(
        -200.0,
        "Highest mel edge, in Hz; 0 or less counts back from half the rate.",
        within=(-24000, 24000),
    )
    num_ceps: int = _setting(13, "Cepstra, c0 included.", within=(1, 128))
    cepstral_lifter: float = _setting(22.0, "0 for none.", within=(0, 1000))
    use_energy: bool = _setting(False, "Replace c0 with the frame's log energy.")
    lpc_order: int = _setting(12, "Order of the predictor, for lpc and lpcc.", within=(1, 64))
    dynamic_range: float = _setting(
        36.0, "Floor the spectrum this many dB below the loudest frame.", within=(10, 200)
    )
    mean_norm: float = _setting(0.3, "Share of the word's mean cepstrum to remove.", within=(0, 1))
    delta_order: int = _setting(2, "Orders of deltas.", within=(0, 3))
    delta_window: int = _setting(3, "Frames on each side for a delta.", within=(1, 10))
    endpoint: bool = _setting(True, "Keep only the word, not what surrounds it.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.low_freq < self.top_freq <= self.sample_frequency / 2:
            raise SettingError(
                f"the mel edges are {self.low_freq:g} and {self.top_freq:g} Hz, but must rise and "
                f"lie within {self.sample_frequency / 2:g} Hz; change --low-freq or --high-freq"
            )
        if self.feature_type == "mfcc" and self.num_ceps > self.num_mel_bins:
            raise SettingError(
                f"--num-ceps ({self.num_ceps}) is more than --num-mel-bins ({self.num_mel_bins})"
            )
        if self.feature_type != "mfcc" and self.lpc_order >= self.frame_samples:
            raise SettingError(
                f"--lpc-order must be less than a frame's {self.frame_samples} samples"
            )

    @property
    def top_freq(self) -> float:
        return self.high_freq if self.high_freq > 0 else self.sample_frequency / 2 + self.high_freq

    @property
    def frame_samples(self) -> int:
        return int(self.frame_length * self.sample_frequency / 1000 + 0.5)

    @property
    def shift_samples(self) -> int:
        return int(self.frame_shift * self.sample_frequency / 1000 + 0.5)

    @property
    def shift_seconds(self) -> float:
        return self.shift_samples / self.sample_frequency

    @property
    def fft_size(self) -> int:
        """A power of two; for LPC, long enough that the autocorrelation does not wrap round."""
        lags = 0 if self.feature_type == "mfcc" else self.lpc_order
        return 1 << (self.frame_samples + lags - 1).bit_length()

    @property
    def width(self) -> int:
        """Values in a frame."""
        static = self.lpc_order if self.feature_type == "lpc" else self.num_ceps
        return static * (self.delta_order + 1)


@dataclass(frozen=True)
class GmmSettings(Settings):
    """The Gaussian mixtures."""

    num_gauss: int = _setting(32, "Components in each mixture.", within=(1, 2048))
    num_iters: int = _setting(8, "EM passes; 0 only initialises.", within=(0, 1000))
    per_class: bool = _setting(False, "One mixture a label, not one for all.")
    decision: str = _setting(
        "sequence",
        "How per-class mixtures label a word: by its likelihood, or its frames' votes.",
        choices=("sequence", "vote"),
    )
    variance_floor: float = _setting(
        0.01, "Least variance, as a share of the data's.", within=(1e-6, 1)
    )
    max_frames: int = _setting(
        70_000,
        "Fit each mixture on a random sample of about this many frames; 0 for all.",
        within=(0, 1e12),
    )


@dataclass(frozen=True)
class EmbedSettings(Settings):
    """How a sequence of frames becomes vectors."""

    embedding: str = _setting(
        "fisher",
        "Fisher gradients, the mean of each time slice, or each frame by itself.",
        choices=("fisher", "pool", "frames"),
    )
    gradients: str = _setting(
        "weights-means",
        "Parameters to differentiate by; full adds the deviations.",
        choices=("means", "weights-means", "full"),
    )
    normalize: bool = _setting(True, "Whiten, take the signed square root, scale to unit length.")
    slices: int = _setting(3, "Time slices.", within=(1, 64))
    slice_overlap: float = _setting(
        0.45,
        "Deviation of a slice's Gaussian window, in slice widths; 0 for hard edges.",
        within=(0, 10),
    )
    temperature: float = _setting(
        3.0,
        "Softens the posteriors of normalised vectors; raw gradients are always exact.",
        within=(0.1, 100),
    )

    @property
    def unit_length(self) -> bool:
        return self.embedding == "fisher" and self.normalize


@dataclass(frozen=True)
class SvmSettings(Settings):
    """The classifier."""

    kernel: str = _setting(
        "linear", "lp is linear plus polynomial.", choices=("linear", "poly", "lp", "rbf")
    )
    cost: float = _setting(1.0, "C, the price of a margin violation.", within=(1e-6, 1e9))
    degree: int = _setting(2, "Of the poly and lp kernels.", within=(1, 1000))
    gamma: float = _setting(
        1.0, "Multiplies x.y in poly and lp, and the squared distance in rbf.", within=(1e-9, 1e6)
    )
    multiclass: str = _setting("ovr", "One-versus-rest or one-versus-one.", choices=("ovr", "ovo"))
    scale: str = _setting(
        "auto",
        "Scaling of the vectors: by one constant, or each dimension standardised. auto is none "
        "for normalised Fisher vectors, global for raw ones, and standard for the rest.",
        choices=("auto", "none", "global", "standard"),
    )
    subspace_weight: float = _setting(
        9.0,
        "Weight, beside the SVM's decision value, of how well a class's subspace explains the "
        "vector; for one-versus-rest on normalised Fisher vectors.",
        within=(0, 1000),
    )
    tune: bool = _setting(False, "Choose cost, degree and gamma on held-out training speakers.")

    def resolved(self, embedding: EmbedSettings) -> Self:
        """The settings as they apply to this kind of vector."""
        scale = self.scale
        if scale == "auto":
            fisher = embedding.embedding == "fisher"
            scale = "none" if embedding.unit_length else "global" if fisher else "standard"
        fused = embedding.unit_length and self.multiclass == "ovr"
        weight = self.subspace_weight if fused else 0.0
        return dataclasses.replace(self, scale=scale, subspace_weight=weight)


@dataclass(frozen=True)
class AugmentSettings(Settings):
    """Perturbed copies."""

    augment: int = _setting(
        -1,
        "Perturbed copies of each recording; -1 is 2, or 1 beyond 10,000 recordings.",
        within=(-1, 100),
    )

    def count(self, recordings: int) -> int:
        """Accuracy stops rising at some thousands of copies in all; the SVM's time does not."""
        return self.augment if self.augment >= 0 else 2 if recordings <= 10_000 else 1


@dataclass(frozen=True)
class SystemSettings(Settings):
    """Which stages make up the recogniser."""

    classifier: str = _setting(
        "svm", "An SVM on embeddings, or one mixture a label by itself.", choices=("svm", "gmm")
    )


@dataclass(frozen=True)
class Recipe:
    """All that `train` and `crossval` need to know."""

    features: FeatureSettings = FeatureSettings()
    copies: AugmentSettings = AugmentSettings()
    system: SystemSettings = SystemSettings()
    gmm: GmmSettings = GmmSettings()
    embed: EmbedSettings = EmbedSettings()
    svm: SvmSettings = SvmSettings()
