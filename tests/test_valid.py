"""What a count, a list or a check digit makes of lattices with made-up scores."""

import itertools

import numpy as np
import pytest
import scipy.stats

import digitkern
from digitkern.data.index import Item
from digitkern.decoding import chatter
from digitkern.frontend.thresholds import ChatterThresholds
from digitkern.recognition.lattice import Lattice, Spans
from digitkern.recognition.scorers import Scores

FOREIGN, GOOD = -2.5, 0.5


@pytest.fixture(scope="module")
def answer(demo):
    recognizer = digitkern.load(demo / "model.h5")
    known = recognizer.model.scorer.calibration

    def answer(spreads, runner_up=30.0, **options):
        """Span i is the digit i, this many spreads above the typical score. The digit 9 is
        `runner_up` nats behind on the first span."""
        count, tops = len(spreads), known.typical + np.array(spreads) * known.spread
        words = tops[:, None] - 30 / known.scale * (1 - np.eye(count, 10))
        words[0, 9] = tops[0] - runner_up / known.scale
        nodes = np.arange(count)[:, None] + [0, 1]
        opinions = np.minimum(known.scale * (tops[:, None] - known.typical), 0)
        spans = Spans(nodes, nodes * 1.0, np.broadcast_to(30 - opinions, words.shape))
        scores = Scores(words, np.full(count, -20.0), np.empty((count, 0)))
        lattice = Lattice(Item("a", "", "s", "a", 0, 0), spans, scores, True)
        return recognizer.using(**options).decoder.answerer(lattice).text

    return answer


def test_a_word_is_foreign_beside_better_ones_but_not_among_its_like(answer):
    assert answer([FOREIGN, *[GOOD] * 4], num_words=4) == "1 2 3 4"
    assert answer([FOREIGN, *[GOOD] * 3], num_words=4) == "<unk>"
    assert answer([FOREIGN] * 4, num_words=4) == "0 1 2 3"


@pytest.mark.parametrize(("digits", "text"), [(3, "<unk>"), (4, "2 3 4 5"), (5, "<unk>")])
def test_talk_around_a_pin_neither_fills_it_nor_hides_a_digit(answer, digits, text):
    assert answer([FOREIGN, -1.6, *[GOOD] * (digits - 1), 0, FOREIGN], num_words=4) == text


@pytest.mark.parametrize("spreads", [[-0.7, *[GOOD] * 4], [-1.3, 0, 0, 0, -1.3], [0, 0, -2, 0, 0]])
def test_a_fifth_digit_that_is_unclear_is_not_dropped(answer, spreads):
    assert answer(spreads, num_words=4) == "<unk>"


@pytest.mark.parametrize("top", [0, 3])
def test_an_unclear_digit_is_mended_and_a_clear_one_is_not(answer, top):
    spreads, choices = [top] * 10, ["9123456789"]
    assert answer(spreads, 6.0, choices=choices) == "9 1 2 3 4 5 6 7 8 9"
    assert answer(spreads, 12.0, choices=choices) == "<unk>"


def test_a_check_digit_mends_only_a_close_call(answer):
    assert answer([GOOD] * 2, 1.5, check="luhn") == "9 1"
    assert answer([GOOD] * 2, 3.0, check="luhn") == "<unk>"


@pytest.mark.parametrize("count", [1, 2, 6])
def test_the_odds_of_foreign_words_against_every_way_to_mark_them(count):
    limits, scores = (
        ChatterThresholds(within=-2.0),
        np.random.default_rng(count).normal(-1, 1, count),
    )
    levels = np.linspace(-3, 1.5, 10)
    prior = scipy.stats.t.pdf(levels, 4, 0.3, 0.7)
    densities = [
        scipy.stats.norm.pdf(scores[:, None], means, limits.deviation)
        for means in (levels, np.minimum(limits.level, levels - limits.below))
    ]
    sums = np.zeros((2, count))
    runs = [(0, count, 0.0)]
    runs += [(*ends, limits.around) for ends in itertools.combinations(range(count + 1), 2)]
    for (first, after, cost), marks in itertools.product(runs, np.ndindex((2,) * count)):
        if all(marks[:first] + marks[after:]):
            likelihood = np.prod([densities[mark][at] for at, mark in enumerate(marks)], axis=0)
            odds = np.exp(cost + limits.within * sum(marks[first:after]))
            sums[marks, range(count)] += odds * likelihood @ prior
    np.testing.assert_allclose(chatter.log_odds(scores, limits), np.log(sums[1] / sums[0]))
