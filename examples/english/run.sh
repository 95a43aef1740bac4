#!/usr/bin/env bash
# A general model of the English digits, 0 to 9 and "oh", for single words and for strings.
#
# usage: run.sh [--stage N] [FSDD_RECORDINGS_DIR AN4_DIR [WORK_DIR]]
#
# It trains on Whisper tiny's encoder (OpenAI), which is downloaded once, and on two corpora:
#   the Free Spoken Digit Dataset (Zohar Jackson and contributors, CC BY-SA 4.0), for single words;
#   AN4 (Carnegie Mellon University, under a BSD-style licence), for fluent strings and more voices.
# With no folders it fetches both with git. AN4_DIR holds the recordings and a MANIFEST.tsv with the
# columns path, text, speaker and split. One of FSDD's speakers and AN4's test speakers are kept
# out of training, and the model is checked on them.
#
# WORK_DIR is work/english unless given. --stage N runs stage N and all later ones.
# TAKES=N trains on N takes of each digit from each of FSDD's speakers, not 10.
set -euo pipefail
# shellcheck source=examples/common.sh
. "$(dirname "$0")/../common.sh"
parse_arguments "$@"
((${#args[@]} != 1 && ${#args[@]} <= 3)) || usage
work=${args[2]:-work/english}
fsdd=${args[0]:-$work/fsdd/recordings}
an4=${args[1]:-$work/an4}
takes=${TAKES:-10}
[[ $takes =~ ^[0-9]+$ ]] || usage

# Prints manifest rows for the first takes of each digit, from names such as 7_theo_12.wav.
fsdd_rows() {
  printf '%s\n' "$1"/?_*_*.wav | awk -F / -v OFS='\t' -v takes="$takes" '{
    split($NF, part, /[_.]/)
    if (part[3] < takes + 0) print $0, part[1], part[2], (part[2] == "george" ? "words" : "train")
  }'
}

# Prints manifest rows for the strings that hold only digits, with "seven" written as 7.
an4_rows() {
  folder=$1 awk -F '\t' -v OFS='\t' '
    BEGIN {
      for (n = split("zero one two three four five six seven eight nine", names, " "); n; n--)
        label[names[n]] = n - 1
      label["oh"] = "oh"
    }
    NR > 1 {
      count = split($2, words, " ")
      for (n = 1; n <= count; n++) {
        if (!(words[n] in label)) next
        text = (n > 1 ? text " " : "") label[words[n]]
      }
      if (count) print ENVIRON["folder"] "/" $1, text, $3, ($4 == "train" ? "train" : "strings")
    }' "$1/MANIFEST.tsv"
}

if ((stage <= 0)); then
  [[ -n ${args[0]:-} ]] || fetch_fsdd "$work/fsdd"
  [[ -n ${args[1]:-} ]] || fetch_an4 "$an4"
  fsdd=$(cd "$fsdd" && pwd)
  an4=$(cd "$an4" && pwd)
  mkdir -p "$work/data"
  rows=$(fsdd_rows "$fsdd" && an4_rows "$an4")
  for part in train words strings; do
    awk -F '\t' -v OFS='\t' -v part="$part" '
      BEGIN { print "path", "text", "speaker" }
      $4 == part { print $1, $2, $3 }' <<<"$rows" >"$work/data/$part.tsv"
    digitkern prepare "$work/data/$part.tsv" "$work/data/$part"
  done
fi

if ((stage <= 1)); then
  digitkern train --encoder whisper-tiny "$work/data/train" "$work/model.h5"
fi

if ((stage <= 2)); then
  for part in words strings; do
    echo "== $part, from speakers who were kept out of training"
    digitkern evaluate "$work/model.h5" "$work/data/$part" | tee "$work/$part.txt" | grep '^%'
  done
  printf '\nTo recognise a recording of your own, of one digit or of several, run:\n' >&2
  printf '  digitkern recognize %q my-recording.wav\n' "$work/model.h5" >&2
fi
