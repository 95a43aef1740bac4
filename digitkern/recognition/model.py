"""A recogniser: a chain, and the classifier at its end.

Shapes: N vectors of D dimensions, C classes, P two-class problems.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from digitkern.base.arrays import Floats, Ints
from digitkern.base.errors import UserError
from digitkern.base.settings import SvmSettings
from digitkern.data.archive import Index
from digitkern.data.chain import Chain, Heard
from digitkern.frontend.features import FrontEnd
from digitkern.numerics import gmm, subspace, svm
from digitkern.numerics.kernels import Scaling

_SURE_CONTRAST = 4.5  # a machine's rattle stays below this; a word in 5 dB of noise is mostly above


@dataclass(frozen=True)
class Calibration:
    """Fitted on training speakers whom the SVM was solved without."""

    sharpness: float
    threshold: float  # a lower top score is rejected
    typical: float  # the median top score
    accuracy: float
    held_out: str  # "speakers" or "recordings"


@dataclass(frozen=True, eq=False)
class Classifier:
    settings: SvmSettings
    labels: tuple[str, ...]
    scaling: Scaling
    machine: svm.Machine
    bases: Floats | None  # (C, R, D): each class's subspace
    heard: Heard
    problems: Floats  # (P, 4): vectors, support vectors, training errors and margin
    calibration: Calibration | None = None

    @cached_property
    def coding(self) -> Ints:
        return svm.coding_matrix(len(self.labels), self.settings.multiclass)

    def familiarity(self, scaled: Floats) -> Floats:
        """(N, D) -> (N, C): the subspaces' part of the scores."""
        if self.bases is None:
            return np.zeros((len(scaled), len(self.labels)), np.float32)
        return self.settings.subspace_weight * subspace.familiarity(scaled, self.bases)

    def class_scores(self, decisions: Floats) -> Floats:
        """(N, P) -> (N, C): the SVM's part of the scores."""
        return svm.class_scores(decisions, self.coding, self.settings.multiclass)

    def adaptable(self, scaled: Floats) -> tuple[Floats, Floats]:
        """(N, D) -> decisions, (N, P), that include what the subspaces say between classes, and
        the rest of each vector's scores, (N, 1), which is the same for every class."""
        familiarity = self.familiarity(scaled)
        common = np.median(familiarity, axis=1, keepdims=True)
        between = 0 if self.bases is None else familiarity - common
        return self.machine.decisions(scaled) + between, common

    @property
    def targets(self) -> Floats:
        """(C, P): what adaptation steers those decisions to. Subspaces widen their range."""
        return self.coding * (1.5 + self.settings.subspace_weight / 6)

    def scaled_scores(self, scaled: Floats) -> Floats:
        """(N, D) -> (N, C)."""
        return self.class_scores(self.machine.decisions(scaled)) + self.familiarity(scaled)


@dataclass(frozen=True, eq=False)
class Model:
    """With no classifier, the chain's per-class GMMs classify."""

    chain: Chain
    classifier: Classifier | None
    name: str = "the model"

    def __post_init__(self) -> None:
        if not self.labels:
            raise UserError(
                f"{self.name} is one GMM for all labels, which cannot classify; give the model "
                "from train-svm, or train the GMM with --per-class"
            )

    @property
    def labels(self) -> tuple[str, ...]:
        holder = self.classifier or self.chain.mixtures
        return holder.labels if holder else ()

    @cached_property
    def heard(self) -> Heard:
        parts = [part.heard for part in (self.classifier, self.chain.mixtures) if part]
        return parts[0] | parts[-1]

    @property
    def frontend(self) -> FrontEnd:
        if not self.chain.frontend:
            raise UserError(
                f"{self.name} was trained on imported features, so it cannot read audio; give it "
                "an archive from import-feats"
            )
        return self.chain.frontend

    @property
    def framewise(self) -> bool:
        return not self.chain.pools

    @property
    def calibration(self) -> Calibration | None:
        return self.classifier.calibration if self.classifier else None

    def vector_classifier(self, purpose: str) -> Classifier:
        if not self.classifier or self.framewise:
            raise UserError(f"{purpose} needs an SVM on whole words, and {self.name} labels frames")
        return self.classifier

    def row_scores(self, rows: Floats) -> Floats:
        """An utterance's embedded rows, (N, D) -> (N, C)."""
        if self.classifier:
            return self.classifier.scaled_scores(self.classifier.scaling(rows))
        assert self.chain.mixtures
        return np.column_stack(
            [gmm.log_likelihoods(each, rows) for each in self.chain.mixtures.gmms]
        )

    def combine(self, scores: Floats) -> Floats:
        """An utterance's rows' scores, (N, C) -> (C,): their mean, or their majority vote."""
        if not self.framewise or (
            self.chain.mixtures and self.chain.mixtures.settings.decision == "sequence"
        ):
            return np.asarray(scores.mean(axis=0))
        return majority_vote(scores)

    def unusable(self, index: Index, rejecting: bool) -> list[str]:
        """For each utterance, why it should get no label, or an empty string."""
        heard = self.heard
        reasons = np.full(len(index), "", object)
        reasons[index.pauses > heard.pause] = "it holds several words; use --sequence"
        if not heard.steady:
            faint = index.contrasts <= (_SURE_CONTRAST if rejecting else 0)
            reasons[faint] = "no speech rises above its background"
        return list(reasons)


def majority_vote(scores: Floats) -> Floats:
    """(N, C) -> (C,): the log of each class's share of the rows' votes (Goddard, section 4).

    A tie goes to the class with the higher total score.
    """
    votes = np.bincount(scores.argmax(axis=1), minlength=scores.shape[1])
    ranks = scores.sum(axis=0).argsort().argsort()
    return np.asarray(np.log((votes + 0.1 * (ranks + 1) / len(ranks)) / len(scores)))
