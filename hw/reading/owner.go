package reading

import (
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/rdma"
)

// Sort says what a set describes.
type Sort uint8

// The sorts of owner. The sets of a port share one Entry, and any other set has Rows.
const (
	Ports Sort = iota
	Nodes
	Subnet
	HostLinks
)

// HostLink is one port of a host's RDMA device, as that host sees it.
type HostLink struct {
	rdma.Link
	Host   string
	BootID string // "" if it is not known
}

// Owner is what a row belongs to: a node, a host's link, or with neither the subnet.
type Owner struct {
	Node *fabric.Node
	Link *HostLink
}

// OwnerKey identifies an owner across discoveries and files.
type OwnerKey struct {
	sort       Sort
	node       fabric.Key
	host, link string
}

// Key gives the owner's identity.
func (o Owner) Key() OwnerKey {
	switch {
	case o.Node != nil:
		node := o.Node.Entry().Key()
		node.Number = 0 // another discovery may enter it by another port
		return OwnerKey{sort: Nodes, node: node}
	case o.Link != nil:
		return OwnerKey{sort: HostLinks, host: o.Link.Host, link: o.Link.Name()}
	}
	return OwnerKey{sort: Subnet}
}

// nodesOf lists the nodes of some ports, each once.
func nodesOf(ports []*fabric.Port) (nodes []*fabric.Node) {
	listed := map[*fabric.Node]bool{}
	for _, port := range ports {
		if !listed[port.Node] {
			listed[port.Node] = true
			nodes = append(nodes, port.Node)
		}
	}
	return nodes
}

// OwnersAround lists the owners whose rows a sweep of some ports has: their nodes, and the subnet.
func OwnersAround(ports []*fabric.Port) (owners []Owner) {
	if len(ports) > 0 {
		owners = append(owners, Owner{})
	}
	for _, node := range nodesOf(ports) {
		owners = append(owners, Owner{Node: node})
	}
	return owners
}
