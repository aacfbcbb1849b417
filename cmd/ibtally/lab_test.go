//go:build peers

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// simulator is a running fabric that the real tools and ibtally can both attach to.
type simulator struct {
	t          testing.TB
	name, dir  string
	console    io.Writer
	output     *bufio.Reader
	manager    *exec.Cmd
	managerLog string    // up to when the subnet came up
	stdout     io.Writer // if set, it takes what commands print
	crashes    int       // of the real tools, in a benchmark
}

var simulatorCount atomic.Int32

func newSimulator(t testing.TB) *simulator {
	for _, program := range []string{"ibsim", "ibsim-run", "opensm", "ibqueryerrors"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Fatalf("%s is missing: install Debian's ibsim-utils, libumad2sim0, opensm and infiniband-diags", program)
		}
	}
	return &simulator{t: t, name: fmt.Sprintf("lab%d-%d", os.Getpid(), simulatorCount.Add(1)), dir: t.TempDir()}
}

func (s *simulator) file(name, text string) string {
	path := filepath.Join(s.dir, name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		s.t.Fatal(err)
	}
	return path
}

func (s *simulator) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Dir, command.SysProcAttr = s.dir, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	command.Env = append(os.Environ(), "IBSIM_SOCKNAME="+s.name, "IBTALLY_FABRIC=ibsim", "OSM_CACHE_DIR=.", "OSM_TMP_DIR=.")
	return command
}

// daemon starts a program and gives what it prints.
func (s *simulator) daemon(command *exec.Cmd) *bufio.Reader {
	reader, writer, err := os.Pipe()
	if command.Stdout, command.Stderr = writer, writer; err == nil {
		err = command.Start()
	}
	if writer.Close(); err != nil {
		s.t.Fatal(err)
	}
	_ = reader.SetReadDeadline(time.Now().Add(10 * time.Minute))
	s.t.Cleanup(func() { stop(command); reader.Close() })
	return bufio.NewReader(reader)
}

func stop(command *exec.Cmd) {
	_ = command.Process.Kill()
	_ = command.Wait()
}

// await reads up to some text, and gives what it has read.
func (s *simulator) await(output *bufio.Reader, text string) string {
	s.t.Helper()
	var seen []byte
	for !strings.HasSuffix(string(seen[max(len(seen)-len(text), 0):]), text) {
		next, err := output.ReadByte()
		if seen = append(seen, next); err != nil {
			s.t.Fatalf("no %q in:\n%s", text, seen[max(len(seen)-2000, 0):])
		}
	}
	return string(seen)
}

// startIbsim runs Debian's ibsim, with OpenSM on it.
func startIbsim(t testing.TB, topology string, managerOptions ...string) *simulator {
	s := startUnmanagedIbsim(t, topology)
	s.startManager(managerOptions...)
	return s
}

func startUnmanagedIbsim(t testing.TB, topology string) *simulator {
	s := newSimulator(t)
	command := s.command("ibsim", "-s", "-N", "20000", "-S", "2500", "-P", "150000", "-L", "49152", s.file("fabric.net", topology))
	s.console, _ = command.StdinPipe()
	output := s.daemon(command)
	s.await(output, "sim> ")
	// ibsim stalls if its warnings go unread, so only the prompts are passed on.
	prompts, feed := io.Pipe()
	go func() {
		for chunk, err := output.ReadString('>'); err == nil; chunk, err = output.ReadString('>') {
			if strings.HasSuffix(chunk, "sim>") {
				_, _ = feed.Write([]byte("sim> "))
			}
		}
		feed.Close()
	}()
	s.output = bufio.NewReader(prompts)
	return s
}

func (s *simulator) startManager(options ...string) {
	// With no periodic sweeps, only the test moves the counters.
	words := []string{"opensm", "-F", s.file("opensm.conf", "force_log_flush TRUE\n"), "-s", "0", "-f", "stdout"}
	s.manager = s.command("ibsim-run", append(words, options...)...)
	log := s.daemon(s.manager)
	s.managerLog = s.await(log, "SUBNET UP")
	go func() { _, _ = io.Copy(io.Discard, log) }()
}

// startSimulate runs `ibtally simulate` on a scenario.
func startSimulate(t testing.TB, scenario string) *simulator {
	s := newSimulator(t)
	s.await(s.daemon(s.command(binary(), "--fabric", s.file("scenario.lua", scenario), "simulate")), "ready")
	return s
}

// tell runs a line on ibsim's console.
func (s *simulator) tell(format string, args ...any) {
	fmt.Fprintf(s.console, format+"\n", args...)
	s.await(s.output, "sim> ")
}

// labTool gives the path of one of the rigs.
func labTool(name string) string {
	path, _ := filepath.Abs(filepath.Join("../../.ci/lab", name))
	return path
}

func realTool(words []string) []string { return append([]string{labTool("sim-run")}, words...) }

// plainTool runs a real tool with nothing added to ibsim-run, for benchmarks.
func plainTool(words []string) []string { return append([]string{"ibsim-run"}, words...) }

func ourTool(words []string) []string {
	if words[0] == "ibtally" {
		return append([]string{binary()}, words[1:]...)
	}
	return append([]string{filepath.Join(binDir, "links", words[0])}, words[1:]...)
}

func (s *simulator) run(words []string) outcome {
	command := s.command(words[0], words[1:]...)
	command.Stdout = s.stdout
	return finish(s.t, command)
}

// lostManager is what a real tool says when its first query to OpenSM is lost, as happens now and then on ibsim.
const lostManager = "Query SA failed: Connection timed out"

func (s *simulator) real(words ...string) outcome {
	got := s.run(realTool(words))
	for tries := 1; tries < 3 && strings.Contains(got.stderr, lostManager); tries++ {
		got = s.run(realTool(words))
	}
	return got
}

func (s *simulator) ours(words ...string) outcome { return s.run(ourTool(words)) }

// relayReport is what slowlink saw.
type relayReport struct {
	Seconds        float64
	PeakRSSKiB     int `json:"peak_rss_kib"`
	SMP, PMA, Sets int
	SA, Other      int
	PeakSMPs       int `json:"peak_smps"`
	PeakPMAs       int `json:"peak_pmas"`
	PeakPMAsPerLID int `json:"peak_pmas_per_lid"`
}

var buildRelay = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-o", binDir, "./internal/slowlink", "./internal/replay").CombinedOutput()
})

// relayed runs a tool through slowlink.
func (s *simulator) relayed(flags string, words []string) (result outcome, report relayReport) {
	if output, err := buildRelay(); err != nil {
		s.t.Fatalf("%v\n%s", err, output)
	}
	result = s.run(slices.Concat([]string{filepath.Join(binDir, "slowlink"), "-stats", "stats.json"}, strings.Fields(flags), words))
	data, _ := os.ReadFile(filepath.Join(s.dir, "stats.json"))
	if err := json.Unmarshal(data, &report); err != nil {
		s.t.Fatalf("slowlink: %v\n%s", err, result.stderr)
	}
	return result, report
}

// fatTree writes a full three-level tree of switches with radix ports, for ibsim. Radix 20 gives 12,000 ports.
func fatTree(t testing.TB, radix int) string {
	scenario := filepath.Join(t.TempDir(), "tree.lua")
	text := fmt.Sprintf("sim.fat_tree { pods = %d, leaves = %d, spines = %[2]d, hosts = %[2]d }", radix, radix/2)
	if err := os.WriteFile(scenario, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return localFirst(strings.ReplaceAll(ibtally(t, "--fabric", scenario, "topology").stdout, "enhanced port 0", "base port 0"))
}

// localFirst moves the last node of a topology to the front, where ibsim attaches its clients.
func localFirst(topology string) string {
	last := strings.LastIndex(topology, "\nvendid=")
	return topology[last:] + topology[:last] + "\n"
}

var (
	blockStart = regexp.MustCompile(`(?m)^(vendid=|Errors for|Data Counters for|## Summary|(?:Ca|Switch|Router)\t :|(?:SW|CA|RT) )`)
	generated  = regexp.MustCompile(`generated on .*`)
)

// unordered sorts a tool's output by node, and drops the date.
func unordered(text string) string {
	blocks := strings.Split(blockStart.ReplaceAllString(generated.ReplaceAllString(text, ""), "\x00$1"), "\x00")
	for i := range blocks {
		blocks[i] = strings.TrimRight(blocks[i], "\n") + "\n"
	}
	slices.Sort(blocks[1:])
	return strings.Join(blocks, "") + fmt.Sprintf("(%d lines)\n", strings.Count(text, "\n"))
}
