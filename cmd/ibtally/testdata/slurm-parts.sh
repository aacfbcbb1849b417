#!/usr/bin/env bash
# Runs under .ci/lab/with-slurm with accounting, on the hosts c1a, c2a, gpu001 and gpu002.
# usage: slurm-parts.sh BINARY
set -euo pipefail
cd "$SLURM_DIR"
ibtally=$1

await() {
  local end=$((SECONDS + 60))
  until "$@"; do
    ((SECONDS < end)) || { echo "gave up on: $*"; squeue; sinfo; exit 1; }
    sleep 0.1
  done
}
jobs_running() { [ "$(squeue --noheader --states=RUNNING,COMPLETING | wc -l)" = "$1" ]; }
end_jobs() { scancel --user=root && await jobs_running 0; }
trap end_jobs EXIT

# Each host has a sysfs of its own, with enough ports for a record of many pieces.
for port in {c1a,c2a,gpu001,gpu002}/class/infiniband/mlx5_{0..7}/ports/1; do
  mkdir -p "$port/counters"
  echo '4: ACTIVE' >"$port/state"
  echo InfiniBand >"$port/link_layer"
  for counter in symbol_error link_downed port_rcv_errors port_xmit_discards; do echo 0 >"$port/counters/$counter"; done
done
printf '#!/bin/sh\nexec %s --sysfs %s/$SLURMD_NODENAME "$@"\n' "$ibtally" "$PWD" >remote
chmod +x remote
fleet() { "$ibtally" fleet --program "$PWD/remote" "$@"; }

fleet --hosts 'c[1-2]a,gpu[001-002]' --save before.json -- snapshot --host
echo 41 >c2a/class/infiniband/mlx5_5/ports/1/counters/symbol_error
await jobs_running 0
fleet --hosts 'c[1-2]a,gpu[001-002]' --save after.json -- snapshot --host
"$ibtally" diff before.json after.json || echo "diff: $?"

# The records have every length around one and two pieces.
cat >lengths.lua <<'LUA'
for length = 900, 2100 do
  out.record("long", { padding = (" "):rep(length), length = length })
end
LUA
await jobs_running 0
fleet --format json --hosts c1a,gpu001 -- "$PWD/lengths.lua" >lengths.json
echo "whole records: $(jq 'select(.type == "long" and (.padding | length) == .length) | 1' lengths.json | wc -l)"

# `answers` pairs the host that fleet gives a record with the one that made it. `ask` adds what other scripts take.
echo 'out.record("here", { name = os.getenv("SLURMD_NODENAME") })' >here.lua
answers() {
  fleet --format json "$@" -- "$PWD/here.lua" | jq -r 'select(.type == "here") | .host + "=" + .name' | sort | xargs
}
ask() {
  echo "$1: fleet $(answers --job "$2"); $("$ibtally" -e "local slurm = require 'ibtally.read.slurm'
    print('now ' .. fabric.fold(slurm.hosts_of('$2')) .. '; past ' .. fabric.fold(slurm.finished('$2').hosts))")"
}
accounted() { [ "$(sacct --noheader --allocations --state=RUNNING --jobs="$1" | wc -l)" = "$2" ]; }
echo 'sim.fat_tree {} sim.rise { port = "gpu002", counters = { SymbolErrorCounter = 50 } }' >site.lua
health() { "$ibtally" --fabric site.lua --virtual-time health --job "$1" &>/dev/null && echo 0 || echo $?; }

await jobs_running 0
array=$(sbatch --parsable --array=1-3 --exclude=c1a,c2a --wrap 'sleep 600')
await accounted "$array" 2
ask 'task' "${array}_2"
ask 'array' "$array"
echo "health of tasks: $(health "${array}_1") $(health "${array}_2")"
why=$(fleet --job "${array}_3" -- hostcheck 2>&1) || echo "waiting task: $? $why"
end_jobs

mixed=$(sbatch --parsable --nodelist=gpu001 : --nodes=2 --nodelist=c1a,c2a --wrap 'sleep 600')
await accounted "$mixed" 2
ask 'heterogeneous' "$mixed"
ask 'component' "$mixed+1"
echo "health of a component: $(health "$mixed+0")"
end_jobs

# A job that waits for gpu001 has backfill plan gpu002 for it.
sbatch --quiet --time=60 --nodelist=gpu001 --wrap 'sleep 600'
await jobs_running 1
sbatch --quiet --time=60 --nodes=2 --nodelist='gpu[001-002]' --wrap 'sleep 600'
is_planned() { [ "$(sinfo --noheader --nodes=gpu002 --format=%t)" = plnd ]; }
await is_planned
echo "planned: $(answers --hosts gpu002,c1a)"
