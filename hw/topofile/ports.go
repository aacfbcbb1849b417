package topofile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/sitefile"
)

// aggregatorName is all that tells a SHARP aggregation node here, where nodes have no device ID.
const aggregatorName = "Mellanox Technologies Aggregation Node"

// portID names a port in the output of `ibnetdiscover -p`. A switch's ports share one GUID.
type portID struct {
	guid   uint64
	number uint8
}

// listedEnd is the four columns that describe a port, as in "SW 1 21 0x0002c90300bb0100".
type listedEnd struct {
	portID
	kind fabric.NodeType
	lid  uint16
}

// listedPort is one line of the report.
type listedPort struct {
	listedEnd
	line, lanes int
	speed       fabric.Speed
	name        string
	peer        portID // zero if the port is down
}

var kindWords = []struct {
	word string
	kind fabric.NodeType
}{{"SW", fabric.Switch}, {"CA", fabric.CA}, {"RT", fabric.Router}}

func (s *scanner) listedEnd() (end listedEnd, ok bool) {
	for _, known := range kindWords {
		if end.kind == 0 && s.word(known.word) {
			end.kind = known.kind
		}
	}
	if end.kind == 0 {
		return end, false
	}
	lid, hasLID := s.number(10)
	number, hasNumber := s.number(10)
	isHex := s.word("0x")
	guid, hasGUID := s.number(16)
	end.lid, end.portID = uint16(lid), portID{guid, uint8(number)}
	return end, hasLID && hasNumber && isHex && hasGUID && lid <= 0xffff && number >= 1 && number <= 254
}

// isPortsReport goes by the first line that belongs to either form of text.
func isPortsReport(text string) bool {
	for _, line := range sitefile.Lines(text) {
		s := scanner(line)
		if s.word("vendid=") {
			return false
		}
		if _, ok := s.listedEnd(); ok {
			return true
		}
	}
	return false
}

// rest reads what follows a port's own columns: its rate, any peer, and the names.
func (p *listedPort) rest(s scanner) bool {
	columns, names, _ := strings.Cut(string(s), "'")
	rate, peer, isLinked := strings.Cut(columns, "-")
	if !isLinked {
		// The rate of a port that is down means nothing.
		var isClosed bool
		p.name, isClosed = strings.CutSuffix(names, "'")
		return isClosed
	}

	p.lanes, p.speed = fabric.ParseRate(strings.Join(strings.Fields(rate), ""))
	peerColumns := scanner(peer)
	far, hasPeer := peerColumns.listedEnd()
	p.peer = far.portID
	var hasNames bool
	p.name, _, hasNames = strings.Cut(strings.ReplaceAll(names, "\t", " "), "' - '")
	return hasPeer && hasNames
}

// plainMarks undoes what mail and word processors do to the report's quotes and hyphens.
var plainMarks = strings.NewReplacer("\u2018", "'", "\u2019", "'", "\u2013", "-", "\u2014", "-")

// parsePortsReport reads the output of `ibnetdiscover -p`. It skips other lines, such as prompts and those of -s.
func parsePortsReport(file, text string) (*fabric.Fabric, error) {
	var ports []listedPort
	lineOf := map[portID]int{}
	for number, line := range sitefile.Lines(plainMarks.Replace(text)) {
		s := scanner(line)
		end, ok := s.listedEnd()
		if !ok {
			continue
		}
		port := listedPort{listedEnd: end, line: number}
		switch {
		case !port.rest(s):
			return nil, sitefile.Errorf(file, number, "expected a whole line of `ibnetdiscover -p`, with its names in quotes: is it cut short or wrapped?")
		case lineOf[port.portID] != 0:
			return nil, sitefile.Errorf(file, number, "this port is already on line %d: does the file hold two runs of ibnetdiscover?", lineOf[port.portID])
		case len(ports) == maxPorts:
			return nil, tooMany(file, number)
		}
		lineOf[port.portID] = number
		ports = append(ports, port)
	}

	f := &fabric.Fabric{Saved: true}
	made, err := addListedNodes(file, f, ports)
	if err != nil {
		return nil, err
	}
	return f, connectListed(file, ports, made)
}

func tooMany(file string, line int) error {
	return sitefile.Errorf(file, line, "more than the limit of %d nodes or %d ports: is it one subnet?", fabric.MaxNodes, maxPorts)
}

// nodeID is the same for the ports of one node. The report has no GUID of an adapter, but one with several ports gives
// them one GUID, or GUIDs that rise with their numbers.
type nodeID struct {
	kind fabric.NodeType
	base uint64
	name string
}

// byNode gathers the ports of each node, in the order of the file.
func byNode(ports []listedPort) (nodes [][]listedPort) {
	placeOf, placeOfGUID := map[nodeID]int{}, map[uint64]int{}
	for _, port := range ports {
		id := nodeID{port.kind, port.guid - uint64(port.number), port.name}
		place, isKnown := placeOfGUID[port.guid]
		if !isKnown && port.kind != fabric.Switch {
			place, isKnown = placeOf[id]
		}
		if !isKnown {
			place, nodes = len(nodes), append(nodes, nil)
		}
		placeOf[id], placeOfGUID[port.guid] = place, place
		nodes[place] = append(nodes[place], port)
	}
	return nodes
}

func addListedNodes(file string, f *fabric.Fabric, ports []listedPort) (map[portID]*fabric.Port, error) {
	made, slots := map[portID]*fabric.Port{}, 0
	for _, own := range byNode(ports) {
		slices.SortFunc(own, func(a, b listedPort) int { return cmp.Compare(a.number, b.number) })
		first, count := own[0], int(own[len(own)-1].number)
		if slots += count; len(f.Nodes) >= fabric.MaxNodes || slots > maxPorts {
			return nil, tooMany(file, first.line)
		}

		n := &fabric.Node{GUID: first.guid, Type: first.kind, Description: strings.Clone(first.name)}
		if n.Description == aggregatorName {
			n.DeviceID = fabric.AggregatorID
		}
		f.Add(n, count)
		if n.Type == fabric.Switch {
			addSwitchPorts(f, n, n.GUID)
		}
		for _, listed := range own {
			port := f.AddPort(n, listed.number, listed.guid)
			port.SetState(fabric.StateDown)
			port.Agent().SetLID(listed.lid, 0)
			made[listed.portID] = port
		}
	}
	return made, nil
}

// connectListed wants each cable from both its ends, since a part of the report would look like missing cables.
func connectListed(file string, ports []listedPort, made map[portID]*fabric.Port) error {
	peerOf := map[portID]portID{}
	for _, port := range ports {
		peerOf[port.portID] = port.peer
	}
	for _, port := range ports {
		if port.peer == (portID{}) {
			continue
		}
		near, far := made[port.portID], made[port.peer]
		if peerOf[port.peer] != port.portID || near == far {
			return sitefile.Errorf(file, port.line, "no line has this cable from its other end: give the whole output of `ibnetdiscover -p`")
		}
		fabric.Connect(near, far)
		near.SetLink(port.lanes, port.speed)
	}
	return nil
}
