"""Improves a model for one person from a few labelled recordings."""

import dataclasses

import numpy as np

from digitkern.base.errors import UserError
from digitkern.data.archive import Archive
from digitkern.numerics import adaptation
from digitkern.recognition.model import Model
from digitkern.recognition.recognize import embedded
from digitkern.training.labels import check_single_words

MOST_RECORDINGS = 1000


def enrol(model: Model, features: Archive) -> Model:
    classifier, index = model.vector_classifier("enrol"), features.index
    check_single_words(index.ids.tolist(), index.labels.tolist(), features.name)
    if not 0 < len(index) <= MOST_RECORDINGS:
        raise UserError(f"enrol takes 1 to {MOST_RECORDINGS} recordings, not {len(index)}")
    if foreign := sorted(set(index.labels.tolist()) - set(model.labels)):
        raise UserError(
            f"{features.name} has labels that {model.name} lacks ({', '.join(foreign[:10])}); "
            "enrol cannot add words, so train a new model"
        )
    vectors = classifier.scaling(np.concatenate(list(embedded(model, features))))
    targets = classifier.targets[np.searchsorted(model.labels, index.labels)]
    decisions, _ = classifier.adaptable(vectors)
    machine = adaptation.enrol(classifier.machine, vectors, decisions, targets).collapsed()
    enrolled = dataclasses.replace(
        classifier, machine=machine, heard=classifier.heard | index.heard
    )
    return Model(model.chain, enrolled)
