"""Transcribed utterances to word HMMs, with no times given.

Training is `initialise`, then `accumulate` and `update` in turn; shards can accumulate apart. The
first passes have one Gaussian a state. Then each word gets as many states as its length calls for,
the frames are projected by LDA on those states, and the Gaussians are split.

Shapes: frames of F values, projected J at a time to D; W words; S states and G Gaussians in all.
"""

import dataclasses
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from itertools import compress, islice
from typing import NamedTuple

import numpy as np

from digitkern.base.arrays import Bools, Floats, Ints, starts_of
from digitkern.base.errors import UserError
from digitkern.base.parallel import Mapper, pool
from digitkern.base.progress import progress
from digitkern.base.run import Run
from digitkern.base.settings import HmmSettings
from digitkern.data.archive import Archive
from digitkern.data.chain import Chain
from digitkern.decoding.acoustic import AcousticModel
from digitkern.numerics import bigrams, gmm, hmm, lda
from digitkern.training.forced import FEW_WORDS, alignments, families, rough_step, transcripts
from digitkern.training.labels import check_labelled, vocabulary

log = logging.getLogger(__name__)

_RESHAPE = 4  # the pass after which states and projection are chosen anew
_LATE = 3  # the last passes, which take the perturbed copies too
_TAKES = 30  # of each word, which are enough for all passes but the last
_USUAL_GAUSSIANS = 8  # in a state; more of them need more takes
_DIMENSIONS, _ENCODER_DIMENSIONS = 40, 64
_STACKED_DIMENSIONS = 32  # from three frames together, which tell more in fewer
_REACH = 0.03  # seconds from a frame to the two that are projected with it
_STATES_A_VALUE = 4  # of those three frames, or else one frame is projected alone
_STATES = (3, 60)  # the fewest and most in a word
_FRAMES_A_GAUSSIAN = 25
_SILENCE_GAUSSIANS = 4  # times a word state's
_SAMPLE_FRAMES = 30_000  # for the first projection, and the first idea of silence
_EDGE = 3  # frames at each end of an utterance, which are taken for silence at first
_PIECE_FRAMES = 24_000
_PRIOR_WORDS = 3  # the weight of all the words' durations in the estimate of one word's
_LEAST_SPREAD = 0.25  # of log durations


class HmmStatistics(NamedTuple):
    """What a pass gathers; those of shards add up."""

    sums: Floats  # (G, 2D + 1)
    likelihood: Floats  # (1,)
    durations: Floats  # (W, 3): the sums of 1, log frames, and its square
    state_sums: Floats  # (S, J F), of centred frames; empty except in the pass that reshapes
    products: Floats  # (J F, J F), likewise

    def __add__(self, other: "HmmStatistics") -> "HmmStatistics":  # type: ignore[override]
        return HmmStatistics(*map(np.add, self, other))


_Task = tuple[AcousticModel, Ints]
"""A model, and the places of some utterances."""


def train_hmm(features: Archive, settings: HmmSettings, run: Run) -> Chain:
    chain = initialise(features, settings, run.seed)
    with (
        _gatherers(features, run) as workers,
        progress("train-hmm", settings.hmm_iters, "pass") as advance,
    ):
        for _ in range(settings.hmm_iters):
            chain = update(chain, _accumulate(chain.need_hmm(), features, workers))
            advance(1)
    return chain


def initialise(features: Archive, settings: HmmSettings, seed: int) -> Chain:
    """A flat start: each utterance's speech frames are shared equally among its words' states."""
    check_labelled(features.index.ids.tolist(), features.index.labels.tolist(), features.name)
    labels = vocabulary(features.index.labels.tolist(), features.name)
    data = features.select(_unperturbed(features))
    numbers = {label: number for number, label in enumerate(labels)}
    texts = [[numbers[word] for word in text.split()] for text in data.index.labels.tolist()]
    counts = np.bincount(np.concatenate(texts), minlength=len(labels))
    fluent = features.whole and bool((features.index.copies == 0).any())
    pairs = bigrams.log_ratios(texts if fluent else (), len(labels)).astype(np.float32)
    draws = data.index.draws(seed)
    enough = _enough(draws, texts, counts, _takes(features, counts, settings, fluent))
    data, texts = data.select(enough), list(compress(texts, enough))
    order = np.argsort(draws[enough], kind="stable")
    sample = data.select(order[: np.searchsorted(data.lengths[order].cumsum(), _SAMPLE_FRAMES) + 1])
    frames = sample.matrix()
    centre = frames.mean(axis=0)
    frames = frames - centre
    projection = lda.principal(frames.T @ frames / len(frames), _DIMENSIONS).astype(np.float32)

    def projected() -> Iterator[Floats]:
        return ((each - centre) @ projection for each in data.sequences())

    speech = _speech_frames(projected)

    lengths = _word_lengths(texts, [int(each.sum()) for each in speech], len(labels))
    shift = features.chain.frame_shift
    states = state_counts(lengths, shift, settings)
    flat = hmm.single_gaussians(states, np.zeros((states.sum(), projection.shape[1])))
    sums = np.zeros((states.sum(), 2 * projection.shape[1] + 1))
    shared = (_shared_equally(*each, states) for each in zip(texts, speech, strict=True))
    for piece in data.pieces_of(_PIECE_FRAMES):
        expanded = gmm.expand((piece.matrix() - centre) @ projection)
        sums += hmm.accumulate(flat, expanded, np.concatenate(list(islice(shared, len(piece)))))
    model = AcousticModel(
        settings,
        labels,
        hmm.maximise(flat, sums),
        centre,
        np.zeros(1, int),
        projection,
        np.column_stack([np.log(lengths), np.full(len(labels), 2 * _LEAST_SPREAD)]),
        np.maximum(counts, 1),
        pairs,
        shift,
        passes=0,
        fluent=fluent,
    )
    training = features.chain.training.including(features.index)
    return dataclasses.replace(features.chain, hmm=model, training=training)


def _speech_frames(utterances: Callable[[], Iterator[Floats]]) -> list[Bools]:
    """Which frames are more like frames at large than like those at the utterances' ends."""
    ends = np.concatenate([np.vstack([each[:_EDGE], each[-_EDGE:]]) for each in utterances()])
    mean, variance = ends.mean(axis=0), ends.var(axis=0) + 0.01
    constant = np.log(variance).sum()
    return [
        ((each - mean) ** 2 / variance - each**2).sum(axis=1) > -constant for each in utterances()
    ]


def _word_lengths(texts: Sequence[Sequence[int]], frames: Sequence[int], words: int) -> Floats:
    """(W,): the frames of each word that best add up to each utterance's, by ridge regression."""
    usual = max(1.0, sum(frames) / sum(map(len, texts)))
    normal, sums = np.eye(words), np.full(words, usual)
    for text, count in zip(texts, frames, strict=True):
        np.add.at(normal, np.ix_(text, text), 1 / len(text))
        np.add.at(sums, text, count / len(text))
    return np.maximum(np.linalg.solve(normal, sums), usual / 3)


def state_counts(lengths: Floats, shift: float, settings: HmmSettings) -> Ints:
    """(W,) frames -> (W + 1,) states; a state lasts three frames or more, and silence one state."""
    each = max(3, settings.state_length / 1000 / shift)
    return np.append(np.clip(np.rint(lengths / each), *_STATES), 1).astype(int)


def _shared_equally(text: Sequence[int], speech: Bools, states: Ints) -> Ints:
    firsts = starts_of(states)
    row = np.concatenate([firsts[word] + np.arange(states[word]) for word in text])
    shared, count = np.full(len(speech), firsts[-1]), int(speech.sum())
    shared[speech] = row[np.arange(count) * len(row) // max(1, count)]
    return shared


def _unperturbed(features: Archive) -> Bools:
    return np.asarray(features.index.copies <= features.index.copies.min(initial=100))


def _takes(features: Archive, counts: Ints, settings: HmmSettings, fluent: bool) -> float:
    """Of each word, for a sample."""
    few = (fluent or not features.whole) and counts.sum() <= FEW_WORDS
    return np.inf if few else _TAKES * max(1, settings.hmm_gauss / _USUAL_GAUSSIANS)


def _enough(draws: Floats, texts: Sequence[Sequence[int]], counts: Ints, takes: float) -> Bools:
    """Which utterances make a sample with about this many of each word; a rare one loses none."""
    said = counts.tolist()
    rarest = [min((said[word] for word in text), default=0) for text in texts]
    return np.asarray(draws * rarest < takes)


def _for_pass(model: AcousticModel, features: Archive) -> Ints:
    """The last pass takes everything, and the others a sample. Its perturbed copies join in only
    where they count: for the projection, and near the end."""
    if _among_last(model, 1):
        return np.arange(len(features))
    chosen = _unperturbed(features)
    if (takes := _takes(features, model.counts, model.settings, model.fluent)) < np.inf:
        own = features.select(chosen)
        draws, texts = own.index.draws(model.passes), transcripts(model, own)
        chosen[chosen] = _enough(draws, texts, model.counts, takes)
    if model.passes == _RESHAPE - 1 or _among_last(model, _LATE):
        chosen = np.isin(features.index.sources, features.index.sources[chosen])
    return np.flatnonzero(chosen)


def _step(model: AcousticModel) -> int:
    """The pass takes one frame in this many, and counts it as so many."""
    return 1 if _among_last(model, 1) else rough_step(model)


def _among_last(model: AcousticModel, count: int) -> bool:
    """Whether the model's next pass is one of the last `count`."""
    return model.passes >= model.settings.hmm_iters - count


def accumulate(chain: Chain, features: Archive, run: Run) -> HmmStatistics:
    with _gatherers(features, run) as workers:
        return _accumulate(chain.need_hmm(), features, workers)


def _gatherers(features: Archive, run: Run) -> AbstractContextManager[Mapper[_Task, HmmStatistics]]:
    pieces = 1 + int(features.lengths.sum()) // _PIECE_FRAMES
    return pool(partial(_gather, features), min(run.forks, pieces))


def _accumulate(
    model: AcousticModel, features: Archive, workers: Mapper[_Task, HmmStatistics]
) -> HmmStatistics:
    places = _for_pass(model, features)
    groups = families(features.select(places), _PIECE_FRAMES * _step(model))
    tasks = [(model, places[own]) for own in groups]
    return sum(workers(tasks), blank(model))


def blank(model: AcousticModel) -> HmmStatistics:
    hmms, reshapes = model.hmms, model.passes == _RESHAPE - 1
    width = len(model.centre) * len(_context(model)) if reshapes else 0
    return HmmStatistics(
        np.zeros((len(hmms.weights), 2 * hmms.means.shape[1] + 1)),
        np.zeros(1),
        np.zeros((len(model.labels), 3)),
        np.zeros((hmms.states.sum(), width)),
        np.zeros((width, width)),
    )


def _context(model: AcousticModel) -> Ints:
    """The offsets of the frames that LDA will take together. That helps to tell many words apart.
    With few states it fits the training speakers' pace, and made-up strings' joins are not real."""
    reach = max(1, round(_REACH / model.frame_shift))
    enough = model.hmms.states.sum() >= _STATES_A_VALUE * 3 * len(model.centre)
    return np.array([-reach, 0, reach] if enough and model.fluent else [0])


def _gather(features: Archive, task: _Task) -> HmmStatistics:
    model, piece = task[0], features.select(task[1])
    hmms, gathered = model.hmms, blank(model)
    sequences, texts = list(piece.sequences()), transcripts(model, piece)
    step = _step(model)
    utterances = [model.project(each, step) for each in sequences]
    if not (found := alignments(model, piece, utterances, texts, step)):
        return gathered
    states, spans, scores = map(np.concatenate, zip(*found.values(), strict=True))
    sums = hmm.accumulate(hmms, np.concatenate([utterances[at] for at in found]), states)
    gathered.likelihood[:] = step * scores.sum(dtype=np.float64)
    powers = np.log(step * (spans[:, 1:] - spans[:, :1])) ** np.arange(3)
    np.add.at(gathered.durations, np.concatenate([texts[at] for at in found]), powers)
    if gathered.products.size:
        order, context = np.argsort(states, kind="stable"), _context(model)
        frames = np.concatenate([lda.stacked(sequences[at], context, step) for at in found])[order]
        frames -= np.tile(model.centre, len(context))
        present, firsts = np.unique(states[order], return_index=True)
        gathered.state_sums[present] = step * np.add.reduceat(frames, firsts)
        gathered.products[:] = step * (frames.T @ frames)
    return gathered._replace(sums=step * sums)


def update(chain: Chain, statistics: HmmStatistics) -> Chain:
    model = chain.need_hmm()
    if not (frames := statistics.sums[:, -1].sum()):
        raise UserError("no utterance has enough frames for its transcript; lower --frame-shift")
    passes, likelihood = model.passes + 1, statistics.likelihood.item() / frames
    log.info("HMM pass %d: log likelihood %.4f a frame", passes, likelihood)
    model = dataclasses.replace(
        model,
        hmms=hmm.maximise(model.hmms, statistics.sums),
        durations=_durations(statistics.durations),
        passes=passes,
    )
    if passes == _RESHAPE:
        dimensions = _STACKED_DIMENSIONS if len(_context(model)) > 1 else _DIMENSIONS
        model = _reshaped(model, statistics, _ENCODER_DIMENSIONS if chain.wide else dimensions)
    elif _RESHAPE < passes < model.settings.hmm_iters - 1:
        model = _mixed_up(model, statistics)
    return dataclasses.replace(chain, hmm=model)


def _durations(sums: Floats) -> Floats:
    """(W, 3) -> (W, 2). A rare word's spread is mostly that of all the words."""
    counts, first, second = sums.T
    means = (first + 0.1 * first.sum() / counts.sum()) / (counts + 0.1)
    squares = np.maximum(second - first**2 / np.maximum(counts, 1), 0)
    variances = (squares + _PRIOR_WORDS * squares.sum() / counts.sum()) / (counts + _PRIOR_WORDS)
    return np.column_stack([means, np.maximum(np.sqrt(variances), _LEAST_SPREAD)])


def _reshaped(model: AcousticModel, statistics: HmmStatistics, dimensions: int) -> AcousticModel:
    counts = statistics.sums[:, -1]
    shares, means = counts / counts.sum(), statistics.state_sums / np.maximum(counts, 1)[:, None]
    mean = shares @ means
    total = statistics.products / counts.sum() - np.outer(mean, mean)
    projection = lda.discriminant(total, means - mean, shares, dimensions)
    states = state_counts(np.exp(model.durations[:, 0]), model.frame_shift, model.settings)
    parts = [
        hmm.stretched(means[block] @ projection, counts[block], count)
        for block, count in zip(model.hmms.blocks, states, strict=True)
    ]
    hmms = hmm.single_gaussians(states, np.concatenate(parts))
    return dataclasses.replace(
        model, hmms=hmms, context=_context(model), projection=projection.astype(np.float32)
    )


def _mixed_up(model: AcousticModel, statistics: HmmStatistics) -> AcousticModel:
    """Doubles the Gaussians of each model that has the frames for them."""
    hmms = model.hmms
    frames = np.array([statistics.sums[block, -1].sum() for block in hmms.blocks]) / hmms.states
    most = np.minimum(2 * hmms.components, model.settings.hmm_gauss)
    most[-1] = _SILENCE_GAUSSIANS * min(2 ** (model.passes - _RESHAPE), model.settings.hmm_gauss)
    wanted = np.minimum(most, frames // _FRAMES_A_GAUSSIAN).astype(int)
    return dataclasses.replace(
        model, hmms=hmm.mix_up(hmms, wanted, np.random.default_rng(model.passes))
    )
