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
