package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// buildWith builds ibtally with one line added to one file.
func buildWith(t *testing.T, file, after, line string) string {
	return buildWithFile(t, file, strings.Replace(read(t, filepath.Join(root, file)), after, after+"\n"+line, 1))
}

// buildWithFile builds ibtally with one file replaced or added.
func buildWithFile(t *testing.T, file, text string) string {
	dir := t.TempDir()
	original, _ := filepath.Abs(filepath.Join(root, file))
	write(t, dir+"/changed.go", text)
	overlay, _ := json.Marshal(map[string]map[string]string{"Replace": {original: dir + "/changed.go"}})
	write(t, dir+"/overlay.json", string(overlay))

	command := exec.Command("go", "build", "-overlay", dir+"/overlay.json", "-o", dir+"/ibtally", ".")
	command.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return dir + "/ibtally"
}

func TestLongASweptCounterIsOneLine(t *testing.T) {
	t.Parallel()
	extended := buildWith(t, "hw/reading/standard.go", "portCounters(false),", `fieldsOf("PortRcvErrorDetails", "PortLoopingErrors"),`)
	dir, old := storedFiles(t)
	write(t, dir+"/fabric.lua", `sim.fat_tree {} sim.set_counters { port = "leaf01/3", counters = { PortLoopingErrors = 7 } }`)
	run := func(program string, args ...string) outcome {
		command := exec.Command(program, args...)
		command.Dir = dir
		return finish(t, command)
	}

	expect(t, run(extended, "--fabric", "fabric.lua", "queryerrors"), 1, "port 3: [PortLoopingErrors == 7")
	expect(t, run(extended, "--fabric", "fabric.lua", "snapshot", "new.snap"), 0)
	expect(t, run(extended, "--fabric", "new.snap", "queryerrors"), 1, "port 3: [PortLoopingErrors == 7")

	// Snapshots from before the counter open with it, and those with it open without it.
	const show = `print(pma.read("leaf01/2"):state("PortLoopingErrors"))`
	expect(t, run(extended, "--fabric", old, "-e", show), 0, "absent")
	expect(t, run(binary(), "--fabric", "new.snap", "queryerrors"), 0, "0 bad nodes")
}

func TestLongACollectorOfNodeRowsIsOneFile(t *testing.T) {
	t.Parallel()
	extended := buildWithFile(t, "hw/collect/fans.go", read(t, "testdata/fans.go"))
	dir, old := storedFiles(t)
	write(t, dir+"/fabric.lua", `sim.fat_tree {}`)
	run := func(program, source, code string) outcome {
		command := exec.Command(program, "--fabric", source, "-e", code)
		command.Dir = dir
		return finish(t, command)
	}

	const sweep = `local sweep = pma.sweep("all", { sets = { "errors", "traffic", "fans", "cooling" } })
		local leaf = sweep.fabric:find("leaf01/1").node `
	const show = `
		for node, counter, value, _, set, part in sweep:over { fan_speed = 9000 } do print(node.name, set, part, value) end
		for node, err, _, part in sweep:row_failures() do print(node.name, part, err.kind) end
		print("switches", sweep:having("fans"), sweep:get(sweep.fabric, "cooling").fans_in_all)
		print("narrowed", sweep:only { leaf }:having("fans"), sweep:get(leaf, "fans", "1").fan_speed)`
	shown := []string{"leaf01\tfans\t2\t12000", "spine01\t2\ttimeout", "switches\t4\t8", "narrowed\t1\t6000"}
	expect(t, run(extended, "fabric.lua", sweep+`history.save("new.snap", sweep)`+show), 3, shown...)
	expect(t, run(extended, "new.snap", sweep+show), 3, shown...)

	const rise = `local delta = sweep:since(history.load(%q, { time = sweep.time - 10 }).sweep, { report = false })
		print("deltas", delta:having("fans"), delta:get(leaf, "fans", "1") ~= nil)`
	expect(t, run(extended, "fabric.lua", sweep+fmt.Sprintf(rise, "new.snap")), 3, "deltas\t4\ttrue")

	// A snapshot from before the collector has no such rows, and one with them opens without the collector.
	expect(t, run(extended, old, `print("rows", pma.sweep("all", { sets = { "fans" } }):having("fans"))`), 0, "rows\t0")
	expect(t, run(binary(), "fabric.lua", `print(select(3, history.load("new.snap").sweep:rows("fans")()))`), 0, "fans\t1")
}
