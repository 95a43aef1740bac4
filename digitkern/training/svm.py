"""Vectors to a model: scaling, the SVM, the classes' subspaces, and calibration."""

import logging

import numpy as np

from digitkern.base.arrays import Floats, Ints, cached
from digitkern.base.errors import UserError
from digitkern.base.progress import progress
from digitkern.base.run import Run
from digitkern.base.settings import SvmSettings
from digitkern.data.archive import Archive
from digitkern.data.folds import make_folds
from digitkern.numerics import calibration, subspace, svm
from digitkern.numerics.kernel_matrix import kernel_matrix
from digitkern.numerics.kernels import Kernel, ScaledRows, fit_scaling
from digitkern.numerics.working_set import EXACT_VECTORS, Trainer, support_rows
from digitkern.recognition.model import Calibration, Classifier, Model
from digitkern.training.labels import check_single_words, vocabulary
from digitkern.training.tune import tune

log = logging.getLogger(__name__)

_MOST_PAIRED_CLASSES = 100
_CALIBRATION_FOLDS = 4
_CALIBRATION_RECORDINGS = 4000
_CALIBRATION_SCORES = 500_000  # recordings times labels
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
    with progress("train-svm", None, "round") as advance:
        matrix = kernel_matrix(rows, kernel, coding.shape[1], run.jobs)
        trainer = Trainer(matrix, shuffled, lambda: advance(1))
        problems = trainer.fit(classes, coding, settings.cost)
    machine, support = trainer.machine(problems), support_rows(problems)
    log.info("%d support vectors of %d, for %d labels", len(support), len(classes), len(labels))
    if split := sum(bool(problem.parts) for problem in problems):
        log.info(
            "%d of %d two-class problems had over %d vectors near the margin, so each was solved "
            "in parts and averaged; wrong labels and overlapping classes cause this",
            split,
            len(problems),
            EXACT_VECTORS,
        )

    judged: list[Ints] = []
    if vectors.chain.pools:
        most = min(_CALIBRATION_RECORDINGS, _CALIBRATION_SCORES // len(labels))
        judged = _by_fold(shuffled[real[shuffled]][:most], classes, folds.numbers)
    scores = [
        svm.class_scores(decisions, coding, settings.multiclass)
        for decisions in trainer.held_out_decisions(problems, folds.numbers, judged)
    ]
    summary = np.array([problem.summary for problem in problems])
    del matrix, trainer, problems  # their kernel values make room for the subspaces
    bases = None
    if weight := settings.subspace_weight:
        bases, cosines = subspace.fit_subspaces(
            rows, classes, shuffled, folds.numbers, judged, run.jobs
        )
        scores = [part + weight * more for part, more in zip(scores, cosines, strict=True)]
    fitted = None
    if any(map(len, judged)):
        truth = classes[np.concatenate(judged)]
        fitted = _calibrate(np.concatenate(scores), truth, folds.by_speaker)
    classifier = Classifier(settings, labels, scaling, machine, bases, index.heard, summary, fitted)
    return Model(vectors.chain, classifier)


def _by_fold(chosen: Ints, classes: Ints, folds: Ints) -> list[Ints]:
    """The `chosen` rows of each fold, less those whose class is in no other fold."""
    parts = (np.sort(chosen[folds[chosen] == fold]) for fold in range(folds.max() + 1))
    return [part[np.isin(classes[part], classes[folds != f])] for f, part in enumerate(parts)]


def _calibrate(scores: Floats, truth: Ints, by_speaker: bool) -> Calibration:
    """From scores, (N, C), each by a classifier that was fitted without that row's fold."""
    tops = np.sort(scores.max(axis=1))
    kind = "speakers" if by_speaker else "recordings"
    return Calibration(
        calibration.fit_sharpness(scores, truth),
        float(tops[int(_REJECTED_SHARE[kind] * len(tops))]),
        float(tops[len(tops) // 2]),
        float((scores.argmax(axis=1) == truth).mean()),
        kind,
    )
