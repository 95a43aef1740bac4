"""Whole recordings are read whole, in every form that recorders give them; cut ones are refused."""

import contextlib
import struct
import subprocess

import numpy as np
import pytest
import soundfile
from helpers import RATE, fails, out, program, save, spoken, word

from digitkern.base.errors import BadRecording
from digitkern.corpus.audio import Reading, read_samples
from digitkern.corpus.extensions import READABLE

SPEECH = spoken([4, 0, 7, 1])[0]
FORMATS = {
    "vbr.mp3": "-ar 44100 -q:a 4",
    "bare.mp3": "-ar 16000 -id3v2_version 0 -write_xing 0",
    "old-tag.mp3": "-ar 22050 -id3v2_version 0 -write_id3v1 1 -metadata title=a",
    "a.mp2": "-ar 32000",
    "a.ogg": "",
    "a.opus": "",
    "a.spx": "",
    "flac.oga": "",
    "a.flac": "",
    "a.webm": "",
    "a.m4a": "-ar 44100 -movflags faststart",
    "fragments.m4a": "-movflags empty_moov -frag_duration 500000",
    "eight.m4a": "-ar 16000 -ac 8",
    "alac.m4a": "-c:a alac",
    "alac.caf": "-c:a alac",
    "a.aac": "-write_id3v2 1",
    "a.wma": "-ar 44100",
    "a.wv": "",
    "a.ac3": "-ar 48000",
    "a.wav": "",
    "g722.wav": "-ar 16000 -c:a g722",
    "g726.wav": "-c:a g726",
    "gsm.wav": "-c:a gsm_ms",
    "adpcm.wav": "-c:a adpcm_ima_wav",
    "mp3.wav": "-c:a mp3",
    "a.aiff": "",
    "a.au": "",
    "a.caf": "",
    "a.w64": "",
    "a.ulaw": "-f mulaw",
    "a.ALAW": "-f alaw",
    "a.sln": "-f s16le",
    "a.sln16": "-f s16le -ar 16000",
    "a.gsm": "",
    "a.g722": "-ar 16000",
}


def read(path, **reading):
    return read_samples(str(path), RATE, Reading(**reading), 120)


def ffmpeg(*arguments):
    command = [program("ffmpeg"), "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


@pytest.fixture(scope="module")
def encoded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    outputs = [each for name, line in FORMATS.items() for each in (*line.split(), folder / name)]
    ffmpeg("-i", save(folder / "source.wav", SPEECH), *outputs)
    return folder


def assert_is_speech(samples):
    """It is SPEECH, with no gap, up to a codec's delay and padding."""
    assert -0.1 < (len(samples) - len(SPEECH)) / RATE < 0.35
    found, wanted = (np.convolve(x**2, np.hanning(400)) ** 0.5 for x in (samples, SPEECH))
    found = np.pad(found, RATE // 4)
    shifts = (found[at : at + len(wanted)] for at in range(0, len(found) - len(wanted), 20))
    assert max(np.corrcoef(each, wanted)[0, 1] for each in shifts) > 0.98


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_is_read_whole_and_in_silence(name, encoded, capfd):
    assert_is_speech(read(encoded / name))
    assert capfd.readouterr() == ("", "")
    assert (encoded / name).suffix.lower() in READABLE


JOINABLE = (
    "vbr.mp3 bare.mp3 old-tag.mp3 a.ogg a.opus a.flac a.webm a.m4a a.aac a.wma a.wav mp3.wav "
    "a.aiff a.au a.caf"
)


@pytest.mark.parametrize(
    "names",
    [
        *([name] * 3 for name in JOINABLE.split()),
        ["vbr.mp3", "bare.mp3", "old-tag.mp3"],
        ["bare.mp3", "vbr.mp3"],
        ["a.ogg", "a.opus", "a.ogg"],
        ["a.m4a", "eight.m4a"],
        ["a.wav", "g722.wav"],
    ],
    ids="+".join,
)
def test_joined_files_are_read_to_the_end(names, encoded, tmp_path, capfd):
    (path := tmp_path / names[0]).write_bytes(b"".join((encoded / n).read_bytes() for n in names))
    for part in np.array_split(read(path), len(names)):
        assert_is_speech(part)
    assert capfd.readouterr() == ("", "")


STATING_LENGTH = (
    "vbr.mp3 a.ogg a.opus a.flac a.webm a.m4a alac.m4a alac.caf a.wma a.wv a.wav "
    "g722.wav mp3.wav a.aiff a.au a.caf a.w64"
)


@pytest.mark.parametrize("name", STATING_LENGTH.split())
@pytest.mark.parametrize("share", [0.5, 0.85])
def test_a_file_that_was_cut_off_is_refused(name, share, encoded, tmp_path):
    whole = (encoded / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(BadRecording, match="truncated"):
        read(tmp_path / name)


def test_a_damaged_ogg_page_is_not_passed_over(encoded, tmp_path):
    damaged = bytearray((encoded / "a.opus").read_bytes())
    damaged[len(damaged) // 2] ^= 1
    (tmp_path / "a.opus").write_bytes(damaged)
    with pytest.raises(BadRecording, match="damaged"):
        read(tmp_path / "a.opus")


@pytest.mark.parametrize(
    "line",
    [
        *(f"-f {form}" for form in ("wav", "flac", "mp3", "webm", "aiff", "au", "caf", "w64")),
        "-f wav -rf64 always",
        "-f wav -c:a g726",
        "-f asf -ar 44100",
    ],
)
def test_a_file_written_to_a_pipe_is_read_whole(line, encoded, tmp_path):
    (tmp_path / "a").write_bytes(ffmpeg("-i", encoded / "source.wav", *line.split(), "-"))
    assert_is_speech(read(tmp_path / "a"))


@pytest.mark.parametrize("name", ["a.webm", "a.opus", "a.m4a"])
def test_a_file_whose_time_starts_late_is_read_whole(name, encoded, tmp_path):
    ffmpeg("-i", encoded / name, "-c", "copy", "-output_ts_offset", 500, tmp_path / name)
    assert_is_speech(read(tmp_path / name))


def test_amr_keeps_the_pauses_that_it_does_not_encode(tmp_path):
    speech, described_pause, pause = b"\4" + bytes(range(12)), b"\x44" + bytes(5), b"\x7c"
    (tmp_path / "a").write_bytes(
        b"#!AMR\n" + 9 * speech + described_pause + 30 * pause + 10 * speech
    )
    samples = read(tmp_path / "a")
    assert len(samples) == RATE and samples[-160:].any() and not samples[1440:6400].any()


@pytest.mark.parametrize("name", ["alac.caf", "a.m4a", "a.webm", "a.wma", "a.w64", "g722.wav"])
def test_a_damaged_header_prints_nothing(name, encoded, tmp_path, capfd):
    whole = (encoded / name).read_bytes()
    for place in range(8, 100):
        (tmp_path / name).write_bytes(whole[:place] + b"\x7f" + whole[place + 1 :])
        with contextlib.suppress(BadRecording):
            assert np.isfinite(read(tmp_path / name)).all()
    assert capfd.readouterr() == ("", "")


def test_a_film_whose_picture_outlasts_its_sound(encoded, tmp_path):
    picture = ["-f", "lavfi", "-i", "color=size=16x16:rate=2:duration=9", "-c:v", "mpeg4"]
    ffmpeg("-i", encoded / "source.wav", *picture, tmp_path / "a.mp4")
    assert_is_speech(read(tmp_path / "a.mp4"))


@pytest.mark.parametrize("name", ["bare.mp3", "a.flac"])
@pytest.mark.parametrize("padding", [0, 3000])
def test_a_padded_tag_changes_nothing(name, padding, encoded, tmp_path):
    tag = b"ID3\4\0\0\0\0\0\x10" + bytes(16 + padding)
    (tmp_path / "a").write_bytes(tag + (encoded / name).read_bytes())
    np.testing.assert_allclose(read(tmp_path / "a"), read(encoded / name), atol=1e-6)


def test_a_long_variable_rate_mp3_has_no_dropout(tmp_path):
    noise = 0.1 * np.random.default_rng(0).standard_normal(70 * RATE)
    ffmpeg("-i", save(tmp_path / "a.wav", noise), "-q:a", 4, tmp_path / "a.mp3")
    assert read(tmp_path / "a.mp3").reshape(-1, 160).std(axis=1).min() > 0.05


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "ALAW"])
@pytest.mark.parametrize("form", ["WAV", "RIFX", "WAVEX", "RF64"])
def test_wav_samples_equal_libsndfiles(form, subtype, tmp_path):
    options = {"format": "WAV", "endian": "BIG"} if form == "RIFX" else {"format": form}
    three = np.column_stack([word(), -word() / 2, word() / 3])
    path = save(tmp_path / "a", three, subtype=subtype, **options)
    np.testing.assert_array_equal(
        read(path, channel=1), soundfile.read(path, dtype="float32")[0][:, 1]
    )


@pytest.mark.parametrize("after", [b"", b"LIST\4\0\0\0INFO"])
@pytest.mark.parametrize(
    "lengths",
    [
        lambda n: (n + 36, n),
        lambda n: (n + 36, n // 4 * 2),
        lambda n: (n // 2 + 36, n // 2),
        lambda n: (36, 0),
        lambda n: (n + 36, n + 44),
        lambda n: (n + 80, n + 44),
        lambda n: (2**32 - 1, 2**32 - 1),
    ],
)
def test_wrong_wav_lengths_lose_and_add_nothing(lengths, after, tmp_path):
    whole = save(tmp_path / "a.wav", SPEECH).read_bytes()
    riff, data = (struct.pack("<I", n) for n in lengths(len(whole) - 44))
    (tmp_path / "b.wav").write_bytes(b"RIFF" + riff + whole[8:40] + data + whole[44:] + after)
    np.testing.assert_array_equal(read(tmp_path / "b.wav"), read(tmp_path / "a.wav"))


def test_a_header_counts_for_more_than_a_telephone_name(tmp_path):
    path = save(tmp_path / "a.ulaw", SPEECH, format="WAV")
    np.testing.assert_allclose(read(path), SPEECH, atol=1e-4)
    (tmp_path / "a.gsm").write_text("not a sound\n" * 999)
    with pytest.raises(BadRecording, match="not audio"):
        read(tmp_path / "a.gsm")


@pytest.mark.parametrize("encoding", ["s16le", "s16be", "s24le", "s32le", "f32le", "u8", "mulaw"])
def test_raw_samples_are_read_given_their_rate(encoding, encoded, tmp_path):
    path = tmp_path / "a.raw"
    ffmpeg("-i", encoded / "source.wav", "-af", "pan=2c|c0=c0|c1=c0", "-f", encoding, path)
    samples = read(path, raw_rate=RATE, raw_encoding=encoding, raw_channels=2)
    np.testing.assert_allclose(samples, SPEECH, atol=0.02)
    with pytest.raises(BadRecording, match="--raw-rate"):
        read(path)


def test_raw_samples_on_standard_input_need_their_rate(model):
    for first in (b"", b"\xff\xff", b"\xff\xfb\x90\x00", b"\xff\xf1"):
        raw = first + (word() * 32767).astype("<i2").tobytes()
        assert b"--raw-rate" in fails("recognize", model, "-", input=raw)


def test_files_as_real_recorders_write_them(corpora, fsdd):
    if not (cases := corpora.parent / "cases/audio").is_dir():
        pytest.skip("there is no `cases` folder beside DIGITKERN_CORPORA")
    rows = [line.split("\t") for line in (cases / "expected.tsv").read_text().splitlines()[1:]]
    wanted = {name: words for name, words, _ in rows if not name.startswith(("beep", "clatter"))}
    lines = out("recognize", "--sequence", fsdd / "model.h5", *wanted, cwd=cases).splitlines()
    assert dict(line.split("\t") for line in lines) == wanted
