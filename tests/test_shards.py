import os

import h5py
import numpy as np
import pytest
from helpers import DEMO, data_dir, demo_rows, fails, out, recipe, result, run


@pytest.fixture(scope="module")
def parts(demo, tmp_path_factory):
    work = tmp_path_factory.mktemp("shards")
    for job in (1, 2, 3):
        run("featurize", "--augment", 1, "--shard", f"{job}/3", demo / "train", work / f"f{job}.h5")
    return [work / f"f{job}.h5" for job in (3, 1, 2)]


def test_shards_merge_into_the_unsharded_archives(demo, parts, tmp_path):
    run("merge", *parts, tmp_path / "f.h5")
    assert (tmp_path / "f.h5").read_bytes() == (demo / "train.feats.h5").read_bytes()
    for job in (1, 2):
        run("fisher-embed", "--shard", f"{job}/2", demo / "gmm.h5", *parts, tmp_path / f"e{job}.h5")
    run("merge", "e2.h5", "e1.h5", "e.h5", cwd=tmp_path)
    assert (tmp_path / "e.h5").read_bytes() == (demo / "train.emb.h5").read_bytes()
    run("train-svm", "e2.h5", "e1.h5", "m.h5", cwd=tmp_path)
    assert (tmp_path / "m.h5").read_bytes() == (demo / "model.h5").read_bytes()


@pytest.mark.parametrize("options", [["--max-frames", 5000], ["--per-class", "--num-gauss", 2]])
def test_sharded_statistics_give_the_unsharded_gmm(demo, parts, tmp_path, options):
    run("train-gmm", *options, "--num-iters", 1, demo / "train.feats.h5", tmp_path / "whole.h5")
    run("train-gmm", *options, "--num-iters", 0, *parts, tmp_path / "0.h5")
    for part in parts:
        run("gmm-acc-stats", "0.h5", part, part.name, cwd=tmp_path)
    run("gmm-est", "0.h5", *(part.name for part in parts), "1.h5", cwd=tmp_path)
    with h5py.File(tmp_path / "whole.h5") as whole, h5py.File(tmp_path / "1.h5") as sharded:
        for name in ("gmm/weights", "gmm/means", "gmm/variances"):
            np.testing.assert_allclose(sharded[name], whole[name], rtol=1e-3, atol=1e-4)
    assert "missing shard 2/3" in fails("gmm-est", "0.h5", "f1.h5", "f3.h5", "2.h5", cwd=tmp_path)
    assert "GMMs differ" in fails(
        "gmm-est", "1.h5", "f1.h5", "f2.h5", "f3.h5", "2.h5", cwd=tmp_path
    )


def test_a_missing_repeated_or_foreign_shard_is_refused_by_name(demo, parts, tmp_path):
    output, foreign = tmp_path / "g.h5", tmp_path / "foreign.h5"
    run("featurize", "--augment", 1, "--shard", "2/3", demo / "test", foreign)
    assert "missing shard 2/3" in fails("train-gmm", *parts[:2], output)
    assert "missing shard 1/3, 2/3" in fails("train-gmm", parts[0], output)
    assert "shard 3/3 is given twice" in fails("train-gmm", *parts, parts[0], output)
    assert f"{foreign} does not belong" in fails("train-gmm", *parts[:2], foreign, output)
    assert "is in both" in fails(
        "train-gmm", demo / "test.feats.h5", demo / "test.feats.h5", output
    )
    assert not output.exists()


def test_there_may_be_more_shards_than_recordings(tmp_path):
    folder = data_dir(tmp_path / "d", [("a", DEMO / "1_m1_0.flac", 1, "s")])
    for job in (1, 2):
        run("featurize", "--shard", f"{job}/2", folder, f"{job}.h5", cwd=tmp_path)
    run("merge", "1.h5", "2.h5", "f.h5", cwd=tmp_path)
    assert result("info", tmp_path / "f.h5")["utterances"] == 1


@pytest.mark.parametrize(
    ("source", "options"),
    [("test", ["--json"]), ("test.feats.h5", []), ("test", ["--confidence", "--adapt"])],
)
def test_sharded_answers_merge(demo, model, tmp_path, options, source):
    for job in (1, 2):
        run(
            "recognize",
            *options,
            "--shard",
            f"{job}/2",
            "--output",
            job,
            model,
            demo / source,
            cwd=tmp_path,
        )
    run("merge", 2, 1, "all", cwd=tmp_path)
    assert (tmp_path / "all").read_text() == out("recognize", *options, model, demo / source)
    assert "missing shard 1/2" in fails("merge", 2, "all", cwd=tmp_path)


def test_the_cluster_recipe_redoes_only_what_is_missing(demo, tmp_path):
    late = tmp_path / "late.flac"
    train = data_dir(tmp_path / "train", [*demo_rows(range(10)), ("z", late, 3, "m2")])
    launcher = tmp_path / "launch"  # the least that follows Kaldi's convention
    launcher.write_text(
        '#!/bin/bash\nfor j in $(seq "${1#JOB=1:}"); do\n'
        'a=("${@//JOB/$j}"); "${a[@]:2}" 2>"${a[1]}" || exit; done\n'
    )
    launcher.chmod(0o755)
    arguments, settings = (
        ("cluster/run.sh", train, demo / "test", tmp_path / "w"),
        {"nj": "2", "passes": "2"},
    )
    assert "A job failed" in recipe(*arguments, status=1, **settings).stderr
    first = os.stat(tmp_path / "w/feats.1.h5")
    late.write_bytes((DEMO / "3_m2_0.flac").read_bytes())
    done = recipe(*arguments, cmd=str(launcher), **settings)
    assert "featurize: job(s) 2\n" in done.stderr
    assert os.stat(tmp_path / "w/feats.1.h5").st_mtime_ns == first.st_mtime_ns
    run("train", "--num-iters", 2, train, tmp_path / "m.h5")
    assert (tmp_path / "w/hyp.txt").read_text() == out(
        "recognize", tmp_path / "m.h5", demo / "test"
    )
    assert "other data or settings" in recipe(*arguments, status=1, nj="3").stderr
