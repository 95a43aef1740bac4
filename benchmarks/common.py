"""What the benchmarks share: the corpora as data directories, and ways to run digitkern."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import soundfile
import soxr

from digitkern.corpus.datadir import Utterance, read_data_dir, write_data_dir

RATE = 8000
DIGITKERN = str(Path(sys.executable).with_name("digitkern"))

Work = Callable[[], object]


def corpora() -> Path:
    if "DIGITKERN_CORPORA" not in os.environ:
        sys.exit("set DIGITKERN_CORPORA to the folder that docs/development.md describes")
    return Path(os.environ["DIGITKERN_CORPORA"]).resolve()


def digitkern(command: str, *arguments: object) -> str:
    line = [DIGITKERN, command, "--quiet", *map(str, arguments)]
    return subprocess.run(line, stdout=subprocess.PIPE, text=True, check=True).stdout


def result(command: str, *arguments: object) -> dict:
    return json.loads(digitkern(command, "--json", *arguments))


def fsdd(work: Path) -> list[Utterance]:
    """Writes work/fsdd, and its official split as work/train and work/test."""
    pattern = "{label}_{speaker}_{take}.wav"
    digitkern("prepare", corpora() / "fsdd/recordings", work / "fsdd", "--pattern", pattern)
    digitkern("split", "--test-ids", "_[0-4]$", work / "fsdd", work / "train", work / "test")
    return read_data_dir(work / "fsdd")


def arabic(part: str, work: Path) -> list[Utterance]:
    pattern = "{label}/{speaker}_NO_{take}.flac"
    digitkern("prepare", corpora() / "arabic" / part, work / part, "--pattern", pattern)
    return read_data_dir(work / part)


def take(utterance: Utterance) -> int:
    return int(utterance.id.rpartition("_")[2])


def subset(folder: Path, utterances: Iterable[Utterance]) -> Path:
    write_data_dir(folder, list(utterances))
    return folder


def read(path: str | Path) -> np.ndarray:
    samples, rate = soundfile.read(path)
    return samples if rate == RATE else soxr.resample(samples, rate, RATE)


def made_up(folder: Path, recordings: Iterable[tuple[str, str, str, np.ndarray]]) -> Path:
    """A data directory of (id, transcript, speaker, samples), as 16-bit WAV files beside it."""
    sounds = folder.with_name(folder.name + "-audio").resolve()
    sounds.mkdir(parents=True, exist_ok=True)
    utterances = []
    for key, text, speaker, samples in recordings:
        soundfile.write(sounds / f"{key}.wav", 0.7 * samples / np.abs(samples).max(), RATE)
        utterances.append(Utterance(key, str(sounds / f"{key}.wav"), text, speaker))
    return subset(folder, utterances)


def medians(works: list[Work], rounds: int) -> list[float]:
    """After one round to warm the caches."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(rounds + 1):
        for work, taken in zip(works, times, strict=True):
            start = time.perf_counter()
            work()
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken[1:]) for taken in times]


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
