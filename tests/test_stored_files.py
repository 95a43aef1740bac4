"""Files of every version open whole, with the same answers, and damaged ones are refused."""

import dataclasses
import json
import shutil

import h5py
import numpy as np
import pytest
from helpers import DEMO, ROOT, data_dir, demo_rows, fails, result, run

import digitkern
from digitkern.base.errors import UserError
from digitkern.store.hdf import FORMAT_VERSION, KINDS
from digitkern.store.models import read_model
from digitkern.workflows.info import describe

VERSIONS = [ROOT / f"tests/fixtures/v{number}" for number in range(1, FORMAT_VERSION + 1)]
FIRST, NEWEST = VERSIONS[0], VERSIONS[-1]
each_version = pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)


@each_version
def test_every_kind_opens_and_feeds_the_next_stage(folder, tmp_path):
    kinds = [kind for kind in KINDS if (folder, kind) != (FIRST, "hmm")]
    assert [describe(folder / f"{kind}.h5")["kind"] for kind in kinds] == kinds
    run("gmm-est", "gmm.h5", "statistics.h5", tmp_path / "gmm.h5", cwd=folder)
    run("fisher-embed", "--slices", 2, "gmm.h5", "features.h5", tmp_path / "e.h5", cwd=folder)
    with h5py.File(folder / "embeddings.h5") as old, h5py.File(tmp_path / "e.h5") as new:
        np.testing.assert_allclose(new["vectors"], old["vectors"], atol=1e-3)
    run("train-svm", "embeddings.h5", tmp_path / "model.h5", cwd=folder)
    for model, archive in (("model.h5", "embeddings.h5"), (tmp_path / "model.h5", "features.h5")):
        found = result("evaluate", model, archive, cwd=folder)
        assert (found["correct"], found["trained_on"]) == (12, 12)
    if "hmm" in kinds:
        run("gmm-est", "hmm.h5", "statistics-hmm.h5", tmp_path / "hmm.h5", cwd=folder)
        assert (
            describe(tmp_path / "hmm.h5")["hmm"]["passes"]
            > describe(folder / "hmm.h5")["hmm"]["passes"]
        )
        run("align", "hmm.h5", "features.h5", tmp_path / "words.h5", cwd=folder)
        assert describe(tmp_path / "words.h5")["words"] == 12


@each_version
def test_stored_models_score_audio_as_they_did(folder, tmp_path):
    for name, expected in json.loads((folder / "answers.json").read_text()).items():
        digitkern.load(folder / f"{name}.h5").save(tmp_path / f"{name}.h5")
        for place in (folder, tmp_path):  # saved again, it has the newest format
            recognizer = digitkern.load(place / f"{name}.h5")
            for digit, answer in enumerate(expected):
                [word] = recognizer.recognize(DEMO / f"{digit}_f1_1.flac").words
                assert [word.label, word.score, word.confidence] == pytest.approx(answer, abs=0.01)


def test_an_old_model_takes_new_features(tmp_path):
    settings = describe(FIRST / "model.h5")["features"]
    options = [
        f"--{name.replace('_', '-')}={settings[name]}" for name in ("num_ceps", "delta_order")
    ]
    run("featurize", *options, data_dir(tmp_path / "d", demo_rows()), tmp_path / "f.h5")
    found = result("evaluate", FIRST / "model.h5", tmp_path / "f.h5")
    assert (found["correct"], found["trained_on"]) == (18, 12)


def test_a_version_1_file_gets_the_thresholds_that_it_was_made_with():
    """It stores none. If a default changes, the migration must supply the old value."""
    found = dataclasses.asdict(read_model(FIRST / "model.h5").frontend.thresholds)
    assert found == json.loads((FIRST / "thresholds.json").read_text())


def edited(name, tmp_path):
    return h5py.File(shutil.copy(NEWEST / name, tmp_path / name), "r+")


@pytest.mark.parametrize(
    ("attribute", "change"),
    [
        ("thresholds", None),
        ("thresholds", [1]),
        ("thresholds", {"endpoints": 3}),
        ("thresholds", {"endpoints": {"core": "-21"}}),
        ("thresholds", {"endpoints": {"core": float("nan")}}),
        ("thresholds", {"endpoints": {"keep_all": "no"}}),
        ("thresholds", {"pauses": {"most_pieces": 2.5}}),
        ("thresholds", {"activity": {"unheard_of": 1}}),
        ("hmm", None),
        ("hmm", {"frame_shift": "0.01"}),
        ("hmm", {"frame_shift": 0}),
        ("hmm", {"fluent": None}),
        ("hmm_settings", {"acoustic_scale": 0}),
        ("calibration", {"scale": [1]}),
        ("no_word_rule", {"slope": None}),
    ],
)
def test_a_stored_value_of_the_wrong_type_is_damage(attribute, change, tmp_path):
    with edited("model.h5", tmp_path) as file:
        stored = json.loads(file.attrs[attribute])
        file.attrs[attribute] = json.dumps(stored | change if isinstance(change, dict) else change)
    with pytest.raises(UserError, match=r"model\.h5 is damaged"):
        digitkern.load(tmp_path / "model.h5")


@pytest.mark.parametrize(("name", "group"), [("hmm.h5", "hmm"), ("features.h5", "spans")])
def test_an_array_that_is_absent_short_or_of_another_type_is_damage(name, group, tmp_path):
    with h5py.File(NEWEST / name) as file:
        arrays = {key: dataset[()] for key, dataset in file[group].items() if dataset.size}
    for key, array in arrays.items():
        retyped = array.astype("S8") if array.dtype.kind == "f" else np.ones(array.shape)
        for wrong in (None, retyped, array[..., None] if key == "speakers" else array[1:]):
            with edited(name, tmp_path) as file:
                del file[group][key]
                if wrong is not None:
                    file[group][key] = wrong
            with pytest.raises(UserError, match="is damaged"):
                describe(tmp_path / name)
                pytest.fail(f"{key} was taken as {wrong}")


@pytest.mark.parametrize(
    ("dataset", "place", "value"),
    [
        ("spans/rows", (0, 0), -1),
        ("spans/rows", (0, 1), 0),
        ("spans/rows", (0, 1), 300),
        ("spans/rows", (-1, 0), 10**6),
        ("hmm/states", 0, 0),
        ("hmm/variances", (0, 0), -1),
        ("hmm/means", (0, 0), np.nan),
    ],
)
def test_an_impossible_span_or_hmm_is_damage(dataset, place, value, tmp_path):
    with edited("features.h5", tmp_path) as file:
        file[dataset][place] = value
    assert "features.h5 is damaged" in fails("train-gmm", "features.h5", "g.h5", cwd=tmp_path)
