#!/usr/bin/env bash
# Runs under .ci/lab/with-slurm, with the shipped prolog, epilog and health check in place.
# usage: slurm.sh BINARY
set -euo pipefail
ln -s "$1" /usr/local/bin/ibtally
mkdir -p /etc/ibtally
unset IBTALLY_STATE_DIR
install -d -o slurm /var/log/ibtally # as the manual says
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
  rm -f /var/log/ibtally/job-*
  timeout 60 srun --quiet --nodelist="$2" sh -c 'sleep 0.2; echo ran' | sort -u && echo "status 0"
  await no_jobs
  cat /var/log/ibtally/job-* 2>/dev/null || true
}

cat >site.lua <<'LUA'
sim.fat_tree {}
sim.bad_cable { port = "gpu002", ber = 1e-7 }
sim.power_off { node = "gpu003" }
LUA
ibtally --fabric site.lua simulate >simulate.log 2>&1 &
started=($!)
trap 'kill "${started[@]}"' EXIT
await grep -q ready simulate.log
echo IBTALLY_FABRIC=ibsim >/etc/ibtally/slurm.env

# As systemd starts the unit: it gives the state folder to root, which has no capability to write in another's.
install -d /var/lib/ibtally
chown -R root /var/lib/ibtally
(umask 077 && exec setpriv --bounding-set=-all --no-new-privs ibtally --fabric ibsim serve >serve.log 2>&1) &
started+=($!)
has_memory() { compgen -G '/var/lib/ibtally/watch*/fabric-*.sqlite' >/dev/null; }
await has_memory

job 'bad cable' 'gpu[001-002]'
kill "${started[1]}"
wait "${started[1]}" || true
unset 'started[1]'
job 'unknown and down' 'gpu[002-003],login1'

install -d -o slurm /var/lib/full
cat /dev/zero >/var/lib/filler 2>/dev/null || true
echo IBTALLY_STATE_DIR=/var/lib/full >>/etc/ibtally/slurm.env
job 'full' gpu002
echo IBTALLY_FABRIC=ibsim >/etc/ibtally/slurm.env
rm /var/lib/filler

chown root /var/log/ibtally/running
job 'state unwritable' gpu002
chown slurm /var/log/ibtally/running

chown root /var/log/ibtally
job 'report unwritable' gpu002
chown slurm /var/log/ibtally

echo IBTALLY_FABRIC=hardware >/etc/ibtally/slurm.env
job 'no device' gpu002

echo '== health check'
is_drained() { [[ $(sinfo --noheader --nodes="$1" --format=%T) = drain* ]]; }
echo 'sim.fat_tree {}' >host.lua
echo "IBTALLY_FABRIC=$PWD/host.lua boot_grace=0" >/etc/ibtally/slurm.env
scontrol update NodeName=gpu001 State=DRAIN Reason='new fan'
echo '[ "$SLURMD_NODENAME" = gpu003 ] || hostcheck_options="--rate 400"' >>/etc/ibtally/slurm.env
await is_drained gpu002
await is_drained login1
sinfo --noheader --Node --format='%N %T %E'
