package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// Both fabrics have the same names, and other hardware.
const namesakeFabric = `sim.node { name = "gpu001 mlx5_0", guid = "0x%[1]d001" }
	sim.node { name = "gpu002 mlx5_0", guid = "0x%[1]d101" }
	sim.node { name = "gpu003 mlx5_0", guid = "0x%[1]d201" }
	sim.node { name = "leaf01", type = "switch", guid = "0x%[1]d901" }
	for host = 1, 3 do sim.cable { from = "gpu00" .. host .. " mlx5_0", to = "leaf01" } end
	%[2]s`

func TestTheDeviceChoosesAmongTheMemoriesOfTwoFabrics(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write(t, filepath.Join(dir, "compute.lua"), fmt.Sprintf(namesakeFabric, 1, `sim.degrade { port = "leaf01/2", rate = "1xHDR" }`))
	write(t, filepath.Join(dir, "storage.lua"), fmt.Sprintf(namesakeFabric, 2, `sim.degrade { port = "leaf01/3", rate = "1xHDR" }`))
	// In each scenario, the host's mlx5_0 is on that fabric.
	on := func(name, line string) outcome {
		return runOnDemo(t, dir, append([]string{"--fabric", name + ".lua"}, strings.Fields(line)...)...)
	}
	expectOnly := func(got outcome, wanted, unwanted string) {
		t.Helper()
		expect(t, got, 1, wanted)
		if strings.Contains(got.stdout, unwanted) {
			t.Errorf("the other fabric's %s is in:\n%s", unwanted, got.stdout)
		}
	}

	expect(t, on("compute", "watch --count 2 --every 1s"), 1)
	expect(t, on("storage", "--device mlx5_0 events"), 2, "no memory of the fabric of mlx5_0")
	expectOnly(on("storage", "--device mlx5_0 repairs"), "gpu003", "gpu002")

	expect(t, on("storage", "--fabric-label storage watch --count 2 --every 1s --exec cat>paged"), 1)
	if paged := read(t, filepath.Join(dir, "paged")); !strings.Contains(paged, `"fabric":"storage"`) {
		t.Errorf("--exec is not told the fabric: %s", paged)
	}
	for _, script := range []string{"events", "repairs"} {
		expectOnly(on("compute", "--device mlx5_0 "+script), "gpu002", "gpu003")
		expectOnly(on("storage", "--device mlx5_0 "+script), "gpu003", "gpu002")
		expect(t, on("compute", script), 1, "gpu002", "gpu003", "this covers 2 fabrics")
	}
	expect(t, on("compute", "events --clean leaf01/3 --since 1m"), 2, "more than one fabric")
	expect(t, on("compute", "events --cable gpu003"), 2, "more than one fabric")
	expect(t, on("compute", "--device mlx5_7 events"), 2, "mlx5_7")

	expect(t, on("storage", "--device mlx5_0 ack leaf01 --for 7d"), 0)
	expect(t, on("storage", "--device mlx5_0 events"), 0, "Acknowledged")
	expect(t, on("compute", "--device mlx5_0 events"), 1)
}

func expectLabelled(t *testing.T, text, someSeries string) {
	t.Helper()
	if !strings.Contains(text, "\n"+someSeries+"{") {
		t.Errorf("%s is missing from:\n%s", someSeries, text)
	}
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "#") && strings.Count(line, `fabric="storage"`) != 1 {
			t.Fatalf("a series lacks the label: %s", line)
		}
	}
}

func TestEverySeriesHasTheFabricsLabel(t *testing.T) {
	dir := t.TempDir()
	expectLabelled(t, runOnDemo(t, dir, "--fabric-label", "storage", "metrics").stdout, "infiniband_switch_info")
	rounds := runOnDemo(t, dir, "--fabric-label", "storage", "--format", "prometheus", "top", "--count", "2")
	expectLabelled(t, rounds.stdout, "ibtally_run_status")
	serveRounds(t, betweenRounds, []string{"--fabric-label", "storage"}, func(s *servedRounds) bool {
		if s.round >= 4 {
			expectLabelled(t, s.get("/metrics"), "ibtally_fault_open")
		}
		return s.round < 5
	})
}
