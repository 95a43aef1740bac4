"""Bytes to samples: libsndfile, and PyAV for the formats of phones and browsers.

The format is decided by content. Decoders get an open stream and never a name, and PyAV is told
which container to expect, so a playlist in disguise cannot make it open anything else.
"""

import contextlib
import io
import os
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
import soundfile

from digitkern.base.arrays import Floats
from digitkern.base.errors import BadRecording
from digitkern.corpus import headers

_BLOCK_VALUES = 1 << 19
_UNKNOWN_LENGTH = 1 << 62

Blocks = Generator[Floats, None, None]


@dataclass(frozen=True)
class Decoded:
    rate: int
    channels: int
    seconds: float  # as the header declares; 0 if it does not
    blocks: Blocks  # each (samples, channels), float32, nominally within ±1


def _descriptor(stream: BinaryIO) -> int | None:
    """A file's own rewound descriptor, for libsndfile to read natively and then close."""
    if isinstance(stream, io.BytesIO):
        return None
    os.lseek(stream.fileno(), 0, os.SEEK_SET)
    return os.dup(stream.fileno())


def decode(stream: BinaryIO) -> Decoded:
    stream = headers.checked(stream)
    head = stream.read(12)
    stream.seek(0)
    if head[4:8] == b"ftyp":
        return _decode_with_av(stream, "mp4")
    if head[:4] == b"\x1a\x45\xdf\xa3":
        return _decode_with_av(stream, "matroska")
    if head[:2] in (b"\xff\xf0", b"\xff\xf1", b"\xff\xf8", b"\xff\xf9"):
        return _decode_with_av(stream, "aac")
    try:
        with _quiet():
            sound = soundfile.SoundFile(_descriptor(stream) or stream)
    except soundfile.LibsndfileError as error:
        # A tag may stand before AAC as well as MP3, and Ogg may hold FLAC or Speex.
        if container := {b"ID3": "aac", b"Ogg": "ogg"}.get(head[:3]):
            stream.seek(0)
            return _decode_with_av(stream, container)
        known = head[:4] in (b"RIFF", b"RF64", b"fLaC", b"NIST")
        cause = f"damaged audio: {error.error_string}" if known else "not audio in a known format"
        raise BadRecording(cause) from None
    # libsndfile fails on a FLAC that states no length, and stops an MP3 at a guess of it.
    if (sound.format == "FLAC" and sound.frames >= _UNKNOWN_LENGTH) or (
        sound.format == "MP3" and not headers.declares_mp3_length(head, stream)
    ):
        container = sound.format.lower()
        sound.close()
        stream.seek(0)
        return _decode_with_av(stream, container)
    seconds = sound.frames / sound.samplerate if sound.frames < _UNKNOWN_LENGTH else 0
    return Decoded(sound.samplerate, sound.channels, seconds, _sndfile_blocks(sound))


def _sndfile_blocks(sound: soundfile.SoundFile) -> Blocks:
    count, step = 0, max(1, _BLOCK_VALUES // sound.channels)
    with sound:
        while count < sound.frames:
            try:
                with _quiet() if sound.format == "MP3" else contextlib.nullcontext():
                    block = sound.read(min(step, sound.frames - count), "float32", always_2d=True)
            except soundfile.LibsndfileError as error:
                raise BadRecording(f"truncated or damaged: {error.error_string}") from None
            if not len(block):
                break
            count += len(block)
            yield block
        if count < 0.98 * sound.frames and sound.frames < _UNKNOWN_LENGTH:
            raise BadRecording(f"truncated: {count} of {sound.frames} samples are there")


def _decode_with_av(stream: BinaryIO, container_format: str) -> Decoded:
    import av

    try:
        container = av.open(
            stream,
            "r",
            format=container_format,
            metadata_errors="ignore",
            options={"protocol_whitelist": "none"},
        )
    except (av.FFmpegError, OSError) as error:
        raise BadRecording(f"truncated or damaged {container_format}: {error.strerror}") from None
    if not container.streams.audio or container.streams.audio[0].codec_context is None:
        raise BadRecording("the file has no audio track")
    track = container.streams.audio[0]
    rate, channels = track.rate, track.channels
    # Bare AAC and these MP3s state no length, and that of a film may be its picture's.
    stated = container_format not in ("aac", "mp3") and len(container.streams) == 1
    seconds = (container.duration or 0) / av.time_base if stated else 0

    def blocks() -> Blocks:
        converter = av.AudioResampler("fltp", track.layout, rate)
        count = 0
        with container:
            try:
                for frame in container.decode(track):
                    for converted in converter.resample(frame):
                        count += converted.samples
                        yield np.asarray(converted.to_ndarray().T, np.float32)
            except (av.FFmpegError, OSError, ValueError) as error:
                raise BadRecording(f"truncated or damaged {container_format}: {error}") from None
        if count / rate < 0.95 * seconds - 0.15:
            raise BadRecording(f"truncated: {count / rate:.2f} of {seconds:.2f} s are there")

    return Decoded(rate, channels, seconds, blocks())


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """Keeps the MP3 decoder's remarks, which go straight to descriptor 2, off the terminal."""
    saved, null = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    try:
        os.dup2(null, 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
        os.close(null)
