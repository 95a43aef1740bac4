"""A quick look at every recording of a corpus, for `validate`, `split` and `mend`."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.base.errors import BadRecording
from digitkern.base.run import Run
from digitkern.base.settings import FeatureSettings
from digitkern.corpus import audio
from digitkern.corpus.datadir import Utterance
from digitkern.data.fingerprints import Fingerprinter, Prints, fingerprint
from digitkern.frontend.pipeline import FrontEnd
from digitkern.recognition.inputs import check_audible

_RATE = FeatureSettings().sample_frequency


class Facts(NamedTuple):
    sound: Prints  # the fingerprint of the utterance
    recording: Prints  # and that of the whole recording from which it is cut
    seconds: float
    rate: int
    clipped: float  # share of the recording's samples at full scale
    steady: bool


Survey = Mapping[str, Facts | BadRecording]


def survey(
    utterances: Sequence[Utterance], reading: audio.Reading, frontend: FrontEnd | None, run: Run
) -> Survey:
    """The facts by id. Only with a `frontend` is speech looked for."""
    reading.check(utterances)

    def work(groups: list[list[Utterance]]) -> Survey:
        return {key: facts for group in groups for key, facts in _look(group, reading, frontend)}

    parts = run.map("read", work, *audio.pieces(utterances))
    return {key: facts for part in parts for key, facts in part.items()}


def _look(
    group: list[Utterance], reading: audio.Reading, frontend: FrontEnd | None
) -> Iterator[tuple[str, Facts | BadRecording]]:
    rate = clipped = total = 0
    whole, channel = Fingerprinter(), reading.of(group[0]).channel

    def watch(block: Floats, native_rate: int) -> None:
        nonlocal rate, clipped, total
        rate, total = native_rate, total + block.size
        clipped += int(np.count_nonzero(np.abs(block) > 0.99))
        if group[0].segment:
            whole.add(block.mean(axis=1) if channel is None else block[:, channel])

    longest = audio.LONGEST_RECORDING if " " in group[0].text else audio.LONGEST_WORD
    recording = None
    for utterance, samples in audio.read_group(group, _RATE, reading, longest, watch):
        try:
            if isinstance(samples, BadRecording):
                raise samples
            check_audible(samples, _RATE)
        except BadRecording as error:
            yield utterance.id, error
            continue
        start = samples[: audio.LONGEST_WORD * _RATE]
        steady = bool(frontend and not frontend.endpoints(frontend.spectrum(start)).contrast)
        sound, seconds = fingerprint(samples), len(samples) / _RATE
        if recording is None:
            recording = whole.value if utterance.segment else sound
        yield utterance.id, Facts(sound, recording, seconds, rate, clipped / total, steady)


def fingerprints(utterances: Sequence[Utterance], facts: Survey) -> tuple[Prints, Prints]:
    """Those of the utterances and of their recordings, each (N, 2); zeros for a bad recording."""
    prints = np.zeros((2, len(utterances), 2), np.uint64)
    for at, utterance in enumerate(utterances):
        if isinstance(fact := facts[utterance.id], Facts):
            prints[:, at] = fact.sound, fact.recording
    return prints[0], prints[1]


def closed(utterance: Utterance, facts: Survey) -> Utterance:
    """With a number for the end of a segment that runs to its recording's end, as Kaldi needs."""
    segment, fact = utterance.segment, facts.get(utterance.id)
    if not segment or segment.end or not isinstance(fact, Facts):
        return utterance
    end = round(segment.start + fact.seconds, 6)
    return dataclasses.replace(utterance, segment=dataclasses.replace(segment, end=end))
