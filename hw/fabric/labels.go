package fabric

import (
	"fmt"
	"strings"
)

// tellApart lists ever longer labels, for nodes that share a name as unmanaged switches and the chips of one switch do.
var tellApart = []func(*Node) string{
	(*Node).plainLabel,
	(*Node).chipName,
	(*Node).shortMarkedLabel,
	(*Node).longMarkedLabel,
}

// Labels gives each node a short name that no node with another GUID has.
func (f *Fabric) Labels() map[*Node]string {
	labels := make(map[*Node]string, len(f.Nodes))
	unsettled := f.Nodes
	for _, labelOf := range tellApart {
		owners := map[string]uint64{}
		shared := map[string]bool{}
		for _, n := range unsettled {
			label := labelOf(n)
			if owner, taken := owners[label]; taken && owner != n.GUID {
				shared[label] = true
			}
			labels[n], owners[label] = label, n.GUID
		}

		var rest []*Node
		for _, n := range unsettled {
			if shared[labels[n]] {
				rest = append(rest, n)
			}
		}
		unsettled = rest
	}
	return labels
}

func (n *Node) plainLabel() string {
	if name := strings.TrimSpace(n.ShortName()); name != "" {
		return name
	}
	return fmt.Sprintf("0x%016x", n.GUID)
}

func (n *Node) shortMarkedLabel() string {
	return fmt.Sprintf("%s #%06x", n.plainLabel(), n.GUID&0xffffff)
}

func (n *Node) longMarkedLabel() string {
	return fmt.Sprintf("%s #%016x", n.plainLabel(), n.GUID)
}

// hasMarkedLabel tells whether text is one of the labels that end in part of the node's GUID, or only that end.
func (n *Node) hasMarkedLabel(text string) bool {
	for _, label := range []string{n.shortMarkedLabel(), n.longMarkedLabel()} {
		mark := label[strings.LastIndexByte(label, '#'):]
		if strings.EqualFold(text, label) || strings.EqualFold(text, mark) {
			return true
		}
	}
	return false
}
