"""Vectors of made-up sounds, from which the SVM learns what is no word."""

import contextlib
import dataclasses
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.base.parallel import in_background
from digitkern.base.run import Run
from digitkern.base.settings import FeatureSettings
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


@contextlib.contextmanager
def sounds_meanwhile(settings: FeatureSettings, count: int, run: Run) -> Iterator[Run]:
    """Makes the sounds' spectra on another core. Give `sound_vectors` the run that this gives."""
    key = settings, count, run.seed
    with in_background(partial(_spectra, *key), run.forks > 1 and count > 0) as result:
        yield dataclasses.replace(run, memo={key: result})


def _spectra(settings: FeatureSettings, count: int, seed: int) -> list[Floats]:
    return list(made_up_sounds(count, settings, np.random.default_rng(seed)))


def _frames(frontend: FrontEnd, count: int, whole: bool, run: Run) -> Iterator[list[Floats]]:
    key = frontend.settings, count, run.seed
    spectra = (run.memo or {}).pop(key, partial(_spectra, *key))()
    if not frontend.settings.encoder:  # then the work is less than that of forking
        run = dataclasses.replace(run, jobs=1)
    pieces = [spectra[first : first + _PIECE] for first in range(0, count, _PIECE)]
    yield from run.map("sounds", partial(frontend.source.frames, whole=whole), pieces, len)
