"""Recognises audio as it arrives. Each string goes through the same decoder as a file does."""

import numpy as np
from numpy.typing import ArrayLike

from digitkern.base.arrays import Floats
from digitkern.base.errors import BadRecording, SettingError
from digitkern.base.threads import one_blas_thread
from digitkern.corpus import arrays, audio
from digitkern.corpus.datadir import Utterance
from digitkern.corpus.mono import Mono
from digitkern.frontend.activity import Stretch
from digitkern.frontend.segmenter import Segmenter
from digitkern.recognition.decoder import Decoder
from digitkern.recognition.inputs import Clip
from digitkern.scoring.answers import Answer

_HEAD_START = 0.2  # seconds before a pause is long enough, at which decoding begins
_PIECE = 4  # seconds of a caller's block that are taken at once


class Stream:
    """Audio to feed, from `Recognizer.stream`. One thread at a time may use it."""

    def __init__(
        self,
        decoder: Decoder,
        rate: int,
        channels: int,
        picked: list[int | None],  # the channels to answer; None is their mix
        pause: float,
    ) -> None:
        self._rate, self._channels, self._closed = rate, channels, False
        self._listeners = [
            _Listener(
                decoder, Mono(rate, channels, decoder.rate, each, live=True), each or 0, pause
            )
            for each in picked
        ]

    def feed(self, samples: ArrayLike) -> list[Answer]:
        """The strings that have ended with these samples, of which there may be any number."""
        if self._closed:
            raise SettingError("the stream is closed; get another from Recognizer.stream")
        decoded = arrays.decode(samples, self._rate, self._channels)
        if not decoded.seconds:
            return []
        blocks = list(audio.checked(decoded, audio.Reading(), float("inf")).blocks)
        step = _PIECE * self._rate
        pieces = (block[at : at + step] for block in blocks for at in range(0, len(block), step))
        with one_blas_thread():
            answers = [a for piece in pieces for each in self._listeners for a in each.feed(piece)]
            if not answers:
                for each in self._listeners:
                    each.anticipate()
        return _by_time(answers)

    def close(self) -> list[Answer]:
        """Ends the stream, and answers what is left."""
        listeners, self._listeners, self._closed = self._listeners, [], True
        with one_blas_thread():
            return _by_time([answer for each in listeners for answer in each.finish()])


def _by_time(answers: list[Answer]) -> list[Answer]:
    return sorted(answers, key=lambda answer: answer.end or 0)


class _Listener:
    """One channel. It holds only the samples that a string may still need."""

    def __init__(self, decoder: Decoder, mono: Mono, channel: int, pause: float) -> None:
        frontend = decoder.model.frontend
        self._decoder, self._mono, self._channel = decoder, mono, channel
        self._segmenter = segmenter = Segmenter(frontend, pause)
        # Of background on each side of a string; two strings share none.
        self._context = segmenter.hops(min(frontend.thresholds.pauses.context, pause / 2))
        self._patience = max(self._context + 1, segmenter.hops(pause - _HEAD_START))
        self._spare = segmenter.hops(1.0)  # a string's start is found some hops after it
        self._held: Floats = np.empty(0, np.float32)
        self._offset = 0  # the hop at which the held samples start
        self._last_end = 0  # of the string before
        self._ready: tuple[Stretch, list[Answer]] | None = None

    def feed(self, block: Floats) -> list[Answer]:
        return self._take(self._mono.feed(block))

    def finish(self) -> list[Answer]:
        answers = self._take(self._mono.finish())
        return answers + [a for stretch in self._segmenter.finish() for a in self._ended(stretch)]

    def anticipate(self) -> None:
        """Decodes during a pause, so that the answer is ready if the string proves to be over."""
        stretch = self._segmenter.under_way
        if stretch and self._segmenter.now - stretch[1] >= self._patience:
            self._answers(stretch, self._context)

    def _take(self, samples: Floats) -> list[Answer]:
        segmenter = self._segmenter
        self._held = np.concatenate([self._held, samples])
        answers = [answer for each in segmenter.feed(samples) for answer in self._ended(each)]
        needed = (segmenter.under_way or [segmenter.now])[0] - self._context - self._spare
        if needed > self._offset:
            self._held = self._held[(needed - self._offset) * segmenter.hop :]
            self._offset = needed
        return answers

    def _ended(self, stretch: Stretch) -> list[Answer]:
        """A string that was cut for its length has no background between it and the next."""
        was_cut = stretch[1] == self._segmenter.last_cut
        answers = self._answers(stretch, 0 if was_cut else self._context)
        self._last_end = stretch[1]
        return answers

    def _answers(self, stretch: Stretch, after: int) -> list[Answer]:
        """The string's answer; none if it was some other sound."""
        first, last = max(self._last_end, stretch[0] - self._context), stretch[1] + after
        if not self._ready or self._ready[0] != (first, last):
            self._ready = (first, last), self._decode(first, last, stretch)
        return self._ready[1]

    def _decode(self, first: int, last: int, sound: Stretch) -> list[Answer]:
        hop, rate = self._segmenter.hop, self._decoder.rate
        samples = self._held[(first - self._offset) * hop : (last - self._offset) * hop]
        clip = Clip(Utterance("-", ""), [samples], rate, self._channel)
        [answer] = self._decoder.recordings([lambda: [clip]])
        if answer.error:
            raise BadRecording(answer.error)
        # An open microphone hears hours of a room, so a faint rattle must not pass for a word.
        least = self._decoder.model.frontend.thresholds.activity.sure_contrast
        has_words = answer.heard or (answer.words and not answer.reason)
        if not has_words or answer.item.contrast <= least:
            return []
        shift, start, end = (hops * hop / rate for hops in (first, *sound))
        words = tuple(
            word
            if word.start is None or word.end is None
            else word._replace(start=word.start + shift, end=word.end + shift)
            for word in answer.words
        )
        item = answer.item._replace(onset=start, duration=end - start)
        return [answer._replace(item=item, words=words)]
