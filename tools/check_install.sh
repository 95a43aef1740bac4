#!/usr/bin/env bash
# Installs the committed project outside the checkout at both ends of its declared ranges. With each
# it trains, recognises an M4A file and draws a report.
#
# usage: [NEWEST_PYTHON=python3.14] tools/check_install.sh    (after tools/install.sh lint)
#
# Needs ffmpeg, and micromamba unless NEWEST_PYTHON names an interpreter.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
recordings=$root/examples/demo/recordings
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
uv() { UV_SYSTEM_CERTS=1 UV_PYTHON_DOWNLOADS=never "$root/.venv/bin/python" -m uv --quiet "$@"; }

# A tag that is not UTF-8, as old phones write, is handled differently by PyAV's versions.
ffmpeg -v error -i "$recordings/7_m1_0.flac" -ar 44100 -metadata title=$'caf\xe9' seven.m4a

# check NAME PYTHON ARGUMENT...  tries what `uv pip install ARGUMENT...` installs.
check() {
  local name=$1 python=$2
  shift 2
  uv venv --python "$python" "$name"
  uv pip install --python "$name" "$@"
  local digitkern=$name/bin/digitkern
  "$digitkern" prepare -q "$recordings" "$name/data" --pattern '{label}_{speaker}_{take}.flac'
  "$digitkern" train -q "$name/data" "$name/model.h5"
  [[ $("$digitkern" recognize "$name/model.h5" seven.m4a) == $'seven.m4a\t7' ]]
  "$digitkern" evaluate -q --report "$name/report.html" "$name/model.h5" "$name/data" >/dev/null
  echo "works on $("$python" --version) with the $name libraries:" \
    "$(uv pip freeze --python "$name" | grep -E '^(av|h5py|libsvm-official|numpy)==' | xargs)"
}

oldest=$root/.venv/bin/python
git clone --quiet "$root" source
uv build --python "$oldest" --wheel --out-dir . source
check lowest "$oldest" --resolution lowest-direct --requirements source/pyproject.toml ./*.whl

if [[ -z ${NEWEST_PYTHON:-} ]]; then
  micromamba create --yes --quiet --prefix "$work/python" --channel conda-forge python=3.14
  NEWEST_PYTHON=$work/python/bin/python
fi
check newest "$NEWEST_PYTHON" "git+file://$root"
