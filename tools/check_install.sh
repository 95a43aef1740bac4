#!/usr/bin/env bash
# Installs the committed project outside the checkout, from a wheel and from a git URL, and does the
# main job with each.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
"${PYTHON:-python3}" -m venv venv
PATH=$work/venv/bin:$PATH
export PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1
pip wheel --no-deps "git+file://$root"

for source in "$work"/digitkern-*.whl "git+file://$root"; do
  pip install "$source"
  digitkern prepare -q "$root/examples/demo/recordings" data --pattern '{label}_{speaker}_{take}.flac'
  digitkern train -q data model.h5
  [[ $(digitkern recognize model.h5 "$root/examples/demo/recordings/7_m1_0.flac") == *$'\t7' ]]
  echo "works when installed from $source"
  pip uninstall --yes digitkern
done
