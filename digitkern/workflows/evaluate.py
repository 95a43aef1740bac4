"""A model against labelled recordings."""

import dataclasses
import logging
from collections.abc import Collection, Mapping, Sequence

from digitkern.base.errors import UserError, listing
from digitkern.base.run import Run
from digitkern.corpus.audio import Reading, describe
from digitkern.corpus.datadir import Utterance
from digitkern.data.archive import NO_WORD, Archive
from digitkern.recognition.decoder import Decoder
from digitkern.recognition.model import Model
from digitkern.recognition.request import Request
from digitkern.scoring.answers import Answer
from digitkern.scoring.evaluation import Evaluation, Protocol, expecting_unknown
from digitkern.training.featurize import has_strings

log = logging.getLogger(__name__)


def on_audio(
    model: Model,
    utterances: Sequence[Utterance],
    name: str,
    reading: Reading,
    request: Request,
    run: Run,
) -> Evaluation:
    """Transcripts of several words turn sequence decoding on."""
    if not (request.strings or model.fluent) and has_strings(utterances):
        log.info("%s has transcripts of several words, so it is decoded as with --sequence", name)
        request = dataclasses.replace(request, sequence=True)
    decoder = Decoder.of(model, request, run)
    _check_labelled({u.id: u.text for u in utterances}, name, decoder.strings)
    answers, bad = decoder.utterances(utterances, reading), {}
    if run.skip_bad:
        pairs = zip(answers, utterances, strict=True)
        bad = {a.id: describe(u, a.error) for a, u in pairs if a.error}
        run.check_bad(bad, len(answers))
    return _evaluation(model, [a for a in answers if a.id not in bad], list(bad), request)


def on_archive(model: Model, archive: Archive, request: Request, run: Run) -> Evaluation:
    texts = dict(zip(archive.index.ids.tolist(), archive.index.labels.tolist(), strict=True))
    _check_labelled(texts, archive.name, archive.whole)
    if not archive.whole and any(" " in text for text in texts.values()):
        raise UserError(
            f"{archive.name} has transcripts of several words, but only one word's frames for "
            "each; run featurize again, or evaluate the data directory"
        )
    if archive.skipped:
        log.warning("the archive lacks these, so they are not scored:%s", listing(archive.skipped))
    answers = Decoder.of(model, request, run).archive(archive)
    return _evaluation(model, answers, archive.skipped, request)


def _check_labelled(texts: Mapping[str, str], name: str, strings: bool) -> None:
    """In a string an empty transcript means silence."""
    unlabelled = [key for key, text in texts.items() if not text]
    if unlabelled and (len(unlabelled) == len(texts) or not strings):
        raise UserError(
            f"{name} has {len(unlabelled)} utterance(s) with no label in `text`, which cannot be "
            f"scored; `digitkern recognize` needs none:{listing(unlabelled, 5)}"
        )


def as_scored(
    answers: Sequence[Answer], labels: Collection[str], request: Request, name: str
) -> list[Answer]:
    """The answers, with <unk> taken for right where that is the best that the model could say."""
    answers = [
        a._replace(words=()) if a.text == NO_WORD and not a.reference else a for a in answers
    ]
    if request.rejecting:
        return expecting_unknown(answers, labels)
    if foreign := sorted({w for a in answers for w in a.reference.split()} - {*labels, NO_WORD}):
        log.warning(
            "%s was not trained on these labels, which count as errors: %s",
            *(name, " ".join(foreign[:20])),
        )
    return answers


def _evaluation(
    model: Model, answers: list[Answer], skipped: Sequence[str], request: Request
) -> Evaluation:
    if not answers:
        raise UserError("no recording is left to score")
    answers = as_scored(answers, model.labels, request, model.name)
    return Evaluation(answers, Protocol.of_test(answers, model.chain.training), skipped)
