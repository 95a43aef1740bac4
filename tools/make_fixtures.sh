#!/usr/bin/env bash
# Writes a small file of each kind, and the answers that its models give, for test_stored_files.py.
#
# usage: make_fixtures.sh tests/fixtures/vN
#
# Run it for a new format version only, before its release. Released fixtures never change.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
(($# == 1)) || { echo "usage: make_fixtures.sh tests/fixtures/vN" >&2 && exit 2; }
PATH=$root/.venv/bin:$PATH
mkdir -p "$1"
folder=$(cd "$1" && pwd) work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
ln -s "$root/examples/demo/recordings" recordings

mkdir data
for name in {0,1,2}_{f1,m1}_{0,1}; do
  echo "$name recordings/$name.flac" >>data/wav.scp
  echo "$name ${name:0:1}" >>data/text
  echo "$name ${name:2:2}" >>data/utt2spk
done

# The stages for strings, whose files hold the most: an HMM, word spans and the other sounds.
small=(--quiet --num-ceps 8 --delta-order 1)
digitkern featurize "${small[@]}" --sequence data whole.h5
digitkern train-hmm --quiet --hmm-gauss 2 whole.h5 hmm.h5
digitkern align --quiet hmm.h5 whole.h5 features.h5
digitkern train-gmm --quiet --num-gauss 2 --per-class features.h5 gmm.h5
digitkern gmm-acc-stats --quiet gmm.h5 features.h5 statistics.h5
digitkern gmm-acc-stats --quiet hmm.h5 whole.h5 statistics-hmm.h5
digitkern fisher-embed --quiet --slices 2 gmm.h5 features.h5 embeddings.h5
digitkern train-svm --quiet --other-sounds 60 embeddings.h5 model.h5
# Models of isolated words: one with HMMs of spliced strings, and one with support vectors.
digitkern train "${small[@]}" --num-gauss 4 --hmm-gauss 2 --other-sounds 60 data model-words.h5
digitkern train --quiet --no-splice --augment 0 --feature-type lpcc --delta-order 0 \
  --embedding pool --kernel lp --multiclass ovo data model-lp.h5
rm whole.h5

python - <<'PYTHON'
import json
import subprocess

lines = []
for name in ("gmm", "model", "model-words", "model-lp"):
    takes = [f"recordings/{digit}_f1_1.flac" for digit in range(3)]
    printed = subprocess.check_output(["digitkern", "recognize", "--json", f"{name}.h5", *takes])
    words = [a.get("words", [a])[0] for a in map(json.loads, printed.splitlines())]
    answers = [[word[key] for key in ("label", "score", "confidence")] for word in words]
    lines.append(f'  "{name}": {json.dumps(answers)}')
with open("answers.json", "w") as file:
    print("{", ",\n".join(lines), "}", sep="\n", file=file)
PYTHON
cp ./*.h5 answers.json "$folder"
