#!/usr/bin/env bash
# Runs under .ci/lab/with-slurm, with the shipped prolog, epilog and health check in place.
# usage: slurm.sh BINARY
set -euo pipefail
ln -s "$1" /usr/local/bin/ibtally
mkdir -p /etc/ibtally
install -d -o slurm /var/lib/ibtally /var/log/ibtally
cd "$SLURM_DIR"

await() {
  local end=$((SECONDS + 60))
  until "$@"; do
    ((SECONDS < end)) || { echo "gave up on: $*"; tail -n 20 slurmctld.log; exit 1; }
    sleep 0.1
  done
}
no_jobs() { [ -z "$(squeue --noheader)" ]; }

# Prints a heading, the job's own output and status, and what the hooks wrote.
job() {
  echo "== $1"
  rm -f /var/log/ibtally/*
  timeout 60 srun --quiet --nodelist="$2" sh -c 'sleep 0.2; echo ran' | sort -u && echo "status 0"
  await no_jobs
  cat /var/log/ibtally/* 2>/dev/null || true
}

cat >site.lua <<'LUA'
sim.fat_tree {}
sim.bad_cable { port = "gpu002", ber = 1e-7 }
sim.power_off { node = "gpu003" }
LUA
ibtally --fabric site.lua simulate >simulate.log 2>&1 &
trap 'kill $!' EXIT
await grep -q ready simulate.log
echo IBTALLY_FABRIC=ibsim >/etc/ibtally/slurm.env

job 'bad cable' 'gpu[001-002]'
job 'unknown and down' 'gpu[002-003],login1'

cat /dev/zero >/var/lib/filler 2>/dev/null || true
job 'full' gpu002
rm /var/lib/filler

chown root /var/lib/ibtally
job 'state unwritable' gpu002
chown slurm /var/lib/ibtally

chown root /var/log/ibtally
job 'report unwritable' gpu002
chown slurm /var/log/ibtally

echo IBTALLY_FABRIC=hardware >/etc/ibtally/slurm.env
job 'no device' gpu002

echo '== health check'
is_drained() { [[ $(sinfo --noheader --nodes="$1" --format=%T) = drain* ]]; }
echo 'sim.fat_tree {}' >host.lua
echo "IBTALLY_FABRIC=$PWD/host.lua" >/etc/ibtally/slurm.env
scontrol update NodeName=gpu001 State=DRAIN Reason='new fan'
echo '[ "$SLURMD_NODENAME" = gpu003 ] || hostcheck_options="--rate 400"' >>/etc/ibtally/slurm.env
await is_drained gpu002
await is_drained login1
sinfo --noheader --Node --format='%N %T %E'
