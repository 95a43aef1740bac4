"""What a count, a list or a check digit makes of lattices with made-up scores."""

import numpy as np
import pytest

import digitkern
from digitkern.data.index import Item
from digitkern.recognition.lattice import Lattice, Spans
from digitkern.recognition.scorers import Scores


@pytest.fixture(scope="module")
def answer(demo):
    recognizer = digitkern.load(demo / "model.h5")
    known = recognizer.model.scorer.calibration

    def answer(nats, runner_up=30.0, **options):
        """Span i is the digit i, this many nats above the threshold for --reject. The digit 9 is
        `runner_up` nats behind on the first span."""
        count, tops = len(nats), known.threshold + np.array(nats) / known.scale
        words = tops[:, None] - 30 / known.scale * (1 - np.eye(count, 10))
        words[0, 9] = tops[0] - runner_up / known.scale
        nodes = np.arange(count)[:, None] + [0, 1]
        opinions = known.scale * (tops[:, None] - known.typical)
        spans = Spans(nodes, nodes * 1.0, np.broadcast_to(30 - opinions, words.shape))
        scores = Scores(words, np.full(count, -9.0), np.empty((count, 0)))
        lattice = Lattice(Item("a", "", "s", "a", 0, 0), spans, scores, True)
        return recognizer.using(**options).decoder.answerer(lattice).text

    answer.typical = known.scale * (known.typical - known.threshold)
    return answer


def test_a_word_is_foreign_beside_better_ones_but_not_among_its_like(answer):
    good = answer.typical
    assert answer([-6, good, good, good, good], num_words=4) == "1 2 3 4"
    assert answer([-6, good, good, good], num_words=4) == "<unk>"
    assert answer([-6, -6, -6, -6], num_words=4) == "0 1 2 3"


def test_a_fifth_digit_that_is_a_little_unclear_is_not_dropped(answer):
    assert answer([0, *[answer.typical] * 4], num_words=4) == "<unk>"


def test_a_faint_digit_is_mended_and_a_clear_one_with_the_same_rival_is_not(answer):
    rest, options = [answer.typical + 9] * 9, {"runner_up": 6.0, "choices": ["9123456789"]}
    assert answer([1, *rest], **options) == "9 1 2 3 4 5 6 7 8 9"
    assert answer([1000, *rest], **options) == "<unk>"
