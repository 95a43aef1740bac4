"""HMMs, GMMs, their statistics, and models on disk."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.base.errors import UserError
from digitkern.base.settings import SvmSettings
from digitkern.data import shards
from digitkern.data.chain import Chain
from digitkern.numerics.kernels import Kernel, Scaling
from digitkern.numerics.rejection import NoWordRule
from digitkern.numerics.svm import Machine
from digitkern.recognition.classifier import Calibration, Classifier, OtherSounds
from digitkern.recognition.model import Model
from digitkern.recognition.scorers import ClassifierScorer, scorer_for
from digitkern.store import hdf
from digitkern.store.chains import read_chain, read_shard, write_chain, write_shard
from digitkern.store.migrations import open_file


def kind_of_chain(chain: Chain) -> str:
    return "gmm" if chain.mixtures else "hmm"


def write_fitted(path: Path, chain: Chain) -> None:
    """The output of train-hmm or train-gmm, which is just the chain."""
    with hdf.writing(path, kind_of_chain(chain)) as writer:
        write_chain(writer, chain)


def read_fitted(path: Path, *kinds: str) -> Chain:
    reader = open_file(path, *kinds)
    with reader.guard():
        chain = read_chain(reader)
        if reader.kind != "model":
            (chain.need_mixtures if reader.kind == "gmm" else chain.need_hmm)()
        return chain


def read_hmm(path: Path) -> Chain:
    """The chain as far as the HMM, from any file of a later stage too."""
    chain = read_fitted(path, "hmm", "gmm", "model")
    if not chain.hmm:
        raise UserError(f"{path} holds no HMM; give a file from train or train-hmm")
    return dataclasses.replace(chain, mixtures=None, embedding=None)


def write_statistics(
    path: Path, chain: Chain, statistics: Mapping[str, Floats], shard: shards.Shard | None
) -> None:
    with hdf.writing(path, "statistics") as writer:
        write_chain(writer, chain)
        writer.put("", statistics)
        write_shard(writer, shard)


def read_statistics(
    paths: Sequence[Path], chain: Chain, name: str, blank: Mapping[str, Floats]
) -> dict[str, Floats]:
    """The sum of one whole set of shards' statistics, all gathered with `chain`, the file `name`.

    `blank` shows their names and shapes.
    """
    parts, tags = [], []
    for path in paths:
        reader = open_file(path, "statistics")
        with reader.guard():
            theirs = read_chain(reader)
            if kind_of_chain(theirs) != kind_of_chain(chain):
                raise UserError(f"{path} was not gathered with {name}")
            chain.check_same(theirs, name, str(path))
            parts.append({key: reader.get(key, *array.shape) for key, array in blank.items()})
            tags.append(read_shard(reader))
    if len(paths) > 1 and not any(tags):
        raise UserError(f"{paths[0]} and {paths[1]} are not shards; give one, or use --shard")
    ordered = [parts[place] for place in shards.in_order(tags, [str(path) for path in paths])]
    return {key: np.sum([part[key] for part in ordered], axis=0) for key in blank}


def write_model(path: Path, model: Model) -> None:
    if not isinstance(model.scorer, ClassifierScorer):
        write_fitted(path, model.chain)
        return
    classifier = model.scorer.classifier
    with hdf.writing(path, "model") as writer:
        write_chain(writer, model.chain, has_svm=True)
        writer.put_json("svm_settings", dataclasses.asdict(classifier.settings))
        if classifier.calibration:
            writer.put_json("calibration", dataclasses.asdict(classifier.calibration))
        writer.put(
            "svm", {name: getattr(classifier, name) for name in ("labels", "coding", "problems")}
        )
        writer.put("svm", {"shift": classifier.scaling.shift, "gain": classifier.scaling.gain})
        writer.put("svm", _machine_arrays(classifier.machine, classifier.bases))
        if other := classifier.other_sounds:
            writer.put_json("no_word_rule", other.rule._asdict())
            writer.put("other_sounds", _machine_arrays(other.machine, other.bases))


def _machine_arrays(machine: Machine, bases: Floats | None) -> dict[str, Floats]:
    linear = machine.kernel.name == "linear"
    names = ("bias", "weights") if linear else ("bias", "support", "coefficients")
    return {n: getattr(machine, n) for n in names} | ({} if bases is None else {"bases": bases})


def read_model(path: Path) -> Model:
    reader = open_file(path, "model", "gmm")
    with reader.guard():
        chain = read_chain(reader)
        classifier = _read_classifier(reader, chain.width) if reader.kind == "model" else None
        model = Model(chain, scorer_for(chain, classifier), str(path))
        if not set(model.labels) <= chain.training.limits.keys():
            raise ValueError("some labels have no limits")
        if chain.hmm and not set(model.labels) <= set(chain.hmm.labels):
            raise ValueError("some labels have no HMM")
    return model


def _read_classifier(reader: hdf.Reader, width: int) -> Classifier:
    settings = SvmSettings(**reader.json("svm_settings"))
    labels = tuple(reader.get("svm/labels", None, of=str).tolist())
    count = reader.get("svm/coding", len(labels), None).shape[1]
    other = None
    if stored := reader.json("no_word_rule"):
        parts = _read_machine(reader, "other_sounds", settings, width, 1, 1)
        other = OtherSounds(*parts, hdf.record(NoWordRule, stored))
    return Classifier(
        settings,
        labels,
        Scaling(reader.get("svm/shift", width), reader.get("svm/gain", width)),
        *_read_machine(reader, "svm", settings, width, len(labels), count),
        reader.get("svm/problems", count, 4),
        hdf.record(Calibration, stored) if (stored := reader.json("calibration")) else None,
        other,
    )


def _read_machine(
    reader: hdf.Reader, group: str, settings: SvmSettings, width: int, classes: int, problems: int
) -> tuple[Machine, Floats | None]:
    """The SVM in a group, and its classes' subspaces."""
    bias = reader.get(f"{group}/bias", problems)
    bases = reader.get(f"{group}/bases", classes, None, width) if settings.subspace_weight else None
    if settings.kernel == "linear":
        return Machine.linear(reader.get(f"{group}/weights", width, problems), bias), bases
    support = reader.get(f"{group}/support", None, width)
    coefficients = reader.get(f"{group}/coefficients", len(support), problems)
    kernel = Kernel(settings.kernel, settings.degree, settings.gamma)
    return Machine(kernel, support, coefficients, bias), bases
