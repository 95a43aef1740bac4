"""Time and memory as the corpus grows: the second table in docs/performance.md. Linux only.

usage: DIGITKERN_CORPORA=DIR python benchmarks/scale.py WORK_DIR [PART...]

The parts are tenfold, kernels, labels, uneven, mislabelled, hundredfold and hour.
The larger corpora are FSDD at random speeds, tilts and noise levels, so no two recordings are the
same. The hundredfold one needs 10 GB of disk.
"""

import contextlib
import dataclasses
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import common
import conditions
import numpy as np
import soundfile
import soxr
from common import DIGITKERN, RATE, made_up, read, row

from digitkern.corpus.datadir import read_data_dir


def resident(pid: int | str) -> int:
    """The resident bytes of a process and its descendants. Sharers of a page each count a part."""
    with contextlib.suppress(OSError, IndexError):
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        own = Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]
        return 1024 * int(own) + sum(map(resident, children))
    return 0


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float


def measure(name: str, command: str, *arguments: object, against: Cost | None = None) -> Cost:
    """Prints the time, CPU time and peak memory, and both times as multiples of `against`."""
    start, used, peak = time.perf_counter(), sum(os.times()[2:4]), 0
    line = [DIGITKERN, command, "--quiet", *map(str, arguments)]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, resident(process.pid))
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(0.2)
    if process.returncode:
        sys.exit(f"{name} failed")
    cost = Cost(time.perf_counter() - start, sum(os.times()[2:4]) - used)
    ratios = "{:.1f} ({:.1f} in CPU time)".format(*np.divide(cost, against)) if against else ""
    row(name, *(f"{seconds:.1f} s" for seconds in cost), f"{peak / 1e6:.0f} MB", ratios)
    return cost


def train(name: str, folder: Path, *options: object, against: Cost | None = None) -> Cost:
    """Measures `train`, which leaves its model beside `folder` as model.h5."""
    model = folder.with_name("model.h5")
    return measure(f"`train`, {name}", "train", *options, folder, model, against=against)


def enlarged(folder: Path, utterances, times: int) -> Path:
    def recordings():
        rng = np.random.default_rng(0)
        for utterance in utterances:
            word = read(utterance.source)
            for number in range(times):
                sound = soxr.resample(word, RATE, RATE * rng.uniform(0.9, 1.1), "LQ")
                sound[1:] += rng.uniform(-0.6, 0.6) * sound[:-1]
                sound += conditions.at_snr(
                    rng.standard_normal(len(sound)), sound, rng.uniform(20, 45)
                )
                yield f"{utterance.id}-{number}", utterance.text, utterance.speaker, sound

    return folder if folder.exists() else made_up(folder, recordings())


def compounds(folder: Path, utterances, counts: list[int], wrong_spans: int = 0) -> Path:
    """Words of three digits run together, with counts[i] takes of the i-th word.

    Wrong spans are one more label: two such words joined, or half of one.
    """
    rng = np.random.default_rng(0)
    sounds = {(u.speaker, u.text, common.take(u)): read(u.source) for u in utterances}
    speakers = sorted({u.speaker for u in utterances})
    words = [f"{number:03}" for number in rng.permutation(1000)[: len(counts)]]

    def spoken(digits: str, speaker: str) -> np.ndarray:
        return np.concatenate([sounds[speaker, digit, rng.integers(50)] for digit in digits])

    def recordings():
        for word, count in zip(words, counts, strict=True):
            for take in range(count):
                speaker = speakers[take % len(speakers)]
                yield f"{word}-{take}", word, speaker, spoken(word, speaker)
        for take in range(wrong_spans):
            speaker = speakers[take % len(speakers)]
            first, second = rng.choice(words, 2, p=np.divide(counts, sum(counts)))
            spans = [spoken(first + second, speaker), *np.array_split(spoken(first, speaker), 2)]
            yield f"wrong-{take}", "wrong", speaker, spans[rng.integers(3)]

    return folder if folder.exists() else made_up(folder, recordings())


def with_wrong_labels(folder: Path, utterances, share: float) -> Path:
    rng = np.random.default_rng(0)
    texts = sorted({u.text for u in utterances})
    changed = (
        dataclasses.replace(u, text=str(rng.choice([t for t in texts if t != u.text])))
        if rng.random() < share
        else u
        for u in utterances
    )
    return common.subset(folder, changed)


def tenfold(work: Path, utterances) -> None:
    large = enlarged(work / "x10", utterances, 10)
    for folder in (large, work / "fsdd"):
        common.digitkern("featurize", folder, work / "warm.h5")  # both start with cached files
    small = train("3,000 (FSDD), two copies", work / "fsdd", "--augment", 2)
    train("30,000, two copies", large, "--augment", 2, against=small)


def kernels(work: Path, utterances) -> None:
    linear = train("2,700, linear kernel", work / "train")
    for kernel in ("rbf", "poly", "lp"):
        train(f"2,700, `--kernel {kernel}`", work / "train", "--kernel", kernel, against=linear)


def labels(work: Path, utterances) -> None:
    few = train("125 labels of six takes", compounds(work / "few", utterances, [6] * 125))
    train("500 labels of six takes", compounds(work / "many", utterances, [6] * 500), against=few)


def uneven(work: Path, utterances) -> None:
    """Against as many recordings in ten labels."""
    counts = np.geomspace(800, 1, 100).round().astype(int).tolist()
    folder = compounds(work / "uneven", utterances, counts, 21_000 - sum(counts))
    even = train("21,000 in ten labels", enlarged(work / "x7", utterances, 7), "--augment", 0)
    train("21,000 in 100 uneven labels and wrong spans", folder, "--augment", 0, against=even)


def mislabelled(work: Path, utterances) -> None:
    """Trains on enlargements of the official training set, and tests on the official test set."""
    official = [u for u in utterances if common.take(u) >= 5]
    for digits, count, times in (("0123456789", 30_000, 12), ("59", 9000, 17)):
        spoken = [u for u in official if u.text in digits]
        pool = read_data_dir(enlarged(work / f"pool-{digits}", spoken, times))
        chosen = [pool[place] for place in np.linspace(0, len(pool) - 1, count, dtype=int)]
        tested = (u for u in utterances if common.take(u) < 5 and u.text in digits)
        test, clean = common.subset(work / "tested", tested), None
        for share in (0, 0.15):
            name = f"{count:,} in {len(digits)} labels, {share:.0%} wrong"
            folder = with_wrong_labels(work / f"wrong-{digits}-{share}", chosen, share)
            clean = train(name, folder, against=clean)
            accuracy = common.result("evaluate", work / "model.h5", test)["accuracy"]
            row("Its accuracy on the test takes", f"{accuracy:.1%}")


def hundredfold(work: Path, utterances) -> None:
    data = enlarged(work / "x100", utterances, 100)
    feats, gmm, emb, model = (work / f"{name}.h5" for name in ("feats", "gmm", "emb", "model"))
    for line in (
        ("featurize", data, feats),
        ("train-gmm", feats, gmm),
        ("fisher-embed", gmm, feats, emb),
        ("train-svm", emb, model),
        ("evaluate", model, emb),
    ):
        measure(f"`{line[0]}`, 300,000", *line)


def hour(work: Path, utterances) -> None:
    rng = np.random.default_rng(0)
    common.digitkern("train", work / "train", work / "model.h5")
    sound = conditions.string_of([read(u.source) for u in utterances[:100]], rng)
    for minutes in (1, 60):
        soundfile.write(work / "long.wav", np.resize(sound, minutes * 60 * RATE) / 2, RATE)
        measure(
            f"`recognize --sequence`, {minutes} min",
            "recognize",
            "--sequence",
            work / "model.h5",
            work / "long.wav",
        )


if __name__ == "__main__":
    every = tenfold, kernels, labels, uneven, mislabelled, hundredfold, hour
    parts = {part.__name__: part for part in every}
    if len(sys.argv) < 2 or set(sys.argv[2:]) - set(parts):
        sys.exit(__doc__)
    folder = Path(sys.argv[1]).resolve()
    corpus = common.fsdd(folder)
    for chosen in sys.argv[2:] or parts:
        parts[chosen](folder, corpus)
