"""A corpus into a training and a test part."""

import logging
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from digitkern.base.arrays import Bools, Ints
from digitkern.base.errors import UserError, listing
from digitkern.base.run import Run
from digitkern.corpus.audio import Reading, failures
from digitkern.corpus.datadir import Utterance
from digitkern.corpus.selection import check_names, listed_ids
from digitkern.data.fingerprints import overlapping, same_sounds
from digitkern.data.folds import hold_out_groups, speaker_groups, stratified_ranks
from digitkern.workflows.survey import closed, fingerprints, survey

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Choice:
    """Which recordings are for testing: those that one of the fields names, or a random share."""

    fraction: float = 0.2
    by_speaker: bool = True
    speakers: tuple[str, ...] = ()
    test_ids: re.Pattern[str] | None = None
    train_ids: re.Pattern[str] | None = None
    lists: tuple[Path, ...] = ()
    test_splits: tuple[str, ...] = ()
    train_splits: tuple[str, ...] = ()


def split(
    utterances: Sequence[Utterance], choice: Choice, reading: Reading, run: Run
) -> tuple[list[Utterance], list[Utterance]]:
    """The training and the test utterances. No sound is in both."""
    named, trainable = _named(utterances, choice), _trainable(utterances, choice)
    facts = survey(utterances, reading, None, run)
    if bad := list(failures(utterances, facts).values()):
        log.warning("%d recordings could not be checked for copies:%s", len(bad), listing(bad, 10))
    own, recordings = fingerprints(utterances, facts)
    sounds = same_sounds(own)
    test = _at_random(utterances, sounds, choice, run.seed) if named is None else named
    train = trainable & ~test
    copies = np.isin(sounds, sounds[test])
    if segments := [u.segment for u in utterances if u.segment]:
        spans = np.array([(s.start, s.end or math.inf) for s in segments])
        copies |= overlapping(recordings, spans, recordings[test], spans[test])
    if left_out := [utterances[at].id for at in np.flatnonzero(train & copies).tolist()]:
        log.warning(
            "left out of training, as their audio is identical to test recordings, or overlaps "
            "them:%s",
            listing(left_out, 10),
        )
    parts = [
        [closed(utterances[at], facts) for at in np.flatnonzero(side).tolist()]
        for side in (train & ~copies, test)
    ]
    for name, part in zip(("training", "testing"), parts, strict=True):
        if not part:
            raise UserError(f"this split leaves nothing for {name}")
    trained, tested = ({word for u in part for word in u.text.split()} for part in parts)
    if unseen := sorted(tested - trained):
        log.warning("labels that only the test part has:%s", listing(unseen, 10))
    return parts[0], parts[1]


def _named(utterances: Sequence[Utterance], choice: Choice) -> Bools | None:
    """The test utterances, if the choice names them."""
    if choice.test_ids:
        return np.array([bool(choice.test_ids.search(u.id)) for u in utterances])
    if choice.lists:
        listed = listed_ids(choice.lists, utterances)
        return np.array([u.id in listed for u in utterances])
    if choice.speakers:
        return _among("speaker", [u.speaker for u in utterances], choice.speakers)
    if choice.test_splits:
        return _among("split", [u.split for u in utterances], choice.test_splits)
    if len(splits := {u.split for u in utterances} - {""}) > 1:
        log.info(
            "the corpus has splits of its own (%s); see --test-split", ", ".join(sorted(splits)[:5])
        )
    return None


def _trainable(utterances: Sequence[Utterance], choice: Choice) -> Bools:
    allowed = np.ones(len(utterances), bool)
    if choice.train_ids:
        allowed &= [bool(choice.train_ids.search(u.id)) for u in utterances]
    splits, wanted = [u.split for u in utterances], choice.train_splits
    if choice.test_splits and not wanted:
        # A corpus's development part is not for training.
        wanted = tuple({s for s in splits if s.startswith("train")} - set(choice.test_splits))
    if wanted:
        allowed &= _among("split", splits, wanted)
        if unused := sorted(set(splits) - {*wanted, *choice.test_splits}):
            log.info("not used for training: %s", ", ".join(s or "(no split)" for s in unused[:5]))
    return allowed


def _among(kind: str, names: Sequence[str], wanted: Sequence[str]) -> Bools:
    check_names(kind, chosen := set(wanted), names)
    return np.array([name in chosen for name in names])


def _at_random(utterances: Sequence[Utterance], sounds: Ints, choice: Choice, seed: int) -> Bools:
    speakers, labels = [u.speaker for u in utterances], [u.text for u in utterances]
    if choice.by_speaker:
        groups = speaker_groups(speakers, sounds)
        if most := int(groups.max()):
            count = min(most, max(1, round(choice.fraction * (most + 1))))
            return hold_out_groups(groups, labels, count, seed)
        if any(speakers):
            raise UserError(
                "the only distinct speaker cannot be held out; --by utterance splits "
                "the recordings, but does not test new voices"
            )
        log.warning(
            "speakers are unknown, so the split is by utterance and does not test new voices"
        )
    ranks = stratified_ranks(labels, sounds, seed)
    before, after = (np.floor(rank * choice.fraction + 0.5) for rank in (ranks, ranks + 1))
    return np.asarray(after > before)
