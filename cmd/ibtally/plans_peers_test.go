//go:build peers

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestPeerPortsReportIsTheSameFabric(t *testing.T) {
	s := startIbsim(t, fatTree(t, 4))
	report := s.file("ports.txt", s.real("ibnetdiscover", "-p", "-s").stdout)
	full := s.file("full.topo", s.real("ibnetdiscover").stdout)

	const listPorts = `for _, p in ipairs(fabric.discover():ports()) do
		print(p.node.name, p.number, p.guid, p.lid, p.state, p.peer and p.peer.label, p.peer and p.width, p.peer and p.speed) end`
	portsOf := func(file string) []string {
		return slices.Sorted(strings.Lines(ibtally(t, "--fabric", file, "-e", listPorts).stdout))
	}
	if got, want := portsOf(report), portsOf(full); !slices.Equal(got, want) || len(want) != 96 {
		t.Errorf("%q, want %q", got, want)
	}
	// ibsim's adapters have other GUIDs than their ports, and the report has only the ports'.
	expect(t, ibtally(t, "--fabric", report, "links", "--expect", full), 0, "48 links, 0 findings")
	expect(t, s.run([]string{binary(), "links", "--expect", report}), 0, "48 links, 0 findings")
	s.tell("Unlink %s[1]", regexp.MustCompile(`"S-\w+"`).FindString(s.real("ibnetdiscover").stdout))
	expect(t, s.run([]string{binary(), "links", "--expect", report}), 1, "47 links, 1 finding")
}

// plannedEnd is a switch's port, a director's if it has a blade, or a host's adapter.
type plannedEnd struct {
	name, device      string
	blade, chip, port int
}

type plannedCable [2]plannedEnd

var (
	switchName  = regexp.MustCompile(`^MF0;([^:]+):\w+(?:/L(\d+))?/U(\d)$`)
	adapterName = regexp.MustCompile(`^(SAT\d+) (\w+)$`)
	// sampleDevices are the adapters of most hosts, in the order of their buses.
	sampleDevices = strings.Fields("ibp11s0f0 ibp21s0f0 ibp75s0f0 ibp85s0f0 ibp139s0f0 ibp149s0f0 ibp203s0f0 ibp213s0f0")
)

func endOf(name, port string) (end plannedEnd, ok bool) {
	end.port, _ = strconv.Atoi(port)
	if match := switchName.FindStringSubmatch(name); match != nil {
		end.name = match[1]
		end.blade, _ = strconv.Atoi(match[2])
		end.chip, _ = strconv.Atoi(match[3])
		return end, true
	}
	if match := adapterName.FindStringSubmatch(name); match != nil {
		end.name, end.device = match[1], match[2]
	}
	return end, slices.Contains(sampleDevices, end.device)
}

// pluggedCables lists the cables that an installer would plan, with any host first.
func pluggedCables(t *testing.T, topology string) (cables []plannedCable) {
	const list = `for _, p in ipairs(fabric.discover():links()) do print(p.peer.node.name, p.peer.number, p.node.name, p.number) end`
	for line := range strings.Lines(ibtally(t, "--fabric", topology, "-e", list).stdout) {
		cells := strings.Split(strings.TrimSpace(line), "\t")
		first, hasFirst := endOf(cells[0], cells[1])
		second, hasSecond := endOf(cells[2], cells[3])
		if hasFirst && hasSecond {
			cables = append(cables, plannedCable{first, second})
		}
	}
	return cables
}

func (e plannedEnd) ndt() string {
	name := strings.ToUpper(e.name)
	switch {
	case e.device != "":
		return fmt.Sprintf("%s,%[1]s %s", name, e.device)
	case e.blade > 0:
		return fmt.Sprintf("%s,Blade %d_Port %d/%d", name, e.blade, e.chip, e.port)
	}
	return fmt.Sprintf("%s,Port %d", name, e.port)
}

func (e plannedEnd) named() string {
	if e.blade > 0 {
		return fmt.Sprintf("%s/L%02d/U%d,%d", e.name, e.blade, e.chip, e.port)
	}
	return e.name + "," + cmp.Or(e.device, fmt.Sprint(e.port))
}

func (e plannedEnd) numbered() string {
	if e.device != "" {
		return fmt.Sprintf("%s,%d", e.name, slices.Index(sampleDevices, e.device)+1)
	}
	return e.named()
}

// plantFaults changes a plan so that the fabric has a swap, a moved cable, a missing one, and a missing switch.
// It gives the labels of the rows that each finding must name.
func plantFaults(cables []plannedCable) (want []string) {
	var ofHosts []int
	for i, cable := range cables {
		if cable[0].device != "" {
			ofHosts = append(ofHosts, i)
		}
	}
	swapped, other, moved, missing, absent := ofHosts[0], ofHosts[1], ofHosts[2], ofHosts[3], ofHosts[4]
	cables[swapped][1], cables[other][1] = cables[other][1], cables[swapped][1]
	const uncabledPort = 41
	cables[moved][1].port = uncabledPort
	cables[missing][0].name, cables[missing][1].port = "SAT000000000001", uncabledPort
	cables[absent][1].name = "sat11-0101-0999-01ib0"
	return []string{
		fmt.Sprint("missing-cable C", missing),
		"missing-switch ",
		fmt.Sprint("moved-cable C", moved),
		fmt.Sprint("swapped-cables C", swapped, "C", other),
	}
}

func findingsOf(t *testing.T, output string) (found []string) {
	for line := range strings.Lines(output) {
		var record struct {
			Type, Kind string
			Label      string `json:"plan_label"`
			Other      string `json:"other_plan_label"`
		}
		if err := json.Unmarshal([]byte(line), &record); err != nil {
			t.Fatal(err)
		}
		if record.Type == "finding" || record.Type == "unchecked" {
			found = append(found, record.Kind+" "+record.Label+record.Other)
		}
	}
	slices.Sort(found)
	return found
}

func TestSamplesPlanGivesExactlyItsFourFaults(t *testing.T) {
	topology, _ := sample(t, "topologies/hdr-director-2021.topo")
	cables := pluggedCables(t, topology)
	rand.New(rand.NewPCG(29, 5000)).Shuffle(len(cables), func(i, j int) { cables[i], cables[j] = cables[j], cables[i] })
	cables = cables[:5000]
	want := plantFaults(cables)

	sheet := func(headings, row string, word func(plannedEnd) string, bothWays bool) string {
		lines := []string{headings}
		for i, cable := range cables {
			lines = append(lines, fmt.Sprintf(row, word(cable[0]), word(cable[1]), i))
			if bothWays && cable[0].device == "" {
				lines = append(lines, fmt.Sprintf(row, word(cable[1]), word(cable[0]), i))
			}
		}
		return strings.Join(lines, "\n")
	}
	links := sheet("A-Node,A-Port,Z-Node,Z-Port,Protocol,Label", "%s,%s,ib,C%d", plannedEnd.named, false) + "\nSAT1,eth0,tor1,swp1,ethernet,E1"
	mapping := "port,hca-name"
	for i, device := range sampleDevices {
		mapping += fmt.Sprintf("\n%d,%s", i+1, device)
	}

	dir := t.TempDir()
	file := func(name, text string) string {
		write(t, filepath.Join(dir, name), text)
		return filepath.Join(dir, name)
	}
	writeWorkbook(t, filepath.Join(dir, "workbook"), "Nodes\nNodeName,NodeType\nSAT1,host", "Links\n"+links)
	for _, plan := range [][]string{
		{file("plain", sheet("From,From port,To,To port,Label", "%s,%s,C%d", plannedEnd.named, true))},
		{file("ndt", sheet("#Fields:StartDevice,StartPort,EndDevice,EndPort,LinkType,Label", "%s,%s,Data,C%d", plannedEnd.ndt, true))},
		{file("p2p", sheet("Rack,U,Name,HCA/Port,Rack,U,Name,Port,Label", "A,1,%s,B,2,%s,C%d", plannedEnd.numbered, false)), "--hca-map", file("map", mapping)},
		{file("links", links)},
		{filepath.Join(dir, "workbook")},
	} {
		t.Run(filepath.Base(plan[0]), func(t *testing.T) {
			got := ibtally(t, append([]string{"--fabric", topology, "--format", "json", "links", "--partial", "--expect"}, plan...)...)
			if found := findingsOf(t, got.stdout); !slices.Equal(found, want) || got.status != 1 {
				t.Errorf("status %d and %.20q, want %q\n%s", got.status, found[:min(len(found), 10)], want, got.stderr)
			}
		})
	}
}
