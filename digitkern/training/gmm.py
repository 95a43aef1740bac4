"""Features to GMMs. Training is `initialise`, then `accumulate` and `update` in turn; shards can
accumulate apart."""

import dataclasses
import logging
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.base.errors import UserError
from digitkern.base.parallel import in_threads
from digitkern.base.progress import progress
from digitkern.base.run import Run
from digitkern.base.settings import GmmSettings
from digitkern.data.archive import NO_WORD, Archive
from digitkern.data.chain import Chain
from digitkern.data.embeddings import Mixtures
from digitkern.data.training_set import word_limits
from digitkern.numerics import gmm
from digitkern.training.labels import check_aligned, word_labels

log = logging.getLogger(__name__)

_SEED_FRAMES = 20_000  # from which the first means and variances come
_BLOCK_FRAMES = 16_384
_KEPT_VALUES = 1 << 25  # a sample this small stays in memory between passes

Sample = list[tuple[int, Archive | Floats]]
"""Which GMM, and some of its frames, read already or not."""


class GmmStatistics(NamedTuple):
    """What an E step gathers; those of shards add up."""

    sums: Floats  # (GMMs, K, 2D + 1)
    likelihood: Floats  # (1,)


def train_gmm(features: Archive, settings: GmmSettings, run: Run) -> Chain:
    chain = initialise(features, settings, run.seed)
    blocks = _sample(chain, features)
    with progress("train-gmm", settings.num_iters, "pass") as advance:
        for number in range(1, settings.num_iters + 1):
            chain = update(chain, _accumulate(chain, blocks, run), f"GMM pass {number}")
            advance(1)
    return chain


def initialise(features: Archive, settings: GmmSettings, seed: int) -> Chain:
    settings = settings.resolved(features.chain.wide, features.chain.many_words)
    features = _words(features)
    labels = word_labels(features) if settings.per_class else ()
    rng = np.random.default_rng(seed)
    gmms, shares = [], []
    for label, part in zip(labels or [""], _parts(features, labels), strict=True):
        if (count := part.lengths.sum()) < settings.num_gauss:
            whose = f"label {label} in {features.name}" if label else features.name
            raise UserError(
                f"{whose} has {count} frames, fewer than the {settings.num_gauss} Gaussians; "
                "lower --num-gauss or add recordings"
            )
        # Utterances join the sample in the order of their draws, which any shard can tell.
        draws = part.index.draws(seed)
        order = np.argsort(draws, kind="stable")
        totals = np.cumsum(part.lengths[order])
        last = np.searchsorted(totals, max(settings.max_frames or count, settings.num_gauss))
        shares.append(draws[order[last]] if last < len(order) - 1 else 1.0)
        first = part.select(order[: min(last, np.searchsorted(totals, _SEED_FRAMES)) + 1])
        gmms.append(gmm.initialise(first.matrix(), settings.num_gauss, rng))
    mixtures = Mixtures(settings, tuple(gmms), labels, seed, np.array(shares))
    limits = word_limits(features.index) if labels else {}
    training = features.chain.training.including(features.index, limits)
    return dataclasses.replace(features.chain, mixtures=mixtures, training=training)


def blank(mixtures: Mixtures) -> GmmStatistics:
    shape = len(mixtures.gmms), *mixtures.gmms[0].coefficients.shape
    return GmmStatistics(np.zeros(shape), np.zeros(1))


def accumulate(chain: Chain, features: Archive, run: Run) -> GmmStatistics:
    return _accumulate(chain, _sample(chain, features), run)


def update(chain: Chain, statistics: GmmStatistics, title: str) -> Chain:
    mixtures = chain.need_mixtures()
    frames = statistics.sums[..., -1].sum(axis=1)
    if not frames.all():
        raise UserError("a GMM got no frames; use the features that it was initialised on")
    log.info("%s: log likelihood %.4f a frame", title, statistics.likelihood.item() / frames.sum())
    floor = mixtures.settings.variance_floor
    pairs = zip(mixtures.gmms, statistics.sums, strict=True)
    gmms = tuple(gmm.maximise(old, sums, floor) for old, sums in pairs)
    return dataclasses.replace(chain, mixtures=dataclasses.replace(mixtures, gmms=gmms))


def _words(features: Archive) -> Archive:
    check_aligned(features)
    words = features.words()
    return words.select(words.index.labels != NO_WORD)


def _parts(features: Archive, labels: tuple[str, ...]) -> list[Archive]:
    return [features.select(features.index.labels == label) for label in labels] or [features]


def _sample(chain: Chain, features: Archive) -> Sample:
    mixtures = chain.need_mixtures()

    def pieces() -> Iterator[tuple[int, Archive]]:
        for place, part in enumerate(_parts(_words(features), mixtures.labels)):
            chosen = part.select(part.index.draws(mixtures.seed) <= mixtures.sampled[place])
            yield from ((place, piece) for piece in chosen.pieces_of(_BLOCK_FRAMES))

    unread = list(pieces())
    small = sum(piece.lengths.sum() for _, piece in unread) * chain.frame_width <= _KEPT_VALUES
    return [(place, _frames(piece) if small else piece) for place, piece in unread]


def _frames(block: Archive | Floats) -> Floats:
    return block.matrix() if isinstance(block, Archive) else block


def _accumulate(chain: Chain, blocks: Sample, run: Run) -> GmmStatistics:
    gmms = chain.need_mixtures().gmms
    results = in_threads(lambda b: gmm.accumulate(gmms[b[0]], _frames(b[1])), blocks, run.jobs)
    sums = blank(chain.need_mixtures()).sums
    for (place, _), (block_sums, _) in zip(blocks, results, strict=True):
        sums[place] += block_sums
    return GmmStatistics(sums, np.array([sum(likelihood for _, likelihood in results)]))
