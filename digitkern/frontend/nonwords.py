"""Made-up sounds that are no word, from which a classifier learns what to refuse.

Each sound is a source (partials, a harmonic series or noise) times a colour times an envelope, put
together on the power spectrum. Some are then perturbed just as the words are, and the others left
in a quiet room, so that neither noise nor silence tells a sound from a word. Cries, barks and
coughs are pitched above most speech. Times are in seconds and frequencies in hertz.

Shapes: T frames, B frequency bins.
"""

import math
from collections.abc import Iterator

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.base.settings import FeatureSettings
from digitkern.frontend.perturb import Perturber
from digitkern.frontend.spectrum import power_spectrum

_TABLE_FRAMES = 768
_LOWEST, _HIGHEST_PITCH = 45, 1800
_FEWEST_FRAMES = 5
_PERTURBED = 0.5  # of the sounds; the others are heard in a quiet room
_REACH = 32  # bins on each side, over which a sudden start or end spreads a partial
_SPLATTER = 0.1 / (1 + (np.arange(-_REACH, _REACH + 1) / 1.5) ** 2)
_DTMF_ROWS, _DTMF_COLUMNS = (697, 770, 852, 941), (1209, 1336, 1477, 1633)


def made_up_sounds(
    count: int, settings: FeatureSettings, rng: np.random.Generator
) -> Iterator[Floats]:
    """Power spectra, each (T, B) and cut as by endpointing. They come in random order."""
    synth, perturb = _Synthesiser(settings, rng), Perturber(settings)
    for turn in rng.permutation(count) % len(_KINDS):
        sound = _KINDS[turn](synth).astype(np.float32, copy=False)
        yield perturb.word(sound, rng) if synth.chance(_PERTURBED) else _in_quiet(synth, sound)


class _Synthesiser:
    """Random sources, colours and envelopes. Every source has a power of about 1 in each frame.

    Sources are rows of the spectra of three real signals, so they show the settings' own window
    and pre-emphasis at no cost for each sound.
    """

    def __init__(self, settings: FeatureSettings, rng: np.random.Generator) -> None:
        self.rng, self.shift = rng, settings.shift_seconds
        self.context = settings.context_frames
        rate = settings.sample_frequency
        self._top = min(0.48 * rate, 8000)
        samples = settings.samples_in(_TABLE_FRAMES)
        self._sines = power_spectrum(_sweep(self._top, rate, samples, harmonics=False), settings)
        self._combs = power_spectrum(
            _sweep(_HIGHEST_PITCH, rate, samples, harmonics=True), settings
        )
        self._white = power_spectrum(rng.standard_normal(samples, np.float32), settings)
        self._hertz = np.linspace(0, rate / 2, settings.fft_size // 2 + 1, dtype=np.float32)

    def between(self, low: float, high: float) -> float:
        """A random number, uniform in its logarithm."""
        return float(low * (high / low) ** self.rng.random())

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def times(self, shortest: float, longest: float) -> Floats:
        """(T,): the frames' times, for a random duration."""
        count = max(_FEWEST_FRAMES, round(self.between(shortest, longest) / self.shift))
        return np.arange(count, dtype=np.float32) * self.shift

    def sine(self, frequencies: Floats) -> Floats:
        """(T,) -> (T, B)."""
        return _look_up(self._sines, frequencies, self._top)

    def harmonics(self, pitches: Floats) -> Floats:
        """(T,) -> (T, B): all equally strong."""
        return _look_up(self._combs, pitches, _HIGHEST_PITCH)

    def noise(self, times: Floats) -> Floats:
        """(T,) -> (T, B): white."""
        rows = int(self.rng.random() * _TABLE_FRAMES) + np.arange(len(times))
        return self._white.take(rows, axis=0, mode="wrap")

    def slope(self, steepest: float) -> Floats:
        """(B,): flat up to some corner, then falling by at most that power of the frequency."""
        return (1 + self._hertz / self.between(100, 2000)) ** -(steepest * self.rng.random())

    def resonances(self, low: float, high: float, most: int) -> Floats:
        """(B,): from one to `most` peaks, with their centres between `low` and `high`."""
        gains = np.full_like(self._hertz, self.between(1e-4, 3e-2))
        for _ in range(1 + int(most * self.rng.random())):
            centre = self.between(low, high)
            detuning = (self._hertz - centre) / (centre * self.between(0.06, 0.6))
            gains += self.between(0.1, 1) / (1 + detuning * detuning) ** 2
        return gains

    def shifting_resonances(self, times: Floats, low: float, high: float) -> Floats:
        """(T, B): one set of peaks, and another that comes and goes as when a mouth opens."""
        opening = 3 * self.wave(times, 0.5, 3)[:, None] ** 4
        return np.asarray(self.resonances(low, high, 3) + opening * self.resonances(low, high, 3))

    def wave(self, times: Floats, slowest: float, fastest: float) -> Floats:
        """(T,): a sinusoid of random rate and phase."""
        cycles = times * self.between(slowest, fastest) + self.rng.random()
        return np.asarray(np.sin(2 * math.pi * cycles))

    def contour(self, times: Floats, low: float, high: float, octaves: float) -> Floats:
        """(T,): a frequency that rises, falls or arches by up to so many octaves each way."""
        arch = self.wave(times / times[-1], 0.25, 1)
        return np.asarray(self.between(low, high) * np.exp2(octaves * self.rng.random() * arch))

    def swell(self, times: Floats) -> Floats:
        """(T, 1): an envelope that is anything from a gate to a slow rise and fall."""
        shares = (times + self.shift) / (times[-1] + 2 * self.shift)
        hump = np.sin(math.pi * shares ** self.between(0.5, 1.5))
        return np.asarray(hump[:, None] ** self.between(0.5, 8))

    def strike(self, times: Floats, slowest_attack: float) -> Floats:
        """(T, 1): an envelope that rises quickly, and has decayed by 20 to 50 dB at its end."""
        rise = np.minimum(1, (times + self.shift) / self.between(0.005, slowest_attack))
        return np.asarray(rise**3 * np.exp(times * (-self.between(5, 12) / times[-1])))[:, None]

    def repeated(self, sound: Floats, most: int, longest_gap: float) -> Floats:
        """The sound up to `most` times at varying levels, each after a gap or overlapping."""
        starts = [0]
        for _ in range(int(most * self.rng.random())):
            gap = round(self.between(0.03, longest_gap) / self.shift)
            starts.append(starts[-1] + int(len(sound) * self.between(0.5, 1)) + gap)
        series = np.zeros((starts[-1] + len(sound), sound.shape[1]), np.float32)
        for start in starts:
            series[start : start + len(sound)] += sound * self.between(0.2, 1)
        return series


def _sweep(highest: float, rate: int, samples: int, harmonics: bool) -> Floats:
    """(samples,): a sine or a band-limited pulse train of unit power, rising evenly in pitch."""
    frequencies = np.geomspace(_LOWEST, highest, samples)
    cycles = frequencies.cumsum() / rate
    phases = (2 * np.pi * (cycles - np.rint(cycles))).astype(np.float32)
    if not harmonics:
        return np.asarray(2**0.5 * np.sin(phases))
    count = np.floor(rate / 2 / frequencies).astype(np.float32)
    # The sum of cos(k phase) for k from 1 to count, by the Dirichlet kernel.
    turns = phases / (2 * np.pi)
    pulses = (count + 0.5) * np.sinc((2 * count + 1) * turns) / np.sinc(turns) - 0.5
    return np.asarray(pulses * np.sqrt(2 / count))


def _look_up(table: Floats, frequencies: Floats, highest: float) -> Floats:
    """(T,) -> (T, B): the frames of a sweep's spectrum that are nearest to those frequencies."""
    rows = np.log(frequencies / _LOWEST) * (len(table) / math.log(highest / _LOWEST))
    return table.take(rows.astype(np.intp), axis=0, mode="clip")


def _in_quiet(synth: _Synthesiser, sound: Floats) -> Floats:
    """The sound in a quiet room, where the endpointer keeps a margin and some of the echo."""
    before, after = round(synth.between(0.02, 0.08) / synth.shift), len(synth.times(0.04, 0.35))
    before, after = before + synth.context, after + synth.context
    times = np.arange(before + len(sound) + after, dtype=np.float32) * synth.shift
    scene = synth.noise(times) * synth.slope(3)
    scene *= synth.between(1e-6, 1e-3) * sound.sum(axis=1).max() / scene[0].sum()
    lags = np.arange(len(sound) + after, dtype=np.float32)
    decay = 10 ** (-6 * synth.shift / synth.between(0.15, 1))
    response = synth.between(0.003, 0.5) * (1 - decay) * np.maximum(decay**lags, 1e-12)
    response[0] = 1
    delays = np.arange(len(response))[:, None] - np.arange(len(sound))
    scene[before:] += np.tril(response[delays]) @ sound
    return scene


def _switched(synth: _Synthesiser, sound: Floats, times: Floats) -> Floats:
    """A steady sound that fades, rings out, or is switched on and off, which splatters."""
    if synth.chance(0.25):
        return sound * synth.swell(times)
    if synth.chance(0.3):
        return sound * synth.strike(times, 0.02)
    for edge in (0, -1):
        sound[edge] = np.convolve(sound[edge], _SPLATTER)[_REACH:-_REACH]
    return sound


def _tones(synth: _Synthesiser) -> Floats:
    """A beep, a call-progress tone, a chord or a bell."""
    times = synth.times(0.08, 1)
    sound = synth.sine(np.full_like(times, synth.between(150, 3500)))
    while synth.chance(0.4):
        sound += synth.between(0.1, 1) * synth.sine(np.full_like(times, synth.between(250, 3500)))
    return _switched(synth, sound, times)


def _key(synth: _Synthesiser) -> Floats:
    """A telephone's key."""
    times = synth.times(0.07, 0.5)
    row, column = synth.rng.integers(4, size=2)
    sound = synth.sine(np.full_like(times, _DTMF_ROWS[row]))
    sound += synth.sine(np.full_like(times, _DTMF_COLUMNS[column]))
    return _switched(synth, sound, times)


def _chirp(synth: _Synthesiser) -> Floats:
    """A whistle, a bird, a squeak or a siren."""
    times = synth.times(0.1, 0.8)
    return synth.sine(synth.contour(times, 250, 3000, 1.2)) * synth.swell(times)


def _buzz(synth: _Synthesiser) -> Floats:
    """A buzzer, a horn or a musical note."""
    times = synth.times(0.15, 1)
    sound = synth.harmonics(synth.contour(times, 60, 1000, 0.05)) * synth.slope(4)
    return _switched(synth, sound, times)


def _cry(synth: _Synthesiser) -> Floats:
    """A baby, a cat or a hinge: higher than a speaking voice, with resonances that shift."""
    times = synth.times(0.15, 1.2)
    pitches = synth.contour(times, 370, 750, 0.4) * (1 + 0.03 * synth.wave(times, 4, 12))
    source = synth.harmonics(pitches) + synth.between(0.003, 0.5) * synth.noise(times)
    return source * synth.shifting_resonances(times, 500, 3500) * synth.swell(times)


def _bark(synth: _Synthesiser) -> Floats:
    times = synth.times(0.12, 0.45)
    source = synth.harmonics(synth.contour(times, 300, 900, 0.5))
    source += synth.between(0.03, 3) * synth.noise(times)
    envelope = synth.swell(times) if synth.chance(0.4) else synth.strike(times, 0.1)
    sound = source * synth.resonances(350, 1800, 3) * envelope
    return synth.repeated(sound, 4, 0.3) if synth.chance(0.4) else sound


def _cough(synth: _Synthesiser) -> Floats:
    """A cough or a sneeze: a blast of noise, which the voice may precede or follow."""
    times = synth.times(0.15, 0.6)
    envelope = synth.swell(times) if synth.chance(0.4) else synth.strike(times, 0.12)
    blast = synth.noise(times) * synth.shifting_resonances(times, 400, 4000) * envelope
    blast *= synth.slope(2)
    if synth.chance(0.4):
        return blast
    times = synth.times(0.06, 0.3)
    voice = synth.harmonics(synth.contour(times, 280, 650, 0.4))
    voice += synth.between(0.1, 2) * synth.noise(times)
    voice *= synth.resonances(250, 2000, 3) * synth.swell(times)
    voice *= synth.between(0.02, 1) * blast.max() / voice.max()
    if synth.chance(0.35):
        return np.concatenate([voice, blast])
    start = int(len(blast) * synth.between(0.3, 1))
    sound = np.concatenate([blast, np.zeros_like(voice[: max(0, start + len(voice) - len(blast))])])
    sound[start : start + len(voice)] += voice
    return sound


def _knock(synth: _Synthesiser) -> Floats:
    """A click, a tick, a knock or a thump: a broad impact, and then the object's ringing."""
    times = synth.times(0.03, 0.3)
    colour = synth.resonances(120, 4000, 4)
    sound = synth.noise(times) * colour * synth.strike(times, 0.015)
    sound[:2] += synth.noise(times[:2]) * synth.slope(2) * synth.between(0.01, 1)
    return sound


def _clatter(synth: _Synthesiser) -> Floats:
    return synth.repeated(_knock(synth), 5, 0.25)


def _background(synth: _Synthesiser) -> Floats:
    """A background, with the ticks or faint sounds that drew the endpointer to it."""
    times = synth.times(0.15, 0.9)
    sound = synth.noise(times) * synth.slope(4) * synth.resonances(100, 3000, 4) ** 0.5
    level = sound.sum() / len(sound)
    for _ in range(1 + int(3 * synth.rng.random() ** 2)):
        event = (_knock if synth.chance(0.6) else _hiss)(synth)[: len(sound)]
        event *= level * synth.between(1, 300) / event.sum(axis=1).max()
        start = int((len(sound) - len(event)) * synth.rng.random())
        sound[start : start + len(event)] += event
    return sound


def _hiss(synth: _Synthesiser) -> Floats:
    """A breath, a rustle, wind, water or passing traffic."""
    times = synth.times(0.15, 1.2)
    colour = synth.slope(3) if synth.chance(0.5) else synth.resonances(200, 4000, 3)
    gusts = np.exp(synth.between(0.1, 1.2) * synth.wave(times, 1, 8))[:, None]
    return np.asarray(synth.noise(times) * colour * (gusts * synth.swell(times)))


def _machine(synth: _Synthesiser) -> Floats:
    """A hum and a rumble, with a rattle that comes round."""
    times = synth.times(0.25, 1.2)
    hum = synth.harmonics(np.full_like(times, synth.between(48, 200))) * synth.between(0.03, 3)
    rattle = np.exp(synth.between(0.5, 3) * (synth.wave(times, 2, 25) - 1))[:, None]
    noise = synth.noise(times)
    rumble = (hum + noise) * synth.slope(4)
    return np.asarray(rumble + noise * synth.resonances(200, 3500, 3) * rattle)


# The kinds that are most easily taken for words come twice as often.
_KINDS = (
    *(_tones, _key, _chirp, _buzz, _knock, _clatter, _hiss, _machine),
    *(_cry, _bark, _cough, _background) * 2,
)
