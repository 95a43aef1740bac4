"""What looks wrong in a corpus's labels, before any audio is read."""

import difflib
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from digitkern.corpus.faults import Fault, summarised

_THIN = 5  # recordings of a label
_MOST_GUESSES = 20  # each is a search of all labels


def label_warnings(transcripts: Sequence[str], speakers: Sequence[str]) -> list[str]:
    """A few lines on the doubtful labels. A speaker is empty if unknown."""
    return summarised(doubtful_labels(transcripts, speakers))


def doubtful_labels(transcripts: Sequence[str], speakers: Sequence[str]) -> Iterator[Fault]:
    counts = Counter[str]()
    voices = defaultdict(set)
    for (transcript, speaker), count in Counter(zip(transcripts, speakers, strict=True)).items():
        for word in set(transcript.split()):
            counts[word] += count
            voices[word].add(speaker)
    enough = max(_THIN, statistics.median(counts.values() or [0]) / 5)
    common = sorted(label for label, count in counts.items() if count >= enough)
    several_voices = len(set(speakers) - {""}) > 1
    for place, label in enumerate(sorted(counts, key=lambda label: (counts[label], label))):
        thin = f"thin class: label {label} has only {counts[label]} recording(s)"
        # A lone recording only suggests a slip where other labels have many.
        if counts[label] == 1 and common:
            candidates = common if place < _MOST_GUESSES else []
            guesses = difflib.get_close_matches(label, candidates, 1, cutoff=0.65)
            slip = "".join(f" for {guess}" for guess in guesses)
            yield Fault("labels with one recording", f"{thin}; is it a slip{slip}?")
        elif counts[label] < enough:
            yield Fault("thin classes", thin)
        if several_voices and counts[label] > 1 and len(voices[label] - {""}) == 1:
            yield Fault(
                "labels of one speaker",
                f"label {label} is said only by {max(voices[label])}, so a model may learn the "
                "voice instead of the word",
            )
