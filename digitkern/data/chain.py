"""What takes audio to vectors. Every archive and model carries the chain that made it."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from digitkern.base.arrays import Floats
from digitkern.base.errors import UserError
from digitkern.base.settings import EmbedSettings, GmmSettings
from digitkern.frontend.features import FrontEnd
from digitkern.numerics import fisher, pooling
from digitkern.numerics.gmm import Gmm


@dataclass(frozen=True, eq=False)
class Heard:
    """What something was fitted on, so that a test can say how its recordings differ."""

    speakers: frozenset[str]  # holds "" if some were unknown
    digests: NDArray[np.uint64]
    duration: float  # in seconds, of the longest words
    pause: float  # in seconds; a longer pause is not within one of these words
    steady: bool  # some of the words are steady sounds

    def __or__(self, other: "Heard") -> "Heard":
        return Heard(
            self.speakers | other.speakers,
            np.concatenate([self.digests, other.digests]),
            max(self.duration, other.duration),
            max(self.pause, other.pause),
            self.steady or other.steady,
        )


@dataclass(frozen=True, eq=False)
class Mixtures:
    """One GMM for all labels, or one for each of `labels`."""

    settings: GmmSettings
    gmms: tuple[Gmm, ...]
    labels: tuple[str, ...]
    heard: Heard
    seed: int
    shares: Floats  # for each GMM, the share of its utterances that EM uses

    @cached_property
    def fingerprint(self) -> bytes:
        return b"".join(a.tobytes() for g in self.gmms for a in (g.weights, g.means, g.variances))


class Statistics(NamedTuple):
    """What an E step gathers; those of shards add up."""

    sums: Floats  # (GMMs, K, 2D + 1)
    likelihood: float


@dataclass(frozen=True, eq=False)
class Chain:
    frontend: FrontEnd | None  # None for imported features
    frame_width: int
    mixtures: Mixtures | None = None
    embedding: EmbedSettings | None = None

    @property
    def pools(self) -> bool:
        """Whether an utterance becomes one vector."""
        return bool(self.embedding and self.embedding.embedding != "frames")

    def with_embedding(self, settings: EmbedSettings) -> "Chain":
        return dataclasses.replace(self, embedding=settings)

    @property
    def width(self) -> int:
        """Values in a row of an archive that this chain made."""
        if not (self.embedding and self.pools):
            return self.frame_width
        each = self.frame_width
        if self.mixtures:
            components = sum(len(gmm.weights) for gmm in self.mixtures.gmms)
            each = components * fisher.gradient_width(self.frame_width, self.embedding.gradients)
        return self.embedding.slices * each

    def embed(self, frames: Floats) -> Floats:
        """(T, frame_width) -> (1, width), or the frames themselves for a framewise classifier."""
        settings = self.embedding
        if not (settings and self.pools):
            return frames
        slices = pooling.time_slices(len(frames), settings.slices, settings.slice_overlap)
        if not self.mixtures:
            return pooling.slice_means(frames, slices)[None]
        return fisher.fisher_vector(self.mixtures.gmms, frames, slices, settings)[None]

    def check_same(self, other: "Chain", name: str, other_name: str) -> None:
        """Fails, naming what differs, unless both chains give the same rows for the same audio."""
        differences = []
        if self.frontend and other.frontend:
            differences += self.frontend.settings.differences(other.frontend.settings)
        elif self.frontend or other.frontend:
            differences.append("only one of them has imported features")
        elif self.frame_width != other.frame_width:
            differences.append(f"frames have {self.frame_width} values against {other.frame_width}")
        if self.embedding and other.embedding:
            differences += self.embedding.differences(other.embedding)
        if (
            self.mixtures
            and other.mixtures
            and self.mixtures.fingerprint != other.mixtures.fingerprint
        ):
            differences += [
                "their GMMs differ",
                *self.mixtures.settings.differences(other.mixtures.settings),
            ]
        if differences:
            raise UserError(
                f"{name} and {other_name} do not belong together: {'; '.join(differences)}. "
                "Make both with the same settings and GMM"
            )
