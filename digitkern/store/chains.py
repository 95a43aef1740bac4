"""The stored form of a chain, which every kind of file includes, and of a shard tag."""

import dataclasses

import numpy as np

from digitkern.base.settings import EmbedSettings, FeatureSettings, GmmSettings, HmmSettings
from digitkern.data.chain import Chain
from digitkern.data.embeddings import Mixtures
from digitkern.data.shards import Shard
from digitkern.data.training_set import Limits, TrainingSet
from digitkern.decoding.acoustic import AcousticModel
from digitkern.frontend.pipeline import FrontEnd
from digitkern.frontend.thresholds import Thresholds
from digitkern.numerics.gmm import Gmm
from digitkern.numerics.hmm import WordHmms
from digitkern.store.hdf import Reader, Writer, record


def write_chain(writer: Writer, chain: Chain, has_svm: bool = False) -> None:
    writer.put_json("frame_width", chain.frame_width)
    if frontend := chain.frontend:
        writer.put_json("feature_settings", dataclasses.asdict(frontend.settings))
        writer.put_json("thresholds", dataclasses.asdict(frontend.thresholds))
        writer.put("frontend", dict(sorted(frontend.arrays.items())))
    if chain.hmm:
        _write_hmm(writer, chain.hmm)
    if chain.mixtures:
        _write_mixtures(writer, chain.mixtures)
    if chain.embedding:
        writer.put_json("embed_settings", dataclasses.asdict(chain.embedding.settings))
    # The last fitted step tells what all of them were fitted on.
    if group := "svm" if has_svm else "gmm" if chain.mixtures else "hmm" if chain.hmm else "":
        _write_training_set(writer, group, chain.training)


def read_chain(reader: Reader) -> Chain:
    width = int(reader.json("frame_width"))
    chain = Chain(
        _read_frontend(reader, width),
        width,
        _read_training_set(reader),
        _read_hmm(reader, width),
        _read_mixtures(reader, width),
    )
    stored = reader.json("embed_settings")
    return chain.with_embedding(EmbedSettings(**stored)) if stored else chain


def _read_frontend(reader: Reader, width: int) -> FrontEnd | None:
    if not (stored := reader.json("feature_settings")):
        return None
    settings, values = FeatureSettings(**stored), reader.json("thresholds")
    groups = {
        name: record(type(group), dict(values).get(name, {}))
        for name, group in vars(Thresholds()).items()
    }
    frontend = FrontEnd(settings, reader.group("frontend"), Thresholds(**groups))
    bank = settings.fft_size // 2 + 1, settings.num_mel_bins
    if (frontend.source.width, frontend.arrays["filterbank"].shape) != (width, bank):
        raise ValueError("the front end and the feature settings disagree")
    return frontend


def _write_hmm(writer: Writer, model: AcousticModel) -> None:
    writer.put_json("hmm_settings", dataclasses.asdict(model.settings))
    writer.put_json(
        "hmm", {name: vars(model)[name] for name in ("frame_shift", "passes", "fluent")}
    )
    names = "labels", "centre", "context", "projection", "durations", "counts", "pairs"
    writer.put("hmm", {name: vars(model)[name] for name in names})
    writer.put("hmm", {f.name: vars(model.hmms)[f.name] for f in dataclasses.fields(WordHmms)})


def _read_hmm(reader: Reader, width: int) -> AcousticModel | None:
    if not (stored := reader.json("hmm_settings")):
        return None
    labels = tuple(reader.get("hmm/labels", None, of=str).tolist())
    states, components = (
        reader.get(f"hmm/{n}", len(labels) + 1, of=int) for n in ("states", "components")
    )
    context = reader.get("hmm/context", None, of=int)
    projection = reader.get("hmm/projection", len(context) * width, None)
    shape = int(states @ components), projection.shape[1]
    weights, variances = reader.get("hmm/weights", shape[0]), reader.get("hmm/variances", *shape)
    durations = reader.get("hmm/durations", len(labels), 2)
    counts = reader.get("hmm/counts", len(labels), of=int)
    if min(a.min() for a in (states, components, weights, variances, durations[:, 1], counts)) <= 0:
        raise ValueError("a size, a weight or a variance is not positive")
    model = record(
        AcousticModel,
        reader.json("hmm"),
        settings=HmmSettings(**stored),
        labels=labels,
        hmms=WordHmms(states, components, weights, reader.get("hmm/means", *shape), variances),
        centre=reader.get("hmm/centre", width),
        context=context,
        projection=projection,
        durations=durations,
        counts=counts,
        pairs=reader.get("hmm/pairs", len(labels), len(labels)),
    )
    if states[-1] != 1 or model.frame_shift <= 0:
        raise ValueError("silence has several states, or the frame shift is not positive")
    return model


def _write_mixtures(writer: Writer, mixtures: Mixtures) -> None:
    writer.put_json("gmm_settings", dataclasses.asdict(mixtures.settings))
    writer.put_json("gmm_seed", mixtures.seed)
    parameters = {
        name: np.stack([getattr(gmm, name) for gmm in mixtures.gmms])
        for name in ("weights", "means", "variances")
    }
    labels = np.array(mixtures.labels, str)
    writer.put("gmm", {**parameters, "labels": labels, "shares": mixtures.sampled})


def _read_mixtures(reader: Reader, width: int) -> Mixtures | None:
    if not (stored := reader.json("gmm_settings")):
        return None
    settings, labels = GmmSettings(**stored), tuple(reader.get("gmm/labels", None, of=str).tolist())
    shape = len(labels) or 1, settings.num_gauss
    weights = reader.get("gmm/weights", *shape)
    means, variances = (reader.get(f"gmm/{name}", *shape, width) for name in ("means", "variances"))
    if min(weights.min(), variances.min()) <= 0:
        raise ValueError("a weight or a variance is not positive")
    return Mixtures(
        settings,
        tuple(map(Gmm, weights, means, variances)),
        labels,
        int(reader.json("gmm_seed")),
        reader.get("gmm/shares", shape[0]),
    )


def _write_training_set(writer: Writer, group: str, training: TrainingSet) -> None:
    words = sorted(training.limits)
    writer.put_json("training", {"copies": training.copies, "seed": training.seed})
    writer.put(group, {"speakers": np.array(sorted(training.speakers), str)})
    writer.put(group, {n: getattr(training, n) for n in ("digests", "fingerprints", "extents")})
    writer.put(group, {"words": np.array(words, str)})
    writer.put(group, {n: [getattr(training.limits[w], n) for w in words] for n in Limits._fields})


def _read_training_set(reader: Reader) -> TrainingSet:
    if not (group := next((g for g in ("svm", "gmm", "hmm") if reader.has(g)), "")):
        return TrainingSet()
    digests = reader.get(f"{group}/digests", None, of=int)
    words = reader.get(f"{group}/words", None, of=str)
    limits = (reader.get(f"{group}/{name}", len(words)).tolist() for name in Limits._fields)
    return TrainingSet(
        frozenset(reader.get(f"{group}/speakers", None, of=str).tolist()),
        digests,
        reader.get(f"{group}/fingerprints", len(digests), 2, of=int),
        reader.get(f"{group}/extents", len(digests), 2),
        dict(zip(words.tolist(), map(Limits, *limits), strict=True)),
        **reader.json("training") or {},
    )


def write_shard(writer: Writer, shard: Shard | None) -> None:
    if shard:
        writer.put_json("shard", shard._asdict())


def read_shard(reader: Reader) -> Shard | None:
    return record(Shard, stored) if (stored := reader.json("shard")) else None
