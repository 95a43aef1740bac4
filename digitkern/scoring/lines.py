"""The forms in which `recognize` prints an answer."""

import csv
import io
import json
from collections.abc import Iterable
from typing import Any

from digitkern.base.outputs import ANSWER_COLUMNS
from digitkern.data.archive import Archive
from digitkern.scoring.answers import Alternative, Answer, Word


def text_line(answer: Answer, separator: str, with_confidence: bool) -> str:
    """`id label ...`; with confidences, each word's best labels and their probabilities."""
    fields = []
    for word in answer.words:
        if not with_confidence:
            fields.append(word.label)
            continue
        rejected = [] if word.confidence else [(word.label, 0.0)]
        fields += [f"{label} {share:.4f}" for label, share in (*rejected, *word.n_best)]
    return separator.join([answer.id, " ".join(fields)]).rstrip(" ")


def n_best_lines(answer: Answer, separator: str) -> list[str]:
    """`id probability word ...` for each of a string's best readings, after any refusal."""
    refusal = [Alternative(answer.text, 0.0)] if answer.reason or not answer.n_best else []
    return [
        separator.join([answer.id, f"{confidence:.4f}", text]).rstrip(" ")
        for text, confidence in (*refusal, *answer.n_best)
    ]


def json_line(answer: Answer, **place: float | None) -> str:
    """`place` has any fields that say where in its recording the answer lies."""
    if answer.error:
        return json.dumps({"id": answer.id, **place, "label": None, "error": answer.error})
    words = list(map(_word_json, answer.words))
    body = (
        {
            "label": answer.text,
            "confidence": round(answer.confidence, 6),
            "n_best": _alternatives_json(answer.n_best),
            "words": words,
        }
        if answer.is_string
        else words[0]
    )
    notes = {name: text for name in ("reason", "heard") if (text := getattr(answer, name))}
    return json.dumps({"id": answer.id, **place, **body, **notes})


def _word_json(word: Word) -> dict[str, Any]:
    times = {"start": word.start, "end": word.end}
    return {
        "label": word.label,
        "confidence": round(word.confidence, 6),
        "score": None if word.score is None else round(word.score, 4),
        "n_best": _alternatives_json(word.n_best),
        **{name: round(time, 3) for name, time in times.items() if time is not None},
    }


def _alternatives_json(alternatives: tuple[Alternative, ...]) -> list[dict[str, Any]]:
    return [{"label": text, "confidence": round(share, 6)} for text, share in alternatives]


def ctm_lines(answer: Answer) -> list[str]:
    """A segment's words are given under its recording's id and times, as sclite needs them."""
    item = answer.item
    key, offset = "_".join((item.recording or item.id).split()), item.extent[0]
    return [
        f"{key} {item.channel + 1} {offset + word.start:.2f} {word.end - word.start:.2f} "
        f"{word.label} {word.confidence:.3f}"
        for word in answer.words
        if word.start is not None and word.end is not None
    ]


def csv_table(answers: Iterable[Answer], channels: bool) -> str:
    """A row an answer, after the mark that Excel needs. A mix of channels has no number."""
    from digitkern.scoring.text import inert

    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(ANSWER_COLUMNS)
    for a in answers:
        key, text, *notes = map(inert, (a.id, a.text, a.reason, a.heard, a.error))
        confidence = "" if a.error else f"{a.confidence:.4f}"
        writer.writerow([key, a.channel if channels else "", text, confidence, *notes])
    return "\ufeff" + buffer.getvalue()


def alignment_ctm(aligned: Archive) -> str:
    """The words of an archive from align, without those of perturbed copies."""
    answers = (
        Answer(
            item._replace(id=item.source),
            (Word(item.label, 1.0, item.onset, item.onset + item.duration),),
        )
        for item in aligned.words().originals.index.items()
    )
    return "".join(line + "\n" for answer in answers for line in ctm_lines(answer))
