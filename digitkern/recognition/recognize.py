"""A model's answers for single words.

Shapes: N utterances, C classes, P two-class problems.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from digitkern.base.arrays import Floats, Ints
from digitkern.base.errors import UserError
from digitkern.base.run import Run
from digitkern.base.spool import Spool
from digitkern.corpus.audio import Reading
from digitkern.corpus.datadir import Utterance
from digitkern.data.archive import Archive, Item
from digitkern.numerics import adaptation
from digitkern.numerics.calibration import probabilities
from digitkern.recognition.model import Classifier, Model
from digitkern.scoring.answers import UNKNOWN, Answer, Word
from digitkern.training.featurize import Featurizer, Silent

log = logging.getLogger(__name__)

_NO_WORD = Word(UNKNOWN, None, (), None)


@dataclass(frozen=True)
class Decoding:
    """What is asked of the recogniser."""

    adapt: bool = False
    reject: bool = False
    reject_threshold: float | None = None
    n_best: int = 1
    sequence: bool = False
    num_words: int | None = None  # expected in each sequence

    def threshold(self, model: Model) -> float:
        """The top score below which the answer is <unk>."""
        if self.reject_threshold is not None:
            return self.reject_threshold
        if not self.reject:
            return -np.inf
        if not model.calibration:
            raise UserError(
                f"{model.name} stores no rejection threshold, as it labels frames or had too few "
                "recordings to hold any out; give --reject-threshold"
            )
        return model.calibration.threshold

    @property
    def rejecting(self) -> bool:
        return self.reject or self.reject_threshold is not None

    def word(self, model: Model, scores: Floats, span: tuple[float, float] | None = None) -> Word:
        """The answer for these scores, (C,)."""
        shares = probabilities(scores, model.calibration.sharpness if model.calibration else 1.0)
        order = np.argsort(-scores, kind="stable")[: self.n_best]
        ranked = tuple((model.labels[place], float(shares[place])) for place in order)
        score = float(scores[order[0]])
        return Word(
            ranked[0][0] if score >= self.threshold(model) else UNKNOWN, score, ranked, span
        )


def recognize_words(
    model: Model, utterances: Sequence[Utterance], reading: Reading, decoding: Decoding, run: Run
) -> list[Answer]:
    """An answer for each utterance, in order, bad recordings included."""
    decoding.threshold(model)
    features, bad = Featurizer(model.frontend, reading)(utterances, Spool, run)
    answers = {answer.id: answer for answer in recognize_archive(model, features, decoding, run)}
    for utterance in utterances:
        if error := bad.get(utterance.id):
            blank = Answer(utterance.id, utterance.text, utterance.speaker)
            if decoding.rejecting and isinstance(error, Silent):
                answers[utterance.id] = blank._replace(words=(_NO_WORD,))
            else:
                answers[utterance.id] = blank._replace(problem=str(error))
    return [answers[utterance.id] for utterance in utterances]


def recognize_archive(model: Model, archive: Archive, decoding: Decoding, run: Run) -> list[Answer]:
    """An answer for each recording in an archive of features or embeddings."""
    check_fits(model, archive)
    decoding.threshold(model)
    archive = archive.originals
    reasons = model.unusable(archive.index, decoding.rejecting)
    usable = np.array([not reason for reason in reasons], bool)
    scored = iter(
        (_adapted if decoding.adapt else _independent)(model, archive.select(usable), run)
    )
    answers = []
    for item, reason in zip(archive.index.items(), reasons, strict=True):
        answer = _blank(item)
        if reason:
            if not decoding.rejecting:
                log.warning("%s gets %s, as %s", item.id, UNKNOWN, reason)
            answers.append(answer._replace(words=(_NO_WORD,)))
            continue
        scores, votes = next(scored)
        frames = dict(zip(model.labels, votes.tolist(), strict=True)) if model.framewise else {}
        answers.append(answer._replace(words=(decoding.word(model, scores),), frames=frames))
    return answers


def check_fits(model: Model, archive: Archive) -> None:
    if archive.chain.embedding and not model.chain.embedding:
        raise UserError(
            f"{model.name} was not trained on vectors like {archive.name}; give it features"
        )
    model.chain.check_same(archive.chain, model.name, archive.name)


def _blank(item: Item) -> Answer:
    return Answer(item.id, item.label, item.speaker, item.digest)


def embedded(model: Model, archive: Archive) -> Iterator[Floats]:
    """Each utterance's rows as the classifier takes them."""
    sequences = archive.sequences()
    return sequences if archive.chain.embedding else map(model.chain.embed, sequences)


def _independent(model: Model, archive: Archive, run: Run) -> list[tuple[Floats, Ints]]:
    """Each utterance's scores, (C,), and its rows' votes, (C,), computed by themselves."""

    def work(piece: Archive) -> list[tuple[Floats, Ints]]:
        return [
            (model.combine(scores), np.bincount(scores.argmax(axis=1), minlength=scores.shape[1]))
            for scores in map(model.row_scores, embedded(model, piece))
        ]

    return [r for results in run.map("recognize", work, archive.pieces(128), len) for r in results]


def _adapted(model: Model, archive: Archive, run: Run) -> list[tuple[Floats, Ints]]:
    classifier = model.vector_classifier("--adapt")
    speakers = archive.index.speakers
    if len(speakers) and not all(speakers):
        log.warning("--adapt takes all recordings with no known speaker to be of one person")
    order = np.argsort(archive.index.draws(0), kind="stable")
    groups: list[Ints] = []
    for speaker in sorted(set(speakers.tolist())):
        own = order[speakers[order] == speaker]
        groups += np.array_split(own, -(-len(own) // adaptation.MOST))

    def work(group: Ints) -> Floats:
        part = archive.select(group)
        vectors = classifier.scaling(np.concatenate(list(embedded(model, part))))
        # Copies of one sound would vouch for each other.
        _, firsts, places = np.unique(part.index.digests, return_index=True, return_inverse=True)
        return _adapted_scores(classifier, vectors[firsts])[places]

    scores = np.empty((len(archive), len(model.labels)))
    for group, result in zip(groups, run.map("adapt", work, groups, len), strict=True):
        scores[group] = result
    return [(row, np.empty(0, int)) for row in scores]


def _adapted_scores(classifier: Classifier, scaled: Floats) -> Floats:
    """One speaker's vectors, (N, D) -> (N, C)."""
    decisions, common = classifier.adaptable(scaled)
    if len(scaled) >= adaptation.FEWEST:
        gram = classifier.machine.kernel(scaled, scaled)
        decisions = adaptation.self_train(
            gram, decisions, classifier.targets, classifier.class_scores
        )
    return classifier.class_scores(decisions) + common
