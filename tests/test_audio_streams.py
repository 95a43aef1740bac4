"""Arrays and live pipes give the samples that files give."""

import io
import itertools
import os
import struct

import numpy as np
import pytest
import soundfile
import soxr
from helpers import RATE, save, word

from digitkern.base.errors import BadRecording
from digitkern.corpus.audio import Reading, from_array, read_samples
from digitkern.corpus.live import open_live
from digitkern.corpus.mono import Mono, mono_blocks

WORD = np.round(word() * 127) / 128  # exact in every encoding
SHORTS = (WORD * 2**15).astype(np.int16)


def whole(audio, rate=RATE):
    return np.concatenate(list(mono_blocks(audio, rate, None)))


@pytest.mark.parametrize(
    "samples",
    [
        *(WORD.astype(kind) for kind in ("f2", "f4", ">f8")),
        *((WORD * 2.0 ** (8 * n - 1)).astype(f"i{n}") for n in (1, 2, 4, 8)),
        *(((WORD + 1) * 2.0 ** (8 * n - 1)).astype(f"u{n}") for n in (1, 2, 4, 8)),
        WORD.tolist(),
        SHORTS.tolist(),
        SHORTS[None],
        SHORTS[:, None],
        np.stack([SHORTS, SHORTS]),
        np.column_stack([WORD, WORD]),
    ],
    ids=lambda samples: f"{np.asarray(samples).dtype}{np.shape(samples)}",
)
def test_an_array_gives_a_files_samples(samples, tmp_path):
    wanted = read_samples(str(save(tmp_path / "a.wav", SHORTS, 16000)), RATE, Reading(), 120)
    before = np.array(samples)
    np.testing.assert_array_equal(whole(from_array(samples, 16000.0, Reading(), 120)), wanted)
    np.testing.assert_array_equal(samples, before)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("samples", "rate", "cause"),
    [
        ([], RATE, "empty"),
        (np.zeros((0, 2), int), RATE, "empty"),
        ([0.1, np.nan], RATE, "NaN"),
        ([0.1, 1e300], RATE, "absurdly large"),
        ([[1, 2], [3]], RATE, "not an array"),
        (b"RIFF", RATE, "integers or floats"),
        (WORD > 0, RATE, "integers or floats"),
        (WORD * 1j, RATE, "integers or floats"),
        (0.5, RATE, "shape"),
        (np.zeros((9, 9, 9)), RATE, "shape"),
        (np.zeros((80, 900)), RATE, "80 channels"),
        (np.zeros(121 * RATE), RATE, "limit is 120 s"),
        *((WORD, rate, "whole number") for rate in (None, "8000", 22.05, float("nan"))),
        *((WORD, rate, f"rate is {rate} Hz") for rate in (0, -1, 16)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_array_is_refused_with_the_cause(samples, rate, cause):
    with pytest.raises(BadRecording, match=cause):
        whole(from_array(samples, rate, Reading(), 120))


class Trickle(io.RawIOBase):
    """A pipe that gives a few bytes at a time."""

    def __init__(self, data):
        self.data, self.sizes = io.BytesIO(data), itertools.cycle([1, 7, 333])

    def readable(self):
        return True

    def readinto(self, buffer):
        return self.data.readinto(memoryview(buffer)[: next(self.sizes)])


def live(data, **reading):
    audio = open_live(io.BufferedReader(Trickle(data)), Reading(**reading))
    return np.concatenate(list(audio.blocks))


def encoded(samples, rate=RATE, **options):
    soundfile.write(buffer := io.BytesIO(), samples, rate, **{"format": "WAV", **options})
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("encoding", "subtype"),
    {
        "s16le": "PCM_16",
        "s16be": "PCM_16",
        "s24le": "PCM_24",
        "s32le": "PCM_32",
        "f32le": "FLOAT",
        "u8": "PCM_U8",
        "mulaw": "ULAW",
        "alaw": "ALAW",
    }.items(),
)
def test_live_raw_and_wav_give_the_files_samples(encoding, subtype):
    two = np.column_stack([WORD, -WORD / 2])
    options = {"subtype": subtype, "endian": "BIG" if encoding == "s16be" else "LITTLE"}
    wanted = soundfile.read(io.BytesIO(wav := encoded(two, **options)), dtype="float32")[0]
    raw = encoded(two, format="RAW", **options) + b"\1"  # and the start of another frame
    found = live(raw, raw_rate=RATE, raw_encoding=encoding, raw_channels=2)
    np.testing.assert_array_equal(found, wanted)
    np.testing.assert_array_equal(live(wav), wanted)


@pytest.mark.parametrize("declared", [0, 101, 1000, 0x7FFFF000, 0x80000000, 0xFFFFFFFF])
def test_a_live_wav_runs_past_its_declared_length(declared):
    wav = encoded(SHORTS)
    np.testing.assert_array_equal(
        live(wav[:40] + struct.pack("<I", declared) + wav[44:])[:, 0], WORD
    )


@pytest.mark.parametrize("count", [1000, 1001])
def test_tags_and_later_headers_in_a_live_wav_are_not_sound(count):
    wav = encoded(WORD[:count], subtype="PCM_U8")
    found = live(wav + b"LIST\6\0\0\0INFOab" + wav + wav)
    np.testing.assert_array_equal(found[:, 0], np.tile(WORD[:count], 3))


@pytest.mark.parametrize(
    ("data", "reading", "cause"),
    [
        (b"", {}, "ended before any audio"),
        (SHORTS.tobytes(), {}, "--raw-rate"),
        (SHORTS.tobytes(), {"raw_rate": 16}, "rate is 16 Hz"),
        (SHORTS.tobytes(), {"raw_rate": RATE, "channel": 1}, "channels are 0 to 0"),
        (encoded(WORD, format="OGG"), {"raw_rate": RATE}, "must be WAV"),
        (encoded(WORD, subtype="GSM610"), {}, "compressed"),
        (encoded(WORD)[:30], {}, "truncated"),
        (encoded(WORD) + encoded(WORD, 16000), {}, "changes its rate"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_live_input_is_refused_with_the_cause(data, reading, cause):
    with pytest.raises(BadRecording, match=cause):
        live(data, **reading)


def test_live_blocks_wait_for_no_later_bytes():
    read_end, write_end = os.pipe()
    os.set_blocking(read_end, False)  # a read that would wait ends the stream, and so the test
    with open(read_end, "rb") as pipe, open(write_end, "wb", buffering=0) as microphone:
        microphone.write(encoded(np.zeros(0), 48000))
        blocks, count = mono_blocks(open_live(pipe, Reading()), RATE, None, live=True), 0
        for sent in range(1, 50):
            microphone.write(SHORTS[:960].tobytes())  # 20 ms
            count += len(next(blocks))
            assert 0 <= 0.02 * sent - count / RATE < 0.015


@pytest.mark.parametrize(
    "rates", [(16000, 8000), (44100, 8000), (11025, 16000), (8000, 16000), (8001, 8000)]
)
def test_live_resampling_equals_that_of_the_whole(rates):
    rng = np.random.default_rng(0)
    samples = np.r_[0, rng.standard_normal(3 * rates[0])].astype("f")
    mono = Mono(rates[0], 1, rates[1], None, live=True)
    blocks = np.split(samples[:, None], np.sort([1, *rng.integers(1, len(samples), 200)]))
    found = np.concatenate([*map(mono.feed, blocks), mono.finish()])
    np.testing.assert_allclose(found, soxr.resample(samples, *rates), atol=2e-4)
