"""What the words of a string, and the pauses between them, say about each other."""

import dataclasses

import numpy as np
import pytest
from helpers import run

import digitkern
from digitkern.data.index import Index, Item
from digitkern.recognition.lattice import Spans, joined
from digitkern.recognition.repeats import with_repeats
from digitkern.recognition.run_together import with_fluent_parts
from digitkern.recognition.scorers import Scores
from digitkern.recognition.span_sources import best_path, source_for_strings
from digitkern.training.repeats import usual_cosines


@pytest.fixture(scope="module")
def trained(demo, tmp_path_factory):
    path = tmp_path_factory.mktemp("repeats") / "model.h5"
    run("train", demo / "train", path)
    return digitkern.load(path).model


def scored(model, nats, times, vectors=None, prior=20.0):
    """Spans whose words score so much, in nats, above the typical score; the rest far less."""
    known, times = model.scorer.calibration, np.array(times, float)
    words = np.array([[own.get(word, -30) for word in range(10)] for own in nats]) / known.scale
    vectors = np.empty((len(nats), 0)) if vectors is None else vectors
    spans = Spans(np.rint(100 * times).astype(int), times, np.full(words.shape, prior))
    return spans, Scores(known.typical + words, np.full(len(nats), -20.0), vectors)


def rescored(model, nats, sounds):
    """Spans with the same sound are as alike as takes of a word usually are."""
    known, count = model.scorer.calibration, len(nats)
    gram = np.where(np.equal.outer(sounds, sounds), known.same_word, known.other_word)
    np.fill_diagonal(gram, 1)
    before = scored(model, nats, np.arange(count)[:, None] + [0, 0.5], np.linalg.cholesky(gram))
    after = with_repeats(model, before)[1].words
    np.testing.assert_allclose(after.max(axis=1), before[1].words.max(axis=1))
    return after.argmax(axis=1).tolist()


def test_an_unclear_word_follows_its_like_and_avoids_its_unlike(trained):
    unclear = {8: 0, 3: -1}
    assert rescored(trained, [unclear, {3: 0}, {5: 0}], [0, 0, 1]) == [3, 3, 5]
    assert rescored(trained, [unclear, {8: 0}, {5: 0}], [0, 1, 2]) == [3, 8, 5]
    assert rescored(trained, [unclear, {8: 0}, {5: 0}], [0, 0, 1]) == [8, 8, 5]
    assert rescored(trained, [unclear, {4: 0}, {5: 0}], [0, 1, 2]) == [8, 4, 5]


def test_one_word_said_over_and_over_is_not_pulled_apart(trained):
    assert rescored(trained, [{7: 0, 1: -1}, *[{1: 0, 7: -2}] * 3], [0] * 4) == [1] * 4


def test_a_clear_word_withstands_another_way_to_say_its_label(trained):
    assert rescored(trained, [{0: 0, 4: -6}, *[{0: 0}] * 8], [1, *[0] * 8]) == [0] * 9


def test_the_usual_cosines_are_those_within_a_voice():
    """A vector is a part for its word, one for its voice, and one of its own."""
    places = np.array(list(np.ndindex(4, 5, 6)))
    rows = np.hstack([np.eye(4)[places[:, 0]], 2 * np.eye(5)[places[:, 1]], np.eye(len(places))])
    index = Index.of([Item(f"{v}{w}{t}", f"w{w}", f"v{v}", "", 0, 0) for v, w, t in places])
    order = np.random.default_rng(0).permutation(len(rows))
    assert usual_cosines(rows, index, order) == pytest.approx((5 / 6, 1 / 6))
    nobody = dataclasses.replace(index, speakers=np.full(len(rows), ""))
    assert usual_cosines(rows, nobody, order) == (0, 0)
    assert usual_cosines(np.ones_like(rows), index, order) == (0, 0)


@pytest.mark.parametrize(("others", "words"), [(0, [4, 8]), (6, [5] + [1] * 6)])
def test_a_long_sound_is_two_words_unless_the_speaker_pauses_after_the_others(
    trained, others, words
):
    times = [[0, 1.5], *([2 + at, 2.2 + at] for at in range(others))]
    spans, scores = scored(trained, [{5: 0}, *[{1: 0}] * others], times)
    paused = spans._replace(nodes=np.arange(1 + others)[:, None] + [0, 1]), scores
    halves = scored(trained, [{4: 0}, {8: 0}], [[0, 0.7], [0.7, 1.5]])
    found = joined(with_fluent_parts(trained, paused, lambda *_: [halves]), 10)
    path = best_path(source_for_strings(trained), found)
    assert found[1].words[path].argmax(axis=1).tolist() == words
