package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// firstRelease holds scripts that were written against the first release, and files that it wrote.
const firstRelease = "testdata/release-458649f"

func expect(t *testing.T, got outcome, status int, texts ...string) {
	t.Helper()
	if got.status != status {
		t.Errorf("status %d, want %d\n%s%s", got.status, status, got.stdout, got.stderr)
	}
	for _, text := range texts {
		if !strings.Contains(got.stdout+got.stderr, text) {
			t.Errorf("no %q in:\n%s%s", text, got.stdout, got.stderr)
		}
	}
}

// storedFiles gives a copy of what the release wrote, since a run may change or remove it, and its newest snapshot.
func storedFiles(t *testing.T) (dir, newest string) {
	dir = t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(firstRelease+"/stored")); err != nil {
		t.Fatal(err)
	}
	snapshots, _ := filepath.Glob(dir + "/history/*")
	return dir, snapshots[len(snapshots)-1]
}

func TestReleasedExamplesStillPass(t *testing.T) {
	t.Parallel()
	files, _ := filepath.Glob(firstRelease + "/examples/*_test.lua")
	if len(files) != 4 {
		t.Fatalf("found %v", files)
	}
	for _, file := range files {
		expect(t, ibtally(t, "test", file), 0, "ok ")
	}
}

func TestReleasedHistoryOpensWhole(t *testing.T) {
	t.Parallel()
	dir, newest := storedFiles(t)
	health := ibtally(t, "--fabric", newest, "--format", "json", "health", "--history", dir+"/history", "--since", "40m")
	expect(t, health, 1, `"kind":"bad-cable"`, `"value":17984`, `"first_seen":"2026-12-25T19:33:50Z"`, `"kind":"silent-node"`,
		`"ports":27`, `"findings":2`)
	expect(t, ibtally(t, "--fabric", newest, "perfquery", "gpu002"), 0, "PortRcvErrors:...................9")

	values := ibtally(t, "-e", `
		local saved = assert(history.load(arg[1]))
		local narrow, repaired = saved.sweep:get(saved.fabric:find("gpu002")), saved.sweep:get(saved.fabric:find("leaf01/2"))
		print(narrow:exact("PortXmitData"):sub(1, 3), narrow:bits("PortRcvErrors"), narrow:state("PortXmitWait"))
		print(repaired:state("PortFECCorrectedSymbolCtr"))`, newest)
	expect(t, values, 0, "901\t16\tabsent\nok\n")
}

func TestReleasedJobFileIsReported(t *testing.T) {
	t.Parallel()
	dir, newest := storedFiles(t)
	stop := exec.Command(binary(), "--fabric", newest, "job", "stop", "4711", "--strict")
	stop.Env = append(os.Environ(), "IBTALLY_STATE_DIR="+dir+"/state")
	expect(t, finish(t, stop), 0, "gpu002 mlx5_0/1", "No findings in 4 ports over 40 min")
}

func TestReleasedHostcheckStateIsCompared(t *testing.T) {
	t.Parallel()
	dir, _ := storedFiles(t)
	write(t, dir+"/state_test.lua", fmt.Sprintf(`
		test.case("the stored count is the starting point", function()
		  sim.fat_tree {}
		  sim.set_counters { port = "gpu001", counters = { SymbolErrorCounter = 10 } }
		  clock.sleep(300)
		  test.contains(test.run("hostcheck", { "--state", %q }).output, "a rise of 7 in 300 s")
		end)`, dir+"/state/hostcheck.json"))
	expect(t, ibtally(t, "test", dir+"/state_test.lua"), 0)
}
