"""Adding words to a model. The models know 0 to 5, and have never heard the speaker m3."""

import numpy as np
import pytest
from helpers import DEMO, RATE, data_dir, demo_rows, fails, out, run, save, spoken, word

import digitkern
from digitkern.numerics import new_class
from digitkern.numerics.svm import Machine

OLD = range(6)
VOICES = "m1", "m2", "m4", "f1", "f3"
QUICK = {"num_gauss": 16, "other_sounds": 200, "nj": 1}


def takes_of(digit, label, takes=(0, 1)):
    return [(key, path, label, s) for key, path, _, s in demo_rows([digit], ["m3"], takes)]


def said(recognizer, digits, take=2, speaker="m3", **options):
    paths = [DEMO / f"{digit}_{speaker}_{take}.flac" for digit in digits]
    return [answer.text for answer in recognizer.recognize_all(paths, **options)]


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """old.h5, and new.h5, which also has the word for 7 under a label that sorts first."""
    work = tmp_path_factory.mktemp("enrol")
    digitkern.train(data_dir(work / "train", demo_rows(OLD, VOICES)), **QUICK).save(work / "old.h5")
    takes = data_dir(work / "takes", takes_of(7, "+seven"))
    (work / "log").write_text(run("enrol", work / "old.h5", takes, work / "new.h5").stderr)
    return work


@pytest.fixture(scope="module")
def old(work):
    return digitkern.load(work / "old.h5")


@pytest.fixture(scope="module")
def new(work):
    return digitkern.load(work / "new.h5")


def test_a_new_word_is_named_and_recognised(work):
    assert "added the word +seven from 2 takes" in (work / "log").read_text()
    for options in [], ["--reject"]:
        answer = out("recognize", *options, work / "new.h5", DEMO / "7_m3_2.flac")
        assert answer.split()[-1] == "+seven"


def test_the_old_words_keep_their_answers_and_their_weights(old, new):
    for speaker in "m3", "f2", "m7":
        for take in range(3):
            assert said(new, OLD, take, speaker) == said(old, OLD, take, speaker)
    before, after = (each.model.scorer.classifier for each in (old, new))
    np.testing.assert_allclose(after.machine.weights[:, :-1], before.machine.weights, atol=1e-6)
    np.testing.assert_array_equal(after.bases[:-1], before.bases)


@pytest.mark.parametrize("pause", [0.4, 0.03])
def test_a_new_word_is_found_in_strings(new, pause):
    samples = np.pad(spoken([4, 7, 0, 7], "m3", pause)[0], RATE // 4)
    for options in {"sequence": True}, {"choices": ["4 +seven 0 +seven", "4 1 0 1"]}:
        assert new.recognize(samples, RATE, **options).text == "4 +seven 0 +seven"


def test_the_guards_cover_a_new_word(new):
    beep = np.pad(0.3 * np.sin(np.arange(RATE // 3)), RATE // 2)
    beep += 1e-3 * np.random.default_rng(0).standard_normal(len(beep))
    assert new.recognize(beep, RATE).text == "<unk>"
    assert "several words" in new.recognize(spoken([7, 7], "m3")[0], RATE).reason


def test_a_second_enrol_adds_another_word_beside_known_ones(new, tmp_path):
    rows = takes_of(8, "8") + takes_of(7, "+seven") + demo_rows(OLD, ["m3"], [0])
    new.enrol(data_dir(tmp_path / "d", rows)).save(tmp_path / "m.h5")
    again = digitkern.load(tmp_path / "m.h5")
    assert again.labels == (*new.labels, "8")
    assert said(again, [*OLD, 7, 8]) == [*map(str, OLD), "+seven", "8"]
    assert said(again, [7, 8], reject=True) == ["+seven", "8"]


def test_a_model_of_strings_learns_a_word_from_takes_and_a_string(tmp_path):
    def string(key, digits, speaker):
        samples = np.pad(spoken(digits, speaker, 0.03)[0], RATE // 4)
        return key, save(tmp_path / f"{key}.wav", samples), " ".join(map(str, digits)), speaker

    rng = np.random.default_rng(0)
    rows = [string(f"{s}-{n}", rng.permutation(4), s) for s in VOICES for n in range(4)]
    model = digitkern.train(data_dir(tmp_path / "train", rows), **QUICK)
    takes = data_dir(tmp_path / "takes", [*takes_of(7, "7"), string("s", [1, 7, 2], "m3")])
    mine = model.enrol(takes)
    assert mine.recognize(string("t", [7, 3, 0, 7], "m3")[1]).text == "7 3 0 7"
    assert said(mine, [7, 1]) == ["7", "1"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kernel": "rbf"}, ""),
        ({"multiclass": "ovo"}, "is one-versus-one"),
        ({"subspace_weight": 0.0}, "has no subspaces"),
    ],
)
def test_other_kinds_of_model(tmp_path, settings, message):
    corpus = data_dir(tmp_path / "train", demo_rows())
    model = digitkern.train(corpus, splice=False, **QUICK | {"other_sounds": 0}, **settings)
    takes = data_dir(tmp_path / "takes", takes_of(7, "7"))
    if message:
        with pytest.raises(digitkern.UserError, match=message):
            model.enrol(takes)
    else:
        model.enrol(takes).save(tmp_path / "m.h5")
        assert said(digitkern.load(tmp_path / "m.h5"), [7, 0]) == ["7", "0"]


def test_a_label_with_one_take_is_refused_with_the_nearest_label(work, tmp_path):
    takes = data_dir(tmp_path / "d", [("a", "absent.wav", "+sevn", "m3")])
    message = fails("enrol", work / "new.h5", takes, tmp_path / "m.h5")
    assert "+sevn (the nearest known label is +seven)" in message
    assert not (tmp_path / "m.h5").exists()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (takes_of(7, "+Seven"), r"\+Seven seems to be \+seven"),
        (takes_of(7, "+sevn"), r"\+sevn seems to be \+seven"),
        (
            takes_of(1, "one") + takes_of(2, "two") + takes_of(3, "three") + takes_of(4, "four"),
            "four seems to be 4",
        ),
        (takes_of(8, "<unk>"), "stands for a rejection"),
        ([(n, "absent.wav", f"w{n // 2}", "m3") for n in range(42)], "up to 20 words"),
        ([(n, "absent.wav", "1 8", "m3") for n in range(2)], "of that word alone"),
    ],
)
def test_labels_that_are_no_new_words_are_refused(new, tmp_path, rows, message):
    with pytest.raises(digitkern.UserError, match=message):
        new.enrol(data_dir(tmp_path / "d", rows))


def test_shifted_labels_are_judged_by_the_known_words_alone(old, tmp_path):
    added = [row for digit in (6, 7, 8) for row in takes_of(digit, digit)]
    right = demo_rows([0], ["m3"], [0])
    assert len(old.enrol(data_dir(tmp_path / "a", added + right)).labels) == 9
    shifted = [(key, path, n + 1, s) for key, path, n, s in demo_rows(range(4), ["m3"], [0])]
    with pytest.raises(digitkern.UserError, match="4 of the 4 labels"):
        old.enrol(data_dir(tmp_path / "b", takes_of(7, 7) + shifted))


def test_failed_takes_teach_no_word(old, tmp_path, caplog):
    hiss = 1e-2 * np.random.default_rng(0).standard_normal((2, RATE))
    rows = [(f"hiss{n}", save(tmp_path / f"{n}.wav", hiss[n]), "7", "m3") for n in range(2)]
    with pytest.raises(digitkern.UserError, match="record 7 again"):
        old.enrol(data_dir(tmp_path / "a", rows))
    caplog.clear()
    mine = old.enrol(data_dir(tmp_path / "b", rows[:1] + takes_of(7, "7")))
    assert caplog.text.count("hiss0") == 1
    assert mine.recognize(word(7, "m3", 2), RATE).text == "7"


def test_a_word_that_is_like_a_noise_is_no_longer_taken_for_one(old, tmp_path):
    def whistle(seed):
        rng = np.random.default_rng(seed)
        pitch = np.linspace(900, 1500, int(RATE * rng.uniform(0.3, 0.4))) * rng.uniform(0.97, 1.03)
        samples = np.pad(0.3 * np.sin(2 * np.pi * pitch.cumsum() / RATE), RATE // 3)
        return samples + 1e-3 * rng.standard_normal(len(samples))

    rows = [(n, save(tmp_path / f"{n}.wav", whistle(n)), "whistle", "m3") for n in range(3)]
    assert old.recognize(whistle(3), RATE).text == "<unk>"
    assert old.enrol(data_dir(tmp_path / "d", rows)).recognize(whistle(3), RATE).text == "whistle"


def test_stand_ins_lie_in_their_subspaces_on_their_own_side():
    rng = np.random.default_rng(0)
    bases = np.linalg.qr(rng.standard_normal((60, 12)))[0].T.reshape(3, 4, 60).astype(np.float32)
    means = bases[:, 0] * np.array([[1], [-1], [1]], np.float32)
    machine = Machine.linear(means.T, np.zeros(3, np.float32))
    vectors = new_class.stand_ins(machine, bases, 5, rng).reshape(3, 5, 60)
    for own, basis, mean in zip(vectors, bases, means, strict=True):
        np.testing.assert_allclose(own @ basis.T @ basis, own, atol=1e-5)
        assert (own @ mean > 0).all()


def test_a_new_subspace_holds_its_vectors_and_has_the_others_rank():
    rng = np.random.default_rng(0)
    bases = np.linalg.qr(rng.standard_normal((60, 24)))[0].T.reshape(3, 8, 60).astype(np.float32)
    vectors = rng.standard_normal((3, 60)).astype(np.float32)
    basis = new_class.basis_like(vectors, bases)
    np.testing.assert_allclose(basis @ basis.T, np.eye(8), atol=1e-4)
    np.testing.assert_allclose(vectors @ basis.T @ basis, vectors, atol=1e-4)
