"""evaluate and crossval as a researcher uses them: noise, seeds, suspects and archives."""

import base64
import csv
import io
import json
import re
import statistics

import numpy as np
import pytest
import soundfile
import soxr
from helpers import (
    DEMO,
    RATE,
    data_dir,
    demo_rows,
    fails,
    out,
    recipe,
    result,
    run,
    save,
    spoken,
    table,
    trimmed,
    word,
)

import digitkern
from digitkern.corpus.noise import Mixer

QUICK = ("--nj=1", "--augment=0", "--num-gauss=4", "--num-iters=2", "--other-sounds=0")
SPEAKERS = ("m1", "f1", "m2", "f2")


def hiss(seconds, seed=0):
    return (0.05 * np.random.default_rng(seed).standard_normal(seconds * RATE)).astype(np.float32)


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def sheet(path):
    return list(csv.DictReader(io.StringIO(path.read_text("utf-8-sig"))))


def decibels(speech, noise):
    return 10 * np.log10(np.mean(np.square(speech)) / np.mean(np.square(noise)))


@pytest.fixture
def noises(tmp_path):
    return save(tmp_path / "noises/hiss.wav", hiss(3)).parent


@pytest.fixture(scope="module")
def strings(tmp_path_factory):
    """Strings of three words by four speakers."""
    work, rng = tmp_path_factory.mktemp("strings"), np.random.default_rng(0)
    rows = []
    for speaker in SPEAKERS:
        for take in range(4):
            key, labels = f"{speaker}-{take}", rng.permutation(3).tolist()
            path = save(work / f"{key}.wav", spoken(labels, speaker, pause=0.15)[0])
            rows.append((key, path, " ".join(map(str, labels)), speaker))
    return data_dir(work / "data", rows)


@pytest.mark.parametrize("snr", [-5, 10, 30])
@pytest.mark.parametrize("silence", [0, 1, 20])
def test_the_snr_is_of_the_speech_alone(snr, silence):
    tone = np.sin(np.arange(RATE // 2) * 0.3) * np.linspace(0.1, 0.3, RATE // 2)
    for speech, room in ((tone, 0.2), (trimmed(word(1)), 1.5)):
        clean = np.pad(speech, silence * RATE)
        clean = (clean + 2e-4 * np.random.default_rng(1).standard_normal(len(clean))).astype("f4")
        added = Mixer([hiss(2), 9 * hiss(1, 1)], RATE, snr, 0)(clean) - clean
        assert decibels(speech, added) == pytest.approx(snr, abs=room)


def test_a_gap_in_the_noise_still_gives_the_snr():
    tone, knock = np.sin(np.arange(4000, dtype="f4")), np.pad(hiss(1)[:800], 10 * RATE)
    for seed in range(5):
        added = Mixer([knock], RATE, 10, seed)(tone) - tone
        assert decibels(tone, added) == pytest.approx(10, abs=0.1)


def test_evaluate_in_noise(demo, model, noises, tmp_path):
    rows = demo_rows(range(5), ["m1"], [0])
    data_dir(tmp_path / "all", rows)
    data_dir(tmp_path / "renamed", [("other", *rows[3][1:])])
    noise = "--nj=1", "--test-noise", noises, "--csv"
    printed = out(
        "evaluate", "--json", *noise, "a.csv", "--snr=-20,12,Clean", model, "all", cwd=tmp_path
    )
    drowned, _, clean = results = lines(printed)
    assert [each["settings"]["snr"] for each in results] == [-20, 12, None]
    assert drowned["accuracy"] < clean["accuracy"] == 1
    assert [each["trained_on"] for each in results] == [5, 5, 5]
    assert (clean["version"], clean["seed"], clean["test"]) == (digitkern.__version__, 0, "all")
    wanted = {"augment": 1, "num_gauss": 32, "kernel": "linear", "scale": "none", "adapt": False}
    assert wanted.items() <= clean["settings"].items()
    assert not {"nj", "csv", "seed"} & clean["settings"].keys()

    run("evaluate", *noise, "b.csv", "--snr=12", model, "renamed", cwd=tmp_path)
    alone, together = sheet(tmp_path / "b.csv")[0], sheet(tmp_path / "a.snr12.csv")[3]
    assert alone == together | {"id": "other"}
    assert "no audio" in fails("evaluate", *noise[:3], "--snr=5", model, demo / "test.feats.h5")


def test_the_report_plays_the_noise_that_the_sound_and_seed_choose(model, noises, tmp_path):
    path = DEMO / "1_m1_0.flac"
    data_dir(tmp_path / "d", [("a", path, 7, "m1"), ("b", path, 8, "m1")])
    options = "--nj=1", "--test-noise", noises, "--snr=10", "--noise-seed=3", "--report=r.html"
    run("evaluate", *options, model, "d", cwd=tmp_path)
    page, clean = (tmp_path / "r.html").read_text(), word(1)
    first, second = re.findall(r'audio/wav;base64,([^"]+)', page)
    assert first == second
    heard = soundfile.read(io.BytesIO(base64.b64decode(first)))[0]
    gain = heard @ clean / (clean @ clean)
    assert decibels(trimmed(clean), heard / gain - clean) == pytest.approx(10, abs=1.5)
    own, other = (Mixer([hiss(3)], RATE, 10, seed)(clean.astype("f4")) for seed in (3, 0))
    assert np.corrcoef(heard, own)[0, 1] > 0.999 > np.corrcoef(heard, other)[0, 1]
    for part in (str(path), "--suspects", "SNR of 10 dB", "noise-seed=3", digitkern.__version__):
        assert part in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--snr=10", "needs --test-noise"),
        ("--test-noise=noises", "needs --snr"),
        ("--test-noise=noises --snr=10,10.0", "twice"),
        ("--test-noise=noises --snr=loud", "not a number"),
        ("--seeds=0", "count"),
        ("--seeds=1,2 --seed=3", "not both"),
        ("--seeds=2 --hyp=-", "a file of its own"),
        ("--seeds=2 --csv=mine.csv", "mine.seed1.csv would replace"),
    ],
)
def test_refusals_come_before_the_work(options, message, small, noises, tmp_path):
    (tmp_path / "mine.seed1.csv").write_text("my notes")
    status = 1 if "--hyp" in options or "--csv" in options else 2
    said = fails("crossval", *options.split(), small, status=status, cwd=tmp_path)
    assert message in said and "fold 1" not in said


def test_seeds_and_snrs_in_crossval(small, noises, tmp_path):
    save(tmp_path / "training/softer.flac", 0.5 * hiss(3))
    (tmp_path / "c.conf").write_text("--snr=-5,clean\n--seeds=2\n")
    options = *QUICK, "--augment=1", "--noise-dir=training", "--test-noise", noises, "--json"
    done = run("crossval", *options, "--config=c.conf", "--hyp=a.hyp", small, cwd=tmp_path)
    results = lines(done.stdout)
    runs = [(each["seed"], each["settings"]["snr"]) for each in results]
    assert runs == [(0, -5), (0, None), (1, -5), (1, None)]
    assert done.stderr.count("support vectors") == 4  # two seeds of two folds
    assert "share these recordings" in done.stderr and "hiss.wav" in done.stderr
    accuracies = [100 * each["accuracy"] for each in results[::2]]
    mean, spread = statistics.mean(accuracies), statistics.stdev(accuracies)
    assert table(done.stderr.strip())["-5"].startswith(f"2 18 {mean:.2f} {spread:.2f}")
    assert {path.name for path in tmp_path.glob("*.hyp")} == {
        f"a.seed{seed}.{level}.hyp" for seed in (0, 1) for level in ("snr-5", "clean")
    }
    assert lines(out("crossval", *options, "--seed=1", "--snr=-5", small, cwd=tmp_path)) == [
        results[2]
    ]


def test_suspects_go_through_a_spreadsheet_to_mend(tmp_path):
    right = [(f"{n:03}", *row[1:]) for n, row in enumerate(demo_rows(range(3), SPEAKERS))]
    planted = {"001": 2, "013": 0, "035": 1}
    data_dir(tmp_path / "d", [(k, path, planted.get(k, x), s) for k, path, x, s in right])
    command = "crossval", *QUICK, "--cost=0.3", "--suspects=s.csv", "d"
    run(*command, cwd=tmp_path)
    path = tmp_path / "s.csv"
    header = "\ufeffid,path,start,end,speaker,label,proposed,confidence,action\r\n"
    assert path.read_bytes().startswith(header.encode())
    rows = sheet(path)
    confidences = [float(row["confidence"]) for row in rows]
    assert confidences == sorted(confidences, reverse=True)
    for row in rows:
        if (key := row["id"].lstrip("'")) in planted:
            assert row["path"] == str(right[int(key)][1])
            row["action"] = "Relabel"
        row["confidence"] = row["confidence"].replace(".", ",")
    with open(path, "w", newline="", encoding="utf-16") as stream:
        writer = csv.DictWriter(stream, list(rows[0]), delimiter=";")
        writer.writeheader()
        writer.writerows(rows)
    run("mend", "--corrections=s.csv", "d", "clean", cwd=tmp_path)
    assert table((tmp_path / "clean/text").read_text()) == {k: str(x) for k, _, x, _ in right}

    path.write_text(header + "001,a.wav,,,m1,2,0,0.9,drop\r\n", "utf-8")
    assert "would replace" in fails(*command, cwd=tmp_path)


def test_archives_of_words_and_imported_features(small, tmp_path):
    run("featurize", "--nj=1", "--augment=2", small, "f.h5", cwd=tmp_path)
    run("export-feats", "f.h5", "ark:f.ark", cwd=tmp_path)
    run("import-feats", "ark:f.ark", small, "i.h5", cwd=tmp_path)
    quick = "--nj=1", "--num-gauss=4", "--other-sounds=0"
    folded = result("crossval", *quick, "f.h5", cwd=tmp_path)
    assert (folded["total"], folded["settings"]["augment"]) == (18, 2) and folded["accuracy"] > 0.8
    folded = result("crossval", *quick[:2], "--suspects=s.csv", "i.h5", cwd=tmp_path)
    assert folded["settings"]["feature_type"] == "imported" and folded["accuracy"] > 0.6
    run("train", *quick, "--embedding=pool", "--seed=7", "i.h5", "m.h5", cwd=tmp_path)
    tested = result("evaluate", "m.h5", "i.h5", cwd=tmp_path)
    assert (tested["accuracy"], tested["trained_on"], tested["seed"]) == (1, 18, 7)
    assert "give the data directory" in fails("crossval", "--sequence", "f.h5", cwd=tmp_path)
    assert "holds features" in fails(
        "train", "--num-ceps=9", "f.h5", "m.h5", status=2, cwd=tmp_path
    )


def test_archives_of_strings_and_imported_features(strings, tmp_path):
    run("featurize", "--nj=1", "--augment=1", strings, "f.h5", cwd=tmp_path)
    run("export-feats", "f.h5", "ark:f.ark", cwd=tmp_path)
    run("import-feats", "ark:f.ark", strings, "i.h5", cwd=tmp_path)
    quick = "--nj=1", "--num-gauss=4", "--hmm-iters=4", "--hmm-gauss=1"
    folded = result("crossval", *quick, "--folds=2", "--num-words=3", "i.h5", cwd=tmp_path)
    assert (folded["words"], folded["settings"]["num_words"]) == (48, "3") and folded["wer"] < 0.4
    run("train", *quick, "--other-sounds=0", "f.h5", "m.h5", cwd=tmp_path)
    tested = result("evaluate", "--nj=1", "m.h5", strings, cwd=tmp_path)
    assert (tested["trained_on"], tested["settings"]["augment"]) == (16, 1) and tested["wer"] < 0.1


def test_crossval_decodes_isolated_words_as_strings(small, tmp_path):
    (tmp_path / "valid").write_text("0\n1\n")
    hmm = "--hmm-iters=3", "--hmm-gauss=1"
    folded = result("crossval", *QUICK, *hmm, "--choices=valid", small, cwd=tmp_path)
    assert folded["settings"]["hmm_iters"] == 3 and folded["settings"]["choices"] == "valid"
    assert folded["labels"]["2"]["correct"] == 0 and folded["correct"] >= 8


def test_the_grid_example(small, noises, tmp_path):
    grid = {"SIZES": "4", "SEEDS": "0", "SNRS": "0,clean"}
    recipe("grid/run.sh", small, small, noises, tmp_path / "w", **grid)
    rows = sheet(tmp_path / "w/grid.csv")
    cells = [(row["kernel"], row["snr"]) for row in rows]
    assert cells == [(kernel, snr) for kernel in ("linear", "rbf") for snr in ("0", "none")]
    assert float(rows[1]["accuracy"]) == 100
    assert (tmp_path / "w/grid.pdf").read_bytes().startswith(b"%PDF")


def test_callers_of_one_word_each_in_prompt_order(tmp_path):
    voices = sorted({path.stem.split("_")[1] for path in DEMO.iterdir()})[:10]
    takes = enumerate(demo_rows(range(10), voices, [0]))
    rows = [(f"c{n:03}", path, label, f"c{n:03}") for n, (_, path, label, _) in takes]
    folded = result("crossval", *QUICK, data_dir(tmp_path / "d", rows))
    assert folded["total"] == 100 and folded["accuracy"] > 0.7


def test_a_label_that_training_lacks_is_named_or_rightly_rejected(tmp_path):
    rows = demo_rows(range(3), SPEAKERS) + demo_rows([6], ["m1"])
    data = data_dir(tmp_path / "d", rows)
    done = run("crossval", *QUICK, "--json", data)
    assert re.search("not trained on these labels.*: 6", done.stderr)
    assert json.loads(done.stdout)["labels"]["6"]["correct"] == 0
    rejecting = result("crossval", *QUICK, "--reject-threshold=1000", data)
    assert rejecting["labels"]["<unk>"]["total"] == 3 and "6" not in rejecting["labels"]
    assert rejecting["correct"] == rejecting["labels"]["<unk>"]["correct"] == 3


def test_words_cut_from_resampled_takes_count_as_trained_on(tmp_path):
    rows = []
    for speaker in SPEAKERS:
        samples = soxr.resample(spoken([0, 1, 2], speaker)[0], RATE, 22050)
        rows.append((speaker, save(tmp_path / f"{speaker}.wav", samples, 22050), "0 1 2", speaker))
    data_dir(tmp_path / "takes", rows)
    run("segment", "--nj=1", "takes", "words", cwd=tmp_path)
    run("train", *QUICK, "--no-splice", "words", "m.h5", cwd=tmp_path)
    assert "4 of 4 test utterances were trained on" in out(
        "evaluate", "m.h5", "takes", cwd=tmp_path
    )
    assert result("evaluate", "--sequence", "m.h5", "words", cwd=tmp_path)["trained_on"] == 12


def test_louder_copies_under_another_name_are_no_new_voice(model, tmp_path):
    copies = []
    for key, path, label, _ in demo_rows(speakers=["m1"]):
        samples = soundfile.read(path)[0]
        louder = save(tmp_path / f"{key}.wav", 0.99 * samples / np.abs(samples).max())
        copies.append((f"zed-{key}", louder, label, "zed"))
    tested = result("evaluate", model, data_dir(tmp_path / "copies", copies))
    assert (tested["trained_on"], tested["test_speakers"]) == (9, "heard")
    folded = result("crossval", *QUICK, data_dir(tmp_path / "d", demo_rows() + copies))
    assert sorted(fold["speakers"] for fold in folded["folds"]) == [["f1"], ["m1", "zed"]]


def test_adapted_is_true_only_if_something_was(demo, model, tmp_path):
    lone = data_dir(tmp_path / "d", demo_rows([1], ["f2", "m3"], [0]))
    tested = result("evaluate", "--adapt", model, lone)
    assert (tested["adapted"], tested["settings"]["adapt"]) == (False, True)
    assert result("evaluate", "--adapt", model, demo / "test.feats.h5")["adapted"] is True


def test_ctm_gives_the_channel_and_the_recordings_times(model, tmp_path):
    (left, _), (right, middles) = spoken([5, 5, 5]), spoken([1, 4, 7])
    both = np.column_stack([np.resize(left, len(right)), right])
    path = save(tmp_path / "call.wav", both)
    folder, start = tmp_path / "d", middles[0] + 0.35
    folder.mkdir()
    (folder / "wav.scp").write_text(f"call {path}\n")
    (folder / "segments").write_text(f"part call {start:.2f} {len(right) / RATE:.2f}\n")
    for source, key, first in ((path, str(path), 0), (folder, "call", 1)):
        rows = map(str.split, out("recognize", "--ctm", "--channel=1", model, source).splitlines())
        for row, label, middle in zip(rows, "147"[first:], middles[first:], strict=True):
            assert (row[0], row[1], row[4]) == (key, "2", label)
            assert float(row[2]) < middle < float(row[2]) + float(row[3])
