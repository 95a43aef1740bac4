"""Features to vectors."""

import dataclasses

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.base.errors import SettingError
from digitkern.base.run import Run
from digitkern.data.archive import Archive, OpenSink
from digitkern.data.chain import Chain
from digitkern.training.labels import check_aligned

MOST_DIMENSIONS = 500_000
_PIECE_FRAMES = 6000
_PIECE_VALUES = 1 << 25  # frames times dimensions, so that long vectors come fewer at a time


def embed(features: Archive, chain: Chain, open_sink: OpenSink, run: Run) -> Archive:
    """A vector for each word, by `chain`, which goes on from the features' own chain."""
    check_aligned(features)
    if not (embedding := chain.embedding):
        return dataclasses.replace(features.words().copy_to(open_sink), chain=chain)
    if chain.width > MOST_DIMENSIONS:
        raise SettingError(
            f"the vectors would have {chain.width} dimensions, and the limit is {MOST_DIMENSIONS}; "
            "lower --num-gauss or --slices"
        )

    def work(piece: Archive) -> Floats:
        counts, spans, _ = piece.own_spans()
        return embedding(list(piece.sequences()), np.split(spans, np.cumsum(counts)[:-1]))

    sink = open_sink(chain.width)
    pieces = features.pieces_of(min(_PIECE_FRAMES, _PIECE_VALUES // chain.width))
    for rows in run.map("embed", work, pieces, len):
        sink.append(rows)
    words = features.words()
    if features.chain.hmm and not chain.hmm:  # the GMM was trained on other, isolated words
        training = chain.training.union(features.chain.training)
        chain = dataclasses.replace(chain, hmm=features.chain.hmm, training=training)
    return dataclasses.replace(
        words,
        chain=chain,
        rows=sink,
        starts=np.arange(len(words)),
        lengths=np.ones(len(words), int),
    )
