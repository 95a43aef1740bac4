"""Vectors of made-up sounds, from which the SVM learns what is no word."""

import dataclasses
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.base.run import Run
from digitkern.data.chain import Chain
from digitkern.frontend.nonwords import made_up_sounds
from digitkern.frontend.pipeline import FrontEnd

_PIECE = 50


def sound_vectors(chain: Chain, count: int, run: Run) -> Floats:
    """(count, width); no rows for imported features, which no sound of ours can be turned into."""
    frontend, embedding = chain.frontend, chain.embedding
    if not (count and frontend and embedding):
        return np.empty((0, chain.width), np.float32)
    pieces: Iterable[list[Floats]] = _frames(frontend, count, chain.fluent, run)
    if run.memo is not None:
        key = frontend, count, chain.fluent, run.seed
        pieces = run.memo[key] = run.memo.get(key) or list(pieces)
    return np.concatenate([embedding(piece) for piece in pieces])


def _frames(frontend: FrontEnd, count: int, whole: bool, run: Run) -> Iterator[list[Floats]]:
    spectra = list(made_up_sounds(count, frontend.settings, np.random.default_rng(run.seed)))
    if not frontend.settings.encoder:  # then the work is less than that of forking
        run = dataclasses.replace(run, jobs=1)
    pieces = [spectra[first : first + _PIECE] for first in range(0, count, _PIECE)]
    yield from run.map("sounds", partial(frontend.source.frames, whole=whole), pieces, len)
