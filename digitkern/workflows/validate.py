"""A quick look at every recording of a corpus, for `validate` and `split`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.base.errors import BadRecording
from digitkern.base.run import Run
from digitkern.base.settings import FeatureSettings
from digitkern.corpus import audio
from digitkern.corpus.datadir import Utterance
from digitkern.frontend.features import FrontEnd
from digitkern.training.featurize import audible_or_fault, digest_of

_RATE = FeatureSettings().sample_frequency
_THIN = 5  # recordings of a label
_CLIPPED = 0.002  # of the samples
_LONG = 5  # times the median length for a word, and at least this many seconds


class Facts(NamedTuple):
    digest: int
    seconds: float
    rate: int
    clipped: float  # share of the recording's samples at full scale
    steady: bool


def survey(
    utterances: Sequence[Utterance], reading: audio.Reading, frontend: FrontEnd | None, run: Run
) -> dict[str, Facts | BadRecording]:
    """The facts by id. Only with a `frontend` is speech looked for."""
    reading.check(utterances)

    def look(group: list[Utterance]) -> Iterator[tuple[str, Facts | BadRecording]]:
        rate = clipped = total = 0

        def watch(block: Floats, native_rate: int) -> None:
            nonlocal rate, clipped, total
            rate, total = native_rate, total + block.size
            clipped += int(np.count_nonzero(np.abs(block) > 0.99))

        longest = audio.LONGEST_RECORDING if " " in group[0].text else audio.LONGEST_WORD
        for utterance, samples in audio.read_group(group, _RATE, reading, longest, watch):
            if isinstance(samples := audible_or_fault(samples, _RATE), BadRecording):
                yield utterance.id, samples
                continue
            start = samples[: audio.LONGEST_WORD * _RATE]
            steady = bool(frontend and not frontend.find_word(frontend.spectrum(start)).contrast)
            seconds = len(samples) / _RATE
            yield utterance.id, Facts(digest_of(samples), seconds, rate, clipped / total, steady)

    def work(groups: list[list[Utterance]]) -> dict[str, Facts | BadRecording]:
        return {key: facts for group in groups for key, facts in look(group)}

    parts = run.map("read", work, *audio.pieces(utterances))
    return {key: facts for part in parts for key, facts in part.items()}


def findings(
    utterances: Sequence[Utterance], facts: dict[str, Facts | BadRecording]
) -> tuple[list[str], list[str]]:
    """Errors, which stop training or falsify a test, and warnings."""
    errors = list(audio.failures(utterances, facts).values())
    good = [(u, f) for u in utterances if isinstance(f := facts[u.id], Facts)]
    warnings = list(_about_labels(utterances, errors))
    if len(rates := Counter(f.rate for _, f in good)) > 1:
        shown = ", ".join(f"{count} at {rate} Hz" for rate, count in rates.most_common())
        warnings.append(f"mixed sample rates: {shown}; all are resampled")

    per_word = [f.seconds / max(1, len(u.text.split())) for u, f in good]
    longest = _LONG * max(1.0, float(np.median(per_word or [0])))
    twins = defaultdict(list)
    for (utterance, fact), seconds in zip(good, per_word, strict=True):
        twins[fact.digest].append(utterance)
        remarks = {
            f"clipped: {fact.clipped:.1%} of the samples are at full scale": fact.clipped
            > _CLIPPED,
            f"very long: {fact.seconds:.1f} s": seconds > longest,
            "nearly silent: nothing rises above the background": fact.steady,
        }
        warnings += [
            audio.describe(utterance, remark) for remark, holds in remarks.items() if holds
        ]
    for same in twins.values():
        if len(same) > 1:
            remark = "identical audio (duplicates): " + ", ".join(u.id for u in same)
            if len({(u.text, u.speaker) for u in same}) > 1:
                errors.append(f"{remark}; their labels or speakers differ")
            else:
                warnings.append(remark)
    return errors, warnings


def _about_labels(utterances: Sequence[Utterance], errors: list[str]) -> Iterator[str]:
    counts = Counter(word for u in utterances for word in u.text.split())
    if not counts:
        yield "no transcripts: fit for recognize, but not for training or scoring"
        return
    errors += [f"{u.id}: no label in `text`" for u in utterances if not u.text]
    if len(counts) == 1:
        yield f"only one class, {next(iter(counts))}; training needs two"
    usual = float(np.median(list(counts.values())))
    for label, count in sorted(counts.items()):
        if count < max(_THIN, usual / 5):
            yield f"thin class: label {label} has only {count} recording(s)"
    if several := sum(" " in u.text for u in utterances):
        yield f"{several} transcript(s) have several words; see `digitkern segment`"
    if not any(u.speaker for u in utterances):
        yield "speakers are unknown, so no test on this corpus can measure new voices"
