"""What a recogniser said of an utterance, and the forms in which that is printed."""

import json
from collections.abc import Mapping
from typing import NamedTuple

UNKNOWN = "<unk>"


class Word(NamedTuple):
    label: str  # <unk> if rejected
    score: float | None  # what rejection goes by; None if there was nothing to score
    ranked: tuple[tuple[str, float], ...]  # the best labels, with their probabilities
    span: tuple[float, float] | None  # start and end in seconds, in a sequence

    @property
    def confidence(self) -> float:
        """The probability that the label is right, given that the word is a known one."""
        return self.ranked[0][1] if self.ranked and self.ranked[0][0] == self.label else 0.0


class Answer(NamedTuple):
    id: str
    reference: str = ""
    speaker: str = ""
    digest: int | None = None
    words: tuple[Word, ...] = ()
    problem: str = ""  # what is wrong with the recording, if there is no answer
    frames: Mapping[str, int] = {}  # from a framewise classifier: how many frames got each label

    @property
    def hypothesis(self) -> str:
        return " ".join(word.label for word in self.words)

    @property
    def correct(self) -> bool:
        return not self.problem and self.hypothesis == self.reference

    @property
    def confidence(self) -> float:
        return min((word.confidence for word in self.words), default=0.0)


def text_line(answer: Answer, separator: str, with_confidence: bool) -> str:
    """`id label ...`; with confidences, each word's best labels and their probabilities."""
    fields = []
    for word in answer.words:
        if not with_confidence:
            fields.append(word.label)
            continue
        rejected = [] if word.confidence else [(word.label, 0.0)]
        fields += [f"{label} {share:.4f}" for label, share in (*rejected, *word.ranked)]
    return separator.join([answer.id, " ".join(fields)]).rstrip(" ")


def json_line(answer: Answer, sequence: bool) -> str:
    words = []
    for word in answer.words:
        times = (
            {"start": round(word.span[0], 3), "end": round(word.span[1], 3)} if word.span else {}
        )
        words.append(
            {
                "label": word.label,
                "confidence": round(word.confidence, 6),
                "score": None if word.score is None else round(word.score, 4),
                "n_best": [{"label": label, "confidence": round(p, 6)} for label, p in word.ranked],
                **times,
            }
        )
    if answer.problem:
        return json.dumps({"id": answer.id, "label": None, "error": answer.problem})
    body = {"label": answer.hypothesis, "words": words} if sequence else words[0]
    return json.dumps({"id": answer.id, **body})


def ctm_lines(answer: Answer) -> list[str]:
    key = "_".join(answer.id.split())
    return [
        f"{key} 1 {span[0]:.2f} {span[1] - span[0]:.2f} {word.label} {word.confidence:.3f}"
        for word in answer.words
        if (span := word.span)
    ]
