#!/usr/bin/env bash
# Installs digitkern into .venv if need be, and does the main job on the embedded synthetic corpus.
#
# usage: run.sh [WORK_DIR]
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
work=${1:-work/demo}
"$root/tools/install.sh"
PATH=$root/.venv/bin:$PATH
recordings=$root/examples/demo/recordings

step() { echo && echo "\$ digitkern $*" && digitkern "$@"; }

step prepare "$recordings" "$work/all" --pattern '{label}_{speaker}_{take}.flac'
step split --test-speakers f2,m3,m7 "$work/all" "$work/train" "$work/test"
step train "$work/train" "$work/model.h5"
step evaluate "$work/model.h5" "$work/test"
step recognize "$work/model.h5" "$recordings"/{4_f2,2_m7}_1.flac
echo
echo "These voices are synthetic (espeak-ng), so the accuracy above says nothing about real speech."
echo "To use digitkern in this shell: . $root/.venv/bin/activate"
