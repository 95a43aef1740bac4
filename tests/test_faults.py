"""Whatever goes wrong: a clear message, no traceback, and the old output whole."""

import os
import random
import resource
import shutil
import signal
import subprocess
import time

import h5py
import numpy as np
import pytest
from helpers import DEMO, DIGITKERN, data_dir, demo_rows, fails, result, run

from digitkern.base.errors import UserError
from digitkern.store.archives import read_archive
from digitkern.workflows.info import describe


def start(*arguments, **options):
    line = [DIGITKERN, *map(str, arguments)]
    return subprocess.Popen(line, stderr=subprocess.PIPE, text=True, **options)


@pytest.fixture
def old(demo, tmp_path):
    """An earlier output, alone in its folder."""
    (tmp_path / "out").mkdir()
    return shutil.copy(demo / "test.feats.h5", tmp_path / "out/f.h5")


def test_sigkill_at_any_moment_leaves_the_old_or_the_new_file(demo, old):
    before, delay, killed = old.read_bytes(), 0.05, 0
    while True:
        process = start("featurize", "--augment", 8, demo / "train", old)
        time.sleep(delay)
        process.kill()
        process.communicate(timeout=60)  # returns only once the workers have gone too
        if old.read_bytes() != before:
            break
        delay, killed = delay * 1.4, killed + 1
    assert killed
    assert result("info", old)["perturbed_copies"] == 8 * 270


def test_ctrl_c_during_a_solve_exits_without_waiting_for_it(tmp_path):
    rng = random.Random(0)
    rows = [
        (key, path, rng.randrange(2), s)
        for key, path, _, s in demo_rows(range(10), ["m1", "f1", "m2", "f2"])
    ]
    run(
        "featurize",
        "--num-ceps",
        3,
        "--delta-order",
        0,
        data_dir(tmp_path / "d", rows),
        "f.h5",
        cwd=tmp_path,
    )
    run("pool", "--slices", 2, "f.h5", "e.h5", cwd=tmp_path)
    # Random labels at this cost keep libsvm busy up to its cap, where it would print a warning.
    process = start("train-svm", "--cost", 1e9, "e.h5", "m.h5", cwd=tmp_path)
    while process.poll() is None and len(os.listdir(f"/proc/{process.pid}/task")) < 2:
        time.sleep(0.01)
    time.sleep(0.1)
    process.send_signal(signal.SIGINT)
    assert (process.communicate()[1].strip(), process.returncode) == ("Error: interrupted", 130)
    assert not (tmp_path / "m.h5").exists()


@pytest.mark.parametrize("room", [0, 300, 5000, 50_000])
@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("featurize train", "test.feats.h5"),
        ("train-gmm --num-gauss 128 test.feats.h5", "gmm.h5"),
        ("train-svm test.emb.h5", "model.h5"),
    ],
)
def test_a_full_disk(demo, tmp_path, line, name, room):
    output = shutil.copy(demo / name, tmp_path / name)
    message = fails(
        *line.split(),
        output,
        cwd=demo,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert message.endswith(f"cannot write {output}: File too large\n")
    assert output.read_bytes() == (demo / name).read_bytes()
    assert os.listdir(tmp_path) == [name]


def test_a_full_disk_leaves_a_data_directory_whole(small):
    before = {path.name: path.read_bytes() for path in small.iterdir()}
    message = fails(
        "prepare",
        DEMO,
        small,
        "--pattern",
        "{label}_{speaker}_*.flac",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999)),
    )
    assert "cannot write" in message
    assert {path.name: path.read_bytes() for path in small.iterdir()} == before
    assert os.listdir(small.parent) == ["small"]


def test_two_writers_and_a_reader_of_one_path(demo, old):
    opened = read_archive(old)
    writers = [start("featurize", "--augment", n, demo / "train", old) for n in (1, 2)]
    while any(writer.poll() is None for writer in writers):
        assert result("info", old)["utterances"] in (90, 270)
    assert [(writer.communicate(), writer.returncode)[1] for writer in writers] == [0, 0]
    assert result("info", old)["perturbed_copies"] in (270, 540)
    np.testing.assert_array_equal(opened.rows[:], read_archive(demo / "test.feats.h5").rows[:])
    assert os.listdir(old.parent) == ["f.h5"]


@pytest.mark.parametrize(
    "line", ["recognize model.h5 test", "export-feats test.feats.h5 ark,t:-", "info gmm.h5"]
)
def test_a_closed_pipe_ends_quietly(demo, line):
    process = start(*line.split(), stdout=subprocess.PIPE, cwd=demo)
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 1)


def contents(path):
    """Every attribute and dataset. h5py's visitor would also check indexes that no read uses."""

    def read(member):
        if isinstance(member, h5py.Dataset):
            return member[()].tobytes()
        return dict(member.attrs), {name: read(each) for name, each in member.items()}

    with h5py.File(path) as file:
        return read(file)


@pytest.mark.parametrize("name", ["test.feats.h5", "gmm.h5", "test.emb.h5", "model.h5"])
def test_a_flipped_bit_or_a_truncation_is_found(demo, tmp_path, name):
    whole, path, rng = (demo / name).read_bytes(), tmp_path / name, random.Random(0)
    for size in (0, 5, 100, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:size])
        assert "damaged" in fails("info", path)
    noticed = []
    for trial in range(60):
        damaged = bytearray(whole)
        damaged[rng.randrange(8000 if trial % 2 else len(whole))] ^= 1 << rng.randrange(8)
        (path := tmp_path / f"{trial}.h5").write_bytes(damaged)
        try:
            describe(path)
        except UserError:
            noticed.append(path)
        else:  # the bit was in unused space
            assert contents(path) == contents(demo / name)
    assert len(noticed) > 30
    assert str(noticed[0]) in fails("info", noticed[0])


def test_a_newer_format_is_refused(old):
    with h5py.File(old, "r+") as file:
        file.attrs["format_version"] = 99
    assert "newer digitkern" in fails("train-gmm", old, old.with_name("g.h5"))


@pytest.mark.parametrize("trick", ["link", "soft", "storage", "virtual", "huge", "foreign"])
def test_a_file_that_points_elsewhere_or_lies_about_its_size_is_refused(demo, old, trick):
    other = str(demo / "test.feats.h5")
    with h5py.File(old, "w" if trick == "foreign" else "r+") as file:
        shape = file.pop("frames", np.zeros(1)).shape
        if trick in ("link", "soft"):
            file["frames"] = (
                h5py.ExternalLink(other, "frames") if trick == "link" else h5py.SoftLink("/ids")
            )
        elif trick == "storage":
            file.create_dataset("frames", shape, "f4", external=[(other, 0, h5py.h5f.UNLIMITED)])
        elif trick == "virtual":
            layout = h5py.VirtualLayout(shape, "f4")
            layout[:] = h5py.VirtualSource(other, "frames", shape)
            file.create_virtual_dataset("frames", layout)
        else:
            file.create_dataset("frames", (10**11, 39), "f4", chunks=(10, 39))
    expected = {"huge": "more than it stores", "foreign": "not a digitkern file"}.get(
        trick, "self-contained"
    )
    assert expected in fails("info", old)
