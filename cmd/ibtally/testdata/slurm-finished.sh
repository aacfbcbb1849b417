#!/usr/bin/env bash
# Runs under .ci/lab/with-slurm with accounting, and asks ibtally about a real job that has ended.
# usage: slurm-finished.sh BINARY
set -euo pipefail
cd "$SLURM_DIR"
ibtally=("$1" --fabric demo)

echo 'sim.fat_tree {} sim.flap { port = "gpu002", every = 0.3 } sim.flap { port = "gpu007", every = 0.3 }' >flapping.lua
"$1" --fabric flapping.lua watch --every 0.2s --folder memory >watch.log 2>&1 &
watcher=$!
trap 'kill $watcher' EXIT
until grep -q opened watch.log; do
  ((SECONDS < 60)) || { echo 'the watch saw nothing'; exit 1; }
  sleep 0.1
done

before=$(date +%s)
job=$(sbatch --parsable --array=5 --nodelist='gpu[002-003]' --wrap 'sleep 1')_5
until [ "$(sacct --noheader --parsable2 --allocations --format=State --jobs="$job")" = COMPLETED ]; do
  ((SECONDS < 60)) || { echo 'the job did not end'; exit 1; }
  sleep 0.1
done
after=$(date +%s)

ask() {
  "${ibtally[@]}" -e "local job = require('ibtally.read.slurm').finished('$1')
    print(fabric.fold(job.hosts), job.start, job.finish)"
}
read -r hosts start finish < <(ask "$job")
echo "hosts: $hosts"
if ((before <= start && start < finish && finish <= after)); then echo 'times: right'; fi
"$1" --format json events --folder memory --job "$job" >events.json || echo "events: $?"
echo "struck: $(jq -r 'select(.type == "occurrence") | .place' events.json | sort -u)"
why=$("$1" events --folder memory --job 999 2>&1) || echo "unknown job: $? $why"
