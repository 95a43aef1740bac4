"""From a lattice to an answer: the search, the confidences, and the reasons to say <unk>.

Shapes: N spans, C labels.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from digitkern.base.arrays import Floats, Ints
from digitkern.data.archive import NO_WORD
from digitkern.decoding.grammars import AnyWords, Grammar
from digitkern.decoding.search import Hypothesis, best_spans, search
from digitkern.recognition.lattice import Lattice
from digitkern.recognition.model import Model
from digitkern.recognition.request import Request
from digitkern.recognition.scorers import SvmScorer
from digitkern.recognition.span_sources import SpanSource, relative, source_for_strings
from digitkern.recognition.valid import foreign_odds
from digitkern.scoring.answers import Alternative, Answer, Word

NO_SPEECH = "no speech rises above its background"
OTHER_SOUND = "it is a sound, but not a word"
SEVERAL_WORDS = "it holds several words; use --sequence"
UNFAMILIAR = "it is unlike the words that the model knows"

_BEAM = 7.0  # nats: a less likely reading adds nothing to a confidence
_WIDE_BEAM = 16.0  # where such readings are asked for, or may be the only valid ones
_WIDTH, _WIDE_WIDTH = 16, 300


@dataclass(frozen=True)
class Answerer:
    model: Model
    request: Request
    grammar: Grammar
    threshold: float

    @classmethod
    def of(cls, model: Model, request: Request) -> "Answerer":
        return cls(model, request, request.grammar(model), request.threshold(model))

    @cached_property
    def source(self) -> SpanSource:
        return source_for_strings(self.model)

    def __call__(self, lattice: Lattice) -> Answer:
        if not lattice.is_string:
            return self._single(lattice)
        answer = self._string(lattice)
        if self.request.strings or self.model.fluent:
            return answer
        # A second look at what was to be one word.
        answer = answer._replace(is_string=False)
        if len(answer.words) > 1:
            return answer._replace(words=(), n_best=()).refused(SEVERAL_WORDS)
        return answer._replace(confidence=answer.words[0].confidence, n_best=answer.words[0].n_best)

    def _totals(self, lattice: Lattice) -> Floats:
        """(N, C + 1): each word's score on each span, then that of passing over it, in nats."""
        scores, priors = lattice.scores, lattice.spans.priors
        if not lattice.is_string:
            return np.column_stack([relative(self.model, scores.words), scores.no_word])
        words, odds = self.source.weigh(priors, scores.words), scores.no_word
        if self.request.constrained:
            best = np.arange(len(words)), words.argmax(axis=1)
            any_word = np.logaddexp.reduce(words, axis=1) - words[best]
            foreign = foreign_odds(self.model, self.source, lattice)[best]
            odds = np.logaddexp(odds, foreign + any_word)
        # Passing over a span must not pay better than its best word, or it would be sought out.
        return np.column_stack([words, words.max(axis=1) + odds]) - np.maximum(odds, 0)[:, None]

    def best_spans(self, lattice: Lattice) -> Ints:
        """Those on the best path, whatever the grammar."""
        if not lattice.is_string:
            return np.arange(1)
        return best_spans(lattice.spans.nodes, self._totals(lattice).max(axis=1))

    def _single(self, lattice: Lattice) -> Answer:
        totals = self._totals(lattice)
        best = int(totals[0, :-1].argmax())
        word = self._word(lattice, totals[0], 0, best)
        votes = {} if isinstance(self.model.scorer, SvmScorer) else self._votes(lattice)
        answer = Answer(lattice.item, (word,), word.confidence, word.n_best, frames=votes)
        limits, item = self.model.limits[best], lattice.item
        if not limits.steady and item.contrast <= self._least_contrast:
            return Answer(item).refused(NO_SPEECH)
        if item.pause > limits.pause:
            return Answer(item).refused(SEVERAL_WORDS)
        if totals[0, -1] > 0:
            return answer.refused(OTHER_SOUND)
        return answer.refused(UNFAMILIAR) if word.label == NO_WORD else answer

    @cached_property
    def _least_contrast(self) -> float:
        frontend = self.model.chain.frontend
        return (
            frontend.thresholds.activity.sure_contrast if frontend and self.request.rejecting else 0
        )

    def _votes(self, lattice: Lattice) -> dict[str, int]:
        return dict(zip(self.model.labels, map(int, lattice.scores.details[0]), strict=True))

    def _string(self, lattice: Lattice) -> Answer:
        request, nodes, totals = self.request, lattice.spans.nodes, self._totals(lattice)
        beam = _WIDE_BEAM if request.n_best > 1 else _BEAM
        pairs = self.source.pairs
        free = search(nodes, totals, AnyWords(), beam, max(_WIDTH, 2 * request.n_best), pairs)
        if not request.constrained:
            answer = self._answer(lattice, totals, free, [h.log_probability for h in free])
            sounds = self.model.knows_other_sounds and lattice.item.contrast
            if answer.words or (request.sequence and not sounds):
                return answer
            return answer.refused(OTHER_SOUND if lattice.item.contrast else NO_SPEECH)

        valid = search(nodes, totals, self.grammar, _WIDE_BEAM, _WIDE_WIDTH, pairs)
        return self._valid(lattice, totals, valid, self._text(free[0]))

    def _valid(
        self, lattice: Lattice, totals: Floats, valid: list[Hypothesis], heard: str
    ) -> Answer:
        """Valid strings are likelier beforehand, but the speaker may still have said another."""
        invalid = math.log(max(1 - sum(math.exp(h.log_probability) for h in valid), 1e-12))
        count = len(self.model.labels)
        weights = [
            h.log_probability + self.grammar.log_odds(sum(word < count for _, word in h.path))
            for h in valid
        ]
        total, order = np.logaddexp.reduce([invalid, *weights]), np.argsort(weights)[::-1]
        ranked, logs = [valid[at] for at in order], [weights[at] - total for at in order]
        answer = self._answer(lattice, totals, ranked, logs)._replace(heard=heard)
        if invalid - total > math.log(0.5):
            said = f"it sounds like {heard!r}" if heard else "no word was heard"
            return answer.refused(f"{said}, and no likely reading {self.grammar.description}")
        no_word = lattice.scores.no_word
        picks = any(word == count and no_word[span] < 0 for span, word in ranked[0].path)
        if logs[0] < math.log(0.5) and (picks or self.request.identifies):
            return answer.refused("it could be more than one valid answer")
        return answer

    def _answer(
        self, lattice: Lattice, totals: Floats, ranked: list[Hypothesis], logs: list[float]
    ) -> Answer:
        if not ranked:
            return Answer(lattice.item, is_string=True)
        count = len(self.model.labels)
        path = [step for step in ranked[0].path if step[1] < count]
        rows, said = totals[[span for span, _ in path]], [word for _, word in path]
        if (pairs := self.source.pairs) is not None:
            rows[1:, :-1] += pairs[said[:-1]]
            rows[:-1, :-1] += pairs.T[said[1:]]
            rows[:, -1] += rows[range(len(path)), said] - [totals[step] for step in path]
        words = tuple(self._word(lattice, row, *step) for row, step in zip(rows, path, strict=True))
        doubt = self.source.doubt(lattice.spans.nodes[[span for span, _ in path]])
        shares = [math.exp(doubt * log) for log in logs]
        best = zip(map(self._text, ranked[: self.request.n_best]), shares, strict=False)
        n_best = tuple(sorted((Alternative(*each) for each in best), key=lambda a: -a.confidence))
        rejected = any(word.label == NO_WORD for word in words)
        return Answer(lattice.item, words, 0.0 if rejected else shares[0], n_best, True)

    def _text(self, hypothesis: Hypothesis) -> str:
        labels = self.model.labels
        return " ".join(labels[word] for _, word in hypothesis.path if word < len(labels))

    def _word(self, lattice: Lattice, totals: Floats, span: int, word: int) -> Word:
        """From the span's own `totals`, (C + 1,)."""
        labels, odds = self.model.labels, np.exp(totals - totals.max())
        shares = (odds / odds.sum()).tolist()
        order = [word] + [
            other
            for other in np.argsort(-odds[:-1], kind="stable")[: self.request.n_best].tolist()
            if other != word
        ]
        n_best = tuple(Alternative(labels[at], shares[at]) for at in order[: self.request.n_best])
        score, (start, end) = (
            float(lattice.scores.words[span, word]),
            lattice.spans.times[span].tolist(),
        )
        if score < self.threshold:
            return Word(NO_WORD, 0.0, start, end, score, n_best)
        return Word(labels[word], shares[word], start, end, score, n_best)
