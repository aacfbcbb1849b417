package fabric

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// Shard is one of several shares of a fabric's nodes. The zero value is all of them.
type Shard struct {
	Number, Of int // Number counts from 1
}

// Has reports whether a node is in the shard. Nodes spread evenly, although GUIDs share their low bits.
func (s Shard) Has(n *Node) bool {
	if s.Of == 0 {
		return true
	}
	hash := (n.GUID ^ n.GUID>>32) * 0x9e3779b97f4a7c15
	hash ^= hash >> 29
	return int(hash>>32)%s.Of == s.Number-1
}

// Filter chooses nodes and ports. The zero value chooses all.
type Filter struct {
	Type   NodeType
	Hosts  []string // if not nil, only these hosts' adapters
	Name   string   // if set, only the nodes whose name or host fits this, which may have wildcards
	Linked bool     // only ports that have a peer
	Shard  Shard
}

// MissingHostsError lists the hosts of a Filter that have no adapter. That must never pass for a clean result.
type MissingHostsError []string

func (e MissingHostsError) Error() string {
	const shown = 8
	names := strings.Join(e[:min(len(e), shown)], ", ")
	if len(e) > shown {
		names += fmt.Sprintf(" and %d more", len(e)-shown)
	}
	return "no adapter on the fabric belongs to " + names +
		": the host is down, or its node description does not start with its name (see --node-name-map)"
}

// fits reports whether a pattern with wildcards fits one of the node's names, in any letter case.
func (n *Node) fits(pattern string) bool {
	// Match would stop at a slash, which some switches have in their names.
	plain := func(text string) string { return strings.ReplaceAll(strings.ToLower(text), "/", "\x00") }
	return slices.ContainsFunc([]string{n.Name, n.ShortName(), n.Host()}, func(name string) bool {
		matches, _ := path.Match(plain(pattern), plain(name)) // a malformed pattern fits nothing
		return matches && name != ""
	})
}

// SelectNodes lists the nodes that pass a filter.
func (f *Fabric) SelectNodes(filter Filter) ([]*Node, error) {
	nodes := slices.Clone(f.Nodes)
	if filter.Hosts != nil {
		var missing MissingHostsError
		nodes, missing = f.adaptersOf(filter.Hosts)
		if len(missing) > 0 {
			return nil, missing
		}
	}
	if filter.Name != "" {
		nodes = slices.DeleteFunc(nodes, func(n *Node) bool { return !n.fits(filter.Name) })
		if len(nodes) == 0 {
			return nil, fmt.Errorf("no node's name fits %q: * stands for any text, and ? for one character", filter.Name)
		}
	}
	return slices.DeleteFunc(nodes, func(n *Node) bool {
		wrongType := filter.Type != 0 && n.Type != filter.Type
		return wrongType || !filter.Shard.Has(n)
	}), nil
}

// SelectPorts lists the ports with counters that pass a filter. With Hosts and no Type, it adds the far ends of their cables.
func (f *Fabric) SelectPorts(filter Filter) ([]*Port, error) {
	nodes, err := f.SelectNodes(filter)
	if err != nil {
		return nil, err
	}
	withFarEnds := filter.Hosts != nil && filter.Type == 0
	var ports []*Port
	taken := make([]bool, f.ports)
	add := func(p *Port) {
		if !taken[p.Index] {
			taken[p.Index] = true
			ports = append(ports, p)
		}
	}
	for _, n := range nodes {
		for _, p := range n.Ports {
			if p == nil || !p.HasCounters() || filter.Linked && p.Peer == nil {
				continue
			}
			add(p)
			if withFarEnds && p.Peer != nil {
				add(p.Peer)
			}
		}
	}
	return ports, nil
}

// Link gives the end that stands for p's cable. It is the same one in every discovery, and a switch's if there is one.
func (p *Port) Link() *Port {
	if p.Peer == nil || p.comesBefore(p.Peer) {
		return p
	}
	return p.Peer
}

func (p *Port) comesBefore(other *Port) bool {
	isSwitch, otherIsSwitch := p.Node.Type == Switch, other.Node.Type == Switch
	switch {
	case isSwitch != otherIsSwitch:
		return isSwitch
	case p.Node.GUID != other.Node.GUID:
		return p.Node.GUID < other.Node.GUID
	case p.Number != other.Number:
		return p.Number < other.Number
	}
	return p.Index < other.Index
}

// Same finds the port that has the GUID and number of another discovery's, or gives nil.
func (f *Fabric) Same(other *Port) (same *Port) {
	for _, n := range f.WithGUID(other.Node.GUID) {
		port, err := n.Port(int(other.Number))
		if err == nil && (same == nil || port.LID() == other.LID()) {
			same = port
		}
	}
	if same == nil && other.Node.Type != Switch {
		return f.sameByPortGUID(other)
	}
	return same
}

// sameByPortGUID matches an adapter of `ibnetdiscover -p`, where its first port's GUID stands in for the node's. Older
// adapters count their ports' GUIDs on from the node's.
func (f *Fabric) sameByPortGUID(other *Port) *Port {
	realGUID := other.GUID - uint64(other.Number)
	for _, guid := range []uint64{realGUID, realGUID + 1, other.GUID} {
		for _, n := range f.WithGUID(guid) {
			if port, err := n.Port(int(other.Number)); err == nil && port.GUID == other.GUID {
				return port
			}
		}
	}
	return nil
}
