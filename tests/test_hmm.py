"""Word HMMs, the Viterbi recursion and LDA, each against an independent route."""

import dataclasses
import itertools

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import norm
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from digitkern.base.settings import HmmSettings
from digitkern.decoding import hmm_spans
from digitkern.decoding.acoustic import AcousticModel
from digitkern.decoding.grammars import AnyWords
from digitkern.decoding.search import search
from digitkern.numerics import bigrams, hmm, lda, viterbi
from digitkern.numerics.gmm import expand
from digitkern.training.hmm import _enough


def exact(values):
    """The word loop counts in 64ths of a nat, so these values lose nothing in it."""
    return np.round(values * 64) / 64


def forced_by_enumeration(emissions, optional):
    states, frames = emissions.shape
    paths = [
        path
        for path in itertools.combinations_with_replacement(range(states), frames)
        if set(np.flatnonzero(~optional)) <= set(path)
    ]
    return list(max(paths, key=lambda path: emissions[path, range(frames)].sum()))


def test_forced_paths_are_the_best_of_all_paths_whatever_the_batch():
    rng, emissions, optional = np.random.default_rng(0), [], []
    for _ in range(60):
        sizes = rng.integers(1, 3, rng.integers(1, 3))
        optional.append(np.array([True, *(f for n in sizes for f in [False] * n + [True])]))
        emissions.append(
            3 * rng.standard_normal((len(optional[-1]), sizes.sum() + rng.integers(4)))
        )
    together = viterbi.forced_paths(emissions, optional)
    for path, scores, skippable in zip(together, emissions, optional, strict=True):
        assert path.tolist() == forced_by_enumeration(scores, skippable)
        assert path.tolist() == viterbi.forced_paths([scores], [skippable])[0].tolist()


def span_scores(emissions, states, entries):
    """(start, end, word) -> its best score, over every way of sharing the frames among states."""
    scores = {}
    for word, rows in enumerate(np.split(emissions, np.cumsum(states)[:-1])):
        for start, end in itertools.combinations(range(emissions.shape[1] + 1), 2):
            for cuts in itertools.combinations(range(start + 1, end), len(rows) - 1):
                edges = itertools.pairwise((start, *cuts, end))
                total = entries[word] + sum(r[a:b].sum() for r, (a, b) in zip(rows, edges))  # noqa: B905
                scores[start, end, word] = max(total, scores.get((start, end, word), -np.inf))
    return scores


def best_within(scores, first, last):
    """The best sum of spans that do not overlap."""
    inside = ((end, s) for (start, end, _), s in scores.items() if first <= start and end <= last)
    gains = {}
    for end, score in inside:
        gains[end] = max(score, gains.get(end, 0))
    return max([0, *(score + best_within(scores, end, last) for end, score in gains.items())])


@pytest.mark.parametrize("seed", range(4))
def test_the_word_loop_finds_the_best_path_to_and_from_every_time(seed):
    rng = np.random.default_rng(seed)
    states, entries = rng.integers(1, 4, 3), exact(rng.normal(-1, 1, 3))
    batch = [exact(rng.normal(0, 2, (states.sum(), frames))) for frames in (7, 1, 4, 8)]
    passes = viterbi.word_loop(batch, states, entries, both_ways=True)
    for emissions, (forward, backward) in zip(batch, passes, strict=True):
        scores, last = span_scores(emissions, states, entries), emissions.shape[1]
        before = [best_within(scores, 0, time) for time in range(last + 1)]
        after = [best_within(scores, time, last) for time in range(last + 1)]
        assert (forward.best.tolist(), backward.best.tolist()) == (before, after)
        for time, word in np.ndindex(last + 1, len(states)):
            own = {key[:2]: score for key, score in scores.items() if key[2] == word}
            ending = {a: before[a] + score for (a, b), score in own.items() if b == time}
            starting = {b: score + after[b] for (a, b), score in own.items() if a == time}
            for trellis, options in ((forward, ending), (backward, starting)):
                if options:
                    found = trellis.ends[time, word]
                    assert found == options[trellis.starts[time, word]] == max(options.values())
                else:
                    assert trellis.ends[time, word] < -1e5
        [[alone]] = viterbi.word_loop([emissions], states, entries, both_ways=False)
        for ours, theirs in zip(alone, forward, strict=True):
            np.testing.assert_array_equal(ours, theirs)


def test_batches_hold_each_utterance_once_and_bound_their_size():
    rng = np.random.default_rng(0)
    frames, states = rng.integers(1, 3000, 300), rng.integers(1, 400, 300)
    batches = list(viterbi.batches(frames, states))
    assert sorted(itertools.chain(*batches)) == list(range(300)) and len(batches) < 150
    assert max(frames[batch].max() * states[batch].sum() for batch in batches) <= 1 << 21


@pytest.fixture
def hmms():
    """Two words and silence, with 2 x 3, 3 x 1 and 1 x 2 Gaussians."""
    rng = np.random.default_rng(0)
    weights = np.concatenate([rng.dirichlet([3] * 3, 2).T.ravel(), [1, 1, 1, 0.3, 0.7]])
    means, variances = rng.standard_normal((11, 4)), rng.uniform(0.5, 2, (11, 4))
    return hmm.WordHmms(np.array([2, 3, 1]), np.array([3, 1, 2]), weights, means, variances)


GAUSSIANS = [[0, 2, 4], [1, 3, 5], [6], [7], [8], [9, 10]]  # of each state of `hmms`


def joint(hmms, frames):
    """(G, T)"""
    densities = norm.logpdf(frames, hmms.means[:, None], np.sqrt(hmms.variances[:, None]))
    return np.log(hmms.weights)[:, None] + densities.sum(axis=2)


def test_a_states_emission_is_that_of_its_best_gaussian(hmms):
    frames = np.random.default_rng(1).standard_normal((20, 4))
    ours = np.concatenate(hmms.emissions(range(3), expand(frames)))
    np.testing.assert_allclose(ours, [joint(hmms, frames)[g].max(0) for g in GAUSSIANS], atol=1e-4)


def test_statistics_are_those_of_a_plain_loop(hmms):
    rng = np.random.default_rng(1)
    frames, states = rng.standard_normal((200, 4)), rng.choice([0, 1, 5], 200)  # word 1 is absent
    expected = np.zeros((11, 9))
    for frame, state, scores in zip(frames, states, joint(hmms, frames).T, strict=True):
        own = GAUSSIANS[state]
        expected[own] += np.outer(softmax(scores[own]), [*frame, *frame**2, 1])
    np.testing.assert_allclose(hmm.accumulate(hmms, expand(frames), states), expected, atol=1e-3)


def test_many_frames_give_their_own_moments_and_few_give_a_usable_model(hmms):
    rng = np.random.default_rng(1)
    counts = [20_000, 5000, 10_000, 5000, 10_000, 10_000, 5000, 1, 0, 5000, 15_000]
    samples = [rng.normal(rng.normal(size=4), rng.uniform(1, 2, 4), (n, 4)) for n in counts]
    sums = np.array([[*x.sum(0), *(x**2).sum(0), len(x)] for x in samples])
    sums[sums[:, -1] > 1] *= 1000  # as if each frame came that often, which outweighs any prior
    new = hmm.maximise(hmms, sums)
    for own in GAUSSIANS[:3] + GAUSSIANS[5:]:
        shares = np.take(counts, own) / np.take(counts, own).sum()
        np.testing.assert_allclose(new.weights[own], shares, atol=1e-3)
        np.testing.assert_allclose(new.means[own], [samples[g].mean(0) for g in own], atol=1e-3)
        np.testing.assert_allclose(new.variances[own], [samples[g].var(0) for g in own], rtol=1e-3)
    np.testing.assert_allclose(new.means[7:9], [samples[7][0], hmms.means[8]], atol=0.01)
    assert new.variances[7:9].min() > 1 and new.weights[7:9].tolist() == [1, 1]


def test_splitting_keeps_each_states_weight_and_mean(hmms):
    split = hmm.mix_up(hmms, np.array([2, 4, 3]), np.random.default_rng(0))
    assert split.components.tolist() == [3, 4, 3]
    for state, own in enumerate(GAUSSIANS):
        new = split.state_of == state
        assert split.weights[new].sum() == pytest.approx(1)
        assert split.weights[new] @ split.means[new] == pytest.approx(
            hmms.weights[own] @ hmms.means[own]
        )


def test_stretched_states_share_the_words_time_equally():
    means, counts = np.random.default_rng(0).standard_normal((3, 2)), np.array([10, 35, 15])
    expected = np.repeat(means, counts, axis=0).reshape(5, 12, 2).mean(axis=1)
    np.testing.assert_allclose(hmm.stretched(means, counts, 5), expected, atol=1e-3)


def test_lda_gives_scikit_learns_projection():
    rng = np.random.default_rng(0)
    classes = rng.choice(5, 4000, p=[0.4, 0.3, 0.1, 0.1, 0.1])
    frames = rng.standard_normal((4000, 8)) + (rng.standard_normal((5, 8)) * range(8))[classes]
    frames = (frames - frames.mean(0)) @ (np.eye(8) + 0.15 * rng.standard_normal((8, 8)))
    frames *= 10.0 ** np.arange(-4, 4)
    means = np.array([frames[classes == each].mean(0) for each in range(5)])
    covariance = np.cov(frames.T, bias=True)
    ours = frames @ lda.discriminant(covariance, means, np.bincount(classes) / 4000, 3)
    theirs = LinearDiscriminantAnalysis(n_components=3).fit_transform(frames, classes)
    signs = np.sign((ours * theirs).sum(axis=0))
    assert ((ours * signs - theirs).std(axis=0) < 0.03 * theirs.std(axis=0)).all()
    white = np.cov((frames @ lda.principal(covariance, 3)).T, bias=True)
    np.testing.assert_allclose(white, np.eye(3), atol=0.03)


def test_stacked_frames_repeat_the_ends():
    frames = np.arange(10).reshape(5, 2)
    padded = np.pad(frames, ((2, 2), (0, 0)), mode="edge")
    expected = np.hstack([padded[:-4], frames, padded[4:]])
    np.testing.assert_array_equal(lda.stacked(frames, np.array([-2, 0, 2])), expected)


def test_word_pairs_are_those_of_the_chain_that_made_the_transcripts():
    rng = np.random.default_rng(0)
    chain = np.array([np.roll([0.05, 0.6, 0.2, 0.1, 0.05], word) for word in range(5)])
    texts = [[word] for word in rng.integers(5, size=1500)]
    for text in texts * 14:
        text.append(rng.choice(5, p=chain[text[-1]]))
    np.testing.assert_allclose(bigrams.log_ratios(texts, 5), np.log(5 * chain), atol=0.25)


@pytest.mark.parametrize("strings", [0, 1, 5, 30, 1000])
def test_random_digits_give_no_pairs_though_every_speaker_reads_the_same_list(strings):
    for seed in range(20):
        texts = np.random.default_rng(seed).integers(10, size=(strings, 7)).tolist()
        assert not bigrams.log_ratios(texts * 5, 10).any()


def toy_model(means):
    """Words of three states each, on frames of one value, and silence at 0."""
    words = len(means)
    hmms = hmm.single_gaussians(np.array([3] * words + [1]), np.append(means, 0.0)[:, None])
    durations = np.tile([np.log(18), 0.4], (words, 1))
    counts, pairs = np.ones(words, int), np.zeros((words, words))
    parts = np.zeros(1), np.zeros(1, int), np.eye(1), durations, counts, pairs
    weights = HmmSettings(acoustic_scale=0.05, frequency_scale=0.5, word_penalty=1, lattice_beam=9)
    return AcousticModel(weights, tuple("abc"[:words]), hmms, *parts, 0.01, 10, True)


def test_alignment_and_proposals_hold_the_words_that_were_said():
    means = np.array([[8, 16, 24], [-8, -16, -24], [32, -32, 40]])
    model, rng = toy_model(means), np.random.default_rng(0)
    texts, utterances, truths = [rng.integers(3, size=n) for n in (1, 6, 3, 12)], [], []
    for text in texts:
        values, spans = [0] * rng.choice([0, 9]), []
        for word in text:
            said = np.repeat(means[word], rng.integers(4, 9, 3)).tolist()
            spans.append([len(values), len(values) + len(said)])
            values += said + [0] * rng.choice([0, 9])
        utterances.append(rng.normal(values, 0.7)[:, None])
        truths.append(spans)
    aligned = model.align(list(map(model.project, utterances)), texts)
    assert [each.spans.tolist() for each in aligned] == truths
    proposals = hmm_spans.propose(model, utterances)
    for (spans, scores), text, truth in zip(proposals, texts, truths, strict=True):
        scores = np.column_stack([scores, np.full(len(spans), -np.inf)])
        path = search(spans, scores, AnyWords(), 5, 5)[0].path
        assert [(spans[at].tolist(), word) for at, word in path] == [*zip(truth, text, strict=True)]


def test_a_fast_talkers_words_score_little_less_for_being_short():
    means = np.array([[8, 16, 24], [-8, -16, -24]])
    model = toy_model(means)
    deaf = dataclasses.replace(model.settings, duration_scale=0)

    def duration_score(words):
        """Of the first of these words, which all last half their usual time."""
        frames = np.repeat(np.resize(means, 3 * words), 3).astype(float)[:, None]
        scores = []
        for each in (model, dataclasses.replace(model, settings=deaf)):
            [(spans, found)] = hmm_spans.propose(each, [frames])
            scores.append(found[spans.tolist().index([0, 9]), 0])
        return scores[0] - scores[1]

    for words in (1, 4, 18):
        unexplained = np.log(2) * 2 / (words + 2)
        assert duration_score(words) == pytest.approx(0.5 - (unexplained / 0.4) ** 2 / 2, abs=1e-4)


@pytest.mark.parametrize("dip", [0.5, 2, 3])
def test_a_repeated_word_that_the_hmm_hears_once_is_also_proposed_as_two(dip):
    """The second word starts with only a shallow dip, as in fast speech."""
    model = toy_model(np.array([[10, 13, 16], [-8, -16, -24]]))
    values = np.repeat([0, 10, 13, 16, 16 - dip, 16 - dip / 2, 16, 0], [9, 6, 6, 6, 6, 6, 6, 9])
    [(spans, _)] = hmm_spans.propose(model, [values[:, None]])
    found = set(map(tuple, spans.tolist()))
    assert (9, 45) in found
    assert any({(9, middle), (middle, 45)} <= found for middle in range(10, 45))


def test_silence_and_a_few_frames_give_no_words():
    for spans, scores in hmm_spans.propose(
        toy_model([[8, 16, 24]]), [np.zeros((n, 1)) for n in (1, 50)]
    ):
        assert spans.shape == (0, 2) and scores.shape == (0, 1)


def test_early_passes_sample_the_common_words_and_keep_every_rare_one():
    texts = [[0]] * 5000 + [[0, 1]] * 20
    draws = np.random.default_rng(0).random(len(texts))
    chosen = _enough(draws, texts, np.array([5020, 20]), 30)
    assert chosen[5000:].all() and 15 < chosen[:5000].sum() < 45
