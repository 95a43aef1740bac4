#!/usr/bin/env bash
# The peer on isolated words: the grammar is any one word.
# usage: kaldi-mono.sh TRAIN_DIR|- TEST_DIR WORK_DIR; see kaldi-common.sh.
graphs() {
  awk '{ print $2 }' "$train/text" | sort -u | awk '{ print $1, NR }' >"$w/words"
  awk '{ print 1, 2, $2 + 1, $2 } BEGIN { print "0 1 0 0 0.69\n0 1 1 0 0.69" }
       END { print "2 3 0 0 0.69\n2 3 1 0 0.69\n3" }' "$w/words" |
    fstcompile | fstarcsort --sort_type=olabel >"$w/L.fst"
  awk '{ print 0, 1, $2, $2 } END { print 1 }' "$w/words" | fstcompile >"$w/G.fst"
}
# shellcheck source=benchmarks/kaldi-common.sh
source "$(dirname "$0")/kaldi-common.sh"
