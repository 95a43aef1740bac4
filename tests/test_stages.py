"""The commands from recordings to answers, on the synthetic corpus."""

import json
import shutil
import subprocess

import h5py
import numpy as np
import pytest
from helpers import (
    DEMO,
    DIGITKERN,
    RATE,
    data_dir,
    demo_rows,
    fails,
    out,
    result,
    run,
    save,
    table,
    word,
)


def dataset(path, name):
    with h5py.File(path) as file:
        return file[name][()]


def test_embeddings_features_and_audio_give_one_result(demo, model):
    names = ["test.emb.h5", "test.feats.h5", "test"]
    first, *others = results = [result("evaluate", model, demo / name) for name in names]
    assert [found.pop("test") for found in results] == [str(demo / name) for name in names]
    assert others == [first, first]
    assert (first["total"], first["test_speakers"], first["trained_on"]) == (90, "unseen", 0)
    assert first["accuracy"] == first["correct"] / 90 > 0.9
    assert np.trace(first["confusion"]["matrix"]) == first["correct"]
    lines = out("evaluate", model, demo / "test").splitlines()
    errors = 90 - first["correct"]
    assert lines[0] == f"%WER {errors / 0.9:.2f} [ {errors} / 90, 0 ins, 0 del, {errors} sub ]"


@pytest.mark.parametrize("jobs", [1, 3])
def test_train_gives_the_five_stages_model_byte_for_byte(demo, model, tmp_path, jobs):
    run("train", "--no-splice", "--augment", 1, "--nj", jobs, demo / "train", tmp_path / "m.h5")
    assert (tmp_path / "m.h5").read_bytes() == model.read_bytes()


def test_the_seed_changes_the_copies_and_not_the_recordings(small, tmp_path):
    for seed in (0, 1):
        run("featurize", "--augment", 1, "--seed", seed, small, tmp_path / f"{seed}.h5")
    (one, two), end = (
        (dataset(tmp_path / f"{s}.h5", "frames") for s in (0, 1)),
        dataset(tmp_path / "0.h5", "offsets")[1],
    )
    assert np.array_equal(one[:end], two[:end])
    assert not np.array_equal(one[end], two[end])


def test_copies_are_never_scored_and_training_data_is_recognised_as_such(demo, model, tmp_path):
    found = result("evaluate", model, demo / "train.emb.h5")
    assert (found["total"], found["trained_on"], found["test_speakers"]) == (270, 270, "heard")
    renamed = data_dir(
        tmp_path / "d",
        [("x", DEMO / "0_m1_0.flac", 0, "new"), ("y", DEMO / "0_m3_0.flac", 0, "m3")],
    )
    found = result("evaluate", model, renamed)
    assert (found["trained_on"], found["test_speakers"]) == (1, "mixed")


def test_the_model_alone_labels_files_and_standard_input(model, tmp_path):
    shutil.copy(model, tmp_path / "only.h5")
    shutil.copy(DEMO / "7_m3_0.flac", tmp_path / "a b|")
    answers = out(
        "recognize",
        "only.h5",
        "a b|",
        "-",
        "a b|",
        cwd=tmp_path,
        input=(DEMO / "4_f2_0.flac").read_bytes(),
    )
    assert answers == b"a b|\t7\n-\t4\na b|\t7\n"


def test_an_answer_does_not_depend_on_the_batch(demo, model):
    batch = [
        json.loads(line) for line in out("recognize", "--json", model, demo / "test").splitlines()
    ]
    alone = result("recognize", model, table((demo / "test/wav.scp").read_text())[batch[40]["id"]])
    assert {**alone, "id": batch[40]["id"]} == batch[40]


def test_confidences_and_n_best_never_change_a_label(demo, model):
    plain = table(out("recognize", model, demo / "test"))
    for key, rest in table(out("recognize", "--n-best", 10, model, demo / "test.emb.h5")).items():
        labels, shares = rest.split()[::2], list(map(float, rest.split()[1::2]))
        assert labels[0] == plain[key]
        assert shares == sorted(shares, reverse=True)
        assert sum(shares) == pytest.approx(1, abs=1e-3)


def test_a_stream_answers_each_path_before_the_next_arrives(model):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [DIGITKERN, "recognize", "--stream", model], text=True, **pipes
    ) as process:
        for path, label in (
            (DEMO / "5_m1_0.flac", "5"),
            ("missing.wav", ""),
            (DEMO / "8_f1_0.flac", "8"),
        ):
            print(path, file=process.stdin, flush=True)
            assert process.stdout.readline() == f"{path}\t{label}\n"
        assert "missing.wav" in process.communicate()[1]
        assert process.returncode == 1


def test_silence_and_noise_get_no_digit(model, tmp_path):
    rng = np.random.default_rng(0)
    sounds = {
        "zeros": np.zeros(RATE),
        "offset": np.full(RATE, 0.1),
        "hiss": 0.05 * rng.standard_normal(RATE),
    }
    sounds["hum"] = sounds["hiss"] / 20 + 0.1 * np.sin(np.arange(RATE) * 2 * np.pi * 120 / RATE)
    paths = [save(tmp_path / f"{name}.wav", samples) for name, samples in sounds.items()]
    done = run("recognize", model, *paths, DEMO / "1_m1_0.flac", status=1)
    assert done.stdout == f"{paths[2]}\t<unk>\n{paths[3]}\t<unk>\n{DEMO / '1_m1_0.flac'}\t1\n"
    assert all(str(path) in done.stderr for path in paths)
    assert out("recognize", "--reject", model, *paths) == "".join(f"{p}\t<unk>\n" for p in paths)


def test_the_rejection_threshold_can_be_overridden(model):
    path = DEMO / "1_m1_0.flac"
    score = result("recognize", model, path)["score"]
    assert result("recognize", "--reject", model, path)["label"] == "1"
    assert result("recognize", "--reject-threshold", score + 0.01, model, path)["label"] == "<unk>"


def test_steady_tones_can_be_a_vocabulary(tmp_path):
    times = np.arange(RATE) * 2 * np.pi / RATE
    for pitch in (300, 900):
        for take in range(4):
            save(tmp_path / f"tones/{pitch}/{take}.wav", 0.5 * np.sin((pitch + 5 * take) * times))
    run("prepare", "tones", "data", cwd=tmp_path)
    run("train", "data", "m.h5", cwd=tmp_path)
    assert result("evaluate", "m.h5", "data", cwd=tmp_path)["correct"] == 8


def test_labels_are_arbitrary_and_one_take_of_two_is_enough(tmp_path):
    rows = [("a", DEMO / "0_m1_0.flac", "صفر", "s"), ("b", DEMO / "1_m1_0.flac", "1.0", "s")]
    run("train", data_dir(tmp_path / "d", rows), tmp_path / "m.h5")
    paths = [DEMO / "0_m1_1.flac", DEMO / "1_m1_1.flac"]
    assert out("recognize", tmp_path / "m.h5", *paths) == f"{paths[0]}\tصفر\n{paths[1]}\t1.0\n"
    assert "--reject-threshold" in fails("recognize", "--reject", tmp_path / "m.h5", *paths)


def test_adapt_never_opens_the_transcripts_and_leaves_few_recordings_alone(demo, model, tmp_path):
    test = shutil.copytree(demo / "test", tmp_path / "test")
    (test / "text").write_bytes(b"\xff not even text")
    adapted = out("recognize", "--adapt", "--json", model, test)
    assert adapted == out("recognize", "--adapt", "--json", model, demo / "test")
    assert adapted != out("recognize", "--json", model, test)
    few = data_dir(tmp_path / "few", demo_rows(speakers=["m3", "f2"]))
    assert out("recognize", "--adapt", "--confidence", model, few) == out(
        "recognize", "--confidence", model, few
    )


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_enrolment_teaches_a_persons_own_way_of_saying_a_word(demo, tmp_path, kernel):
    run(
        "train-svm",
        "--kernel",
        kernel,
        "--subspace-weight",
        0,
        demo / "train.emb.h5",
        tmp_path / "m.h5",
    )
    rows = [
        (key, path, 1 - label, speaker)
        for key, path, label, speaker in demo_rows(range(2), ["m3"], (0, 2))
    ]
    line = tmp_path / "m.h5", data_dir(tmp_path / "takes", rows), tmp_path / "mine.h5"
    assert "4 of the 4 labels" in fails("enrol", *line)
    run("enrol", "--trust-labels", *line)
    paths = [DEMO / f"{label}_m3_1.flac" for label in (0, 1, 5)]
    assert [line[-1] for line in out("recognize", tmp_path / "mine.h5", *paths).splitlines()] == [
        "1",
        "0",
        "5",
    ]
    strange = data_dir(tmp_path / "takes", [("a", paths[0], "maybe", "m3")])
    assert "maybe" in fails("enrol", tmp_path / "m.h5", strange, tmp_path / "mine.h5")


@pytest.mark.parametrize(
    "options",
    [
        "--classifier gmm --num-gauss 4",
        "--classifier gmm --num-gauss 4 --decision vote",
        "--embedding frames --kernel rbf --multiclass ovo",
        "--per-class --num-gauss 2 --no-normalize --gradients full --slices 1",
        "--feature-type lpcc --embedding pool --kernel lp --multiclass ovo",
        "--feature-type lpc --embedding pool --kernel poly --degree 3",
        "--kernel rbf --tune",
    ],
)
def test_every_system_gives_a_model_that_labels_audio(options, tmp_path):
    small = data_dir(tmp_path / "train", demo_rows(takes=[0, 2]))
    run("train", "--augment", 0, *options.split(), small, tmp_path / "m.h5")
    test = data_dir(tmp_path / "test", demo_rows(takes=[1]))
    found = result("evaluate", tmp_path / "m.h5", test)
    assert found["correct"] == 6
    assert (found["frame_accuracy"] is not None) == ("gmm" in options or "frames" in options)


def test_the_published_fisher_kernels_have_the_published_sizes(demo, tmp_path):
    run("featurize", "--delta-order", 0, demo / "test", "f.h5", cwd=tmp_path)
    run("train-gmm", "--per-class", "--num-gauss", 2, "f.h5", "g.h5", cwd=tmp_path)
    for gradients, size in (("full", 270), ("means", 130)):
        run(
            "fisher-embed",
            "--gradients",
            gradients,
            "--slices",
            1,
            "g.h5",
            "f.h5",
            "e.h5",
            cwd=tmp_path,
        )
        assert dataset(tmp_path / "e.h5", "vectors").shape == (90, 2 * size)


def test_pair_tables_agree_with_evaluate(tmp_path):
    rows = [(key, path, label % 2, speaker) for key, path, label, speaker in demo_rows(range(10))]
    run(
        "featurize",
        "--num-ceps",
        2,
        "--delta-order",
        0,
        data_dir(tmp_path / "d", rows),
        "f.h5",
        cwd=tmp_path,
    )
    run("pool", "--slices", 1, "f.h5", "e.h5", cwd=tmp_path)
    run("train-svm", "--multiclass", "ovo", "e.h5", "m.h5", cwd=tmp_path)
    [pair] = result("pairs", "m.h5", "e.h5", cwd=tmp_path)
    error = result("evaluate", "m.h5", "e.h5", cwd=tmp_path)["wer"]
    assert 0 < pair["training_error"] == pair["test_error"] == error < pair["support_share"]


def test_tuning_stores_its_choice_and_a_tie_goes_to_the_smaller_cost(demo, tmp_path):
    log = run(
        "train-svm", "--tune", "--cost", 1e-4, demo / "train.emb.h5", tmp_path / "m.h5"
    ).stderr
    tried = [
        (-float(line.split()[6][:-1]), float(line.split()[1][:-1]))
        for line in log.splitlines()
        if "held-out speakers" in line
    ]
    assert len(tried) == 6
    assert result("info", tmp_path / "m.h5")["svm"]["cost"] == min(tried)[1]


def test_crossval_equals_training_without_each_speaker(tmp_path):
    rows = demo_rows(range(10), ["f1", "klatt", "m1"], [0])
    found = result("crossval", "--csv", tmp_path / "cv.csv", data_dir(tmp_path / "all", rows))
    assert [fold["speakers"] for fold in found["folds"]] == [["f1"], ["klatt"], ["m1"]]
    assert (found["total"], found["test_speakers"]) == (30, "unseen")
    run("train", data_dir(tmp_path / "rest", rows[10:]), tmp_path / "m.h5")
    run(
        "evaluate",
        "--csv",
        tmp_path / "one.csv",
        tmp_path / "m.h5",
        data_dir(tmp_path / "one", rows[:10]),
    )
    assert (tmp_path / "cv.csv").read_text().startswith((tmp_path / "one.csv").read_text())


def test_crossval_says_when_speakers_are_unknown(small):
    (small / "utt2spk").unlink()
    assert "5 stratified folds" in out("crossval", small)


def test_files_that_do_not_belong_together_are_refused_by_setting(demo, model, small, tmp_path):
    run("featurize", "--frame-shift", 8, small, "f.h5", cwd=tmp_path)
    for line in (["fisher-embed", demo / "gmm.h5", "f.h5", "o.h5"], ["evaluate", model, "f.h5"]):
        assert "--frame-shift is 10.0 against 8.0" in fails(*line, cwd=tmp_path)
    run("train-gmm", "--seed", 1, demo / "train.feats.h5", "g.h5", cwd=tmp_path)
    run("fisher-embed", "g.h5", demo / "test.feats.h5", "e.h5", cwd=tmp_path)
    assert "GMMs differ" in fails("evaluate", model, "e.h5", cwd=tmp_path)
    assert "expected embeddings" in fails("train-svm", "f.h5", "o.h5", cwd=tmp_path)
    assert "--per-class" in fails("evaluate", "g.h5", small, cwd=tmp_path)
    assert not (tmp_path / "o.h5").exists()


def test_data_that_cannot_be_trained_on_is_refused(small, tmp_path):
    one = data_dir(tmp_path / "one", demo_rows([4]))
    assert "only one class" in fails("train", one, tmp_path / "m.h5")
    assert "fewer than the 2000 Gaussians" in fails(
        "train", "--augment", 0, "--num-gauss", 2000, small, tmp_path / "m.h5"
    )
    assert not (tmp_path / "m.h5").exists()


def test_the_policy_for_bad_recordings(model, tmp_path):
    bad = [
        ("gone", "gone.wav", 1, "m1"),
        ("mute", save(tmp_path / "mute.wav", 0 * word()), 1, "m1"),
    ]
    folder, feats = data_dir(tmp_path / "d", demo_rows() + bad), tmp_path / "f.h5"
    message = fails("featurize", folder, feats)
    assert "gone.wav" in message and "mute.wav" in message and not feats.exists()
    assert "gone.wav" in run("featurize", "--skip-bad", folder, feats).stderr
    found = result("evaluate", model, feats)
    assert (found["total"], found["skipped"]) == (18, ["gone", "mute"])
    assert len(table(out("recognize", model, folder, status=1))) == 18
    found = result("evaluate", model, folder, status=1)
    assert (found["total"], found["correct"], found["deletions"]) == (20, 18, 2)
    assert "2 bad recording(s) were skipped" in out("evaluate", "--skip-bad", model, folder)


def test_a_noise_folder_changes_only_the_copies(small, tmp_path):
    save(tmp_path / "noise/fan.wav", 0.1 * np.random.default_rng(0).standard_normal(2000), 16000)
    run("featurize", "--augment", 2, "--noise-dir", "noise", small, "with.h5", cwd=tmp_path)
    run("featurize", "--augment", 2, small, "without.h5", cwd=tmp_path)
    assert (tmp_path / "with.h5").read_bytes() != (tmp_path / "without.h5").read_bytes()
    assert out("export-feats", "with.h5", "ark,t:-", cwd=tmp_path) == out(
        "export-feats", "without.h5", "ark,t:-", cwd=tmp_path
    )
