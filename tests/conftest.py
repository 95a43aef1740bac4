import os
from pathlib import Path

import pytest
from helpers import DEMO, data_dir, demo_rows, run


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The synthetic corpus taken through the five stages. Tests must not change these files."""
    work = tmp_path_factory.mktemp("demo")
    for line in (
        ["prepare", DEMO, "all", "--pattern", "{label}_{speaker}_{take}.flac"],
        "split --test-speakers f2,m3,m7 all train test",
        "featurize --augment 1 train train.feats.h5",
        "featurize test test.feats.h5",
        "train-gmm train.feats.h5 gmm.h5",
        "fisher-embed gmm.h5 train.feats.h5 train.emb.h5",
        "fisher-embed gmm.h5 test.feats.h5 test.emb.h5",
        "train-svm train.emb.h5 model.h5",
    ):
        run(*(line.split() if isinstance(line, str) else line), cwd=work)
    return work


@pytest.fixture
def model(demo):
    return demo / "model.h5"


@pytest.fixture
def small(tmp_path):
    """Three labels, two speakers, three takes."""
    return data_dir(tmp_path / "small", demo_rows())


@pytest.fixture(scope="session")
def corpora():
    if not os.environ.get("DIGITKERN_CORPORA"):
        pytest.skip("DIGITKERN_CORPORA is unset, so there are no real recordings")
    return Path(os.environ["DIGITKERN_CORPORA"]).resolve()


@pytest.fixture(scope="session")
def fsdd(corpora, tmp_path_factory):
    """FSDD, its official split, and a model at the defaults."""
    work = tmp_path_factory.mktemp("fsdd")
    run(
        "prepare",
        corpora / "fsdd/recordings",
        work / "all",
        "--pattern",
        "{label}_{speaker}_{take}.wav",
    )
    run("split", "--test-ids", "_[0-4]$", "all", "train", "test", cwd=work)
    run("train", "train", "model.h5", cwd=work)
    return work
