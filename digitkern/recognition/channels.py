"""`--channel all`: an answer for each channel of each recording."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from numpy.typing import ArrayLike

from digitkern.base.errors import BadRecording
from digitkern.corpus import audio
from digitkern.corpus.datadir import Utterance
from digitkern.corpus.decoded import MOST_CHANNELS, Decoded
from digitkern.recognition.decoder import Decoder, Opener
from digitkern.recognition.inputs import SILENT, Clip, clips_of, failed_clips, read_clips
from digitkern.scoring.answers import Answer


def file_openers(
    decoder: Decoder, utterances: Sequence[Utterance], reading: audio.Reading
) -> list[Opener]:
    """A segment that names its channel has only that one."""
    reading.check(utterances)

    def opener(group: Sequence[Utterance]) -> Iterator[Clip]:
        segment = group[0].segment
        if segment and segment.channel is not None:
            return read_clips(group, decoder.rate, reading, decoder.longest)
        longest = audio.LONGEST_RECORDING if segment else decoder.longest
        return _clips(decoder, group, audio.each_channel(group[0].source, reading, longest))

    return [partial(opener, group) for group in audio.by_recording(utterances)]


def array_clips(decoder: Decoder, key: str, samples: ArrayLike, rate: int) -> Iterator[Clip]:
    def channels() -> Iterator[tuple[int, Decoded]]:
        for channel in range(MOST_CHANNELS):
            decoded = audio.from_array(samples, rate, audio.Reading(), decoder.longest)
            yield channel, decoded
            if channel + 1 == decoded.channels:
                return

    return _clips(decoder, [Utterance(key, "")], channels())


def _clips(
    decoder: Decoder, group: Sequence[Utterance], channels: Iterable[tuple[int, Decoded]]
) -> Iterator[Clip]:
    try:
        for channel, decoded in channels:
            # The two sides of a call are two people, which matters to --adapt.
            own = [dataclasses.replace(u, speaker=f"{u.speaker}:{channel}") for u in group]
            blocks = audio.mono_blocks(decoded, decoder.rate, channel)
            yield from clips_of(own, blocks, decoder.rate, channel, decoder.longest)
    except BadRecording as error:
        yield from failed_clips(group, error, decoder.rate)


def in_order(answers: Iterable[Answer], ids: Iterable[str]) -> list[Answer]:
    """Each id's channels together. One side of a call may be silent, and that is no fault."""
    by_id: dict[str, dict[int, Answer]] = defaultdict(dict)
    for answer in answers:
        by_id[answer.id][answer.channel] = answer
    return [
        answer._replace(error="").refused(SILENT)
        if answer.error == SILENT and not all(other.error for other in by_id[key].values())
        else answer
        for key in ids
        for answer in by_id[key].values()
    ]
