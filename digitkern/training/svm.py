"""Vectors to a model: scaling, the SVM, the classes' subspaces, and calibration."""

import dataclasses
import logging

import numpy as np

from digitkern.base.arrays import Floats, Ints, Rows, cached, take
from digitkern.base.errors import UserError
from digitkern.base.parallel import in_threads
from digitkern.base.progress import progress
from digitkern.base.run import Run
from digitkern.base.settings import SvmSettings
from digitkern.data.archive import Archive
from digitkern.data.folds import Folds, make_folds
from digitkern.numerics import calibration, subspace, svm
from digitkern.numerics.kernels import Kernel, ScaledRows, fit_scaling
from digitkern.numerics.working_set import Problem, Trainer, support_rows
from digitkern.recognition.model import Calibration, Classifier, Model
from digitkern.training.labels import check_single_words, vocabulary
from digitkern.training.tune import tune

log = logging.getLogger(__name__)

_MOST_PAIRED_CLASSES = 100
_CALIBRATION_FOLDS = 4
_CALIBRATION_RECORDINGS = 4000
_SUBSPACE_VECTORS = 256  # of each class
# Of held-out words, by what was held out. The final model has heard every fold, and with more
# speakers it loses about half as many; more takes of the same voices change less.
_REJECTED_SHARE = {"speakers": 0.125, "recordings": 0.05}


def train_svm(vectors: Archive, settings: SvmSettings, run: Run) -> Model:
    """`vectors` must be a whole archive, not a selection from one."""
    index, embedding = vectors.index, vectors.chain.embedding
    assert embedding and vectors.rows.shape[0] == vectors.lengths.sum()
    check_single_words(index.ids.tolist(), index.labels.tolist(), vectors.name)
    labels = vocabulary(index.labels.tolist(), vectors.name)
    if settings.multiclass == "ovo" and len(labels) > _MOST_PAIRED_CLASSES:
        raise UserError(
            f"one-versus-one takes up to {_MOST_PAIRED_CLASSES} labels, not {len(labels)}"
        )
    settings = settings.resolved(embedding)
    rows = cached(vectors.rows)
    scaling = fit_scaling(rows, settings.scale)
    if not scaling.is_identity:
        rows = cached(ScaledRows(rows, scaling))

    def by_row(values: Ints) -> Ints:
        return np.repeat(values, vectors.lengths)

    classes = by_row(np.searchsorted(labels, index.labels))
    folds = make_folds(index.speakers, index.labels, index.digests, _CALIBRATION_FOLDS, run.seed)
    folds = folds._replace(numbers=by_row(folds.numbers))
    shuffled = np.argsort(np.repeat(index.draws(run.seed), vectors.lengths), kind="stable")
    real = by_row(index.copies) == 0
    coding = svm.coding_matrix(len(labels), settings.multiclass)
    if settings.tune:
        settings = tune(rows, classes, folds, real, settings, run)

    kernel = Kernel(settings.kernel, settings.degree, settings.gamma)
    trainer = Trainer(rows, kernel, settings.cost, run.jobs)
    with progress("train-svm", None, "round") as advance:
        problems = trainer.fit(classes, coding, shuffled, lambda: advance(1))
    machine, support = trainer.machine(problems), support_rows(problems)
    log.info("%d support vectors of %d, for %d labels", len(support), len(classes), len(labels))
    summary = np.array([problem.summary() for problem in problems])
    classifier = Classifier(settings, labels, scaling, machine, None, index.heard, summary)

    examples: list[Ints] = []
    if settings.subspace_weight:
        examples = [
            shuffled[classes[shuffled] == c][:_SUBSPACE_VECTORS] for c in range(len(labels))
        ]
    bases = _subspaces(rows, examples, folds, run)
    classifier = dataclasses.replace(classifier, bases=bases[-1])
    if vectors.chain.pools:
        judged = np.sort(shuffled[real[shuffled]][:_CALIBRATION_RECORDINGS])
        fitted = _calibrate(classifier, trainer, problems, bases, classes, folds, judged)
        classifier = dataclasses.replace(classifier, calibration=fitted)
    return Model(vectors.chain, classifier)


def _subspaces(rows: Rows, examples: list[Ints], folds: Folds, run: Run) -> list[Floats | None]:
    """The classes' bases, (C, R, D), without each fold in turn, and last with all of them."""
    if not examples:
        return [None] * (folds.total + 1)
    bases = np.empty((folds.total + 1, len(examples), subspace.RANK, rows.shape[1]), np.float32)

    def fit(label: int) -> None:
        vectors = take(rows, examples[label])
        gram = vectors @ vectors.T
        for fold in range(folds.total + 1):
            kept = np.flatnonzero(folds.numbers[examples[label]] != fold)
            bases[fold, label] = subspace.directions(gram[np.ix_(kept, kept)]) @ vectors[kept]

    in_threads(fit, range(len(examples)), run.jobs)
    return list(bases)


def _calibrate(
    classifier: Classifier,
    trainer: Trainer,
    problems: list[Problem],
    bases: list[Floats | None],
    classes: Ints,
    folds: Folds,
    judged: Ints,
) -> Calibration | None:
    """From the scores of the `judged` rows, each by a classifier fitted without its fold."""
    refits = trainer.refit_without(problems, folds.numbers)

    def held_out(fold: int) -> tuple[Floats, Ints]:
        chosen = judged[folds.numbers[judged] == fold]
        chosen = chosen[np.isin(classes[chosen], classes[folds.numbers != fold])]
        if not len(chosen):
            return np.empty((0, len(classifier.labels))), chosen
        machine = trainer.machine(refits[fold])
        partial = dataclasses.replace(classifier, machine=machine, bases=bases[fold])
        blocks = np.array_split(chosen, -(-len(chosen) // 256))
        scores = [partial.scaled_scores(take(trainer.rows, block)) for block in blocks]
        return np.concatenate(scores), classes[chosen]

    parts = in_threads(held_out, range(folds.total), trainer.jobs)
    scores, truth = (np.concatenate(column) for column in zip(*parts, strict=True))
    if not len(truth):
        return None
    tops = np.sort(scores.max(axis=1))
    kind = "speakers" if folds.by_speaker else "recordings"
    return Calibration(
        calibration.fit_sharpness(scores, truth),
        float(tops[int(_REJECTED_SHARE[kind] * len(tops))]),
        float(tops[len(tops) // 2]),
        float((scores.argmax(axis=1) == truth).mean()),
        kind,
    )
