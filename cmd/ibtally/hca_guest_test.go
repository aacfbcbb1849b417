//go:build peers

package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// guestPatience bounds each wait for the guest. It is long, since the first boot fetches a kernel and builds a driver.
const guestPatience = 5 * time.Minute

// guestLoop starts each script that is named on its input. The outcomes go into the shared folder, with the status last.
const guestLoop = `
	cp ibtally /bin/ && mkdir /links || exit
	for tool in perfquery ibqueryerrors ibnetdiscover; do ln -s /bin/ibtally /links/$tool; done
	touch ready
	while read -r job; do
		{ sh $job.sh >$job.out 2>$job.err; echo $? >$job.status; } &
	done`

// hcaGuest is a running Linux kernel whose InfiniBand adapter is cabled to a simulator.
type hcaGuest struct {
	t      *testing.T
	fabric *simulator
	dir    string // the folder that it shares
	input  io.Writer
	ended  chan struct{}
	jobs   []guestJob
}

func bootGuest(t *testing.T, fabric *simulator) *hcaGuest {
	g := &hcaGuest{t: t, fabric: fabric, dir: t.TempDir(), ended: make(chan struct{})}
	expect(t, finish(t, exec.Command("cp", binary(), g.dir)), 0)
	log, err := os.Create(filepath.Join(g.dir, "log"))
	g.must(err)
	defer log.Close()

	rig := fabric.command(labTool("with-hca"), g.dir, guestLoop)
	rig.Stdout, rig.Stderr = log, log
	rig.SysProcAttr.Setpgid = true
	g.input, err = rig.StdinPipe()
	g.must(err)
	g.must(rig.Start())
	go func() {
		_ = rig.Wait()
		close(g.ended)
	}()
	t.Cleanup(func() {
		_ = syscall.Kill(-rig.Process.Pid, syscall.SIGTERM)
		<-g.ended
	})

	g.await("the guest to boot", func() bool {
		_, err := os.Stat(filepath.Join(g.dir, "ready"))
		return err == nil
	})
	return g
}

// check runs a subtest on the guest. The subtests share its fabric, so each must do with what the earlier ones leave.
func (g *hcaGuest) check(name string, test func(*hcaGuest)) {
	parent := g.t
	defer func() { g.t = parent }()
	parent.Run(name, func(t *testing.T) {
		g.t = t
		test(g)
	})
}

func (g *hcaGuest) must(err error) {
	g.t.Helper()
	if err != nil {
		g.t.Fatal(err)
	}
}

// text gives what a file of the shared folder holds so far.
func (g *hcaGuest) text(name string) string {
	data, _ := os.ReadFile(filepath.Join(g.dir, name))
	return string(data)
}

func (g *hcaGuest) await(what string, isDone func() bool) {
	g.t.Helper()
	tick, deadline := time.Tick(50*time.Millisecond), time.After(guestPatience)
	for !isDone() {
		select {
		case <-tick:
		case <-g.ended:
			g.t.Fatalf("the guest ended while we waited for %s:\n%s", what, g.text("log"))
		case <-deadline:
			g.t.Fatalf("waited in vain for %s:\n%s", what, g.unfinished())
		}
	}
}

// unfinished gives what the commands that still run have printed.
func (g *hcaGuest) unfinished() string {
	var report strings.Builder
	for _, job := range g.jobs {
		if !job.hasEnded() {
			fmt.Fprintf(&report, "$ %s\n%s%s", job.command, job.stdout(), job.stderr())
		}
	}
	return report.String()
}

// guestJob is a shell command that has been started in the guest.
type guestJob struct {
	guest         *hcaGuest
	name, command string
}

func (g *hcaGuest) start(command string) guestJob {
	g.t.Helper()
	job := guestJob{guest: g, name: fmt.Sprint("job", len(g.jobs)), command: command}
	g.jobs = append(g.jobs, job)
	write(g.t, filepath.Join(g.dir, job.name+".sh"), command)
	_, err := fmt.Fprintln(g.input, job.name)
	g.must(err)
	return job
}

func (j guestJob) stdout() string { return j.guest.text(j.name + ".out") }

func (j guestJob) stderr() string { return j.guest.text(j.name + ".err") }

func (j guestJob) hasEnded() bool { return strings.HasSuffix(j.guest.text(j.name+".status"), "\n") }

func (j guestJob) wait() outcome {
	g := j.guest
	g.t.Helper()
	g.await(j.command, j.hasEnded)
	status, err := strconv.Atoi(strings.TrimSpace(g.text(j.name + ".status")))
	g.must(err)
	return outcome{stdout: j.stdout(), stderr: j.stderr(), status: status}
}

func (g *hcaGuest) run(command string) outcome {
	g.t.Helper()
	return g.start(command).wait()
}

// do runs a command that must succeed.
func (g *hcaGuest) do(command string) outcome {
	g.t.Helper()
	got := g.run(command)
	if got.status != 0 {
		g.t.Fatalf("%s: %+v", command, got)
	}
	return got
}

// The guest's processor is emulated, and its host may be busy. No test here loses a MAD, so the long timeouts cost nothing.
const (
	guestIbtally = "ibtally --mad-timeout 20s "
	toolTimeout  = " -t 20000 "
)

func (g *hcaGuest) real(words ...string) outcome { return g.runTool("/usr/sbin/", words) }

func (g *hcaGuest) ours(words ...string) outcome { return g.runTool("/links/", words) }

func (g *hcaGuest) runTool(folder string, words []string) outcome {
	return g.run(folder + words[0] + toolTimeout + strings.Join(words[1:], " "))
}
