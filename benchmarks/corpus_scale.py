"""Times the commands that handle corpora, on short recordings of noise.

Usage: python benchmarks/corpus_scale.py [RECORDINGS ...]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile

COMMANDS = {
    "prepare, by pattern": "prepare audio all --pattern {speaker}/{label}_{take}.wav",
    "prepare, a manifest": "prepare manifest.csv all",
    "prepare, with times": "prepare spans.csv spans",
    "mend, a subset": "mend --list list.txt --takes 1 all part",
    "mend, combining and correcting": "mend --repair --corrections fixes.csv all part both",
    "validate": "validate all",
    "split": "split --test-list list.txt all train test",
}


def make_corpus(folder: Path, count: int) -> None:
    """Ten labels, and twenty recordings for each speaker."""
    rng = np.random.default_rng(0)
    rows = [(f"audio/s{n // 20}/{n % 10}_{n}.wav", n % 10, f"s{n // 20}") for n in range(count)]
    for path, _, _ in rows:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / path, 0.1 * rng.standard_normal(1600), 8000)
    tables = {
        "manifest.csv": ["path,label,speaker", *(f"{p},{n},{s}" for p, n, s in rows)],
        "spans.csv": ["path,label,start,end", *(f"{p},{n},0,0.1" for p, n, _ in rows)],
        "list.txt": [path.removeprefix("audio/") for path, _, _ in rows[: count // 2]],
        "fixes.csv": [f"{s}-{n}-{Path(p).stem},0" for p, n, s in rows[count // 2 :]],
    }
    for name, lines in tables.items():
        (folder / name).write_text("\n".join(lines))


def measure(command: str, folder: Path) -> tuple[float, float]:
    """Processor seconds, and megabytes at the peak."""
    program = Path(sys.executable).with_name("digitkern")
    process = subprocess.Popen(
        [program, *command.split(), "-q"], cwd=folder, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"digitkern {command} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


if __name__ == "__main__":
    for count in map(int, sys.argv[1:] or [30_000, 300_000]):
        with tempfile.TemporaryDirectory() as work:
            make_corpus(Path(work), count)
            for title, command in COMMANDS.items():
                seconds, megabytes = measure(command, Path(work))
                print(f"{count}\t{title}\t{seconds:.1f} s\t{megabytes:.0f} MB", flush=True)
