import contextlib
import random
import socket
import struct

import av
import numpy as np
import pytest
import soxr
from helpers import RATE, fails, out, run, save, word

from digitkern.base.errors import BadRecording
from digitkern.corpus.audio import Reading, read_samples

SNDFILE = [
    *(
        ("WAV", kind)
        for kind in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW")
    ),
    ("WAVEX", "PCM_24"),
    ("RF64", "PCM_16"),
    ("FLAC", "PCM_16"),
    ("NIST", "PCM_16"),
    ("MP3", "MPEG_LAYER_III"),
    ("OGG", "VORBIS"),
    ("OGG", "OPUS"),
]
PHONES = [("mp4", "aac"), ("adts", "aac"), ("webm", "libopus")]


def encode(path, form, kind, samples):
    if (form, kind) in SNDFILE:
        return save(path, soxr.resample(samples, RATE, 16000), 16000, format=form, subtype=kind)
    with av.open(str(path), "w", format=form) as container:
        track = container.add_stream(kind, rate=48000, layout="mono")
        frame = av.AudioFrame.from_ndarray(
            soxr.resample(samples, RATE, 48000).astype("f")[None], "flt", "mono"
        )
        frame.sample_rate = 48000
        container.mux([*track.encode(frame), *track.encode(None)])
    return path


def read(path):
    return read_samples(str(path), RATE, Reading(), 120)


def test_every_format_is_known_by_its_content_and_decodes_quietly(model, tmp_path):
    endings = [".raw", ".mp3", ".wav", ""] * 5
    paths = [
        encode(tmp_path / f"{form}-{kind}{ending}", form, kind, word(7))
        for (form, kind), ending in zip(SNDFILE + PHONES, endings, strict=False)
    ]
    done = run("recognize", model, *paths)
    assert (done.stdout, done.stderr) == ("".join(f"{path}\t7\n" for path in paths), "")


@pytest.mark.parametrize(("form", "kind"), SNDFILE + PHONES)
def test_a_truncated_file_is_named_as_such(form, kind, tmp_path, capfd):
    path = encode(tmp_path / "a", form, kind, np.tile(word(), 5))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(BadRecording, match="truncated"):
        read(path)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("length", [0, 0xFFFFFFFF, 0x7FFFF000])
def test_a_streaming_wav_header_means_to_the_end(length, model, tmp_path):
    whole = save(tmp_path / "a.wav", word(5)).read_bytes()
    field = struct.pack("<I", length)
    (tmp_path / "b.wav").write_bytes(
        streamed := whole[:4] + field + whole[8:40] + field + whole[44:]
    )
    np.testing.assert_array_equal(read(tmp_path / "b.wav"), read(tmp_path / "a.wav"))
    assert out("recognize", model, "-", input=streamed) == b"-\t5\n"


def test_a_variable_rate_mp3_that_states_no_length_is_read_to_its_end(tmp_path):
    burst = 0.3 * np.random.default_rng(0).standard_normal(2000)  # makes the first frames large
    samples = np.concatenate([burst, np.zeros(2 * RATE), word()])
    whole = save(
        tmp_path / "a.mp3", samples, bitrate_mode="VARIABLE", compression_level=0.3
    ).read_bytes()
    (tmp_path / "b.mp3").write_bytes(whole[whole.index(whole[:2], whole.index(b"Xing")) :])
    assert len(samples) <= len(read(tmp_path / "b.mp3")) < len(samples) + RATE // 2


@pytest.mark.parametrize(("form", "kind"), [PHONES[0], PHONES[2]])
def test_a_tag_in_another_encoding_is_harmless(form, kind, tmp_path):
    path = encode(tmp_path / "a", form, kind, word())
    expected = read(path)
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"L\xe9vf"))
    np.testing.assert_array_equal(read(path), expected)


@pytest.mark.parametrize(("form", "kind"), SNDFILE + PHONES)
def test_random_damage_gives_samples_or_our_error(form, kind, tmp_path):
    whole, rng = encode(tmp_path / "a", form, kind, word()).read_bytes(), random.Random(0)
    for trial in range(40):
        damaged = bytearray(whole)
        damaged[rng.randrange(120 if trial % 2 else len(whole))] = rng.randrange(256)
        (tmp_path / "b").write_bytes(damaged)
        with contextlib.suppress(BadRecording):
            assert np.isfinite(read(tmp_path / "b")).all()


def test_bad_files_are_named_with_the_cause(model, tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "text.au").write_text("not a sound\n" * 999)
    (tmp_path / "folder").mkdir()
    causes = {
        tmp_path / "empty": "empty",
        tmp_path / "text.au": "not audio",
        tmp_path / "folder": "directory",
        tmp_path / "absent": "No such file",
        save(tmp_path / "header.wav", np.zeros(0)): "only a header",
        save(tmp_path / "one.wav", np.ones(1)): "too short",
        save(tmp_path / "nan.wav", np.append(word(), np.nan), subtype="FLOAT"): "NaN",
        save(tmp_path / "long.flac", np.zeros(121 * RATE)): "limit is 120 s",
        save(tmp_path / "slow.wav", word(), 1): "rate is 1 Hz",
        save(tmp_path / "wide.wav", np.zeros((800, 65))): "65 channels",
    }
    lines = fails("recognize", model, *causes).splitlines()
    for line, (path, cause) in zip(lines, causes.items(), strict=True):
        assert str(path) in line and cause in line


def test_a_playlist_opens_neither_a_file_nor_an_address(model, tmp_path):
    save(tmp_path / "other.wav", word())
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.wav"
        (tmp_path / "a.m4a").write_text("ffconcat version 1.0\nfile other.wav\n")
        (tmp_path / "b.m3u8").write_text(
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n"
        )
        assert out("recognize", model, "a.m4a", "b.m3u8", address, cwd=tmp_path, status=1) == ""
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_channels_are_mixed_or_picked(model, tmp_path):
    left, right = (np.pad(word(label), (0, RATE))[:RATE] for label in (2, 8))
    two = save(tmp_path / "two.wav", np.column_stack([left, right]))
    assert [out("recognize", "--channel", c, model, two)[-2] for c in (0, 1)] == ["2", "8"]
    assert "channels are 0 to 1" in fails("recognize", "--channel", 2, model, two)
    opposed = save(tmp_path / "opposed.wav", np.column_stack([left, -left]))
    np.testing.assert_allclose(np.abs(read(opposed)), np.abs(left), atol=1e-4)


def test_other_projects_sample_files_decode(corpora):
    seconds = {
        "lhotse/mono_c0.opus": 0.5,
        "lhotse/stereo.mp3": 1,
        "lhotse/stereo.opus": 1,
        "lhotse/stereo.sph": 1,
        "lhotse/stereo.wav": 1,
        "pydub/bach.ogg": 3.05,
        "pydub/format_test.m4a": 9.25,
        "pydub/wrong_extension.aac": 9.25,
        "pydub/test1-8bit.wav": 10,
        "pydub/test5.webm": 1.5,
        "scipy/test-44100Hz-le-1ch-4bytes-rf64.wav": 0.1,
        "scipy/test-44100Hz-2ch-32bit-float-be.wav": 0.01,
        "scipy/test-48000Hz-2ch-64bit-float-le-wavex.wav": 0.01,
    }
    if not (formats := corpora.parent / "formats").is_dir():
        pytest.skip("there is no `formats` folder beside DIGITKERN_CORPORA")
    found = {name: len(read(formats / name)) / RATE for name in seconds}
    assert found == pytest.approx(seconds, rel=0.15)
