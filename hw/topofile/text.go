// Package topofile reads ibnetdiscover's text and its report of ports, and reads and writes its binary cache.
package topofile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/sitefile"
)

// maxPorts bounds the memory that a short file can ask for. A full subnet has about 300,000.
const maxPorts = 1 << 20

// ErrNoNodes is the cause of the error for a text that is no topology at all.
var ErrNoNodes = errors.New("holds no Switch or Ca line: expected the output of ibnetdiscover or of `ibtally topology`")

// Parse reads a saved topology in any of its forms. Its errors are *sitefile.Error.
func Parse(file string, data []byte) (*fabric.Fabric, error) {
	if isCache(data) {
		return parseCache(file, data)
	}
	text, err := sitefile.Decode(file, data)
	if err != nil {
		return nil, err
	}
	text = withoutWarnings(text)
	if isPortsReport(text) {
		return parsePortsReport(file, text)
	}
	p := &parser{file: file, fabric: &fabric.Fabric{Saved: true}, byID: map[string]definition{}}
	for number, line := range sitefile.Lines(text) {
		p.number = number
		if err := p.line(scanner(line)); err != nil {
			return nil, err
		}
	}
	return p.finish()
}

var splicedWarning = regexp.MustCompile(`(?:ibwarn: \[\d+\] |(?:src|/[\w./+-]*)/\w+\.c:\d+; ).*\n(.*)`)

// withoutWarnings mends lines that a warning on standard error cut in two, and keeps the line count.
func withoutWarnings(text string) string {
	for range 100 {
		if !strings.Contains(text, "ibwarn: [") && !strings.Contains(text, ".c:") {
			break
		}
		mended := splicedWarning.ReplaceAllString(text, "$1\x00")
		if mended == text {
			break
		}
		text = mended
	}
	return strings.ReplaceAll(text, "\x00", "\n")
}

type definition struct {
	node *fabric.Node
	line int
}

// cable is one port line, kept until every node is known.
type cable struct {
	from        *fabric.Port
	peerID      string
	peerPort    uint64
	peerGUID    uint64
	peerLID     uint16
	lanes, line int
	speed       fabric.Speed
}

type parser struct {
	file                 string
	number               int
	fabric               *fabric.Fabric
	byID                 map[string]definition
	next                 fabric.Node // what the lines above a node have said
	nextPortGUID         uint64
	node                 *fabric.Node
	cables               []cable
	originGUID, fromPort uint64
	ports                int
}

func (p *parser) errorf(format string, args ...any) error {
	return sitefile.Errorf(p.file, p.number, format, args...)
}

var nodeWords = []struct {
	word string
	kind fabric.NodeType
}{{"Switch", fabric.Switch}, {"Ca", fabric.CA}, {"Hca", fabric.CA}, {"Rt", fabric.Router}}

// line skips what it does not recognise: logs hold prompts, banners and headings.
func (p *parser) line(s scanner) error {
	if probe := s; s[0] == '[' {
		if _, _, ok := probe.portEnd(); ok {
			return p.port(s)
		}
	}
	if s.word("#") {
		if s.word("Initiated from node") {
			p.originGUID, _ = s.number(16)
			s.word("port")
			p.fromPort, _ = s.number(16)
		}
		return nil
	}
	if key, value, ok := strings.Cut(string(s), "="); ok && len(key) < 16 && !strings.Contains(key, `"`) {
		return p.property(strings.ToLower(strings.TrimSpace(key)), scanner(value))
	}
	for _, kind := range nodeWords {
		if rest := s; rest.word(kind.word) {
			if ports, ok := rest.number(10); strings.HasPrefix(strings.TrimSpace(string(rest)), `"`) {
				return p.header(kind.kind, ports, ok, rest)
			}
		}
	}
	return nil
}

func (p *parser) property(key string, s scanner) error {
	value, ok := s.number(16)
	switch key {
	case "vendid":
		p.next.VendorID, p.node = uint32(value)&0xffffff, nil
	case "devid":
		p.next.DeviceID = uint16(value)
	case "sysimgguid":
		p.next.SystemGUID = value
	case "switchguid", "caguid", "rtguid":
		p.next.GUID, p.node = value, nil
		inside, _ := s.between("(", ")")
		p.nextPortGUID, _ = inside.number(16)
	default:
		return nil
	}
	if !ok {
		return p.errorf("%s needs a hexadecimal number of at most 16 digits", key)
	}
	return nil
}

func (p *parser) header(kind fabric.NodeType, ports uint64, counted bool, s scanner) error {
	id, ok := s.between(`"`, `"`)
	if !ok || !counted || ports == 0 || ports > 254 {
		return p.errorf(`expected a node with 1 to 254 ports, as in: Switch 40 "S-0002c90300a1b2c0"`)
	}
	key := strings.ToLower(string(id))
	if first, twice := p.byID[key]; twice {
		return p.errorf("node %q is already defined on line %d: does the file hold two runs of ibnetdiscover?", id, first.line)
	}
	if p.ports += int(ports); len(p.byID) >= fabric.MaxNodes || p.ports > maxPorts {
		return tooMany(p.file, p.number)
	}
	n := new(p.next)
	n.Type = kind
	if guid, err := strconv.ParseUint(key[min(2, len(key)):], 16, 64); err == nil && len(key) == 18 && key[1] == '-' {
		n.GUID = guid
	} else if n.GUID == 0 {
		return p.errorf("node %q has no GUID: add a switchguid= or caguid= line above it", id)
	}
	_, description, after := s.comment()
	n.Description = strings.Clone(description)
	p.fabric.Add(n, int(ports))
	if kind == fabric.Switch {
		addSwitchPorts(p.fabric, n, cmp.Or(p.nextPortGUID, n.GUID))
		setLID(n.Ports[0], after)
		if after.word("enhanced") {
			n.SetEnhancedPort0()
		}
	}
	p.byID[key] = definition{n, p.number}
	p.node, p.next, p.nextPortGUID = n, fabric.Node{}, 0
	return nil
}

// addSwitchPorts leaves each port down until its cable is read.
func addSwitchPorts(f *fabric.Fabric, n *fabric.Node, guid uint64) {
	f.AddSwitchPorts(n, guid)
	for _, port := range n.Ports {
		port.SetState(fabric.StateDown)
	}
	n.Ports[0].SetState(fabric.StateActive)
}

func setLID(port *fabric.Port, words scanner) {
	lid, _ := words.labelled("lid")
	lmc, _ := words.labelled("lmc")
	port.SetLID(uint16(min(lid, 0xffff)), uint8(lmc&7))
}

var rawFields = map[string]*attr.Field{"s=": attr.PortInfo.Field("LinkSpeedActive"), "v=": attr.PortInfo.Field("VLCap")}

func (p *parser) port(s scanner) error {
	number, guid, _ := s.portEnd()
	id, quoted := s.between(`"`, `"`)
	if !quoted && p.node == nil {
		return nil // a shell's job notice, such as "[1] 4242"
	}
	peerPort, peerGUID, ok := s.portEnd()
	switch {
	case !quoted || !ok:
		return p.errorf(`expected a link, as in: [1] "H-0002c90300a1b2c0"[1]`)
	case p.node == nil:
		return p.errorf("a link with no Switch, Ca or Rt line above it: is that line damaged?")
	case number == 0 || number > uint64(p.node.NumPorts()):
		return p.errorf("port %d, but the node has ports 1 to %d", number, p.node.NumPorts())
	}
	port := p.fabric.AddPort(p.node, uint8(number), guid)
	before, _, after := s.comment()
	if p.node.Type != fabric.Switch {
		setLID(port, before)
	}
	c := cable{from: port, peerID: string(id), peerPort: peerPort, peerGUID: peerGUID, line: p.number}
	lid, _ := after.labelled("lid")
	c.peerLID = uint16(min(lid, 0xffff))
	for word := range strings.FieldsSeq(string(after)) {
		if strings.ContainsAny(word, "xX?") && c.lanes == 0 && c.speed == 0 {
			c.lanes, c.speed = fabric.ParseRate(word)
		}
	}
	port.SetLink(c.lanes, c.speed)
	if strings.Contains(string(after), "=") {
		for label, field := range rawFields {
			if value, ok := after.labelled(label); ok {
				field.Put(port.Info[:], value)
			}
		}
	}
	p.cables = append(p.cables, c)
	return nil
}

func (p *parser) connect(c cable) error {
	p.number = c.line
	peer := p.byID[strings.ToLower(c.peerID)].node
	if peer == nil {
		return p.errorf("a link to %q, which the file does not define: is the file complete?", c.peerID)
	}
	if c.peerPort == 0 || c.peerPort > uint64(peer.NumPorts()) {
		return p.errorf("a link to port %d of %q, which has ports 1 to %d", c.peerPort, c.peerID, peer.NumPorts())
	}
	far := p.fabric.AddPort(peer, uint8(c.peerPort), 0)
	far.GUID = cmp.Or(far.GUID, c.peerGUID)
	for _, end := range [][2]*fabric.Port{{c.from, far}, {far, c.from}} {
		if other := end[0].Peer; other != nil && other != end[1] || far == c.from {
			return p.errorf("%v has two cables: correct this line or the other", end[0])
		}
	}
	fabric.Connect(c.from, far)
	if !far.LinkUp() {
		far.SetLink(c.lanes, c.speed)
	}
	if far.LID() == 0 {
		far.SetLID(c.peerLID, far.LMC())
	}
	return nil
}

func (p *parser) finish() (*fabric.Fabric, error) {
	if len(p.fabric.Nodes) == 0 {
		return nil, &sitefile.Error{File: p.file, Message: ErrNoNodes.Error(), Cause: ErrNoNodes}
	}
	for _, c := range p.cables {
		if err := p.connect(c); err != nil {
			return nil, err
		}
	}
	// ibnetdiscover prints an adapter's port only with its cable, so a host whose link is down has none.
	if alone := p.fabric.Nodes[0]; len(p.fabric.Nodes) == 1 && alone.Entry() == nil {
		p.fabric.AddPort(alone, 1, p.fromPort).SetState(fabric.StateDown)
	}
	for _, n := range p.fabric.Nodes {
		for _, agent := range n.Agents() {
			// ibsim's rule, for the hand-made files that leave port GUIDs out.
			agent.GUID = cmp.Or(agent.GUID, n.GUID+uint64(agent.Number))
			if n.GUID == p.originGUID && (p.fabric.Origin == nil || agent.GUID == p.fromPort) {
				p.fabric.Origin = agent
			}
		}
	}
	return p.fabric, nil
}

func damaged(file, format string, args ...any) error {
	return sitefile.Errorf(file, 0, "the cache is damaged (%s): write it again with `ibtally topology --cache`", fmt.Sprintf(format, args...))
}
