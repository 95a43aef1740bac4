"""Where the audio of a WAV file lies. Recorders often write wrong lengths, which decoders trust."""

import re
import struct
from typing import BinaryIO, NamedTuple

from digitkern.base.errors import BadRecording
from digitkern.corpus.headers import UNKNOWN_LENGTH, require
from digitkern.corpus.pcm import ENCODINGS, Layout

SIGNATURE = re.compile(rb"(?:RIFF|RIFX|RF64|BW64)....WAVE", re.DOTALL)
_MOST_CHUNKS = 1000
_LONGEST_CHUNK = 1 << 26  # bytes, of one that precedes the audio
_EXTENSIBLE = 0xFFFE
_CHUNK_NAME = re.compile(rb"[ -~]{4}")
_TAG = re.compile(rb"LIST|id3 |ID3[ \x02-\x04]|TAG|APETAGEX")


class Header(NamedTuple):
    layout: Layout | None  # None if the audio is compressed
    size: int  # of the header itself
    data_bytes: int  # as declared
    file_bytes: int  # as declared


def read_header(first: bytes, stream: BinaryIO) -> Header:
    """Reads on from the file's `first` 12 bytes up to its audio, and never seeks."""
    order = ">" if first.startswith(b"RIFX") else "<"
    chunks, size = {}, len(first)
    for _ in range(_MOST_CHUNKS):
        if len(start := stream.read(8)) < 8:
            raise BadRecording("truncated: the WAV header ends before the audio")
        name, length = struct.unpack(order + "4sI", start)
        size += 8
        if name == b"data" or length > _LONGEST_CHUNK:
            break
        chunks[name] = stream.read(length + length % 2)[:40]
        size += length + length % 2
    if name != b"data" or len(chunks.get(b"fmt ", b"")) < 16:
        raise BadRecording("damaged audio: the WAV header lacks its format or its data")
    rest = struct.unpack_from(order + "I", first, 4)[0]
    if len(chunks.get(b"ds64", b"")) >= 16:
        rest, length = struct.unpack_from("<QQ", chunks[b"ds64"])
    return Header(_layout(chunks[b"fmt "], order), size, length, rest + 8)


def _layout(chunk: bytes, order: str) -> Layout | None:
    tag, channels, rate, _, frame, bits = struct.unpack_from(order + "HHIIHH", chunk)
    if tag == _EXTENSIBLE and len(chunk) >= 28:
        tag = struct.unpack_from(order + "I", chunk, 24)[0]
    bits = 32 if (bits, frame) == (24, 4 * channels) else (bits + 7) // 8 * 8
    form = f"{bits}{'le' if order == '<' else 'be'}"
    encoding = {1: "u8" if bits == 8 else f"s{form}", 3: f"f{form}", 6: "alaw", 7: "mulaw"}.get(tag)
    return Layout(encoding, rate, channels) if encoding in ENCODINGS else None


def audio_end(stream: BinaryIO, header: Header, size: int) -> int:
    """Where the audio really ends, in a file of `size` bytes. Fails if the file was cut off."""
    end = header.size + header.data_bytes
    if end > size:
        # Writers to a pipe cannot know the length, and others count the header as audio.
        overstated = end - size <= header.size or abs(header.file_bytes - size) <= 8
        if not (overstated or UNKNOWN_LENGTH <= header.data_bytes < 1 << 32):
            require(header.data_bytes, size - header.size)
    elif size - end < 8 or any(_is_chunk(stream, at, size) for at in {end, end + end % 2}):
        return end
    start = stream.seek(max(header.size, size - 4096))
    tail = stream.read(size - start)
    for tag in _TAG.finditer(tail):
        length = int.from_bytes(tail[tag.start() + 4 : tag.start() + 8], "little")
        if tag.start() + 8 + length + length % 2 == len(tail):
            return start + tag.start()
    return size


def _is_chunk(stream: BinaryIO, place: int, size: int) -> bool:
    """Whether a chunk or a tag starts here, as opposed to more sound."""
    stream.seek(place)
    start = stream.read(8)
    fits = place + 8 + int.from_bytes(start[4:], "little") <= size
    return bool(_TAG.match(start) or (fits and _CHUNK_NAME.match(start)))
