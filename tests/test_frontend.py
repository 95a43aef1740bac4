import io
import subprocess

import numpy as np
import pytest
import python_speech_features as reference
import scipy.linalg
import scipy.signal
from helpers import RATE, program, save, spoken, trimmed, word

from digitkern.base.errors import SettingError
from digitkern.base.settings import FeatureSettings
from digitkern.corpus.datadir import Utterance
from digitkern.frontend import lpc
from digitkern.frontend.perturb import Perturber
from digitkern.frontend.pipeline import FrontEnd
from digitkern.frontend.spectrum import power_blocks, power_spectra, power_spectrum
from digitkern.recognition.inputs import Clip, Failure, analyse_in_batches

DEFAULT = FrontEnd.build(FeatureSettings())


def noisy_word(seed=0):
    samples = word() + 1e-3 * np.random.default_rng(seed).standard_normal(len(word()))
    return (samples - samples.mean()).astype(np.float32)


def features(samples, **settings):
    frontend = FrontEnd.build(FeatureSettings(**settings))
    return frontend.source.frames([frontend.spectrum(samples)], whole=False)[0]


@pytest.mark.parametrize(
    ("rate", "length", "shift", "size", "energy"),
    [(8000, 25, 10, 256, False), (8000, 16, 8, 128, True), (22050, 20, 10, 512, False)],
)
def test_mfcc_and_deltas_match_python_speech_features(rate, length, shift, size, energy):
    samples = noisy_word()
    ours = features(
        samples,
        sample_frequency=rate,
        frame_length=length,
        frame_shift=shift,
        num_mel_bins=20,
        use_energy=energy,
        dynamic_range=200,
        mean_norm=0,
    )
    static = reference.mfcc(
        samples,
        rate,
        length / 1000,
        shift / 1000,
        13,
        20,
        size,
        100,
        rate / 2 - 200,
        appendEnergy=energy,
        winfunc=np.hamming,
    )
    first = reference.delta(static, 3)
    theirs = np.hstack([static, first, reference.delta(first, 3)])
    theirs[:, 0] += (ours[:, 0] - theirs[:, 0]).mean()  # our c0 counts from the loudest frame
    np.testing.assert_allclose(ours, theirs, atol=5e-3)


def both_mfccs(tmp_path, *kaldis_own, **settings):
    """Our frames and Kaldi's, from the same options, of a word in noise at 16 kHz."""
    samples = scipy.signal.resample_poly(word(), 2, 1)
    samples = 0.5 * samples + 3e-3 * np.random.default_rng(0).standard_normal(len(samples))
    samples = (np.round((samples - samples.mean()) * 2**15) / 2**15).astype(np.float32)
    settings |= {"sample_frequency": 16000, "low_freq": 100, "high_freq": -200}
    options = [f"--{name}={value}".lower().replace("_", "-") for name, value in settings.items()]
    options += ["--dither=0", "--remove-dc-offset=false", *kaldis_own]
    printed = subprocess.run(
        [program("compute-mfcc-feats"), *options, "scp:-", "ark,t:-"],
        input=f"a {save(tmp_path / 'a.wav', samples, 16000)}\n",
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    theirs = np.loadtxt(io.StringIO(printed.strip("a []\n")))
    ours = features(samples, dynamic_range=200, mean_norm=0, delta_order=0, **settings)
    ours = ours[: len(theirs)]
    theirs[:, 0] += np.median(ours[:, 0] - theirs[:, 0])  # our c0 counts from the loudest frame
    return ours, theirs


def test_no_word_of_a_voice_too_deep_to_show_its_pitch_is_cut_away():
    for first in range(10):
        for second in (0, 4, 8):
            samples, middles = spoken([first, second], "m1")
            frames, _, pause = DEFAULT.endpoints(DEFAULT.spectrum(samples.astype(np.float32)))
            assert frames.start < 100 * middles[0] < 100 * middles[1] < frames.stop and pause > 0.3


@pytest.mark.parametrize("window", ["blackman", "povey"])
def test_80_mel_bins_give_kaldis_cepstra(tmp_path, window):
    ours, theirs = both_mfccs(tmp_path, num_mel_bins=80, window_type=window, use_energy=False)
    np.testing.assert_allclose(ours, theirs, atol=0.05)


def test_use_energy_is_kaldis_energy_after_the_window(tmp_path):
    for raw in ("false", "true"):
        ours, theirs = both_mfccs(
            tmp_path, f"--raw-energy={raw}", window_type="hamming", use_energy=True
        )
        assert (np.abs(ours - theirs)[:, 0].max() < 0.05) == (raw == "false")


@pytest.mark.parametrize("kind", ["mfcc", "lpcc", "lpc"])
def test_gain_and_offset_change_nothing_and_silence_is_finite(kind):
    samples = noisy_word()
    changed = features(0.01 * samples + 0.002, feature_type=kind)
    np.testing.assert_allclose(changed, features(samples, feature_type=kind), atol=5e-3)
    for silent in (np.zeros(800, np.float32), np.pad(samples, 4000), samples[:1]):
        assert np.isfinite(features(silent, feature_type=kind)).all()


def test_mean_norm_removes_its_share():
    plain, half = (features(noisy_word(), mean_norm=share)[:, :13] for share in (0, 0.5))
    np.testing.assert_allclose(half, plain - plain.mean(axis=0) / 2, atol=1e-3)


def test_lpc_matches_a_toeplitz_solve_on_the_samples():
    samples = noisy_word()
    settings = {"frame_length": 32.0, "preemphasis_coefficient": 0.0, "dynamic_range": 200.0}
    ours = features(samples, feature_type="lpc", delta_order=0, mean_norm=0, **settings)
    for index in (5, 15, 25):
        frame = samples[80 * index :][:256] * np.hamming(256)
        correlations = np.correlate(frame, frame, "full")[255:268]
        expected = scipy.linalg.solve_toeplitz(correlations[:-1], correlations[1:])
        np.testing.assert_allclose(ours[index], expected, atol=2e-3)


def test_lpc_cepstra_are_the_cepstrum_of_the_all_pole_spectrum():
    polynomial = np.poly([0.8j, -0.8j, 0.5 + 0.5j, 0.5 - 0.5j, -0.3]).real
    response = 1.5 / np.abs(np.fft.rfft(polynomial, 4096))
    expected = np.fft.irfft(np.log(response))[:13] * np.array([1] + [2] * 12)
    ours = lpc.lpc_cepstra(-polynomial[None, 1:], np.array([1.5**2]), 13)
    np.testing.assert_allclose(ours[0], expected, atol=1e-9)


def test_streamed_spectra_equal_the_whole_however_the_stream_is_cut():
    samples = np.random.default_rng(0).standard_normal(25 * RATE).astype(np.float32)
    one, many = (
        np.concatenate(list(power_blocks(np.array_split(samples, parts), DEFAULT.settings)))
        for parts in (1, 37)
    )
    np.testing.assert_array_equal(one, many)
    whole = DEFAULT.spectrum(samples)
    assert one.shape == whole.shape
    assert np.median(np.abs(one / whole - 1)) < 1e-4


@pytest.mark.parametrize("distraction", ["none", "click", "breath"])
def test_endpoints_hold_the_word_and_not_what_surrounds_it(distraction):
    rng, speech = np.random.default_rng(0), trimmed(word(9))
    samples = np.pad(speech, RATE) + 2e-3 * rng.standard_normal(len(speech) + 2 * RATE)
    if distraction == "click":
        samples[5600:5640] += 5 * rng.standard_normal(40)
    if distraction == "breath":
        band = scipy.signal.butter(2, [500, 2500], "band", fs=RATE)
        samples[3400:5800] += 0.05 * scipy.signal.lfilter(*band, rng.standard_normal(2400))
    found = DEFAULT.endpoints(DEFAULT.spectrum(samples.astype(np.float32)))
    assert found.frames.start / 100 == pytest.approx(1, abs=0.08)
    assert found.frames.stop / 100 == pytest.approx(1 + len(speech) / RATE, abs=0.08)
    assert found.contrast > 100
    assert found.pause < 0.1


@pytest.mark.parametrize("pole", [0, 0.9, 0.98])
def test_steady_noise_holds_no_word(pole):
    noise = scipy.signal.lfilter(
        [1], [1, -pole], np.random.default_rng(0).standard_normal(2 * RATE)
    )
    assert DEFAULT.endpoints(DEFAULT.spectrum(noise.astype(np.float32))).contrast == 0


def test_perturbed_copies_are_seeded_finite_and_leave_the_source_alone():
    perturber, power = Perturber(DEFAULT.settings), DEFAULT.spectrum(noisy_word())
    kept = power.copy()
    for frames in (1, 2, 4, len(power)):
        for seed in range(30):
            one, two = (
                perturber.word(power[:frames], np.random.default_rng(seed)) for _ in range(2)
            )
            np.testing.assert_array_equal(one, two)
            assert len(one) and np.isfinite(one).all() and (one >= 0).all()
    assert len({len(perturber.word(power, np.random.default_rng(seed))) for seed in range(20)}) > 5
    np.testing.assert_array_equal(power, kept)


def test_a_users_noise_gets_into_some_copies():
    power, whistle = DEFAULT.spectrum(noisy_word()), np.full((50, 129), 1e-6, np.float32)
    whistle[:, 100] = 1

    def whistling(perturber):
        copies = [
            perturber.word(power, np.random.default_rng(seed)).min(axis=0) for seed in range(60)
        ]
        return sum(copy[100] > 100 * copy[95] for copy in copies)

    assert whistling(Perturber(DEFAULT.settings, [whistle])) >= 10
    assert whistling(Perturber(DEFAULT.settings)) <= 3


@pytest.mark.parametrize(
    "settings", [{"num_mel_bins": 128}, {"num_ceps": 30}, {"high_freq": 5000}, {"frame_shift": 0}]
)
def test_impossible_settings_are_refused_by_name(settings):
    with pytest.raises(SettingError, match=next(iter(settings)).replace("_", "-")):
        FrontEnd.build(FeatureSettings(**settings))


def test_an_encoders_copies_fluctuate_as_a_real_sum_of_sounds_does():
    """Powers that are merely added would vary a good deal less."""
    frontend = FrontEnd.build(FeatureSettings())
    perturber, rng = Perturber(FeatureSettings().for_encoder()), np.random.default_rng(0)
    one, other = rng.standard_normal((2, 10 * RATE), np.float32)
    mixed = perturber._mixed(frontend.spectrum(one), frontend.spectrum(other), rng)
    ours, real = (np.log(power[:, 5:-5]) for power in (mixed, frontend.spectrum(one + other)))
    assert (ours - real).mean() == pytest.approx(0, abs=0.03)
    assert ours.std(axis=0).mean() == pytest.approx(real.std(axis=0).mean(), rel=0.03)


@pytest.mark.parametrize(("length", "shift"), [(25, 10), (20, 10), (10, 25)])
def test_a_spectrum_does_not_depend_on_its_batch(length, shift):
    settings = FeatureSettings(frame_length=length, frame_shift=shift).resolved()
    rng = np.random.default_rng(0)
    signals = [
        1 + rng.standard_normal(n, np.float32) for n in (1, 200, 280, 40_000, *range(390, 410))
    ]
    for samples, power in zip(signals, power_spectra(signals, settings), strict=True):
        np.testing.assert_array_equal(power, power_spectrum(samples, settings))


def test_long_recordings_are_analysed_a_few_at_a_time_and_in_order():
    noise = np.random.default_rng(0).standard_normal(60 * RATE, np.float32)
    sounds = [noise, noise[:10], noise, noise, noise[:RATE], noise[:10]]
    clips = (Clip(Utterance(str(at), ""), [sound], RATE) for at, sound in enumerate(sounds))
    batches = list(analyse_in_batches(clips, DEFAULT, whole=False))
    assert [[each.item.id for each in batch] for batch in batches] == [list("0123"), list("45")]
    assert [isinstance(batch[1], Failure) for batch in batches] == [True, True]
    np.testing.assert_array_equal(batches[1][0].power, DEFAULT.spectrum(noise[:RATE]))
