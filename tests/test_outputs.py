"""An output replaces only an earlier output of its own kind."""

import os
import shutil
import subprocess

import pytest
from helpers import DEMO, DIGITKERN, data_dir, demo_rows, fails, out, run

from digitkern.base import outputs
from digitkern.base.errors import UserError
from digitkern.store import hdf

WRITERS = [
    "evaluate --report r.html --csv r.csv --hyp r.hyp --figures figs model.h5 test.emb.h5",
    "recognize --output out.txt model.h5 1.flac",
    "recognize --json --output a model.h5 test.emb.h5",
    "recognize --n-best 2 --output b model.h5 1.flac",
    "recognize --ctm --output c model.h5 1.flac",
    "recognize --shard 1/1 --output part model.h5 test",
    "merge part hyp.txt",
    "export-feats test.feats.h5 ark,scp:f.ark,f.scp",
    "export-feats test.feats.h5 ark,t:t.ark",
    "export-libsvm --precomputed test.emb.h5 svm",
]


@pytest.fixture(scope="module")
def written(demo, tmp_path_factory):
    work = tmp_path_factory.mktemp("written")
    for name in ("model.h5", "gmm.h5", "test.feats.h5", "test.emb.h5"):
        shutil.copy(demo / name, work)
    shutil.copytree(demo / "test", work / "test")
    shutil.copytree(demo / "train", work / "train")
    shutil.copy(DEMO / "1_m1_0.flac", work / "1.flac")
    shutil.copy(demo / "test/text", work / "words.txt")
    shutil.copy(demo / "test/utt2spk", work / "speakers.txt")
    (work / "manifest.csv").write_text("id,speaker,path,label\na,ann,1.flac,1\n")
    (work / "output.txt").write_text("buy milk\n")
    (work / "alias.h5").symlink_to("test.feats.h5")
    for line in WRITERS:
        run(*line.split(), cwd=work)
    return work


@pytest.fixture
def work(written, tmp_path):
    """A copy, whose files have no marks, like those that version 0.1.0 wrote."""
    return shutil.copytree(written, tmp_path / "w", symlinks=True, copy_function=shutil.copy)


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("recognize model.h5 test --output 1.flac", "output 1.flac would replace"),
        ("recognize model.h5 test --output words.txt", "output words.txt would replace"),
        ("recognize model.h5 test --output output.txt", "output output.txt would replace"),
        ("train test 1.flac", "output 1.flac would replace"),
        ("train-gmm test.feats.h5 model.h5", "not known to be a GMM"),
        ("export-libsvm test.emb.h5 gmm.h5", "output gmm.h5 would replace"),
        ("export-feats test.feats.h5 ark:model.h5", "output model.h5 would replace"),
        ("export-feats test.feats.h5 ark,scp:new,train/wav.scp", "wav.scp would replace"),
        ("merge part model.h5", "output model.h5 would replace"),
        ("evaluate model.h5 test --report gmm.h5", "output gmm.h5 would replace"),
        ("evaluate model.h5 test --hyp train/text", "output train/text would replace"),
        ("evaluate model.h5 test.emb.h5 --hyp test/text", "output test/text would replace"),
        ("evaluate model.h5 test --hyp words.txt", "output words.txt would replace"),
        ("evaluate model.h5 test --hyp speakers.txt", "output speakers.txt would replace"),
        ("evaluate model.h5 test --hyp r.csv", "output r.csv would replace"),
        ("crossval test --csv manifest.csv", "output manifest.csv would replace"),
        ("evaluate model.h5 test --csv r --hyp test/../r", "two outputs"),
        ("evaluate model.h5 test --figures r --report r", "two outputs"),
        ("export-feats test.feats.h5 ark,scp:new,./new", "two outputs"),
        ("train-gmm test.feats.h5 alias.h5", "both an input and the output"),
        ("evaluate model.h5 test --hyp test/text", "both an input and the output"),
        ("featurize test train", "not an ordinary file"),
        ("crossval test --hyp new --csv 1.flac/r.csv", "cannot write 1.flac/r.csv"),
        ("crossval test --figures 1.flac", "cannot write 1.flac/"),
    ],
)
def test_nothing_else_is_replaced_and_no_work_is_done(written, line, message):
    before = snapshot(written)
    done = run(*line.split(), cwd=written, status=1)
    assert message in done.stderr and not done.stdout
    assert snapshot(written) == before


def test_merge_does_not_take_its_last_part_for_the_output(demo, work):
    assert "other utterances" in fails("merge", demo / "train.feats.h5", work / "test.feats.h5")


def test_a_rerun_replaces_unmarked_outputs_and_keeps_their_modes(work):
    ours = "r.* figs/* out.txt [abc] part hyp.txt f.* t.ark svm*"
    paths = [path for pattern in ours.split() for path in work.glob(pattern)]
    for path in paths:
        path.chmod(0o640)
        os.utime(path, (0, 0))
    for line in WRITERS:
        run(*line.split(), cwd=work)
    assert len(paths) == 21
    assert all(path.stat().st_mtime and path.stat().st_mode & 0o777 == 0o640 for path in paths)


@pytest.mark.parametrize(
    ("name", "text", "replaced"),
    [
        ("x", "a 1\nb 3\n", True),
        ("x", "a 1\nb 2\n", False),
        ("x.hyp", "a 1\nb 2\n", True),
        ("x.hyp", "c 1\nd 2\n", False),
        ("ref.txt", "a 1\nb 3\n", False),
        ("x", "", True),
    ],
)
def test_unmarked_answers_are_told_from_a_transcript(tmp_path, name, text, replaced):
    (path := tmp_path / name).write_text(text)
    kind = outputs.answers_to(lambda: {"a": "1", "b": "2"})
    if replaced:
        outputs.write_text(path, kind, "new")
    else:
        with pytest.raises(UserError, match=name):
            outputs.write_text(path, kind, "new")
    assert path.read_text() == ("new" if replaced else text)


def test_marked_answers_are_replaced_until_they_are_edited(tmp_path):
    path, kind = tmp_path / "x", outputs.answers_to(dict)
    outputs.write_text(path, kind, "a 1\n")
    if not hasattr(os, "listxattr") or "user.digitkern" not in os.listxattr(path):
        pytest.skip("this file system has no extended attributes")
    outputs.write_text(path, kind, "b 2\n")
    path.write_text("b 2 corrected\n")
    with pytest.raises(UserError, match="would replace"):
        outputs.write_text(path, kind, "c 3\n")


def test_the_library_keeps_the_rule(work):
    with pytest.raises(UserError, match="would replace"), hdf.writing(work / "1.flac", "model"):
        pass


def test_figures_leave_no_stale_one_and_spare_the_users(work):
    (work / "figs/mine.png").write_text("mine")
    (work / "test/utt2spk").unlink()
    run("evaluate", "--figures", "figs", "model.h5", "test", cwd=work)
    assert {path.stem for path in (work / "figs").iterdir()} == {"confusion", "rejection", "mine"}
    shutil.copy(work / "1.flac", work / "figs/confusion.png")
    assert "confusion.png" in fails("evaluate", "--figures", "figs", "model.h5", "test", cwd=work)


def test_a_data_directory_is_replaced_only_if_it_holds_just_tables(small, tmp_path):
    line = "split", small, tmp_path / "a", data_dir(tmp_path / "b", demo_rows())
    (tmp_path / "b/text").chmod(0o600)
    run(*line)
    assert (tmp_path / "b/text").stat().st_mode & 0o777 == 0o600
    (tmp_path / "b/segments").mkdir()
    take = shutil.copy(DEMO / "1_m1_0.flac", tmp_path / "b/segments")
    assert "would be lost (segments)" in fails(*line)
    assert os.path.exists(take)


def test_a_link_stays_a_link(small, work):
    run("featurize", small, work / "alias.h5")
    assert "utterances: 18" in out("info", work / "test.feats.h5")


def test_streams_are_written_into(work):
    (log := work / "log").write_text("earlier\n")
    line = "evaluate --json --hyp /dev/stdout --csv /dev/null --report /dev/null model.h5 test"
    with open(log, "a") as stream:
        subprocess.run([DIGITKERN, *line.split()], cwd=work, stdout=stream, check=True)
    first, summary, answers = log.read_text().split("\n", 2)
    assert (first, summary[0], answers) == ("earlier", "{", (work / "r.hyp").read_text())
    piped = out("featurize", "test", "-", cwd=work, text=False)
    assert piped == out("featurize", "test", "/dev/stdout", cwd=work, text=False)
    (work / "piped.h5").write_bytes(piped)
    assert "utterances: 90" in out("info", work / "piped.h5")
    text = out("export-libsvm", "--precomputed", "test.emb.h5", "-", cwd=work)
    assert text == (work / "svm").read_text() and not list(work.glob("-*"))
