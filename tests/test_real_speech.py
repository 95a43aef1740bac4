"""Accuracy on real recordings. benchmarks/accuracy.py measures more."""

import csv
import sys

import h5py
import numpy as np
import pytest
import soundfile
import soxr
from helpers import RATE, ROOT, data_dir, out, recipe, result, run, save, table

sys.path.insert(0, str(ROOT / "benchmarks"))
import conditions


@pytest.fixture(scope="module")
def takes(fsdd):
    """The official test set as (id, samples, label)."""
    labels, paths = (table((fsdd / "test" / name).read_text()) for name in ("text", "wav.scp"))
    return [(key, soundfile.read(path)[0], labels[key]) for key, path in paths.items()]


def evaluated(fsdd, folder, recordings, *options, rate=RATE):
    rows = [
        (key, save(folder / f"{key}.wav", x, rate, subtype="FLOAT"), text, "s")
        for key, x, text in recordings
    ]
    return result("evaluate", *options, fsdd / "model.h5", data_dir(folder / "data", rows))


def test_fsdd_official(fsdd):
    assert result("evaluate", "model.h5", "test", cwd=fsdd)["accuracy"] >= 0.996


def test_fsdd_official_through_the_five_stages_with_no_options(fsdd, tmp_path):
    for line in (
        f"featurize {fsdd}/train f.h5",
        "train-gmm f.h5 g.h5",
        "fisher-embed g.h5 f.h5 e.h5",
        "train-svm e.h5 m.h5",
    ):
        run(*line.split(), cwd=tmp_path)
    assert result("evaluate", tmp_path / "m.h5", fsdd / "test")["accuracy"] >= 0.99


def test_fsdd_from_five_takes(fsdd, tmp_path):
    run(
        "split",
        "--train-ids",
        "_[5-9]$",
        "--test-ids",
        "_[0-4]$",
        fsdd / "all",
        "few",
        "test",
        cwd=tmp_path,
    )
    run("train", "few", "m.h5", cwd=tmp_path)
    assert result("evaluate", "m.h5", "test", cwd=tmp_path)["accuracy"] >= 0.97


@pytest.mark.parametrize(("options", "bar"), [([], 0.93), (["--adapt"], 0.97)])
def test_fsdd_unseen(fsdd, options, bar):
    found = result("crossval", *options, fsdd / "all")
    assert (found["total"], len(found["folds"])) == (3000, 6)
    assert found["accuracy"] >= bar


def test_arabic_unseen_with_calibration_and_rejection(corpora, tmp_path):
    for part in ("digits", "other-words"):
        run(
            "prepare",
            corpora / "arabic" / part,
            tmp_path / part,
            "--pattern",
            "{label}/{speaker}_NO_{take}.flac",
        )
    correct = lost = rejected = miscalibration = 0
    for fold in range(5):
        speakers = ",".join(f"{number:08}" for number in range(fold + 1, 31, 5))
        run("split", "--test-speakers", speakers, "other-words", "unused", "foreign", cwd=tmp_path)
        run("split", "--test-speakers", speakers, "digits", "train", "test", cwd=tmp_path)
        run("train", "train", "m.h5", cwd=tmp_path)
        plain = result("evaluate", "m.h5", "test", cwd=tmp_path)
        correct, miscalibration = (
            correct + plain["correct"],
            miscalibration + plain["calibration_error"],
        )
        lost += 600 - result("evaluate", "--reject", "m.h5", "test", cwd=tmp_path)["correct"]
        rejected += out("recognize", "--reject", "m.h5", "foreign", cwd=tmp_path).count("<unk>")
    assert correct / 3000 >= 0.987
    assert miscalibration / 5 <= 0.03
    assert lost / 3000 <= 0.07
    assert rejected / 300 >= 0.80


@pytest.mark.parametrize(("snr", "bar"), [(10, 0.97), (5, 0.90)])
def test_fsdd_in_noise(corpora, fsdd, takes, tmp_path, snr, bar):
    rng = np.random.default_rng(0)
    noises = [
        soxr.resample(*soundfile.read(path), RATE)
        for path in sorted((corpora / "noise").glob("*.flac"))
    ]
    noisy = [
        (f"{key}-{n}", conditions.in_noise(x, noises[n], snr, rng), text)
        for key, x, text in takes
        for n in (0, 1)
    ]
    assert evaluated(fsdd, tmp_path, noisy)["accuracy"] >= bar


def test_real_noise_alone_is_rejected(corpora, fsdd, tmp_path):
    noises = [
        soxr.resample(*soundfile.read(path), RATE)
        for path in sorted((corpora / "noise").glob("*.flac"))
    ]
    clips = [
        (f"{n}-{at}", noises[n][at * RATE :][:RATE], "noise") for n in (0, 1) for at in range(20)
    ]
    assert evaluated(fsdd, tmp_path, clips, "--reject")["rejected"] == 40


CHANGES = {
    **{
        f"{rate} Hz": (rate, lambda x, rate=rate: soxr.resample(x, RATE, rate))
        for rate in (11025, 44100, 96000)
    },
    "stereo": (RATE, lambda x: np.column_stack([x, 0.5 * x])),
    "one channel": (RATE, lambda x: np.column_stack([0 * x, x])),
    "quiet": (RATE, lambda x: x / 100),
    "offset": (16000, lambda x: soxr.resample(x, RATE, 16000) + 0.2),
    "digital silence": (RATE, lambda x: np.pad(x, 3 * RATE)),
    "click and breath": (
        RATE,
        lambda x: conditions.with_distractions(x, np.random.default_rng(len(x))),
    ),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_word_keeps_its_label(fsdd, takes, tmp_path, name):
    rate, change = CHANGES[name]
    changed = [(key, change(x), text) for key, x, text in takes]
    assert evaluated(fsdd, tmp_path, changed, rate=rate)["accuracy"] >= 0.98


def test_spliced_strings(fsdd, takes, tmp_path):
    rng, strings = np.random.default_rng(1), []
    for number in range(120):
        words = [takes[50 * (number % 6) + at] for at in rng.integers(50, size=rng.integers(3, 9))]
        strings.append(
            (
                number,
                conditions.string_of([w[1] for w in words], rng),
                " ".join(w[2] for w in words),
            )
        )
    assert evaluated(fsdd, tmp_path, strings, "--sequence")["wer"] <= 0.02
    assert out("recognize", fsdd / "model.h5", tmp_path / "data").count("<unk>") == 120


def test_a_list_takes_its_own_numbers_and_seldom_their_neighbours(fsdd, takes, tmp_path):
    rng, strings, near = np.random.default_rng(2), [], []
    for number in range(60):
        words = [takes[50 * (number % 6) + at] for at in rng.integers(50, size=10)]
        digits = [w[2] for w in words]
        strings.append((number, conditions.string_of([w[1] for w in words], rng), " ".join(digits)))
        digits[number % 10] = str((int(digits[number % 10]) + rng.integers(1, 10)) % 10)
        near.append("".join(digits))
    (tmp_path / "near").write_text("\n".join(near))
    (tmp_path / "both").write_text("\n".join(near + [text for *_, text in strings]))
    assert evaluated(fsdd, tmp_path, strings, "--choices", tmp_path / "both")["wer"] <= 0.02
    refused = out("recognize", "--choices", "near", fsdd / "model.h5", "data", cwd=tmp_path)
    assert refused.count("<unk>") >= 58


def test_an4(corpora, tmp_path):
    run("prepare", corpora / "an4/MANIFEST.tsv", "all", cwd=tmp_path)
    run("split", "--test-split", "test", "all", "train", "test", cwd=tmp_path)
    run("train", "train", "m.h5", cwd=tmp_path)
    assert result("evaluate", "m.h5", "test", cwd=tmp_path)["wer"] <= 0.11
    with h5py.File(tmp_path / "m.h5") as model:
        assert model["hmm/pairs"][:].any() and len(model["hmm/context"]) == 3
    assert (tmp_path / "m.h5").stat().st_size < 20e6


def test_the_yesno_recipe(corpora, tmp_path):
    fields = recipe("yesno/run.sh", corpora / "yesno", tmp_path).stdout.split()
    assert fields[5] == "240," and float(fields[1]) <= 1


def test_the_fsdd_recipe_and_its_stage_option(corpora, tmp_path):
    first = recipe("fsdd/run.sh", corpora / "fsdd/recordings", tmp_path).stdout
    assert float(first.split()[1]) <= 1
    (tmp_path / "train.feats.h5").unlink()
    assert (
        recipe("fsdd/run.sh", "--stage", 4, corpora / "fsdd/recordings", tmp_path).stdout == first
    )


def accuracies(work):
    with (work / "results.tsv").open() as lines:
        return {
            (r["system"], r["setting"]): float(r["accuracy"])
            for r in csv.DictReader(lines, delimiter="\t")
        }


def test_goddards_order_holds(corpora, tmp_path):
    recipe("goddard/run.sh", corpora / "fsdd/recordings", tmp_path, SEEDS="2")
    found = accuracies(tmp_path)
    assert len(found) == 3 * 6 + 2 * 4 + 2
    for n in "234":
        assert (
            found["gmm-frame", n]
            < found["gmm-vote", n]
            < found["gmm-sequence", n]
            < found["fisher-means", n]
        )
    assert found["fisher-means", "4"] >= 95


def test_sonkambles_kernel(corpora, tmp_path):
    recipe("sonkamble/run.sh", corpora / "fsdd/recordings", tmp_path)
    found = accuracies(tmp_path)
    assert {system for system, _ in found} == {"linear", "poly", "lp", "rbf"}
    assert min(accuracy for (system, _), accuracy in found.items() if system == "lp") >= 93
