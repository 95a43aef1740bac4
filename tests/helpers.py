"""Running the installed command, and making small inputs for it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

ROOT = Path(__file__).resolve().parent.parent
DEMO = ROOT / "examples/demo/recordings"
DIGITKERN = str(Path(sys.executable).with_name("digitkern"))
RATE = 8000


def run(*arguments, status=0, **options):
    """Runs digitkern, which must exit with `status` and never show a traceback."""
    options.setdefault("text", not isinstance(options.get("input"), bytes))
    done = subprocess.run(
        [DIGITKERN, *map(str, arguments)], capture_output=True, timeout=300, **options
    )
    assert "Traceback" not in str(done.stderr), done.stderr
    assert done.returncode == status, done.stderr
    return done


def out(*arguments, **options):
    return run(*arguments, **options).stdout


def result(*arguments, **options):
    return json.loads(out(*arguments, "--json", **options))


def fails(*arguments, status=1, **options):
    """The message of a command that must fail."""
    return run(*arguments, status=status, **options).stderr


def recipe(script, *arguments, status=0, **environment):
    path = f"{Path(DIGITKERN).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [ROOT / "examples" / script, *map(str, arguments)],
        capture_output=True,
        text=True,
        env={**os.environ, "PATH": path, **environment},
    )
    assert done.returncode == status, done.stderr
    return done


def program(name):
    """Another project's program, which the test uses as an oracle."""
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH")


def table(text):
    return {line.split()[0]: " ".join(line.split()[1:]) for line in text.splitlines()}


def word(label=3, speaker="m1", take=0):
    return soundfile.read(DEMO / f"{label}_{speaker}_{take}.flac")[0]


def trimmed(samples):
    loud = np.flatnonzero(np.abs(samples) > 0.003)
    return samples[loud[0] : loud[-1]]


def spoken(labels, speaker="m1", pause=0.4):
    """A string of words in faint noise, and the time at the middle of each."""
    parts, middles = [np.zeros(int(pause * RATE))], []
    for label in labels:
        parts.append(trimmed(word(label, speaker)))
        middles.append((sum(map(len, parts)) - len(parts[-1]) / 2) / RATE)
        parts.append(parts[0])
    samples = np.concatenate(parts)
    return samples + 1e-3 * np.random.default_rng(0).standard_normal(len(samples)), middles


def save(path, samples, rate=RATE, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **options)
    return path


def data_dir(folder, rows):
    """From (id, source, label, speaker) rows."""
    folder.mkdir(parents=True, exist_ok=True)
    for column, name in enumerate(("wav.scp", "text", "utt2spk"), 1):
        (folder / name).write_text("".join(f"{row[0]} {row[column]}\n" for row in rows), "utf-8")
    return folder


def demo_rows(labels=range(3), speakers=("m1", "f1"), takes=range(3)):
    return [
        (f"{speaker}-{label}-{take}", DEMO / f"{label}_{speaker}_{take}.flac", label, speaker)
        for speaker in speakers
        for label in labels
        for take in takes
    ]
