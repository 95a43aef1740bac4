"""Features to vectors."""

import dataclasses

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.base.errors import SettingError
from digitkern.base.run import Run
from digitkern.data.archive import Archive, OpenSink, starts_of
from digitkern.data.chain import Chain

MOST_DIMENSIONS = 500_000


def embed(features: Archive, chain: Chain, open_sink: OpenSink, run: Run) -> Archive:
    """The rows that `chain`, which goes on from the features' own chain, gives each utterance."""
    if chain.width > MOST_DIMENSIONS:
        raise SettingError(
            f"the vectors would have {chain.width} dimensions, and the limit is {MOST_DIMENSIONS}; "
            "lower --num-gauss or --slices"
        )

    def work(piece: Archive) -> Floats:
        return np.concatenate([chain.embed(frames) for frames in piece.sequences()])

    sink = open_sink(chain.width)
    for rows in run.map("embed", work, features.pieces(), len):
        sink.append(rows)
    lengths = np.ones_like(features.lengths) if chain.pools else features.lengths
    return dataclasses.replace(
        features, chain=chain, rows=sink, starts=starts_of(lengths), lengths=lengths
    )


def copy(archive: Archive, open_sink: OpenSink) -> Archive:
    """The same utterances, with their rows in one new matrix."""
    sink = open_sink(archive.chain.width)
    for piece in archive.pieces():
        sink.append(np.concatenate(list(piece.sequences())))
    return dataclasses.replace(archive, rows=sink, starts=starts_of(archive.lengths))
