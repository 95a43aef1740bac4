"""Labels with times: Audacity's label tracks, Praat's TextGrids, and an entry of HTK's MLF."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from digitkern.base.errors import UserError
from digitkern.corpus import mlf
from digitkern.corpus.faults import Fault, fault_listing
from digitkern.corpus.listed import WHOLE, Span, parse_span
from digitkern.corpus.tables import words

log = logging.getLogger(__name__)

_PAUSES = {"", "sil", "sp", "<sil>", "!sil", "<eps>", "<p:>", "<s>", "</s>", "!enter", "!exit"}
# Whole numbers with spaces between them are HTK's times, which are not seconds.
_TRACK_LINE = re.compile(r'^ *("?\d[\d.,eE+-]*"? *\t *"?\d|\d+[.,]\d+ +\d+[.,]\d)', re.MULTILINE)


class Interval(NamedTuple):
    span: Span
    text: str
    place: str


def _spoken(label: str) -> str:
    """The label without the marks that aligners give to pauses."""
    return " ".join(word for word in words(label).split() if word.lower() not in _PAUSES)


def is_label_track(text: str) -> bool:
    return bool(_TRACK_LINE.search(text))


def is_textgrid(text: str) -> bool:
    return text.lstrip().startswith('File type = "ooTextFile')


def read_label_track(path: Path, text: str) -> list[Interval]:
    intervals, faults = [], []
    for line, content in enumerate(text.split("\n"), 1):
        # A line that starts with a backslash holds the frequencies of the label above.
        if not (fields := content.split(None, 2)) or fields[0] == "\\":
            continue
        start, end, label = (field.strip().strip('"') for field in [*fields, "", ""][:3])
        try:
            if start == end and start:
                raise ValueError("a label at a point; drag its ends over the whole word")
            span = parse_span(start, end)
            if not label:
                raise ValueError("a label with no text")
            intervals.append(Interval(span, _spoken(label), f"{path}:{line}"))
        except ValueError as error:
            faults.append(Fault("labels", f"{path}:{line}: {error}"))
    if faults:
        raise UserError(f"{path} has labels that cannot be used:{fault_listing(faults)}")
    return [interval for interval in intervals if interval.text]


def read_textgrid(path: Path, text: str, tier: str | None) -> list[Interval]:
    """The intervals of the named tier; or else of the only one in use, or the one named words."""
    from praatio.utilities.errors import PraatioException
    from praatio.utilities.textgrid_io import parseTextgridStr

    try:
        grid = parseTextgridStr(text.strip() + "\n", includeEmptyIntervals=True)
    except (PraatioException, ValueError, IndexError):
        raise UserError(
            f"{path} is not a whole TextGrid; save it again from Praat as text"
        ) from None
    tiers = [each for each in grid["tiers"] if each["class"] == "IntervalTier"]
    used = [each for each in tiers if any(entry.label for entry in each["entries"])]
    if tier:
        chosen = [each for each in tiers if words(each["name"]) == words(tier)]
    else:
        chosen = [each for each in used if each["name"].lower() in ("words", "word")] or used
    if tiers and not tier and not used:
        return []
    if len(chosen) != 1:
        names = ", ".join(repr(each["name"]) for each in tiers) or "none"
        raise UserError(f"{path}: name one tier with --tier; its interval tiers are {names}")
    try:
        return list(_intervals(path, chosen[0]["entries"], chosen[0]["xmax"]))
    except ValueError as error:
        raise UserError(f"{path}: {error}") from None


def _intervals(
    path: Path, entries: list[tuple[str, str, str]], length: float
) -> Iterator[Interval]:
    # Praat's intervals fill their tier, though other programs leave the empty ones out.
    if entries and (reached := float(entries[-1][1])) < length - 0.001:
        log.warning("%s stops at %g s of %g s; check that it is whole", path, reached, length)
    for number, (start, end, label) in enumerate(entries, 1):
        if spoken := _spoken(label):
            yield Interval(parse_span(start, end), spoken, f"{path}, interval {number}")


def mlf_intervals(entry: mlf.Entry, place: str) -> list[Interval]:
    """One for each label; or, if there are no times, one for all the words."""
    labels = [(word, start, end) for label, start, end in entry.labels if (word := _spoken(label))]
    if all(end is None for _, _, end in labels):
        return [Interval(WHOLE, " ".join(label[0] for label in labels), place)] if labels else []
    intervals = []
    for word, start, end in labels:
        if start is None or end is None or start >= end:
            raise UserError(f"{place}: the label {word} needs a start, and an end after it")
        intervals.append(Interval((start, end), word, place))
    return intervals
