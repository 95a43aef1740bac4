"""Cross-validation: everything is fitted anew in each fold."""

import logging
from pathlib import Path

from digitkern.base.errors import UserError
from digitkern.base.run import Run
from digitkern.base.settings import Recipe
from digitkern.corpus.audio import Reading
from digitkern.data.archive import Archive
from digitkern.data.folds import Folds, make_folds, speaker_groups
from digitkern.recognition.decoder import Decoder
from digitkern.recognition.request import Request
from digitkern.scoring.evaluation import Evaluation, Protocol
from digitkern.workflows.evaluate import as_scored
from digitkern.workflows.train import Corpus, train, training_features

log = logging.getLogger(__name__)

_FEW_SPEAKERS = 10
_FOLDS = 5


def cross_validate(
    corpus: Corpus,
    recipe: Recipe,
    count: int | None,
    request: Request,
    reading: Reading,
    noise_dir: Path | None,
    run: Run,
) -> Evaluation:
    features, _ = training_features(corpus, recipe, reading, noise_dir, run)
    folds, results = _folds(features, count, run.seed), []
    for fold in range(folds.total):
        model = train(features.select(folds.numbers != fold), recipe, run)
        decoder = Decoder.of(model, request, run)
        if corpus.utterances:  # from audio, exactly as recognize would answer
            held = set(features.index.ids[folds.numbers == fold].tolist())
            answers = decoder.utterances([u for u in corpus.utterances if u.id in held], reading)
        else:
            answers = decoder.archive(features.select(folds.numbers == fold))
        results.append(as_scored(answers, model.labels, request, f"the model of fold {fold + 1}"))
        correct = sum(answer.correct for answer in results[-1])
        log.info("fold %d of %d: %d of %d correct", fold + 1, folds.total, correct, len(answers))
    everything = sorted((answer for fold in results for answer in fold), key=lambda a: a.id)
    protocol = Protocol.of_folds(folds.total, folds.by_speaker)
    return Evaluation(everything, protocol, features.skipped, results)


def _folds(features: Archive, count: int | None, seed: int) -> Folds:
    """With no `count`, up to ten speakers have a fold each; otherwise there are five folds."""
    if not len(index := features.index):
        raise UserError(f"{features.name} has no usable recordings")
    sounds = index.sounds()  # a perturbed copy has its source's speaker and sound, and so its fold
    groups = int(speaker_groups(index.speakers, sounds).max()) + 1
    if (speakers := len(set(index.speakers.tolist()))) > groups:
        log.warning("some of the %d speakers share identical audio, and stay in one fold", speakers)
    if count and 1 < groups < count:
        raise UserError(
            f"--folds is {count}, but {features.name} has only {groups} distinct speakers"
        )
    most = count or (groups if 1 < groups <= _FEW_SPEAKERS else _FOLDS)
    return make_folds(index.speakers, index.labels, sounds, most, seed)
