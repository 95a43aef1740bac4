# shellcheck shell=bash
# Sourced by the recipes: finds digitkern, and reads --stage.

examples=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
command -v digitkern >/dev/null || PATH=$examples/../.venv/bin:$PATH
command -v digitkern >/dev/null || {
  echo "digitkern is not on PATH; install it as the README says" >&2
  exit 1
}

# Prints the comment at the top of the recipe, and exits.
usage() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" >&2
  exit 2
}

# Sets $stage, and leaves the other arguments in the array $args.
parse_arguments() {
  stage=0 args=()
  while (($#)); do
    case $1 in
      --stage) stage=${2:-} && { shift || usage; } ;;
      --stage=*) stage=${1#*=} ;;
      -*) usage ;;
      *) args+=("$1") ;;
    esac
    shift || usage
  done
  [[ $stage =~ ^[0-9]+$ ]] || usage
}

# Reads `evaluate --json` and prints one of its top-level shares as a percentage.
percent() {
  grep -o "\"$1\": [0-9.e-]*" | awk 'NR == 1 { print 100 * $2 }'
}

# Reads "system setting accuracy" lines, one a run, and prints the table of their means.
summarise() {
  awk -v OFS='\t' '
    { key = $1 OFS $2; if (!n[key]++) order[++keys] = key; sum[key] += $3; squares[key] += $3 * $3 }
    END {
      print "system", "setting", "accuracy", "deviation", "runs"
      for (i = 1; i <= keys; i++) {
        key = order[i]; mean = sum[key] / n[key]; variance = squares[key] / n[key] - mean * mean
        printf "%s\t%.2f\t%.2f\t%d\n", key, mean, sqrt(variance > 0 ? variance : 0), n[key]
      }
    }'
}

# fetch_fsdd FOLDER  clones FSDD (Zohar Jackson and contributors, CC BY-SA 4.0).
fetch_fsdd() {
  [[ ! -d $1/recordings ]] || return 0
  git clone --no-checkout "${FSDD_URL:-https://github.com/Jakobovski/free-spoken-digit-dataset}" "$1"
  git -C "$1" checkout --quiet "${FSDD_COMMIT:-26eb9aa}"
}

# fetch_an4 FOLDER  clones AN4 (Carnegie Mellon University; see its LICENSE), and writes its
# MANIFEST.tsv. Each line of a .transcription file belongs to the same line of the .fileids file.
fetch_an4() {
  local folder=$1 part
  [[ ! -s $folder/MANIFEST.tsv ]] || return 0
  [[ -d $folder ]] || git clone --no-checkout "${AN4_URL:-https://github.com/cmusphinx/an4}" "$folder"
  git -C "$folder" checkout --quiet "${AN4_COMMIT:-b567d13}"
  {
    printf 'path\ttext\tspeaker\tsplit\n'
    for part in train test; do
      paste "$folder/etc/an4_$part".{fileids,transcription} | awk -F '\t' -v OFS='\t' -v part="$part" '{
        split($1, folders, "/")
        gsub(/<\/?s>|\(.*\)/, "", $2)
        gsub(/^ +| +$/, "", $2)
        print "wav/" $1 ".wav", tolower($2), folders[2], part
      }'
    done
  } >"$folder/MANIFEST.part"
  mv "$folder/MANIFEST.part" "$folder/MANIFEST.tsv"
}

# prepare_an4 FOLDER DATA  makes the data directories DATA/all, and DATA/train and DATA/test of
# the corpus's own split, from FOLDER/MANIFEST.tsv (columns path, text, speaker and split).
prepare_an4() {
  digitkern prepare "$1/MANIFEST.tsv" "$2/all"
  digitkern split --test-split test "$2/all" "$2/train" "$2/test"
}

# prepare_an4_digits FOLDER DATA_DIR  makes a data directory of the strings that hold only the
# words zero to nine and "oh", from both parts of the corpus.
prepare_an4_digits() {
  local folder
  folder=$(cd "$1" && pwd)
  mkdir -p "$(dirname "$2")"
  prefix=$folder awk -F '\t' '
    NR == 1 { print }
    NR > 1 && $2 " " ~ /^((zero|oh|one|two|three|four|five|six|seven|eight|nine) )+$/ {
      print ENVIRON["prefix"] "/" $0
    }' "$folder/MANIFEST.tsv" >"${2%/}.tsv"
  digitkern prepare "${2%/}.tsv" "$2"
}
