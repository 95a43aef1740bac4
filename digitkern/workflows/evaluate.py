"""A model against labelled recordings."""

import dataclasses
import logging
from collections.abc import Sequence

from digitkern.base.errors import UserError, listing
from digitkern.base.run import Run
from digitkern.corpus.audio import Reading, describe
from digitkern.corpus.datadir import Utterance
from digitkern.data.archive import Archive
from digitkern.recognition.model import Model
from digitkern.recognition.recognize import Decoding, recognize_archive
from digitkern.recognition.sequence import recognize_audio
from digitkern.scoring.answers import Answer
from digitkern.scoring.evaluation import Evaluation, Protocol, expecting_unknown

log = logging.getLogger(__name__)


def on_audio(
    model: Model,
    utterances: Sequence[Utterance],
    name: str,
    reading: Reading,
    decoding: Decoding,
    run: Run,
) -> Evaluation:
    """Transcripts of several words turn sequence decoding on."""
    if not decoding.sequence and any(" " in u.text for u in utterances):
        if decoding.adapt:
            raise UserError(
                f"{name} has transcripts of several words, and --adapt needs single ones"
            )
        log.info("%s has transcripts of several words, so it is decoded as with --sequence", name)
        decoding = dataclasses.replace(decoding, sequence=True)
    _check_labelled({u.id: u.text for u in utterances}, name, decoding)
    answers = recognize_audio(model, utterances, reading, decoding, run)
    bad = {}
    if run.skip_bad:
        bad = {
            a.id: describe(u, a.problem)
            for a, u in zip(answers, utterances, strict=True)
            if a.problem
        }
        run.settle(bad, len(answers))
    return _scored(model, [a for a in answers if a.id not in bad], list(bad), decoding)


def on_archive(model: Model, archive: Archive, decoding: Decoding, run: Run) -> Evaluation:
    texts = dict(zip(archive.index.ids.tolist(), archive.index.labels.tolist(), strict=True))
    _check_labelled(texts, archive.name, decoding)
    if any(" " in text for text in texts.values()):
        raise UserError(
            f"{archive.name} has transcripts of several words, but an archive holds one word an "
            "utterance; evaluate the data directory with --sequence"
        )
    if archive.skipped:
        log.warning("featurize skipped these, so they are not scored:%s", listing(archive.skipped))
    return _scored(
        model, recognize_archive(model, archive, decoding, run), archive.skipped, decoding
    )


def _check_labelled(texts: dict[str, str], name: str, decoding: Decoding) -> None:
    """In a sequence an empty transcript means silence."""
    unlabelled = [key for key, text in texts.items() if not text]
    if unlabelled and (len(unlabelled) == len(texts) or not decoding.sequence):
        raise UserError(
            f"{name} has {len(unlabelled)} utterance(s) with no label in `text`, which cannot be "
            f"scored; `digitkern recognize` needs none:{listing(unlabelled, 5)}"
        )


def _scored(
    model: Model, answers: list[Answer], skipped: Sequence[str], decoding: Decoding
) -> Evaluation:
    if not answers:
        raise UserError("no recording is left to score")
    if decoding.rejecting:
        answers = expecting_unknown(answers, model.labels)
    elif foreign := sorted({w for a in answers for w in a.reference.split()} - set(model.labels)):
        log.warning(
            "%s does not know these labels, which count as errors: %s",
            model.name,
            " ".join(foreign[:20]),
        )
    heard = model.heard
    protocol = Protocol.of_test(answers, heard.speakers, set(heard.digests.tolist()))
    return Evaluation(answers, protocol, skipped, adapted=decoding.adapt)
