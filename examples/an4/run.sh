#!/usr/bin/env bash
# Fluent strings, stage by stage: CMU's AN4 corpus of numbers and spelled names, with its own split.
#
# usage: run.sh [--stage N] [AN4_DIR [WORK_DIR]]
#
# AN4_DIR holds the recordings and a MANIFEST.tsv with the columns path, text, speaker and split.
# With no AN4_DIR it fetches the corpus with git (Carnegie Mellon University, under a BSD-style
# licence). WORK_DIR is work/an4 unless given. --stage N runs stage N and all later ones.
set -euo pipefail
# shellcheck source=examples/common.sh
. "$(dirname "$0")/../common.sh"
parse_arguments "$@"
((${#args[@]} <= 2)) || usage
work=${args[1]:-work/an4}
corpus=${args[0]:-$work/download}

if ((stage <= 0)); then
  [[ -n ${args[0]:-} ]] || fetch_an4 "$corpus"
  prepare_an4 "$corpus" "$work/data"
fi

if ((stage <= 1)); then
  digitkern featurize --augment 1 "$work/data/train" "$work/train.feats.h5"
  digitkern featurize "$work/data/test" "$work/test.feats.h5"
fi

if ((stage <= 2)); then
  digitkern train-hmm "$work/train.feats.h5" "$work/hmm.h5"
fi

if ((stage <= 3)); then
  digitkern align --ctm "$work/train.ctm" "$work/hmm.h5" "$work/train.feats.h5" "$work/train.words.h5"
fi

if ((stage <= 4)); then
  digitkern train-gmm "$work/train.words.h5" "$work/gmm.h5"
fi

if ((stage <= 5)); then
  digitkern fisher-embed "$work/gmm.h5" "$work/train.words.h5" "$work/train.emb.h5"
fi

if ((stage <= 6)); then
  digitkern train-svm "$work/train.emb.h5" "$work/model.h5"
fi

# The test set is not aligned: the model finds the words in whole utterances by itself.
if ((stage <= 7)); then
  digitkern evaluate "$work/model.h5" "$work/test.feats.h5" | tee "$work/results.txt"
fi
