"""An odd take must not switch off a guard, and must be named; unusual vocabularies must train."""

import numpy as np
import pytest
from helpers import RATE, data_dir, demo_rows, fails, run, save, spoken, trimmed, word

import digitkern

SPEAKERS = ["m1", "m2", "f1", "f3"]
QUICK = ["--num-gauss", 8, "--num-iters", 2, "--augment", 1]


def hiss(seed, seconds=1):
    return 0.05 * np.random.default_rng(seed).standard_normal(int(seconds * RATE))


@pytest.fixture(scope="module")
def odd_rows(tmp_path_factory):
    folder = tmp_path_factory.mktemp("takes")
    long = 0.02 * hiss(1, 27)
    long[9 * RATE :][: len(word(3))] += word(3)
    takes = {"twice": (spoken([1, 1])[0], 1), "hiss": (hiss(0), 2), "long": (long, 3)}
    return [
        (f"m1-{name}", save(folder / f"{name}.wav", samples), label, "m1")
        for name, (samples, label) in takes.items()
    ]


def check_guards(model):
    recognizer = digitkern.load(model)
    pins = [
        spoken(pin, speaker)[0] for pin in ([1, 1], [1, 1, 2, 1], [3, 0]) for speaker in SPEAKERS
    ]
    for samples in (*pins, *map(hiss, range(4))):
        assert recognizer.recognize(samples, RATE).text == "<unk>"
    assert [recognizer.recognize(word(n, "m3"), RATE).text for n in range(4)] == list("0123")


def test_train_names_odd_takes_and_keeps_its_guards(odd_rows, tmp_path):
    rows = [
        *demo_rows(range(4), SPEAKERS),
        *odd_rows,
        ("m1-slip", demo_rows([5])[0][1], "fiev", "m1"),
    ]
    log = run("train", *QUICK, data_dir(tmp_path / "d", rows), tmp_path / "m.h5").stderr
    for remark in (
        "m1-twice: a pause",
        "m1-hiss: nothing",
        "m1-long: very long",
        "fiev has only 1",
    ):
        assert remark in log
    assert log.count("Warning") == 4
    check_guards(tmp_path / "m.h5")


def test_enrol_names_odd_takes_and_keeps_the_guards(model, odd_rows, tmp_path):
    takes = data_dir(tmp_path / "d", demo_rows(range(4), ["m1"], [0]) + odd_rows)
    log = run("enrol", model, takes, tmp_path / "m.h5").stderr
    assert all(row[0] in log for row in odd_rows)
    check_guards(tmp_path / "m.h5")


def test_enrol_refuses_shifted_labels(model, tmp_path):
    rows = [(k, path, (n + 1) % 10, s) for k, path, n, s in demo_rows(range(10), ["f2"], [0])]
    message = fails("enrol", model, data_dir(tmp_path / "d", rows), tmp_path / "m.h5")
    assert "shifted" in message and "f2-0-0 is labelled 1, but sounds like 0" in message
    assert not (tmp_path / "m.h5").exists()


def test_known_limits_are_refused_before_any_audio_is_read(model, tmp_path):
    """None of these recordings exists."""
    many = data_dir(tmp_path / "many", [(n, f"{n}.wav", n % 10, "s") for n in range(1001)])
    assert "1 to 1000 words" in fails("enrol", model, many, tmp_path / "m.h5")
    wide = data_dir(tmp_path / "wide", [(n, f"{n}.wav", n // 2, n % 2) for n in range(202)])
    assert "up to 100 labels" in fails("train", "--multiclass", "ovo", wide, tmp_path / "m.h5")
    assert "up to 100 labels" in fails("crossval", "--multiclass", "ovo", wide)


def trained(rows, tmp_path):
    folder = data_dir(tmp_path / "d", rows)
    assert "Warning" not in run("train", *QUICK, folder, tmp_path / "m.h5").stderr
    return digitkern.load(tmp_path / "m.h5")


def test_a_phrase_with_long_pauses_keeps_all_its_parts(tmp_path):
    """The phrases share their loudest part, the 9."""

    def phrase(label, speaker, take):
        parts = [(1 if n == "9" else 0.6) * trimmed(word(n, speaker, take)) for n in label]
        samples = np.concatenate([np.pad(part, round(0.3 * RATE)) for part in parts])
        return samples + 0.02 * hiss(take, 5)[: len(samples)]

    labels = ["91", "94", "19", "954", "9"]
    rows = [
        (
            key := f"{s}-{label}-{take}",
            save(tmp_path / f"{key}.wav", phrase(label, s, take)),
            label,
            s,
        )
        for s in SPEAKERS
        for label in labels
        for take in range(2)
    ]
    recognizer = trained(rows, tmp_path)
    for speaker in ("m3", "f2", "m7"):
        answers = [recognizer.recognize(phrase(label, speaker, 2), RATE) for label in labels]
        assert [answer.text for answer in answers] == labels
        assert answers[3].words[0].end - answers[3].words[0].start > 1.8


@pytest.mark.parametrize("margin", [0, 0.3])
def test_a_vocabulary_of_tones_trains(tmp_path, margin):
    def tone(pitch, take):
        rng = np.random.default_rng([pitch, take])
        times = np.arange(rng.uniform(0.4, 0.8) * RATE) / RATE
        wave = np.sin(2 * np.pi * pitch * rng.uniform(0.98, 1.02) * times)
        samples = np.pad(rng.uniform(0.1, 0.5) * wave, round(margin * RATE))
        return samples + 1e-3 * rng.standard_normal(len(samples))

    pitches = [440, 1000, 1800]
    rows = [
        (f"{pitch}-{n}", save(tmp_path / f"{pitch}-{n}.wav", tone(pitch, n)), pitch, n % 2)
        for pitch in pitches
        for n in range(8)
    ]
    recognizer = trained(rows, tmp_path)
    for take in range(8, 12):
        assert [recognizer.recognize(tone(p, take), RATE).text for p in pitches] == [
            *map(str, pitches)
        ]


@pytest.mark.parametrize(
    ("name", "sequence", "text"),
    [
        ("beep", False, "<unk>"),
        ("clatter", False, "<unk>"),
        ("beep-then-word", False, "7"),
        ("beep-then-word", True, "7"),
        ("beep-pin-key", True, "4 0 7 1"),
        ("beep", True, "<unk>"),
        ("clatter", True, "<unk>"),
    ],
)
def test_beeps_and_clatter_are_no_digits(corpora, fsdd, name, sequence, text):
    recognizer = digitkern.load(fsdd / "model.h5").using(sequence=sequence)
    assert recognizer.recognize(corpora.parent / f"cases/audio/{name}.wav").text == text
