"""Every command on a small and a large corpus, to find the slow ones: see docs/performance.md.

usage: DIGITKERN_CORPORA=DIR python benchmarks/commands.py WORK_DIR

The words are Arabic digits, and the strings are yesno and AN4, all as FLAC. The peer is a process
that only reads the corpus's audio with soundfile.
"""

import subprocess
import sys
import time
from pathlib import Path

import common
from common import DIGITKERN, digitkern, row, take

from digitkern.corpus.datadir import Utterance

WORDS = """
validate data
split data part1 part2
mend --takes 1 data part1
train data model.h5
crossval data
recognize --output a.hyp model.h5 data
recognize --adapt --output b.hyp model.h5 data
recognize --sequence model.h5 data
recognize --num-words 1 model.h5 data
evaluate model.h5 data
evaluate --report report.html --figures figures model.h5 data
evaluate --test-noise {noise} --snr 10 model.h5 data
enrol model.h5 part1 mine.h5
featurize data feats.h5
train-gmm feats.h5 gmm.h5
gmm-acc-stats gmm.h5 feats.h5 stats.h5
gmm-est gmm.h5 stats.h5 gmm2.h5
fisher-embed gmm.h5 feats.h5 emb.h5
pool feats.h5 pool.h5
train-svm emb.h5 svm.h5
train-svm --multiclass ovo emb.h5 ovo.h5
train-svm --tune emb.h5 tuned.h5
evaluate svm.h5 emb.h5
pairs ovo.h5 emb.h5
merge emb.h5 merged.h5
info emb.h5
export-feats feats.h5 ark:feats.ark
import-feats ark:feats.ark data imported.h5
export-libsvm emb.h5 vectors.txt
score data/text a.hyp
compare data a.hyp b.hyp
"""
STRINGS = """
train data model.h5
recognize model.h5 data
recognize --adapt model.h5 data
recognize --num-words 1-12 model.h5 data
featurize data feats.h5
train-hmm feats.h5 hmm.h5
align hmm.h5 feats.h5 words.h5
segment --skip-bad data cut
"""
READ = """
import soundfile
for line in open("data/wav.scp"):
    soundfile.read(line.strip().split(maxsplit=1)[1])
"""


def seconds(folder: Path, *line: str) -> float:
    start = time.perf_counter()
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(line)}: {done.stderr}")
    return time.perf_counter() - start


def table(title: str, lines: str, small: Path, large: Path) -> None:
    peer = min(seconds(large, sys.executable, "-c", READ) for _ in range(3))
    row(title, "Small", "Large", f"Large / reading its audio ({peer:.2f} s)")
    for line in lines.strip().splitlines():
        words = [word.format(noise=common.corpora() / "noise") for word in line.split()]
        times = [seconds(folder, DIGITKERN, *words) for folder in (small, large)]
        row(f"`{line}`", *(f"{taken:.2f} s" for taken in times), f"{times[1] / peer:.1f}")


def main(work: Path) -> None:
    folders = [work / name for name in ("small", "large", "yesno", "an4")]
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
    digits = common.arabic("digits", work)
    common.subset(work / "small/data", (u for u in digits if int(u.speaker) < 6 and take(u) < 3))
    common.subset(work / "large/data", digits)
    paths = sorted((common.corpora() / "yesno").rglob("*.flac"))
    said = (Utterance(path.stem, str(path), path.stem.replace("_", " "), "one") for path in paths)
    common.subset(work / "yesno/data", said)
    digitkern("prepare", common.corpora() / "an4/MANIFEST.tsv", work / "an4/data")
    table("Words", WORDS, *folders[:2])
    table("Strings", STRINGS, *folders[2:])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
