"""All that is wrong with a corpus, and all that deserves a look."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from digitkern.base.errors import BadRecording
from digitkern.base.run import Run
from digitkern.base.settings import FeatureSettings
from digitkern.corpus import audio
from digitkern.corpus.datadir import Utterance, inspect_data_dir
from digitkern.corpus.faults import MOST_OF_A_KIND, Fault
from digitkern.corpus.labels import doubtful_labels
from digitkern.data.fingerprints import same_sounds
from digitkern.frontend.pipeline import FrontEnd
from digitkern.workflows.survey import Facts, Survey, fingerprints, survey

_CLIPPED = 0.002  # of the samples
_LONG = 5  # times the median length for a word, and at least this many seconds


class Findings(NamedTuple):
    utterances: list[Utterance]
    errors: list[Fault]  # they stop training or falsify a test
    warnings: list[Fault]


def validate(folder: Path, reading: audio.Reading, run: Run) -> Findings:
    errors: list[Fault] = []
    utterances = inspect_data_dir(folder, errors)
    facts = survey(utterances, reading, FrontEnd.build(FeatureSettings()), run)
    if any(u.text for u in utterances):
        named = {fault.key for fault in errors}
        unlabelled = (u.id for u in utterances if not u.text and u.id not in named)
        errors += [Fault("no label", f"{key}: no label in `text`") for key in unlabelled]
    errors += [
        Fault(_cause(error), audio.describe(u, error))
        for u in utterances
        if isinstance(error := facts[u.id], BadRecording)
    ]
    warnings = [*_about_labels(utterances), *_about_audio(utterances, facts)]
    for same in _copies(utterances, facts):
        names = ", ".join(u.id for u in same[:MOST_OF_A_KIND])
        if len(same) > MOST_OF_A_KIND:
            names += f" and {len(same) - MOST_OF_A_KIND} more"
        remark = f"identical audio, volume aside (duplicates): {names}"
        if len({(u.text, u.speaker) for u in same}) > 1:
            errors.append(Fault("duplicates", f"{remark}; their labels or speakers differ"))
        else:
            warnings.append(Fault("duplicates", remark))
    return Findings(utterances, errors, warnings)


def _cause(error: BadRecording) -> str:
    """The message's first words, without the figures in which like faults differ."""
    return re.sub(r"\d[\d.]*", "N", str(error).partition(":")[0])


def _about_labels(utterances: Sequence[Utterance]) -> Iterator[Fault]:
    labels = {word for u in utterances for word in u.text.split()}
    if not labels:
        yield Fault("labels", "no transcripts: fit for recognize, but not for training or scoring")
        return
    if len(labels) == 1:
        yield Fault("labels", f"only one class, {min(labels)}; training needs two")
    yield from doubtful_labels([u.text for u in utterances], [u.speaker for u in utterances])
    if not any(u.speaker for u in utterances):
        yield Fault(
            "speakers", "speakers are unknown, so no test on this corpus can measure new voices"
        )


def _about_audio(utterances: Sequence[Utterance], facts: Survey) -> Iterator[Fault]:
    good = [(u, f) for u in utterances if isinstance(f := facts[u.id], Facts)]
    if len(rates := Counter(f.rate for _, f in good)) > 1:
        shown = ", ".join(f"{count} at {rate} Hz" for rate, count in rates.most_common())
        yield Fault("rates", f"mixed sample rates: {shown}; all are resampled")
    per_word = [f.seconds / max(1, len(u.text.split())) for u, f in good]
    longest = _LONG * max(1.0, float(np.median(per_word or [0])))
    for (utterance, fact), seconds in zip(good, per_word, strict=True):
        for holds, kind, remark in (
            (
                fact.clipped > _CLIPPED,
                "clipped",
                f"{fact.clipped:.1%} of the samples are at full scale",
            ),
            (seconds > longest, "very long", f"{fact.seconds:.1f} s"),
            (fact.steady, "nearly silent", "nothing rises above the background"),
        ):
            if holds:
                yield Fault(kind, audio.describe(utterance, f"{kind}: {remark}"))


def _copies(utterances: Sequence[Utterance], facts: Survey) -> list[list[Utterance]]:
    sounds = same_sounds(fingerprints(utterances, facts)[0])
    groups = defaultdict(list)
    for utterance, sound in zip(utterances, sounds.tolist(), strict=True):
        groups[sound].append(utterance)
    return [same for same in groups.values() if len(same) > 1]
