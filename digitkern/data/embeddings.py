"""The ways in which a span of frames becomes one vector.

Each takes some utterances' frames, (T, F), with the spans of each, (n, 2), and gives a vector for
every span in turn, (N, D). Without spans, each utterance is one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from digitkern.base.arrays import Floats, Ints
from digitkern.base.settings import EmbedSettings, GmmSettings
from digitkern.numerics import fisher, pooling
from digitkern.numerics.gmm import Gmm


@dataclass(frozen=True, eq=False)
class Mixtures:
    """One GMM for all labels, or one for each of `labels`."""

    settings: GmmSettings
    gmms: tuple[Gmm, ...]
    labels: tuple[str, ...]
    seed: int
    sampled: Floats  # for each GMM, the share of its utterances that EM uses

    @cached_property
    def fingerprint(self) -> bytes:
        return b"".join(a.tobytes() for g in self.gmms for a in (g.weights, g.means, g.variances))


class FisherEmbedding(NamedTuple):
    settings: EmbedSettings
    mixtures: Mixtures

    def width(self, frame_width: int) -> int:
        components = sum(len(gmm.weights) for gmm in self.mixtures.gmms)
        each = fisher.gradient_width(frame_width, self.settings.gradients)
        return self.settings.slices * components * each

    def __call__(self, utterances: Sequence[Floats], spans: Sequence[Ints] = ()) -> Floats:
        spans = spans or whole_spans(utterances)
        return fisher.fisher_vectors(self.mixtures.gmms, utterances, spans, self.settings)


class SliceMeans(NamedTuple):
    settings: EmbedSettings

    def width(self, frame_width: int) -> int:
        return self.settings.slices * frame_width

    def __call__(self, utterances: Sequence[Floats], spans: Sequence[Ints] = ()) -> Floats:
        spans = spans or whole_spans(utterances)
        shape = self.settings.slices, self.settings.slice_overlap
        return np.array(
            [
                pooling.slice_means(frames[a:b], pooling.time_slices(b - a, *shape))
                for frames, own in zip(utterances, spans, strict=True)
                for a, b in own
            ]
        )


Embedding = FisherEmbedding | SliceMeans


def whole_spans(utterances: Sequence[Floats]) -> list[Ints]:
    return list(np.array([[[0, len(frames)]] for frames in utterances]))
