#!/usr/bin/env bash
# One job of run.sh: runs digitkern, unless its output (the last argument) is there already.
# In a Slurm array, JOB in the arguments becomes the task's number.
#
# usage: job.sh [DIGITKERN_NAME=VALUE]... ARGUMENT...
set -euo pipefail
while [[ $1 == DIGITKERN_*=* ]]; do export "${1?}" && shift; done
set -- "${@//JOB/${SLURM_ARRAY_TASK_ID:-JOB}}"
[[ -e ${*: -1} ]] || exec digitkern "$@"
