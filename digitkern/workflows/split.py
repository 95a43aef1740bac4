"""A corpus into a training and a test part."""

import dataclasses
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from digitkern.base.arrays import Bools
from digitkern.base.errors import BadRecording, UserError, listing
from digitkern.base.run import Run
from digitkern.corpus.audio import Reading, failures
from digitkern.corpus.datadir import Utterance
from digitkern.data.folds import speaker_groups, stratified_ranks
from digitkern.workflows.validate import Facts, survey

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Choice:
    """Which recordings are for testing: named speakers, matching ids, or else a random share."""

    fraction: float = 0.2
    by_speaker: bool = True
    speakers: tuple[str, ...] = ()
    test_ids: re.Pattern[str] | None = None
    train_ids: re.Pattern[str] | None = None


def split(
    utterances: Sequence[Utterance], choice: Choice, reading: Reading, run: Run
) -> tuple[list[Utterance], list[Utterance]]:
    """The training and the test utterances. No sound is in both."""
    facts = survey(utterances, reading, None, run)
    if bad := list(failures(utterances, facts).values()):
        log.warning("%d recordings could not be checked for copies:%s", len(bad), listing(bad, 10))
    digests = np.array(
        [
            f.digest if isinstance(f := facts[u.id], Facts) else at
            for at, u in enumerate(utterances)
        ],
        np.uint64,
    )
    test = _chosen(utterances, digests.tolist(), choice, run.seed)
    train = ~test
    if choice.train_ids:
        train &= [bool(choice.train_ids.search(u.id)) for u in utterances]
    if (copies := train & np.isin(digests, digests[test])).any():
        names = listing([utterances[at].id for at in np.flatnonzero(copies).tolist()], 10)
        log.warning(
            "left out of training, as their audio is identical to test recordings:%s", names
        )
    utterances = [_closed(u, facts[u.id]) for u in utterances]
    parts = [[utterances[at] for at in np.flatnonzero(side)] for side in (train & ~copies, test)]
    for name, part in zip(("training", "testing"), parts, strict=True):
        if not part:
            raise UserError(f"this split leaves nothing for {name}")
    trained, tested = ({word for u in part for word in u.text.split()} for part in parts)
    if tested - trained:
        log.warning("labels that only the test part has: %s", ", ".join(sorted(tested - trained)))
    return parts[0], parts[1]


def _closed(utterance: Utterance, facts: Facts | BadRecording) -> Utterance:
    """With a number for the end of a segment that runs to its recording's end, as Kaldi needs."""
    segment = utterance.segment
    if not segment or segment.end or isinstance(facts, BadRecording):
        return utterance
    end = round(segment.start + facts.seconds, 6)
    return dataclasses.replace(utterance, segment=dataclasses.replace(segment, end=end))


def _chosen(
    utterances: Sequence[Utterance], digests: list[int], choice: Choice, seed: int
) -> Bools:
    speakers = [u.speaker for u in utterances]
    if choice.test_ids:
        return np.array([bool(choice.test_ids.search(u.id)) for u in utterances])
    if choice.speakers:
        if unknown := sorted(set(choice.speakers) - set(speakers)):
            known = ", ".join(sorted(set(speakers))[:20]) or "unknown"
            raise UserError(f"no speaker is called {', '.join(unknown)}; the speakers are {known}")
        return np.isin(speakers, choice.speakers)
    if choice.by_speaker:
        groups = speaker_groups(speakers, digests)
        if count := int(groups.max()):
            held = min(count, max(1, round(choice.fraction * (count + 1))))
            return np.isin(groups, np.random.default_rng(seed).permutation(count + 1)[:held])
        if any(speakers):
            raise UserError(
                "the only distinct speaker cannot be held out; --by utterance splits "
                "the recordings, but does not test new voices"
            )
        log.warning(
            "speakers are unknown, so the split is by utterance and does not test new voices"
        )
    labels = np.array([u.text for u in utterances])
    ranks = stratified_ranks(labels, np.array(digests, np.uint64), seed)
    chosen: Bools = np.floor((ranks + 1) * choice.fraction + 0.5) > np.floor(
        ranks * choice.fraction + 0.5
    )
    return chosen
