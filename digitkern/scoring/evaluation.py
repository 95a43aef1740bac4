"""A set of answers, scored."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from digitkern import __version__
from digitkern.data.archive import NO_WORD
from digitkern.data.index import Index
from digitkern.data.training_set import TrainingSet
from digitkern.scoring import statistics
from digitkern.scoring.answers import Answer
from digitkern.scoring.wer import Errors, align, count_errors

NO_ANSWER = "<none>"
_FEWEST_SPEAKERS = 5  # for an interval over speakers


class Tally(NamedTuple):
    correct: int
    total: int

    @classmethod
    def of(cls, answers: Sequence[Answer]) -> "Tally":
        return cls(sum(answer.correct for answer in answers), len(answers))

    @property
    def accuracy(self) -> float:
        return self.correct / self.total

    def as_json(self) -> dict[str, float]:
        return {"total": self.total, "correct": self.correct, "accuracy": self.accuracy}


@dataclass(frozen=True)
class Protocol:
    """How the test recordings stand to the training ones."""

    speakers: str  # "unseen", "heard", "mixed" or "unknown"
    description: str
    trained_on: int = 0

    @classmethod
    def of_test(cls, answers: Sequence[Answer], training: TrainingSet) -> "Protocol":
        known = training.holds(Index.of([answer.item for answer in answers]))
        repeats, speakers = list(itertools.compress(answers, known)), training.speakers
        tested = {answer.speaker for answer in answers}
        heard = (tested & set(speakers) | {answer.speaker for answer in repeats}) - {""}
        if not heard and ("" in tested or "" in speakers):
            kind, text = "unknown", "Speakers are unknown, so they may have been heard in training"
        elif not heard:
            kind, text = "unseen", f"All {len(tested)} test speaker(s) are unseen in training"
        else:
            kind = "heard" if heard == tested else "mixed"
            text = f"{len(heard)} of {len(tested)} test speaker(s) were heard in training"
        used = f"{len(repeats)} of {len(answers)} test utterances were trained on"
        return cls(kind, f"{text}; {used}.", len(repeats))

    @classmethod
    def of_folds(cls, count: int, by_speaker: bool) -> "Protocol":
        if by_speaker:
            return cls("unseen", f"{count} folds of whole speakers: each is unseen in training.")
        return cls(
            "unknown",
            f"{count} stratified folds, as speakers are unknown or there is only one: "
            "this does not measure new voices.",
        )


class Origin(NamedTuple):
    """What made a result."""

    test: str = ""
    seed: int | None = None  # of training
    settings: Mapping[str, Any] = {}  # by the options' names, with underscores
    version: str = __version__


@dataclass(frozen=True)
class Evaluation:
    answers: Sequence[Answer]
    protocol: Protocol
    skipped: Sequence[str] = ()
    folds: Sequence[Sequence[Answer]] = ()
    origin: Origin = field(default_factory=Origin)

    @property
    def snr(self) -> float | None:
        """Of the noise that was added to the test audio, if any was."""
        return self.origin.settings.get("snr")

    @cached_property
    def of_strings(self) -> bool:
        return any(answer.is_string for answer in self.answers)

    @property
    def wrong(self) -> list[Answer]:
        """The errors, most confident first."""
        return sorted((a for a in self.answers if not a.correct), key=lambda a: -a.confidence)

    @property
    def adapted(self) -> int:
        """How many answers were adapted to their speaker."""
        return sum(answer.adapted for answer in self.answers)

    @cached_property
    def errors(self) -> Errors:
        return count_errors((answer.reference, answer.text) for answer in self.answers)

    @cached_property
    def tally(self) -> Tally:
        return Tally.of(self.answers)

    @property
    def interval(self) -> tuple[float, float]:
        return statistics.wilson_interval(*self.tally)

    @cached_property
    def speaker_interval(self) -> tuple[float, float] | None:
        """What other speakers might get; never narrower than the interval over recordings."""
        if len(self.speakers) < _FEWEST_SPEAKERS:
            return None
        low, high = statistics.speaker_interval(*np.array(list(self.speakers.values())).T)
        return min(low, self.interval[0]), max(high, self.interval[1])

    @cached_property
    def pairs(self) -> Counter[tuple[str, str]]:
        """How often each word said was aligned with each word heard; either may be NO_ANSWER."""
        aligned = (align(a.reference.split(), a.text.split()) for a in self.answers)
        return Counter(
            (said or NO_ANSWER, heard or NO_ANSWER) for each in aligned for said, heard in each
        )

    @cached_property
    def speakers(self) -> dict[str, Tally]:
        return _tallies((a.speaker, a.correct) for a in self.answers if a.speaker)

    @cached_property
    def labels(self) -> dict[str, Tally]:
        pairs = self.pairs.elements()
        return _tallies((said, said == heard) for said, heard in pairs if said != NO_ANSWER)

    @cached_property
    def confusion(self) -> tuple[list[str], list[list[int]]]:
        """The labels, and a row for each as reference with a column for each as hypothesis."""
        counts = self.pairs
        names = sorted(
            {n for pair in counts for n in pair}, key=lambda n: (n in (NO_WORD, NO_ANSWER), n)
        )
        return names, [[counts[said, heard] for heard in names] for said in names]

    @property
    def frame_accuracy(self) -> float | None:
        total = sum(sum(answer.frames.values()) for answer in self.answers)
        return sum(a.frames.get(a.reference, 0) for a in self.answers) / total if total else None

    @property
    def calibration_error(self) -> float | None:
        if not (labelled := [answer for answer in self.answers if answer.confidence]):
            return None
        confidences = np.array([answer.confidence for answer in labelled])
        return statistics.calibration_error(confidences, np.array([a.correct for a in labelled]))

    def as_json(self) -> dict[str, Any]:
        names, matrix = self.confusion
        return {
            **self.tally.as_json(),
            "interval": self.interval,
            "speaker_interval": self.speaker_interval,
            "wer": self.errors.rate,
            **{
                k: getattr(self.errors, k)
                for k in ("words", "insertions", "deletions", "substitutions")
            },
            "test_speakers": self.protocol.speakers,
            "trained_on": self.protocol.trained_on,
            "protocol": self.protocol.description,
            "adapted": bool(self.adapted),
            "rejected": sum(word.label == NO_WORD for a in self.answers for word in a.words),
            "unanswered": [answer.id for answer in self.answers if answer.error],
            "skipped": list(self.skipped),
            "frame_accuracy": self.frame_accuracy,
            "calibration_error": self.calibration_error,
            "folds": [
                {**Tally.of(fold).as_json(), "speakers": sorted({a.speaker for a in fold} - {""})}
                for fold in self.folds
            ],
            "speakers": {name: tally.as_json() for name, tally in self.speakers.items()},
            "labels": {name: tally.as_json() for name, tally in self.labels.items()},
            "confusion": {"labels": names, "matrix": matrix},
            **self.origin._asdict(),
        }


def _tallies(outcomes: Iterable[tuple[str, bool]]) -> dict[str, Tally]:
    counts = Counter(outcomes)
    names = sorted({name for name, _ in counts})
    return {n: Tally(counts[n, True], counts[n, True] + counts[n, False]) for n in names}


def expecting_unknown(answers: Sequence[Answer], labels: Collection[str]) -> list[Answer]:
    """The answers with <unk> as the reference for every word outside `labels`."""
    return [
        a.expecting(" ".join(w if w in labels else NO_WORD for w in a.reference.split()))
        for a in answers
    ]
