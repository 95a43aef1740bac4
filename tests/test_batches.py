"""What is computed for many recordings at once is, to the last bit, what each gets alone."""

import numpy as np
import pytest
from helpers import word

from digitkern.base.ragged import Ragged
from digitkern.base.settings import EmbedSettings, FeatureSettings
from digitkern.data import fingerprints
from digitkern.frontend.activity import stretches_of_each
from digitkern.frontend.pipeline import FrontEnd
from digitkern.numerics import fisher, gmm, subspace, svm
from digitkern.numerics.kernels import Kernel


@pytest.fixture(scope="module")
def signals():
    """Words, a pair of them, noise, digital silence, and a single frame."""
    rng = np.random.default_rng(0)
    words = [word(n) + 10.0**-n * rng.standard_normal(len(word(n))) for n in range(1, 6)]
    odd = [np.concatenate(words[2:4]), rng.standard_normal(9000), np.zeros(900), words[0][:150]]
    return [each.astype(np.float32) for each in (*odd[:3], *words, odd[3], np.pad(word(), 3000))]


@pytest.mark.parametrize("settings", [{}, {"use_energy": True}, {"feature_type": "lpcc"}])
def test_endpoints_and_frames(signals, settings):
    frontend = FrontEnd.build(FeatureSettings(**settings))
    spectra = list(map(frontend.spectrum, signals))
    assert frontend.endpoints_of_each(spectra) == list(map(frontend.endpoints, spectra))
    for whole in (False, True):
        for power, frames in zip(spectra, frontend.source.frames(spectra, whole), strict=True):
            np.testing.assert_array_equal(frames, frontend.source.frames([power], whole)[0])


def test_fingerprints(signals):
    each = [fingerprints.Fingerprinter() for _ in signals]
    for fingerprinter, samples in zip(each, signals, strict=True):
        fingerprinter.add(samples)
    alone = list(map(fingerprints.fingerprint, signals))
    np.testing.assert_array_equal(fingerprints.values(each), alone)


@pytest.mark.parametrize("settings", [{}, {"gradients": "full", "slices": 7}])
def test_fisher_vectors(settings):
    rng, settings = np.random.default_rng(0), EmbedSettings(**settings).resolved()
    utterances = [rng.standard_normal((count, 39), np.float32) for count in (40, 1, 7, 333, 2, 61)]
    mixtures = [gmm.initialise(utterances[3], 32, rng)]
    spans = [np.array([[0, len(each)], [len(each) // 2, len(each)]]) for each in utterances]
    alone = [
        fisher.fisher_vectors(mixtures, [frames], [own], settings)
        for frames, own in zip(utterances, spans, strict=True)
    ]
    together = fisher.fisher_vectors(mixtures, utterances, spans, settings)
    np.testing.assert_array_equal(together, np.concatenate(alone))


@pytest.mark.parametrize("width", [39, 3840, 20_001])
def test_cosines(width):
    rng = np.random.default_rng(0)
    bases = np.linalg.qr(rng.standard_normal((3, width, 8), np.float32))[0].transpose(0, 2, 1)
    vectors = np.concatenate([rng.standard_normal((30, width), np.float32), 50 * bases[0]])
    whole = subspace.Subspaces(bases)
    alone = [whole.cosines(row[None])[0] for row in vectors]
    np.testing.assert_array_equal(whole.cosines(vectors), alone)
    exact = np.linalg.norm(bases @ vectors.T, axis=1) / np.linalg.norm(vectors, axis=1)
    np.testing.assert_allclose(whole.cosines(vectors), exact.T, atol=2e-3)


@pytest.mark.parametrize("name", ["linear", "rbf", "poly", "lp"])
@pytest.mark.parametrize("lengths", [[1] * 9, [1, 5, 1, 2]])
def test_class_scores(name, lengths):
    rng = np.random.default_rng(0)
    vectors, support = (rng.standard_normal((n, 400), np.float32) / 20 for n in (9, 50))
    machine = svm.Machine(Kernel(name), support, rng.standard_normal((50, 6), np.float32), 0.1)

    def scores(rows):
        return svm.class_scores(machine.decisions(rows), svm.coding_matrix(4, "ovo"), "ovo")

    parts = Ragged(map(range, lengths))
    alone = np.concatenate(list(map(scores, parts.split(vectors))))
    np.testing.assert_array_equal(parts.apply(scores, vectors), alone)


def test_a_short_list_of_many_subspaces_keeps_the_leaders_exact():
    rng = np.random.default_rng(0)
    bases = np.linalg.qr(rng.standard_normal((60, 500, 20), np.float32))[0].transpose(0, 2, 1)
    strengths = rng.standard_normal((60, 1, 20), np.float32) * 0.7 ** np.arange(20, dtype="f")
    vectors = (strengths @ bases)[:, 0] + 0.02 * rng.standard_normal((60, 500), np.float32)
    odds, subspaces = np.zeros((60, 60), np.float32), subspace.Subspaces(bases)
    odds[:, -1] = np.inf
    exact, quick = subspaces.cosines(vectors), subspaces.cosines(vectors, odds)
    alone = [subspaces.cosines(row[None], odds[:1])[0] for row in vectors]
    np.testing.assert_array_equal(quick, alone)
    np.testing.assert_array_equal(quick.argmax(axis=1), np.arange(60))
    np.testing.assert_allclose(quick.diagonal(), exact.diagonal(), rtol=1e-5)
    np.testing.assert_allclose(quick[:, -1], exact[:, -1], rtol=1e-5)
    assert 1e-3 < np.abs(quick - exact).mean() < 0.06


def test_a_stretch_never_runs_into_the_next_recording():
    masks = [[0, 1, 0, 1], [1, 0, 0, 1, 1], [0]]
    found = stretches_of_each(np.concatenate(masks) > 0, Ragged(masks), gap=1)
    assert found == [[(1, 4)], [(0, 1), (3, 5)], []]
