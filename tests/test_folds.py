"""Folds, and held-out speakers, that keep every word in training."""

from collections import Counter

import numpy as np
import pytest

from digitkern.data.folds import hold_out_groups, make_folds, speaker_groups

CALLERS = np.array([f"caller{n:03}" for n in range(100)])


@pytest.mark.parametrize("words", [np.arange(100) % 10, np.arange(100) // 10])
def test_callers_of_one_word_each_are_spread_evenly(words):
    labels = words.astype(str)
    folds = make_folds(CALLERS, labels, np.arange(100), 5, 0)
    assert set(Counter(zip(folds.numbers, labels, strict=True)).values()) == {2}
    held = [hold_out_groups(np.arange(100), labels, 20, seed) for seed in (0, 1)]
    assert all(np.bincount(words[each]).tolist() == [2] * 10 for each in held)
    assert (held[0] != held[1]).any()


def test_speakers_who_say_everything_are_dealt_by_name():
    speakers, labels = CALLERS[:7].repeat(2), np.array(["a", "b"] * 7)
    folds = make_folds(speakers, labels, np.arange(14), 3, 0)
    assert folds.numbers[::2].tolist() == [0, 1, 2, 0, 1, 2, 0]


def test_a_rare_word_in_strings_is_in_more_than_one_fold():
    labels = np.array([f"{n} 1 2 {'rare' * (n in (0, 5))}" for n in range(10)])
    numbers = make_folds(CALLERS[:10], labels, np.arange(10), 5, 0).numbers
    assert numbers[0] != numbers[5] and np.bincount(numbers).min() > 0


@pytest.mark.parametrize("voices", [1, 40])
def test_the_order_of_the_rows_does_not_matter(voices):
    rng = np.random.default_rng(0)
    columns = rng.choice(CALLERS[:voices], 150), rng.choice(["a", "b", "c d", "e"], 150)
    columns += (rng.integers(0, 2000, 150).astype(np.uint64) << np.uint64(53),)
    order = rng.permutation(150)
    first = make_folds(*columns, 5, 0).numbers
    assert (make_folds(*(column[order] for column in columns), 5, 0).numbers == first[order]).all()
    assert len(set(zip(columns[2], first, strict=True))) == len(set(columns[2]))


def test_a_chain_of_shared_sounds_is_one_group():
    groups = speaker_groups(["d", "c", "c", "a", "b"], [1, 1, 2**63, 2**63, 3])
    assert groups.tolist() == [0, 0, 0, 0, 1]
