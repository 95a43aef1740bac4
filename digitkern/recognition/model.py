"""A model: the chain that makes frames and proposes spans, and the scorer that judges them."""

from dataclasses import dataclass
from functools import cached_property

from digitkern.base.errors import UserError
from digitkern.data.chain import Chain
from digitkern.data.training_set import Limits
from digitkern.frontend.pipeline import FrontEnd
from digitkern.recognition.scorers import SvmScorer, WordScorer


@dataclass(frozen=True, eq=False)
class Model:
    chain: Chain
    scorer: WordScorer
    name: str = "the model"

    def __post_init__(self) -> None:
        if not self.labels:
            raise UserError(
                f"{self.name} is one GMM for all labels, which cannot classify; give the model "
                "from train-svm, or train the GMM with --per-class"
            )

    @property
    def labels(self) -> tuple[str, ...]:
        return self.scorer.labels

    @property
    def fluent(self) -> bool:
        """Whether it was trained on strings, and so expects them."""
        return self.chain.fluent

    @property
    def has_steady_words(self) -> bool:
        return any(word.steady for word in self.limits)

    @property
    def knows_other_sounds(self) -> bool:
        return isinstance(self.scorer, SvmScorer) and bool(self.scorer.classifier.other_sounds)

    @cached_property
    def limits(self) -> list[Limits]:
        """For each label."""
        return [self.chain.training.limits[label] for label in self.labels]

    @property
    def frontend(self) -> FrontEnd:
        if not self.chain.frontend:
            raise UserError(
                f"{self.name} was trained on imported features, so it cannot read audio; give it "
                "an archive from import-feats"
            )
        return self.chain.frontend

    def svm(self, purpose: str) -> SvmScorer:
        if not isinstance(self.scorer, SvmScorer):
            raise UserError(f"{purpose} needs an SVM on whole words, and {self.name} labels frames")
        return self.scorer
