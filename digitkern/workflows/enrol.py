"""Improves a model for one person from a few labelled recordings, which may add words."""

import dataclasses
import logging
from collections.abc import Sequence

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.base.errors import UserError, listing
from digitkern.base.run import Run
from digitkern.base.spool import Spool
from digitkern.corpus.audio import Reading
from digitkern.corpus.datadir import Utterance, has_strings
from digitkern.data.index import Index
from digitkern.data.training_set import unlike
from digitkern.numerics import adaptation
from digitkern.recognition.model import Model
from digitkern.training.align import align
from digitkern.training.embed import embed
from digitkern.training.featurize import Featurizer
from digitkern.training.labels import check_labelled
from digitkern.workflows.enrol_words import new_labels, with_new_words

log = logging.getLogger(__name__)

MOST_WORDS = 1000
_LEAST_AGREEMENT = 0.3  # of the takes, that the model must label as the user does
_FEWEST_TO_JUDGE = 4


def enrol(
    model: Model,
    utterances: Sequence[Utterance],
    name: str,
    reading: Reading,
    run: Run,
    trust_labels: bool = False,
) -> Model:
    old = model.svm("enrol").labels
    _check_transcripts(model, utterances, name)
    added = new_labels(model, utterances, name)
    whole = model.fluent or has_strings(utterances)
    features = Featurizer(model.frontend, reading, whole)(utterances, Spool, run)
    if added:
        model = with_new_words(model, added, utterances, reading, run.seed, trust_labels)
    if whole:
        features = align(model.chain, dataclasses.replace(features, name=name), run)
    words = embed(features, model.chain, Spool, run).originals
    if not whole:
        words = words.select(_usable(model, words.index, added))
    if not len(words):
        raise UserError(f"{name} has no usable recordings")
    scorer, familiar = model.svm("enrol"), np.isin(words.index.labels, old)
    classifier, scores = scorer.classifier, scorer.of_vectors(words.matrix())
    if not trust_labels:
        _check_agreement(old, words.index[familiar], scores.words[familiar, : len(old)], name)
    targets = classifier.targets[[model.labels.index(label) for label in words.index.labels]]
    targets[~familiar] = 0  # a new word has just been fitted to its takes, so their scores stay
    decisions, _ = classifier.adaptable(scores.details)
    targets = np.where(targets > 0, np.maximum(targets, decisions), targets)  # never marked down
    machine = adaptation.enrol(classifier.machine, scores.details, decisions, targets).collapsed()
    log.info("enrolled %d word(s) from %d recordings", len(words), len(features))
    known = model.chain.training
    training = dataclasses.replace(known.including(features.index), copies=known.copies)
    return Model(
        dataclasses.replace(model.chain, training=training),
        dataclasses.replace(scorer, classifier=dataclasses.replace(classifier, machine=machine)),
    )


def _check_transcripts(model: Model, utterances: Sequence[Utterance], name: str) -> None:
    check_labelled([u.id for u in utterances], [u.text for u in utterances], name)
    words = [word for u in utterances for word in u.text.split()]
    if len(words) > MOST_WORDS:
        raise UserError(f"enrol takes 1 to {MOST_WORDS} words, and {name} has {len(words)}")
    if has_strings(utterances) and not model.chain.hmm:
        raise UserError(
            f"{name} has transcripts of several words, and {model.name} has no HMM to align them; "
            "cut them up with `digitkern segment`"
        )


def _usable(model: Model, takes: Index, added: Sequence[str]) -> np.ndarray:
    """A take that is nothing like its word would teach the model the wrong thing."""
    limits = model.chain.training.limits
    remarks = {item.id: unlike(item, limits[item.label]) for item in takes.items()}
    old = takes.ids[~np.isin(takes.labels, added)].tolist()  # the others have been named
    if odd := [f"{key}: {remarks[key]}" for key in old if remarks[key]]:
        log.warning("these takes are left out:%s", listing(odd))
    return np.array([not remark for remark in remarks.values()], bool)


def _check_agreement(labels: Sequence[str], takes: Index, scores: Floats, name: str) -> None:
    heard = np.array(labels)[scores.argmax(axis=1)]
    wrong = [
        f"{key} is labelled {label}, but sounds like {other}"
        for key, label, other in zip(takes.ids, takes.labels, heard, strict=True)
        if label != other
    ]
    if len(takes) >= _FEWEST_TO_JUDGE and 1 - len(wrong) / len(takes) < _LEAST_AGREEMENT:
        raise UserError(
            f"{len(wrong)} of the {len(takes)} labels in {name} seem wrong, or shifted:"
            f"{listing(wrong, 10)}\nMend them, or give --trust-labels if they are right"
        )
    if wrong:
        log.warning("the model will learn these, so check their labels:%s", listing(wrong, 10))
