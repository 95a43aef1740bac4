#!/usr/bin/env bash
# Sonkamble and Doye, "A Novel Linear-Polynomial Kernel to Construct Support Vector Machines for
# Speech Recognition", on FSDD cut to the paper's size. Takes 0-9 of the first five speakers are for
# training and 10-14 for testing. Nothing in it is random, so each system runs once.
#
# usage: run.sh RECORDINGS_DIR WORK_DIR
set -euo pipefail
# shellcheck source=examples/common.sh
. "$(dirname "$0")/../common.sh"
(($# == 2)) || usage
recordings=$1 work=$2 conf=$examples/sonkamble/conf

digitkern prepare "$recordings" "$work/all" --pattern '{label}_{speaker}_{take}.wav'
five="^($(awk 'NR <= 5 { printf "%s%s", (NR > 1 ? "|" : ""), $1 }' "$work/all/spk2utt"))-.*"
digitkern split --train-ids "${five}_[0-9]$" --test-ids "${five}_1[0-4]$" \
  "$work/all" "$work/train" "$work/test"
for part in train test; do
  digitkern featurize --config "$conf/lpcc.conf" "$work/$part" "$work/$part.feats.h5"
  digitkern pool --slices 8 "$work/$part.feats.h5" "$work/$part.emb.h5"
done

# one_system KERNEL SETTING [OPTION...] prints "kernel setting accuracy", and keeps the pair tables.
one_system() {
  local name=$work/$1-$2 result
  digitkern train-svm -q --config "$conf/svm.conf" --kernel "$1" "${@:3}" "$work/train.emb.h5" "$name.h5"
  digitkern pairs "$name.h5" "$work/test.emb.h5" >"$name.pairs.txt"
  result=$(digitkern evaluate --json --hyp "$name.hyp" "$name.h5" "$work/test.emb.h5")
  echo "$1 $2 $(percent accuracy <<<"$result")"
}

{
  one_system linear 1
  for kernel in poly lp; do
    for degree in 2 3 4 5; do one_system "$kernel" "$degree" --degree "$degree"; done
  done
  one_system rbf 0.5 --gamma 0.5
} >"$work/runs"
summarise <"$work/runs" >"$work/results.tsv"

for name in poly-2 lp-2; do
  echo "== The 45 pairs: kernel and degree $name" && cat "$work/$name.pairs.txt" && echo
done
echo "== Accuracy (%) on FSDD, speakers heard in training; the setting is the degree, or gamma"
cut -f 1-3 "$work/results.tsv"
echo && echo "== The LP kernel against the polynomial, at degree 2"
digitkern compare "$work/test/text" "$work/poly-2.hyp" "$work/lp-2.hyp"
