"""Dividing recordings so that no speaker, and no sound, is on both sides.

`digests` are numbers that are equal for copies of one sound. `labels` are transcripts, and one of
several words counts for each of its words. No result depends on the order of the rows.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from digitkern.base.arrays import Bools, Ints
from digitkern.data.fingerprints import components

Names = Sequence[str] | NDArray[Any]
Digests = Sequence[int] | NDArray[Any]


class Folds(NamedTuple):
    numbers: Ints  # each recording's fold, from 0
    by_speaker: bool

    @property
    def total(self) -> int:
        return int(self.numbers.max()) + 1


def _numbered(names: Names) -> Ints:
    """Each name's place among the distinct names, in order."""
    places = {name: place for place, name in enumerate(sorted(set(names)))}
    return np.array([places[name] for name in names], int)


def speaker_groups(speakers: Names, digests: Digests) -> Ints:
    """Each recording's group, from 0 in order of name. Speakers who share a sound are one group."""
    numbers = _numbered(speakers)
    order = np.asarray(digests, np.uint64).argsort()
    copies = np.flatnonzero(np.diff(np.asarray(digests, np.uint64)[order]) == 0)
    left, right = numbers[order[copies]], numbers[order[copies + 1]]
    return components(int(numbers.max(initial=-1)) + 1, left, right)[numbers]


def stratified_ranks(labels: Names, digests: Digests, seed: int) -> Ints:
    """Each recording's place in a list of the distinct sounds, by label and then at random.

    Dealing from that list gives every hand its share of each label.
    """
    distinct, sounds = np.unique(np.asarray(digests, np.uint64), return_inverse=True)
    strata = np.full(len(distinct), len(labels))
    np.minimum.at(strata, sounds, _numbered(labels))
    order = np.lexsort((np.random.default_rng(seed).random(len(distinct)), strata))
    return order.argsort()[sounds]


def make_folds(speakers: Names, labels: Names, digests: Digests, most: int, seed: int) -> Folds:
    """Up to `most` folds of whole speakers, each with its share of every word.

    If there is only one speaker, the folds are of recordings.
    """
    groups = speaker_groups(speakers, digests)
    if not groups.any():
        return Folds(stratified_ranks(labels, digests, seed) % most, False)
    said = _words_said(groups, labels)
    if len(said) <= most or all(words.keys() == said[0].keys() for words in said):
        return Folds(groups % most, True)
    return Folds(_balance(said, most)[groups], True)


def hold_out_groups(groups: Ints, labels: Names, count: int, seed: int) -> Bools:
    """Whether each recording is in one of `count` random groups, spread evenly over the words."""
    said = _words_said(groups, labels)
    shuffled = np.random.default_rng(seed).permutation(len(said))
    strata = _rarest_words(said)[shuffled]
    sizes = np.bincount(strata)
    places = strata.argsort(kind="stable").argsort() - (sizes.cumsum() - sizes)[strata]
    turns = ((places + 0.5) / sizes[strata]).argsort(kind="stable")
    return np.isin(groups, shuffled[turns[:count]])


def _words_said(groups: Ints, labels: Names) -> list[Counter[str]]:
    """How often each group says each word."""
    said = [Counter[str]() for _ in range(groups.max() + 1)]
    for (group, label), count in Counter(zip(groups.tolist(), labels, strict=True)).items():
        for word in str(label).split():
            said[group][word] += count
    return said


def _rarest_words(said: Sequence[Counter[str]]) -> Ints:
    """Each group's rarest word, as a rank: 0 is the word that the fewest groups say."""
    voices = Counter(word for words in said for word in words)
    ranks = {word: rank for rank, word in enumerate(sorted(voices, key=lambda w: (voices[w], w)))}
    return np.array([min((ranks[word] for word in words), default=len(ranks)) for words in said])


def _balance(said: Sequence[Counter[str]], folds: int) -> Ints:
    """Each group's fold. Groups with rare words go first, each to the fold that has the least of
    its words, or else the smallest."""
    totals = Counter[str]()
    for words in said:
        totals.update(words)
    rows = {word: row for row, word in enumerate(totals)}
    shares, sizes = np.zeros((len(rows), folds)), np.zeros(folds, int)
    chosen = np.empty(len(said), int)
    amounts = np.array([max(1, words.total()) for words in said])
    for group in np.lexsort((-amounts, _rarest_words(said))).tolist():
        words_of_group = sorted(said[group])
        at = [rows[word] for word in words_of_group]
        own = np.array([said[group][word] / totals[word] for word in words_of_group])
        chosen[group] = fold = np.lexsort((sizes, (own @ shares[at]).round(14)))[0]
        shares[at, fold] += own
        sizes[fold] += amounts[group]
    return chosen
