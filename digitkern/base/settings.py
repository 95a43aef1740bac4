"""Each group of settings, once: options, config files and stored forms all derive from these."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from digitkern.base.errors import SettingError

MANY_WORDS = 40


def setting(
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

    encoder: str = setting(
        "",
        "Take frames from a pretrained encoder, not cepstra: whisper-tiny, which is downloaded "
        "once, or a folder that holds its model.safetensors.",
    )
    feature_type: str = setting(
        "mfcc", "Mel cepstra, LPC cepstra or LPC coefficients.", choices=("mfcc", "lpcc", "lpc")
    )
    sample_frequency: int = setting(
        8000, "Audio is resampled to this, in Hz.", within=(4000, 48000)
    )
    frame_length: float = setting(25.0, "In milliseconds.", within=(5, 100))
    frame_shift: float = setting(10.0, "In milliseconds.", within=(2, 50))
    window_type: str = setting(
        "hamming",
        "Frame window.",
        choices=("hamming", "hanning", "povey", "blackman", "rectangular"),
    )
    preemphasis_coefficient: float = setting(0.97, "0 for none.", within=(0, 1))
    num_mel_bins: int = setting(24, "Mel filters.", within=(3, 128))
    low_freq: float = setting(100.0, "Lowest mel edge, in Hz.", within=(0, 24000))
    high_freq: float = setting(
        -200.0,
        "Highest mel edge, in Hz; 0 or less counts back from half the rate.",
        within=(-24000, 24000),
    )
    num_ceps: int = setting(13, "Cepstra, c0 included.", within=(1, 128))
    cepstral_lifter: float = setting(22.0, "0 for none.", within=(0, 1000))
    use_energy: bool = setting(
        False, "Replace c0 with the frame's log energy, after pre-emphasis and the window."
    )
    lpc_order: int = setting(12, "Order of the predictor, for lpc and lpcc.", within=(1, 64))
    dynamic_range: float = setting(
        36.0, "Floor the spectrum this many dB below the loudest frame.", within=(10, 200)
    )
    mean_norm: float = setting(0.3, "Share of the word's mean cepstrum to remove.", within=(0, 1))
    string_range: float = setting(
        0.0,
        "--dynamic-range for strings; 0 is 60, or 42 where the corpus is of isolated words.",
        within=(0, 200),
    )
    string_mean_norm: float = setting(0.7, "--mean-norm for strings.", within=(0, 1))
    delta_order: int = setting(2, "Orders of deltas.", within=(0, 3))
    delta_window: int = setting(3, "Frames on each side for a delta.", within=(1, 10))
    endpoint: bool = setting(True, "Trim the silence around a single word.")
    word_context: float = setting(
        0.0,
        "Milliseconds of it to keep on each side; --encoder keeps at least 160.",
        within=(0, 200),
    )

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

    def resolved(self, strings: bool = False) -> Self:
        """Made-up strings teach little about faint sounds, so a floor hides more of them."""
        usual = 60.0 if strings else 42.0
        return dataclasses.replace(self, string_range=self.string_range or usual)

    def for_encoder(self) -> Self:
        """The framing that Whisper expects. The stored name is no path of the user's."""
        if (self.frame_length, self.frame_shift, self.feature_type) != (25, 10, "mfcc"):
            raise SettingError(
                "--encoder takes its own frames, so --frame-length, --frame-shift and "
                "--feature-type cannot be changed"
            )
        context = max(160.0, self.word_context)
        return dataclasses.replace(
            self, encoder="whisper", window_type="hanning", word_context=context, string_range=200.0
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

    def samples_in(self, frames: int) -> int:
        return (frames - 1) * self.shift_samples + self.frame_samples

    @property
    def context_frames(self) -> int:
        return round(self.word_context / self.frame_shift)

    @property
    def fft_size(self) -> int:
        """A power of two; for LPC, long enough that the autocorrelation does not wrap round."""
        lags = 0 if self.feature_type == "mfcc" else self.lpc_order
        return 1 << (self.frame_samples + lags - 1).bit_length()


@dataclass(frozen=True)
class GmmSettings(Settings):
    """The Gaussian mixtures."""

    num_gauss: int = setting(
        0,
        f"Components in each mixture; 0 is 32, or 16 for strings of over {MANY_WORDS} different "
        "words, or 1 for an encoder's wide frames.",
        within=(0, 2048),
    )
    num_iters: int = setting(8, "EM passes; 0 only initialises.", within=(0, 1000))
    per_class: bool = setting(False, "One mixture a label, not one for all.")
    decision: str = setting(
        "sequence",
        "How per-class mixtures label a word: by its likelihood, or its frames' votes.",
        choices=("sequence", "vote"),
    )
    variance_floor: float = setting(
        0.01, "Least variance, as a share of the data's.", within=(1e-6, 1)
    )
    max_frames: int = setting(
        70_000,
        "Fit each mixture on a random sample of about this many frames; 0 for all.",
        within=(0, 1e12),
    )

    def resolved(self, wide: bool, many_words: bool) -> Self:
        usual = 1 if wide else 16 if many_words else 32
        return dataclasses.replace(self, num_gauss=self.num_gauss or usual)


@dataclass(frozen=True)
class HmmSettings(Settings):
    """The word HMMs, for strings."""

    hmm_iters: int = setting(10, "Passes of Viterbi training.", within=(1, 100))
    hmm_gauss: int = setting(8, "Most Gaussians in a state.", within=(1, 64))
    state_length: float = setting(
        35.0, "A word has a state for each this many milliseconds that it lasts.", within=(10, 500)
    )
    acoustic_scale: float = setting(
        0.035, "Weight of the HMM's log likelihood in decoding.", within=(1e-3, 10)
    )
    classifier_scale: float = setting(1.0, "Weight of the SVM's opinion.", within=(0, 100))
    classifier_ceiling: float = setting(
        1.5, "The most that the SVM can add to a word, beyond a typical one.", within=(0, 100)
    )
    duration_scale: float = setting(1.0, "Weight of the words' usual lengths.", within=(0, 100))
    frequency_scale: float = setting(0.25, "Weight of the words' frequencies.", within=(0, 100))
    pair_scale: float = setting(
        0.5, "Weight of which words follow which in the transcripts.", within=(0, 100)
    )
    confidence_scale: float = setting(
        0.5,
        "Softens a string's scores into probabilities, if trained on strings.",
        within=(0.01, 10),
    )
    word_penalty: float = setting(0.5, "Cost of a word; more gives fewer words.", within=(-50, 50))
    splice_penalty: float = setting(
        1.5, "A further cost, in a model of isolated words.", within=(-50, 50)
    )
    lattice_beam: float = setting(
        7.0, "The SVM judges the spans on paths within this of the best.", within=(0, 100)
    )
    lattice_density: float = setting(
        8.0, "But only this many a second, and those that join them up.", within=(1, 1000)
    )


@dataclass(frozen=True)
class EmbedSettings(Settings):
    """How a sequence of frames becomes vectors."""

    embedding: str = setting(
        "fisher",
        "Fisher gradients, the mean of each time slice, or each frame by itself.",
        choices=("fisher", "pool", "frames"),
    )
    gradients: str = setting(
        "weights-means",
        "Parameters to differentiate by; full adds the deviations.",
        choices=("means", "weights-means", "full"),
    )
    normalize: bool = setting(True, "Whiten, take the signed square root, scale to unit length.")
    slices: int = setting(
        0, "Time slices; 0 is 3, or 2 for isolated words in an encoder's frames.", within=(0, 64)
    )
    slice_overlap: float = setting(
        0.45,
        "Deviation of a slice's Gaussian window, in slice widths; 0 for hard edges.",
        within=(0, 10),
    )
    temperature: float = setting(
        0.0,
        "Softens the posteriors of normalised vectors; 0 is 3, or 2 for words from strings. Raw "
        "gradients are always exact.",
        within=(0, 100),
    )

    def resolved(self, strings: bool = False, wide: bool = False) -> Self:
        return dataclasses.replace(
            self,
            slices=self.slices or (2 if wide and not strings else 3),
            temperature=self.temperature or (2.0 if strings else 3.0),
        )

    @property
    def unit_length(self) -> bool:
        return self.embedding == "fisher" and self.normalize


@dataclass(frozen=True)
class SvmSettings(Settings):
    """The classifier."""

    kernel: str = setting(
        "linear", "lp is linear plus polynomial.", choices=("linear", "poly", "lp", "rbf")
    )
    cost: float = setting(
        0.0,
        "C, the price of a margin violation; 0 is 2 for words from strings, or else 1, or 4 on an "
        "encoder's frames.",
        within=(0, 1e9),
    )
    degree: int = setting(2, "Of the poly and lp kernels.", within=(1, 1000))
    gamma: float = setting(
        1.0, "Multiplies x.y in poly and lp, and the squared distance in rbf.", within=(1e-9, 1e6)
    )
    multiclass: str = setting("ovr", "One-versus-rest or one-versus-one.", choices=("ovr", "ovo"))
    scale: str = setting(
        "auto",
        "Scaling of the vectors: by one constant, or each dimension standardised. auto is none "
        "for normalised Fisher vectors, global for raw ones, and standard for the rest.",
        choices=("auto", "none", "global", "standard"),
    )
    subspace_weight: float = setting(
        -1.0,
        "Weight, beside the SVM's decision value, of how well a class's subspace explains the "
        "vector; -1 is 9, or 4 for words from strings. For one-versus-rest on normalised Fisher "
        "vectors.",
        within=(-1, 1000),
    )
    other_sounds: int = setting(
        600,
        "Made-up beeps, barks and clatter, for a class that is no word; 0 for none. For "
        "one-versus-rest on normalised Fisher vectors.",
        within=(0, 10_000),
    )
    tune: bool = setting(False, "Choose cost, degree and gamma on held-out training speakers.")

    def resolved(
        self, embedding: EmbedSettings | None, strings: bool = False, wide: bool = False
    ) -> Self:
        """The settings as they apply to this kind of vector, which may be from `wide` frames."""
        scale, embedding = self.scale, embedding or EmbedSettings("frames")
        if scale == "auto":
            fisher = embedding.embedding == "fisher"
            scale = "none" if embedding.unit_length else "global" if fisher else "standard"
        fused = embedding.unit_length and self.multiclass == "ovr"
        weight = self.subspace_weight if self.subspace_weight >= 0 else 4.0 if strings else 9.0
        return dataclasses.replace(
            self,
            scale=scale,
            cost=self.cost or (2.0 if strings else 4.0 if wide else 1.0),
            subspace_weight=weight if fused else 0.0,
            other_sounds=self.other_sounds if fused else 0,
        )


@dataclass(frozen=True)
class AugmentSettings(Settings):
    """Perturbed copies."""

    augment: int = setting(
        -1,
        "Perturbed copies of each recording; -1 is 2, or 1 beyond 10,000 recordings or 4,000 "
        "words in strings.",
        within=(-1, 100),
    )

    def check_noise(self, noise_dir: object) -> None:
        if noise_dir and not self.augment:
            raise SettingError("--noise-dir is for perturbed copies; give --augment 1 or more")

    def count(self, texts: Sequence[str]) -> int:
        """For recordings with these transcripts. Accuracy stops rising at some thousands of copies
        in all, and sooner for words that vary with their neighbours; the SVM's time does not."""
        fluent = sum(text.count(" ") + 1 for text in texts if " " in text)
        return self.augment if self.augment >= 0 else 1 + (len(texts) <= 10_000 and fluent <= 4000)


@dataclass(frozen=True)
class SystemSettings(Settings):
    """Which stages make up the recogniser."""

    classifier: str = setting(
        "svm", "An SVM on embeddings, or one mixture a label by itself.", choices=("svm", "gmm")
    )
    splice: bool = setting(
        True, "From isolated words, also train HMMs on made-up strings, to decode fluent speech."
    )


@dataclass(frozen=True)
class Recipe:
    """All that `train` and `crossval` need to know."""

    features: FeatureSettings = FeatureSettings()
    copies: AugmentSettings = AugmentSettings()
    system: SystemSettings = SystemSettings()
    hmm: HmmSettings = HmmSettings()
    gmm: GmmSettings = GmmSettings()
    embed: EmbedSettings = EmbedSettings()
    svm: SvmSettings = SvmSettings()

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """From settings of any group, by name."""
        if unknown := values.keys() - cls().flat().keys():
            raise SettingError(f"there is no setting {min(unknown)!r}")
        groups: dict[str, Any] = {
            name: type(group)(**{key: values[key] for key in vars(group).keys() & values.keys()})
            for name, group in vars(cls()).items()
        }
        return cls(**groups)

    def flat(self) -> dict[str, Any]:
        return {key: value for group in vars(self).values() for key, value in vars(group).items()}
