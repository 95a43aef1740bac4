#!/usr/bin/env bash
# The peer on fluent strings: the grammar is a loop over the words, at their frequencies.
# usage: kaldi-strings.sh TRAIN_DIR|- TEST_DIR WORK_DIR; see kaldi-common.sh.
graphs() {
  cut -d ' ' -f 2- "$train/text" | tr ' ' '\n' | sort | uniq -c | awk '{ print $2, NR, $1 }' >"$w/words"
  awk '{ print 1, 0, $2 + 1, $2 } BEGIN { print "2 1 0 0 0.69\n2 1 1 0 0.69\n0 1 0 0 0.69\n0 1 1 0 0.69" }
       END { print 1 }' "$w/words" | fstcompile | fstarcsort --sort_type=olabel >"$w/L.fst"
  awk 'NR == FNR { all += $3; next } { print 0, 0, $2, $2, -log($3 / all) } END { print 0 }' \
    "$w/words" "$w/words" | fstcompile >"$w/G.fst"
}
# shellcheck source=benchmarks/kaldi-common.sh
source "$(dirname "$0")/kaldi-common.sh"
