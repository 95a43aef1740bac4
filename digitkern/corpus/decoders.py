"""Chooses a file's decoder by its content, or by its name if it has no header.

The decoders stop at the end of the first of several files that were joined with `cat`, so such a
file is taken apart first. They are imported on demand, as a plain WAV file needs neither library.
"""

import io
import itertools
import re
import struct
from collections.abc import Iterator
from typing import BinaryIO

from digitkern.base.errors import BadRecording
from digitkern.corpus import extensions, headers, pcm, wav
from digitkern.corpus.decoded import Decoded, Parts, joined

RAW_REMEDY = "if it is raw samples with no header, give --raw-rate"

_HEAD = 1 << 18  # bytes that are read at once, which is the whole of most recordings of a word
_ID3 = re.compile(rb"ID3[\x02-\x04]\0[\0\x10\x20\x40\x80\xc0][\0-\x7f]{4}")
_MPEG_FRAME = re.compile(rb"\xff[\xe2-\xe5\xf2-\xf5\xfa-\xfd]")
# By FFmpeg's name for the format: how a file starts, in more bytes than chance will match.
_STARTS = {
    "flac": re.compile(rb"fLaC[\0\x80]\0\0\x22"),
    "ogg": re.compile(rb"OggS\0\x02\0{8}"),
    "mov": re.compile(rb"\0\0\0[\x10-\x40]ftyp"),
    "matroska": re.compile(rb"(?s)\x1a\x45\xdf\xa3.{1,8}\x42\x86\x81\x01"),
    "amr": re.compile(rb"#!AMR(?:-WB)?\n"),
    "asf": re.compile(rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11"),
    "aiff": re.compile(rb"(?s)FORM....AIF[FC]"),
    "au": re.compile(rb"(?s)\.snd\0\0......\0\0\0"),
    "caf": re.compile(rb"caff\0\x01\0\0desc"),
    "w64": re.compile(rb"riff\x2e\x91\xcf\x11"),
    "nistsphere": re.compile(rb"NIST_1A\n"),
}
_LIBSNDFILE_FIRST = {"flac", "aiff", "au", "caf", "w64", "nistsphere"}
_WEAK_START = re.compile(rb"\xff[\xe2-\xfd]|\x0b\x77|wvpk")  # MP3, AAC, AC-3 and WavPack
_LEAST_PART = 128  # bytes; the tracks of one Ogg file start closer together than this


def has_header(head: bytes) -> bool:
    """Whether these first bytes of a file are beyond doubt those of a known format."""
    return any(s.match(head) for s in (wav.SIGNATURE, _ID3, *_STARTS.values()))


def decode(stream: BinaryIO, extension: str, raw: pcm.Layout | None) -> Decoded:
    """`stream` can seek. `raw` is the layout of a file that has no header."""
    return joined(_parts(stream, extension, raw))


def _parts(stream: BinaryIO, extension: str, raw: pcm.Layout | None) -> Parts:
    if not (size := stream.seek(0, io.SEEK_END)):
        raise BadRecording("the file is empty")
    head = _read(stream, 0, min(size, _HEAD))
    in_memory = io.BytesIO(head) if len(head) == size else stream
    if wav.SIGNATURE.match(head):
        yield from _wav_parts(in_memory, size)
    elif extension in extensions.TELEPHONE and not has_header(head):
        yield from _telephone_parts(in_memory, head, size, extension)
    elif raw and extension not in extensions.WITH_HEADER and not has_header(head):
        yield pcm.decode(in_memory, raw, 0, size)
    else:
        first, tag_size = _after_tags(in_memory, head)
        kind = next((kind for kind, start in _STARTS.items() if start.match(first)), None)
        mark = _STARTS[kind] if kind else _ID3 if _MPEG_FRAME.match(first) else None
        if kind == "w64":  # libsndfile reads it to the end, and sox repeats its header in a pipe
            mark = None
        starts = _starts(in_memory, mark, tag_size, size) if mark else [0]
        for start, stop in zip(starts, [*starts[1:], size], strict=True):
            if len(starts) > 1:
                stream = io.BytesIO(_read(in_memory, start, stop - start))
                first, tag_size = _after_tags(stream, _read(stream, 0, _HEAD))
            if first:
                yield from _single(stream, kind, first, stop - start, tag_size, extension)


def _read(stream: BinaryIO, start: int, count: int) -> bytes:
    stream.seek(start)
    return stream.read(count)


def _after_tags(stream: BinaryIO, head: bytes) -> tuple[bytes, int]:
    """The bytes that follow any ID3 tags and their padding, and where they start."""
    place = 0
    while _ID3.match(head):
        place += 10 + sum(byte << 7 * (3 - i) for i, byte in enumerate(head[6:10]))
        padded = _read(stream, place, _HEAD)
        head = padded.lstrip(b"\0")
        place += len(padded) - len(head)
    return head, place


def _places(stream: BinaryIO, mark: re.Pattern[bytes], start: int, size: int) -> Iterator[int]:
    for place in range(start, size, _HEAD):
        for found in mark.finditer(_read(stream, place, min(_HEAD + 32, size - place))):
            yield place + found.start()


def _starts(stream: BinaryIO, mark: re.Pattern[bytes], tag_size: int, size: int) -> list[int]:
    """Where each of the joined files begins."""
    pairs = itertools.pairwise([tag_size, *_places(stream, mark, tag_size, size)])
    return [0, *(place for last, place in pairs if place - last >= _LEAST_PART)]


def _single(
    stream: BinaryIO, kind: str | None, first: bytes, size: int, tag_size: int, extension: str
) -> Parts:
    """One file that is not WAV. `first` is its start, after any tags."""
    if tag_size and kind:
        stream = io.BytesIO(_read(stream, tag_size, size - tag_size))
    if _MPEG_FRAME.match(first):
        headers.check_mp3(first, size, tag_size)
    elif kind == "ogg":
        headers.check_ogg(stream)
    elif kind == "asf":
        headers.check_asf(first, size)
    elif kind == "nistsphere":
        headers.check_sphere(first, size)
    elif kind == "caf":
        headers.check_caf(first, size)
    if kind in _LIBSNDFILE_FIRST:
        from digitkern.corpus import sndfile

        if audio := sndfile.decode(stream):
            yield audio
            return
    unknown = None
    if not (tag_size or has_header(first)):
        unknown = "not audio in a known format"
        if extension not in extensions.WITH_HEADER:
            unknown += f"; {RAW_REMEDY}"
            # FFmpeg sees a few frames of MP3 in much that is not, such as raw samples.
            if extension in extensions.RAW or not _WEAK_START.match(first):
                raise BadRecording(unknown)
    from digitkern.corpus import ffmpeg

    yield from ffmpeg.decode(stream, kind, unknown)


def _wav_parts(stream: BinaryIO, size: int) -> Parts:
    while True:
        header = wav.read_header(_read(stream, 0, 12), stream)
        declared_end = header.size + header.data_bytes
        stop = next(_places(stream, wav.SIGNATURE, declared_end, size), size)
        end = wav.audio_end(stream, header, stop)
        if header.layout:
            yield pcm.decode(stream, header.layout, header.size, end)
        else:
            from digitkern.corpus import ffmpeg

            mended = io.BytesIO(_read(stream, 0, end))
            mended.seek(header.size - 4)
            mended.write(struct.pack("<I", min(end - header.size, 0xFFFFFFFF)))
            yield from ffmpeg.decode(mended, "wav")
        if stop == size:
            return
        stream, size = io.BytesIO(_read(stream, stop, size - stop)), size - stop


def _telephone_parts(stream: BinaryIO, head: bytes, size: int, extension: str) -> Parts:
    encoding, rate = extensions.TELEPHONE[extension]
    if encoding in pcm.ENCODINGS:
        yield pcm.decode(stream, pcm.Layout(encoding, rate, 1), 0, size)
        return
    if encoding == "gsm" and any(byte >> 4 != 0xD for byte in head[::33]):
        raise BadRecording("not audio in the GSM format that its name suggests")
    from digitkern.corpus import ffmpeg

    yield from ffmpeg.decode(stream, encoding)
