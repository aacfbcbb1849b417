package sim

import (
	"encoding/binary"
	"net/netip"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/internal/sa"
	"github.com/ibtally/ibtally/hw/mad"
)

// broadcastGroup is the MGID of IPoIB in the default partition.
var broadcastGroup = netip.MustParseAddr("ff12:401b:ffff::ffff:ffff")

// recordTable collects the records that match a query.
type recordTable struct {
	query attr.RecordQuery
	data  []byte
}

// add makes a record of some values, and of whatever else fill writes.
func (t *recordTable) add(values map[string]uint64, fill func(record []byte)) {
	record := make([]byte, t.query.Record.Stride())
	if fill != nil {
		fill(record)
	}
	put(&t.query.Record.Attribute, record, values)
	if t.query.Matches(record) {
		t.data = append(t.data, record...)
	}
}

// addRecords adds those that the SA has of one agent.
func (s *Sim) addRecords(t *recordTable, agent *fabric.Port) {
	lid := uint64(agent.LID())
	switch t.query.Record {
	case attr.NodeRecord:
		t.add(nil, func(record []byte) {
			binary.BigEndian.PutUint16(record, agent.LID())
			agent.PutNodeInfo(record[sa.NodeInfoOffset:])
			copy(record[44:108], agent.Node.Description)
		})
	case attr.PKeyTableRecord:
		t.add(map[string]uint64{"LID": lid, "PortNum": uint64(agent.Number), "PKey0": defaultPartition}, nil)
	case attr.SMInfoRecord:
		s.addManagerRecord(t, agent)
	case attr.PortInfoRecord, attr.LinkRecord:
		for _, p := range agent.Node.Ports {
			if p != nil && p.Agent() == agent {
				s.addPortRecord(t, p)
			}
		}
	}
}

func (s *Sim) addManagerRecord(t *recordTable, agent *fabric.Port) {
	m := s.managerAt(agent)
	if m == nil || m.isRival {
		return
	}
	values := map[string]uint64{
		"LID": uint64(agent.LID()), "GUID": agent.GUID, "ActCount": uint64(m.activity), "Priority": uint64(m.priority), "SMState": attr.SMStandby,
	}
	if m == s.managers.master() {
		values["SMState"] = attr.SMMaster
	}
	t.add(values, nil)
}

func (s *Sim) addPortRecord(t *recordTable, p *fabric.Port) {
	lid, number := uint64(p.LID()), uint64(p.Number)
	if t.query.Record == attr.PortInfoRecord {
		info := func(record []byte) { s.putPortInfo(record[attr.PortInfoInRecord:], p, p) }
		t.add(map[string]uint64{"EndportLID": lid, "PortNum": number}, info)
	} else if forwards(p) {
		t.add(map[string]uint64{"FromLID": lid, "FromPort": number, "ToPort": uint64(p.Peer.Number), "ToLID": uint64(p.Peer.LID())}, nil)
	}
}

// addBroadcastGroup adds the one group that OpenSM makes by itself, with an MTU of 2048 and 10 Gb/s.
func addBroadcastGroup(t *recordTable) {
	const exactly = 2
	values := map[string]uint64{"MLID": 0xc000, "P_Key": defaultPartition, "MTUSelector": exactly, "MTU": 4, "RateSelector": exactly, "Rate": 3}
	t.add(values, func(record []byte) { copy(record, broadcastGroup.AsSlice()) })
}

// announce writes the RMPP header of a table's first segment, by which a client knows how much is to come.
func announce(m *mad.Message, tableSize int) {
	const perSegment = sa.SegmentPayload - sa.HeaderSize
	segments := max((tableSize+perSegment-1)/perSegment, 1)
	m[sa.FlagsOffset] = sa.RMPPActive
	binary.BigEndian.PutUint32(m[sa.PayloadOffset:], uint32(tableSize+segments*sa.HeaderSize))
}
