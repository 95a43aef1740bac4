"""Whisper's encoder and its input, against what tools/make_encoder_reference.py got from
transformers, and the ways in which its weights are found."""

import hashlib
import http.server
import os
import pty
import socket
import subprocess
import sys
import termios
import threading
import tracemalloc

import numpy as np
import pytest
import threadpoolctl
from helpers import ROOT
from numpy._core._multiarray_umath import __cpu_features__
from safetensors.numpy import save, save_file
from scipy.special import erf

from digitkern.base.errors import UserError
from digitkern.base.parallel import in_processes, in_threads
from digitkern.base.settings import FeatureSettings
from digitkern.corpus.weights import RELEASES, fetch_encoder
from digitkern.frontend.log_mel import PEAK, filterbank, log_mel
from digitkern.frontend.spectrum import power_spectrum
from digitkern.numerics import whisper
from digitkern.numerics.whisper import Encoder, array_shapes, encode

REFERENCE = dict(np.load(ROOT / "tests/fixtures/whisper.npz"))


@pytest.fixture(scope="module")
def tiny():
    return fetch_encoder("whisper-tiny")


@pytest.fixture(autouse=True)
def one_blas_thread():
    with threadpoolctl.threadpool_limits(1):
        yield


def random_arrays(width=64):
    random = np.random.default_rng(0)
    return {
        name: random.normal(0, 0.1, shape).astype(np.float32)
        for name, shape in array_shapes(width).items()
    }


def random_inputs(*lengths):
    random = np.random.default_rng(1)
    return [random.uniform(-1, 1, (length, 80)).astype(np.float32) for length in lengths]


@pytest.mark.parametrize("length", [1, 2, 23, 40, 1000])
def test_frames_match_transformers(tiny, length):
    [frames] = encode(tiny, [np.resize(REFERENCE["log_mel_8000"], (length, 80))])
    assert frames.shape == ((length + 1) // 2, tiny.width) and frames.dtype == np.float32
    chosen = frames[REFERENCE[f"chosen_{length}"]]
    np.testing.assert_allclose(chosen, REFERENCE[f"frames_{length}"], atol=5e-4)


def test_gelu_matches_its_definition_at_every_size():
    sizes = np.concatenate([np.linspace(0, 12, 40_000), np.geomspace(12, 1e4, 100)])
    x = np.concatenate([sizes, -sizes]).astype(np.float32)[:, None]
    identity = whisper.Linear(np.ones((1, 1), np.float32), np.zeros(1, np.float32))
    exact = x * (1 + erf(x.astype(float) / np.sqrt(2))) / 2
    np.testing.assert_allclose(whisper._linear_gelu(x, identity), exact, atol=4e-6, rtol=0)


def test_every_finite_float16_is_widened_exactly():
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    halves = halves[np.isfinite(halves)]
    out = np.empty(len(halves), np.float32)
    whisper._widen(halves, out)
    assert out.tobytes() == halves.astype(np.float32).tobytes()


def test_frames_do_not_depend_on_the_batch(tiny):
    inputs = random_inputs(61, 1, 24, 0, 300, 2, 47, 1100, 25, 3, 72)
    alone = [encode(tiny, [one])[0] for one in inputs]
    assert [len(frames) for frames in alone] == [(len(one) + 1) // 2 for one in inputs]
    for order in (slice(None), slice(None, None, -1)):
        for together, expected in zip(encode(tiny, inputs[order]), alone[order], strict=True):
            np.testing.assert_array_equal(together, expected)
    with threadpoolctl.threadpool_limits(2):
        for together, expected in zip(encode(tiny, inputs), alone, strict=True):
            np.testing.assert_allclose(together, expected, atol=5e-4)
    assert encode(tiny, []) == []


@pytest.mark.skipif(not __cpu_features__.get("AVX2"), reason="the processor lacks AVX2")
def test_frames_do_not_depend_on_the_batch_with_the_kernels_for_avx2():
    """They round a row by its place, which those for AVX-512 do not."""
    test = f"{__file__}::{test_frames_do_not_depend_on_the_batch.__name__}"
    environment = os.environ | {"OPENBLAS_CORETYPE": "Haswell"}
    subprocess.run([sys.executable, "-m", "pytest", "-q", test], env=environment, check=True)


@pytest.mark.parametrize("workers", [in_threads, in_processes])
def test_workers_share_an_encoder(tiny, workers):
    inputs = random_inputs(*range(50, 58))
    results = workers(lambda one: encode(tiny, [one])[0], inputs, 2)
    for frames, expected in zip(results, encode(tiny, inputs), strict=True):
        np.testing.assert_array_equal(frames, expected)


@pytest.mark.parametrize(
    ("length", "windows"),  # each window's start, then the first and last + 1 of its kept frames
    [
        (1001, [(0, 0, 450), (400, 450, 501)]),
        (1800, [(0, 0, 450), (400, 450, 900)]),
        (2501, [(0, 0, 450), (400, 450, 850), (800, 850, 1251)]),
    ],
)
def test_long_input_is_the_middles_of_overlapping_windows(length, windows):
    encoder, [long] = Encoder(random_arrays()), random_inputs(length)
    middles = [
        encode(encoder, [long[2 * start :][:1000]])[0][first - start : last - start]
        for start, first, last in windows
    ]
    np.testing.assert_array_equal(encode(encoder, [long])[0], np.concatenate(middles))


def test_working_memory_does_not_grow_with_length():
    encoder, extra = Encoder(random_arrays()), []
    for long in random_inputs(2000, 30_000):
        tracemalloc.start()
        [frames] = encode(encoder, [long])
        extra.append(tracemalloc.get_traced_memory()[1] - frames.nbytes)
        tracemalloc.stop()
    assert extra[1] < 1.1 * extra[0]


def test_arrays_are_small_left_alone_and_named_by_the_digest(tiny):
    assert {array.dtype.name for array in tiny.arrays.values()} == {"float16"}
    assert not any("/" in name for name in tiny.arrays)
    arrays = random_arrays()
    digest = Encoder(arrays).digest
    assert digest == Encoder(dict(reversed(random_arrays().items()))).digest
    assert all(np.array_equal(arrays[name], array) for name, array in random_arrays().items())
    arrays["layers.2.fc2.weight"][3, 5] += 1e-6
    assert Encoder(arrays).digest != digest


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("conv1.bias", None, "conv1.bias is missing"),
        ("layers.2.fc2.bias", None, "layers.2.fc2.bias is missing"),
        ("conv1.bias", np.zeros(65, np.float32), "not a multiple of 64"),
        ("conv1.weight", np.zeros((64, 128, 3), np.float32), r"\(64, 128, 3\), not \(64, 80, 3\)"),
        ("conv2.bias", np.zeros(64, np.int32), "is int32"),
        ("other", np.zeros(1, np.float32), "other is not one of"),
    ],
)
def test_wrong_arrays_are_refused(name, value, message):
    arrays = random_arrays() | {name: value}
    with pytest.raises(ValueError, match=message):
        Encoder({key: array for key, array in arrays.items() if array is not None})


def whisper_input(samples, rate):
    settings = FeatureSettings(
        window_type="hanning", preemphasis_coefficient=0, sample_frequency=rate
    )
    # Whisper centres its first window on the first sample.
    spectrum = power_spectrum(np.pad(samples, settings.frame_samples // 2, "reflect"), settings)
    return log_mel(spectrum[:-1] @ filterbank(spectrum.shape[1], rate))


def test_filters_are_whispers():
    np.testing.assert_allclose(filterbank(201, 16000), REFERENCE["filters"], atol=1e-8)
    np.testing.assert_allclose(filterbank(101, 8000), REFERENCE["filters"][:101], atol=1e-8)
    assert filterbank(129, 8000).any(axis=0).tolist() == [True] * 63 + [False] * 17


@pytest.mark.parametrize("rate", [8000, 16000])
def test_input_matches_whispers_extractor(tiny, rate):
    ours, theirs = whisper_input(REFERENCE[f"samples_{rate}"], rate), REFERENCE[f"log_mel_{rate}"]
    theirs = theirs - theirs.max() + PEAK
    assert ours.shape == theirs.shape and ours.dtype == np.float32
    # The bins lie 31 Hz apart, not 40, and a resampler dulls the two bands just below 4 kHz.
    decibels = 40 * np.abs(ours - theirs)
    assert np.median(decibels) < 0.5 and np.percentile(decibels, 90) < 1.5
    our_frames, their_frames = encode(tiny, [ours, theirs])
    lengths = np.linalg.norm(our_frames, axis=1) * np.linalg.norm(their_frames, axis=1)
    assert (np.vecdot(our_frames, their_frames) / lengths).min() > 0.99


def test_input_does_not_depend_on_gain():
    samples = REFERENCE["samples_8000"]
    for gain in (1e-6, 32768):
        np.testing.assert_allclose(
            whisper_input(gain * samples, 8000), whisper_input(samples, 8000), atol=1e-4
        )
    np.testing.assert_allclose(log_mel(np.zeros((3, 80))), np.full((3, 80), PEAK - 2), atol=1e-6)
    assert log_mel(np.zeros((0, 80), np.float32)).shape == (0, 80)


def checkpoint(prefix="model.encoder.", **changes):
    """A small model's tensors, with more positions and blocks than are used."""
    arrays = random_arrays() | {"layers.4.fc1.bias": np.ones(256, np.float32)} | changes
    arrays["embed_positions.weight"] = np.tile(arrays["embed_positions.weight"], (3, 1))
    return {prefix + name: array for name, array in arrays.items()}


@pytest.mark.parametrize("prefix", ["model.encoder.", "encoder."])
def test_a_folder_or_a_file_gives_its_weights_without_loss(tmp_path, prefix):
    save_file(checkpoint(prefix), tmp_path / "model.safetensors")
    for place in (tmp_path, tmp_path / "model.safetensors"):
        assert fetch_encoder(str(place)).digest == Encoder(random_arrays()).digest


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: b"", "not a whole safetensors file"),
        (lambda: b"version 1\noid sha256:7ebd\nsize 151061672\n", "not a whole safetensors file"),
        (lambda: save(checkpoint())[:-9], "not a whole safetensors file"),
        (lambda: save(checkpoint("bert.")), "not a Whisper model.*it has no encoder"),
        (lambda: save(checkpoint(**{"conv2.bias": np.zeros(64)})), "is F64; save the model as"),
        (lambda: save(checkpoint(**{"conv2.bias": np.zeros(9, "f4")})), "has the shape"),
        (lambda: save(checkpoint(**{"conv2.bias": np.full(64, np.nan, "f4")})), "not finite"),
    ],
)
def test_bad_weights_are_refused_by_name(tmp_path, content, message):
    (tmp_path / "model.safetensors").write_bytes(content())
    with pytest.raises(UserError, match=rf"model\.safetensors .*{message}"):
        fetch_encoder(str(tmp_path))


def test_missing_weights_are_explained(tmp_path):
    (tmp_path / "pytorch_model.bin").touch()
    with pytest.raises(UserError, match=r"holds no model\.safetensors"):
        fetch_encoder(str(tmp_path))
    for name in ("whisper-tinny", ""):
        with pytest.raises(UserError, match=f"no encoder '{name}'; name whisper-tiny, or a folder"):
            fetch_encoder(name)


FETCH = """
import logging, sys
from digitkern.corpus import weights
log = logging.getLogger("digitkern")  # as the command line sets it up
log.handlers, log.propagate = [logging.StreamHandler()], False
logging.getLogger("digitkern").setLevel(sys.argv[2])
weights.RELEASES["whisper-tiny"] = weights.RELEASES["whisper-tiny"]._replace(sha256=sys.argv[1])
try:
    print(weights.fetch_encoder("whisper-tiny").digest)
except weights.UserError as error:
    sys.exit(str(error))
"""


class Hub(http.server.BaseHTTPRequestHandler):
    """Serves a small model in whisper-tiny's place."""

    content = save(checkpoint())
    sha256 = hashlib.sha256(content).hexdigest()
    revision = RELEASES["whisper-tiny"].revision

    def do_HEAD(self):
        self.server.paths.append(self.path)
        wanted = f"/openai/whisper-tiny/resolve/{self.revision}/model.safetensors"
        self.send_response(200 if self.path == wanted else 404)
        self.send_header("X-Repo-Commit", self.revision)
        self.send_header("ETag", self.sha256)
        self.send_header("Content-Length", len(self.content))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.content)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub():
    with http.server.HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.paths = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def fetch(home, port, sha256=Hub.sha256, level="INFO", stderr=subprocess.PIPE, **variables):
    """In a process of its own, as the Hub's client reads its settings when it is imported."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    environment |= {"HF_HOME": str(home), "HF_ENDPOINT": f"http://127.0.0.1:{port}", **variables}
    done = subprocess.run(
        [sys.executable, "-c", FETCH, sha256, level],
        env=environment | {"no_proxy": "127.0.0.1"},
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
        timeout=120,
    )
    assert "Traceback" not in (done.stderr or "")
    return done


def test_weights_are_downloaded_once(tmp_path, hub):
    first = fetch(tmp_path, hub.server_port)
    assert first.stdout.strip() == Encoder(random_arrays()).digest
    [line] = first.stderr.splitlines()
    assert "downloading openai/whisper-tiny (151 MB)" in line
    hub.paths.clear()
    second = fetch(tmp_path, hub.server_port)
    assert (second.stdout, second.stderr, hub.paths) == (first.stdout, "", [])


@pytest.mark.parametrize("level", ["INFO", "WARNING"])
def test_a_terminal_shows_a_bar_unless_quiet(tmp_path, hub, level):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    assert fetch(tmp_path, hub.server_port, level=level, stderr=terminal).returncode == 0
    os.write(terminal, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)
    assert (b"0%|" in shown) == (level == "INFO")


def test_a_wrong_hash_is_refused_and_the_remedy_works(tmp_path, hub):
    assert "wrong SHA-256" in fetch(tmp_path, hub.server_port, sha256="0" * 64).stderr
    [link] = tmp_path.rglob("snapshots/*/model.safetensors")
    link.resolve().write_bytes(Hub.content[:-4] + b"oops")
    assert f"delete {link.resolve()} " in fetch(tmp_path, hub.server_port).stderr
    link.resolve().unlink()
    assert fetch(tmp_path, hub.server_port).returncode == 0


@pytest.mark.parametrize("offline", ["0", "1"])
def test_no_network_and_no_cache_says_what_to_do(tmp_path, offline):
    with socket.socket() as deaf:  # bound but not listening, so it refuses connections
        deaf.bind(("127.0.0.1", 0))
        done = fetch(tmp_path, deaf.getsockname()[1], HF_HUB_OFFLINE=offline)
    cause, remedy = done.stderr.splitlines()  # and no line about retrying
    assert done.returncode == 1 and cause.startswith("cannot download openai/whisper-tiny: ")
    assert "model.safetensors in a folder and name that folder" in remedy
