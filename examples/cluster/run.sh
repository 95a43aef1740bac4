#!/usr/bin/env bash
# Trains and tests with every per-recording stage split into jobs.
#
# usage: [cmd=local] [nj=4] [cpus=8] [passes=8] [hmm_passes=10] [augment=2] [encoder=NAME] \
#          run.sh TRAIN_DIR TEST_DIR WORK_DIR
#
# cmd=local    runs the jobs on this machine;
# cmd=slurm    submits job arrays that depend on each other, and waits (sbatch reads its own
#              SBATCH_* variables, such as SBATCH_PARTITION);
# cmd=run.pl   or any other value is a Kaldi launcher, with its options: "slurm.pl --mem 2G".
#
# nj is the number of one-core jobs in a split stage. The GMM's start and the SVM are one job each,
# which asks for cpus cores: by default as many as this machine has, and on a cluster at most 8.
#
# If any training transcript has several words, word HMMs are trained first, in hmm_passes passes,
# and align the words. encoder is featurize's --encoder.
#
# An output is whole or absent, so after a failure the same command does only what is missing.
set -euo pipefail
# shellcheck source=examples/common.sh
. "$(dirname "$0")/../common.sh"
(($# == 3)) || usage
train=$1 test=$2 work=$3
cmd=${cmd:-local} nj=${nj:-4} passes=${passes:-8} augment=${augment:-2}
hmm_passes=${hmm_passes:-10} encoder=${encoder:-}
if [[ -z ${cpus:-} ]]; then
  cpus=$(getconf _NPROCESSORS_ONLN)
  [[ $cmd == local ]] || ((cpus <= 8)) || cpus=8
fi

# Launchers such as slurm.pl pass on no variable but PATH, so ours travel as arguments.
job=("$examples/cluster/job.sh")
for name in "${!DIGITKERN_@}"; do job+=("$name=${!name}"); done

# Outputs are reused only for the same data and settings.
mkdir -p "$work/log"
signature="$nj $passes $hmm_passes $augment $encoder"
signature+=" $(find "$train/" "$test/" -maxdepth 1 -type f -exec cksum {} + | sort | cksum)"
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

# shards NAME [ENDING]  sets the array $files to WORK_DIR/NAME.1.h5, WORK_DIR/NAME.2.h5 and so on.
shards() {
  local j
  files=()
  for ((j = 1; j <= nj; j++)); do files+=("$work/$1.$j.${2:-h5}"); done
}

# reestimate MODEL DATA COUNT  takes MODEL.0.h5 to MODEL.COUNT.h5, a pass at a time, on the shards
# of DATA. The same two commands serve for HMMs and for GMMs.
reestimate() {
  local pass before stats
  for ((pass = 1; pass <= $3; pass++)); do
    before=$work/$1.$((pass - 1)).h5 stats=$1-stats.$pass
    step "$1-stats-$pass" "$nj" gmm-acc-stats --nj 1 "$before" "$work/$2.JOB.h5" "$work/$stats.JOB.h5"
    shards "$stats"
    step "$1-update-$pass" 1 gmm-est "$before" "${files[@]}" "$work/$1.$pass.h5"
  done
}

step featurize "$nj" featurize --nj 1 --augment "$augment" ${encoder:+--encoder "$encoder"} \
  --shard "JOB/$nj" "$train" "$work/feats.JOB.h5"
words=feats
if awk '{ sub(/\r$/, "") } NF > 2 { strings = 1 } END { exit !strings }' "$train/text"; then
  words=words
  shards feats
  step init-hmm 1 train-hmm --nj 1 --init-only --hmm-iters "$hmm_passes" "${files[@]}" "$work/hmm.0.h5"
  reestimate hmm feats "$hmm_passes"
  step align "$nj" align --nj 1 "$work/hmm.$hmm_passes.h5" "$work/feats.JOB.h5" "$work/words.JOB.h5"
fi
shards "$words"
cores=$cpus step init-gmm 1 train-gmm --nj "$cpus" --num-iters 0 "${files[@]}" "$work/gmm.0.h5"
reestimate gmm "$words" "$passes"
step embed "$nj" fisher-embed --nj 1 "$work/gmm.$passes.h5" "$work/$words.JOB.h5" "$work/emb.JOB.h5"
shards emb
cores=$cpus step train-svm 1 train-svm --nj "$cpus" "${files[@]}" "$work/model.h5"
step recognize "$nj" recognize --nj 1 --shard "JOB/$nj" "$work/model.h5" "$test" --output "$work/hyp.JOB.txt"
shards hyp txt
step merge 1 merge "${files[@]}" "$work/hyp.txt"

if ((${#submitted[@]})); then
  sbatch --quiet --wait --job-name wait --dependency "afterany:$(IFS=: && echo "${submitted[*]}")" \
    --output /dev/null --wrap true
fi
[[ -e $work/hyp.txt ]]
digitkern score "$test" "$work/hyp.txt"
