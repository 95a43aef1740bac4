#!/usr/bin/env bash
# The five stages on the Free Spoken Digit Dataset, with its official split.
#
# usage: run.sh [--stage N] [RECORDINGS_DIR [WORK_DIR]]
#
# With no RECORDINGS_DIR it fetches the corpus with git (Zohar Jackson and contributors,
# CC BY-SA 4.0). WORK_DIR is work/fsdd unless given. --stage N runs stage N and all later ones.
set -euo pipefail
# shellcheck source=examples/common.sh
. "$(dirname "$0")/../common.sh"
parse_arguments "$@"
((${#args[@]} <= 2)) || usage
work=${args[1]:-work/fsdd}
recordings=${args[0]:-$work/download/recordings}

if ((stage <= 0)); then
  [[ -n ${args[0]:-} ]] || fetch_fsdd "$work/download"
  digitkern prepare "$recordings" "$work/data/all" --pattern '{label}_{speaker}_{take}.wav'
  # Takes 0 to 4 are the test set, so the same six voices are on both sides.
  digitkern split --test-ids '_[0-4]$' "$work/data/all" "$work/data/train" "$work/data/test"
fi

if ((stage <= 1)); then
  digitkern featurize --augment 2 "$work/data/train" "$work/train.feats.h5"
  digitkern featurize "$work/data/test" "$work/test.feats.h5"
fi

if ((stage <= 2)); then
  digitkern train-gmm "$work/train.feats.h5" "$work/gmm.h5"
fi

if ((stage <= 3)); then
  for part in train test; do
    digitkern fisher-embed "$work/gmm.h5" "$work/$part.feats.h5" "$work/$part.emb.h5"
  done
fi

if ((stage <= 4)); then
  digitkern train-svm "$work/train.emb.h5" "$work/model.h5"
fi

if ((stage <= 5)); then
  digitkern evaluate "$work/model.h5" "$work/test.emb.h5" | tee "$work/results.txt"
  echo "For accuracy on new voices, run: digitkern crossval $work/data/all" >&2
fi
