"""The acoustic model: word HMMs with their labels, their projection of the frames, and a model of
how long and how frequent each word is, and which words it follows.

Shapes: T frames of F values, projected to D; W words.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from digitkern.base.arrays import Floats, Ints, starts_of
from digitkern.base.settings import HmmSettings
from digitkern.numerics import viterbi
from digitkern.numerics.gmm import expand
from digitkern.numerics.hmm import WordHmms
from digitkern.numerics.lda import stacked


class Alignment(NamedTuple):
    states: Ints  # (T,): each frame's state, counting through all the models
    spans: Ints  # (words, 2): each word's first frame, and the frame after its last
    scores: Floats  # (T,): each frame's log likelihood in its state

    def retimed(self, rows: Ints) -> "Alignment":
        """That of an utterance made of these frames, which are in order."""
        return Alignment(self.states[rows], np.searchsorted(rows, self.spans), self.scores[rows])


@dataclass(frozen=True, eq=False)
class AcousticModel:
    settings: HmmSettings
    labels: tuple[str, ...]
    hmms: WordHmms
    centre: Floats  # (F,)
    context: Ints  # (J,): the offsets of the frames that are projected together
    projection: Floats  # (J F, D)
    durations: Floats  # (W, 2): the mean and deviation of the log of a word's frames
    counts: Ints  # (W,): how often each word was said in training
    pairs: Floats  # (W, W): the log of how much likelier the column's word is after the row's
    frame_shift: float  # seconds
    passes: int  # of training, so far
    fluent: bool  # trained on real strings, not on isolated words

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {label: number for number, label in enumerate(self.labels)}

    @cached_property
    def fingerprint(self) -> bytes:
        return self.hmms.means.tobytes()

    @property
    def acoustic_scale(self) -> float:
        """The weight of one frame's log likelihood; the setting is for a frame every 10 ms."""
        return self.settings.acoustic_scale * self.frame_shift / 0.01

    @cached_property
    def word_scores(self) -> Floats:
        """(W,): the log of each word's frequency, less the penalty."""
        logs = np.log(self.counts / self.counts.sum())
        penalty = self.settings.word_penalty + (0 if self.fluent else self.settings.splice_penalty)
        return np.asarray(self.settings.frequency_scale * logs - penalty)

    def duration_scores(self, lengths: Floats) -> Floats:
        """(N,) -> (N, W): each length's log-normal score against each word's usual one.

        A word's own lengths score 0 on average, so this favours neither more words nor fewer.
        """
        deviations = (np.log(lengths)[:, None] - self.durations[:, 0]) / self.durations[:, 1]
        return np.asarray(0.5 - 0.5 * deviations**2)

    def project(self, frames: Floats, step: int = 1) -> Floats:
        """(T, F) -> (T / step, 2D + 1), as the HMMs take them."""
        return expand(self.reduced(frames, step))

    def reduced(self, frames: Floats, step: int = 1) -> Floats:
        """(T, F) -> (T / step, D)."""
        return stacked(frames - self.centre, self.context, step) @ self.projection

    def fits(self, frames: int, words: Sequence[int]) -> bool:
        """Whether an utterance has a frame for each state of its words."""
        return bool(self.hmms.states[list(words)].sum() <= frames)

    def align(
        self, utterances: Sequence[Floats], transcripts: Sequence[Sequence[int]]
    ) -> list[Alignment]:
        """Each `project`ed utterance against its words, with optional silence around each."""
        hmms, found = self.hmms, {}
        firsts = starts_of(hmms.states)
        rows = [
            [hmms.silence, *(m for w in words for m in (w, hmms.silence))] for words in transcripts
        ]
        sizes = [hmms.states[row] for row in rows]
        for batch in viterbi.batches(list(map(len, utterances)), [int(s.sum()) for s in sizes]):
            emissions, states = [], []
            for at in batch:
                models = sorted(set(rows[at]))
                own = dict(zip(models, hmms.emissions(models, utterances[at]), strict=True))
                emissions.append(np.concatenate([own[model] for model in rows[at]]))
                offsets = np.repeat(firsts[rows[at]] - starts_of(sizes[at]), sizes[at])
                states.append(offsets + np.arange(len(offsets)))
            paths = viterbi.forced_paths(emissions, [each == firsts[-1] for each in states])
            for at, path, own_states, scores in zip(batch, paths, states, emissions, strict=True):
                spans = np.searchsorted(path, np.cumsum(sizes[at])[:-1]).reshape(-1, 2)
                found[at] = Alignment(own_states[path], spans, scores[path, np.arange(len(path))])
        return [found[at] for at in range(len(utterances))]

    def word_loop(
        self, utterances: Sequence[Floats], entries: Floats, both_ways: bool
    ) -> list[list[viterbi.Trellis]]:
        """`viterbi.word_loop` for `project`ed utterances. Scores are relative to silence."""
        hmms = self.hmms
        found: dict[int, list[viterbi.Trellis]] = {}
        width = int(hmms.states.sum())

        def emissions(frames: Floats) -> Floats:
            states = np.concatenate(hmms.emissions(range(len(hmms.states)), frames))
            states[:-1] -= states[-1]  # silence's
            return states[:-1]

        for batch in viterbi.batches(list(map(len, utterances)), [width] * len(utterances)):
            tables = [emissions(utterances[at]) for at in batch]
            passes = viterbi.word_loop(tables, hmms.states[:-1], entries, both_ways)
            found.update(zip(batch, passes, strict=True))
        return [found[at] for at in range(len(utterances))]
