"""The stored form of a chain, which every kind of file includes, and of a shard tag."""

import dataclasses

import numpy as np

from digitkern.base.settings import EmbedSettings, FeatureSettings, GmmSettings
from digitkern.data.chain import Chain, Heard, Mixtures
from digitkern.data.shards import Shard
from digitkern.frontend.features import FrontEnd
from digitkern.numerics.gmm import Gmm
from digitkern.store.hdf import Reader, Writer

_LIMITS = ("duration", "pause", "steady")


def write_chain(writer: Writer, chain: Chain) -> None:
    writer.put_json("frame_width", chain.frame_width)
    if frontend := chain.frontend:
        writer.put_json("feature_settings", dataclasses.asdict(frontend.settings))
        writer.put("frontend", {"filterbank": frontend.filterbank, "dct": frontend.dct})
    if mixtures := chain.mixtures:
        writer.put_json("gmm_settings", dataclasses.asdict(mixtures.settings))
        writer.put_json("gmm_seed", mixtures.seed)
        parameters = {
            name: np.stack([getattr(gmm, name) for gmm in mixtures.gmms])
            for name in ("weights", "means", "variances")
        }
        labels = np.array(mixtures.labels, str)
        writer.put("gmm", {**parameters, "labels": labels, "shares": mixtures.shares})
        write_heard(writer, "gmm", mixtures.heard)
    if chain.embedding:
        writer.put_json("embed_settings", dataclasses.asdict(chain.embedding))


def read_chain(reader: Reader) -> Chain:
    width = int(reader.json("frame_width"))
    frontend = mixtures = embedding = None
    if stored := reader.json("feature_settings"):
        features = FeatureSettings.pick(stored)
        if features.width != width:
            raise ValueError("the frame width and the feature settings disagree")
        frontend = FrontEnd(
            features,
            reader.get("frontend/filterbank", features.fft_size // 2 + 1, features.num_mel_bins),
            reader.get("frontend/dct", features.num_mel_bins, None),
        )
    if stored := reader.json("gmm_settings"):
        mixtures = _read_mixtures(reader, GmmSettings.pick(stored), width)
    if stored := reader.json("embed_settings"):
        embedding = EmbedSettings.pick(stored)
    return Chain(frontend, width, mixtures, embedding)


def _read_mixtures(reader: Reader, settings: GmmSettings, width: int) -> Mixtures:
    labels = tuple(reader.get("gmm/labels", None).tolist())
    shape = len(labels) or 1, settings.num_gauss
    weights = reader.get("gmm/weights", *shape)
    means, variances = (reader.get(f"gmm/{name}", *shape, width) for name in ("means", "variances"))
    if min(weights.min(), variances.min()) <= 0:
        raise ValueError("a weight or a variance is not positive")
    return Mixtures(
        settings,
        tuple(map(Gmm, weights, means, variances)),
        labels,
        read_heard(reader, "gmm"),
        int(reader.json("gmm_seed")),
        reader.get("gmm/shares", shape[0]),
    )


def write_heard(writer: Writer, group: str, heard: Heard) -> None:
    writer.put(group, {"speakers": np.array(sorted(heard.speakers), str), "digests": heard.digests})
    writer.put(group, {name: getattr(heard, name) for name in _LIMITS})


def read_heard(reader: Reader, group: str) -> Heard:
    speakers = frozenset(reader.get(f"{group}/speakers", None).tolist())
    limits = {name: reader.get(f"{group}/{name}", 1).item() for name in _LIMITS}
    return Heard(speakers, reader.get(f"{group}/digests", None), **limits)


def write_shard(writer: Writer, shard: Shard | None) -> None:
    if shard:
        writer.put_json("shard", shard._asdict())


def read_shard(reader: Reader) -> Shard | None:
    return Shard(**stored) if (stored := reader.json("shard")) else None
