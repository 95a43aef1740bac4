"""An archive's utterances against their transcripts, for training HMMs and for finding words.

A perturbed copy of a whole utterance takes its source's alignment, through the retiming that made
it. That is quicker than aligning it, and noise cannot lead it astray.
"""

from collections.abc import Sequence

import numpy as np

from digitkern.base.arrays import Floats, Ints, starts_of
from digitkern.base.errors import UserError
from digitkern.data.archive import Archive
from digitkern.decoding.acoustic import AcousticModel, Alignment
from digitkern.frontend.perturb import retiming

FEW_WORDS = 4000  # said in all; real utterances are sampled only beyond this many
_SHORT_SHIFT = 0.015  # seconds


def transcripts(model: AcousticModel, features: Archive) -> list[list[int]]:
    """Each utterance's words by number."""
    try:
        return [[model.numbers[w] for w in text.split()] for text in features.index.labels.tolist()]
    except KeyError as error:
        raise UserError(f"{features.name} has the word {error}, which the HMM lacks") from None


def rough_step(model: AcousticModel) -> int:
    """Of how many frames one is enough for a rough alignment. Neighbours are much alike, but a
    small corpus needs them all, and has the time."""
    many = model.fluent and model.counts.sum() > FEW_WORDS
    return 2 if many and model.frame_shift < _SHORT_SHIFT else 1


def families(features: Archive, frames: int) -> list[Ints]:
    """The utterances' places, in groups of about this many frames that keep copies and sources
    together. A group's utterances are of similar length, so that they step together well."""
    sources = _sources(features)
    order = np.lexsort([sources, features.lengths[sources]])
    leads = np.diff(sources[order], prepend=-1) != 0
    firsts = np.maximum.accumulate(starts_of(features.lengths[order]) * leads)
    return np.split(order, 1 + np.flatnonzero(np.diff(firsts // frames))) if len(order) else []


def alignments(
    model: AcousticModel,
    piece: Archive,
    utterances: Sequence[Floats],
    texts: Sequence[list[int]],
    step: int = 1,
) -> dict[int, Alignment]:
    """From the piece's utterances, `project`ed with this `step`, and its `transcripts`: by place,
    those long enough."""
    sources, lengths, found = _sources(piece).tolist(), piece.lengths.tolist(), {}
    own = [at for at in sorted(set(sources)) if model.fits(len(utterances[at]), texts[at])]
    aligned = model.align([utterances[at] for at in own], [texts[at] for at in own])
    paths = dict(zip(own, aligned, strict=True))
    for at, (item, source) in enumerate(zip(piece.index.items(), sources, strict=True)):
        if (path := paths.get(source)) and at != source:
            rows = retiming(lengths[source], lengths[at], item.duration, (item.digest, item.copy))
            path = path.retimed(rows[::step] // step)
        if path and (path.spans[:, 0] < path.spans[:, 1]).all():
            found[at] = path
    return found


def _sources(features: Archive) -> Ints:
    """The place of the utterance whose alignment each one takes. A trimmed word's copy was cut
    anew, so it needs its own."""
    ids = features.index.ids.tolist() if features.whole else []
    places = {key: at for at, key in enumerate(ids)}
    return np.array(
        [places.get(k, at) for at, k in enumerate(features.index.sources.tolist())], int
    )
