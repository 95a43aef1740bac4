"""Compressed audio, through FFmpeg.

It gets an open stream with no name, and may use no protocol and only the containers listed here,
so a playlist in disguise cannot make it open anything else.
"""

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import av
import numpy as np
from av.container import InputContainer

from digitkern.base.errors import BadRecording
from digitkern.corpus.decoded import Blocks, Decoded, Parts

_CONTAINERS = "aac,ac3,aiff,amr,asf,au,caf,eac3,flac,matroska,mov,mp3,ogg,w64,wav,wv"
_TIMED = {"caf", "flac", "matroska", "mov", "wv"}  # these state a duration; the others' is a guess
_AMR_PAUSE_BYTES = 6  # a packet this small stands for 20 ms of pause, and FFmpeg cannot decode it
_FAILURES = (av.FFmpegError, OSError, ValueError)

# Before version 19, PyAV fails on a tag that is not UTF-8 unless it is given this.
_ANY_TAGS: dict[str, Any] = (
    {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
)


class _Nameless:
    """A stream as PyAV gets it. A failed seek must not raise, or PyAV prints a traceback."""

    def __init__(self, stream: BinaryIO) -> None:
        self.read, self.tell, self._seek = stream.read, stream.tell, stream.seek

    def seek(self, offset: int, whence: int) -> int:
        try:
            return self._seek(offset, whence)
        except (OSError, ValueError, OverflowError):
            return -1


def decode(stream: BinaryIO, container_format: str | None, unknown: str | None = None) -> Parts:
    """The first audio track. `unknown` is the message for a stream that cannot be opened."""
    options = {"protocol_whitelist": "none", "format_whitelist": container_format or _CONTAINERS}
    stream.seek(0)
    source: Any = _Nameless(stream)
    try:
        container = av.open(source, "r", container_format, container_options=options, **_ANY_TAGS)
    except _FAILURES as error:
        raise BadRecording(unknown or _damage(error)) from None
    with container:
        if not container.streams.audio:
            raise BadRecording("the file has no audio track")
        if container.streams.audio[0].codec_context is None:
            raise BadRecording("the audio track is in an encoding that FFmpeg cannot decode")
        timed = container.format.name.split(",")[0] in _TIMED
        end = (container.duration or 0) / av.time_base if timed else 0
        seconds = max(0, end - (container.start_time or 0) / av.time_base)
        runs = itertools.groupby(
            _frames(container, end), lambda f: (f.sample_rate, f.layout.nb_channels, f.format.name)
        )
        for (rate, channels, _), frames in runs:
            alone = len(container.streams) == 1  # a film's picture may outlast its sound
            yield Decoded(rate, channels, seconds if alone else 0, _blocks(frames, channels))


def _damage(error: Exception) -> str:
    return f"truncated or damaged: {getattr(error, 'strerror', None) or error}"


def _frames(container: InputContainer, end: float) -> Iterator[av.AudioFrame]:
    """Fails unless the packets' times come near to `end`, in seconds."""
    track, reached = container.streams.audio[0], 0.0
    # Whatever lies between the frames of an MP3, such as a tag, arrives as an invalid packet.
    harmless = [av.InvalidDataError] if container.format.name == "mp3" else []
    amr = track.codec_context.name.startswith("amr")
    try:
        for packet in container.demux():
            if packet.pts is not None and packet.time_base:
                time = (packet.pts + (packet.duration or 0)) * float(packet.time_base)
                reached = max(reached, time)
            if packet.stream is not track:
                continue
            if amr and 0 < packet.size <= _AMR_PAUSE_BYTES:
                yield _amr_pause(track.rate)
            else:
                with contextlib.suppress(*harmless):
                    yield from (frame for frame in track.decode(packet) if frame.samples)
    except _FAILURES as error:
        raise BadRecording(_damage(error)) from None
    if reached < end - 0.15 - min(0.05 * end, 2):
        raise BadRecording(f"truncated: {reached:.2f} of {end:.2f} s are there")


def _amr_pause(rate: int) -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(np.zeros((1, rate // 50), np.float32), "fltp", "mono")
    frame.sample_rate = rate
    return frame


def _blocks(frames: Iterable[av.AudioFrame], channels: int) -> Blocks:
    converter = av.AudioResampler("flt")
    try:
        for frame in frames:
            for converted in converter.resample(frame):
                yield np.asarray(converted.to_ndarray(), np.float32).reshape(-1, channels)
    except _FAILURES as error:
        raise BadRecording(_damage(error)) from None
