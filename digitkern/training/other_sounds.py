"""Vectors of made-up sounds, from which the SVM learns what is no word."""

import dataclasses

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.base.run import Run
from digitkern.data.chain import Chain
from digitkern.frontend.nonwords import made_up_sounds

_PIECE = 50


def sound_vectors(chain: Chain, count: int, run: Run) -> Floats:
    """(count, width); no rows for imported features, which no sound of ours can be turned into."""
    frontend, embedding = chain.frontend, chain.embedding
    if not (count and frontend and embedding):
        return np.empty((0, chain.width), np.float32)
    whole = chain.fluent
    spectra = list(made_up_sounds(count, frontend.settings, np.random.default_rng(run.seed)))

    def work(piece: list[Floats]) -> Floats:
        return embedding(frontend.source.frames(piece, whole))

    if not frontend.settings.encoder:  # then the work is less than that of forking
        run = dataclasses.replace(run, jobs=1)
    pieces = [spectra[first : first + _PIECE] for first in range(0, count, _PIECE)]
    return np.concatenate(list(run.map("sounds", work, pieces, len)))
