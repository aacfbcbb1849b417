package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// These hold files that each release wrote. The latest also has its example scripts.
const (
	firstRelease  = "testdata/release-458649f"
	secondRelease = "testdata/release-4e05312"
)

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

// storedFiles gives a copy of what the first release wrote, since a run may change or remove it, and its newest snapshot.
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
	scripts, _ := filepath.Glob(secondRelease + "/examples/*_test.lua")
	checks, _ := filepath.Glob(secondRelease + "/examples/checks/*_test.lua")
	if len(scripts) != 6 || len(checks) != 1 {
		t.Fatalf("found %v and %v", scripts, checks)
	}
	for _, file := range slices.Concat(scripts, checks) {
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
		test.isolate(false)
		test.case("the stored count is the starting point", function()
		  sim.fat_tree {}
		  sim.set_counters { port = "gpu001", counters = { SymbolErrorCounter = 10 } }
		  clock.sleep(300)
		  test.contains(test.run("hostcheck", { "--state", %q }).output, "a rise of 7 in 300 s")
		end)`, dir+"/state/hostcheck.json"))
	expect(t, ibtally(t, "test", dir+"/state_test.lua"), 0)
}

// fields is a record, with each value as text.
type fields map[string]string

func parseRecords(t *testing.T, output string) (records []fields) {
	t.Helper()
	for line := range strings.Lines(output) {
		var values map[string]any
		if err := json.Unmarshal([]byte(line), &values); err != nil {
			t.Fatalf("not a record: %s", line)
		}
		record := fields{}
		for name, value := range values {
			record[name] = fmt.Sprint(value)
		}
		records = append(records, record)
	}
	return records
}

func (f fields) includes(part fields) bool {
	for name, value := range part {
		if f[name] != value {
			return false
		}
	}
	return true
}

func copyOfSecondRelease(t *testing.T) (dir string) {
	dir = t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(secondRelease)); err != nil {
		t.Fatal(err)
	}
	return dir
}

var damagedFile = regexp.MustCompile(`"kind":"damaged-|is damaged|warning:`)

// The times in these command lines are absolute, so the answers are the same on any later day.
func TestSecondReleasesFilesOpenWhole(t *testing.T) {
	t.Parallel()
	const events = "events --folder watch --since 2026-01-05"
	for line, want := range map[string][]fields{
		"events --folder watch": {
			{"kind": "bad-cable", "node": "leaf01", "port": "2", "first_seen": "2026-01-05T12:07:00Z", "acknowledged": "true"},
			{"kind": "link-flap", "node": "leaf01", "port": "5", "severity": "critical", "last_seen": "2026-01-05T12:26:00Z"},
			{"kind": "missing-switch", "node": "leaf03", "hosts": "gpu[009-012]"},
			{"kind": "slow-link", "node": "leaf02", "port": "4", "hosts": "gpu008"},
			{"type": "summary", "status": "1", "open_faults": "9", "acknowledged": "2"},
		},
		events: {
			{"id": "2", "event": "opened", "kind": "bad-cable", "time": "2026-01-05T12:03:00Z", "serial": "SIM0B007001"},
			{"id": "4", "event": "opened", "kind": "slow-link", "faults": "6", "hosts": "gpu[003-008]"},
			{"id": "7", "event": "cleared", "kind": "bad-cable", "time": "2026-01-05T12:20:00Z"},
			{"type": "summary", "status": "1", "events": "8"},
		},
		events + " --worst": {
			{"place": "spine01/1 <-> leaf01/5", "flaps": "5", "open": "true"},
			{"place": "leaf02/1 <-> gpu005 mlx5_0/1", "faults": "1", "open": "false"},
			{"type": "summary", "cables": "10"},
		},
		events + " --hosts gpu010": {
			{"id": "8", "event": "opened", "kind": "missing-switch"},
			{"type": "summary", "status": "1", "events": "1"},
		},
		"ack --list": {
			{"address": "0xfc6a1c0300b00201/2", "by": "ops", "note": "ticket 4711", "until": "2125-12-12T12:29:00Z"},
			{"address": "0xfc6a1c0300b00701/6", "kind": "slow-link"},
			{"type": "summary", "status": "0", "acks": "2"},
		},
		"--fabric fabric.snap cables": {
			{"type": "cable", "node": "leaf01", "port": "3", "verdict": "fail", "width": "2X", "raw_ber": "1.9065817762399077e-08"},
			{"type": "summary", "status": "1", "cables": "18"},
		},
		"--fabric fabric.snap inventory": {
			{"model": "ConnectX-6", "firmware": "20.39.1002", "count": "12"},
			{"model": "Quantum", "firmware": "27.2012.1010", "count": "5"},
			{"part": "EX-SR4", "count": "36"},
			{"type": "summary", "status": "0"},
		},
		"--fabric fabric.snap route gpu001 gpu009": {
			{"direction": "out", "number": "2", "node": "leaf01", "port": "6", "by_table": "true"},
			{"direction": "out", "number": "4", "peer_node": "gpu009 mlx5_0"},
			{"type": "summary", "status": "0"},
		},
		"diff host-before.json host-after.json": {
			{"host": "gpu001", "device": "mlx5_0", "counter": "local_ack_timeout_err", "value": "600"},
			{"type": "summary", "status": "1", "findings": "1", "unchecked": "0"},
		},
	} {
		t.Run(line, func(t *testing.T) {
			got := runOnDemo(t, copyOfSecondRelease(t)+"/stored", strings.Fields("--format json "+line)...)
			records := parseRecords(t, got.stdout)
			for _, part := range want {
				if !slices.ContainsFunc(records, func(record fields) bool { return record.includes(part) }) {
					t.Errorf("no record has %v in:\n%s%s", part, got.stdout, got.stderr)
				}
			}
			if damagedFile.MatchString(got.stdout + got.stderr) {
				t.Errorf("a file is taken for damaged:\n%s%s", got.stdout, got.stderr)
			}
		})
	}
}

func TestSecondReleasesWorkIsResumed(t *testing.T) {
	t.Parallel()
	dir := copyOfSecondRelease(t)
	if err := os.CopyFS(dir+"/mended", os.DirFS(secondRelease+"/stored/watch")); err != nil {
		t.Fatal(err)
	}
	write(t, dir+"/resume_test.lua", read(t, "testdata/resume-4e05312.lua"))
	expect(t, runOnDemo(t, dir, "test", "resume_test.lua"), 0)
}
