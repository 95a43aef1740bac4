"""What every source of a corpus is read into, and the utterances that are made of it."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from digitkern.base.errors import UserError
from digitkern.corpus.datadir import Segment, Utterance
from digitkern.corpus.tables import token

Span = tuple[float, float | None]  # seconds; None is the end of the recording
WHOLE: Span = (0.0, None)

_TIME = re.compile(
    r"(?:(?:(\d+):)?(\d+):)?\+?((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?) ?s?", re.IGNORECASE
)


class Listed(NamedTuple):
    """A recording, or a span of one, with what is known of it."""

    path: Path
    label: str  # one label, or the words of a transcript with one space between them
    speaker: str = ""
    split: str = ""
    span: Span = WHOLE
    place: str = ""  # the file and line that list it


def parse_seconds(text: str) -> float:
    """A time such as `61.5`, `61,5` or `1:01.5`."""
    if found := _TIME.fullmatch(text.strip().replace(",", ".")):
        hours, minutes, seconds = (float(part or 0) for part in found.groups())
        if math.isfinite(total := 3600 * hours + 60 * minutes + seconds):
            return round(total, 7)
    raise ValueError(f"{text!r} is not a time in seconds, such as 1.25")


def parse_span(start: str, end: str) -> Span:
    if (first := parse_seconds(start)) >= (last := parse_seconds(end)):
        raise ValueError(f"the start ({start}) must be before the end ({end})")
    return first, last


class UniqueNames:
    """Gives out each name once, and after that with -2, -3 and so on."""

    def __init__(self, taken: Collection[str] = ()) -> None:
        self._taken = Counter(set(taken))

    def __call__(self, wanted: str) -> str:
        name = wanted
        while self._taken[name]:
            self._taken[wanted] += 1
            name = f"{wanted}-{self._taken[wanted]}"
        self._taken[name] = 1
        return name


def check_source(source: str) -> str:
    """The path, if a line of wav.scp can hold it."""
    # Bytes of a file's name that are not UTF-8 arrive as surrogates.
    if source != source.strip() or re.search(r"[\r\n\ud800-\udfff]|\|$", source):
        raise UserError(f"{source!r} cannot be written in wav.scp; rename it")
    return source


def make_utterances(listed: Sequence[Listed]) -> list[Utterance]:
    """Ids start with the speaker, so that sorting by id sorts by speaker, as Kaldi wants.

    They are speaker-label-file for single labels, speaker-file for transcripts, and
    speaker-file-number for spans.
    """
    # A speaker `ann` beside `ann-b` needs a separator that sorts before the longer name's hyphen.
    speakers = sorted({item.speaker for item in listed})
    clash = any(b.startswith(a) and b[len(a)] <= "-" for a, b in pairwise(speakers) if a)
    transcripts = any(" " in item.label for item in listed)
    segmented = any(item.span != WHOLE for item in listed)
    unique_id, unique_recording = UniqueNames(), UniqueNames()
    recordings, spans = dict[str, str](), Counter[str]()
    utterances = []
    for item in sorted(listed, key=lambda i: (i.path.parts, i.span[0], i[1:3])):
        source, stem, segment = check_source(str(item.path)), token(item.path.stem), None
        if segmented:
            if source not in recordings:
                recordings[source] = unique_recording(stem)
            spans[source] += 1
            segment = Segment(recordings[source], *item.span)
            stem = f"{recordings[source]}-{spans[source]:04}"
        elif not transcripts:
            stem = f"{item.label}-{stem}"
        key = unique_id(f"{item.speaker}{'!' if clash else '-'}{stem}" if item.speaker else stem)
        utterances.append(Utterance(key, source, item.label, item.speaker, segment, item.split))
    return utterances
