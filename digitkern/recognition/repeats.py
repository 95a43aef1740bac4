"""Rescoring a window's spans by their likeness to its other words."""

from digitkern.numerics import repeats
from digitkern.numerics.kernels import unit_length
from digitkern.recognition.lattice import Scored
from digitkern.recognition.model import Model
from digitkern.recognition.span_sources import best_words, source_for_strings


def with_repeats(model: Model, scored: Scored) -> Scored:
    """Each span's best score stays as it is, since that says whether it is a word at all."""
    (spans, scores), known = scored, model.scorer.calibration
    if not (known and known.same_word > known.other_word):
        return scored
    if len(words := best_words(source_for_strings(model), scored)) < 2:
        return scored
    vectors, (starts, ends) = unit_length(scores.details), spans.nodes.T
    likeness = (vectors @ vectors[words].T - known.other_word) / (
        known.same_word - known.other_word
    )
    odds = repeats.sameness(likeness, words, scores.words[words].argmax(axis=1))
    odds *= (ends[:, None] <= starts[words]) | (starts[:, None] >= ends[words])
    moved = scores.words + repeats.evidence(known.scale * scores.words, words, odds) / known.scale
    moved += (scores.words.max(axis=1) - moved.max(axis=1))[:, None]
    return spans, scores._replace(words=moved.astype(scores.words.dtype))
