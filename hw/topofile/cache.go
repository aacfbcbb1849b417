package topofile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/sitefile"
)

const (
	cacheMagic   = 0x8fe7832b
	cacheVersion = 1
	headerSize   = 28
	nodeSize     = 207
	portKeySize  = 9
	portSize     = 95
)

// The cache is little-endian and unpadded, with attributes embedded in wire order.
var order = binary.LittleEndian

func isCache(data []byte) bool { return len(data) >= 4 && order.Uint32(data) == cacheMagic }

func flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}

func appendKey(b []byte, p *fabric.Port) []byte {
	if p == nil {
		return append(b, make([]byte, portKeySize)...)
	}
	return append(order.AppendUint64(b, p.GUID), p.Number)
}

// EncodeCache gives the bytes of ibnetdiscover's --cache file. They hold no M_Key.
func EncodeCache(f *fabric.Fabric) ([]byte, error) {
	var nodes, ports []byte
	hops := 0
	for _, n := range slices.Backward(f.Nodes) {
		if n.Duplicate {
			return nil, errors.New("the cache format cannot hold two nodes with one GUID: save a snapshot instead")
		}
		present := slices.DeleteFunc(slices.Clone(n.Ports), func(p *fabric.Port) bool { return p == nil })
		if n.Type == fabric.Switch {
			nodes = append(order.AppendUint16(nodes, n.Ports[0].LID()), n.Ports[0].LMC(), flag(n.EnhancedPort0()))
		} else {
			nodes = append(nodes, 0, 0, 0, 0)
		}
		var info, description [64]byte
		if entry := n.Entry(); entry != nil {
			entry.PutNodeInfo(info[:])
		}
		copy(description[:], n.Description)
		nodes = append(order.AppendUint64(append(nodes, n.SwitchInfo[:]...), n.GUID), byte(n.Type), byte(n.NumPorts()))
		nodes = append(append(append(nodes, info[:]...), description[:]...), byte(len(present)))
		for _, p := range present {
			hops = max(hops, len(p.Route))
			nodes = appendKey(nodes, p)
			ports = append(order.AppendUint16(append(appendKey(ports, p), 0), p.LID()), p.LMC())
			ports = appendKey(append(order.AppendUint64(append(ports, p.Info[:]...), n.GUID), flag(p.Peer != nil)), p.Peer)
		}
	}
	origin := f.Nodes[0]
	if f.Origin != nil {
		origin = f.Origin.Node
	}
	var header []byte
	for _, word := range []int{cacheMagic, cacheVersion, len(f.Nodes), len(ports) / portSize} {
		header = order.AppendUint32(header, uint32(word))
	}
	return slices.Concat(order.AppendUint32(order.AppendUint64(header, origin.GUID), uint32(hops)), nodes, ports), nil
}

func parseCache(file string, data []byte) (*fabric.Fabric, error) {
	if len(data) < headerSize {
		return nil, damaged(file, "it is cut short")
	}
	if version := order.Uint32(data[4:]); version != cacheVersion {
		return nil, sitefile.Errorf(file, 0, "the cache has version %d, and ibtally reads version %d: use ibnetdiscover's text instead", version, cacheVersion)
	}
	nodes, ports, origin := int(order.Uint32(data[8:])), int(order.Uint32(data[12:])), order.Uint64(data[16:])
	if nodes == 0 || nodes > fabric.MaxNodes || ports > maxPorts {
		return nil, damaged(file, "it claims %d nodes and %d ports", nodes, ports)
	}
	f, rest := &fabric.Fabric{Saved: true}, data[headerSize:]
	for range nodes {
		if len(rest) < nodeSize || len(rest) < nodeSize+portKeySize*int(rest[nodeSize-1]) {
			return nil, damaged(file, "it is cut short")
		}
		n := f.AddFromInfo(rest[78:142])
		if n.GUID != order.Uint64(rest[68:]) || n.Duplicate || n.Type < fabric.CA || n.Type > fabric.Router || n.NumPorts() > 254 {
			return nil, damaged(file, "node 0x%016x contradicts itself", n.GUID)
		}
		copy(n.SwitchInfo[:], rest[4:68])
		n.Describe(string(rest[142:206]))
		if n.Type == fabric.Switch {
			f.AddSwitchPorts(n, binary.BigEndian.Uint64(n.Info[20:]))
		}
		if f.PortCount() > maxPorts {
			return nil, damaged(file, "it has more than %d ports", maxPorts)
		}
		rest = rest[nodeSize+portKeySize*int(rest[nodeSize-1]):]
	}
	if len(rest) != ports*portSize {
		return nil, damaged(file, "its length does not fit its %d ports", ports)
	}
	if err := parseCachedPorts(file, f, rest); err != nil {
		return nil, err
	}
	slices.Reverse(f.Nodes)
	for _, n := range f.WithGUID(origin) {
		if arrival := int(n.Info[36]); arrival < len(n.Ports) {
			f.Origin = n.Ports[arrival]
		}
	}
	return f, nil
}

func parseCachedPorts(file string, f *fabric.Fabric, records []byte) error {
	// Two ports may have one GUID and number, so a cable's end is found by the keys of both its ends.
	type key = [portKeySize]byte
	type cableEnd struct{ own, far key }
	byKey := make(map[key]*fabric.Port, len(records)/portSize)
	byCable := make(map[cableEnd]*fabric.Port, len(records)/portSize)
	var ports []*fabric.Port
	for record := range slices.Chunk(records, portSize) {
		owners, number := f.WithGUID(order.Uint64(record[77:])), record[8]
		if len(owners) == 0 || int(number) > owners[0].NumPorts() || number == 0 && owners[0].Type != fabric.Switch {
			return damaged(file, "a port has no node")
		}
		p := f.AddPort(owners[0], number, order.Uint64(record))
		if info := record[13:77]; bytes.Count(info, []byte{0}) < len(info) {
			p.SetInfo(info)
		}
		byKey[key(record)] = p
		byCable[cableEnd{key(record), key(record[86:])}] = p
		ports = append(ports, p)
	}
	for i, p := range ports {
		record := records[i*portSize:]
		if record[85] == 0 {
			continue
		}
		own, far := key(record), key(record[86:])
		peer := cmp.Or(byCable[cableEnd{far, own}], byKey[far])
		if peer == nil || peer == p || p.Number == 0 || peer.Number == 0 {
			return damaged(file, "%v is cabled to a port that it does not hold", p)
		}
		fabric.Connect(p, peer)
	}
	return nil
}
