"""Recordings as mono samples at one rate, from files, commands and standard input."""

import contextlib
import io
import numbers
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike

from digitkern.base.arrays import Floats
from digitkern.base.errors import BadRecording, SettingError, UserError
from digitkern.corpus import arrays, pcm
from digitkern.corpus.datadir import Utterance, is_pipe
from digitkern.corpus.decoded import MOST_CHANNELS, Blocks, Decoded
from digitkern.corpus.decoders import decode
from digitkern.corpus.mono import end_to_end
from digitkern.corpus.mono import mono_blocks as mono_blocks

LONGEST_WORD = 120  # seconds, of a recording or segment that is taken whole
LONGEST_RECORDING = 12 * 3600  # seconds, of one that is cut into words or segments
_OVERSHOOT = 0.5  # seconds by which a segment may pass the recording's end, as in Kaldi

# Sources that no table can hold, as tables are text.
STANDARD_INPUT = "\0stdin"
LITERAL = "\0path:"  # before a path that would otherwise be taken for a command

Watch = Callable[[Floats, int], None]
"""Is shown each block as it was decoded, with its rate."""


@dataclass(frozen=True)
class Reading:
    """How recordings are read."""

    allow_pipes: bool = False
    channel: int | None = None  # from 0; None mixes them
    raw_rate: int | None = None  # of audio that has no header; None refuses such audio
    raw_encoding: str = "s16le"
    raw_channels: int = 1

    def __post_init__(self) -> None:
        if not isinstance(self.allow_pipes, bool):
            raise SettingError(f"allow_pipes must be True or False, not {self.allow_pipes!r}")
        for name in ("channel", "raw_rate", "raw_channels"):
            if not isinstance(value := getattr(self, name), numbers.Integral | None):
                raise SettingError(f"{name} must be a whole number, not {value!r}")
        if str(self.raw_encoding) not in pcm.ENCODINGS:
            raise SettingError(
                f"--raw-encoding is {self.raw_encoding!r}; choose from {', '.join(pcm.ENCODINGS)}"
            )
        if self.channel is not None and self.channel < 0:
            raise SettingError(f"--channel is {self.channel}, but channels are counted from 0")

    @property
    def raw(self) -> pcm.Layout | None:
        if self.raw_rate is None:
            return None
        return pcm.Layout(self.raw_encoding, self.raw_rate, self.raw_channels)

    def of(self, utterance: Utterance) -> "Reading":
        """How one utterance is read: the channel that its segment names comes first."""
        segment = utterance.segment
        named = segment.channel if segment else None
        return self if named is None else replace(self, channel=named)

    def check(self, utterances: Sequence[Utterance]) -> None:
        """Refuses piped entries that are not allowed, before any work starts."""
        piped = next((u for u in utterances if is_pipe(u.source)), None)
        if piped and not self.allow_pipes:
            raise UserError(
                f"the wav.scp entry of {piped.id} is a shell command:\n  {piped.source}\n"
                "If you trust the directory, give --allow-pipes or set DIGITKERN_ALLOW_PIPES=1"
            )


@contextlib.contextmanager
def open_audio(
    source: str, reading: Reading, longest: float, watch: Watch | None = None
) -> Iterator[Decoded]:
    """A recording within the limits, whose blocks are checked as they are read."""
    with _open_bytes(source, reading) as stream:
        audio = checked(_decode(stream, source, reading), reading, longest, watch)
        try:
            yield audio
        finally:
            audio.blocks.close()


def each_channel(source: str, reading: Reading, longest: float) -> Iterator[tuple[int, Decoded]]:
    """Each channel's number, with the recording from its start. A pipe is read only once."""
    with _open_bytes(source, reading) as stream:
        for channel in range(MOST_CHANNELS):
            audio = checked(_decode(stream, source, reading), reading, longest)
            with contextlib.closing(audio.blocks):
                yield channel, audio
            if channel + 1 == audio.channels:
                return


def from_array(samples: ArrayLike, rate: float, reading: Reading, longest: float) -> Decoded:
    """A caller's samples as `open_audio` gives a file's: mono, or with channels on either axis."""
    audio = arrays.decode(samples, rate)
    if not audio.seconds:
        raise BadRecording("no samples: the array is empty")
    return checked(audio, reading, longest)


def _decode(stream: BinaryIO, source: str, reading: Reading) -> Decoded:
    return decode(stream, os.path.splitext(source)[1].lower(), reading.raw)


def checked(
    audio: Decoded, reading: Reading, longest: float, watch: Watch | None = None
) -> Decoded:
    """The same audio, which fails as soon as it proves too long, empty or not finite."""
    if reading.channel is not None and reading.channel >= audio.channels:
        raise BadRecording(
            f"there is no channel {reading.channel}; the channels are 0 to {audio.channels - 1}"
        )
    _check_length(audio.seconds, longest)
    blocks = _checked_blocks(audio, longest, watch)
    return Decoded(audio.rate, audio.channels, audio.seconds, blocks)


def _check_length(seconds: float, longest: float) -> None:
    if seconds > longest:
        remedy = "; use --sequence or `digitkern segment`" if longest == LONGEST_WORD else ""
        raise BadRecording(f"{seconds:.0f} s or longer, and the limit is {longest} s{remedy}")


def _checked_blocks(audio: Decoded, longest: float, watch: Watch | None) -> Blocks:
    count = 0
    with contextlib.closing(audio.blocks):
        for block in audio.blocks:
            count += len(block)
            _check_length(count / audio.rate, longest)
            if not np.abs(block).max() < 1e12:
                raise BadRecording("some samples are NaN, infinite or absurdly large")
            if watch:
                watch(block, audio.rate)
            yield block
    if not count:
        raise BadRecording("no samples: the file has only a header")


def _open_bytes(source: str, reading: Reading) -> contextlib.AbstractContextManager[BinaryIO]:
    """The source as a stream that can seek."""
    if source != STANDARD_INPUT and not is_pipe(source):
        try:
            file = open(source.removeprefix(LITERAL), "rb", buffering=0)  # noqa: SIM115
        except IsADirectoryError:
            raise BadRecording("a directory with no audio files, and no wav.scp") from None
        except (OSError, ValueError) as error:
            raise BadRecording(f"cannot open it: {getattr(error, 'strerror', error)}") from None
        return file if file.seekable() else _named_pipe(file)
    from digitkern.corpus import pipes

    if source == STANDARD_INPUT:
        return pipes.spooled(sys.stdin.buffer)
    reading.check([Utterance("a recording", source)])
    return pipes.command_output(source[:-1])


@contextlib.contextmanager
def _named_pipe(file: io.FileIO) -> Iterator[BinaryIO]:
    from digitkern.corpus import pipes

    with io.BufferedReader(file) as pipe, pipes.spooled(pipe) as spool:
        yield spool


def read_samples(
    source: str, rate: int, reading: Reading, longest: float, watch: Watch | None = None
) -> Floats:
    with open_audio(source, reading, longest, watch) as audio:
        return end_to_end(list(mono_blocks(audio, rate, reading.channel)))


def by_recording(utterances: Sequence[Utterance]) -> list[list[Utterance]]:
    """The utterances in groups, one for each time that a recording must be decoded."""
    groups: dict[tuple[str, int | None], list[Utterance]] = {}
    for utterance in utterances:
        segment = utterance.segment
        key = (segment.recording, segment.channel) if segment else (utterance.id, None)
        groups.setdefault(key, []).append(utterance)
    return list(groups.values())


def pieces(
    utterances: Sequence[Utterance], size: int = 32
) -> tuple[list[list[list[Utterance]]], Callable[[list[list[Utterance]]], int]]:
    """Units of work, each some recordings' groups, and a function that counts one's utterances."""
    groups = by_recording(utterances)
    step = max(1, size * len(groups) // max(1, len(utterances)))
    units = [groups[start : start + step] for start in range(0, len(groups), step)]
    return units, lambda unit: sum(map(len, unit))


def read_group(
    group: Sequence[Utterance],
    rate: int,
    reading: Reading,
    longest: float = LONGEST_WORD,
    watch: Watch | None = None,
) -> Iterator[tuple[Utterance, Floats | BadRecording]]:
    """The samples of each utterance of one recording, or what is wrong with it."""
    try:
        limit = LONGEST_RECORDING if group[0].segment else longest
        samples = read_samples(group[0].source, rate, reading.of(group[0]), limit, watch)
    except BadRecording as error:
        yield from ((utterance, error) for utterance in group)
        return
    for utterance in group:
        try:
            yield utterance, cut(samples, rate, utterance, longest)
        except BadRecording as error:
            yield utterance, error


def cut(samples: Floats, rate: int, utterance: Utterance, longest: float) -> Floats:
    if not (segment := utterance.segment):
        return samples
    length = len(samples) / rate
    end = length if segment.end is None else segment.end
    if segment.start >= length or end > length + _OVERSHOOT:
        raise BadRecording(
            f"the segment runs from {segment.start:g} to {end:g} s, but the recording ends at "
            f"{length:.2f} s"
        )
    _check_length(end - segment.start, longest)
    return samples[round(segment.start * rate) : round(end * rate)]


def describe(utterance: Utterance, error: Exception | str) -> str:
    """One line that names a bad recording and the cause."""
    if utterance.source.removeprefix(LITERAL) in (utterance.id, STANDARD_INPUT):
        return f"{utterance.id}: {error}"
    return f"{utterance.id} ({utterance.source}): {error}"


def failures(utterances: Sequence[Utterance], results: Mapping[str, object]) -> dict[str, str]:
    """By id, in the utterances' order, the line that describes each bad recording in `results`."""
    return {
        u.id: describe(u, error)
        for u in utterances
        if isinstance(error := results.get(u.id), BadRecording)
    }
