"""Adapts to each speaker from the words that a first pass finds in that speaker's recordings.

Shapes: N words, C labels, vectors of D dimensions.
"""

import dataclasses
import logging
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from digitkern.base.arrays import Floats, Ints, starts_of, take
from digitkern.base.run import Run
from digitkern.base.spool import Spool
from digitkern.data.index import Index
from digitkern.numerics import adaptation
from digitkern.recognition.answering import UNFAMILIAR, Answerer
from digitkern.recognition.lattice import Lattice
from digitkern.scoring.answers import Answer

log = logging.getLogger(__name__)


def reduced(answerer: Answerer, lattice: Lattice) -> Lattice | Answer:
    """Only the spans of the best path, whose words adaptation may then change; or the answer, if
    there is no word to adapt on."""
    answer = answerer(lattice)
    if answer.reason in ("", UNFAMILIAR) or answer.heard:
        return lattice.select(answerer.best_spans(lattice)) if answer.words else answer
    return answer


def finished(answerer: Answerer, outcomes: Iterable[Lattice | Answer], run: Run) -> list[Answer]:
    """The answers as they are, and in their places the `reduced` lattices' adapted answers."""
    answers: list[Answer | None] = []
    waiting: dict[int, Lattice] = {}
    vectors = Spool(answerer.model.chain.width)
    for outcome in outcomes:
        if isinstance(outcome, Lattice):
            vectors.append(details := outcome.scores.details)
            scores = outcome.scores._replace(details=np.empty((len(details), 0)))
            waiting[len(answers)] = dataclasses.replace(outcome, scores=scores)
        answers.append(outcome if isinstance(outcome, Answer) else None)
    adapted = iter(_adapted(answerer, list(waiting.values()), vectors, run) if waiting else ())
    return [answer or next(adapted) for answer in answers]


def _adapted(answerer: Answerer, lattices: list[Lattice], vectors: Spool, run: Run) -> list[Answer]:
    counts = np.array([len(lattice.spans.nodes) for lattice in lattices])
    index = Index.of([lattice.item for lattice in lattices])[
        np.repeat(np.arange(len(counts)), counts)
    ]
    places = np.arange(len(index)) - np.repeat(starts_of(counts), counts)
    index = dataclasses.replace(
        index, digests=index.digests + (places.astype(np.uint64) << np.uint64(32))
    )
    if not all(index.speakers):
        log.warning("--adapt takes all recordings with no known speaker to be of one person")
    scores = np.concatenate([lattice.scores.words for lattice in lattices])
    priors = np.concatenate([lattice.spans.priors for lattice in lattices])
    words = np.concatenate([lattice.scores.no_word for lattice in lattices]) <= 0
    voices = defaultdict(list)
    for row in np.argsort(index.draws(0), kind="stable").tolist():
        if words[row]:
            voices[index.speakers[row]].append(row)
    if few := [s for s, own in voices.items() if len(set(index.digests[own])) < adaptation.FEWEST]:
        log.warning(
            "--adapt needs %d words from a speaker, and did nothing for %d of %d speaker(s)",
            *(adaptation.FEWEST, len(few), len(voices)),
        )
    groups = [
        group
        for speaker in sorted(voices.keys() - set(few))
        for group in np.array_split(voices[speaker], -(-len(voices[speaker]) // adaptation.MOST))
    ]

    def work(group: Ints) -> Floats:
        # Copies of one sound would vouch for each other.
        _, firsts, copies = np.unique(index.digests[group], return_index=True, return_inverse=True)
        rows = group[firsts]
        return _self_trained(answerer, take(vectors, rows), priors[rows])[copies]

    changed = np.zeros(len(index), bool)
    for group, result in zip(groups, run.map("adapt", work, groups, len), strict=True):
        scores[group], changed[group] = result, True
    answers = []
    for lattice, start, count in zip(lattices, starts_of(counts), counts, strict=True):
        own = slice(start, start + count)
        rescored = dataclasses.replace(lattice, scores=lattice.scores._replace(words=scores[own]))
        answers.append(answerer(rescored)._replace(adapted=bool(changed[own].any())))
    return answers


def _self_trained(answerer: Answerer, scaled: Floats, priors: Floats) -> Floats:
    """One speaker's vectors, (N, D), and their spans' own scores, (N, C) -> (N, C)."""
    model = answerer.model
    classifier, hmm = model.svm("--adapt").classifier, model.chain.hmm
    known = classifier.calibration
    priors = priors / max(
        1e-3, (known.scale if known else 1) * (hmm.settings.classifier_scale if hmm else 1)
    )
    decisions, common = classifier.adaptable(scaled)
    decisions = adaptation.self_train(
        classifier.machine.kernel(scaled, scaled),
        decisions,
        classifier.targets,
        lambda corrected: classifier.class_scores(corrected) + priors,
    )
    return classifier.class_scores(decisions) + common
