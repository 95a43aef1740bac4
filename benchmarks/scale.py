"""Time and memory as the corpus grows: the second table in docs/performance.md. Linux only.

usage: DIGITKERN_CORPORA=DIR python benchmarks/scale.py WORK_DIR [PART...]

The parts are tenfold, classes, hundredfold and hour.
The larger corpora are FSDD at random speeds, tilts and noise levels, so no two recordings are the
same. The hundredfold one needs 10 GB of disk.
"""

import contextlib
import subprocess
import sys
import time
from pathlib import Path

import common
import conditions
import numpy as np
import soundfile
import soxr
from common import DIGITKERN, RATE, made_up, read, row


def resident(pid: int | str) -> int:
    """The resident bytes of a process and its descendants; shared pages count once for each."""
    with contextlib.suppress(OSError):
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return 4096 * int(Path(f"/proc/{pid}/statm").read_text().split()[1]) + sum(
            map(resident, children)
        )
    return 0


def measure(name: str, command: str, *arguments: object) -> None:
    start, peak = time.perf_counter(), 0
    line = [DIGITKERN, command, "--quiet", *map(str, arguments)]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, resident(process.pid))
            time.sleep(0.02)
    if process.returncode:
        sys.exit(f"{name} failed")
    row(name, f"{time.perf_counter() - start:.1f} s", f"{peak / 1e6:.0f} MB")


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


def tenfold(work: Path, utterances) -> None:
    folders = {"3,000 (FSDD)": work / "fsdd", "30,000": enlarged(work / "x10", utterances, 10)}
    for name, folder in folders.items():
        common.digitkern("featurize", folder, work / "warm.h5")  # both start with cached files
        measure(f"`train`, {name}", "train", folder, work / "model.h5")
    measure("`train --augment 2`, 30,000", "train", "--augment", 2, work / "x10", work / "two.h5")


def classes(work: Path, utterances) -> None:
    """Forty two-syllable words: each digit followed by 0, 1, 2 or 3."""
    sounds = {(u.speaker, u.text, common.take(u)): read(u.source) for u in utterances}
    pairs = (
        (
            f"{speaker}-{label}{second}-{take}",
            label + second,
            speaker,
            np.append(sound, sounds[speaker, second, take]),
        )
        for (speaker, label, take), sound in sounds.items()
        for second in "0123"
    )
    measure(
        "`train`, 12,000 in 40 classes", "train", made_up(work / "forty", pairs), work / "model.h5"
    )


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
    parts = {part.__name__: part for part in (tenfold, classes, hundredfold, hour)}
    if len(sys.argv) < 2 or set(sys.argv[2:]) - set(parts):
        sys.exit(__doc__)
    folder = Path(sys.argv[1]).resolve()
    corpus = common.fsdd(folder)
    for chosen in sys.argv[2:] or parts:
        parts[chosen](folder, corpus)
