"""Fluent strings through the commands, on gapless strings that are spliced from the demo corpus."""

import dataclasses
import json
import subprocess

import h5py
import numpy as np
import pytest
from helpers import (
    RATE,
    data_dir,
    demo_rows,
    fails,
    out,
    recipe,
    result,
    run,
    save,
    table,
    trimmed,
    word,
)

from digitkern.base.run import Run
from digitkern.store.archives import read_archive
from digitkern.store.models import read_model
from digitkern.training.forced import alignments, rough_step, transcripts
from digitkern.training.hmm import accumulate
from digitkern.training.misfits import Said, why_misfit

VOCABULARY = [0, 1, 4, 5, 9]
SMALL = ["--num-gauss", 8, "--num-iters", 2]


def fluent(path, labels, speaker, take=0):
    """Saves words with no gap between them, in faint noise. Returns the times of their edges."""
    words = [trimmed(word(label, speaker, (take + at) % 3)) for at, label in enumerate(labels)]
    samples = np.pad(np.concatenate(words), RATE // 4)
    save(path, samples + 1e-3 * np.random.default_rng(take).standard_normal(len(samples)))
    return 0.25 + np.cumsum([0, *map(len, words)]) / RATE


class Strings:
    """Data directories and each stage's files. Tests must not change them."""

    def __init__(self, folder):
        self.folder, self.edges, self.rng = folder, {}, np.random.default_rng(0)
        self.train = self.corpus("train", ["m1", "m2", "m4", "f1", "f3"], 6)
        self.test = self.corpus("test", ["m3", "f2"], 5)
        self.texts = {key: text for key, _, text, _ in self.train + self.test}

    def corpus(self, name, speakers, count):
        rows = []
        for speaker, take in ((speaker, take) for speaker in speakers for take in range(count)):
            key, labels = f"{speaker}-s{take}", self.rng.choice(VOCABULARY, 3 + take % 3)
            self.edges[key] = fluent(self / f"{key}.wav", labels, speaker, take)
            rows.append((key, self / f"{key}.wav", " ".join(map(str, labels)), speaker))
        data_dir(self / name, rows)
        return rows

    def __truediv__(self, name):
        return self.folder / name


@pytest.fixture(scope="module")
def strings(tmp_path_factory):
    work = Strings(tmp_path_factory.mktemp("strings"))
    for line in (
        "featurize --augment 1 train feats.h5",
        "featurize test test.feats.h5",
        "train-hmm feats.h5 hmm.h5",
        "align --ctm train.ctm hmm.h5 feats.h5 words.h5",
        "train-gmm --num-gauss 8 --num-iters 2 words.h5 gmm.h5",
        "fisher-embed gmm.h5 words.h5 emb.h5",
        "train-svm emb.h5 model.h5",
    ):
        run(*line.split(), cwd=work.folder)
    return work


def errors(*arguments):
    """The word error rate, in percent."""
    first, rate = out("evaluate", *arguments).split()[:2]
    assert first == "%WER"
    return float(rate)


def check_times(strings, rows, near=0.06):
    """From (id, label, start, end) rows: each word lies over its own sound, and near its edges."""
    misses = []
    for key in {row[0] for row in rows}:
        _, labels, *times = zip(*(row for row in rows if row[0] == key), strict=True)
        assert " ".join(labels) == strings.texts[key]
        starts, ends, edges = *np.array(times, float), strings.edges[key]
        assert ((edges[:-1] < (starts + ends) / 2) & ((starts + ends) / 2 < edges[1:])).all()
        misses += [*abs(starts - edges[:-1]), *abs(ends - edges[1:])]
    assert np.median(misses) < near


def ctm_rows(text):
    return [
        (f[0], f[4], f[2], float(f[2]) + float(f[3])) for f in map(str.split, text.splitlines())
    ]


def test_the_stages_equal_train_byte_for_byte(strings, tmp_path):
    run("train", "--augment", 1, *SMALL, strings / "train", tmp_path / "m.h5")
    assert (tmp_path / "m.h5").read_bytes() == (strings / "model.h5").read_bytes()
    facts = result("info", tmp_path / "m.h5")
    assert facts["utterances"] == len(strings.train) and facts["hmm"]["trained_on_strings"]


def test_align_finds_each_words_times(strings):
    rows = ctm_rows((strings / "train.ctm").read_text())
    assert {row[0] for row in rows} == {row[0] for row in strings.train}
    check_times(strings, rows)
    assert result("info", strings / "words.h5")["words"] == len(rows)


def test_copies_take_their_sources_word_times(strings):
    """They are near those that the HMM finds in the copies themselves."""
    model = read_model(strings / "model.h5").chain.hmm
    features = read_archive(strings / "feats.h5", "features")
    frames = list(map(model.project, features.sequences()))
    taken = alignments(model, features, frames, transcripts(model, features))
    found = model.align(frames, transcripts(model, features))
    copies = np.flatnonzero(features.index.copies)
    assert len(copies) == len(strings.train)
    misses = np.concatenate([abs(taken[at].spans - found[at].spans).ravel() for at in copies])
    assert np.median(misses) <= 1 and all(len(taken[at].states) == len(frames[at]) for at in copies)


def test_evaluate_takes_audio_features_and_aligned_vectors(strings, tmp_path):
    model = strings / "model.h5"
    printed = out("evaluate", model, strings / "test")
    assert printed.startswith("%WER") and float(printed.split()[1]) < 10
    assert out("evaluate", model, strings / "test.feats.h5") == printed
    run("align", model, strings / "test.feats.h5", "w.h5", cwd=tmp_path)
    run("fisher-embed", strings / "gmm.h5", "w.h5", "e.h5", cwd=tmp_path)
    found = result("evaluate", model, tmp_path / "e.h5")
    assert found["correct"] > 0.9 * sum(len(row[2].split()) for row in strings.test)
    assert found["trained_on"] == 0
    assert result("evaluate", model, strings / "feats.h5")["trained_on"] == len(strings.train)


def test_strings_have_times_and_confidences_with_no_option(strings):
    model = strings / "model.h5"
    for line in out("recognize", "--json", model, strings / "train").splitlines():
        answer = json.loads(line)
        assert answer["label"] == strings.texts[answer["id"]] and 0.5 < answer["confidence"] <= 1
    check_times(strings, ctm_rows(out("recognize", "--ctm", model, strings / "train")))


def test_sharded_and_adapted_answers_merge(strings, tmp_path):
    line = ["recognize", "--adapt", strings / "model.h5", strings / "test"]
    for job in (1, 2):
        run(*line, "--shard", f"{job}/2", "--output", job, cwd=tmp_path)
    run("merge", 1, 2, "all", cwd=tmp_path)
    assert (tmp_path / "all").read_text() == out(*line)
    assert float(out("score", strings / "test", tmp_path / "all").split()[1]) < 10


def test_enrol_takes_strings(strings, tmp_path):
    own = data_dir(tmp_path / "own", strings.test[5:])
    done = run("enrol", strings / "model.h5", own, tmp_path / "m.h5")
    assert f"enrolled {sum(len(row[2].split()) for row in strings.test[5:])} word" in done.stderr
    assert errors(tmp_path / "m.h5", own) == 0


def test_a_mixture_trains_and_names_an_utterance_that_does_not_fit(strings, tmp_path):
    fluent(tmp_path / "rare.wav", [1, 7, 4], "m1")
    fluent(tmp_path / "wrong.wav", [9, 0, 0, 5, 1], "m2")
    rows = [
        *strings.train,
        *demo_rows([0, 1, 2], takes=[0, 1]),
        ("m1-rare", tmp_path / "rare.wav", "1 7 4", "m1"),
        ("m2-wrong", tmp_path / "wrong.wav", "4 4 1", "m2"),
        ("m2-short", demo_rows()[0][1], " ".join("01459" * 6), "m2"),
    ]
    model = tmp_path / "m.h5"
    log = run("train", "--augment", 1, *SMALL, data_dir(tmp_path / "d", rows), model).stderr
    assert "2 utterance(s) do not fit" in log and "m2-wrong: " in log and "m2-short: " in log
    assert errors(model, strings / "test") < 15
    takes = [tmp_path / "rare.wav", demo_rows([2], ["m1"], [2])[0][1]]
    assert list(table(out("recognize", model, *takes)).values()) == ["1 7 4", "2"]


def test_a_model_of_isolated_words_decodes_gapless_strings(strings, tmp_path):
    words = data_dir(tmp_path / "d", demo_rows(VOCABULARY, ["m1", "m2", "m4", "f1", "f3"]))
    run("train", "--augment", 1, *SMALL, words, tmp_path / "m.h5")
    assert errors(tmp_path / "m.h5", strings / "test") < 10


@pytest.mark.parametrize(
    "options",
    [
        "--classifier gmm --num-gauss 4",
        "--embedding pool --multiclass ovo --kernel rbf --gamma 0.01",
        "--tune --kernel lp --num-gauss 4",
    ],
)
def test_other_classifiers_judge_the_spans(strings, tmp_path, options):
    run("train", *options.split(), strings / "words.h5", tmp_path / "m.h5")
    assert errors(tmp_path / "m.h5", strings / "test.feats.h5") < 15


def test_a_classifier_of_single_frames_judges_the_spans(strings, tmp_path):
    run("align", strings / "hmm.h5", strings / "test.feats.h5", "w.h5", cwd=tmp_path)
    run("train", "--embedding", "frames", "--multiclass", "ovo", "w.h5", "m.h5", cwd=tmp_path)
    assert errors(tmp_path / "m.h5", strings / "test.feats.h5") < 15


@pytest.mark.parametrize("with_model", [False, True])
def test_segment_aligns_fluent_takes(strings, tmp_path, with_model):
    options = ["--model", strings / "hmm.h5"] * with_model
    run("segment", *options, strings / ("test" if with_model else "train"), tmp_path / "w")
    labels = table((tmp_path / "w/text").read_text())
    lines = map(str.split, (tmp_path / "w/segments").read_text().splitlines())
    check_times(strings, [(take, labels[key], start, end) for key, take, start, end in lines], 0.1)
    rows = strings.test if with_model else strings.train
    assert len(labels) == sum(len(row[2].split()) for row in rows)


def test_segment_asks_for_a_model_when_fluent_takes_are_few(strings, tmp_path):
    message = fails("segment", data_dir(tmp_path / "d", strings.train[:3]), tmp_path / "w")
    assert "m1-s" in message and "--model" in message


def test_segment_names_the_words_that_its_model_lacks(strings, small, tmp_path):
    assert "not know (2)" in fails("segment", "--model", strings / "hmm.h5", small, tmp_path / "w")


def test_featurize_keeps_every_word(strings):
    with h5py.File(strings / "test.feats.h5") as archive:
        frames = dict(zip(archive["ids"].asstr(), np.diff(archive["offsets"]), strict=True))
    expected = {key: 100 * (strings.edges[key][-1] + 0.25) for key, *_ in strings.test}
    assert frames == pytest.approx(expected, abs=3)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train-gmm feats.h5", "digitkern align"),
        ("fisher-embed gmm.h5 feats.h5", "digitkern align"),
        ("train-svm feats.h5", "expected embeddings"),
        ("train-hmm emb.h5", "holds embeddings"),
        ("align feats.h5 feats.h5", "expected word HMMs"),
        ("fisher-embed hmm.h5 words.h5", "expected a GMM"),
    ],
)
def test_an_archive_in_the_wrong_stage_is_told_the_way(strings, tmp_path, line, message):
    assert message in fails(*line.split(), tmp_path / "out.h5", cwd=strings.folder)
    assert not (tmp_path / "out.h5").exists()


def test_sharded_alignments_merge_into_the_unsharded(strings, tmp_path):
    for job in (1, 2):
        run(
            "align",
            "--shard",
            f"{job}/2",
            strings / "hmm.h5",
            strings / "feats.h5",
            tmp_path / f"{job}.h5",
        )
    run("merge", "2.h5", "1.h5", "w.h5", cwd=tmp_path)
    assert (tmp_path / "w.h5").read_bytes() == (strings / "words.h5").read_bytes()


def test_the_cluster_recipe_trains_the_unsharded_hmms(strings, tmp_path):
    """Seven passes are the fewest that both project the frames anew and split Gaussians."""
    settings = {"nj": "2", "cpus": "1", "passes": "0", "hmm_passes": "7", "augment": "1"}
    done = recipe("cluster/run.sh", strings / "train", strings / "test", tmp_path, **settings)
    assert float(done.stdout.split()[1]) < 15
    run("train-hmm", "--hmm-iters", 7, strings / "feats.h5", tmp_path / "whole.h5")
    with h5py.File(tmp_path / "whole.h5") as whole, h5py.File(tmp_path / "model.h5") as sharded:
        assert whole["hmm/components"][:].max() > 1
        for name in ("states", "components", "durations", "weights", "means", "variances"):
            np.testing.assert_allclose(sharded["hmm"][name], whole["hmm"][name], atol=0.02)


def test_the_an4_recipe_fetches_a_corpus_in_sphinxs_layout(strings, tmp_path):
    source, names = tmp_path / "an4", {"0": "OH", "1": "ONE", "4": "FOUR", "5": "FIVE", "9": "NINE"}
    (source / "etc").mkdir(parents=True)
    for part, rows, form in (("train", strings.train, "<s> {} </s>"), ("test", strings.test, "{}")):
        files, lines = [], []
        for key, path, text, speaker in rows:
            files.append(f"{part}_clstk/{speaker}/{key}")
            lines.append(f"{form.format(' '.join(map(names.get, text.split())))} ({key})\n")
            (source / "wav" / files[-1]).parent.mkdir(parents=True, exist_ok=True)
            (source / f"wav/{files[-1]}.wav").write_bytes(path.read_bytes())
        (source / f"etc/an4_{part}.fileids").write_text("\n".join(files) + "\n")
        (source / f"etc/an4_{part}.transcription").write_text("".join(lines))
    for line in ("init", "add .", "-c user.name=test -c user.email= commit --message corpus"):
        subprocess.run(["git", *line.split()], cwd=source, check=True, capture_output=True)
    work = tmp_path / "work"
    done = recipe("an4/run.sh", "", work, AN4_URL=str(source), AN4_COMMIT="HEAD")
    assert float(done.stdout.split()[1]) < 10 and "All 2 test speaker(s) are unseen" in done.stdout
    assert result("info", work / "model.h5")["labels"] == sorted(map(str.lower, names.values()))


def test_half_the_frames_give_nearly_the_same_word_times(strings):
    model = read_model(strings / "model.h5").chain.hmm
    features = read_archive(strings / "feats.h5", "features")
    texts = transcripts(model, features)
    fine, rough = (
        alignments(model, features, [model.project(x, n) for x in features.sequences()], texts, n)
        for n in (1, 2)
    )
    assert [len(rough[at].states) for at in fine] == [-(-len(p.states) // 2) for p in fine.values()]
    misses = np.concatenate([abs(2 * rough[at].spans - fine[at].spans).ravel() for at in fine])
    assert np.median(misses) <= 1 and np.quantile(misses, 0.9) <= 3


def test_a_large_corpus_is_checked_on_half_its_frames_with_the_same_verdicts(strings):
    small = read_model(strings / "model.h5").chain.hmm
    large = dataclasses.replace(small, counts=100 * small.counts)
    assert (rough_step(small), rough_step(large)) == (1, 2)
    features = read_archive(strings / "feats.h5", "features").originals
    frames, texts = list(map(small.project, features.sequences())), transcripts(small, features)
    for text in texts[::3]:
        text[1] = (text[1] + 2) % len(VOCABULARY)
    said = [
        Said(*each, True) for each in zip(frames, texts, small.align(frames, texts), strict=True)
    ]
    for model in (small, large):
        named = [at for at, reason in enumerate(why_misfit(model, said)) if reason]
        assert named == list(range(0, len(texts), 3))


def test_a_pass_on_half_the_frames_gathers_nearly_the_statistics_of_all(strings):
    chain = read_model(strings / "model.h5").chain
    features = read_archive(strings / "feats.h5", "features")
    # Its many words make the corpus a large one, and many Gaussians make the sample all of it.
    settings = dataclasses.replace(chain.hmm.settings, hmm_gauss=64)
    counts = np.append(np.ones(len(VOCABULARY) - 1, int), 10_000)
    rough, fine = (
        accumulate(dataclasses.replace(chain, hmm=model), features, Run())
        for model in (
            dataclasses.replace(chain.hmm, settings=settings, counts=counts, passes=passes)
            for passes in (8, 9)
        )
    )
    assert fine.sums[:, -1].sum() == pytest.approx(features.lengths.sum(), rel=1e-5)
    assert rough.sums[:, -1].sum() == pytest.approx((2 * -(-features.lengths // 2)).sum(), rel=1e-5)
    np.testing.assert_allclose(rough.durations, fine.durations, rtol=0.03)
    np.testing.assert_allclose(rough.likelihood, fine.likelihood, rtol=0.03)
