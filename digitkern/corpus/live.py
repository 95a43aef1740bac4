"""Audio from a pipe, given out as it arrives: raw samples, or a WAV stream of any length."""

import io
import math
from collections.abc import Iterator

from digitkern.base.errors import BadRecording
from digitkern.corpus import wav
from digitkern.corpus.audio import Reading, checked
from digitkern.corpus.decoded import Blocks, Decoded
from digitkern.corpus.decoders import RAW_REMEDY, has_header
from digitkern.corpus.pcm import Layout

_MOST_READ = 1 << 16  # bytes at a time
_CONVERT = "convert it on the way, as with `ffmpeg -i INPUT -f wav -`"


def open_live(pipe: io.BufferedReader, reading: Reading) -> Decoded:
    """Waits for the first bytes. The blocks then follow the pipe until it ends."""
    if not (first := pipe.read(12)):
        raise BadRecording("the input ended before any audio came")
    if wav.SIGNATURE.match(first):
        header = wav.read_header(first, pipe)
        if (layout := header.layout) is None:
            raise BadRecording(f"live audio cannot be a compressed WAV; {_CONVERT}")
        data = _wav_data(pipe, header)
    else:
        first += pipe.read(8)
        if has_header(first):
            raise BadRecording(f"live audio must be WAV, or raw with --raw-rate; {_CONVERT}")
        if (layout := reading.raw) is None:
            raise BadRecording(f"the input is not WAV; {RAW_REMEDY}")
        data = _arriving(pipe, first)
    audio = Decoded(layout.rate, layout.channels, 0, _blocks(data, layout))
    return checked(audio, reading, math.inf)


def _arriving(pipe: io.BufferedReader, first: bytes, most: float = math.inf) -> Iterator[bytes]:
    """`first`, and then up to `most` bytes of the pipe."""
    yield first
    while most and (data := pipe.read1(int(min(most, _MOST_READ)))):
        most -= len(data)
        yield data


def _wav_data(pipe: io.BufferedReader, header: wav.Header) -> Iterator[bytes]:
    """Tags or another header may follow the declared length. Anything else there is more sound."""
    while True:
        yield from _arriving(pipe, b"", header.data_bytes)
        padding, after = pipe.read(header.data_bytes % 2), pipe.read(12)
        while after.startswith((b"LIST", b"id3 ", b"ID3 ")):
            length = int.from_bytes(after[4:8], "little")
            for _ in _arriving(pipe, b"", max(0, length + length % 2 - 4)):
                pass
            padding, after = b"", pipe.read(12)
        if not wav.SIGNATURE.match(after):
            break
        layout, header = header.layout, wav.read_header(after, pipe)
        if header.layout != layout:
            raise BadRecording("the WAV stream changes its rate, channels or encoding midway")
    if after:
        yield from _arriving(pipe, padding + after)


def _blocks(data: Iterator[bytes], layout: Layout) -> Blocks:
    held = b""
    for arrived in data:
        held += arrived
        if whole := len(held) // layout.frame_bytes * layout.frame_bytes:
            yield layout.samples(held[:whole])
            held = held[whole:]
