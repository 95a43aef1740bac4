"""Opens files of every released format version as if they were of the newest.

A migration changes only what the reader sees; the file stays as it is. A setting that a file lacks
takes its default, so a migration is needed only where the default is not what the file did.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from digitkern.store.hdf import FORMAT_VERSION, Reader


def open_file(path: Path, *kinds: str) -> Reader:
    reader = Reader(path, *kinds)
    with reader.guard():
        for version in range(reader.version, FORMAT_VERSION):
            _MIGRATIONS[version](reader)
    return reader


def _from_version_1(reader: Reader) -> None:
    if features := reader.json("feature_settings"):
        reader.override_json("feature_settings", features | {"string_range": 42.0})
        thresholds = {"endpoints": {"keep_all": False, "deep": 0.0}, "pauses": {"outburst": 0.0}}
        reader.override_json("thresholds", thresholds)
    if settings := reader.json("svm_settings"):
        reader.override_json("svm_settings", settings | {"other_sounds": 0})
    if calibration := dict(reader.json("calibration") or {}):
        calibration["scale"] = calibration.pop("sharpness")
        reader.override_json("calibration", calibration)
    if reader.has("ids"):
        count = len(reader.get("ids", None, of=str))
        zeros = np.zeros(count, np.int32)
        reader.override(onsets=zeros.astype(np.float32), channels=zeros, **_no_fingerprints(count))
        reader.override(recordings=np.full(count, ""))

    # The GMM and the SVM each told what they were fitted on, with one set of limits for all labels.
    limits = "duration", "pause", "steady"
    if groups := [group for group in ("gmm", "svm") if reader.has(f"{group}/digests")]:
        columns = {
            name: np.concatenate([reader.get(f"{group}/{name}", None, of=of) for group in groups])
            for name, of in {
                "speakers": str,
                "digests": int,
                **dict.fromkeys(limits, float),
            }.items()
        }
        digests = np.unique(columns["digests"])
        words = reader.get(f"{groups[-1]}/labels", None, of=str)
        arrays = {name: np.full(len(words), columns[name].max()) for name in limits}
        arrays |= {"speakers": columns["speakers"], "digests": digests, "words": words}
        arrays |= _no_fingerprints(len(digests))
        reader.override(**{f"{groups[-1]}/{name}": array for name, array in arrays.items()})


def _no_fingerprints(count: int) -> dict[str, np.ndarray]:
    return {"fingerprints": np.zeros((count, 2), np.uint64), "extents": np.zeros((count, 2))}


_MIGRATIONS: dict[int, Callable[[Reader], None]] = {1: _from_version_1}
