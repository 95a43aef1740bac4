#!/usr/bin/env bash
# Installs this checkout into its .venv, unless that is up to date.
#
# usage: [PYTHON=python3] tools/install.sh [EXTRA]    (test or lint)
set -euo pipefail
cd "$(dirname "$0")/.."
stamp=.venv/installed-${1:-core}
wanted="$PWD $(cksum <pyproject.toml)"
[[ -f $stamp && $(<"$stamp") == "$wanted" ]] && exit 0

python=${PYTHON:-python3}
"$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' || {
  echo "digitkern needs Python 3.11 or later; name one with PYTHON=..." >&2
  exit 1
}
echo "Installing digitkern into $PWD/.venv" >&2
"$python" -m venv .venv
.venv/bin/python -m pip install --quiet --disable-pip-version-check --editable ".${1:+[$1]}" || {
  echo "The install failed. libsvm builds from source, which needs a C++ compiler, OpenMP and" >&2
  echo "Python's headers. The README says how to get them." >&2
  exit 1
}
.venv/bin/python -m compileall -q digitkern # pip compiles nothing in an editable install
echo "$wanted" >"$stamp"
