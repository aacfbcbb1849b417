//go:build peers

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestPeerHealthCheckOfRealSlurm(t *testing.T) {
	t.Parallel()
	script, _ := filepath.Abs("testdata/slurm-health.sh")
	hook, _ := filepath.Abs("../../docs/slurm/healthcheck")
	command := exec.Command(labTool("with-slurm"), "late,n1", script, binary(), hook)
	// With a check every second, the controller never pings a resumed node, which then stays "idle*".
	// With the rig's ReturnToService, Slurm itself would bring back a node that is set down.
	command.Env = []string{"PATH=/usr/local/bin:" + os.Getenv("PATH"),
		"SLURM_EXTRA=HealthCheckProgram=" + hook + "\nHealthCheckInterval=3\nReturnToService=0"}
	const (
		idle   = ": idle none\n"
		notUp  = ": drained ibtally: mlx5_0/1: state: expected Active, found Initialize (until it passes)\n"
		down   = ": drained ibtally: mlx5_0/1: state: expected Active, found Down (until it passes)"
		errors = ": drained ibtally: mlx5_0/1: SymbolErrorCounter: expected no rise, found a rise of 7"
	)
	expect(t, finish(t, command), 0,
		"late"+notUp+"late"+idle,
		"just booted"+idle, "link not up"+notUp, "only recorded"+notUp, "unreadable"+notUp, "passes"+idle,
		"rise"+errors, "held"+errors, "hold over"+idle,
		"minor"+idle, "minor and grave"+down+"\n", "spared"+idle, "mistaken settings"+idle,
		"sinfo failed, so n1 is left as it is", "acknowledged"+down+"\n", "in service"+idle,
		"added to"+down+", ticket 12\n",
		"DOWN: down new fan\n", "FAIL: fail new fan\n", "DRAIN: drained new fan\n",
		"scontrol ended with status 1, and did not set n1 to State=DRAIN", ": Access denied\n")
}

func TestPeerFleetAndPartsOfJobs(t *testing.T) {
	t.Parallel()
	script, _ := filepath.Abs("testdata/slurm-parts.sh")
	command := exec.Command(labTool("with-slurm"), "c1a,c2a,gpu001,gpu002", script, binary())
	command.Env = []string{"PATH=/usr/local/bin:" + os.Getenv("PATH"), "SLURM_ACCOUNTING=yes",
		"SLURM_EXTRA=SchedulerParameters=bf_interval=1,batch_sched_delay=0"}
	expect(t, finish(t, command), 0,
		"4 of 4 hosts answered\n4 of 4 hosts answered\nc2a mlx5_5/1: SymbolErrorCounter +41\n", "diff: 1\n",
		"whole records: 2402\n",
		"task: fleet gpu002=gpu002; now gpu002; past gpu002\n",
		"array: fleet gpu001=gpu001 gpu002=gpu002; now gpu[001-002]; past gpu[001-002]\n",
		"health of tasks: 0 1\n", "waiting task: 2 ",
		"heterogeneous: fleet c1a=c1a c2a=c2a gpu001=gpu001; now c[1-2]a,gpu001; past c[1-2]a,gpu001\n",
		"component: fleet c1a=c1a c2a=c2a; now c[1-2]a; past c[1-2]a\n", "health of a component: 0\n",
		"planned: c1a=c1a gpu002=gpu002\n")
}
