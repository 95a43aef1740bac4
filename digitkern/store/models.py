"""GMMs, their statistics, and models on disk."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.base.errors import UserError
from digitkern.base.settings import SvmSettings
from digitkern.data import shards
from digitkern.data.chain import Chain, Statistics
from digitkern.numerics.kernels import Kernel, Scaling
from digitkern.numerics.svm import Machine
from digitkern.recognition.model import Calibration, Classifier, Model
from digitkern.store import hdf
from digitkern.store.chains import (
    read_chain,
    read_heard,
    read_shard,
    write_chain,
    write_heard,
    write_shard,
)


def write_gmm(path: Path, chain: Chain) -> None:
    with hdf.writing(path, "gmm") as writer:
        write_chain(writer, chain)


def read_gmm(path: Path) -> Chain:
    reader = hdf.Reader(path, "gmm")
    with reader.guard():
        chain = read_chain(reader)
        if not chain.mixtures:
            raise ValueError("it has no mixtures")
        return chain


def write_statistics(
    path: Path, chain: Chain, statistics: Statistics, shard: shards.Shard | None
) -> None:
    with hdf.writing(path, "statistics") as writer:
        write_chain(writer, chain)
        writer.put("", statistics._asdict())
        write_shard(writer, shard)


def read_statistics(paths: Sequence[Path], chain: Chain, gmm_name: str) -> Statistics:
    """The sum of one whole set of shards' statistics, all gathered with the GMM of `chain`."""
    assert chain.mixtures
    shape = len(chain.mixtures.gmms), *chain.mixtures.gmms[0].coefficients.shape
    parts, tags = [], []
    for path in paths:
        reader = hdf.Reader(path, "statistics")
        with reader.guard():
            chain.check_same(read_chain(reader), gmm_name, str(path))
            parts.append((reader.get("sums", *shape), reader.get("likelihood", 1).item()))
            tags.append(read_shard(reader))
    if len(paths) > 1 and not any(tags):
        raise UserError(f"{paths[0]} and {paths[1]} are not shards; give one, or use --shard")
    ordered = [parts[place] for place in shards.in_order(tags, [str(path) for path in paths])]
    return Statistics(np.sum([p[0] for p in ordered], axis=0), sum(p[1] for p in ordered))


def write_model(path: Path, model: Model) -> None:
    if not (classifier := model.classifier):
        write_gmm(path, model.chain)
        return
    machine = classifier.machine
    arrays: dict[str, Floats] = {
        "shift": classifier.scaling.shift,
        "gain": classifier.scaling.gain,
        "bias": machine.bias,
        "problems": classifier.problems,
    }
    if machine.kernel.name == "linear":
        arrays["weights"] = machine.weights
    else:
        arrays |= {"support": machine.support, "coefficients": machine.coefficients}
    if classifier.bases is not None:
        arrays["bases"] = classifier.bases
    with hdf.writing(path, "model") as writer:
        write_chain(writer, model.chain)
        writer.put_json("svm_settings", dataclasses.asdict(classifier.settings))
        if classifier.calibration:
            writer.put_json("calibration", dataclasses.asdict(classifier.calibration))
        writer.put(
            "svm", {**arrays, "labels": np.array(classifier.labels), "coding": classifier.coding}
        )
        write_heard(writer, "svm", classifier.heard)


def read_model(path: Path) -> Model:
    reader = hdf.Reader(path, "model", "gmm")
    with reader.guard():
        chain = read_chain(reader)
        classifier = _read_classifier(reader, chain.width) if reader.kind == "model" else None
    return Model(chain, classifier, str(path))


def _read_classifier(reader: hdf.Reader, width: int) -> Classifier:
    settings = SvmSettings.pick(reader.json("svm_settings"))
    labels = tuple(reader.get("svm/labels", None).tolist())
    count = reader.get("svm/coding", len(labels), None).shape[1]
    bias = reader.get("svm/bias", count)
    if settings.kernel == "linear":
        machine = Machine.linear(reader.get("svm/weights", width, count), bias)
    else:
        support = reader.get("svm/support", None, width)
        kernel = Kernel(settings.kernel, settings.degree, settings.gamma)
        machine = Machine(
            kernel, support, reader.get("svm/coefficients", len(support), count), bias
        )
    return Classifier(
        settings,
        labels,
        Scaling(reader.get("svm/shift", width), reader.get("svm/gain", width)),
        machine,
        reader.get("svm/bases", len(labels), None, width) if reader.has("svm/bases") else None,
        read_heard(reader, "svm"),
        reader.get("svm/problems", count, 4),
        Calibration(**stored) if (stored := reader.json("calibration")) else None,
    )
