#!/usr/bin/env bash
# Runs under .ci/lab/with-slurm, and asks ibtally about two real jobs.
# usage: slurm-jobs.sh BINARY
set -euo pipefail
cd "$SLURM_DIR"
echo 'sim.fat_tree { leaves = 3 }; sim.rise { port = "leaf02/5", counters = { SymbolErrorCounter = 50 } }' >site.lua
ibtally=("$1" --fabric site.lua --virtual-time --format json)

across=$(sbatch --parsable --nodelist='gpu[004-005]' --wrap 'sleep 600')
within=$(sbatch --parsable --nodelist='gpu[006-008]' --wrap 'sleep 600')
end_jobs() {
  scancel "$across" "$within"
  while [ -n "$(squeue --noheader)" ] && ((SECONDS < 120)); do sleep 0.1; done
}
trap end_jobs EXIT
until [ "$(squeue --noheader --states=RUNNING | wc -l)" = 2 ]; do
  ((SECONDS < 60)) || { echo 'the jobs did not start'; exit 1; }
  sleep 0.1
done

findings() { { "${ibtally[@]}" health "${@:2}" || true; } | jq -r "select(.type == \"finding\") | $1"; }
echo "across leaves: $(findings .kind --job "$across")"
echo "on one leaf: $(findings .kind --job "$within")"
echo "hurt: $(findings '.hosts + " " + .jobs' --jobs)"
"${ibtally[@]}" health --job 999 >/dev/null || echo "unknown job: $?"
why=$(PATH=/nowhere "${ibtally[@]}" health --job "$across" 2>&1) || echo "no Slurm: $? $why"
