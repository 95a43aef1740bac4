"""The made-up sounds, and the rules that refuse what is no word."""

import numpy as np
import pytest
import scipy.stats

from digitkern.base.settings import FeatureSettings
from digitkern.frontend import nonwords
from digitkern.frontend.pipeline import FrontEnd
from digitkern.frontend.spectrum import power_spectrum
from digitkern.numerics import rejection

SETTINGS = [
    FeatureSettings(),
    FeatureSettings(sample_frequency=16000, preemphasis_coefficient=0.0, window_type="hanning"),
    FeatureSettings(sample_frequency=22050, frame_shift=50.0),
    FeatureSettings(
        feature_type="lpcc",
        sample_frequency=4000,
        frame_length=5.0,
        frame_shift=2.0,
        num_mel_bins=3,
        preemphasis_coefficient=1.0,
    ),
]


def sounds(count, settings, seed):
    return list(nonwords.made_up_sounds(count, settings, np.random.default_rng(seed)))


@pytest.mark.parametrize("settings", SETTINGS)
def test_made_up_sounds_are_spectra_that_the_front_end_takes(settings):
    frontend, made = FrontEnd.build(settings), sounds(100, settings, 0)
    assert len(made) == 100
    for power in made:
        assert power.dtype == np.float32 and power.shape[1] == settings.fft_size // 2 + 1
        assert 3 <= len(power) < 5 / settings.shift_seconds
        assert power.min() >= 0 and power.max() > 0
        assert np.isfinite(frontend.source.frames([power], whole=False)[0]).all()


def test_made_up_sounds_depend_on_the_seed_alone():
    first, again, other = (sounds(20, SETTINGS[0], seed) for seed in (1, 1, 2))
    assert all(map(np.array_equal, first, again))
    assert not any(map(np.array_equal, first, other))


@pytest.mark.parametrize("settings", SETTINGS[:2])
@pytest.mark.parametrize("pitch", [310.0, 730.0])
def test_the_sources_match_the_spectra_of_real_signals(settings, pitch):
    synth, rate = (
        nonwords._Synthesiser(settings, np.random.default_rng(0)),
        settings.sample_frequency,
    )
    waves = np.cos(2 * np.pi * np.arange(pitch, rate / 2, pitch)[:, None] * np.arange(rate) / rate)
    for source, partials in ((synth.sine, waves[:1]), (synth.harmonics, waves)):
        signal = partials.sum(axis=0)
        real = power_spectrum((signal / signal.std()).astype(np.float32), settings).mean(axis=0)
        made = source(np.array([pitch]))[0]
        assert made.sum() == pytest.approx(real.sum(), rel=0.1)
        assert np.corrcoef(made, real)[0, 1] > 0.8


def scores(values):
    """Rows for two words and the made-up sounds, whose no-word scores are these values."""
    return np.column_stack([np.zeros_like(values), np.full_like(values, -1), values])


def test_the_two_scores_weigh_the_best_word_against_the_made_up_sounds():
    word, stranger, noise = rows = np.array([[1.0, 7, 0], [4, 1, 2], [3, 2, 6]])
    assert rejection.no_word_score(rows).argsort().tolist() == [0, 1, 2]
    assert rejection.word_scores(rows).max(axis=-1).argsort().tolist() == [2, 1, 0]
    for score in (rejection.no_word_score, lambda row: rejection.word_scores(row).max()):
        assert score(word) == score(np.array([7.0, -3, 0]))  # the other words do not count
    assert rejection.no_word_score(stranger) < 0 < rejection.no_word_score(noise)


@pytest.mark.parametrize(("speakers", "passed"), [(1, 0.07), (4, 0.035), (1000, 0.02)])
def test_fewer_speakers_leave_more_room_for_strangers(speakers, passed):
    rng = np.random.default_rng(0)
    words, other = scores(rng.normal(-4, 1.5, 20000)), scores(rng.normal(6, 1.5, 20000))
    rule = rejection.fit_no_word(words, other, speakers)
    assert (rejection.no_word_log_odds(other, rule) < 0).mean() == pytest.approx(passed)
    log_ratio = scipy.stats.norm.logpdf([0, 1], 6, 1.5) - scipy.stats.norm.logpdf([0, 1], -4, 1.5)
    assert rule.slope == pytest.approx(log_ratio[1] - log_ratio[0], rel=0.03)


def test_an_encoder_is_stricter_with_sounds_once_it_has_heard_enough_voices():
    rng = np.random.default_rng(0)
    words, other = scores(rng.normal(-4, 1.5, 20000)), scores(rng.normal(6, 1.5, 20000))

    def passed(speakers, wide):
        rule = rejection.fit_no_word(words, other, speakers, wide)
        return (rejection.no_word_log_odds(other, rule) < 0).mean()

    assert passed(4, True) < 0.8 * passed(4, False) and passed(3, True) == passed(3, False)


def test_words_that_resemble_the_made_up_sounds_are_still_accepted():
    rng = np.random.default_rng(0)
    words, other = scores(rng.normal(5, 1, 1000)), scores(rng.normal(4, 1, 600))
    rule = rejection.fit_no_word(words, other, 1)
    assert (rejection.no_word_log_odds(words, rule) > 0).mean() == pytest.approx(0.01)
    assert rule.slope > 0


def test_a_single_word_and_sound_give_a_finite_rule():
    rule = rejection.fit_no_word(scores(np.array([-1.0])), scores(np.array([1.0])), 1)
    extremes = scores(np.array([-1e9, rule.threshold, 1e9]))
    assert np.sign(rejection.no_word_log_odds(extremes, rule).round(6)).tolist() == [-1, 0, 1]
