"""Against Kaldi's and LIBSVM's own programs."""

import subprocess

import h5py
import numpy as np
import pytest
from helpers import DEMO, fails, out, program, result, run, table


def call(name, *arguments, cwd):
    return subprocess.run(
        [program(name), *arguments], cwd=cwd, capture_output=True, text=True, check=True
    ).stdout


def frames(path):
    with h5py.File(path) as file:
        return file["frames"][()]


def numbers(text_archive):
    rows = [line.rstrip(" ]").split() for line in text_archive.splitlines() if "[" not in line]
    return np.array(rows, float)


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("ark:a", "ark:a"),
        ("ark,t:a", "ark:a"),
        ("ark,scp:a,s", "scp:s"),
        ("ark,t,scp:a,s", "scp:s"),
    ],
)
def test_we_and_kaldi_read_what_we_write(demo, tmp_path, written, read):
    ours = frames(demo / "test.feats.h5")
    run("export-feats", demo / "test.feats.h5", written, cwd=tmp_path)
    run("import-feats", read, demo / "test", "back.h5", cwd=tmp_path)
    np.testing.assert_array_equal(frames(tmp_path / "back.h5"), ours)
    np.testing.assert_allclose(
        numbers(call("copy-feats", read, "ark,t:-", cwd=tmp_path)), ours, rtol=1e-5
    )


@pytest.mark.parametrize("method", [2, 3, 5])  # CM, CM2 and CM3
def test_we_read_compressed_matrices_as_kaldi_does(demo, tmp_path, method):
    run("export-feats", demo / "test.feats.h5", "ark:a", cwd=tmp_path)
    call(
        "copy-feats",
        "--compress=true",
        f"--compression-method={method}",
        "ark:a",
        "ark,scp:c,s",
        cwd=tmp_path,
    )
    run("import-feats", "scp:s", demo / "test", "back.h5", cwd=tmp_path)
    theirs = numbers(call("copy-feats", "scp:s", "ark,t:-", cwd=tmp_path))
    np.testing.assert_allclose(frames(tmp_path / "back.h5"), theirs, atol=1e-4)


def test_imported_features_train_a_model_that_refuses_audio(demo, tmp_path):
    matrices = out("export-feats", demo / "test.feats.h5", "ark:-", text=False)
    run("import-feats", "ark:-", demo / "test", "f.h5", input=matrices, cwd=tmp_path)
    for line in ("train-gmm f.h5 g.h5", "fisher-embed g.h5 f.h5 e.h5", "train-svm e.h5 m.h5"):
        run(*line.split(), cwd=tmp_path)
    assert result("evaluate", "m.h5", "f.h5", cwd=tmp_path)["correct"] == 90
    assert "imported features" in fails("recognize", "m.h5", DEMO / "1_m1_0.flac", cwd=tmp_path)
    assert b"is missing from" in fails(
        "import-feats", "ark:-", demo / "train", "f.h5", input=matrices, cwd=tmp_path
    )


def test_a_command_in_an_scp_is_never_run(demo, tmp_path):
    (tmp_path / "s").write_text("a touch ran |\n")
    assert "s:1: commands" in fails("import-feats", "scp:s", demo / "test", "f.h5", cwd=tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("kernel", "flags", "kind"), [("linear", [], "0"), ("lp", ["--precomputed"], "4")]
)
def test_svm_train_on_our_export_gives_our_answers(demo, tmp_path, kernel, flags, kind):
    for part in ("train", "test"):
        run("pool", "--slices", 2, demo / f"{part}.feats.h5", f"{part}.h5", cwd=tmp_path)
        run(
            "export-libsvm",
            "--train",
            "train.h5",
            "--kernel",
            kernel,
            *flags,
            f"{part}.h5",
            part,
            cwd=tmp_path,
        )
    call("svm-train", "-t", kind, "-c", "3", "train", "libsvm.model", cwd=tmp_path)
    call("svm-predict", "test", "libsvm.model", "predicted", cwd=tmp_path)
    run(
        "train-svm",
        "--multiclass",
        "ovo",
        "--kernel",
        kernel,
        "--cost",
        3,
        "train.h5",
        "m.h5",
        cwd=tmp_path,
    )
    names = table((tmp_path / "test.labels").read_text())
    ids, predicted = ((tmp_path / name).read_text().split() for name in ("test.ids", "predicted"))
    ours = table(out("recognize", "m.h5", "test.h5", cwd=tmp_path))
    assert (
        sum(ours[key] != names[number] for key, number in zip(ids, predicted, strict=True)) <= 1
    )  # a tied vote
