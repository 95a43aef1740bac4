"""Channels are mixed if they hear the same speech, and refused if they hold different speech."""

import io
import sys

import numpy as np
import pytest
import soxr
from helpers import RATE, fails, save, spoken
from scipy.signal import butter, fftconvolve, lfilter

from digitkern.base.errors import BadRecording
from digitkern.corpus import audio
from digitkern.corpus.mono import Mono, mono_blocks

PIN, AGENT = spoken([4, 0, 7, 1])[0], spoken([2, 5, 8], "f1")[0]
FIRST, SECOND = np.r_[AGENT, 0 * PIN], np.r_[0 * AGENT, PIN]


def noise(seed, level, size=None):
    return level * np.random.default_rng(seed).standard_normal(size or len(PIN))


def in_room(seed):
    echo = noise(seed, 0.06, RATE // 2) * np.geomspace(1, 1e-3, RATE // 2)
    return fftconvolve(PIN, np.r_[1, echo])[: len(PIN)]


SAME = {
    "copy": (PIN, PIN),
    "opposite polarity": (PIN, -PIN),
    "delay, gain and noise": (PIN + noise(1, 0.003), 0.1 * np.roll(PIN, 300) + noise(2, 0.003)),
    "two places in a room": (in_room(1), in_room(2)),
    "colour": [lfilter(*butter(2, 1000, kind, fs=RATE), PIN) for kind in ("low", "high")],
    "silence": (PIN, 0 * PIN),
    "loud hiss": (PIN, noise(1, 0.1)),
    "a click": (PIN, noise(1, 0.001) + 0.9 * (np.arange(len(PIN)) // 40 == 20)),
}
DIFFERENT = {
    "in turn": (FIRST, SECOND),
    "a quiet caller": (FIRST, SECOND / 20),
    "line echo": (FIRST + np.roll(SECOND, 300) / 15, SECOND + np.roll(FIRST, 300) / 15),
    "at once": (PIN, np.r_[np.zeros(1000), AGENT, PIN * 0][: len(PIN)]),
    "minutes apart": [np.insert(x, len(AGENT), np.zeros(100 * RATE)) for x in (FIRST, SECOND)],
    "among four": (0 * FIRST, FIRST, FIRST, SECOND),
}


def mixed(channels, rate):
    samples = soxr.resample(np.column_stack(channels), RATE, rate)
    return np.concatenate(
        list(mono_blocks(audio.from_array(samples, rate, audio.Reading(), 200), RATE, None))
    )


@pytest.mark.parametrize("rate", [8000, 44100])
@pytest.mark.parametrize("kind", SAME)
def test_the_same_speech_is_mixed(kind, rate):
    left, right = SAME[kind]
    sign = -1 if np.corrcoef(left, right + noise(0, 1e-9))[0, 1] < -0.5 else 1
    found = mixed(SAME[kind], rate)[: len(left) - 1]
    assert abs(np.corrcoef(found, (left + sign * right)[: len(found)])[0, 1]) > 0.95


@pytest.mark.parametrize("rate", [8000, 44100])
@pytest.mark.parametrize("kind", DIFFERENT)
def test_different_speech_is_refused(kind, rate):
    with pytest.raises(BadRecording, match=r"--channel N .* --channel all"):
        mixed(DIFFERENT[kind], rate)


def test_a_call_is_not_answered_as_one_string(model, tmp_path):
    call = save(tmp_path / "call.wav", np.column_stack([FIRST, SECOND]))
    assert "different speech" in fails("recognize", "--sequence", model, call)


def fed_live(channels):
    mono, samples = Mono(RATE, 2, RATE, None, live=True), np.column_stack(channels).astype("f")
    return np.concatenate([mono.feed(samples[i : i + 160]) for i in range(0, len(samples), 160)])


def test_live_channels_are_judged_as_they_come():
    assert all(len(fed_live(channels)) == len(PIN) for channels in SAME.values())
    assert abs(np.corrcoef(fed_live((PIN, noise(1, 1e-3) - PIN)), PIN)[0, 1]) > 0.99
    with pytest.raises(BadRecording, match="different speech"):
        fed_live((FIRST, SECOND))


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.ogg"])
@pytest.mark.parametrize("piped", [False, True])
def test_each_channel_is_read_from_one_opening(name, piped, tmp_path, monkeypatch):
    path, reading = save(tmp_path / name, np.column_stack([FIRST, SECOND])), audio.Reading()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    each = audio.each_channel(audio.STANDARD_INPUT if piped else str(path), reading, 120)
    found = [np.concatenate(list(mono_blocks(stream, RATE, n))) for n, stream in each]
    wanted = [audio.read_samples(str(path), RATE, audio.Reading(channel=n), 120) for n in (0, 1)]
    np.testing.assert_array_equal(found, wanted)
