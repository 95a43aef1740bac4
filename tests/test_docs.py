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


def test_the_tutorial(tmp_path):
    for take, speaker in enumerate(["m1", "m2", "m3", "m4", "m6", "m7"], 1):
        save(tmp_path / f"take{take}.wav", spoken(range(10), speaker, pause=0.5)[0])
    save(tmp_path / "pin.wav", np.pad(spoken([4, 7, 1, 1], "m2")[0], RATE))
    environment = {**os.environ, "PATH": f"{os.path.dirname(DIGITKERN)}:{os.environ['PATH']}"}
    printed = subprocess.check_output(
        ["bash", "-ec", code("tutorial.md", "bash")], cwd=tmp_path, env=environment, text=True
    )
    assert "Scored 10 sentences" in printed
    assert printed.endswith("pin.wav\t4 7 1 1\n")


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
