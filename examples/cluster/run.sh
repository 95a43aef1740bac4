#!/usr/bin/env bash
# Trains and tests with every per-recording stage split into jobs.
#
# usage: [cmd=local] [nj=4] [cpus=8] [passes=8] [augment=2] run.sh TRAIN_DIR TEST_DIR WORK_DIR
#
# cmd=local    runs the jobs on this machine;
# cmd=slurm    submits job arrays that depend on each other, and waits (sbatch reads its own
#              SBATCH_* variables, such as SBATCH_PARTITION);
# cmd=run.pl   or any other value is a Kaldi launcher, with its options: "slurm.pl --mem 2G".
#
# nj is the number of one-core jobs in a split stage. The GMM's start and the SVM are one job each,
# which asks for cpus cores: by default as many as this machine has, and on a cluster at most 8.
#
# An output is whole or absent, so after a failure the same command does only what is missing.
set -euo pipefail
# shellcheck source=examples/common.sh
. "$(dirname "$0")/../common.sh"
(($# == 3)) || usage
train=$1 test=$2 work=$3
cmd=${cmd:-local} nj=${nj:-4} passes=${passes:-8} augment=${augment:-2}
if [[ -z ${cpus:-} ]]; then
  cpus=$(getconf _NPROCESSORS_ONLN)
  [[ $cmd == local ]] || ((cpus <= 8)) || cpus=8
fi

# Launchers such as slurm.pl pass on no variable but PATH, so ours travel as arguments.
job=("$examples/cluster/job.sh")
for name in "${!DIGITKERN_@}"; do job+=("$name=${!name}"); done

# Outputs are reused only for the same data and settings.
mkdir -p "$work/log"
signature="$nj $passes $augment $(find "$train/" "$test/" -maxdepth 1 -type f -exec cksum {} + | sort | cksum)"
[[ -f $work/signature ]] || echo "$signature" >"$work/signature"
[[ $(<"$work/signature") == "$signature" ]] || {
  echo "$work was made from other data or settings; choose a new WORK_DIR" >&2
  exit 1
}

submitted=()
# [cores=1] step NAME COUNT ARGUMENT...  runs `digitkern ARGUMENT...` for each JOB from 1 to COUNT
# whose output, the last argument, is missing.
cores=1
step() {
  local name=$1 count=$2 missing=() j
  shift 2
  local output=${*: -1}
  for ((j = 1; j <= count; j++)); do [[ -e ${output//JOB/$j} ]] || missing+=("$j"); done
  ((${#missing[@]})) || return 0
  echo "$name: job(s) ${missing[*]}" >&2
  case $cmd in
    local)
      local pids=() failed=0
      for j in "${missing[@]}"; do
        "${job[@]}" "${@//JOB/$j}" >"$work/log/$name.$j.log" 2>&1 &
        pids+=($!)
      done
      for j in "${pids[@]}"; do wait "$j" || failed=1; done
      return "$failed"
      ;;
    slurm)
      local id after=()
      ((${#submitted[@]})) && after=(--dependency "afterok:${submitted[-1]}" --kill-on-invalid-dep yes)
      id=$(sbatch --parsable --job-name "$name" --array "$(IFS=, && echo "${missing[*]}")" \
        --cpus-per-task "$cores" --output "$work/log/$name.%a.log" "${after[@]}" \
        "${job[@]}" "$@") || return
      submitted+=("${id%%;*}")
      ;;
    *)
      local launcher=$cmd
      [[ $cmd != *.pl* ]] || ((cores == 1)) || launcher+=" --num-threads $cores"
      $launcher "JOB=1:$count" "$work/log/$name.JOB.log" "${job[@]}" "$@"
      ;;
  esac
}

finish() {
  [[ -e $work/hyp.txt ]] || echo "A job failed: see $work/log, then run the same command again." >&2
}
trap finish EXIT

feats=() embs=() hyps=()
for ((j = 1; j <= nj; j++)); do
  feats+=("$work/feats.$j.h5") embs+=("$work/emb.$j.h5") hyps+=("$work/hyp.$j.txt")
done

step featurize "$nj" featurize --nj 1 --augment "$augment" --shard "JOB/$nj" "$train" "$work/feats.JOB.h5"
cores=$cpus step init-gmm 1 train-gmm --nj "$cpus" --num-iters 0 "${feats[@]}" "$work/gmm.0.h5"
for ((pass = 1; pass <= passes; pass++)); do
  gmm=$work/gmm.$((pass - 1)).h5
  step "stats-$pass" "$nj" gmm-acc-stats --nj 1 "$gmm" "$work/feats.JOB.h5" "$work/stats.$pass.JOB.h5"
  step "update-$pass" 1 gmm-est "$gmm" "${feats[@]/#"$work"\/feats/$work/stats.$pass}" "$work/gmm.$pass.h5"
done
step embed "$nj" fisher-embed --nj 1 "$work/gmm.$passes.h5" "$work/feats.JOB.h5" "$work/emb.JOB.h5"
cores=$cpus step train-svm 1 train-svm --nj "$cpus" "${embs[@]}" "$work/model.h5"
step recognize "$nj" recognize --nj 1 --shard "JOB/$nj" "$work/model.h5" "$test" --output "$work/hyp.JOB.txt"
step merge 1 merge "${hyps[@]}" "$work/hyp.txt"

if ((${#submitted[@]})); then
  sbatch --quiet --wait --job-name wait --dependency "afterany:$(IFS=: && echo "${submitted[*]}")" \
    --output /dev/null --wrap true
fi
[[ -e $work/hyp.txt ]]
digitkern score "$test" "$work/hyp.txt"
