"""Every stage and feature on the encoder's frames, with a very small corpus."""

import os
import subprocess
import sys

import numpy as np
import pytest
from helpers import DEMO, RATE, data_dir, demo_rows, fails, out, result, run, save, spoken, table
from safetensors.numpy import save_file

import digitkern
from digitkern.corpus.weights import fetch_encoder

ENCODER = "--encoder", "whisper-tiny"


@pytest.fixture(scope="module")
def tiny():
    try:
        return fetch_encoder("whisper-tiny")
    except digitkern.UserError as error:
        pytest.skip(f"Whisper tiny's weights cannot be had: {error}")


@pytest.fixture(scope="module")
def work(tiny, tmp_path_factory):
    """Three words. Tests must not change these files."""
    work = tmp_path_factory.mktemp("encoder")
    data_dir(work / "train", demo_rows(range(3), ("m1", "f1", "m2"), range(2)))
    data_dir(work / "test", demo_rows(range(3), ["m3"]))
    data_dir(work / "few", demo_rows(range(2), ("m1", "m2"), [0]))
    run("train", *ENCODER, "train", "model.h5", cwd=work)
    run("featurize", *ENCODER, "test", "test.feats.h5", cwd=work)
    return work


@pytest.fixture(scope="module")
def recognizer(work):
    return digitkern.load(work / "model.h5")


def weights_folder(folder, arrays):
    folder.mkdir()
    named = {f"model.encoder.{name}": np.ascontiguousarray(a) for name, a in arrays.items()}
    save_file(named, folder / "model.safetensors")
    return folder


def test_the_stages_and_their_shards_need_no_other_option(work, tmp_path):
    for shard in 1, 2:
        run(
            "featurize", *ENCODER, "--shard", f"{shard}/2", work / "train", tmp_path / f"{shard}.h5"
        )
    for line in (
        "train-gmm 1.h5 2.h5 gmm.h5",
        "fisher-embed gmm.h5 1.h5 2.h5 emb.h5",
        "train-svm --other-sounds 0 emb.h5 model.h5",  # only to save time
    ):
        run(*line.split(), cwd=tmp_path)
    assert result("evaluate", tmp_path / "model.h5", work / "test.feats.h5")["correct"] >= 8


def test_crossval_and_its_report(work, tmp_path):
    quick = "--no-splice", "--other-sounds", 0
    report = tmp_path / "report.html"
    scores = result("crossval", *ENCODER, *quick, "--report", report, work / "train")
    assert scores["total"] == 18 and scores["correct"] >= 15
    assert "whisper" in report.read_text()


def test_strings(work, tmp_path):
    paths = [
        save(tmp_path / f"{pause}.wav", np.pad(spoken([2, 0, 0, 1], "m3", pause)[0], RATE // 4))
        for pause in (0.4, 0.03)
    ]
    answers = table(out("recognize", "--sequence", work / "model.h5", *paths))
    assert list(answers.values()) == ["2 0 0 1"] * 2


def test_adaptation(work, tmp_path):
    rows = [(*row[:3], "one") for row in demo_rows(range(3), ("m3", "m4"), range(2))]
    scores = result("evaluate", "--adapt", work / "model.h5", data_dir(tmp_path / "d", rows))
    assert scores["adapted"] and scores["correct"] >= 11


def test_a_foreign_word_is_rejected_until_it_is_enrolled(work, tmp_path):
    paths = [DEMO / f"{digit}_m1_2.flac" for digit in (6, 1)]

    def heard(model):
        return list(table(out("recognize", "--reject", model, *paths)).values())

    assert heard(work / "model.h5") == ["<unk>", "1"]
    takes = data_dir(tmp_path / "takes", demo_rows([1, 6], ["m1"], range(2)))
    run("enrol", work / "model.h5", takes, tmp_path / "mine.h5")
    assert heard(tmp_path / "mine.h5") == ["6", "1"]
    mine = digitkern.load(tmp_path / "mine.h5")
    assert mine.recognize(spoken([6, 2, 6], "m1", 0.05)[0], RATE, sequence=True).text == "6 2 6"


def test_recognition_needs_only_the_model(work, tmp_path):
    done = subprocess.run(
        [
            sys.executable,
            "-X",
            "importtime",
            "-m",
            "digitkern",
            "recognize",
            work / "model.h5",
            DEMO / "1_m3_0.flac",
        ],
        env={**os.environ, "HF_HUB_OFFLINE": "1", "HF_HOME": tmp_path, "HF_HUB_CACHE": tmp_path},
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout.split()[-1] == "1"
    imported = {line.split()[-1].split(".")[0] for line in done.stderr.splitlines()}
    assert "numpy" in imported and not imported & {"huggingface_hub", "scipy", "safetensors"}


def test_the_same_weights_from_a_folder_are_accepted_and_its_path_is_not_kept(tiny, work, tmp_path):
    folder, features = weights_folder(tmp_path / "my-secret", tiny.arrays), tmp_path / "f.h5"
    run("featurize", "--encoder", folder, work / "few", features)
    assert result("evaluate", work / "model.h5", features)["correct"] == 4
    model = digitkern.train(work / "few", encoder=str(folder), splice=False, other_sounds=0)
    model.save(tmp_path / "m.h5")
    for path in features, tmp_path / "m.h5":
        assert b"my-secret" not in path.read_bytes()
    assert str(DEMO).encode() not in (tmp_path / "m.h5").read_bytes()


def test_files_from_other_weights_are_refused_by_name(tiny, work, tmp_path):
    altered = {**tiny.arrays, "conv1.bias": tiny.arrays["conv1.bias"] * 2}
    folder = weights_folder(tmp_path / "tuned", altered)
    run("featurize", "--encoder", folder, work / "few", tmp_path / "other.h5")
    message = fails("evaluate", work / "model.h5", tmp_path / "other.h5")
    assert all(part in message for part in ("model.h5", "other.h5", "weights differ"))


def test_an_answer_does_not_depend_on_its_batch(recognizer):
    paths = [DEMO / f"{digit}_f2_{take}.flac" for digit in range(3) for take in range(2)]
    together = recognizer.recognize_all(paths)
    assert [answer.text for answer in together] == list("001122")
    for path, answer in zip(paths, together, strict=True):
        assert recognizer.recognize(path).words == answer.words
