"""FLAC, and uncompressed audio in containers other than WAV, through libsndfile.

It must never be given MPEG audio: its decoder for that prints to the process's standard error.
"""

import io
import os
from typing import BinaryIO

import soundfile

from digitkern.base.errors import BadRecording
from digitkern.corpus import headers
from digitkern.corpus.decoded import BLOCK_VALUES, Blocks, Decoded

_UNKNOWN_FRAMES = 1 << 62


def decode(stream: BinaryIO) -> Decoded | None:
    """None if libsndfile cannot read it, which includes a FLAC that states no length."""
    stream.seek(0)
    try:
        # It reads a descriptor natively, and closes it even when it fails.
        in_memory = isinstance(stream, io.BytesIO)
        sound = soundfile.SoundFile(stream if in_memory else os.dup(stream.fileno()))
    except soundfile.LibsndfileError:
        return None
    frames, rate = sound.frames, sound.samplerate
    if not 0 < frames < _UNKNOWN_FRAMES:
        sound.close()
        return None
    if sound.format != "FLAC":
        headers.check_log(sound.extra_info)
    return Decoded(rate, sound.channels, frames / rate, _blocks(sound, frames))


def _blocks(sound: soundfile.SoundFile, frames: int) -> Blocks:
    count, step = 0, BLOCK_VALUES // sound.channels
    with sound:
        while count < frames:
            try:
                block = sound.read(min(step, frames - count), "float32", always_2d=True)
            except soundfile.LibsndfileError as error:
                raise BadRecording(f"truncated or damaged: {error.error_string}") from None
            if not len(block):
                raise BadRecording(f"truncated: {count} of {frames} samples are there")
            count += len(block)
            yield block
