"""Finds where each string of words starts and ends in a stream, from the past alone.

The background of each mel band is its least level in the recent past (minimum statistics), so it
follows a changing room. Time is counted in hops of about 20 ms. Shapes: M mel bands.
"""

from collections import deque

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.frontend.activity import Stretch
from digitkern.frontend.pipeline import FrontEnd
from digitkern.frontend.thresholds import power_ratio

# In seconds.
PAUSE = 0.65  # that ends a string: the words of one may be 0.6 s apart
_HOP = 0.02
_SMOOTHING = 0.1  # of the levels whose least is taken
_MEMORY = 1.5  # over which it is taken
_STEADY = 0.5  # a sound that does not change for this long is the new background

_BIAS = 2.0  # of steady noise's mean level over its least
_LOUD_SNR = 3.0  # of a sound that can start a string, or carry it on
_LOUD_RANGE = power_ratio(
    -30
)  # from the string's loudest recent sound: less is a breath or an echo
_WEAK_RANGE = power_ratio(-45)  # the same for the start and the end of a word
_FLOOR = 1e-16  # the power of digital silence


class Segmenter:
    """Takes samples, and gives stretches of hops that are `pause` seconds or more apart."""

    def __init__(self, frontend: FrontEnd, pause: float = PAUSE) -> None:
        settings, limits = frontend.settings, frontend.thresholds
        self._frontend, self._limits = frontend, limits
        frames = max(1, round(_HOP / settings.shift_seconds))
        self.hop = frames * settings.shift_samples
        self._reach = self.hop - settings.shift_samples + settings.frame_samples
        self._pause = self.hops(pause)
        self._unread: Floats = np.empty(0, np.float32)
        self._first: list[Floats] = []  # hops that wait until a background has been heard
        self._recent: deque[Floats] = deque(maxlen=self.hops(_STEADY))
        self._smoothed = np.full((self.hops(_MEMORY), settings.num_mel_bins), np.inf)
        self._heard = 0  # hops
        self.now = 0  # hops that have been judged
        self._start: int | None = None  # of the string under way
        self._loudness: list[float] = []  # of each of its hops
        self._loud_end = self._end = 0  # of its last loud sound, and of that sound's weak tail
        self._loud_run = self._weak_run = 0  # hops in a row
        self.last_cut = 0  # where a string was last ended for its length

    def hops(self, seconds: float) -> int:
        return max(1, round(seconds * self._frontend.settings.sample_frequency / self.hop))

    @property
    def under_way(self) -> Stretch | None:
        """The string that has begun, as it would be if nothing more were said."""
        return None if self._start is None else (self._start, max(self._start + 1, self._end))

    def feed(self, samples: Floats) -> list[Stretch]:
        """The strings that these samples complete, however the stream is cut into blocks."""
        signal, found = np.concatenate([self._unread, samples]), []
        places = range(0, len(signal) - max(self._reach, self.hop) + 1, self.hop)
        for place in places:
            power = self._frontend.spectrum(signal[place : place + self._reach])
            bands = power.sum(axis=0) @ self._frontend.detector.filterbank + np.float64(_FLOOR)
            self._remember(bands)
            self._first.append(bands)
            if self._heard >= self.hops(self._limits.activity.word):
                found += self._judge_waiting()
        self._unread = signal[len(places) * self.hop :]
        return found

    def finish(self) -> list[Stretch]:
        found = self._judge_waiting()
        last, self._start = self.under_way, None
        return [*found, last] if last else found

    def _remember(self, bands: Floats) -> None:
        self._recent.append(bands)
        latest = list(self._recent)[-self.hops(_SMOOTHING) :]
        self._smoothed[self._heard % len(self._smoothed)] = sum(latest) / len(latest)
        self._heard += 1

    def _judge_waiting(self) -> list[Stretch]:
        waiting, self._first = self._first, []
        return [stretch for bands in waiting if (stretch := self._judge(bands))]

    def _judge(self, bands: Floats) -> Stretch | None:
        activity, endpoints = self._limits.activity, self._limits.endpoints
        noise = _BIAS * self._smoothed.min(axis=0)
        snr = float((bands / noise).sum()) / len(bands)
        loudness = float(np.maximum(bands - noise, 0) @ self._frontend.detector.weights)
        peak = max(self._loudness[-self.hops(self._limits.pauses.nearby) :], default=0)
        loud = snr > _LOUD_SNR and loudness > _LOUD_RANGE * peak
        weak = snr > activity.least_snr and loudness > _WEAK_RANGE * peak
        self._loud_run, self._weak_run = loud * (self._loud_run + 1), weak * (self._weak_run + 1)
        self.now += 1
        if self._loud_run > self.hops(activity.click):
            if self._start is None:
                self._start = self.now - min(self._weak_run, self.hops(endpoints.onset))
            self._loud_end = self._end = self.now
            self._follow_steady_sound()
        elif (
            self._weak_run > 1
            and self.now - self._loud_end <= self.hops(endpoints.tail)
            and self.now - self._weak_run - self._end <= self.hops(endpoints.weak_gap)
        ):
            self._end = self.now
        if self._start is None:
            return None
        self._loudness.append(loudness)
        if len(self._loudness) >= self.hops(self._limits.pauses.window):
            return self._cut(self._start)
        quiet = self.now - self._end
        # A sound that has just begun may prove to be the next word.
        if quiet < self._pause + weak * self.hops(endpoints.onset):
            return None
        ended, self._start, self._loudness = self.under_way, None, []
        return ended

    def _follow_steady_sound(self) -> None:
        """A fan that starts must not keep a string open until the quiet before it is forgotten."""
        if self._loud_run < self.hops(_STEADY) or self.now < self._heard:
            return
        recent = np.array(self._recent)
        usual = recent.mean(axis=0)
        swing = (recent / usual).mean(axis=1)
        if swing.max() < 2.5 * swing.min():
            self._smoothed[:] = usual / _BIAS
            self._loud_end = self._end = self.now - len(recent)
            self._loud_run = self._weak_run = 0

    def _cut(self, start: int) -> Stretch:
        """Ends a string that has reached the limit, at the quietest place in its last third."""
        width, first = self.hops(self._limits.pauses.window_pause), 2 * len(self._loudness) // 3
        sums = np.convolve(np.sqrt(self._loudness[first:]), np.hanning(width), "valid")
        self._loudness = self._loudness[first + int(sums.argmin()) + width // 2 :]
        self._start = self.last_cut = self.now - len(self._loudness)
        return start, self._start
