"""Knowing a recording again."""

import numpy as np
import pytest
import soundfile
from helpers import DEMO, RATE, word
from scipy.sparse.csgraph import connected_components

from digitkern.data.fingerprints import (
    Fingerprinter,
    fingerprint,
    overlapping,
    same_sounds,
    same_stretches,
)


def groups(recordings):
    return same_sounds(np.array([fingerprint(samples) for samples in recordings]))


def test_the_fingerprint_never_changes():
    samples = np.arange(5000) ** 2 % 257 / 257
    assert fingerprint(samples).tolist() == [11745054744047660402, 5783687546344855046]


@pytest.mark.parametrize(("gain", "offset"), [(1.2, 0), (0.1, 0), (-1, 0), (0.5, 0.2)])
def test_a_requantised_copy_is_the_same_sound_and_another_take_is_not(gain, offset):
    takes = [soundfile.read(path)[0] for path in sorted(DEMO.glob("*.flac"))]
    copies = [np.round((gain * samples + offset) * 32768) / 32768 for samples in takes]
    found = groups(takes + copies).reshape(2, -1)
    assert (found[0] == found[1]).all()
    assert len(set(found[0])) == len({samples.tobytes() for samples in takes})


def test_real_takes_are_all_apart(corpora):
    paths = [*corpora.glob("fsdd/recordings/*.wav"), *corpora.glob("an4/**/*.flac")]
    assert len(set(groups(soundfile.read(path)[0] for path in paths))) == len(paths) >= 3000


def test_a_shared_hum_does_not_join_takes():
    times = np.arange(RATE) / RATE
    hum = sum(np.sin(2 * np.pi * 50 * harmonic * times) / harmonic for harmonic in (1, 2, 3, 5))
    takes = [np.pad(word(3, "m1", take), (0, RATE))[:RATE] for take in range(3)]
    assert len(set(groups(samples + 100 * samples.std() * hum for samples in takes))) == 3


@pytest.mark.parametrize("length", [3, 300, 1029, 1030, 9000])
def test_blocks_may_be_cut_anywhere(length):
    rng = np.random.default_rng(length)
    samples = rng.standard_normal(length).astype(np.float32)
    for count in (1, 5, 200):
        fingerprinter = Fingerprinter()
        for block in np.split(samples, np.sort(rng.integers(0, length, count))):
            fingerprinter.add(block)
        assert (fingerprinter.value == fingerprint(samples)).all()


def test_silence_is_unknown_and_matches_nothing():
    silences = [np.zeros(0), np.zeros(4000), np.zeros(4000), np.full(5000, 0.3)]
    assert not any(fingerprint(samples).any() for samples in silences)
    assert groups(silences).tolist() == [0, 1, 2, 3]
    unknown, spans = np.zeros((1, 2), np.uint64), np.array([[0.0, 1.0]])
    assert not overlapping(unknown, spans, unknown, spans).any()


def test_the_search_finds_what_comparing_all_pairs_finds():
    rng = np.random.default_rng(0)
    bits = (rng.random((60, 128)) < 0.5).repeat(8, axis=0)
    bits ^= (rng.random(bits.shape) < 0.035) ^ (rng.random((len(bits), 1)) < 0.5)
    apart = (bits[:, None] != bits).sum(axis=2)
    expected = connected_components(np.minimum(apart, 128 - apart) < 8)[1]
    prints = np.packbits(bits, axis=1).view(np.uint64)
    found = same_sounds(prints)
    assert ((found[:, None] == found) == (expected[:, None] == expected)).all()
    assert (same_sounds(prints[::-1]) == found[::-1]).all()


def test_spans_overlap_by_more_than_their_margins():
    one, other = fingerprint(word(1)), fingerprint(word(2))
    known = np.array([one, one]), np.array([[1.0, 1.5], [10, 20]])
    cases = {
        (1.0, 1.5): True,
        (0, np.inf): True,
        (1.2, 1.25): True,
        (19, 30): True,
        (1.45, 2.0): False,
        (0.5, 1.0): False,
        (3, 4): False,
    }
    spans, prints = np.array(list(cases)), np.tile(one, (len(cases), 1))
    assert overlapping(prints, spans, *known).tolist() == list(cases.values())
    assert not overlapping(np.tile(other, (len(cases), 1)), spans, *known).any()
    assert not overlapping(prints, spans, prints[:0], spans[:0]).any()
    assert same_stretches(prints[2:], spans[2:]).tolist() == [1, 4, 2, 0, 3]
    assert not same_stretches(prints, spans).any()
