//go:build peers

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// ring writes a ring of switches with one host each, for ibsim, and a file that holds the first switch's GUID.
func ring(t *testing.T, switches int) (topology, rootFile string) {
	const code = `local count = %d
		for i = 1, count do
		  sim.node { name = "ring" .. i, type = "switch", ports = 4 }
		  sim.node { name = "host" .. i .. " mlx5_0" }
		  sim.cable { from = "ring" .. i, to = "host" .. i .. " mlx5_0" }
		end
		for i = 1, count do sim.cable { from = "ring" .. i .. "/2", to = "ring" .. i %% count + 1 .. "/3" } end`
	scenario, rootFile := filepath.Join(t.TempDir(), "ring.lua"), filepath.Join(t.TempDir(), "root")
	write := func(file, text string) {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(scenario, fmt.Sprintf(code, switches))
	write(rootFile, ibtally(t, "--fabric", scenario, "-e", `print(fabric.locate("ring1").guid)`).stdout)
	return localFirst(strings.ReplaceAll(ibtally(t, "--fabric", scenario, "topology").stdout, "enhanced port 0", "base port 0")), rootFile
}

func TestPeerCreditLoopsUnderOpenSM(t *testing.T) {
	t.Parallel()
	const (
		loop    = "credit-loop"
		none    = "no credit loop"
		byLanes = "Only virtual lanes"
	)
	for _, c := range []struct {
		switches      int // 0 for a fat tree
		options, want string
	}{
		{3, "-R minhop", none},
		{4, "-R minhop", none},
		{5, "-R minhop", loop},
		{6, "-R minhop", loop},
		{5, "-R updn -a", none},
		{5, "-R updn", loop},
		{5, "-R lash -Q", byLanes},
		{5, "-R dfsssp -Q", byLanes},
		{0, "-R minhop", none},
		{0, "-R ftree", none},
	} {
		t.Run(fmt.Sprint(c.switches, " ", c.options), func(t *testing.T) {
			var topology, rootFile string
			options := strings.Fields(c.options)
			if c.switches == 0 {
				topology = fatTree(t, 4)
			} else {
				topology, rootFile = ring(t, c.switches)
			}
			if slices.Contains(options, "-a") {
				options = append(options, rootFile)
			}

			got := startIbsim(t, topology, options...).ours("ibtally", "route", "--all")
			if c.want == loop {
				expect(t, got, 1, loop, "1 finding")
			} else {
				expect(t, got, 0, c.want, none)
			}
			if c.want != byLanes && strings.Contains(got.stdout, byLanes) {
				t.Errorf("it gives the credit to lanes:\n%s", got.stdout)
			}
		})
	}
}

// BenchmarkRouteAll compares `route --all` on 12,000 ports with reading the tables alone, and gives the medians.
func BenchmarkRouteAll(b *testing.B) {
	const latency, rounds = "-service 200us", 3
	const readAll = `local found = fabric.discover(); routes.of(found):tables(found:nodes { type = "switch" })`
	s := startIbsim(b, fatTree(b, 20), "-R", "ftree")
	var reading, checking, memory []float64
	for range rounds {
		_, tables := s.relayed(latency, ourTool([]string{"ibtally", "-e", readAll}))
		got, all := s.relayed(latency, ourTool([]string{"ibtally", "route", "--all"}))
		if got.status != 0 {
			b.Fatalf("%+v", got)
		}
		reading, checking = append(reading, tables.Seconds), append(checking, all.Seconds)
		memory = append(memory, float64(all.PeakRSSKiB)/1024)
	}
	middle := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[rounds/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(middle(reading), "tables-s")
	b.ReportMetric(middle(checking), "all-s")
	b.ReportMetric(middle(checking)/middle(reading), "ratio")
	b.ReportMetric(middle(memory), "MiB")
}

// BenchmarkHardwareMADs gives what the switches' hardware adds to the MADs of `health` on 12,000 simulated ports.
func BenchmarkHardwareMADs(b *testing.B) {
	const code = `local diagnosis, readings = require "ibtally.diagnosis", require "ibtally.readings"
		local taken = readings.take { window = 1 }
		local before = fabric.stats().sent
		diagnosis.run(taken)
		print(before, fabric.stats().sent - before)`
	scenario := newSimulator(b).file("tree.lua", `sim.fat_tree { pods = 20, leaves = 10, spines = 10, hosts = 10, rate = "4xNDR" }`)
	var readings, hardware float64
	if _, err := fmt.Sscan(ibtally(b, "--fabric", scenario, "-e", code).stdout, &readings, &hardware); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(readings, "readings-MADs")
	b.ReportMetric(hardware, "hardware-MADs")
}
