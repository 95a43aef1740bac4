"""Against Kaldi's and LIBSVM's own programs."""

import subprocess

import h5py
import numpy as np
import pytest
from helpers import DEMO, data_dir, fails, out, program, result, run, table

from digitkern.base.errors import UserError
from digitkern.corpus import npy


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
        ("scp,ark:s,a", "scp,p:s"),
        ("scp,ark:s,a", "ark,bg,p:a"),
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


@pytest.mark.parametrize(("strict", "permissive"), [("ark:a", "ark,p:a"), ("scp:s", "p,scp:s")])
def test_only_the_flag_p_passes_over_damage(demo, tmp_path, strict, permissive):
    run("export-feats", demo / "test.feats.h5", "scp,ark:s,a", cwd=tmp_path)
    (tmp_path / "a").write_bytes((tmp_path / "a").read_bytes()[:-9])
    assert "truncated" in fails("import-feats", strict, demo / "test", "f.h5", cwd=tmp_path)
    done = run("import-feats", permissive, demo / "test", "f.h5", cwd=tmp_path)
    assert "truncated" in done.stderr and "89 utterances" in done.stderr


@pytest.mark.parametrize("source", ["f.npz", "npy"])
def test_numpy_matrices_are_found_by_id_or_by_the_recordings_name(tmp_path, source):
    folder = data_dir(tmp_path / "d", [("a", "x.wav", 1, "s"), ("b", "wav/y.wav", 2, "s")])
    a, b = np.arange(6.0).reshape(2, 3), np.arange(12, dtype=">i2").reshape(3, 4).T
    np.savez_compressed(tmp_path / "f.npz", a=a[None], y=b)
    (tmp_path / "npy").mkdir()
    np.save(tmp_path / "npy/a.npy", a)
    np.save(tmp_path / "npy/y.npy", b)
    run("import-feats", source, folder, "f.h5", cwd=tmp_path)
    np.testing.assert_array_equal(frames(tmp_path / "f.h5"), np.vstack([a, b]))


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([[{}]]), "holds object values"),
        (np.ones(5), "has the shape"),
        (np.ones((2, 3, 4)), "has the shape"),
        (np.full((2, 2), 1e300), "NaN or infinity"),
    ],
)
def test_what_is_no_matrix_of_numbers_is_refused(tmp_path, array, message):
    np.savez(tmp_path / "f.npz", a=array)
    with pytest.raises(UserError, match=f"f.npz: a .*{message}"):
        list(npy.read_matrices(tmp_path / "f.npz"))


@pytest.mark.parametrize("source", ["gone.npz", "ark:gone.ark"])
def test_a_missing_source_is_named(small, tmp_path, source):
    assert "cannot read gone." in fails("import-feats", source, small, "f.h5", cwd=tmp_path)


def test_a_cut_numpy_file_is_refused(tmp_path):
    np.savez(tmp_path / "f.npz", a=np.ones((3, 3)))
    np.save(tmp_path / "f.npy", np.ones((3, 3)))
    for path in tmp_path.iterdir():
        whole = path.read_bytes()
        for size in range(len(whole)):
            path.write_bytes(whole[:size])
            with pytest.raises(UserError, match="damaged"):
                list(npy.read_matrices(path))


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
