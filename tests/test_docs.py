"""The manual's examples run, and its names exist."""

import functools
import importlib
import os
import re
import subprocess
import sys

import numpy as np
from helpers import DIGITKERN, RATE, ROOT, out, save, spoken


def code(page, language):
    return "".join(re.findall(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S))


def test_the_readme(tmp_path):
    console = re.search("```console\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
    lines = console.splitlines()
    (tmp_path / "recordings").symlink_to(ROOT / "examples/demo/recordings")
    printed = subprocess.check_output(
        ["bash", "-ec", "\n".join(line[2:] for line in lines if line.startswith("$"))],
        cwd=tmp_path,
        env={**os.environ, "PATH": f"{os.path.dirname(DIGITKERN)}:{os.environ['PATH']}"},
        stderr=subprocess.STDOUT,
        text=True,
    )
    shown = "".join(f"{line}\n" for line in lines if not line.startswith("$"))
    assert re.sub(r"0\.99\d\d", "sure", printed) == re.sub(r"0\.99\d\d", "sure", shown)


def test_the_tutorial(tmp_path):
    """The microphone is a script that plays what the user would say."""
    script, voices = code("tutorial.md", "bash"), ["m1", "m2", "m3"]
    takes = re.findall(r"\b\d{5}\b", script.partition("; do")[0])
    said = {f"take{digits}.wav": digits for digits in takes} | {"pin.wav": "4711", "live": "0386"}
    for place, (name, digits) in enumerate(said.items()):
        samples = np.pad(spoken(digits, voices[place % 3], pause=0.02)[0], RATE)
        samples += 1e-3 * np.random.default_rng(place).standard_normal(len(samples))
        form = "RAW" if name == "live" else "WAV"
        save(tmp_path / "said" / name, samples.repeat(2), 2 * RATE, format=form, subtype="PCM_16")
    microphone = tmp_path / "said/arecord"
    microphone.write_text(
        '#!/bin/bash\nif [[ ${!#} = *.wav ]]; then cp "said/${!#}" .; else cat said/live; fi\n'
    )
    microphone.chmod(0o755)
    path = f"{microphone.parent}:{os.path.dirname(DIGITKERN)}:{os.environ['PATH']}"
    printed = subprocess.check_output(
        ["bash", "-ec", script],
        input="\n" * len(takes),
        cwd=tmp_path,
        env={**os.environ, "PATH": path},
        text=True,
    )
    assert "Scored 4 sentences" in printed
    assert re.search(r"pin.wav\t4 7 1 1\n[\d.]+\t[\d.]+\t0 3 8 6\n$", printed), printed


def test_a_model_can_be_used_with_h5py_alone(demo):
    printed = subprocess.check_output(
        [sys.executable, "-c", code("formats.md", "python")], cwd=demo, text=True
    )
    assert printed == out("recognize", "model.h5", "test", cwd=demo)


def test_the_functions_for_the_equations_exist():
    text = (ROOT / "docs/methods.md").read_text()
    names = re.findall(r"`((?:numerics|frontend|recognition)\.\w+)\.([\w.]+)`", text)
    assert len(names) > 15
    for module, name in names:
        assert functools.reduce(
            getattr, name.split("."), importlib.import_module(f"digitkern.{module}")
        )


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
