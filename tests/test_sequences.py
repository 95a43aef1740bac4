import subprocess
import sys

import numpy as np
import pytest
from helpers import DIGITKERN, RATE, data_dir, fails, out, result, run, save, spoken, word

PIN = [6, 8, 0, 6, 6, 2]
# A child's peak starts from its parent's size, so a small process has to stand between.
PEAK_MEMORY = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def test_words_are_found_among_clicks_and_breaths_with_their_times(model, tmp_path):
    samples, middles = spoken(PIN, pause=0.9)
    rng = np.random.default_rng(1)
    samples[3000:3030] += 0.9 * rng.standard_normal(30)
    samples[-4500:-2100] += 0.03 * rng.standard_normal(2400) * np.hanning(2400)
    path = save(tmp_path / "pin.wav", samples, subtype="FLOAT")
    assert out("recognize", "--sequence", model, path) == f"{path}\t6 8 0 6 6 2\n"
    for line, label, middle in zip(
        out("recognize", "--ctm", model, path).splitlines(), PIN, middles, strict=True
    ):
        _, channel, start, duration, heard, confidence = line.split()
        assert (channel, heard) == ("1", str(label)) and 0.5 < float(confidence) <= 1
        assert float(start) + float(duration) / 2 == pytest.approx(middle, abs=0.12)


@pytest.mark.parametrize("loud", [[0], [2], [1, 5]])
def test_a_shout_does_not_hide_the_words_around_it(model, tmp_path, loud):
    words = [word(digit, "m1", 0) * (1 if at in loud else 0.04) for at, digit in enumerate(PIN)]
    samples = np.concatenate([np.pad(each, RATE // 5) for each in words])
    samples += 1e-5 * np.random.default_rng(0).standard_normal(len(samples))
    path = save(tmp_path / "pin.wav", samples, subtype="FLOAT")
    assert result("recognize", "--sequence", model, path)["label"] == "6 8 0 6 6 2"


def test_a_faint_voice_behind_the_caller_is_passed_over(model, tmp_path):
    caller, other = spoken([1, 9, 4, 4], pause=0.5)[0], spoken([3, 3, 5, 7, 8], pause=0.5)[0]
    path = save(tmp_path / "a.wav", np.append(caller, 0.01 * other), subtype="FLOAT")
    assert result("recognize", "--sequence", model, path)["label"] == "1 9 4 4"


def test_an_expected_length_never_drops_or_invents_a_word(model, tmp_path):
    path = save(tmp_path / "a.wav", spoken([1, 9, 4])[0])
    assert result("recognize", "--num-words", "3-5", model, path)["label"] == "1 9 4"
    for count in (2, 4):
        found = result("recognize", "--num-words", count, model, path)
        assert (found["label"], found["heard"]) == ("<unk>", "1 9 4")


def test_silence_is_no_words_and_a_string_is_not_one_word(model, tmp_path):
    silent, hiss = save(tmp_path / "a.wav", np.zeros(RATE)), save(tmp_path / "b.wav", spoken([])[0])
    assert out("recognize", "--sequence", model, silent, hiss) == f"{silent}\t\n{hiss}\t\n"
    done = run("recognize", model, save(tmp_path / "c.wav", spoken([1, 9])[0]))
    assert done.stdout.endswith("\t<unk>\n") and "--sequence" in done.stderr


def test_evaluate_counts_each_kind_of_error(model, tmp_path):
    path = save(tmp_path / "a.wav", spoken([1, 2, 3])[0])
    texts = ["1 2 3", "1 3", "1 2 3 4 5", "1 7 3"]
    folder = data_dir(tmp_path / "d", [(key, path, text, "s") for key, text in enumerate(texts)])
    assert out("evaluate", model, folder).startswith(
        "%WER 30.77 [ 4 / 13, 1 ins, 2 del, 1 sub ]\n%SER 75.00"
    )


def test_a_long_recording_is_right_throughout_in_flat_memory(model, tmp_path):
    samples, peaks = spoken(PIN)[0], []
    for repeats in (45, 900):  # three minutes, which fill the batches, and an hour
        path = save(tmp_path / "long.flac", np.tile(samples, repeats))
        line = [
            sys.executable,
            "-c",
            PEAK_MEMORY,
            DIGITKERN,
            "recognize",
            "--sequence",
            model,
            path,
        ]
        _, *labels, peak = subprocess.check_output(line).split()
        assert list(map(int, labels)) == PIN * repeats
        peaks.append(int(peak))
    assert peaks[1] < 1.3 * peaks[0]


def test_segment_makes_training_data_and_names_a_wrong_count(tmp_path):
    rows = [
        (
            f"take-{speaker}",
            save(tmp_path / f"{speaker}.wav", spoken(PIN, speaker)[0]),
            "6 8 0 6 6 2",
            speaker,
        )
        for speaker in ("m1", "f1")
    ]
    wrong = [("short", rows[0][1], "6 8 0 6 6", "m1"), ("long", rows[0][1], "6 8 0 6 6 2 2", "m1")]
    folder = data_dir(tmp_path / "d", rows + wrong)
    message = fails("segment", folder, tmp_path / "words")
    assert (
        "short" in message
        and "has 5 words, but 6 were found" in message
        and "has 7 words" in message
    )
    assert not (tmp_path / "words").exists()
    run("segment", "--skip-bad", folder, tmp_path / "words")
    segments = [line.split() for line in (tmp_path / "words/segments").read_text().splitlines()]
    assert len(segments) == 12
    for (_, _, start, end), middle in zip(segments[6:], spoken(PIN)[1], strict=True):
        assert float(start) < middle < float(end) < float(start) + 0.9
    run("train", tmp_path / "words", tmp_path / "m.h5")
    test = save(tmp_path / "test.wav", spoken([2, 0, 8], "m2")[0])
    assert result("recognize", "--sequence", tmp_path / "m.h5", test)["label"] == "2 0 8"
