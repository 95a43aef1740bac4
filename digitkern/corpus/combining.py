"""Several data directories as one."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from digitkern.base.errors import UserError, listing
from digitkern.corpus.datadir import Segment, Utterance
from digitkern.corpus.listed import UniqueNames

log = logging.getLogger(__name__)

_UNKNOWN_SPEAKER = "unknown"


def combine(parts: Sequence[tuple[Path, Sequence[Utterance]]]) -> list[Utterance]:
    """Every folder's utterances, each once. Speakers of one name are taken for one person."""
    labelled = {any(u.text for u in part): folder for folder, part in parts if part}
    if len(labelled) > 1:
        raise UserError(f"{labelled[True]} has transcripts, but {labelled[False]} has no `text`")
    utterances = [u for _, part in parts for u in part]
    if len(parts) == 1:
        return utterances
    if any(u.segment for u in utterances):
        utterances = _as_segments(utterances)
    utterances = _distinct(utterances)
    if (nameless := sum(not u.speaker for u in utterances)) not in (0, len(utterances)):
        # As speakers of their own, one person's takes would be tested as unseen voices.
        log.warning(
            "%d utterances have no speaker, and count as one: %s", nameless, _UNKNOWN_SPEAKER
        )
        utterances = [u if u.speaker else replace(u, speaker=_UNKNOWN_SPEAKER) for u in utterances]
    return utterances


def _as_segments(utterances: Sequence[Utterance]) -> list[Utterance]:
    """Each with a segment, and with another name for a recording whose name is taken."""
    segments = [u.segment or Segment(u.id, 0.0, None) for u in utterances]
    unique = UniqueNames({segment.recording for segment in segments})
    names, sources = dict[tuple[str, str], str](), dict[str, str]()
    renamed = []
    for utterance, segment in zip(utterances, segments, strict=True):
        if (key := (segment.recording, utterance.source)) not in names:
            first = sources.setdefault(*key) == utterance.source
            names[key] = segment.recording if first else unique(segment.recording)
        renamed.append(replace(utterance, segment=replace(segment, recording=names[key])))
    return renamed


def _distinct(utterances: Sequence[Utterance]) -> list[Utterance]:
    """Without repeats, and with another id for other audio whose id is taken."""
    unique = UniqueNames({u.id for u in utterances})
    firsts = dict[tuple[str, str, Segment | None], Utterance]()
    kept, renamed, conflicts = dict[str, Utterance](), [], []
    for u in utterances:
        if (first := firsts.setdefault((u.id, u.source, u.segment), u)) is u:
            if u.id in kept:
                renamed.append(f"{u.id} ({u.source}) is now {(key := unique(u.id))}")
                u = replace(u, id=key)
            kept[u.id] = u
        elif (first.text, first.speaker) != (u.text, u.speaker):
            conflicts.append(
                f"{u.id}: {first.text!r} by {first.speaker!r}, or {u.text!r} by {u.speaker!r}"
            )
    if conflicts:
        raise UserError(f"the directories disagree on some utterances:{listing(conflicts, 10)}")
    if renamed:
        log.warning("%d id(s) were taken by other audio:%s", len(renamed), listing(renamed, 5))
    return list(kept.values())
