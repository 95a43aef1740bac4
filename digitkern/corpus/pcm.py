"""Uncompressed samples with no header, as in a WAV file's data, a telephone file or a live pipe."""

import io
from typing import BinaryIO, NamedTuple

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.corpus.decoded import BLOCK_VALUES, Blocks, Decoded, check_form

# By FFmpeg's name: the bytes in a sample, and libsndfile's subtype.
ENCODINGS = {
    **{f"s{8 * n}{end}": (n, f"PCM_{8 * n}") for n in (2, 3, 4) for end in ("le", "be")},
    **{f"f32{end}": (4, "FLOAT") for end in ("le", "be")},
    **{f"f64{end}": (8, "DOUBLE") for end in ("le", "be")},
    "u8": (1, "PCM_U8"),
    "mulaw": (1, "ULAW"),
    "alaw": (1, "ALAW"),
}
_S16_STEP = np.float32(2**-15)


class Layout(NamedTuple):
    encoding: str
    rate: int
    channels: int

    @property
    def frame_bytes(self) -> int:
        return ENCODINGS[self.encoding][0] * self.channels

    def samples(self, data: bytes) -> Floats:
        """Whole frames -> (samples, channels)."""
        if self.encoding == "s16le":  # nearly all training data, and several times quicker so
            return np.asarray(np.frombuffer(data, "<i2").reshape(-1, self.channels) * _S16_STEP)
        import soundfile

        samples: Floats = soundfile.read(
            io.BytesIO(data),
            dtype="float32",
            always_2d=True,
            format="RAW",
            subtype=ENCODINGS[self.encoding][1],
            endian="BIG" if self.encoding.endswith("be") else "LITTLE",
            samplerate=self.rate,
            channels=self.channels,
        )[0]
        return samples


def decode(stream: BinaryIO, layout: Layout, start: int, stop: int) -> Decoded:
    """The whole frames between two places in a file."""
    check_form(layout.rate, layout.channels)
    frame = layout.frame_bytes
    step = BLOCK_VALUES // layout.channels * frame

    def blocks() -> Blocks:
        stream.seek(start)
        for place in range(start, stop, step):
            data = stream.read(min(step, stop - place))
            if whole := len(data) // frame * frame:
                yield layout.samples(data[:whole])

    return Decoded(layout.rate, layout.channels, (stop - start) / frame / layout.rate, blocks())
