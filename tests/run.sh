#!/usr/bin/env bash
# Installs digitkern into .venv if need be, and runs the tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
tools/install.sh test
exec .venv/bin/python -m pytest --numprocesses auto --dist loadfile "$@"
