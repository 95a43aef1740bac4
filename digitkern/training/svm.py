"""Vectors to a model: scaling, the SVM, the classes' subspaces, and calibration.

Shapes: N rows, C labels. Beside the labels' classes, 0 to C - 1, the rows may hold made-up sounds,
which are class C, and wrong spans from align, which belong to no class and count against all.
"""

import dataclasses
import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from digitkern.base.arrays import Bools, Floats, Ints, Rows, cached
from digitkern.base.progress import progress
from digitkern.base.run import Run
from digitkern.base.settings import SvmSettings
from digitkern.base.spool import Spool
from digitkern.data.archive import NO_WORD, Archive, Stacked
from digitkern.data.folds import Folds, make_folds
from digitkern.data.training_set import word_limits
from digitkern.numerics import calibration, rejection, subspace, svm
from digitkern.numerics.kernel_matrix import kernel_matrix
from digitkern.numerics.kernels import Kernel, ScaledRows, fit_scaling
from digitkern.numerics.working_set import EXACT_VECTORS, Problem, Trainer, support_rows
from digitkern.recognition.classifier import Calibration, Classifier, OtherSounds
from digitkern.recognition.model import Model
from digitkern.recognition.scorers import scorer_for
from digitkern.training.labels import check_pairs, word_labels
from digitkern.training.other_sounds import sound_vectors
from digitkern.training.repeats import usual_cosines
from digitkern.training.tune import tune

log = logging.getLogger(__name__)

_CALIBRATION_FOLDS = 4
_CALIBRATION_RECORDINGS = 4000
_CALIBRATION_SCORES = 150_000  # recordings times labels
# Of held-out words, by what was held out. The final model has heard every fold, and with more
# speakers it loses about half as many; more takes of the same voices change less.
_REJECTED_SHARE = {"speakers": 0.125, "recordings": 0.05}


class _Examples(NamedTuple):
    classes: Ints  # (N,)
    folds: Folds
    real: Bools  # (N,): neither a perturbed copy nor made up
    shuffled: Ints  # the rows in an order that follows their sounds, not their names


def train_svm(vectors: Archive, settings: SvmSettings, run: Run) -> Model:
    """`vectors` must be a whole archive, not a selection from one."""
    labels, embedding = word_labels(vectors), vectors.chain.embedding
    check_pairs(labels, settings)
    wide = vectors.chain.wide
    settings = settings.resolved(embedding and embedding.settings, vectors.chain.fluent, wide)
    sounds = sound_vectors(vectors.chain, settings.other_sounds, run)
    rows = _stacked(vectors.rows, sounds)
    scaling = fit_scaling(vectors.rows, settings.scale)
    if not scaling.is_identity:
        rows = cached(ScaledRows(rows, scaling))
    examples = _examples(vectors, labels, len(sounds), run.seed)
    classes, folds, real, shuffled = examples
    count = len(labels) + bool(len(sounds))
    if settings.tune:
        settings = tune(rows, classes, folds, real, settings, run)

    coding = svm.coding_matrix(count, settings.multiclass)
    wrong_spans = np.full(coding.shape[1], -(settings.multiclass == "ovr"), coding.dtype)
    kernel = Kernel(settings.kernel, settings.degree, settings.gamma)
    with progress("train-svm", None, "round") as advance:
        matrix = kernel_matrix(rows, kernel, coding.shape[1], run.jobs)
        trainer = Trainer(matrix, shuffled, lambda: advance(1))
        signs = np.vstack([coding, wrong_spans])
        problems = trainer.fit(classes, signs, settings.cost, rough=vectors.chain.many_words)
    _describe(problems, len(classes), len(labels))
    own = problems[:-1] if len(sounds) else problems
    machines = [trainer.machine(part) for part in (own, problems[len(own) :]) if part]
    summary = np.array([problem.summary for problem in own])

    judged = _judged(examples, len(labels), count) if embedding else []
    scores = [
        svm.class_scores(decisions, coding, settings.multiclass)
        for decisions in trainer.held_out_decisions(problems, folds.numbers, judged)
    ]
    del matrix, trainer, problems, own  # their kernel values make room for the subspaces
    bases: Sequence[Floats | None] = None, None
    if weight := settings.subspace_weight:
        order = shuffled[classes[shuffled] < count]
        rank = subspace.LOW_RANK if vectors.chain.many_words else subspace.RANK
        fitted, cosines = subspace.fit_subspaces(
            rows, classes, order, folds.numbers, judged, run.jobs, len(labels), rank
        )
        scores = [part + weight * more for part, more in zip(scores, cosines, strict=True)]
        bases = np.split(fitted, [len(labels)])

    classifier = Classifier(settings, labels, scaling, machines[0], bases[0], summary)
    truth = classes[np.concatenate([np.empty(0, int), *judged])]
    if (spoken := truth < len(labels)).any():
        held_out = np.concatenate(scores)
        words = held_out[spoken]
        if not spoken.all():
            speakers = len(set(vectors.index.speakers.tolist()))
            rule = rejection.fit_no_word(words, held_out[~spoken], speakers, wide)
            other = OtherSounds(machines[1], bases[1], rule)
            classifier = dataclasses.replace(classifier, other_sounds=other)
            words = rejection.word_scores(words)
        known = _calibrate(words[:, : len(labels)], truth[spoken], folds.by_speaker)
        if not vectors.chain.fluent:  # where a word's neighbours change it, repeats say little
            same, other_word = usual_cosines(rows, vectors.index, shuffled[real[shuffled]])
            known = dataclasses.replace(known, same_word=same, other_word=other_word)
        classifier = dataclasses.replace(classifier, calibration=known)
    training = vectors.chain.training.including(vectors.index, word_limits(vectors.index))
    training = dataclasses.replace(training, seed=run.seed)
    chain = dataclasses.replace(vectors.chain, training=training)
    return Model(chain, scorer_for(chain, classifier))


def _stacked(words: Rows, sounds: Floats) -> Rows:
    if not len(sounds):
        return cached(words)
    return cached(
        words.followed_by(sounds) if isinstance(words, Spool) else Stacked([words, sounds])
    )


def _examples(vectors: Archive, labels: tuple[str, ...], sounds: int, seed: int) -> _Examples:
    """What is known of each row; the made-up sounds come last."""
    index = vectors.index

    def by_row(values: np.ndarray, of_sounds: np.ndarray) -> np.ndarray:
        return np.concatenate([np.repeat(values, vectors.lengths), of_sounds])

    classes = np.searchsorted(labels, index.labels)
    classes[index.labels == NO_WORD] = len(labels) + bool(sounds)
    folds = make_folds(index.speakers, index.labels, index.digests, _CALIBRATION_FOLDS, seed)
    draws = by_row(index.draws(seed), np.random.default_rng(seed).random(sounds))
    return _Examples(
        by_row(classes, np.full(sounds, len(labels))),
        folds._replace(numbers=by_row(folds.numbers, np.arange(sounds) % folds.total)),
        by_row(index.copies == 0, np.zeros(sounds, bool)),
        np.argsort(draws, kind="stable"),
    )


def _describe(problems: list[Problem], rows: int, labels: int) -> None:
    log.info("%d support vectors of %d, for %d labels", len(support_rows(problems)), rows, labels)
    if split := sum(bool(problem.parts) for problem in problems):
        log.info(
            "%d of %d two-class problems had over %d vectors near the margin, so each was solved "
            "in parts and averaged; wrong labels and overlapping classes cause this",
            *(split, len(problems), EXACT_VECTORS),
        )


def _judged(examples: _Examples, labels: int, count: int) -> list[Ints]:
    """For each fold, the rows that calibration scores: some real words, and the made-up sounds.

    A row whose class is in no other fold cannot be judged.
    """
    classes, (folds, _), real, shuffled = examples
    words = shuffled[real[shuffled]][: min(_CALIBRATION_RECORDINGS, _CALIBRATION_SCORES // labels)]
    chosen = np.append(words, np.flatnonzero((classes == labels) & (count > labels)))
    parts = (np.sort(chosen[folds[chosen] == fold]) for fold in range(folds.max() + 1))
    return [part[np.isin(classes[part], classes[folds != f])] for f, part in enumerate(parts)]


def _calibrate(scores: Floats, truth: Ints, by_speaker: bool) -> Calibration:
    """From scores, (N, C), each by a classifier that was fitted without that row's fold."""
    tops = np.sort(scores.max(axis=1))
    kind = "speakers" if by_speaker else "recordings"
    return Calibration(
        calibration.fit_scale(scores, truth),
        float(tops[int(_REJECTED_SHARE[kind] * len(tops))]),
        float(tops[len(tops) // 2]),
        float((scores.argmax(axis=1) == truth).mean()),
        kind,
    )
