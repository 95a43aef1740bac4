"""The Python API, as a guest in someone else's program."""

import io
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import DEMO, RATE, ROOT, data_dir, demo_rows, out, save, spoken, table, word

import digitkern
from digitkern import BadRecording, SettingError, UserError

SEVEN = DEMO / "7_m1_0.flac"


@pytest.fixture(scope="module")
def recognizer(demo):
    return digitkern.load(demo / "model.h5")


def python(code, cwd=None):
    """In a fresh interpreter, whose BLAS has more than one thread."""
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "2", "OMP_NUM_THREADS": "2"}
    line = [sys.executable, "-c", code]
    done = subprocess.run(line, cwd=cwd, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_importing_is_light_and_the_package_is_typed():
    assert python("import sys, digitkern; print('numpy' in sys.modules)") == "False\n"
    assert Path(digitkern.__file__).with_name("py.typed").exists()
    assert all(getattr(digitkern, name) for name in digitkern.__all__)


def test_the_examples_run_and_leave_the_host_as_it_was(tmp_path):
    pytest.importorskip("sklearn")
    rows = demo_rows((0, 1, 4, 7), ("m1", "m2", "f1"))
    data_dir(tmp_path / "data/train", rows)
    (tmp_path / "recordings").mkdir()
    for row in rows:
        shutil.copy(row[1], tmp_path / "recordings")
    save(tmp_path / "seven.wav", word(7))
    save(tmp_path / "pin.wav", spoken([4, 7, 1, 1])[0])
    save(tmp_path / "calls/a.wav", spoken([0, 0, 7, 1])[0])
    examples = "".join(re.findall("```python\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.S))
    before = """
import os, signal, sys, threading, warnings, numpy, sklearn.linear_model, threadpoolctl
libraries = threadpoolctl.ThreadpoolController()
def host():
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    return (handlers, signal.pthread_sigmask(signal.SIG_BLOCK, []), libraries.info(), sys.stdout,
            sys.stderr, os.fstat(2).st_ino, threading.enumerate(), dict(os.environ),
            numpy.geterr(), numpy.random.get_state()[1].tolist())
found, os.fork = host(), None
"""
    lines = python(f"{before}{examples}assert host() == found, (host(), found)", tmp_path)
    words = [line.split() for line in lines.splitlines()]
    assert [each[0] for each in words[:5]] == list("74711")
    assert words[5] == ["calls/a.wav", "0", *"0071"]
    assert words[6][2:] == list("4711")
    assert lines.splitlines()[7:] == ["7", "missing.wav: cannot open it: No such file or directory"]


def test_the_answers_are_the_commands(recognizer, demo):
    printed = table(out("recognize", "--confidence", "model.h5", "test", cwd=demo))
    answers = recognizer.recognize_all(demo / "test")
    assert {a.id: f"{a.text} {a.confidence:.4f}" for a in answers} == printed


def test_samples_in_any_form_are_as_the_file(recognizer):
    whole, expected = soundfile.read(SEVEN, dtype="int16")[0], recognizer.recognize(SEVEN)
    stereo = np.column_stack([whole, whole])
    forms = [whole, whole / 32768, whole.astype("f4"), whole.astype("i4") << 16, whole.tolist()]
    for answer in recognizer.recognize_all([*forms, stereo, stereo.T, SEVEN], np.int64(RATE)):
        assert answer.text == expected.text == "7"
        assert answer.words[0].score == pytest.approx(expected.words[0].score, abs=1e-3)
    assert np.allclose(recognizer.embed([whole], RATE), recognizer.embed(SEVEN), atol=1e-4)


def test_each_channel_of_samples(recognizer):
    sides = np.array([np.pad(word(3), (0, RATE))[:RATE], np.zeros(RATE)])
    answers = recognizer.recognize_all([sides, SEVEN, np.zeros(RATE)], RATE, channel="all")
    assert [(a.channel, a.text, bool(a.error)) for a in answers] == [
        (0, "3", False),
        (1, "<unk>", False),
        (0, "7", False),
        (0, "", True),
    ]
    assert recognizer.using(channel="all").recognize(sides, RATE, channel=0).text == "3"


def test_choices_are_read_once(recognizer):
    pins, said = recognizer.using(choices=(each for each in ["0071"])), spoken([0, 0, 7, 1])[0]
    assert [pins.recognize(said, RATE, n_best=n).text for n in (1, 2)] == ["0 0 7 1"] * 2


def test_threads_may_share_a_recognizer(model):
    recognizer, files = digitkern.load(model), sorted(DEMO.glob("*_m3_*"))
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(recognizer.recognize, files))
    assert together == list(map(recognizer.recognize, files))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda r: digitkern.load("missing.h5"), UserError, "missing.h5"),
        (lambda r: digitkern.load(SEVEN), UserError, "7_m1_0"),
        (lambda r: digitkern.load(None), SettingError, "expected a path"),
        (lambda r: digitkern.train("missing"), UserError, "missing"),
        (lambda r: digitkern.train([1]), SettingError, "expected a path"),
        (lambda r: digitkern.train("d", num_gaus=2), SettingError, "num_gaus"),
        (lambda r: digitkern.train("d", num_gauss="2"), SettingError, "--num-gauss"),
        (lambda r: digitkern.train("d", channel="all"), SettingError, "whole number"),
        (lambda r: digitkern.train("d", seed=None), SettingError, "seed"),
        (lambda r: r.save(3), SettingError, "expected a path"),
        (lambda r: r.save(SEVEN / "model.h5"), UserError, "cannot write"),
        (lambda r: r.recognize("missing.wav"), BadRecording, "missing.wav: cannot open"),
        (lambda r: r.recognize(word()), SettingError, "need their rate"),
        (lambda r: r.recognize(word(), "8000"), SettingError, "rate must be"),
        (lambda r: r.recognize(word(), 8), SettingError, "rate must be"),
        (lambda r: r.recognize(None, RATE), BadRecording, "integers or floats"),
        (lambda r: r.recognize([], RATE), BadRecording, "no samples"),
        (lambda r: r.recognize(word() * np.nan, RATE), BadRecording, "NaN"),
        (lambda r: r.recognize(b"RIFF", RATE), SettingError, "frombuffer"),
        (lambda r: r.recognize(io.BytesIO()), SettingError, "give a path"),
        (lambda r: r.recognize(SEVEN, channel="all"), SettingError, "recognize_all"),
        (lambda r: r.recognize_all(word(), RATE), SettingError, "in a list"),
        (lambda r: r.recognize_all(7), SettingError, "list of files"),
        (lambda r: r.recognize_all("missing"), UserError, "missing: No such file"),
        (lambda r: r.embed(["missing.wav"]), BadRecording, "missing.wav"),
        (lambda r: r.using(nbest=2), SettingError, "no option 'nbest'"),
        (lambda r: r.using(n_best="2"), SettingError, "--n-best"),
        (lambda r: r.using(reject="no"), SettingError, "True or False"),
        (lambda r: r.using(allow_pipes="no"), SettingError, "True or False"),
        (lambda r: r.using(reject_threshold="1"), SettingError, "a number"),
        (lambda r: r.using(channel="left"), SettingError, "whole number"),
        (lambda r: r.using(nj=0), SettingError, "nj"),
        (lambda r: r.using(choices="missing.txt"), UserError, "missing.txt"),
        (lambda r: r.using(choices=[71, 4071]), SettingError, "leading zeros"),
        (lambda r: r.using(choices=4071), SettingError, "some strings"),
        (lambda r: r.using(choices=[]), UserError, "no choices"),
        (lambda r: r.using(choices=iter(lambda: "1", "")), UserError, "limit"),
        (lambda r: r.stream(None), SettingError, "rate"),
        (lambda r: r.stream(RATE, channel=1), SettingError, "channel"),
        (lambda r: r.stream(RATE, end_pause=0), SettingError, "end_pause"),
        (lambda r: r.stream(RATE, adapt=True), SettingError, "cannot adapt"),
        (lambda r: r.stream(RATE).feed(np.ones((80, 2))), BadRecording, "shape"),
        (lambda r: r.stream(RATE).feed([np.inf]), BadRecording, "infinite"),
    ],
)
def test_a_wrong_call_raises_our_own_error(recognizer, call, error, message, capfd):
    with pytest.raises(error, match=message):
        call(recognizer)
    assert capfd.readouterr() == ("", "")
