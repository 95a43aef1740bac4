"""What one of our files holds. All of it is read, so that damage shows."""

import dataclasses
from pathlib import Path
from typing import Any

from digitkern.base.arrays import block_slices
from digitkern.data.archive import Archive
from digitkern.data.chain import Chain
from digitkern.recognition.scorers import ClassifierScorer
from digitkern.store import archives, models
from digitkern.store.chains import read_chain, read_shard
from digitkern.store.migrations import open_file


def describe(path: Path) -> dict[str, Any]:
    reader = open_file(path)
    facts: dict[str, Any] = {"kind": reader.kind, "format_version": reader.version}
    with reader.guard():
        chain = read_chain(reader)
        if shard := read_shard(reader):
            facts["shard"] = str(shard)
        if reader.kind == "statistics":
            facts["frames"] = round(
                reader.get("sums", *[None] * (3 if chain.mixtures else 2))[..., -1].sum()
            )
            facts["log_likelihood"] = reader.get("likelihood", 1).item()
    last = {}
    if reader.kind in ("features", "embeddings"):
        facts |= _of_archive(archives.read_archive(path))
    elif reader.kind == "model" and isinstance(
        scorer := models.read_model(path).scorer, ClassifierScorer
    ):
        classifier = scorer.classifier
        facts |= {"labels": classifier.labels, "dimensions": chain.width, **_of_training(chain)}
        last["svm"] = dataclasses.asdict(classifier.settings)
        if classifier.calibration:
            last["calibration"] = dataclasses.asdict(classifier.calibration)
    elif chain.mixtures:
        facts |= {"labels": chain.mixtures.labels, **_of_training(chain)}
    elif chain.hmm:
        facts |= {"labels": chain.hmm.labels, **_of_training(chain)}
    return facts | _of_chain(chain) | last


def _of_archive(archive: Archive) -> dict[str, Any]:
    for block in block_slices(archive.rows):
        archive.rows[block]
    real = archive.originals.index
    return {
        "utterances": len(real),
        "perturbed_copies": len(archive) - len(real),
        "whole_utterances": archive.whole,
        **({"words": len(archive.words().originals)} if archive.spans else {}),
        "skipped": len(archive.skipped),
        "rows": archive.rows.shape[0],
        "dimensions": archive.rows.shape[1],
        "labels": sorted({word for text in real.labels.tolist() for word in text.split()}),
        "speakers": sorted(set(real.speakers.tolist()) - {""}),
    }


def _of_training(chain: Chain) -> dict[str, Any]:
    training = chain.training
    return {"utterances": len(training.digests), "speakers": sorted(training.speakers - {""})}


def _of_chain(chain: Chain) -> dict[str, Any]:
    groups = {
        "features": chain.frontend and chain.frontend.settings,
        "hmm": chain.hmm and chain.hmm.settings,
        "gmm": chain.mixtures and chain.mixtures.settings,
        "embedding": chain.embedding and chain.embedding.settings,
    }
    imported = {"features": {"imported": True, "frame_width": chain.frame_width}}
    facts: dict[str, Any] = imported | {
        name: dataclasses.asdict(group) for name, group in groups.items() if group
    }
    if chain.frontend and chain.frontend.source.weights_id:
        facts["features"]["weights"] = chain.frontend.source.weights_id
    if hmm := chain.hmm:
        sizes = {"states": int(hmm.hmms.states.sum()), "gaussians": len(hmm.hmms.weights)}
        facts["hmm"] |= {"trained_on_strings": hmm.fluent, "passes": hmm.passes, **sizes}
    return facts


def as_text(facts: dict[str, Any], indent: str = "") -> str:
    lines = []
    for key, value in facts.items():
        name = f"{indent}{key.replace('_', '-')}:"
        if isinstance(value, dict):
            lines += [name, as_text(value, "  ")]
        elif isinstance(value, list | tuple):
            more = " ..." if len(value) > 50 else ""
            lines.append(f"{name} ({len(value)}) {' '.join(value[:50])}{more}".rstrip())
        else:
            lines.append(f"{name} {value:g}" if isinstance(value, float) else f"{name} {value}")
    return "\n".join(lines)
