"""A model against labelled recordings."""

import dataclasses
import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from digitkern.base.errors import UserError, listing
from digitkern.base.run import Run
from digitkern.corpus.audio import Reading, describe
from digitkern.corpus.datadir import Utterance, has_strings
from digitkern.corpus.noise import Mixer
from digitkern.data.archive import NO_WORD, Archive
from digitkern.recognition.decoder import Decoder
from digitkern.recognition.model import Model
from digitkern.recognition.request import Request
from digitkern.scoring.answers import Answer
from digitkern.scoring.evaluation import Evaluation, Origin, Protocol, expecting_unknown
from digitkern.workflows.noisy import Noise, answers_in
from digitkern.workflows.origin import origin_of

log = logging.getLogger(__name__)


class Trial(NamedTuple):
    """The result for one seed and SNR, and what added its noise."""

    evaluation: Evaluation
    mixer: Mixer | None = None


def on_audio(
    model: Model,
    utterances: Sequence[Utterance],
    name: str,
    reading: Reading,
    request: Request,
    noise: Noise,
    run: Run,
) -> Iterator[Trial]:
    """A trial for each SNR. Transcripts of several words turn sequence decoding on."""
    if not (request.strings or model.fluent) and has_strings(utterances):
        log.info("%s has transcripts of several words, so it is decoded as with --sequence", name)
        request = dataclasses.replace(request, sequence=True)
    decoder = Decoder.of(model, request, run)
    _check_labelled({u.id: u.text for u in utterances}, name, decoder.strings)
    for mixer in noise.mixers(model.frontend.settings.sample_frequency):
        answers, bad = answers_in(mixer, decoder, utterances, reading), {}
        if run.skip_bad:
            pairs = zip(answers, utterances, strict=True)
            bad = {a.id: describe(u, a.error) for a, u in pairs if a.error}
            run.check_bad(bad, len(answers))
        origin = origin_of(model, name, request, reading, noise.settings(mixer))
        answers = [a for a in answers if a.id not in bad]
        yield Trial(_evaluation(model, answers, list(bad), request, origin), mixer)


def on_archive(model: Model, archive: Archive, request: Request, noise: Noise, run: Run) -> Trial:
    noise.refuse_for(archive.name)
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
    origin = origin_of(model, archive.name, request, Reading(), noise.settings(None))
    return Trial(_evaluation(model, answers, archive.skipped, request, origin))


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
    model: Model, answers: list[Answer], skipped: Sequence[str], request: Request, origin: Origin
) -> Evaluation:
    if not answers:
        raise UserError("no recording is left to score")
    answers = as_scored(answers, model.labels, request, model.name)
    return Evaluation(answers, Protocol.of_test(answers, model.chain.training), skipped, (), origin)
