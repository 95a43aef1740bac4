"""The search and the grammars, against the enumeration of every path of small lattices."""

import itertools
from collections import defaultdict

import numpy as np
import pytest
from scipy.special import logsumexp

from digitkern.decoding.grammars import AllOf, AnyWords, Choices, Luhn, WordCount
from digitkern.decoding.search import best_spans, search

DIGITS = [0, 5, 9]  # the values of the three words; a fourth reading of a span is "no word"
LISTED = sorted(["0", "05", "059", "55", "90", "950"])


def passes_luhn(digits):
    """From the right, double every second digit; all the digits then add up to a multiple of 10."""
    terms = "".join(str(digit * (1 + place % 2)) for place, digit in enumerate(reversed(digits)))
    return len(digits) > 1 and sum(map(int, terms)) % 10 == 0


GRAMMARS = {
    "any": (AnyWords(), lambda digits: True),
    "count": (WordCount(2, 3), lambda digits: 2 <= len(digits) <= 3),
    "luhn": (Luhn(DIGITS), passes_luhn),
    "choices": (Choices(LISTED, "059"), lambda digits: "".join(map(str, digits)) in LISTED),
    "all": (
        AllOf([Luhn(DIGITS), WordCount(3, 3)]),
        lambda digits: passes_luhn(digits) and len(digits) == 3,
    ),
}


def lattice(seed):
    rng = np.random.default_rng(seed)
    starts = rng.integers(6, size=rng.integers(1, 8))
    nodes = 7 * np.column_stack([starts, starts + rng.integers(1, 3, len(starts))])
    return nodes, rng.normal(0, 3, (len(nodes), 4))


def paths(nodes, after=0):
    yield []
    for span in np.flatnonzero(nodes[:, 0] >= after).tolist():
        for word, rest in itertools.product(range(4), paths(nodes, nodes[span, 1])):
            yield [(span, word), *rest]


def enumerated(nodes, scores, pairs=None):
    """For each string, best first: its best path's score, that path, and its log probability."""
    strings = defaultdict(list)
    for path in paths(nodes):
        words = [word for _, word in path if word < 3]
        context = 0 if pairs is None else sum(pairs[pair] for pair in itertools.pairwise(words))
        digits = tuple(DIGITS[word] for word in words)
        strings[digits].append((context + sum(scores[step] for step in path), path))
    sums = {key: np.logaddexp.reduce([score for score, _ in own]) for key, own in strings.items()}
    total = logsumexp(list(sums.values()))
    rows = [(*max(own), sums[digits] - total, digits) for digits, own in strings.items()]
    return sorted(rows, reverse=True)


@pytest.fixture(scope="module")
def lattices():
    return [(*lattice(seed), enumerated(*lattice(seed))) for seed in range(40)]


@pytest.mark.parametrize("name", GRAMMARS)
def test_every_valid_string_is_found_with_its_best_path_and_probability(lattices, name):
    (grammar, valid), count = GRAMMARS[name], 0
    for nodes, scores, rows in lattices:
        expected = [row for row in rows if valid(row[3])]
        found = search(nodes, scores, grammar, beam=1000, width=10_000)
        assert [h.path for h in found] == [row[1] for row in expected]
        assert [h.log_probability for h in found] == pytest.approx([row[2] for row in expected])
        count += len(found)
    assert count > 30


@pytest.mark.parametrize("seed", range(20))
def test_words_score_for_those_before_them_across_silence_and_other_sounds(seed):
    (nodes, scores), pairs = lattice(seed), np.random.default_rng(seed).normal(0, 2, (3, 3))
    expected = enumerated(nodes, scores, pairs)
    found = search(nodes, scores, AnyWords(), 1000, 10_000, pairs)
    assert [h.path for h in found] == [row[1] for row in expected]
    assert [h.log_probability for h in found] == pytest.approx([row[2] for row in expected])


@pytest.mark.parametrize("name", GRAMMARS)
def test_a_beam_keeps_just_the_strings_within_it(lattices, name):
    grammar, valid = GRAMMARS[name]
    for nodes, scores, rows in lattices:
        expected = [row[1] for row in rows if valid(row[3]) and row[0] >= rows[0][0] - 4]
        found = search(nodes, scores, grammar, beam=4, width=10_000)
        assert [h.path for h in found] == expected
        assert sum(np.exp(h.log_probability) for h in found) <= 1 + 1e-9


@pytest.mark.parametrize("width", [1, 3])
def test_a_narrow_search_still_gives_the_n_best(lattices, width):
    for nodes, scores, rows in lattices:
        found = search(nodes, scores, AnyWords(), beam=1000, width=width)
        assert [h.path for h in found] == [row[1] for row in rows[:width]]


def test_the_best_spans_are_those_of_the_best_of_all_paths(lattices):
    for nodes, scores, strings in lattices:
        path = strings[0][1]
        assert best_spans(nodes, scores.max(axis=1)).tolist() == [span for span, _ in path]


def test_an_empty_lattice_holds_only_the_empty_string():
    nodes, scores = np.empty((0, 2), int), np.empty((0, 4))
    assert search(nodes, scores, AnyWords(), 5, 5) == [([], 0.0)]
    assert search(nodes, scores, WordCount(1, 2), 5, 5) == []


def accepted(grammar, words):
    state = grammar.start
    for word in words:
        if (state := grammar.step(state, word)) is None:
            return False
    return grammar.accepts(state)


def test_luhn_is_the_textbook_rule():
    grammar, rng = Luhn([*range(10), None]), np.random.default_rng(0)
    assert accepted(grammar, map(int, "79927398713")) and accepted(grammar, [4] + [1] * 15)
    assert not accepted(grammar, [1, 8, 10])
    for _ in range(3000):
        digits = rng.integers(10, size=rng.integers(20)).tolist()
        assert accepted(grammar, digits) == passes_luhn(digits)


def test_two_words_may_spell_the_same_choice():
    grammar = Choices(["00", "01"], "001")  # zero, oh, one
    strings = [s for length in range(4) for s in itertools.product(range(3), repeat=length)]
    assert [s for s in strings if accepted(grammar, s)] == [*itertools.product((0, 1), range(3))]
