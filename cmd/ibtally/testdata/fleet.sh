#!/usr/bin/env bash
# Runs fleet on eight hosts, of which two have a fault and one hangs. With srun it needs .ci/lab/with-slurm.
# usage: fleet.sh BINARY VIA
set -uo pipefail
cd "$(mktemp -d)" || exit
trap 'rm -rf "$PWD"' EXIT
ibtally=$1
echo 'sim.fat_tree {}' >fine.lua
echo 'sim.fat_tree {} sim.degrade { port = "gpu001", rate = "2xHDR" }' >slow.lua
echo 'out.finding { kind = "echo", message = "<" .. table.concat(arg, "><") .. ">" }' >echo.lua
cat >remote <<REMOTE
#!/bin/sh
host=\${SLURMD_NODENAME:-\$1}
shift
case \$host in
  gpu003 | gpu006) exec $ibtally --fabric $PWD/slow.lua "\$@" ;;
  gpu008) echo \$\$ >$PWD/hanging; exec sleep 600 ;;
esac
exec $ibtally --fabric $PWD/fine.lua "\$@"
REMOTE
chmod +x remote
fleet=("$ibtally" fleet --via "$2" --program "$PWD/remote %h")

await() {
  local end=$((SECONDS + 60))
  until "$@"; do
    ((SECONDS < end)) || { echo "gave up on: $*"; exit 1; }
    sleep 0.1
  done
}
has_ended() { [[ $(cat "/proc/$(cat hanging)/stat" 2>/dev/null) != *' S '* ]]; }
all_idle() { [ "$2" != srun ] || [ -z "$(squeue --noheader)" ]; }

"${fleet[@]}" --hosts 'gpu[001-008]' --timeout 4s -- hostcheck --links-only --rate 200
echo "status $?"
await has_ended
await all_idle "$@"
# shellcheck disable=SC2016
"${fleet[@]}" --hosts 'gpu[001-002]' -- "$PWD/echo.lua" -- 'it'\''s "quoted"' '$(touch pwned) `id` 100%h; *'
[ -e pwned ] || echo 'nothing was run'

rm hanging
await all_idle "$@"
env --default-signal=INT "${fleet[@]}" --hosts gpu008 -- hostcheck &
await test -s hanging
kill -INT $!
wait $!
echo "interrupted $?"
await has_ended
[ "$2" = srun ] || exit 0

await all_idle "$@"
scontrol update NodeName=gpu007 State=DOWN Reason=test
job=$(sbatch --parsable --exclusive --nodelist='gpu[002-003]' --wrap 'sleep 600')
is_running() { [ "$(squeue --noheader --jobs "$job" --format=%T)" = RUNNING ]; }
await is_running
echo "in a job: $("${fleet[@]}" --job "$job" -- hostcheck --links-only --rate 200 | tr '\n' ' ')"
"${fleet[@]}" --hosts 'gpu[001-002,007,099]' -- hostcheck --links-only
scancel "$job"
await all_idle "$@"
