import os
import pty
import subprocess
import sys

import pytest
from helpers import DIGITKERN, ROOT, fails, out, result, run

from digitkern.cli import COMMANDS


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_with_an_example(name):
    assert f"digitkern {name} " in out(name, "--help").partition("Example")[2]


def test_the_command_reference_is_current():
    made = subprocess.run(
        [sys.executable, ROOT / "tools/make_reference.py"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert made.stdout == (ROOT / "docs/commands.md").read_text(), "see docs/development.md"


@pytest.mark.parametrize(
    ("line", "absent"),
    [
        ("--help", "numpy"),
        ("train --help", "numpy"),
        ("recognize model.h5 test", "scipy libsvm av matplotlib tqdm"),
    ],
)
def test_commands_import_only_what_they_need(demo, line, absent):
    log = run(*line.split(), cwd=demo, env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}).stderr
    imported = {entry.rpartition("|")[2].strip() for entry in log.splitlines()}
    assert "click" in imported
    assert not imported & set(absent.split())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("recognise", "Did you mean 'recognize'"),
        ("featurize d f.h5 --frame-shift 0", "--frame-shift"),
        ("featurize d f.h5 --num-ceps 40", "--num-mel-bins"),
        ("featurize d f.h5 --shard 0/2", "J/N"),
        ("train-svm e.h5 m.h5 --cost nan", "--cost"),
        ("train d", "MODEL"),
        ("train d m.h5 --dither 1", "give --dither=0"),
        ("train d m.h5 --augment 0 --noise-dir n", "--augment"),
        ("crossval d --augment 0 --noise-dir n", "--augment"),
    ],
)
def test_a_wrong_call_exits_2(line, message):
    assert message in fails(*line.split(), status=2)


def test_a_kaldi_config_works_and_the_command_line_wins(small, tmp_path):
    config = "\ufeff# hires\r\n--use-energy=true  # c0\r\n  --num_ceps=20\r\n"
    config += "--dither=0\r\n--allow-upsample\r\n--raw-energy=false\r\n--htk-compat=true\r\n"
    config += "--sample-frequency=16000.0\r\n--high-freq=-400"
    (tmp_path / "mfcc.conf").write_text(config, "utf-8")
    run(
        "featurize",
        "--num_ceps=12",
        "--endpoint=false",
        "--htk-compat=false",
        "--allow_downsample=true",
        "--config=mfcc.conf",
        small,
        "f.h5",
        cwd=tmp_path,
    )
    stored = result("info", tmp_path / "f.h5")["features"]
    expected = {
        "use_energy": True,
        "num_ceps": 12,
        "sample_frequency": 16000,
        "high_freq": -400,
        "endpoint": False,
    }
    assert stored.items() >= expected.items()


@pytest.mark.parametrize(
    "line",
    [
        "--dither=1",
        "--snip-edges=false",
        "--allow-upsample=false",
        "--frame-rate=1",
        "--num-ceps=many",
        "--num-ceps",
        "--low-freq=1,5",
        "--allow-pipes",
    ],
)
def test_a_bad_config_line_is_refused_by_name(line, small, tmp_path):
    (tmp_path / "c").write_text(f"--frame-shift=10\n{line}\n")
    message = fails("featurize", "--config", "c", small, "f.h5", cwd=tmp_path, status=2)
    assert "c:2:" in message and line.partition("=")[0] in message


def test_progress_shows_on_a_terminal_only(small, tmp_path):
    assert "%|" not in run("featurize", small, tmp_path / "f.h5").stderr
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TQDM_NCOLS": "80", "TQDM_NROWS": "24"}
    subprocess.run(
        [DIGITKERN, "featurize", small, tmp_path / "f.h5"],
        stderr=theirs,
        env=environment,
        check=True,
    )
    assert b"featurize:   0%|" in os.read(ours, 1000)


@pytest.mark.parametrize(
    ("words", "expected"),
    [("digitkern fish", "fisher-embed"), ("digitkern train --num-g", "--num-gauss")],
)
def test_bash_completes_commands_and_options(words, expected):
    script = f"""eval "$(digitkern completion bash)"
        COMP_WORDS=({words}); COMP_CWORD={words.count(" ")}
        _digitkern_completion digitkern; echo "${{COMPREPLY[@]}}" """
    path = f"{os.path.dirname(DIGITKERN)}:{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-c", script], capture_output=True, text=True, env={"PATH": path}
    )
    assert done.stdout.split() == [expected]


@pytest.mark.parametrize("off", ["--json=false", "--no-json", "--json --json=0"])
def test_the_command_line_turns_off_a_flag_that_a_config_set(off, demo, tmp_path):
    (tmp_path / "c").write_text("--json=true\n", "utf-16")
    line = ["recognize", "--config", tmp_path / "c", "model.h5", "test.emb.h5"]
    assert out(*line, cwd=demo).startswith("{")
    assert not out(*line, *off.split(), cwd=demo).startswith("{")
