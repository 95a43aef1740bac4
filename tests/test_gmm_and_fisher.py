import numpy as np
import pytest
import scipy.special
import scipy.stats
from sklearn.mixture import GaussianMixture

from digitkern.base.settings import EmbedSettings
from digitkern.numerics import fisher, gmm, pooling
from digitkern.recognition.scorers import majority_vote


def clusters(offset=0.0):
    rng = np.random.default_rng(0)
    frames = (
        rng.standard_normal((5000, 4)) + 3 * rng.standard_normal((3, 4))[rng.integers(3, size=5000)]
    )
    return (frames + offset).astype(np.float32)


def step(mixture, frames):
    statistics, likelihood = gmm.accumulate(mixture, frames)
    return gmm.maximise(mixture, statistics, 1e-6), likelihood


@pytest.mark.filterwarnings("ignore:Best performing initialization did not converge")
@pytest.mark.parametrize("offset", [0, 1000])
def test_em_matches_scikit_learn_even_far_from_the_origin(offset):
    frames = clusters(offset)
    ours = gmm.initialise(frames, 3, np.random.default_rng(0))
    theirs = GaussianMixture(
        3,
        covariance_type="diag",
        max_iter=10,
        tol=0,
        reg_covar=0,
        weights_init=ours.weights,
        means_init=ours.means,
        precisions_init=1 / ours.variances,
    ).fit(frames.astype(float))
    likelihoods = []
    for _ in range(10):
        ours, likelihood = step(ours, frames)
        likelihoods.append(likelihood / len(frames))
    assert np.diff(likelihoods).min() > -1e-5
    np.testing.assert_allclose(ours.weights, theirs.weights_, atol=1e-4)
    np.testing.assert_allclose(ours.means, theirs.means_, atol=1e-3)
    np.testing.assert_allclose(ours.variances, theirs.covariances_, rtol=1e-3)
    np.testing.assert_allclose(
        gmm.log_likelihoods(ours, frames), theirs.score_samples(frames.astype(float)), atol=5e-3
    )


def test_variances_are_floored_and_a_starved_component_survives():
    frames = clusters()
    frames[:2500], frames[:, 3] = frames[0], 7
    mixture = gmm.initialise(frames, 4, np.random.default_rng(0))
    mixture.means[0, 0] = 100
    for _ in range(10):
        mixture = gmm.maximise(mixture, gmm.accumulate(mixture, frames)[0], 0.01)
    assert (mixture.variances >= 0.0099 * frames.var(axis=0, dtype=float)).all()
    assert np.isfinite(gmm.log_likelihoods(mixture, frames)).all()
    assert mixture.means[0, 0] == 100


def embed(mixtures, frames, **settings):
    settings = EmbedSettings(**{"slices": 1, **settings}).resolved()
    return fisher.fisher_vectors(mixtures, [frames], [np.array([[0, len(frames)]])], settings)[0]


@pytest.fixture
def fitted():
    frames = clusters(5)
    return step(gmm.initialise(frames, 3, np.random.default_rng(1)), frames)[0], frames[:40]


def test_gradients_match_finite_differences(fitted):
    mixture, frames = fitted

    def likelihood(parameters):
        weights, (means, deviations) = parameters[:3], parameters[3:].reshape(2, 3, 4)
        densities = scipy.stats.norm.logpdf(frames[:, None], means, deviations).sum(axis=2)
        return scipy.special.logsumexp(densities, b=weights, axis=1).sum()

    point = np.concatenate([mixture.weights, mixture.means, np.sqrt(mixture.variances)], axis=None)
    expected = [(likelihood(point + d) - likelihood(point - d)) / 2e-6 for d in 1e-6 * np.eye(27)]
    for gradients, part in (
        ("full", slice(27)),
        ("weights-means", slice(15)),
        ("means", slice(3, 15)),
    ):
        ours = embed([mixture], frames, normalize=False, gradients=gradients)
        np.testing.assert_allclose(ours, expected[part], rtol=1e-3, atol=1e-3)


def test_slices_share_out_the_whole_gradient(fitted):
    mixture, frames = fitted
    whole, sliced = (
        embed([mixture], frames, normalize=False, gradients="means", slices=n) for n in (1, 3)
    )
    np.testing.assert_allclose(sliced.reshape(3, -1).sum(axis=0), whole, atol=1e-3)


def test_normalising_whitens_takes_roots_and_scales(fitted):
    mixture, frames = fitted
    raw = embed([mixture], frames, normalize=False, gradients="means").reshape(3, 4)
    white = (raw * np.sqrt(mixture.variances / mixture.weights[:, None])).ravel()
    roots = np.sign(white) * np.sqrt(np.abs(white))
    ours = embed([mixture], frames, gradients="means", temperature=1)
    np.testing.assert_allclose(ours, roots / np.linalg.norm(roots), atol=1e-4)


def test_pooling_takes_the_mean_of_each_slice_at_any_length():
    frames = np.arange(12, dtype=np.float32).reshape(6, 2)
    assert pooling.slice_means(frames, pooling.time_slices(6, 3, 0)).tolist() == [1, 2, 5, 6, 9, 10]
    for overlap in (0, 0.01, 0.6):
        pooled = pooling.slice_means(frames[1:2], pooling.time_slices(1, 8, overlap))
        np.testing.assert_allclose(pooled, [2, 3] * 8, rtol=1e-5)


def test_the_vote_goes_by_count_and_a_tie_by_total_score():
    assert majority_vote(np.array([[1, 0.9], [1, 0.9], [0, 50]])).argmax() == 0
    assert majority_vote(np.array([[1, 0.9], [0, 50]])).argmax() == 1
