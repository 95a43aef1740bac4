"""What looks wrong in a corpus's labels, before any audio is read."""

import difflib
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence

from digitkern.base.errors import listing

_THIN = 5  # recordings of a label
_MOST_NAMED = 10


def label_warnings(transcripts: Sequence[str], speakers: Sequence[str]) -> list[str]:
    """One warning for each kind of doubtful label. A speaker is empty if unknown."""
    counts = Counter[str]()
    voices = defaultdict(set)
    for transcript, speaker in zip(transcripts, speakers, strict=True):
        for word in set(transcript.split()):
            counts[word] += 1
            voices[word].add(speaker)
    if not counts:
        return []
    enough = max(_THIN, statistics.median(counts.values()) / 5)
    labels = sorted(counts, key=lambda label: (counts[label], label))
    # A lone recording only suggests a slip where other labels have many.
    common = [label for label in labels if counts[label] >= enough]
    lone = [label for label in labels if counts[label] == 1 and common]
    others = labels[len(lone) :]
    several_voices = len(set(speakers) - {""}) > 1
    kinds = {
        "label(s) with only one recording, perhaps mistyped": [
            _with_guess(label, common) if place < _MOST_NAMED else label
            for place, label in enumerate(lone)
        ],
        "thin class(es), with too few recordings to learn well": [
            f"label {label} has only {counts[label]} recording(s)"
            for label in others
            if counts[label] < enough
        ],
        "label(s) that only one speaker says, so a model may learn the voice for the word": [
            f"label {label} is said only by {min(voices[label])}"
            for label in others
            if several_voices and len(voices[label]) == 1 and "" not in voices[label]
        ],
    }
    return [
        f"{len(lines)} {kind}:{listing(lines, _MOST_NAMED)}"
        for kind, lines in kinds.items()
        if lines
    ]


def _with_guess(label: str, common: Sequence[str]) -> str:
    guesses = difflib.get_close_matches(label, common, 1)
    return f"{label} (is it {guesses[0]}?)" if guesses else label
