"""Dividing recordings so that no speaker, and no sound, is on both sides."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from digitkern.base.arrays import Ints


class Folds(NamedTuple):
    numbers: Ints  # each recording's fold, from 0
    by_speaker: bool

    @property
    def total(self) -> int:
        return int(self.numbers.max()) + 1


def speaker_groups(speakers: Sequence[str], digests: Sequence[int]) -> Ints:
    """Each recording's group, from 0 in order of name. Speakers who share a sound are one group."""
    leaders = {speaker: speaker for speaker in speakers}

    def leader(speaker: str) -> str:
        while leaders[speaker] != speaker:
            speaker = leaders[speaker]
        return speaker

    owners: dict[int, str] = {}
    for speaker, digest in zip(speakers, digests, strict=True):
        first, second = sorted((leader(owners.setdefault(digest, speaker)), leader(speaker)))
        leaders[second] = first
    numbers = {name: number for number, name in enumerate(sorted({leader(s) for s in leaders}))}
    return np.array([numbers[leader(speaker)] for speaker in speakers], int)


def stratified_ranks(labels: NDArray[Any], digests: NDArray[Any], seed: int) -> Ints:
    """Each recording's place in a list of the distinct sounds, by label and then at random.

    Dealing from that list gives every hand its share of each label.
    """
    _, firsts, sounds = np.unique(digests, return_index=True, return_inverse=True)
    order = np.lexsort((np.random.default_rng(seed).random(len(firsts)), labels[firsts]))
    return order.argsort()[sounds]


def make_folds(
    speakers: NDArray[Any], labels: NDArray[Any], digests: NDArray[Any], most: int, seed: int
) -> Folds:
    """Up to `most` folds of whole speakers, dealt in order of name; stratified if there is one."""
    groups = speaker_groups(speakers.tolist(), digests.tolist())
    if groups.any():
        return Folds(groups % most, True)
    return Folds(stratified_ranks(labels, digests, seed) % most, False)
