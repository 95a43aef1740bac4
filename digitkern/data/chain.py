"""The steps from audio to vectors. Every archive and model carries those that made it."""

import dataclasses
from dataclasses import dataclass, field

from digitkern.base.errors import UserError
from digitkern.base.settings import MANY_WORDS, EmbedSettings
from digitkern.data.embeddings import Embedding, FisherEmbedding, Mixtures, SliceMeans
from digitkern.data.training_set import TrainingSet
from digitkern.decoding.acoustic import AcousticModel
from digitkern.frontend.pipeline import FrontEnd

_USUAL_SHIFT = 0.01  # seconds, taken for imported features
_WIDE_FRAMES = 256  # values


@dataclass(frozen=True, eq=False)
class Chain:
    """Each stage adds its own step, so the later ones are absent from the earlier files."""

    frontend: FrontEnd | None  # None for imported features
    frame_width: int
    training: TrainingSet = field(default_factory=TrainingSet)  # of all the steps together
    hmm: AcousticModel | None = None
    mixtures: Mixtures | None = None
    embedding: Embedding | None = None

    @property
    def frame_shift(self) -> float:
        return self.frontend.frame_shift if self.frontend else _USUAL_SHIFT

    @property
    def wide(self) -> bool:
        """Whether its frames are an encoder's, ours or imported."""
        return self.frame_width > _WIDE_FRAMES

    @property
    def fluent(self) -> bool:
        """Whether it was trained on strings."""
        return bool(self.hmm and self.hmm.fluent)

    @property
    def many_words(self) -> bool:
        """Whether those had so many words that a smaller SVM saves much time. The HMM tells such
        words apart, and the SVM only has to choose among its few proposals."""
        return self.fluent and len(self.need_hmm().labels) > MANY_WORDS

    @property
    def width(self) -> int:
        """Values in a row of an archive that this chain made."""
        return self.embedding.width(self.frame_width) if self.embedding else self.frame_width

    def with_embedding(self, settings: EmbedSettings) -> "Chain":
        """Frames that are classified one by one have no embedding."""
        embedding: Embedding | None = None
        settings = settings.resolved(self.fluent, self.wide)
        if settings.embedding == "pool":
            embedding = SliceMeans(settings)
        elif settings.embedding == "fisher":
            embedding = FisherEmbedding(settings, self.need_mixtures())
        return dataclasses.replace(self, embedding=embedding)

    def need_mixtures(self) -> Mixtures:
        if not self.mixtures:
            raise ValueError("it has no mixtures")
        return self.mixtures

    def need_hmm(self) -> AcousticModel:
        if not self.hmm:
            raise ValueError("it has no HMM")
        return self.hmm

    def check_same(self, other: "Chain", name: str, other_name: str) -> None:
        """Fails, naming what differs, unless the steps that both chains have are the same."""
        differences = []
        if self.frontend and other.frontend:
            differences += self.frontend.differences(other.frontend)
        elif self.frontend or other.frontend:
            differences.append("only one of them has imported features")
        elif self.frame_width != other.frame_width:
            differences.append(f"frames have {self.frame_width} values against {other.frame_width}")
        if self.embedding and other.embedding:
            differences += self.embedding.settings.differences(other.embedding.settings)
        ours, theirs = self.mixtures, other.mixtures
        if ours and theirs and ours.fingerprint != theirs.fingerprint:
            differences += ["their GMMs differ", *ours.settings.differences(theirs.settings)]
        if self.hmm and other.hmm and self.hmm.fingerprint != other.hmm.fingerprint:
            differences.append("their HMMs differ")
        if differences:
            raise UserError(
                f"{name} and {other_name} do not belong together: {'; '.join(differences)}. "
                "Make both with the same settings and models"
            )
