package sim

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/internal/sa"
	"github.com/ibtally/ibtally/hw/mad"
)

// answerSA reports whether there is a reply. Paths are matched on LIDs and the destination's GID only.
func (s *Sim) answerSA(origin *fabric.Port, p *mad.Packet) bool {
	m := &p.Message
	kind := slices.IndexFunc(attr.Records, func(r *attr.Record) bool { return r.ID == m.Attribute() })
	key := binary.BigEndian.Uint64(m[sa.KeyOffset:])
	switch {
	case key != 0 && key != managerKey:
		return false
	case kind < 0 || m.Method() == mad.Set:
		m.Answer(mad.StatusUnsupported)
		return true
	case attr.Records[kind] == attr.PKeyTableRecord && key == 0:
		m.Answer(sa.StatusUntrusted)
		return true
	}

	query := attr.RecordQuery{Record: attr.Records[kind], Template: m.Data(), Mask: binary.BigEndian.Uint64(m[sa.MaskOffset:])}
	table, size := s.findRecords(origin, query), query.Record.Stride()
	binary.BigEndian.PutUint16(m[sa.StrideOffset:], uint16(size/8))
	switch {
	case m.Method() == mad.GetTable:
		clear(m.Data())
		announce(m, len(table))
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

func (s *Sim) findRecords(origin *fabric.Port, query attr.RecordQuery) []byte {
	table := &recordTable{query: query, data: []byte{}}
	if query.Record == attr.MCMemberRecord {
		addBroadcastGroup(table)
		return table.data
	}
	from := origin
	if query.Record == attr.PathRecord && query.Mask&pathSource.Component != 0 {
		from = cmp.Or(s.owner(origin, uint16(pathSource.Get(query.Template))), origin)
	}
	for _, n := range s.Fabric.Nodes {
		for _, agent := range n.Agents() {
			switch {
			case s.owner(origin, agent.LID()) != agent:
			case query.Record == attr.PathRecord:
				table.data = s.pathRecord(table.data, query.Template, query.Mask, from, agent)
			default:
				s.addRecords(table, agent)
			}
		}
	}
	return table.data
}

var pathSource = attr.PathRecord.Field("SLID")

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
