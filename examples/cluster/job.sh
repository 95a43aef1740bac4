#!/usr/bin/env bash
# One job of run.sh: runs digitkern, unless its output (the last argument) is there already.
# In a Slurm array, JOB in the arguments becomes the task's number.
set -euo pipefail
set -- "${@//JOB/${SLURM_ARRAY_TASK_ID:-JOB}}"
[[ -e ${*: -1} ]] || exec digitkern "$@"
