#!/usr/bin/env bash
# Runs run.sh on a private one-node Slurm that listens on loopback only, kills one of its jobs,
# runs it again, and checks the answers against those of unsharded `digitkern train`.
#
# usage: [passes=8] [hmm_passes=10] [encoder=NAME] prove_on_slurm.sh TRAIN_DIR TEST_DIR NEW_WORK_DIR
#
# Needs root, and Debian's slurmctld, slurmd, slurm-client, munge, iproute2 and procps.
set -euo pipefail
# shellcheck source=examples/common.sh
. "$(dirname "$0")/../common.sh"
(($# == 3)) || usage
train=$1 test=$2
mkdir "$3"
work=$(cd "$3" && pwd) host=$(hostname -s) state=$(mktemp -d)
export SLURM_CONF=$state/slurm.conf cmd=slurm nj=3 cpus=2
export passes=${passes:-8} hmm_passes=${hmm_passes:-10} encoder=${encoder:-}
die() { echo "FAILED: $*" >&2 && exit 1; }

daemons=()
stop() {
  ((${#daemons[@]} == 0)) || { kill "${daemons[@]}" 2>/dev/null || true; }
  wait
  rm -rf "$state"
}
trap stop EXIT

cat >"$SLURM_CONF" <<CONF
ClusterName=digitkern
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=${SLURM_PORT:-16817}
SlurmdPort=$((${SLURM_PORT:-16817} + 1))
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket=$state/munge.socket
SlurmUser=root
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
ProctrackType=proctrack/pgid
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=$host NodeAddr=127.0.0.1 CPUs=2
PartitionName=main Nodes=$host Default=YES State=UP
CONF

chmod 755 "$state"
mungekey --create --keyfile "$state/munge.key"
munged --foreground --key-file "$state/munge.key" --socket "$state/munge.socket" \
  --pid-file "$state/munge.pid" --seed-file "$state/munge.seed" 2>"$work/munged.log" &
daemons+=($!)
until_true() {
  for ((try = 0; try < 1200; try++)); do
    if "$@"; then return; fi
    sleep 0.05
  done
  die "gave up waiting for: $*; see the logs in $work"
}
until_true test -S "$state/munge.socket"
for daemon in slurmctld slurmd; do
  "$daemon" -D 2>"$work/$daemon.log" &
  daemons+=($!)
done
idle() { [[ $(sinfo --noheader --format %t 2>/dev/null) == idle ]]; }
until_true idle
listening=$(ss --no-header --tcp --listening --numeric --processes | awk '/"slurm/ { print $4 }')
echo "Slurm listens on: ${listening//$'\n'/ }"
if [[ -z $listening ]] || grep -qv '^127\.' <<<"$listening"; then die "that is not loopback only"; fi

echo "== First run: featurize's job 3 is killed"
"$examples/cluster/run.sh" "$train" "$test" "$work/run" &
recipe=$!
running() { victim=$(squeue --noheader --name featurize --states RUNNING --format %i | grep '_3$'); }
until_true running
# Slurm calls a job running before it has a process, and a signal sent so early is lost.
until_true pgrep --full "featurize .*feats\.3\.h5" >/dev/null
scancel --full --signal KILL "$victim"
if wait "$recipe"; then die "the recipe did not notice the killed job"; fi
[[ ! -e $work/run/feats.3.h5 ]] || die "the killed job left an output"
before=$(stat --format '%i %y' "$work/run"/feats.[12].h5)

echo "== Second run"
"$examples/cluster/run.sh" "$train" "$test" "$work/run"
[[ $(stat --format '%i %y' "$work/run"/feats.[12].h5) == "$before" ]] || die "finished jobs ran again"

digitkern train --quiet --num-iters "$passes" --hmm-iters "$hmm_passes" --no-splice \
  ${encoder:+--encoder "$encoder"} "$train" "$work/unsharded.h5"
digitkern recognize "$work/unsharded.h5" "$test" | cmp - "$work/run/hyp.txt" || die "the answers differ"
echo "PASSED: the rerun did only what was missing, and the answers equal the unsharded ones"
