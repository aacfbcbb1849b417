package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Input beyond a limit is refused with a reason. The shell's caps on memory and processor time kill a run that tries instead.
func TestInputBeyondTheLimits(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	file := func(name, text string) string {
		write(t, filepath.Join(dir, name), text)
		return name
	}
	packed := func(name string, parts ...string) string {
		var data bytes.Buffer
		zip := gzip.NewWriter(&data)
		fmt.Fprint(zip, `{"type":"header","format":"ibtally-snapshot","version":1}`+"\n"+strings.Join(parts, ""))
		zip.Close()
		return file(name, data.String())
	}
	var nodes strings.Builder
	for i := range 70000 {
		fmt.Fprintf(&nodes, "Switch 254 \"S-%016x\"\n", i+1)
	}
	if err := os.Truncate(filepath.Join(dir, file("huge", "")), 1<<40); err != nil {
		t.Fatal(err)
	}
	for want, args := range map[string][]string{
		"limit of 256 MiB":     {"--fabric", "huge", "topology"},
		"limit of 16 MiB":      {"./huge"},
		"limit of 64 KiB":      {"--fabric", "demo", "queryerrors", "--threshold-file", file("long", strings.Repeat("x", 1<<20))},
		"is it one subnet":     {"--fabric", file("nodes", nodes.String()), "topology"},
		"token too long":       {"--fabric", packed("bomb", strings.Repeat(" ", 1<<24)), "topology"},
		"65536 nodes or":       {"--fabric", packed("wide", strings.Repeat(`{"type":"node","node_info":"010102fe"}`+"\n", 5000)), "topology"},
		"262144 names":         {"--fabric", "demo", "health", "--hosts", "a[1-99999]b[1-99999]"},
		"nest":                 {file("deep.lua", "return "+strings.Repeat("{", 100000)+strings.Repeat("}", 100000))},
		"contains itself":      {"-e", "local t = {} t.t = t out.record('x', t)"},
		"exceeded max depth":   {"-e", "assert(json.decode(('['):rep(1e6)))"},
		"a million ports":      {"--fabric", file("tree.lua", "sim.fat_tree { pods = 254, leaves = 254, spines = 254, hosts = 254 }"), "topology"},
		"it claims 4294967295": {"--fabric", file("cache", "\x2b\x83\xe7\x8f\x01\x00\x00\x00"+strings.Repeat("\xff", 20)), "topology"},
	} {
		command := exec.Command("sh", append([]string{"-c", `ulimit -d 1000000; ulimit -t 20; exec "$0" "$@"`, binary()}, args...)...)
		command.Dir = dir
		if got := finish(t, command); got.status != 2 || !strings.Contains(got.stderr, want) || len(got.stderr) > 1000 {
			t.Errorf("%v: status %d, want 2 and %q in %.300s", args, got.status, want, got.stderr)
		}
	}
}
