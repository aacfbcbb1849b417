package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// plantedTree is a fat tree with faults. It knows its own tiers and cables, and so can judge advice without ibtally.
type plantedTree struct {
	*rand.Rand
	scenario strings.Builder
	tier     map[string]int // of each switch
	guid     map[string]string
	ports    map[string]int    // how many are cabled so far
	home     map[string]string // each host's switch
	cables   []*treeCable
}

type treeCable struct {
	lower, upper         string
	lowerPort, upperPort int
	isDown, isBad        bool
}

func (c *treeCable) String() string { return fmt.Sprint(c.lower, "/", c.lowerPort) }

func (p *plantedTree) say(format string, args ...any) { fmt.Fprintf(&p.scenario, format+"\n", args...) }

func (p *plantedTree) addSwitches(kind string, tier, count int) (names []string) {
	for range count {
		name := fmt.Sprint(kind, len(p.tier)+1)
		p.tier[name], p.guid[name] = tier, fmt.Sprintf("0x0002c9030000%04x", len(p.tier)+1)
		p.say(`sim.node { name = %q, type = "switch", ports = 16, guid = %q }`, name, p.guid[name])
		names = append(names, name)
	}
	return names
}

func (p *plantedTree) addHost(home string) {
	name := fmt.Sprintf("host%d mlx5_0", len(p.home)+1)
	p.home[name] = home
	p.ports[home]++
	p.say(`sim.node { name = %q } sim.cable { from = "%s/%d", to = %[1]q }`, name, home, p.ports[home])
}

func (p *plantedTree) join(lowers, uppers []string, parallel int) {
	for _, lower := range lowers {
		for _, upper := range slices.Repeat(uppers, parallel) {
			p.ports[lower]++
			p.ports[upper]++
			c := &treeCable{lower: lower, upper: upper, lowerPort: p.ports[lower], upperPort: p.ports[upper]}
			p.cables = append(p.cables, c)
			p.say(`sim.cable { from = "%v", to = "%s/%d" }`, c, upper, c.upperPort)
		}
	}
}

// plantTree makes a tree of two or three tiers. It may have a leaf with no hosts, a host higher up, and links that are down.
func plantTree(seed uint64) *plantedTree {
	p := &plantedTree{Rand: rand.New(rand.NewPCG(seed, 0)),
		tier: map[string]int{}, guid: map[string]string{}, ports: map[string]int{}, home: map[string]string{}}
	pods, leaves, spines, hosts := 1+p.IntN(3), 3+p.IntN(2), 2+p.IntN(3), 2+p.IntN(2)
	parallel, emptyLeaf := 1+p.IntN(4)/3, 1+p.IntN(2*leaves)

	var higher []string
	planes := make([][]string, spines)
	for pod := range pods {
		own := p.addSwitches("leaf", 1, leaves)
		for i, leaf := range own {
			for range hosts {
				if pod == 0 && i == emptyLeaf {
					p.ports[leaf]++
				} else {
					p.addHost(leaf)
				}
			}
		}
		above := p.addSwitches("spine", 2, spines)
		p.join(own, above, parallel)
		for i, spine := range above {
			planes[i] = append(planes[i], spine)
		}
		higher = above
	}
	for _, plane := range planes[:min(pods-1, 1)*spines] {
		higher = p.addSwitches("core", 3, 2)
		p.join(plane, higher, 1)
	}
	if p.IntN(3) == 0 {
		p.addHost(higher[0])
	}
	p.plantFaults()
	return p
}

func (p *plantedTree) plantFaults() {
	p.say("sim.traffic { noise = 0 }")
	down, bad := p.IntN(3), 3+p.IntN(len(p.cables)/2)
	for _, i := range p.Perm(len(p.cables)) {
		c := p.cables[i]
		switch {
		case down > 0 && !slices.ContainsFunc(p.cables, func(o *treeCable) bool { return o.isDown && (o.lower == c.lower || o.upper == c.upper) }):
			down, c.isDown = down-1, true
			p.say(`sim.unplug { port = "%v" }`, c)
		case bad > 0 && p.IntN(4) == 0:
			bad, c.isBad = bad-1, true
			p.say(`sim.degrade { port = "%v", rate = "1xEDR" }`, c)
		case bad > 0:
			bad, c.isBad = bad-1, true
			p.say(`sim.bad_cable { port = "%v", ber = %de-9 }`, c, 1+p.IntN(9))
		}
	}
}

// upAndDown gives the switches that a packet can reach from one, if it never turns upwards again.
func (p *plantedTree) upAndDown(start string, isOut map[*treeCable]bool) map[string]bool {
	reached := map[string]bool{start: true}
	for _, isRising := range []bool{true, false} {
		for range 2 { // the most hops in one direction
			for _, c := range p.cables {
				switch {
				case c.isDown || isOut[c]:
				case isRising && reached[c.lower]:
					reached[c.upper] = true
				case !isRising && reached[c.upper]:
					reached[c.lower] = true
				}
			}
		}
	}
	return reached
}

// harm says what taking some cables out would break, or gives "".
func (p *plantedTree) harm(isOut map[*treeCable]bool) string {
	ends := slices.Collect(maps.Values(p.home))
	for name, tier := range p.tier {
		if tier == 1 {
			ends = append(ends, name)
		}
	}
	for _, from := range ends {
		before, after := p.upAndDown(from, nil), p.upAndDown(from, isOut)
		if i := slices.IndexFunc(ends, func(to string) bool { return before[to] && !after[to] }); i >= 0 {
			return fmt.Sprintf("%s loses its path to %s", from, ends[i])
		}
	}

	planned, left := map[string]int{}, map[string]int{}
	for _, c := range p.cables {
		planned[c.lower]++
		if !c.isDown && !isOut[c] {
			left[c.lower]++
		}
	}
	for c := range isOut {
		if 2*left[c.lower] < planned[c.lower] {
			return fmt.Sprintf("%s keeps %d of %d uplinks", c.lower, left[c.lower], planned[c.lower])
		}
	}
	if p.countJoined(isOut) < p.countJoined(nil) {
		return "a switch is cut off"
	}
	return ""
}

// countJoined counts the switches to which any path leads from the first.
func (p *plantedTree) countJoined(isOut map[*treeCable]bool) int {
	reached := map[string]bool{"leaf1": true}
	for range p.tier {
		for _, c := range p.cables {
			if !c.isDown && !isOut[c] && (reached[c.lower] || reached[c.upper]) {
				reached[c.lower], reached[c.upper] = true, true
			}
		}
	}
	return len(reached)
}

func (p *plantedTree) cableAt(guid string, port int) *treeCable {
	for _, c := range p.cables {
		if p.guid[c.lower] == guid && c.lowerPort == port || p.guid[c.upper] == guid && c.upperPort == port {
			return c
		}
	}
	return nil
}

// advice is what `health` says of a planted tree's cables.
type advice struct {
	commands []string          // in the order printed
	from     map[string]string // the host on which to run a command, if it is not this one
	isOut    map[*treeCable]bool
	mustStay map[*treeCable]string
}

func (p *plantedTree) write(t *testing.T) string {
	file := filepath.Join(t.TempDir(), "tree.lua")
	if err := os.WriteFile(file, []byte(p.scenario.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func (p *plantedTree) advice(t *testing.T) advice {
	given := advice{from: map[string]string{}, isOut: map[*treeCable]bool{}, mustStay: map[*treeCable]string{}}
	for line := range strings.Lines(ibtally(t, "--fabric", p.write(t), "--virtual-time", "--format", "json", "health").stdout) {
		var finding struct {
			Advice   string
			NodeGUID string `json:"node_guid"`
			Port     int
			Command  string `json:"disable_command"`
			From     string `json:"disable_from"`
			MustStay string `json:"must_stay"`
		}
		if err := json.Unmarshal([]byte(line), &finding); err != nil {
			t.Fatal(err, line)
		}
		if finding.MustStay != "" {
			given.mustStay[p.cableAt(finding.NodeGUID, finding.Port)] = finding.MustStay
		}
		if strings.Contains(finding.Advice, "ibportstate") != (finding.Command != "") {
			t.Errorf("the advice and the field differ: %s", line)
		}

		var guid string
		var port int
		if _, err := fmt.Sscanf(finding.Command, "ibportstate -G %s %d disable", &guid, &port); err == nil && !given.isOut[p.cableAt(guid, port)] {
			given.isOut[p.cableAt(guid, port)] = true
			given.from[finding.Command] = finding.From
			given.commands = append(given.commands, finding.Command)
		}
	}
	return given
}

func checkPlantedTrees(t *testing.T, first, last uint64) {
	commands, reasons := 0, map[string]int{}
	for seed := first; seed <= last; seed++ {
		p := plantTree(seed)
		given := p.advice(t)
		if harm := p.harm(given.isOut); harm != "" {
			t.Errorf("seed %d: after %q, %s", seed, given.commands, harm)
		}
		for _, c := range p.cables {
			reason, mustStay := given.mustStay[c]
			withIt := maps.Clone(given.isOut)
			withIt[c] = true
			switch {
			case c.isBad != (mustStay || given.isOut[c]), mustStay && given.isOut[c]:
				t.Errorf("seed %d: %v is bad: %t, has a command: %t, must stay: %t", seed, c, c.isBad, given.isOut[c], mustStay)
			case mustStay && p.harm(withIt) == "":
				t.Errorf("seed %d: %v must stay (%s), but could go", seed, c, reason)
			case mustStay:
				reasons[reason]++
			}
		}
		commands += len(given.commands)
	}
	t.Logf("%d commands, and links that must stay: %v", commands, reasons)
	if commands == 0 || len(reasons) < 3 {
		t.Error("these seeds do not try every outcome")
	}
}

func TestCommandsAreSafeTogether(t *testing.T) {
	t.Parallel()
	checkPlantedTrees(t, 1, 10)
}

func TestLongScriptsGiveSafeCommands(t *testing.T) {
	t.Parallel()
	checkPlantedTrees(t, 11, 300)
}
