#!/usr/bin/env bash
# A grid of kernels, GMM sizes, seeds and SNRs, to one table and a figure.
#
# usage: run.sh [--stage N] TRAIN_DIR TEST_DIR NOISE_DIR [WORK_DIR]
#
# The first two are data directories of isolated words, and NOISE_DIR holds background recordings.
# KERNELS, SIZES, SEEDS and SNRS in the environment change the grid. Features are computed once, so
# all seeds share the same perturbed copies, and all kernels share each GMM's vectors.
set -euo pipefail
# shellcheck source=examples/common.sh
. "$(dirname "$0")/../common.sh"
parse_arguments "$@"
((${#args[@]} == 3 || ${#args[@]} == 4)) || usage
train=${args[0]} test=${args[1]} noise=${args[2]} work=${args[3]:-work/grid}
mkdir -p "$work"

if ((stage <= 0)); then
  digitkern featurize -q --augment 2 "$train" "$work/feats.h5"
fi

if ((stage <= 1)); then
  for size in ${SIZES:-8 32}; do
    for seed in ${SEEDS:-0 1 2}; do
      digitkern train-gmm -q --num-gauss "$size" --seed "$seed" "$work/feats.h5" "$work/gmm.h5"
      digitkern fisher-embed -q "$work/gmm.h5" "$work/feats.h5" "$work/emb.h5"
      for kernel in ${KERNELS:-linear rbf}; do
        echo "$size Gaussians, seed $seed, $kernel kernel" >&2
        digitkern train-svm -q --kernel "$kernel" --seed "$seed" "$work/emb.h5" "$work/model.h5"
        digitkern evaluate -q --json --test-noise "$noise" --snr "${SNRS:-0,10,20,clean}" \
          "$work/model.h5" "$test"
      done
    done
  done >"$work/results.json"
fi

if ((stage <= 2)); then
  digitkern tabulate --csv "$work/grid.csv" --figure "$work/grid.pdf" --against snr "$work/results.json"
fi
