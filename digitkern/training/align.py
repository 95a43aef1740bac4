"""Finds where each word of each transcript lies, so that the later stages can train on words."""

import dataclasses
import logging
from typing import NamedTuple

import numpy as np

from digitkern.base.arrays import Ints
from digitkern.base.errors import UserError, listing
from digitkern.base.run import Run
from digitkern.data.archive import NO_WORD, Archive, WordSpans
from digitkern.data.chain import Chain
from digitkern.data.index import Item
from digitkern.training.forced import alignments, families, transcripts
from digitkern.training.labels import check_labelled
from digitkern.training.misfits import Said, why_misfit

log = logging.getLogger(__name__)

_PIECE_FRAMES = 24_000
_WRONG_CHANCE = 0.25  # for each word, of a wrong span of each kind
_COPIES_KEPT = 1 / 3  # where the words are many: more cost the SVM time, and gain nothing
_NEIGHBOURS = 0.15  # seconds between two words that could be taken for one


class Aligned(NamedTuple):
    spans: Ints  # (words, 2)
    misfit: str  # why the utterance does not fit its transcript, if it does not


def align(chain: Chain, features: Archive, run: Run) -> Archive:
    """The utterances that fit their transcripts, with their words' spans and some wrong ones."""
    check_labelled(features.index.ids.tolist(), features.index.labels.tolist(), features.name)
    if chain.many_words:
        drawn = features.index.draws(run.seed) < _COPIES_KEPT
        features = features.select((features.index.copies == 0) | drawn)
    model, index = chain.need_hmm(), features.index
    found = align_each(chain, features, run)
    real = zip(index.ids.tolist(), index.copies.tolist(), found, strict=True)
    misfits = {key: each.misfit for key, copy, each in real if each.misfit and not copy}
    if misfits:
        log.warning(
            "%d utterance(s) do not fit their transcripts, and are left out:%s",
            len(misfits),
            listing([f"{key}: {reason}" for key, reason in misfits.items()]),
        )
    kept = np.array([not each.misfit for each in found], bool) & ~np.isin(
        index.sources, list(misfits)
    )
    if len(features) and not kept.any():
        raise UserError(f"no utterance of {features.name} fits its transcript")
    rows, labels = [np.empty((0, 2), int)], []
    for item, each, start, good in zip(index.items(), found, features.starts, kept, strict=True):
        if good:
            wrong = _wrong_spans(each.spans, item, model.frame_shift, run.seed)
            rows += [start + each.spans, start + wrong]
            labels += item.label.split() + [NO_WORD] * len(wrong)
    spans = np.concatenate(rows)
    order = np.argsort(spans[:, 0], kind="stable")
    return dataclasses.replace(
        features.select(kept),
        chain=chain,
        whole=True,
        spans=WordSpans(spans[order], np.array(labels, str)[order]),
        skipped=(*features.skipped, *misfits),
    )


def align_each(chain: Chain, features: Archive, run: Run) -> list[Aligned]:
    model = chain.need_hmm()

    def work(piece: Archive) -> list[Aligned]:
        texts, frames = transcripts(model, piece), list(map(model.project, piece.sequences()))
        paths = alignments(model, piece, frames, texts)
        known = np.isin(piece.index.digests, chain.training.digests)
        # A perturbed copy fits if its source does.
        real = [at for at in paths if not piece.index.copies[at]]
        said = [Said(frames[at], texts[at], paths[at], known[at]) for at in real]
        reasons = dict(zip(real, why_misfit(model, said), strict=True))
        found = {at: Aligned(path.spans, reasons.get(at, "")) for at, path in paths.items()}
        short = Aligned(np.empty((0, 2), int), "it is too short for its words")
        return [found.get(at, short) for at in range(len(piece))]

    groups = families(features, _PIECE_FRAMES)
    aligned: dict[int, Aligned] = {}
    parts = run.map("align", work, list(map(features.select, groups)), len)
    for part, places in zip(parts, groups, strict=True):
        aligned.update(zip(places.tolist(), part, strict=True))
    return [aligned[at] for at in range(len(features))]


def _wrong_spans(spans: Ints, item: Item, shift: float, seed: int) -> Ints:
    """Some of the mistakes that decoding is tempted by: two words as one, and part of a word."""
    rng = np.random.default_rng([seed, item.digest, item.copy])
    close = (spans[1:, 0] - spans[:-1, 1]) * shift < _NEIGHBOURS
    pairs = np.column_stack([spans[:-1, 0], spans[1:, 1]])[close]
    parts = spans.copy()
    cuts = np.rint(spans[:, 0] + rng.uniform(0.35, 0.65, len(spans)) * (spans[:, 1] - spans[:, 0]))
    parts[np.arange(len(spans)), rng.integers(2, size=len(spans))] = cuts
    wrong = np.concatenate([pairs, parts])
    return np.asarray(wrong[rng.random(len(wrong)) < _WRONG_CHANCE])
