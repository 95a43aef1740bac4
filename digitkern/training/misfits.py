"""Finds transcripts that are wrong: somewhere, other words fit the sound far better."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.decoding.acoustic import AcousticModel, Alignment
from digitkern.numerics.viterbi import Trellis
from digitkern.training.forced import rough_step

# Nats by which other words may fit a place better than the transcript's: in an utterance that the
# HMM was trained on, and in a new one, where it makes honest mistakes.
_MISFIT, _NEW_MISFIT = 120.0, 400.0
_SCREEN_STEP = 16  # one Gaussian in this many stands for all the words, in a first look
_SCREEN_GAUSSIANS = 300  # but a small model keeps about this many


class Said(NamedTuple):
    frames: Floats  # `project`ed
    text: list[int]
    path: Alignment  # of those frames to that text
    trained_on: bool


def why_misfit(model: AcousticModel, utterances: Sequence[Said]) -> list[str]:
    """For each utterance, where it does not fit its transcript; empty if it does."""
    step, doubtful = rough_step(model), {}
    for at, (frames, text, path, trained_on) in enumerate(utterances):
        said = Said(frames[::step], text, path.retimed(np.arange(0, len(frames), step)), trained_on)
        if step * _worst_stretch(model, said) > _limit(said) / 2:
            doubtful[at] = said
    entries = model.word_scores / model.acoustic_scale / step
    free = model.word_loop([said.frames for said in doubtful.values()], entries, both_ways=False)
    reasons = [""] * len(utterances)
    for (at, said), [trellis] in zip(doubtful.items(), free, strict=True):
        start, loss = _worst_word(model, said, entries, trellis)
        if step * loss >= _limit(said):
            reasons[at] = f"other words fit better near {start * step * model.frame_shift:.1f} s"
    return reasons


def _limit(said: Said) -> float:
    return _MISFIT if said.trained_on else _NEW_MISFIT


def _worst_stretch(model: AcousticModel, said: Said) -> float:
    """A quick guess at the greatest loss, which spares most utterances a search of all words."""
    coefficients = model.hmms.coefficients
    step = min(_SCREEN_STEP, 1 + len(coefficients) // _SCREEN_GAUSSIANS)
    rivals = (coefficients[::step] @ said.frames.T).max(axis=0)
    behind = np.append(0, np.cumsum(rivals - said.path.scores))
    return float((behind - np.minimum.accumulate(behind)).max())


def _worst_word(
    model: AcousticModel, said: Said, entries: Floats, free: Trellis
) -> tuple[int, float]:
    """Where the transcript falls furthest behind the best of all strings, from one word's end to
    the next one's, and by how much."""
    frames, text, path, _ = said
    gains = path.scores - model.hmms.emissions([model.hmms.silence], frames)[0][0]
    gains[path.spans[:, 1] - 1] += entries[text]
    edges = np.concatenate([[0], path.spans[:, 1], [len(frames)]])
    behind = free.best[edges] - np.append(0, np.cumsum(gains))[edges]
    losses = np.diff(np.minimum.accumulate(behind[::-1])[::-1])
    return int(edges[losses.argmax()]), float(losses.max())
