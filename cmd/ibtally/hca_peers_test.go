//go:build peers

package main

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// These tests give no --fabric, so each MAD passes /dev/infiniband/umad0 and a real kernel. A boot is slow, so a new test
// is best one more g.check, in which g.real runs any tool of infiniband-diags and g.run any shell command.

// withRack hangs 70 hosts off the small fabric's core. With so many LIDs a sweep asks the SA for a whole table.
func withRack(topology string) string {
	const (
		hosts, firstLID = 70, 100
		core, rack      = `"S-fc6a1c0300b00010"`, `"S-fc6a1c0300b00040"`
		corePort5       = "[5]\t\"R-"
	)
	var ports, adapters strings.Builder
	for port := 1; port <= hosts; port++ {
		guid, lid := uint64(0xb8cef60300c00000)+uint64(port)<<4, firstLID+port
		fmt.Fprintf(&ports, "[%d]\t\"H-%x\"[1]\t# lid %d 4xHDR\n", port, guid, lid)
		fmt.Fprintf(&adapters, "caguid=0x%x\nCa\t1 \"H-%[1]x\"\t# \"cpu%02d mlx5_0\"\n", guid, port)
		fmt.Fprintf(&adapters, "[1]\t%s[%d]\t# lid %d lmc 0 \"rack\" lid 4 4xHDR\n\n", rack, port, lid)
	}
	return strings.Replace(topology, corePort5, "[4]\t"+rack+"[71]\t# lid 4 4xHDR\n"+corePort5, 1) +
		"vendid=0x2c9\ndevid=0xd2f0\nswitchguid=0xfc6a1c0300b00040\n" +
		"Switch\t71 " + rack + "\t# \"rack\" base port 0 lid 4 lmc 0\n" +
		ports.String() + "[71]\t" + core + "[4]\t# lid 1 4xHDR\n\n" + adapters.String()
}

// guestRecord is what these tests read of a JSON record.
type guestRecord struct {
	Type, Event, Kind, Source string
	Node                      string
	Port                      int
	PeerNode                  string `json:"peer_node"`
	PeerPort                  int    `json:"peer_port"`
	Ports                     int
}

// subject gives the kind, and the two ends of the cable in the order of their names.
func (r guestRecord) subject() string {
	ends := []string{fmt.Sprint(r.Node, "/", r.Port), fmt.Sprint(r.PeerNode, "/", r.PeerPort)}
	slices.Sort(ends)
	return r.Kind + ": " + strings.Join(ends, ", ")
}

// records gives those of one type. It leaves out a last line that is still being written.
func (g *hcaGuest) records(output, recordType string) (records []guestRecord) {
	g.t.Helper()
	for line := range strings.Lines(output[:strings.LastIndex(output, "\n")+1]) {
		var record guestRecord
		g.must(json.Unmarshal([]byte(line), &record))
		if record.Type == recordType {
			records = append(records, record)
		}
	}
	return records
}

// expectFindings runs a script that must check everything, and find exactly some subjects. It gives the summary.
func (g *hcaGuest) expectFindings(arguments string, want ...string) guestRecord {
	g.t.Helper()
	got := g.run(guestIbtally + arguments + " --format json")
	var found []string
	for _, finding := range g.records(got.stdout, "finding") {
		found = append(found, finding.subject())
	}
	summaries := g.records(got.stdout, "summary")
	isComplete := len(summaries) == 1 && len(g.records(got.stdout, "unchecked")) == 0
	if !isComplete || !slices.Equal(found, want) || got.status != min(len(want), 1) {
		g.t.Fatalf("%s: found %q, want %q\n%+v", arguments, found, want, got)
	}
	return summaries[0]
}

// plantedCable is a cable of the small fabric, by ibsim's name for one end and as the subject of its finding.
type plantedCable struct{ end, subject string }

var (
	cableToGPU1  = plantedCable{`"S-fc6a1c0300b00020"[4]`, "bad-cable: gpu1 mlx5_0/1, leaf A/4"}
	cableToLeafA = plantedCable{`"S-fc6a1c0300b00010"[2]`, "bad-cable: core/2, leaf A/1"}
	cableToLeafB = plantedCable{`"S-fc6a1c0300b00010"[3]`, "bad-cable: core/3, leafB/1"}
)

func (c plantedCable) setErrors(s *simulator, count int) {
	s.tell("PerformanceSet %s PortCounters.SymbolErrorCounter=%d", c.end, count)
}

// ibsim has no PHY registers, and silence about them would cost each run its timeouts.
const withoutPHY = " --no-phy"

func TestPeerKernelAdapterUnderOpenSM(t *testing.T) {
	t.Parallel()
	g := bootGuest(t, startUnmanagedIbsim(t, withRack(smallFabric)))
	g.do("start-sm")

	g.check("healthy", checkHealthyFabricPasses)
	g.check("records", checkTablesEqualSaquerys)
	g.check("fault", checkHealthFindsAFault)
	g.check("hostcheck", checkHostcheckReadsSysfs)
	g.check("removal", checkWatchOutlivesItsAdapter)
	g.check("tools", checkOutputEqualsTheRealTools) // last, since it fills the counters with errors
}

func checkHealthyFabricPasses(g *hcaGuest) {
	const ownPorts, rackPorts = 20, 71 + 70
	summary := g.expectFindings("health --window 100ms" + withoutPHY)
	if summary.Source != "hardware" || summary.Ports != ownPorts+rackPorts {
		g.t.Errorf("the summary of health is %+v", summary)
	}

	// The table of paths comes in many segments, which the kernel joins into more than one read's worth.
	expect(g.t, g.run(guestIbtally+"--trace snapshot traced.snap"), 0, "GetTableResp", "PathRecord")
}

func checkHealthFindsAFault(g *hcaGuest) {
	g.do(guestIbtally + "snapshot before.snap")
	cableToGPU1.setErrors(g.fabric, 5000)
	g.expectFindings("health --since before.snap"+withoutPHY, cableToGPU1.subject)
}

// The kernel fills counters/ in sysfs by asking the adapter's own agent.
func checkHostcheckReadsSysfs(g *hcaGuest) {
	const hostcheck = "hostcheck --state /run/hostcheck.json --expect mlx5_0/1"
	g.expectFindings(hostcheck)
	g.fabric.tell(`PerformanceSet "H-b8cef60300a00010"[1] PortCounters.PortRcvErrors=4321`)
	expect(g.t, g.run(guestIbtally+hostcheck+" --format json"), 1, "PortRcvErrors", "4321")
}

func checkWatchOutlivesItsAdapter(g *hcaGuest) {
	watch := g.start("echo $$ >/run/watch.pid; exec " + guestIbtally + "watch --every 500ms --folder /run/watch --format json" + withoutPHY)
	seen := func(recordType string) []guestRecord {
		if watch.hasEnded() {
			g.t.Fatalf("watch has ended: %+v", watch.wait())
		}
		return g.records(watch.stdout(), recordType)
	}
	// The errors keep rising, so it does not matter which reading is the first to see them.
	spoil := func(cable plantedCable) {
		count := 0
		g.await(cable.subject, func() bool {
			count += 10
			cable.setErrors(g.fabric, count)
			return slices.ContainsFunc(seen("event"), func(r guestRecord) bool {
				return r.Event == "opened" && r.subject() == cable.subject
			})
		})
	}

	spoil(cableToLeafA)
	if unchecked := seen("unchecked"); len(unchecked) > 0 {
		g.t.Fatalf("with its adapter in place, watch says:\n%s", watch.stdout())
	}

	g.do("unplug && stop-sm && test ! -e /dev/infiniband/umad0")
	g.await("watch to say that it cannot check", func() bool { return len(seen("unchecked")) > 0 })

	// OpenSM has lost the adapter too. Were watch to ask the SA before it is back, that would cost a long timeout.
	g.do("kill -STOP $(cat /run/watch.pid) && plug && start-sm && kill -CONT $(cat /run/watch.pid)")
	spoil(cableToLeafB)

	g.do("kill $(cat /run/watch.pid)")
	watch.wait()
}

// These cover directed and routed SMPs, the SA, and both widths of counters.
func checkOutputEqualsTheRealTools(g *hcaGuest) {
	g.fabric.randomize()
	compare(g.t, g, "ibnetdiscover")
	compare(g.t, g, "ibqueryerrors", portsChecked)
	compare(g.t, g, "ibqueryerrors --counters --switch", traffic...)
	for _, line := range []string{"perfquery", "perfquery -x 13 1", "perfquery -G 0xfc6a1c0300b00020 4"} {
		compare(g.t, g, line, slices.Concat(traffic, []rule{qp1Dropped})...)
	}

	// No MAD crosses a port that has no cable, so there the traffic counters must be equal too.
	const sent, uncabled = 1<<60 + 1, "perfquery -x 1 6"
	g.fabric.tell(`PerformanceSet "S-fc6a1c0300b00010"[6] PortCountersExtended.PortXmitData=%d`, sent)
	compare(g.t, g, uncabled, qp1Dropped)
	expect(g.t, g.ours(strings.Fields(uncabled)...), 0, fmt.Sprint(sent))
}

// statusText fills PDDR's page 1 up to the last byte of a MAD.
var statusText = strings.Repeat("0123456789", 20)

// phyThroughKernel plants registers at a switch's port and at an adapter that is not the guest's own, and a dim lane.
var phyThroughKernel = `
	sim.node { name = "spine", type = "switch", ports = 64 }
	sim.node { name = "guest mlx5_0" }
	sim.node { name = "dim mlx5_0" }
	sim.node { name = "far mlx5_0" }
	sim.cable { from = "spine/5", to = "guest mlx5_0", rate = "4xNDR" }
	sim.cable { from = "spine/6", to = "dim mlx5_0", rate = "4xNDR" }
	sim.cable { from = "spine/7", to = "far mlx5_0", rate = "4xNDR" }
	sim.start_manager { port = "far", priority = 9 }
	sim.stop_manager { port = "guest" } -- there the kernel answers, and no manager runs
	sim.dim_lane { port = "spine/6", lane = 2 }
	sim.set_register { port = "spine/7", register = 0x5008, page = 0x22, hex = "0123456789abcdef" }
	sim.set_register { port = "far", register = 0x5031, page = 1, hex = "` +
	"000000000000040200000000" + hex.EncodeToString([]byte(statusText)) + `" }`

func TestPeerKernelAdapterCarriesPHYData(t *testing.T) {
	t.Parallel()
	g := bootGuest(t, startSimulate(t, phyThroughKernel))

	write(t, filepath.Join(g.dir, "read.lua"), `
		print(assert(phy.read("spine/7", { sets = { "retries" } })):exact("plr_rcv_codes"))
		local link = assert(phy.read("far", { sets = { "link" } }))
		print(link.link_status)
		print(link.link_status_text)`)
	got := g.do(guestIbtally + "./read.lua")
	want := []string{fmt.Sprint(0x0123456789abcdef), fmt.Sprint(0x402), statusText}
	if diff := cmp.Diff(want, strings.Fields(got.stdout)); diff != "" {
		t.Errorf("the registers (-planted +read):\n%s", diff)
	}

	g.expectFindings("health --optics --window 100ms", "degrading-link: dim mlx5_0/1, spine/6")
}
