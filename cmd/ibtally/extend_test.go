package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// buildWith builds ibtally with one line added to one file.
func buildWith(t *testing.T, file, after, line string) string {
	dir := t.TempDir()
	original, _ := filepath.Abs(filepath.Join(root, file))
	changed := strings.Replace(read(t, original), after, after+"\n"+line, 1)
	write(t, dir+"/changed.go", changed)
	overlay, _ := json.Marshal(map[string]map[string]string{"Replace": {original: dir + "/changed.go"}})
	write(t, dir+"/overlay.json", string(overlay))

	command := exec.Command("go", "build", "-overlay", dir+"/overlay.json", "-o", dir+"/ibtally", ".")
	command.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return dir + "/ibtally"
}

func TestASweptCounterIsOneLine(t *testing.T) {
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
