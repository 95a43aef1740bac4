# shellcheck shell=bash
# What kaldi-mono.sh and kaldi-strings.sh share: whole-word GMM-HMMs, trained and decoded by Kaldi's
# own programs on the schedule of its monophone recipe (40 passes, 1000 Gaussians, per-speaker mean
# normalisation, deltas), two jobs at a time. Each script supplies `graphs`, which writes the word
# list, L.fst and G.fst. The output is "utterance word ..." for each test utterance.
#
# Needs Kaldi on PATH:  micromamba create -y -p DIR -c conda-forge 'kaldi=*=cpu*'
# Data directories need wav.scp (16-bit WAV, or pipes), text and utt2spk, sorted.
# With - for TRAIN_DIR, it only decodes, with the model that an earlier run left in WORK_DIR.
set -euo pipefail
[[ $# == 3 ]] || { echo "usage: $0 TRAIN_DIR|- TEST_DIR WORK_DIR" >&2; exit 2; }
export LC_ALL=C OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1
train=$1 test=$2 w=$3
mkdir -p "$w"
exec 2>"$w/log"

both() { "$@" 0 & local first=$!; "$@" 1; wait "$first"; }
half() { awk -v j="$2" 'NR % 2 == j' "$1"; }

mfcc() {
  half "$1/wav.scp" "$3" | compute-mfcc-feats --sample-frequency=8000 --use-energy=false \
    --allow-downsample=true scp:- "ark,scp:$w/$2.raw$3,$w/$2.scp$3"
}
normalise() {
  apply-cmvn --utt2spk="ark:$1/utt2spk" "ark:$w/$2.cmvn" "scp:$w/$2.scp$3" ark:- |
    add-deltas ark:- "ark:$w/$2.$3"
}
features() {
  both mfcc "$1" "$2"
  awk '{ u[$2] = u[$2] " " $1 } END { for (s in u) print s u[s] }' "$1/utt2spk" | sort >"$w/spk2utt"
  sort "$w/$2".scp[01] >"$w/$2.all"
  compute-cmvn-stats --spk2utt="ark:$w/spk2utt" "scp:$w/$2.all" "ark:$w/$2.cmvn"
  both normalise "$1" "$2"
}
decode() {
  gmm-decode-faster --beam=30 --acoustic-scale=0.1 \
    "$w/mdl" "$w/HCLG.fst" "ark:$w/test.$1" "ark,t:$w/hyp.$1"
}
recognise() {
  features "$test" test
  both decode
  awk 'NR == FNR { word[$2] = $1; next } { for (i = 2; i <= NF; i++) $i = word[$i]; print }' \
    "$w/words" "$w"/hyp.[01] | sort
}
[[ $train != - ]] || { recognise; exit; }

features "$train" train

# Phone 1 is silence (3 states); word k is phone k + 1 (9 states).
graphs
n=$(wc -l <"$w/words")
entry() {
  echo "<TopologyEntry> <ForPhones> $1 </ForPhones>"
  for ((s = 0; s < $2; s++)); do
    echo "<State> $s <PdfClass> $s <Transition> $s 0.75 <Transition> $((s + 1)) 0.25 </State>"
  done
  echo "<State> $2 </State> </TopologyEntry>"
}
echo "<Topology> $(entry 1 3) $(entry "$(seq -s ' ' 2 $((n + 1)))" 9) </Topology>" >"$w/topo"
awk 'NR == FNR { id[$1] = $2; next } { for (i = 2; i <= NF; i++) $i = id[$i]; print }' \
  "$w/words" "$train/text" >"$w/text"

scales=(--transition-scale=1.0 --acoustic-scale=0.1 --self-loop-scale=0.1)
start() {
  half "$w/text" "$1" | compile-train-graphs "$w/tree" "$w/mdl" "$w/L.fst" ark:- "ark:$w/fsts.$1"
  align-equal-compiled "ark:$w/fsts.$1" "ark:$w/train.$1" "ark:$w/ali.$1"
}
align() {
  gmm-align-compiled "${scales[@]}" --beam=10 --retry-beam=40 \
    "$w/mdl" "ark:$w/fsts.$1" "ark:$w/train.$1" "ark:$w/ali.$1"
}
accumulate() { gmm-acc-stats-ali "$w/mdl" "ark:$w/train.$1" "ark:$w/ali.$1" "$w/acc.$1"; }

gmm-init-mono --train-feats="ark:subset-feats --n=10 ark:$w/train.0 ark:- |" \
  "$w/topo" 39 "$w/mdl" "$w/tree"
both start
states=$((3 + 9 * n))
for ((pass = 0; pass < 40; pass++)); do
  [[ " 1 2 3 4 5 6 7 8 9 10 12 14 16 18 20 23 26 29 32 35 38 " == *" $pass "* ]] && both align
  both accumulate
  gmm-est --power=0.25 --mix-up=$((states + (1000 - states) * (pass < 30 ? pass : 30) / 30)) \
    "$w/mdl" "gmm-sum-accs - $w/acc.0 $w/acc.1 |" "$w/mdl"
done

compile-graph --transition-scale=1.0 --self-loop-scale=0.1 \
  "$w/tree" "$w/mdl" "$w/L.fst" "$w/G.fst" "$w/HCLG.fst"
recognise
