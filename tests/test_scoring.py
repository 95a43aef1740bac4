import csv
import functools
import io
import random
import subprocess
import tracemalloc

import numpy as np
import pytest
import scipy.stats
from helpers import fails, out, program, result

from digitkern.data.index import Item
from digitkern.data.training_set import TrainingSet
from digitkern.scoring import statistics, text
from digitkern.scoring.answers import Answer, Word
from digitkern.scoring.evaluation import Evaluation, Protocol
from digitkern.scoring.wer import Errors, align, edit_counts


def sentence(rng):
    return tuple(rng.choices("abc", k=rng.randrange(7)))


def test_edit_counts_are_a_shortest_edit():
    @functools.cache
    def distance(a, b):
        if not a or not b:
            return len(a) + len(b)
        return min(
            distance(a[1:], b) + 1, distance(a, b[1:]) + 1, distance(a[1:], b[1:]) + (a[0] != b[0])
        )

    rng = random.Random(0)
    for _ in range(500):
        said, heard = sentence(rng), sentence(rng)
        insertions, deletions, substitutions = edit_counts(said, heard)
        assert insertions + deletions + substitutions == distance(said, heard)
        assert insertions - deletions == len(heard) - len(said)
        pairs = align(said, heard)
        assert tuple(a for a, _ in pairs if a) == said and tuple(b for _, b in pairs if b) == heard


def test_rates_are_rounded_as_compute_wer_rounds_them():
    assert Errors(160, 0, 0, 23, 160, 23).lines()[:2] == [
        "%WER 14.38 [ 23 / 160, 0 ins, 0 del, 23 sub ]",
        "%SER 14.38 [ 23 / 160 ]",
    ]


@pytest.mark.parametrize("mode", ["all", "present"])
def test_score_agrees_with_compute_wer(mode, tmp_path):
    rng = random.Random(0)
    for name, count in (("ref", 300), ("hyp", 290)):
        (tmp_path / name).write_text(
            "".join(f"u{i:03} {' '.join(sentence(rng))}\n" for i in range(count))
            + f"v {' '.join(rng.choices('abcd', k=10 * count))}\n"
        )
    line = [program("compute-wer"), "--text", f"--mode={mode}", "ark:ref", "ark:hyp"]
    theirs = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert out("score", "--text", "--mode", mode, "ark:ref", "hyp", cwd=tmp_path) == theirs


def test_score_counts_a_missing_answer_and_reads_standard_input(tmp_path):
    (tmp_path / "ref").write_text("a 1 2 3\nb 4\nc 5\n")
    lines = out("score", tmp_path / "ref", "-", input="b 4 4\na 1 9 3\n").splitlines()
    assert lines == [
        "%WER 60.00 [ 3 / 5, 1 ins, 1 del, 1 sub ] [PARTIAL]",
        "%SER 100.00 [ 3 / 3 ]",
        "Scored 3 sentences, 1 not present in hyp.",
    ]
    assert "\n  c" in fails("score", "--mode", "strict", tmp_path / "ref", "-", input="a 1\nb 4\n")


def test_intervals_and_tests_match_scipy():
    for correct, total in ((0, 5), (7, 10), (299, 300), (300, 300)):
        expected = scipy.stats.binomtest(correct, total).proportion_ci(method="wilson")
        assert statistics.wilson_interval(correct, total) == pytest.approx(tuple(expected))
    assert statistics.mcnemar(3, 12) == pytest.approx(scipy.stats.binomtest(3, 15).pvalue)
    assert statistics.mcnemar(0, 0) == 1
    gains = np.array([3, -1, 4, 2, 0, 5])
    expected = scipy.stats.permutation_test([gains], np.sum, permutation_type="samples").pvalue
    assert statistics.sign_flip_test(gains) == pytest.approx(expected)


def test_the_interval_over_speakers_widens_when_one_of_them_fails():
    low, _ = statistics.speaker_interval(np.array([100] * 5 + [40]), np.full(6, 100))
    assert low == pytest.approx(0.7)


def test_measures_of_confidence():
    confidences, correct = np.array([0.95, 0.95, 0.65, 0.65]), np.array([True, True, False, True])
    assert statistics.calibration_error(confidences, correct) == pytest.approx(0.1)
    rejected, error = statistics.error_against_rejection(np.array([4, 3, 1, 2]), correct)
    assert (rejected.tolist(), error.tolist()) == ([0, 0.25, 0.5, 0.75], [0.25, 0, 0, 0])


def test_compare(tmp_path):
    for name, wrong in (("ref", range(0)), ("a", range(10)), ("b", range(9, 11))):
        (tmp_path / name).write_text(
            "".join(f"u{i} {'x' if i in wrong else 'y'}\n" for i in range(50))
        )
    found = result("compare", "ref", "a", "b", cwd=tmp_path)
    assert (found["only_first"], found["only_second"]) == (1, 9)
    assert found["p_value"] == pytest.approx(22 / 1024)
    assert "p = 0.0215, significant" in out("compare", "ref", "a", "b", cwd=tmp_path)


def test_compare_pools_seeds_without_counting_a_recording_twice(tmp_path):
    runs = {"ref": 0, "a1": 10, "a2": 8, "a3": 11, "b1": 3, "b2": 4}
    for name, wrong in runs.items():
        (tmp_path / name).write_text("".join(f"u{i} {'xy'[i >= wrong]}\n" for i in range(50)))
    line = ["compare", "ref", "a1", "a2", "a3", "vs", "b1", "b2"]
    found = result(*line, cwd=tmp_path)
    assert (found["second_correct"], found["only_second"]) == (46.5, 8)
    assert found["p_value"] == 2 / 2**8
    welch = scipy.stats.ttest_ind([40, 42, 39], [47, 46], equal_var=False)
    assert found["seed_p_value"] == pytest.approx(welch.pvalue)
    assert "b1 and 1 more: 93.00% (mean of 2 seeds" in out(*line, cwd=tmp_path)
    assert "vs" in fails("compare", "ref", "a1", "a2", "b1", "b2", cwd=tmp_path, status=2)


def test_the_sign_flip_test_needs_little_memory_for_many_speakers():
    tracemalloc.start()
    p = statistics.sign_flip_test(np.repeat([2, -2], [7560, 7440]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert p == pytest.approx(scipy.stats.binomtest(7560, 15_000).pvalue, abs=0.015)
    assert peak < 10e6


def test_labels_stay_text_and_only_one_line_has_wer():
    answers = [
        Answer(Item(key, label, "ann"), (Word(label, 0.9, score=1.0),), 0.9)
        for key, label in (("=1+1", "@SUM(A1)"), ("b", "POWER"))
    ]
    evaluation = Evaluation(answers, Protocol.of_test(answers, TrainingSet(frozenset(["bob"]))))
    assert text.as_text(evaluation).count("WER") == 1
    rows = list(csv.reader(io.StringIO(text.as_csv(evaluation))))
    assert rows[1][:4] == ["'=1+1", "ann", "'@SUM(A1)", "'@SUM(A1)"]
