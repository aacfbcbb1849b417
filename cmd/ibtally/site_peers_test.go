//go:build peers

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// wrapped runs one of Debian's wrappers with the tools of a folder. Each run has a cache of its own.
func (s *simulator) wrapped(tools, line string) outcome {
	const script = `mount -t tmpfs none /var/cache && mkdir /var/cache/infiniband-diags && eval "$1"`
	command := s.command("unshare", "--mount", "sh", "-c", script, "sh", line)
	command.Env = append(command.Env, "IBPATH="+tools, "PATH="+tools+":"+os.Getenv("PATH"))
	return finish(s.t, command)
}

// toolFolder makes a folder of commands with the real tools' names, which run on the simulator.
func (s *simulator) toolFolder(tool func([]string) []string) string {
	folder := s.t.TempDir()
	commands := map[string][]string{"ibroute": realTool([]string{"/usr/sbin/ibroute"})} // it has no stand-in
	for _, name := range []string{"ibnetdiscover", "perfquery"} {
		commands[name] = tool([]string{name})
	}
	for name, words := range commands {
		script := fmt.Sprintf("#!/bin/sh\nPATH=%q exec %s \"$@\"\n", os.Getenv("PATH"), strings.Join(words, " "))
		if err := os.WriteFile(filepath.Join(folder, name), []byte(script), 0o755); err != nil {
			s.t.Fatal(err)
		}
	}
	return folder
}

func sortedLines(text string) []string { return slices.Sorted(strings.Lines(text)) }

func TestPeerWrappers(t *testing.T) {
	t.Parallel()
	s := startIbsim(t, smallFabric)
	real, ours := s.toolFolder(realTool), s.toolFolder(ourTool)
	check := func(line, wanted string) {
		t.Helper()
		want, got := s.wrapped(real, line), s.wrapped(ours, line)
		if !strings.Contains(want.stdout, wanted) {
			t.Errorf("%s: through the real tools it does not say %q:\n%+v", line, wanted, want)
		}
		if diff := cmp.Diff(sortedLines(want.stdout), sortedLines(got.stdout)); diff != "" || got.status != want.status {
			t.Errorf("%s: status %d, with the real tools %d (-real +ours):\n%s%s", line, got.status, want.status, diff, got.stderr)
		}
	}
	checkAll := func() {
		t.Helper()
		check("ibswitches", "leafB")
		check("ibhosts", "dual mlx4_0")
		check("ibidsverify -R", "")
		check("ibfindnodesusing -R 0xfc6a1c0300b00010 2", "gpu1")
	}
	checkAll()

	s.tell(`Error "R-b8cef60300a00040" 100`)
	checkAll()
	expect(t, s.ours("ibnetdiscover"), 0, "not checked")

	stop(s.manager) // it would give the LID back
	s.tell(`Baselid "H-b8cef60300a00030"[1] 12`)
	check("ibidsverify -R", "LID 12 already defined")
	check("ibhosts", "gpu1")
	check("ibswitches", "leafB")
}

// Debian has neither ibcheckerrs nor ibcheckerrors. These are the calls that they make, and the words they look for.
func TestPeerCallsOfIbcheckerrs(t *testing.T) {
	t.Parallel()
	s := smallSimulate(t)
	compare(t, s, "perfquery 1 255", qp1Dropped)
	compare(t, s, "perfquery 13 1", qp1Dropped)
	const phrase = "AllPortSelect not supported"
	for _, got := range []outcome{s.real("perfquery", "3", "255"), s.ours("perfquery", "3", "255")} {
		if !strings.Contains(got.stdout, phrase) || got.status == 0 {
			t.Errorf("a switch with no all-port sum: %+v", got)
		}
	}
}

func TestPeerChassis(t *testing.T) {
	t.Parallel()
	const oneSystem = "sysimgguid=0xfc6a1c0300b00010"
	grouped := regexp.MustCompile(`sysimgguid=0x(fc6a1c0300b00020|b8cef60300a00030)`).ReplaceAllString(smallFabric, oneSystem)
	director := strings.NewReplacer("devid=0xd2f0", "devid=0xbd36",
		`"core"`, `"MF0;core1:IS5100/S01/U1"`, `"leaf A"`, `"MF0;core1:IS5100/L03/U1"`).Replace(grouped)
	for topology, wanted := range map[string]string{grouped: "Chassis 1", director: "[ext 4]"} {
		s := startIbsim(t, topology)
		compare(t, s, "ibnetdiscover -g")
		expect(t, s.ours("ibnetdiscover", "-g", "grouped.topo"), 0)
		expect(t, s.real("ibnetdiscover", "-g"), 0, wanted)
		expect(t, s.ours("ibtally", "diff", "grouped.topo"), 0)
	}
}

// The patterns are those with which guilbaults/infiniband-exporter counts failures.
func TestPeerIbwarnLines(t *testing.T) {
	t.Parallel()
	s := smallSimulate(t, `sim.silence { node = "gpu1" }`, `sim.silence { node = "gateway", agent = "all" }`)
	real, ours := s.real("ibqueryerrors", "--verbose", "-t", "50"), s.ours("ibqueryerrors", "--verbose", "-t", "50")
	for _, pattern := range []string{
		`ibwarn: \[\d+\] mad_rpc: _do_madrpc failed; dport \(([\w;\s]+)\)`,
		`ibwarn: \[\d+\] print_errors: (\w+) query failed on (.*), [\w;\s]+ port (\d+)`,
		`/query_smp.c:\d+; umad \((DR path .*) Attr .*\) bad status (\d+); (.*)`,
	} {
		line := regexp.MustCompile(pattern)
		want, got := line.FindStringSubmatch(real.stderr), line.FindStringSubmatch(ours.stderr)
		if want == nil || got == nil || !slices.Equal(want[1:], got[1:]) {
			t.Errorf("%s: got %q, and from the real tool %q\n%s", pattern, got, want, real.stderr)
		}
	}
}

func TestPeerSlurm(t *testing.T) {
	t.Parallel()
	hooks := filepath.Join(binDir, "slurm") // where the user slurm can reach them
	if err := os.CopyFS(hooks, os.DirFS("../../docs/slurm")); err != nil {
		t.Fatal(err)
	}
	script, _ := filepath.Abs("testdata/slurm.sh")
	command := exec.Command(labTool("with-slurm"), "gpu[001-003],login1", script, binary())
	command.Env = []string{"PATH=/usr/local/bin:" + os.Getenv("PATH"), fmt.Sprintf("SLURM_EXTRA=PrologSlurmctld=%s/prolog\n"+
		"EpilogSlurmctld=%[1]s/epilog\nHealthCheckProgram=%[1]s/healthcheck\nHealthCheckInterval=1", hooks)}
	got := finish(t, command)
	expect(t, got, 0)

	parts := map[string]string{}
	for _, part := range strings.Split(got.stdout, "== ")[1:] {
		heading, text, _ := strings.Cut(part, "\n")
		parts[heading] = text
	}
	const ran = "ran\nstatus 0\n"
	for heading, texts := range map[string][]string{
		"bad cable":         {ran, "bad-cable  leaf01/2 <-> gpu002"},
		"unknown and down":  {ran, "gpu003, login1", "bad-cable"},
		"full":              {ran, "space", "was `job start"},
		"state unwritable":  {ran, "permission denied", "was `job start"},
		"report unwritable": {ran},
		"no device":         {ran, "no RDMA device"},
		"health check":      {"gpu001 drained new fan", "gpu002 drained ibtally: mlx5_0/1: rate: expected 400", "gpu003 idle"},
	} {
		for _, text := range texts {
			if !strings.Contains(parts[heading], text) {
				t.Errorf("%s: no %q in:\n%s", heading, text, parts[heading])
			}
		}
	}
}

func TestPeerOtherProcessors(t *testing.T) {
	t.Parallel()
	demo := []string{"--fabric", "demo", "--virtual-time", "health"}
	want := ibtally(t, demo...)
	for arch, emulator := range map[string]string{"arm64": "qemu-aarch64-static", "ppc64le": "qemu-ppc64le-static"} {
		program := filepath.Join(t.TempDir(), "ibtally")
		build := exec.Command("go", "build", "-trimpath", "-o", program, ".")
		build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOARCH="+arch)
		expect(t, finish(t, build), 0)
		expect(t, finish(t, exec.Command(emulator, append([]string{program}, demo...)...)), 1, want.stdout)
	}
}
