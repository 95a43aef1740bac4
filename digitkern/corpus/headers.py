"""The length fields of audio headers, which libsndfile believes too much or checks too little."""

import io
import re
import struct
from typing import BinaryIO

from digitkern.base.errors import BadRecording

_TO_THE_END = 0x7FFF0000  # programs that write to a pipe put 0, or a length at least this large
_MOST_CHUNKS = 1000


def checked(stream: BinaryIO) -> BinaryIO:
    """The stream, rewound, or a mended copy; fails if it is shorter than its header says."""
    size = stream.seek(0, io.SEEK_END)
    stream.seek(0)
    head = stream.read(1024)
    if not size:
        raise BadRecording("the file is empty")
    if head[:4] in (b"RIFF", b"RIFX", b"RF64") and head[8:12] == b"WAVE":
        stream = _check_wav(stream, head, size)
    elif head.startswith(b"NIST_1A"):
        _check_sphere(head, size)
    elif head.startswith(b"OggS"):
        _check_ogg(stream, size)
    elif head.startswith(b"FORM") and size >= 8:
        _require(struct.unpack(">I", head[4:8])[0], size - 7)
    stream.seek(0)
    return stream


def _require(declared: int, present: int) -> None:
    if declared > present:
        raise BadRecording(
            f"truncated: the header declares {declared} bytes of audio, but {present} are there"
        )


def _check_wav(stream: BinaryIO, head: bytes, size: int) -> BinaryIO:
    order, position = ">" if head[:4] == b"RIFX" else "<", 12
    for _ in range(_MOST_CHUNKS):
        stream.seek(position)
        if len(chunk := stream.read(8)) < 8:
            raise BadRecording("truncated: the WAV header ends before the audio")
        name, length = struct.unpack(order + "4sI", chunk)
        position += 8
        if name == b"data":
            break
        position += length + length % 2
    if head[:4] == b"RF64" and len(head) >= 36:
        _require(struct.unpack("<Q", head[28:36])[0], size - position)
    elif length == 0 and size > position:
        stream.seek(0)
        mended = io.BytesIO(stream.read())
        mended.seek(position - 4)
        mended.write(struct.pack(order + "I", min(size - position, 0xFFFFFFFF)))
        return mended
    elif length < _TO_THE_END:
        _require(length, size - position)
    return stream


def _check_sphere(head: bytes, size: int) -> None:
    if b"shorten" in head:
        raise BadRecording("SPHERE compressed with shorten; convert it with sph2pipe")
    declared = 1
    for name in (b"sample_count", b"channel_count", b"sample_n_bytes"):
        found = re.search(name + rb" -i (\d+)", head)
        declared *= int(found[1]) if found else 1
    _require(declared, size - 1024)


def _check_ogg(stream: BinaryIO, size: int) -> None:
    """The last page must be whole, and marked as the end of the stream."""
    stream.seek(max(0, size - 66_000))
    tail = stream.read()
    page = tail[tail.rfind(b"OggS\0") :]
    whole = len(page) > 26 and len(page) >= 27 + page[26] + sum(page[27 : 27 + page[26]])
    if not (whole and page[5] & 4):
        raise BadRecording("truncated: the Ogg stream has no last page")


def declares_mp3_length(head: bytes, stream: BinaryIO) -> bool:
    """Whether an MP3 that starts with `head` states its length. The stream keeps its place."""
    tag = sum(byte << 7 * (3 - i) for i, byte in enumerate(head[6:10])) if head[:3] == b"ID3" else 0
    place = stream.tell()
    stream.seek(tag)
    first_frame = stream.read(256)
    stream.seek(place)
    return bool(re.search(rb"Xing|Info", first_frame))
