package fabric

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibtally/ibtally/hw/mad"
)

// Address is a way of naming a node or port. Exactly one of LID, GUID, Route and Name applies.
type Address struct {
	Kind  AddressKind
	LID   uint16
	GUID  uint64
	Route mad.Route
	Name  string
	Port  int    // -1 unless the address ended in /PORT
	Cage  string // set if it ended in a label such as /17/1; Port is then its last number
	text  string
	gid   uint64 // the lower half, if it was a GID or a link-local address
}

// AddressKind says which field of an Address is set.
type AddressKind int

// The kinds of address.
const (
	ByName AddressKind = iota
	ByLID
	ByGUID
	ByRoute
)

func (a Address) String() string { return a.text }

// ErrNotFound is wrapped by the error for an address that matches nothing.
var ErrNotFound = errors.New("not found")

// ParseAddress reads a LID, a GUID (0x and more than four digits), a GID, a directed route or a name, each with an
// optional /PORT or cage label.
func ParseAddress(text string) (Address, error) {
	a := Address{Port: -1, text: text}
	if at := strings.LastIndexByte(text, '/'); at > 0 {
		if port, err := strconv.ParseUint(text[at+1:], 10, 32); err == nil {
			if port > 254 {
				return a, fmt.Errorf("%q: a port number is at most 254", text)
			}
			text, a.Port = text[:at], int(port)
		}
	}
	if node, cage := cutCage(a.text); cage != "" {
		text, a.Cage = node, cage
	}
	if gid, isGID, err := parseGID(text); isGID {
		a.Kind, a.GUID, a.gid = ByGUID, gid&^localBit, gid
		return a, err
	}
	isHex := strings.HasPrefix(strings.ToLower(text), "0x")
	number, err := strconv.ParseUint(text, 0, 64)
	switch {
	case text == "":
		return a, errors.New("the address is empty: give a LID, a GUID, a directed route or a node name")
	case text == "0" || strings.HasPrefix(text, "0,"):
		a.Kind = ByRoute
		a.Route, err = mad.ParseRoute(text)
		return a, err
	case isHex && err != nil:
		return a, fmt.Errorf("%q is not a GUID: write 0x and up to 16 hexadecimal digits", text)
	case isHex && len(text) > 6:
		a.Kind, a.GUID = ByGUID, number
	case err == nil && (number == 0 || number > mad.MaxUnicastLID):
		return a, fmt.Errorf("%s is not a LID: they run from 1 to %d, a GUID needs its 0x, and a serial number serial: before it", text, mad.MaxUnicastLID)
	case err == nil:
		a.Kind, a.LID = ByLID, uint16(number)
	default:
		a.Name = text
	}
	return a, nil
}

// Find gives the one port that an address names. Without a port number that is the agent: port 0 of a switch.
func (f *Fabric) Find(a Address) (*Port, error) {
	matches := f.agents(a)
	if a.Kind == ByName && a.Port >= 0 {
		// The "/PORT" may be the end of the name itself.
		if whole := f.agents(Address{Name: a.text}); len(whole) > 0 {
			matches, a.Port = whole, -1
		} else if a.Cage != "" && len(matches) == 0 {
			matches, a.Cage = f.agents(Address{Name: a.text[:strings.LastIndexByte(a.text, '/')]}), ""
		}
	}
	if len(matches) == 0 {
		return nil, fmt.Errorf("%q is %w on this fabric", a, ErrNotFound)
	}
	if i := slices.IndexFunc(matches, func(p *Port) bool { return p.Node != matches[0].Node }); i >= 0 {
		return nil, fmt.Errorf("%q matches several nodes, such as %v and %v: give the full name or a GUID", a, matches[0].Node, matches[i].Node)
	}
	if a.Port < 0 {
		return matches[0], nil
	}
	return matches[0].Node.PortAt(a)
}

// Port gives a port by number, or an error that says which there are.
func (n *Node) Port(number int) (*Port, error) {
	if number < 0 || number >= len(n.Ports) || n.Ports[number] == nil {
		return nil, fmt.Errorf("port %d of %v is %w on this fabric; the node's ports end at %d", number, n, ErrNotFound, n.NumPorts())
	}
	return n.Ports[number], nil
}

// Agents lists the ports of n that have a LID of their own.
func (n *Node) Agents() []*Port {
	if n.Type == Switch {
		return n.Ports[:1:1]
	}
	return slices.DeleteFunc(slices.Clone(n.Ports), func(p *Port) bool { return p == nil })
}

func (f *Fabric) agents(a Address) []*Port {
	tests := []func(*Port) bool{
		func(p *Port) bool { return p.Node.Name == a.Name },
		func(p *Port) bool {
			return p.Node.Description == a.Name || strings.EqualFold(p.Node.ShortName(), a.Name)
		},
		func(p *Port) bool { return p.Node.Type == Switch && strings.EqualFold(p.Node.chipName(), a.Name) },
		func(p *Port) bool { return p.Node.Type == CA && sameHost(p.Node.Host(), a.Name) },
	}
	if strings.Contains(a.Name, "#") {
		tests = append(tests, func(p *Port) bool { return p.Node.hasMarkedLabel(a.Name) })
	}
	if strings.ContainsAny(a.Name, "*?") {
		tests = append(tests, func(p *Port) bool { return p.Node.fits(a.Name) })
	}
	switch a.Kind {
	case ByRoute:
		return f.follow(a.Route)
	case ByLID:
		tests = []func(*Port) bool{func(p *Port) bool { return a.LID>>p.LMC() == p.LID()>>p.LMC() }}
	case ByGUID:
		tests = []func(*Port) bool{func(p *Port) bool { return p.GUID == a.GUID }, func(p *Port) bool { return p.Node.GUID == a.GUID }}
		if a.gid != 0 {
			// A GID is never made of a node's GUID. The GUID that a site gives a virtual port may have the local bit itself.
			tests[1] = func(p *Port) bool { return p.GUID == a.gid }
		}
	}
	var matches []*Port
	for _, test := range tests {
		for _, n := range f.Nodes {
			for _, p := range n.Ports {
				if p != nil && test(p) {
					matches = append(matches, p)
				}
				if n.Type == Switch {
					break
				}
			}
		}
		if len(matches) > 0 {
			break
		}
	}
	return matches
}

func (f *Fabric) follow(route mad.Route) []*Port {
	if at := Follow(f.Origin, route); at != nil {
		return []*Port{at.Agent()}
	}
	return nil
}

// Follow gives the port at which a directed route from origin arrives, or nil.
func Follow(origin *Port, route mad.Route) *Port {
	at := origin
	for i := 0; at != nil && i < len(route); i++ {
		exit, ports := int(route[i]), at.Node.Ports
		if exit >= len(ports) || ports[exit] == nil || at.Node.Type != Switch && (i > 0 || !at.SendsThrough(ports[exit])) {
			return nil
		}
		at = ports[exit].Peer
	}
	return at
}

// Rename applies a node name map.
func (f *Fabric) Rename(names map[uint64]string) {
	for _, n := range f.Nodes {
		if name, ok := names[n.GUID]; ok {
			n.Name = name
		}
	}
}
