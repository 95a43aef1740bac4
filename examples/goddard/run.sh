#!/usr/bin/env bash
# Goddard et al., "Two Sequence Kernels for the Classification of Speech Data": Tables 1 and 2 on
# FSDD, cut to the paper's size. Takes 0-6 of all six speakers are for training and 7-9 for testing.
#
# usage: [SEEDS=10] run.sh RECORDINGS_DIR WORK_DIR
set -euo pipefail
# shellcheck source=examples/common.sh
. "$(dirname "$0")/../common.sh"
(($# == 2)) || usage
recordings=$1 work=$2 conf=$examples/goddard/conf seeds=${SEEDS:-10}

digitkern prepare "$recordings" "$work/all" --pattern '{label}_{speaker}_{take}.wav'
digitkern split --train-ids '_[0-6]$' --test-ids '_[7-9]$' "$work/all" "$work/train" "$work/test"
for part in train test; do
  digitkern featurize --config "$conf/mfcc.conf" "$work/$part" "$work/$part.feats.h5"
done

score() { digitkern evaluate --nj 1 --json "$1" "$work/test.feats.h5"; }

# Prints "system N accuracy" for each system that uses GMMs, from one seed.
one_seed() {
  local dir=$work/seed$1 n result
  for n in 1 2 3 4 10 30; do
    local gmm=(train-gmm -q --nj 1 --config "$conf/gmm.conf" --num-gauss "$n" --seed "$1")
    digitkern "${gmm[@]}" --decision vote "$work/train.feats.h5" "$dir/vote$n.h5"
    digitkern "${gmm[@]}" --decision sequence "$work/train.feats.h5" "$dir/gmm$n.h5"
    result=$(score "$dir/vote$n.h5")
    echo "gmm-frame $n $(percent frame_accuracy <<<"$result")"
    echo "gmm-vote $n $(percent accuracy <<<"$result")"
    result=$(score "$dir/gmm$n.h5")
    echo "gmm-sequence $n $(percent accuracy <<<"$result")"
    ((n <= 4)) || continue
    for system in fisher-full fisher-means; do
      digitkern fisher-embed -q --nj 1 --config "$conf/$system.conf" \
        "$dir/gmm$n.h5" "$work/train.feats.h5" "$dir/train.emb.h5"
      digitkern train-svm -q --nj 1 --config "$conf/svm.conf" "$dir/train.emb.h5" "$dir/$system$n.h5"
      result=$(score "$dir/$system$n.h5")
      echo "$system $n $(percent accuracy <<<"$result")"
    done
  done
}

# The framewise SVM has no random part.
digitkern train-svm --framewise --config "$conf/svm-frame.conf" "$work/train.feats.h5" "$work/svm-frame.h5"
result=$(score "$work/svm-frame.h5")

every_other_seed() { for ((seed = $1; seed < seeds; seed += 2)); do one_seed "$seed"; done; }
echo "running $seeds seed(s), two at a time" >&2
every_other_seed 0 >"$work/runs.even" &
even=$!
every_other_seed 1 >"$work/runs.odd"
wait "$even"

{
  LC_ALL=C sort -s -k1,1 "$work/runs.even" "$work/runs.odd"
  echo "svm-frame rbf $(percent frame_accuracy <<<"$result")"
  echo "svm-vote rbf $(percent accuracy <<<"$result")"
} | summarise >"$work/results.tsv"

# Prints a table with a row for each setting and a column for each system named.
show() {
  awk -v systems="$*" '
    BEGIN { count = split(systems, name); printf "%4s", "N"; for (i = 1; i <= count; i++) printf "%14s", name[i]; print "" }
    { accuracy[$1, $2] = $3 }
    $1 == name[1] { setting[++rows] = $2 }
    END {
      for (row = 1; row <= rows; row++) {
        printf "%4s", setting[row]
        for (i = 1; i <= count; i++) printf "%14s", accuracy[name[i], setting[row]]
        print ""
      }
    }' "$work/results.tsv"
}
echo "Accuracy (%) on FSDD, speakers heard in training, mean of $seeds seed(s)"
echo && echo "Table 1: framewise classifiers" && show gmm-frame gmm-vote && show svm-frame svm-vote
echo && echo "Table 2: sequence classifiers" && show gmm-sequence fisher-full fisher-means
