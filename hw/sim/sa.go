package sim

import (
	"encoding/binary"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/internal/sa"
	"github.com/ibtally/ibtally/hw/mad"
)

// answerSA answers NodeRecord and PathRecord queries, matching on LIDs and GUIDs only.
func (s *Sim) answerSA(origin *fabric.Port, p *mad.Packet) bool {
	m := &p.Message
	size, record := sa.NodeRecordSize, nodeRecord
	if m.Attribute() == sa.PathRecord {
		size, record = sa.PathRecordSize, func(table, query []byte, mask uint64, to *fabric.Port) []byte {
			return s.pathRecord(table, query, mask, origin, to)
		}
	} else if m.Attribute() != sa.NodeRecord || m.Method() == mad.Set {
		m.Answer(mad.StatusUnsupported)
		return true
	}
	table, mask := []byte{}, binary.BigEndian.Uint64(m[sa.MaskOffset:])
	for _, n := range s.Fabric.Nodes {
		for _, agent := range n.Agents() {
			if s.owner(origin, agent.LID()) == agent {
				table = record(table, m.Data(), mask, agent)
			}
		}
	}
	binary.BigEndian.PutUint16(m[sa.StrideOffset:], uint16(size/8))
	switch {
	case m.Method() == mad.GetTable:
		clear(m.Data())
		p.Table, p.Length = table, 56+copy(m.Data()[:len(m.Data())/size*size], table)
		m.Answer(0)
	case len(table) == 0:
		m.Answer(mad.StatusNoRecords)
	case len(table) > size:
		m.Answer(mad.StatusManyRecords)
	default:
		copy(m.Data(), table)
		m.Answer(0)
	}
	return true
}

func nodeRecord(table, query []byte, mask uint64, p *fabric.Port) []byte {
	info := query[sa.NodeInfoOffset:]
	if mask&sa.NodeByLID != 0 && binary.BigEndian.Uint16(query) != p.LID() ||
		mask&sa.NodeByGUID != 0 && binary.BigEndian.Uint64(info[12:]) != p.Node.GUID ||
		mask&sa.NodeByPortGUID != 0 && binary.BigEndian.Uint64(info[20:]) != p.GUID {
		return table
	}
	record := make([]byte, sa.NodeRecordSize)
	binary.BigEndian.PutUint16(record, p.LID())
	p.PutNodeInfo(record[sa.NodeInfoOffset:])
	copy(record[44:108], p.Node.Description)
	return append(table, record...)
}

func (s *Sim) pathRecord(table, query []byte, mask uint64, from, to *fabric.Port) []byte {
	if mask&sa.PathByDLID != 0 && binary.BigEndian.Uint16(query[sa.PathDLID:]) != to.LID() ||
		mask&sa.PathByDGID != 0 && binary.BigEndian.Uint64(query[sa.PathDGID+8:]) != to.GUID {
		return table
	}
	record, source, destination := make([]byte, sa.PathRecordSize), gid(from), gid(to)
	copy(record[sa.PathDGID:], destination[:])
	copy(record[sa.PathSGID:], source[:])
	binary.BigEndian.PutUint16(record[sa.PathDLID:], to.LID())
	binary.BigEndian.PutUint16(record[sa.PathSLID:], from.LID())
	record[sa.PathCount], record[50], record[51], record[sa.PathSL] = 0x80, 0xff, 0xff, s.Wire.SL
	return append(table, record...)
}
