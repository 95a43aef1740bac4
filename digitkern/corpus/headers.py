"""Signs that a file was cut off, in the formats whose decoders read on without complaint."""

import re
import struct
import zlib
from typing import BinaryIO

from digitkern.base.errors import BadRecording

UNKNOWN_LENGTH = 0x7F000000  # programs that write to a pipe declare 0 bytes, or at least this many
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")


def require(declared: int, present: int) -> None:
    if declared > present:
        raise BadRecording(
            f"truncated: the header declares {declared} bytes, but {present} are there"
        )


def check_log(log: str) -> None:
    """libsndfile notes a short AIFF, AU or Wave64 file only in its log."""
    lengths = r"(?:SSND|Data Size|riff) *: (\d+) \(should be (\d+)\)"
    for declared, present in re.findall(lengths, log):
        if int(declared) < UNKNOWN_LENGTH:
            require(int(declared), int(present) + 1)


def check_sphere(head: bytes, size: int) -> None:
    if b"shorten" in head[:1024]:
        raise BadRecording("SPHERE compressed with shorten; convert it with sph2pipe")
    declared = 1
    for name in (b"sample_count", b"channel_count", b"sample_n_bytes"):
        found = re.search(name + rb" -i (\d+)", head[:1024])
        declared *= int(found[1]) if found else 1
    require(declared, size - 1024)


def check_caf(head: bytes, size: int) -> None:
    if found := re.search(rb"(?s)data\0\0\0\0(....)", head):
        require(int.from_bytes(found[1]), size - found.end())


def check_mp3(frames: bytes, size: int, tag_size: int) -> None:
    """The first of the `frames` may count the bytes of them all, with or without the tag's."""
    if found := re.search(rb"(?s)(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f]....(....)", frames[:64]):
        declared = int.from_bytes(found[1])
        if declared != size and 0.98 * declared > size - tag_size:
            require(declared, size - tag_size)


def check_asf(head: bytes, size: int) -> None:
    if (place := head.find(_ASF_FILE_PROPERTIES)) > 0:
        declared = int.from_bytes(head[place + 40 : place + 48], "little")
        if 0.98 * declared > size:
            require(declared, size)


def check_ogg(stream: BinaryIO) -> None:
    """Each page must be whole and match its checksum, as FFmpeg passes over one that does not."""
    stream.seek(0)
    while (page := stream.read(27)).startswith(b"OggS"):
        lengths = stream.read(page[-1])
        page = (page + lengths + stream.read(sum(lengths))).translate(_MIRRORED)
        # Ogg's checksum is zlib's with the bits of each byte in the opposite order.
        checksum = zlib.crc32(page[:22] + bytes(4) + page[26:], 0xFFFFFFFF) ^ 0xFFFFFFFF
        if page[22:26] != struct.pack(">I", checksum):
            raise BadRecording("truncated or damaged: a page of the Ogg stream is not whole")
