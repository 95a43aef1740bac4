"""Fluent speech for a model of isolated words.

Such a model knows words between pauses best, and its HMM has heard only made-up strings. So pauses
cut first, and the HMM is asked only about sounds that may be several words run together.
"""

from collections.abc import Callable, Iterator

import numpy as np

from digitkern.base.arrays import Ints
from digitkern.numerics.rejection import WORD_WEIGHT
from digitkern.recognition.lattice import Scored, Spans, joined, no_word_in_context, picked
from digitkern.recognition.model import Model
from digitkern.recognition.span_sources import HmmSpans, PauseSpans, best_path

_SURE = 12.0  # nats over silence, for a word whose place is settled


def with_fluent_parts(
    model: Model, paused: Scored, by_hmm: Callable[[float, float], list[Scored]]
) -> list[Scored]:
    """From a window's spans by pauses: the best of them, with the HMM's in place of those in
    which it hears several words. `by_hmm` gives its spans between two times."""
    hmm = HmmSpans(model, model.chain.need_hmm())
    spans, scores = cut = picked(paused, best_path(PauseSpans(model), paused))
    kept, parts = np.ones(len(spans.times), bool), []
    for group, start, end in _doubtful_groups(model, cut):
        proposed = _in_fluent_speech(model, joined(by_hmm(start, end), len(model.labels)))
        if _words_in(model, hmm, proposed) > 1:
            kept[group] = False
            parts.append(proposed)
    middles = np.rint(spans.times.mean(axis=1) / model.frontend.detector.shift).astype(int)
    opinions = hmm.weigh(np.zeros_like(scores.words), scores.words).max(axis=1, keepdims=True)
    priors = np.broadcast_to(_SURE - opinions, scores.words.shape)
    settled = Spans(middles[:, None] + [0, 1], spans.times, priors), scores
    return [picked(settled, np.flatnonzero(kept)), *parts]


def _doubtful_groups(model: Model, cut: Scored) -> Iterator[tuple[Ints, float, float]]:
    """Rows of sounds that may be speech, and are too long for one word, or long enough for two and
    unlike any, or have hardly a pause between them. Each comes with the times it has alone."""
    (_, times, _), scores = cut
    limits, known = model.frontend.thresholds.pauses, model.scorer.calibration
    lengths = (
        np.diff(times).ravel()
        / np.array([w.duration for w in model.limits])[scores.words.argmax(axis=1)]
    )
    unlike = scores.words.max(axis=1) < (known.typical if known else np.inf)
    gaps = times[1:, 0] - times[:-1, 1]
    close = gaps < limits.close_gap
    doubtful = (lengths > 1) | (unlike & (lengths > limits.two_words))
    doubtful |= np.append(close, False) | np.append(False, close)
    together = doubtful[1:] & doubtful[:-1] & (gaps < limits.phrase_gap)
    edges = np.concatenate([[0], (times[1:, 0] + times[:-1, 1]) / 2, [np.inf]])
    speech = _in_fluent_speech(model, cut)[1].no_word < model.frontend.thresholds.no_word.no_speech
    for group in np.split(np.arange(len(times)), 1 + np.flatnonzero(~together)):
        if doubtful[group].any() and speech[group].any():
            start = max(edges[group[0]], times[group[0], 0] - limits.phrase_context)
            yield (
                group,
                start,
                min(edges[group[-1] + 1], times[group[-1], 1] + limits.phrase_context),
            )


def _in_fluent_speech(model: Model, proposed: Scored) -> Scored:
    """A word among others scores lower than one said alone. Where the rule for other sounds leans
    on that score more than usual, as an encoder's does, part of the shortfall is excused."""
    spans, scores = proposed
    known = model.scorer.calibration
    if not (
        known and model.knows_other_sounds and (other := model.svm("").classifier.other_sounds)
    ):
        return proposed
    shortfalls = np.maximum(known.typical - scores.words.max(axis=1, initial=-np.inf), 0)
    excuse = model.frontend.thresholds.no_word.excused * (other.rule.word_weight - WORD_WEIGHT)
    return spans, scores._replace(no_word=scores.no_word - other.rule.slope * excuse * shortfalls)


def _words_in(model: Model, hmm: HmmSpans, proposed: Scored) -> int:
    spans, scores = proposed
    odds = no_word_in_context(scores.no_word, spans.times, model.frontend.thresholds.no_word)
    return int(np.count_nonzero(odds[best_path(hmm, proposed)] <= 0))
