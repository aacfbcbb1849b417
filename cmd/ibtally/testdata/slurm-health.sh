#!/usr/bin/env bash
# Runs under .ci/lab/with-slurm, and takes one node through its life under the shipped health check.
# Slurm itself runs the check on the node "late". On "n1" this script does, so that each step is one run.
# usage: slurm-health.sh BINARY HEALTHCHECK
set -euo pipefail
healthcheck=$2
cd "$SLURM_DIR"
mkdir -p /etc/ibtally
printf '#!/bin/sh\necho "$*" >>%s/syslog\n' "$PWD" >/usr/local/bin/logger
chmod +x /usr/local/bin/logger

port() { echo "$PWD/$1/class/infiniband/mlx5_0/ports/1"; }
set_link() { echo "$2" >"$1.new" && mv "$1.new" "$(port "$1")/state"; }
set_errors() { echo "$1" >"$(port n1)/counters/symbol_error"; }
for node in late n1; do
  mkdir -p "$(port $node)/counters"
  echo InfiniBand >"$(port $node)/link_layer"
  echo '200 Gb/sec (4X HDR)' >"$(port $node)/rate"
  echo 0 >"$(port $node)/counters/symbol_error"
  set_link $node '2: INIT'
done

# Until the settings are there, the check finds no ibtally, which drains nothing.
cat >/etc/ibtally/slurm.env <<ENV
[ "\$SLURMD_NODENAME" = late ] || [ -n "\${by_hand:-}" ] || exit 0
IBTALLY_STATE_DIR=$PWD/state-\$SLURMD_NODENAME
hostcheck_options="--sysfs $PWD/\$SLURMD_NODENAME"
boot_grace=0
eval "\${by_hand:-}"
ENV
ln -s "$1" /usr/local/bin/ibtally

state_of() { sinfo --noheader --Node --nodes="$1" --format='%T %E'; }
await_state() {
  local end=$((SECONDS + 60))
  until [[ $(state_of "$1") = "$2 "* ]]; do
    ((SECONDS < end)) || { echo "gave up: $1 is $(state_of "$1")"; tail syslog; exit 1; }
    sleep 0.1
  done
  echo "$1: $(state_of "$1")"
}
await_state late drained
set_link late '4: ACTIVE'
await_state late idle
sed -i '1s/.*/[ -n "${by_hand:-}" ] || exit 0/' /etc/ibtally/slurm.env

# check HEADING [SETTINGS]
# It drops the * with which Slurm marks a resumed node until its next ping.
check() {
  env -i SLURMD_NODENAME=n1 by_hand="${2:-:}" "$healthcheck"
  echo "$1: $(state_of n1 | tr -d '*')"
}
administer() { scontrol update NodeName=n1 "$@"; }

check 'just booted' 'boot_grace=999999999'
check 'link not up'
set_link n1 '4: ACTIVE'
rm -r state-n1
check 'only recorded'
set_errors 'N/A'
check 'unreadable'
set_errors 0
check 'readable again' >/dev/null
check 'passes'

set_errors 7
check 'rise' 'hold=1s'
check 'held'
await_pass() { until [[ $(check 'hold over' 'hold=1s' | tee last) = *idle* ]] || ((SECONDS > 120)); do sleep 0.3; done; }
await_pass
cat last

echo 'slow-link.severity = minor' >/etc/ibtally/health.conf
check 'minor' 'hold=1s hostcheck_options="$hostcheck_options --rate 400"'
set_link n1 '1: DOWN'
check 'minor and grave' 'hold=1s hostcheck_options="$hostcheck_options --rate 400"'
rm /etc/ibtally/health.conf
check 'spared' 'hold=1s spared_kinds="paused-by-network port-state"'
check 'mistaken settings' 'hostcheck_options=--no-such-option'
check 'down again' 'hold=1s' >/dev/null
printf '#!/bin/sh\nexit 124\n' >/usr/local/bin/timeout
chmod +x /usr/local/bin/timeout
check 'Slurm silent' >/dev/null
tail -n 2 syslog
rm /usr/local/bin/timeout
cat >/etc/ibtally/acks <<ACKS
{"format":"ibtally-acks","version":1}
{"address": "$(hostname -s)", "until": "$(date -u -d '1 hour' +%FT%TZ)"}
ACKS
check 'acknowledged' 'hold=1s'
administer State=RESUME
check 'acknowledged, in service' 'hold=1s'
rm /etc/ibtally/acks
check 'no longer acknowledged' 'hold=1s' >/dev/null

administer State=DRAIN Reason="$(state_of n1 | cut -d ' ' -f 2-), ticket 12"
set_link n1 '4: ACTIVE'
check 'added to' 'hold=1s'
set_link n1 '1: DOWN'
for state in DOWN FAIL DRAIN; do
  administer State=RESUME
  administer State=$state Reason='new fan'
  check "administrator's $state"
done

administer State=RESUME
printf '#!/bin/sh\necho Access denied >&2\nexit 1\n' >/usr/local/bin/scontrol
chmod +x /usr/local/bin/scontrol
check 'refused' >/dev/null
tail -n 1 syslog
