//go:build peers

package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

var rounds = flag.Int("rounds", 5, "how often each benchmark runs a command; the median counts")

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

// timed gives the seconds of one run, which must print the proof of its work and keep within the windows.
func (s *simulator) timed(b *testing.B, relay string, words []string, proof string) float64 {
	// The output goes to a file, so that this process does not compete for a core while it reads a pipe.
	output, err := os.Create(filepath.Join(s.dir, "output"))
	if err != nil {
		b.Fatal(err)
	}
	s.stdout = output
	defer func() { s.stdout = nil; output.Close() }()
	var got outcome
	var report relayReport
	if start := time.Now(); relay == "" {
		got = s.run(words)
		report.Seconds = time.Since(start).Seconds()
	} else {
		got, report = s.relayed(relay, words)
	}
	text, _ := os.ReadFile(output.Name())
	// On ibsim, ibqueryerrors now and then dies before it prints anything, or gives up on OpenSM.
	gaveUp := got.status != 0 && len(text) == 0 || strings.Contains(got.stderr, lostManager)
	if words[0] == "ibsim-run" && gaveUp && s.crashes < 3 {
		s.crashes++
		return s.timed(b, relay, words, proof)
	}
	// A replay prints nothing, and keeps the limit for each LID only roughly.
	if got.status != 0 || !strings.Contains(string(text), proof) || report.Sets != 0 || report.PeakSMPs > 8 || report.PeakPMAs > 128 || report.PeakPMAsPerLID > 2 && proof != "" {
		b.Fatalf("%v: status %d, %+v\n%s", words, got.status, report, got.stderr)
	}
	return report.Seconds
}

// BenchmarkAgainstRealTools runs the real tool, ours, and a bare replay of our MADs in turn, on one ibsim fabric of 12,000 ports.
func BenchmarkAgainstRealTools(b *testing.B) {
	s := startIbsim(b, fatTree(b, 20))
	s.real("ibnetdiscover", "--cache", "cache")
	for _, work := range []struct {
		name, relay, line, proof string
		repeat                   int
	}{
		{"counters", "-service 200us", "ibqueryerrors --counters", " 12000 ports checked", 1},
		{"counters-cached", "-service 200us", "ibqueryerrors --counters --load-cache cache", " 12000 ports checked", 1},
		{"counters-no-latency", "", "ibqueryerrors --counters", " 12000 ports checked", 1},
		{"errors-clean", "-service 200us", "ibqueryerrors", " 12000 ports checked, 0 ", 1},
		{"one-port", "", "perfquery 1 1", "PortSelect", 15},
	} {
		b.Run(work.name, func(b *testing.B) {
			words := strings.Fields(work.line)
			s.relayed("-record mads", ourTool(words))
			var theirs, ours, bare []float64
			for range *rounds * work.repeat {
				theirs = append(theirs, s.timed(b, work.relay, plainTool(words), work.proof))
				ours = append(ours, s.timed(b, work.relay, ourTool(words), work.proof))
				bare = append(bare, s.timed(b, work.relay, []string{filepath.Join(binDir, "replay"), "mads"}, ""))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(theirs), "real-s")
			b.ReportMetric(median(ours), "ibtally-s")
			b.ReportMetric(median(theirs)/median(ours), "ratio")
			b.ReportMetric(median(bare), "replay-s")
			b.ReportMetric(median(theirs)/median(bare), "replay-ratio")
		})
	}
	b.Run("twenty-silent-switches", func(b *testing.B) {
		lids := strings.Split(s.ours("ibtally", "-e", `for _, n in ipairs(fabric.discover():nodes { type = "switch" }) do print(n:port(0).lid) end`).stdout, "\n")[100:120]
		_, clean := s.relayed("", ourTool([]string{"ibqueryerrors"}))
		got, silent := s.relayed("-dead "+strings.Join(lids, ","), ourTool([]string{"ibqueryerrors"}))
		if got.status != 3 || strings.Count(got.stderr, "not checked") != 20 {
			b.Fatalf("%+v", got)
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(silent.Seconds-clean.Seconds, "added-s")
	})
}

// measure gives a command's seconds and peak memory, and throws its output away.
func measure(b *testing.B, command *exec.Cmd) (seconds, mebibytes float64) {
	var stderr strings.Builder
	command.Stderr = &stderr
	// Linux starts a child's peak at its parent's, so this process first sheds what earlier benchmarks used.
	debug.FreeOSMemory()
	if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
		b.Fatal(err)
	}
	start := time.Now()
	if _ = command.Run(); command.ProcessState.ExitCode() != 0 && command.ProcessState.ExitCode() != 1 {
		b.Fatalf("%v: %v\n%.2000s", command.Args, command.ProcessState, stderr.String())
	}
	return time.Since(start).Seconds(), float64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
}

// BenchmarkLargeSweep sweeps 69,984 ports on ibsim.
func BenchmarkLargeSweep(b *testing.B) {
	seconds, memory := measure(b, startIbsim(b, fatTree(b, 36)).command(binary(), "queryerrors", "--counters"))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(seconds, "s")
	b.ReportMetric(memory, "MiB")
}

func busyTree(b *testing.B, shape string) string {
	path := filepath.Join(b.TempDir(), "tree.lua")
	text := "sim.fat_tree { " + shape + " }\nsim.traffic { age = '30d' }\nsim.bad_cable { port = 'leaf02/3' }\nsim.flap { port = 'gpu030' }\n"
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		b.Fatal(err)
	}
	return path
}

// These have 12,000 and 120,000 ports.
const smallTree, largeTree = "pods = 20, leaves = 10, spines = 10, hosts = 10", "pods = 50, leaves = 20, spines = 20, hosts = 20"

// BenchmarkGrowth compares a simulated fabric with one ten times its size. The figures include the simulator.
func BenchmarkGrowth(b *testing.B) {
	scenarios := []string{busyTree(b, smallTree), busyTree(b, largeTree)}
	for _, line := range []string{"queryerrors", "health", "snapshot snap", "diff snap snap2", "metrics", "report --output page.html"} {
		b.Run(strings.Fields(line)[0], func(b *testing.B) {
			var seconds, memory [2][]float64
			run := func(scenario, line string) (float64, float64) {
				command := exec.Command(binary(), append([]string{"--virtual-time", "--fabric", scenario}, strings.Fields(line)...)...)
				command.Dir = filepath.Dir(scenario)
				return measure(b, command)
			}
			for _, scenario := range scenarios {
				if strings.HasPrefix(line, "diff") {
					run(scenario, "snapshot snap")
					run(scenario, "snapshot snap2")
				}
			}
			// The sizes take turns, so that a slow spell of the machine meets both.
			for range *rounds {
				for _, size := range []int{0, 0, 1, 0} {
					s, m := run(scenarios[size], line)
					seconds[size], memory[size] = append(seconds[size], s), append(memory[size], m)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(seconds[1]), "s")
			b.ReportMetric(median(memory[1]), "MiB")
			b.ReportMetric(median(seconds[1])/median(seconds[0]), "x-time")
			b.ReportMetric(median(memory[1])/median(memory[0]), "x-memory")
		})
	}
}

// stuckWaits is a fabric of some pods, with congested hosts everywhere and no waits to be seen on the inner links.
const stuckWaits = `
	local PODS = %d
	local function stick(name, number, first, last)
	  for port = first, last do
	    sim.set_counters { port = ("%%s%%02d/%%d"):format(name, number, port), counters = { PortXmitWait = 4294967295 } }
	  end
	end
	sim.fat_tree { pods = PODS, leaves = 10, spines = 10, hosts = 20 }
	sim.model { error_bits = 32 }
	for n = 1, PODS * 10 do
	  for port = 1, 4 do
	    sim.rise { port = ("leaf%%02d/%%d"):format(n, port), counters = { PortXmitWait = 3e8, PortXmitPkts = 100 } }
	  end
	  stick("leaf", n, 21, 30)
	  stick("spine", n, 1, 11)
	end
	for n = 1, 10 do stick("core", n, 1, PODS) end`

// BenchmarkStuckWaits compares the CPU time of health on such a fabric and on one ten times its size.
func BenchmarkStuckWaits(b *testing.B) {
	seconds := map[int][]float64{}
	for range *rounds {
		for _, pods := range []int{2, 2, 20, 2} {
			scenario := filepath.Join(b.TempDir(), "stuck.lua")
			if err := os.WriteFile(scenario, fmt.Appendf(nil, stuckWaits, pods), 0o644); err != nil {
				b.Fatal(err)
			}
			command := exec.Command(binary(), "--virtual-time", "--fabric", scenario, "health")
			measure(b, command)
			used := command.ProcessState.UserTime() + command.ProcessState.SystemTime()
			seconds[pods] = append(seconds[pods], used.Seconds())
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(seconds[20]), "cpu-s")
	b.ReportMetric(median(seconds[20])/median(seconds[2]), "x-cpu")
}

// BenchmarkLuaLoop times a site script's own loop over 120,000 ports and three counters.
func BenchmarkLuaLoop(b *testing.B) {
	got := ibtally(b, "--fabric", busyTree(b, largeTree), "-e", `
		local sweep, total = pma.sweep(fabric.discover():ports()), 0
		local start = clock.now()
		for _, s in sweep:each() do total = total + s.SymbolErrorCounter + s.PortRcvErrors + s.PortXmitWait end
		io.write(clock.now() - start)`)
	seconds, err := strconv.ParseFloat(got.stdout, 64)
	if err != nil {
		b.Fatal(got)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(seconds, "s")
}
