"""Speed against peers, each timed in turn with ours: the first table in docs/performance.md.

usage: DIGITKERN_CORPORA=DIR python benchmarks/speed.py WORK_DIR [--only GROUP]... [--repeats N]

The peers are Kaldi, run by the two scripts beside this one, and scikit-learn:
  micromamba create -y -p kaldi -c conda-forge 'kaldi=*=cpu*' && PATH=$PWD/kaldi/bin:$PATH
  tools/install.sh test
"""

import argparse
import dataclasses
import shutil
import subprocess
import sys
import warnings
from functools import partial
from pathlib import Path

import common
import numpy as np
import python_speech_features
import soundfile
import threadpoolctl
from common import DIGITKERN, RATE, Work, digitkern, medians, row
from sklearn.mixture import GaussianMixture

from digitkern import load
from digitkern.base.parallel import in_threads, reuse_freed_memory
from digitkern.base.settings import FeatureSettings
from digitkern.base.threads import usable_cores
from digitkern.corpus.datadir import read_data_dir
from digitkern.frontend.pipeline import FrontEnd
from digitkern.frontend.spectrum import power_spectra
from digitkern.numerics import gmm

HERE = Path(__file__).parent


def show(name: str, ours: float, peer_name: str, peer: float) -> None:
    times = [f"{t:.2f} s" if t >= 1 else f"{1000 * t:.3g} ms" for t in (ours, peer)]
    row(name, times[0], peer_name, times[1], f"{peer / ours:.2f}")


def process(*line: object) -> Work:
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return lambda: subprocess.run(list(map(str, line)), check=True, **quiet)


def against_kaldi(name: str, ours: Work, recipe: str, folders: list[object], repeats: int) -> None:
    taken, peer = medians([ours, process("bash", HERE / recipe, *folders)], repeats)
    show(name, taken, f"`{recipe}`" + ", decoding alone" * (folders[0] == "-"), peer)


def train_and_evaluate(work: Path, *options: object) -> None:
    digitkern("train", *options, work / "train", work / "model.h5")
    digitkern("evaluate", work / "model.h5", work / "test")


def words(work: Path, repeats: int) -> None:
    """FSDD's official split. The last row decodes the training recordings too, to have 3,000."""

    def stages() -> None:
        for part in ("train", "test"):
            digitkern("featurize", work / part, work / f"{part}.feats.h5")
        digitkern("train-gmm", work / "train.feats.h5", work / "gmm.h5")
        for part in ("train", "test"):
            digitkern(
                "fisher-embed", work / "gmm.h5", work / f"{part}.feats.h5", work / f"{part}.emb.h5"
            )
        digitkern("train-svm", work / "train.emb.h5", work / "stages.h5")
        digitkern("evaluate", work / "stages.h5", work / "test.emb.h5")

    ours = {
        "The five stages, no copies": stages,
        "`train` + `evaluate`, no copies": partial(train_and_evaluate, work, "--augment", 0),
        "`train` + `evaluate`": partial(train_and_evaluate, work),
    }
    recipe, kaldi = "kaldi-mono.sh", work / "kaldi"
    peer = process("bash", HERE / recipe, work / "train", work / "test", kaldi)
    *times, peer_time = medians([*ours.values(), peer], repeats)
    for name, taken in zip(ours, times, strict=True):
        show(f"FSDD: {name}", taken, f"`{recipe}`", peer_time)
    recognize = partial(digitkern, "recognize", work / "model.h5", work / "fsdd")
    folders = ["-", work / "fsdd", kaldi]
    against_kaldi("FSDD: `recognize`, 3,000 words", recognize, recipe, folders, 2 * repeats - 1)


def strings(work: Path, repeats: int) -> None:
    """AN4's own split. Kaldi reads no FLAC, so both are given the recordings as 16-bit WAV."""
    work = work / "an4"
    digitkern("prepare", common.corpora() / "an4/MANIFEST.tsv", work / "flac")
    digitkern("split", "--test-split", "test", work / "flac", work / "train", work / "test")
    (work / "audio").mkdir(exist_ok=True)
    for part in ("train", "test"):
        copies = []
        for utterance in read_data_dir(work / part):
            path = work / "audio" / f"{utterance.id}.wav"
            soundfile.write(path, *soundfile.read(utterance.source, dtype="int16"))
            copies.append(dataclasses.replace(utterance, source=str(path)))
        common.subset(work / part, copies)
    recipe, kaldi = "kaldi-strings.sh", work / "kaldi"
    ours, folders = partial(train_and_evaluate, work), [work / "train", work / "test", kaldi]
    against_kaldi("AN4: `train` + `evaluate`", ours, recipe, folders, (repeats + 1) // 2)
    recognize = partial(digitkern, "recognize", work / "model.h5", work / "test")
    folders = ["-", work / "test", kaldi]
    against_kaldi("AN4: `recognize`, 130 strings", recognize, recipe, folders, repeats)


def fsdd_paths(work: Path) -> list[str]:
    return [utterance.source for utterance in read_data_dir(work / "fsdd")]


def fsdd_model(work: Path) -> Path:
    if not (work / "model.h5").exists():
        digitkern("train", work / "train", work / "model.h5")
    return work / "model.h5"


def api(work: Path, repeats: int) -> None:
    """Each call is timed against the command that does the same work, start-up and all."""
    model, paths = fsdd_model(work), fsdd_paths(work)
    recognizer, some = load(model), paths[::30]
    sounds = [soundfile.read(path, dtype="int16")[0] for path in some]
    one, everything = (partial(digitkern, "recognize", model, x) for x in (some[0], work / "fsdd"))
    calls = {
        "`load`": (partial(load, model), 1),
        "`recognize`, one file": (lambda: list(map(recognizer.recognize, some)), len(some)),
        "`recognize`, one array": (
            lambda: [recognizer.recognize(sound, RATE) for sound in sounds],
            len(some),
        ),
    }
    *times, command = medians([*(call for call, _ in calls.values()), one], repeats)
    for (name, (_, count)), taken in zip(calls.items(), times, strict=True):
        show(f"API: {name}", taken / count, "The command, one file", command)
    calls = [partial(recognizer.recognize_all, paths, nj=nj) for nj in (None, usable_cores())]
    *times, command = medians([*calls, everything], repeats)
    for name, taken in zip(("", f", `nj={usable_cores()}`"), times, strict=True):
        show(f"API: `recognize_all`, 3,000 files{name}", taken, "The command", command)


@threadpoolctl.threadpool_limits.wrap(limits=1)
def kernels(work: Path, repeats: int) -> None:
    sounds = [common.read(path).astype(np.float32) for path in fsdd_paths(work)]
    frontend = FrontEnd.build(FeatureSettings())

    def features() -> list[np.ndarray]:
        batches = (sounds[at : at + 64] for at in range(0, len(sounds), 64))
        spectra = (power_spectra(batch, frontend.settings) for batch in batches)
        return [each for batch in spectra for each in frontend.source.frames(batch, False)]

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
    ours, *peers = (taken / len(sounds) for taken in medians([features, reference, kaldi], repeats))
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
        with threadpoolctl.threadpool_limits(cores), warnings.catch_warnings(action="ignore"):
            mixture.fit(frames)

    def one_pass(cores: int) -> None:
        blocks = np.array_split(frames, 8)
        parts = in_threads(lambda block: gmm.accumulate(start, block)[0], blocks, cores)
        gmm.maximise(start, sum(parts), 0.01)

    for cores in sorted({1, usable_cores()}):
        # The difference leaves out scikit-learn's initialisation and its closing E step.
        ours, one, six = medians(
            [partial(one_pass, cores), *(partial(fit, n, cores) for n in (1, 6))], repeats
        )
        show(
            f"One EM pass, 64 components, `--nj {cores}`",
            ours,
            "scikit-learn, float32",
            (six - one) / 5,
        )


def start_up(work: Path, repeats: int) -> None:
    for name, arguments, imports in (
        ("`--help`", ["--help"], "click"),
        (
            "`recognize`, one file",
            ["recognize", fsdd_model(work), fsdd_paths(work)[0]],
            "numpy, h5py, soundfile, click",
        ),
    ):
        ours, peer = medians(
            [process(DIGITKERN, *arguments), process(sys.executable, "-c", f"import {imports}")],
            5 * repeats,
        )
        show(name, ours, f"`import {imports}`", peer)


GROUPS = {group.__name__: group for group in (words, strings, api, kernels, start_up)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Speed against peers.")
    parser.add_argument("work", type=Path, help="a folder for data and models")
    parser.add_argument("--only", action="append", choices=GROUPS, help="may be repeated")
    parser.add_argument("--repeats", type=int, default=3, help="timed rounds, after one untimed")
    arguments = parser.parse_args()
    groups = arguments.only or list(GROUPS)
    if {"words", "strings", "kernels"} & {*groups} and not shutil.which("compute-mfcc-feats"):
        sys.exit(__doc__)
    reuse_freed_memory()  # as the commands do; the peers in this process get it too
    folder = arguments.work.resolve()
    common.fsdd(folder)
    row("Work", "digitkern", "Peer", "Peer's time", "Peer / digitkern")
    for group in groups:
        GROUPS[group](folder, arguments.repeats)
