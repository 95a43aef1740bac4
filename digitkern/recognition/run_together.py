"""Fluent speech for a model of isolated words.

Such a model knows words between pauses best, and its HMM has heard only made-up strings. So pauses
cut first, and the HMM is asked only about sounds that may be several words run together.
"""

from collections.abc import Callable, Iterator

import numpy as np

from digitkern.base.arrays import Floats, Ints
from digitkern.numerics.rejection import WORD_WEIGHT
from digitkern.recognition.classifier import Calibration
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
    habit = _share_said_apart(model, _best_cut(model, paused))
    joining = habit * model.frontend.thresholds.pauses.joining
    cut = _best_cut(model, paused, joining)
    spans = cut[0]
    kept, parts = np.ones(len(spans.times), bool), []
    for group, start, end in _doubtful_groups(model, cut):
        proposed = _in_fluent_speech(model, joined(by_hmm(start, end), len(model.labels)))
        if _words_in(model, hmm, proposed) > 1:
            kept[group] = False
            parts.append(proposed)
            if len(group) == 1 and (known := model.scorer.calibration):
                parts.append(_as_one_word(hmm, known, picked(cut, group), proposed, habit))
    middles = np.rint(spans.times.mean(axis=1) / model.frontend.detector.shift).astype(int)
    settled = _placed(hmm, cut, middles[:, None] + [0, 1], _SURE)
    return [picked(settled, np.flatnonzero(kept)), *parts]


def _best_cut(model: Model, paused: Scored, joining: float = 0) -> Scored:
    """A word gains `joining` for each gap within it."""
    spans, scores = paused
    favoured = spans._replace(priors=spans.priors + joining * (np.diff(spans.nodes) - 1))
    return picked(paused, best_path(PauseSpans(model), (favoured, scores)))


def _placed(hmm: HmmSpans, cut: Scored, nodes: Ints, total: float) -> Scored:
    """The spans at these nodes among the HMM's, where each one's best word scores `total`."""
    spans, scores = cut
    opinions = hmm.weigh(np.zeros_like(scores.words), scores.words).max(axis=1, keepdims=True)
    return Spans(nodes, spans.times, np.broadcast_to(total - opinions, scores.words.shape)), scores


def _as_one_word(
    hmm: HmmSpans, known: Calibration, whole: Scored, proposed: Scored, habit: float
) -> Scored:
    """A sound's own span, as a rival to the several words that the HMM hears in it."""
    limits = hmm.model.frontend.thresholds.pauses
    spans, scores = picked(proposed, best_path(hmm, proposed))
    better = (scores.words.max(axis=1).mean() - whole[1].words.max()) / known.spread
    several = limits.several + limits.parts * better - limits.habit * habit
    total = hmm.weigh(spans.priors, scores.words).max(axis=1).sum() - several
    nodes = proposed[0].nodes
    return _placed(hmm, whole, np.array([[nodes.min(), nodes.max()]]), total)


def _lengths(model: Model, cut: Scored) -> Floats:
    """Each sound's, as a share of the longest that its best word usually is."""
    longest = np.array([word.duration for word in model.limits])
    return np.asarray(np.diff(cut[0].times).ravel() / longest[cut[1].words.argmax(axis=1)])


def _share_said_apart(model: Model, cut: Scored) -> float:
    """Of the words: those of a usual length with a pause on each side. A few count for less."""
    words = picked(cut, np.flatnonzero(cut[1].no_word < 0))
    starts, ends = words[0].times.T
    paused = np.append(starts, np.inf) - np.append(-np.inf, ends)
    paused = paused > model.frontend.thresholds.pauses.phrase_gap
    apart = paused[1:] & paused[:-1] & (_lengths(model, words) <= 1)
    return int(np.count_nonzero(apart)) / (len(starts) + 1)


def _doubtful_groups(model: Model, cut: Scored) -> Iterator[tuple[Ints, float, float]]:
    """Rows of sounds that may be speech, and are too long for one word, or long enough for two and
    unlike any, or have hardly a pause between them. Each comes with the times it has alone."""
    (_, times, _), scores = cut
    limits, known = model.frontend.thresholds.pauses, model.scorer.calibration
    lengths = _lengths(model, cut)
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
