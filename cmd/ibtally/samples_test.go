//go:build peers

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// sample reads from a folder of real sites' files, which are not ours to ship. SOURCES.tsv there lists them.
func sample(t *testing.T, name string) (path, text string) {
	path = filepath.Join(os.Getenv("IBTALLY_SAMPLES"), name)
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatalf("%v: set IBTALLY_SAMPLES", err)
	}
	return path, string(data)
}

var nodeOrLink = regexp.MustCompile(`(?m)^(Switch|Ca|Rt|\[\d+\]).*"[SHR]-.*$`)

func squeezedLines(text string) []string {
	lines := nodeOrLink.FindAllString(text, -1)
	for i, line := range lines {
		lines[i] = strings.Join(strings.Fields(line), "")
	}
	slices.Sort(lines)
	return lines
}

func TestSamplesPrintAgain(t *testing.T) {
	_, sources := sample(t, "SOURCES.tsv")
	for _, row := range strings.Split(strings.TrimSpace(sources), "\n")[1:] {
		column := strings.Split(row, "\t")
		if !strings.HasPrefix(column[0], "topologies/") {
			continue
		}
		path, text := sample(t, column[0])
		got := ibtally(t, "--fabric", path, "topology")
		if strings.Contains(column[6], "not defined") {
			expect(t, got, 2, path+":", "which the file does not define")
			continue
		}
		if nodes := fmt.Sprint(strings.Count(got.stdout, "\nvendid=")); got.status != 0 || nodes != column[5] {
			t.Errorf("%s: status %d and %s nodes, want %s\n%s", path, got.status, nodes, column[5], got.stderr)
		}
		if diff := cmp.Diff(squeezedLines(text), squeezedLines(got.stdout)); diff != "" {
			t.Errorf("%s (-file +printed):\n%.2000s", path, diff)
		}
		expect(t, ibtally(t, "--fabric", path, "queryerrors"), 3, "has no counters")
		scenario := newSimulator(t).file("on-top.lua", fmt.Sprintf("sim.load(%q)", path))
		expect(t, ibtally(t, "--fabric", scenario, "queryerrors"), 0, column[5]+" nodes checked")
	}
}

func TestSamplesLargeFabricMatchesTheRealTools(t *testing.T) {
	_, text := sample(t, "topologies/hdr-selene-storage-2021.topo")
	s := startIbsim(t, text)
	for i, id := range regexp.MustCompile(`(?m)^(?:Switch|Ca)\s+\d+ ("\S+")`).FindAllStringSubmatch(text, -1) {
		if i%37 == 0 {
			s.tell("PerformanceSet %s[1] PortCounters.%s=%d", id[1], []string{"SymbolErrorCounter", "PortRcvErrors", "PortXmitWait"}[i%3], i+1)
		}
	}
	compare(t, s, "ibqueryerrors", portsChecked)
	compare(t, s, "ibnetdiscover")
	before := s.ours("ibqueryerrors")
	stop(s.manager)
	if after := s.ours("ibqueryerrors"); after.stdout != before.stdout || after.status != 1 {
		t.Errorf("without OpenSM: status %d\n%s", after.status, cmp.Diff(before.stdout, after.stdout))
	}
}

func TestSamplesHaveTheirTiers(t *testing.T) {
	const countByTier = `local counts = {}
		for _, node in ipairs(fabric.discover():nodes { type = "switch" }) do counts[node.tier] = (counts[node.tier] or 0) + 1 end
		io.write(table.concat(counts, " "))`
	// The first two have leaves with no hosts, and the fourth has hosts on a spine.
	for name, want := range map[string]string{
		"hdr-director-2021":       "160 160 80",
		"hdr-selene-storage-2021": "64 64 32",
		"ndr-topograph-2025":      "31 9",
		"qdr-fdr10-2014":          "6 2",
		"mixed-fdr-hdr-lab-2021":  "2",
		"qdr-sun-2002clock":       "1",
	} {
		path, _ := sample(t, "topologies/"+name+".topo")
		if got := ibtally(t, "--fabric", path, "-e", countByTier).stdout; got != want {
			t.Errorf("%s: the tiers have %s switches, want %s", name, got, want)
		}
	}
}
