"""Cross-validation: everything is fitted anew in each fold."""

import logging
from typing import NamedTuple

from digitkern.base.errors import UserError
from digitkern.base.run import Run
from digitkern.base.settings import Recipe
from digitkern.data.archive import Archive
from digitkern.data.folds import make_folds, speaker_groups
from digitkern.recognition.recognize import Decoding, recognize_archive
from digitkern.scoring.answers import Answer
from digitkern.workflows.train import train

log = logging.getLogger(__name__)

_FEW_SPEAKERS = 10
_FOLDS = 5


class CrossValidation(NamedTuple):
    folds: list[list[Answer]]
    by_speaker: bool


def cross_validate(
    features: Archive, recipe: Recipe, count: int | None, decoding: Decoding, run: Run
) -> CrossValidation:
    """With no `count`, up to ten speakers have a fold each; otherwise there are five folds."""
    index = features.index
    groups = int(speaker_groups(index.speakers.tolist(), index.digests.tolist()).max()) + 1
    if (speakers := len(set(index.speakers.tolist()))) > groups:
        log.warning("some of the %d speakers share identical audio, and stay in one fold", speakers)
    if count and 1 < groups < count:
        raise UserError(
            f"--folds is {count}, but {features.name} has only {groups} distinct speakers"
        )
    most = count or (groups if 1 < groups <= _FEW_SPEAKERS else _FOLDS)
    # A copy has its source's speaker and digest, and so its fold.
    folds = make_folds(index.speakers, index.labels, index.digests, most, run.seed)
    answers = []
    for fold in range(folds.total):
        model = train(features.select(folds.numbers != fold), recipe, run)
        answers.append(
            recognize_archive(model, features.select(folds.numbers == fold), decoding, run)
        )
        correct = sum(answer.correct for answer in answers[-1])
        log.info(
            "fold %d of %d: %d of %d correct", fold + 1, folds.total, correct, len(answers[-1])
        )
    return CrossValidation(answers, folds.by_speaker)
