"""What a recogniser said of an utterance."""

from collections.abc import Mapping
from typing import NamedTuple

from digitkern.data.archive import NO_WORD
from digitkern.data.index import Item


class Alternative(NamedTuple):
    text: str
    confidence: float


class Word(NamedTuple):
    label: str  # <unk> if rejected
    confidence: float = 0.0  # the probability that the label is right; 0 if rejected
    start: float | None = None  # seconds from the start of the utterance
    end: float | None = None
    score: float | None = None  # what rejection goes by; None if there was nothing to score
    n_best: tuple[Alternative, ...] = ()  # the best labels


class Answer(NamedTuple):
    item: Item  # the utterance, with its transcript if it has one
    words: tuple[Word, ...] = ()
    confidence: float = 0.0  # the probability that the whole text is right
    n_best: tuple[Alternative, ...] = ()  # the best whole texts
    is_string: bool = False  # any number of words was allowed, not just one
    reason: str = ""  # why the text is <unk>
    heard: str = ""  # the likeliest words, valid or not, where a grammar was given
    error: str = ""  # what is wrong with the recording, if there is no answer
    adapted: bool = False
    frames: Mapping[str, int] = {}  # from a framewise classifier: how many frames got each label

    @property
    def id(self) -> str:
        return self.item.id

    @property
    def speaker(self) -> str:
        return self.item.speaker

    @property
    def channel(self) -> int:
        return self.item.channel

    @property
    def start(self) -> float | None:
        """Of the first word, in seconds; or else of the sound, if that is known."""
        start = self.words[0].start if self.words else None
        return self.item.onset if start is None and self.item.duration else start

    @property
    def end(self) -> float | None:
        end, item = self.words[-1].end if self.words else None, self.item
        return item.onset + item.duration if end is None and item.duration else end

    @property
    def reference(self) -> str:
        return self.item.label

    @property
    def text(self) -> str:
        return " ".join(word.label for word in self.words)

    @property
    def correct(self) -> bool:
        return not self.error and self.text == self.reference

    def expecting(self, reference: str) -> "Answer":
        return self._replace(item=self.item._replace(label=reference))

    def refused(self, reason: str) -> "Answer":
        """The answer <unk>. A single word keeps its scores."""
        word = self.words[0] if self.words and not self.is_string else Word(NO_WORD)
        word = word._replace(label=NO_WORD, confidence=0.0)
        return self._replace(words=(word,), confidence=0.0, reason=reason)
