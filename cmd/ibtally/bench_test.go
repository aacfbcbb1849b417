//go:build peers

package main

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

var rounds = flag.Int("rounds", 3, "how often each benchmark runs a command; the median counts")

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

// BenchmarkAgainstRealTools runs the real tool and ours in turn, on one ibsim fabric of 12,000 ports.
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
			var seconds [2][]float64
			for range *rounds * work.repeat {
				for i, tool := range []func([]string) []string{realTool, ourTool} {
					words, start := tool(strings.Fields(work.line)), time.Now()
					var got outcome
					var report relayReport
					if work.relay == "" {
						got = s.run(words)
						report.Seconds = time.Since(start).Seconds()
					} else {
						got, report = s.relayed(work.relay, words)
					}
					if got.status != 0 || !strings.Contains(got.stdout, work.proof) || report.Sets != 0 || report.PeakSMPs > 8 || report.PeakPMAs > 128 || report.PeakPMAsPerLID > 2 {
						b.Fatalf("%v: status %d, %+v\n%s", words, got.status, report, got.stderr)
					}
					seconds[i] = append(seconds[i], report.Seconds)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(seconds[0]), "real-s")
			b.ReportMetric(median(seconds[1]), "ibtally-s")
			b.ReportMetric(median(seconds[0])/median(seconds[1]), "ratio")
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
			for size, scenario := range scenarios {
				run := func(line string) (float64, float64) {
					command := exec.Command(binary(), append([]string{"--virtual-time", "--fabric", scenario}, strings.Fields(line)...)...)
					command.Dir = filepath.Dir(scenario)
					return measure(b, command)
				}
				if strings.HasPrefix(line, "diff") {
					run("snapshot snap")
					run("snapshot snap2")
				}
				for range *rounds {
					s, m := run(line)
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
