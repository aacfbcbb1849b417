//go:build peers

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// timedStoring is added to a copy of watch. It prints the share of the rounds that went into the memory.
const timedStoring = `
local storing, watching = 0, 0
local open, round = memory.open, watch_round
function memory.open(...)
  local kept = open(...)
  local commit = kept.commit
  function kept.commit(...)
    local start = os.clock()
    local events = commit(...)
    storing = storing + os.clock() - start
    return events
  end
  return kept
end
watch_round = function(watch, options)
  local start, is_first = os.clock(), not watch.kept
  round(watch, options)
  watching = watching + os.clock() - start
  if is_first then
    storing, watching = 0, 0
  elseif watch.has_ended then
    print(("share %f"):format(storing / watching))
  end
end
`

// BenchmarkMemory gives the size of a year of 12,000 ports, the cost of storing, and the time of two questions.
func BenchmarkMemory(b *testing.B) {
	tree, folder := busyTree(b, smallTree), b.TempDir()
	run := func(words ...string) string {
		output, _ := exec.Command(binary(), append([]string{"--fabric", tree, "--virtual-time"}, words...)...).Output()
		return string(output)
	}
	run("watch", "--every", "1h", "--count", "3", "--folder", folder)
	now, err := strconv.ParseInt(strings.TrimSpace(run("testdata/year.lua", folder)), 10, 64)
	if err != nil {
		b.Fatal(err)
	}
	files, _ := filepath.Glob(filepath.Join(folder, "*.sqlite"))
	info, err := os.Stat(files[0])
	if err != nil {
		b.Fatal(err)
	}

	ask := func(words ...string) float64 {
		seconds, _ := measure(b, exec.Command(binary(), append([]string{"events", "--folder", folder}, words...)...))
		return seconds
	}
	daysAgo := func(days int64) string { return time.Unix(now-days*86400, 0).UTC().Format(time.RFC3339) }
	job := ask("--hosts", "gpu[001-064]", "--since", daysAgo(101), "--until", daysAgo(100))
	cable := ask("--cable", "leaf05/3", "--since", daysAgo(364), "--until", daysAgo(1))

	// A link flaps in each round of these 30 minutes, and their end saves the series, as an hour's end would.
	timed := writeServed(b, "timed.lua", run("show", "watch")+timedStoring)
	_, last, _ := strings.Cut(run(timed, "--count", "61", "--folder", folder), "share ")
	var share float64
	if _, err := fmt.Sscan(last, &share); err != nil {
		b.Fatal(err, last)
	}

	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(info.Size())/(1<<20), "MiB")
	b.ReportMetric(share, "storing/round")
	b.ReportMetric(job, "job-s")
	b.ReportMetric(cable, "cable-s")
}
