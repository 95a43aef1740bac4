"""Files that earlier versions wrote still open, whole, with the same answers."""

import json

import pytest
from helpers import DEMO, ROOT, result, run

from digitkern.store.hdf import FORMAT_VERSION, KINDS

VERSIONS = [ROOT / f"tests/fixtures/v{number}" for number in range(1, FORMAT_VERSION + 1)]
pytestmark = pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)


def test_every_kind_opens_and_feeds_the_next_stage(folder, tmp_path):
    kinds = [kind for kind in KINDS if (folder.name, kind) != ("v1", "hmm")]
    assert [result("info", folder / f"{kind}.h5")["kind"] for kind in kinds] == kinds
    run("gmm-est", "gmm.h5", "statistics.h5", tmp_path / "gmm.h5", cwd=folder)
    run("train-svm", "embeddings.h5", tmp_path / "model.h5", cwd=folder)
    for model in ("model.h5", tmp_path / "model.h5"):
        for archive in ("features.h5", "embeddings.h5"):
            found = result("evaluate", model, archive, cwd=folder)
            assert (found["correct"], found["trained_on"]) == (12, 12)


def test_stored_models_score_audio_as_they_did(folder):
    for name, expected in json.loads((folder / "answers.json").read_text()).items():
        for digit, answer in enumerate(expected):
            found = result("recognize", folder / f"{name}.h5", DEMO / f"{digit}_f1_1.flac")
            assert [found[key] for key in ("label", "score", "confidence")] == pytest.approx(
                answer, abs=0.01
            )
