package fabric

import (
	"encoding/binary"
	"hash/fnv"
)

// Digest is a hash of the nodes, their names and their cables. It is a sum, so the order of discovery does not matter.
func (f *Fabric) Digest() uint64 {
	var sum uint64
	var text []byte
	for _, node := range f.Nodes {
		text = binary.BigEndian.AppendUint64(text[:0], node.GUID)
		text = append(text, node.Name...)
		for _, port := range node.Ports {
			if port != nil && port.Peer != nil {
				text = append(text, port.Number, port.Peer.Number)
				text = binary.BigEndian.AppendUint64(text, port.Peer.Node.GUID)
			}
		}

		hash := fnv.New64a()
		_, _ = hash.Write(text) // it never fails
		sum += hash.Sum64()
	}
	return sum
}
