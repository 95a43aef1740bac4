"""Speed against peers, each timed in turn with ours: the first table in docs/performance.md.

usage: DIGITKERN_CORPORA=DIR python benchmarks/speed.py WORK_DIR KALDI_RECIPE

KALDI_RECIPE takes TRAIN_DIR TEST_DIR WORK_DIR and prints "utterance word" lines. The peers:
  micromamba create -y -p kaldi -c conda-forge 'kaldi=*=cpu*' && PATH=$PWD/kaldi/bin:$PATH
  tools/install.sh test    # scikit-learn
"""

import subprocess
import sys
import warnings
from functools import partial
from pathlib import Path

import common
import numpy as np
import python_speech_features
import threadpoolctl
from common import DIGITKERN, RATE, Work, digitkern, medians, row
from sklearn.mixture import GaussianMixture

from digitkern.base.parallel import in_threads, reuse_freed_memory
from digitkern.base.settings import FeatureSettings
from digitkern.cli.options import usable_cores
from digitkern.frontend.pipeline import FrontEnd
from digitkern.numerics import gmm


def show(name: str, ours: float, peer_name: str, peer: float) -> None:
    times = [f"{t:.2f} s" if t >= 1 else f"{1000 * t:.3g} ms" for t in (ours, peer)]
    row(name, times[0], peer_name, times[1], f"{peer / ours:.2f}")


def process(*line: object) -> Work:
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return lambda: subprocess.run(list(map(str, line)), check=True, **quiet)


def whole_jobs(work: Path, kaldi: str) -> None:
    def trained(*options: object) -> None:
        digitkern("train", *options, work / "train", work / "model.h5")
        digitkern("evaluate", work / "model.h5", work / "test")

    def stages() -> None:
        for part in ("train", "test"):
            digitkern("featurize", work / part, work / f"{part}.feats.h5")
        digitkern("train-gmm", work / "train.feats.h5", work / "gmm.h5")
        for part in ("train", "test"):
            digitkern(
                "fisher-embed", work / "gmm.h5", work / f"{part}.feats.h5", work / f"{part}.emb.h5"
            )
        digitkern("train-svm", work / "train.emb.h5", work / "model.h5")
        digitkern("evaluate", work / "model.h5", work / "test.emb.h5")

    ours = {
        "The five stages, no copies": stages,
        "`train` + `evaluate`, no copies": lambda: trained("--augment", 0),
        "`train` + `evaluate`": trained,
    }
    peer = process("bash", kaldi, work / "train", work / "test", work / "kaldi")
    *times, peer_time = medians([*ours.values(), peer], 5)
    for name, taken in zip(ours, times, strict=True):
        show(name, taken, "Kaldi", peer_time)


def kernels(work: Path, paths: list[str]) -> None:
    sounds = [common.read(path).astype(np.float32) for path in paths]
    frontend = FrontEnd.build(FeatureSettings())

    def features() -> list[np.ndarray]:
        return frontend.source.frames(list(map(frontend.spectrum, sounds)), whole=False)

    def reference() -> None:
        for sound in sounds:
            static = python_speech_features.mfcc(
                sound, RATE, nfilt=24, nfft=256, winfunc=np.hamming
            )
            python_speech_features.delta(python_speech_features.delta(static, 3), 3)

    kaldi = process(
        "compute-mfcc-feats",
        "--sample-frequency=8000",
        "--dither=0",
        f"scp:{work}/fsdd/wav.scp",
        "ark:/dev/null",
    )
    ours, *peers = (taken / len(sounds) for taken in medians([features, reference, kaldi], 5))
    names = "python_speech_features", "`compute-mfcc-feats` (reads files; no deltas)"
    for name, taken in zip(names, peers, strict=True):
        show("MFCC with deltas, a recording", ours, name, taken)

    frames = np.concatenate(features())
    start = gmm.initialise(frames, 64, np.random.default_rng(0))

    def fit(count: int, cores: int) -> None:
        mixture = GaussianMixture(
            64,
            covariance_type="diag",
            max_iter=count,
            tol=0,
            init_params="random_from_data",
            reg_covar=1e-2,
        )
        with threadpoolctl.threadpool_limits(cores):
            mixture.fit(frames)

    def one_pass(cores: int) -> None:
        blocks = np.array_split(frames, 8)
        parts = in_threads(lambda block: gmm.accumulate(start, block)[0], blocks, cores)
        gmm.maximise(start, sum(parts), 0.01)

    for cores in sorted({1, usable_cores()}):
        # The difference leaves out scikit-learn's initialisation and its closing E step.
        ours, one, six = medians(
            [partial(one_pass, cores), *(partial(fit, n, cores) for n in (1, 6))], 7
        )
        show(
            f"One EM pass, 64 components, {cores} core(s)",
            ours,
            "scikit-learn, float32",
            (six - one) / 5,
        )


def start_up(work: Path, path: str) -> None:
    for name, arguments, imports in (
        ("`--help`", ["--help"], "click"),
        (
            "`recognize`, one file",
            ["recognize", work / "model.h5", path],
            "numpy, h5py, soundfile, click",
        ),
    ):
        ours, peer = medians(
            [process(DIGITKERN, *arguments), process(sys.executable, "-c", f"import {imports}")], 21
        )
        show(name, ours, f"`import {imports}`", peer)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    reuse_freed_memory()  # as the commands do; the peers in this process get it too
    folder = Path(sys.argv[1]).resolve()
    recordings = [utterance.source for utterance in common.fsdd(folder)]
    row("Work", "digitkern", "Peer", "Peer's time", "Peer / digitkern")
    whole_jobs(folder, sys.argv[2])
    with threadpoolctl.threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        kernels(folder, recordings)
    start_up(folder, recordings[0])
