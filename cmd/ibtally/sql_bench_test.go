//go:build peers

package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"
)

// BenchmarkSQL groups and ranks a snapshot of 120,000 ports, in SQL and in a Lua loop, without the time to load it.
func BenchmarkSQL(b *testing.B) {
	snapshot := filepath.Join(b.TempDir(), "large.snap")
	if output, err := exec.Command(binary(), "--fabric", busyTree(b, largeTree), "--virtual-time", "snapshot", snapshot).CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	output, err := exec.Command(binary(), "--fabric", snapshot, "testdata/ranking.lua").Output()
	var ports, inSQL, inLua float64
	if _, unread := fmt.Sscan(string(output), &ports, &inSQL, &inLua); err != nil || unread != nil {
		b.Fatalf("%v, %v: %s", err, unread, output)
	}
	b.ReportMetric(ports, "ports")
	b.ReportMetric(inSQL, "sql-s")
	b.ReportMetric(inLua/inSQL, "x-lua")
}
