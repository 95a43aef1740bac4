"""A trained SVM with its classes' subspaces, and the calibration of their scores.

Shapes: N vectors of D dimensions, C classes, P two-class problems, subspaces of rank R.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from digitkern.base.arrays import Floats, Ints
from digitkern.base.ragged import Ragged
from digitkern.base.settings import SvmSettings
from digitkern.numerics import rejection, subspace, svm
from digitkern.numerics.kernels import Scaling


@dataclass(frozen=True)
class Calibration:
    """Fitted on training speakers whom the SVM was solved without."""

    scale: float  # from scores to log probabilities
    threshold: float  # a lower top score is rejected
    typical: float  # the median top score
    accuracy: float
    held_out: str  # "speakers" or "recordings"
    # The median cosine of two vectors in one voice; 0 if unknown.
    same_word: float = 0.0
    other_word: float = 0.0

    @property
    def spread(self) -> float:
        """Of the top scores."""
        return max(self.typical - self.threshold, 0.1 * abs(self.typical), 1e-6)


@dataclass(frozen=True, eq=False)
class OtherSounds:
    """One more class, of made-up sounds that are no word."""

    machine: svm.Machine  # of one problem
    bases: Floats | None  # (1, R, D)
    rule: rejection.NoWordRule


@dataclass(frozen=True, eq=False)
class Classifier:
    settings: SvmSettings
    labels: tuple[str, ...]
    scaling: Scaling
    machine: svm.Machine
    bases: Floats | None  # (C, R, D): each class's subspace
    problems: Floats  # (P, 4): vectors, support vectors, training errors and margin
    calibration: Calibration | None = None
    other_sounds: OtherSounds | None = None

    @cached_property
    def coding(self) -> Ints:
        return svm.coding_matrix(len(self.labels), self.settings.multiclass)

    @cached_property
    def _subspaces(self) -> subspace.Subspaces | None:
        """The labels', then that of the other sounds."""
        if self.bases is None:
            return None
        other = self.other_sounds.bases if self.other_sounds else None
        return subspace.Subspaces([*self.bases, *(() if other is None else other)])

    def subspace_scores(self, scaled: Floats, words: Floats | None = None) -> tuple[Floats, Floats]:
        """(N, D) -> the subspaces' part of the labels' scores, (N, C), and the sounds', (N, 1).

        With the SVM's part, `words`, (N, C), labels that are far behind may get only an estimate.
        """
        scores = np.zeros((len(scaled), len(self.labels) + 1), np.float32)
        if subspaces := self._subspaces:
            count, weight, odds = len(subspaces), self.settings.subspace_weight, None
            if words is not None:  # the other sounds are never left behind
                odds = np.full((len(scaled), count), np.inf, np.float32)
                odds[:, : len(self.labels)] = words / weight
            scores[:, :count] = weight * subspaces.cosines(scaled, odds)
        return scores[:, :-1], scores[:, -1:]

    def class_scores(self, decisions: Floats) -> Floats:
        """(N, P) -> (N, C): the SVM's part of the scores."""
        return svm.class_scores(decisions, self.coding, self.settings.multiclass)

    def adaptable(self, scaled: Floats) -> tuple[Floats, Floats]:
        """(N, D) -> decisions, (N, P), that include what the subspaces say between classes, and
        the rest of each vector's scores, (N, 1), which is the same for every class."""
        cosines, sounds = self.subspace_scores(scaled)
        common = np.median(cosines, axis=1, keepdims=True)
        between = 0 if self.bases is None else cosines - common
        rest, _ = self._against_other_sounds(scaled, Ragged([scaled]), common, sounds)
        return self.machine.decisions(scaled) + between, rest

    @property
    def targets(self) -> Floats:
        """(C, P): what adaptation steers those decisions to. Subspaces widen their range."""
        return self.coding * (1.5 + self.settings.subspace_weight / 6)

    def scores(self, scaled: Floats, parts: Ragged | None = None) -> tuple[Floats, Floats]:
        """(N, D) -> each label's score, (N, C), and the log odds that there is no word, (N,).

        Each of the `parts` gets the scores that it would get alone.
        """
        parts = parts or Ragged([scaled])
        words = parts.apply(lambda own: self.class_scores(self.machine.decisions(own)), scaled)
        cosines, sounds = self.subspace_scores(scaled, words)
        return self._against_other_sounds(scaled, parts, words + cosines, sounds)

    def _against_other_sounds(
        self, scaled: Floats, parts: Ragged, words: Floats, cosines: Floats
    ) -> tuple[Floats, Floats]:
        if not (other := self.other_sounds):
            return words, np.full(len(words), -np.inf)
        own = parts.apply(other.machine.decisions, scaled) + cosines
        both = np.concatenate([words, own], axis=1)
        return rejection.word_scores(both), rejection.no_word_log_odds(both, other.rule)
