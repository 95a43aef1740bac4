#!/usr/bin/env bash
# Strings of words: Kaldi's yesno corpus (openslr.org/1), one speaker saying eight words a recording.
#
# usage: run.sh [--stage N] RECORDINGS_DIR [WORK_DIR]
#
# As in Kaldi's recipe, the first half of the names is for training and the second for testing.
set -euo pipefail
# shellcheck source=examples/common.sh
. "$(dirname "$0")/../common.sh"
parse_arguments "$@"
((${#args[@]} == 1 || ${#args[@]} == 2)) || usage
recordings=$(cd "${args[0]}" && pwd)
work=${args[1]:-work/yesno}
export LC_ALL=C

if ((stage <= 0)); then
  shopt -s nullglob
  files=("$recordings"/[01]_*.{wav,flac})
  ((${#files[@]})) || { echo "no recordings such as 0_0_1_1_0_1_1_0.wav in $recordings" >&2; exit 1; }
  mkdir -p "$work"/data/{train,test}
  rm -f "$work"/data/{train,test}/{wav.scp,text,utt2spk}
  for i in "${!files[@]}"; do
    name=$(basename "${files[i]%.*}")
    part=$work/data/test
    ((2 * i < ${#files[@]})) && part=$work/data/train
    echo "speaker-$name ${files[i]}" >>"$part/wav.scp"
    echo "speaker-$name $(sed 's/0/no/g; s/1/yes/g; s/_/ /g' <<<"$name")" >>"$part/text"
    echo "speaker-$name speaker" >>"$part/utt2spk"
  done
fi

if ((stage <= 1)); then
  digitkern segment --skip-bad "$work/data/train" "$work/data/words"
fi

if ((stage <= 2)); then
  digitkern train "$work/data/words" "$work/model.h5"
fi

if ((stage <= 3)); then
  digitkern evaluate --sequence "$work/model.h5" "$work/data/test" | tee "$work/results.txt"
fi
