package attr

import (
	"bytes"
	"slices"
)

// ClassSA is the management class of the subnet administrator.
const ClassSA = 0x03

// Record is one kind of the SA's records.
type Record struct {
	Attribute
	Size int // bytes, without the padding of a table
}

// Stride gives the bytes that a record takes in a table.
func (r *Record) Stride() int { return (r.Size + 7) / 8 * 8 }

// The SA's records.
var (
	NodeRecord = newRecord("NodeRecord", 0x11, 108,
		by(0, dec("LID", 0, 16)), by(2, dec("BaseVersion", 32, 8)), by(3, dec("ClassVersion", 40, 8)),
		by(4, dec("NodeType", 48, 8)), by(5, dec("NumPorts", 56, 8)), by(6, hex("SystemImageGUID", 64, 64, 16)),
		by(7, hex("NodeGUID", 128, 64, 16)), by(8, hex("PortGUID", 192, 64, 16)), by(9, dec("PartitionCap", 256, 16)),
		by(10, dec("DeviceID", 272, 16)), by(11, dec("Revision", 288, 32)), by(12, dec("LocalPortNum", 320, 8)),
		by(13, dec("VendorID", 328, 24)), by(14, &Field{Name: "NodeDescription", Offset: 352, Bits: 512, Text: true}))
	PortInfoRecord = newRecord("PortInfoRecord", 0x12, 68, slices.Concat(
		[]*Field{by(0, dec("EndportLID", 0, 16)), by(1, dec("PortNum", 16, 8)), by(2, dec("Options", 24, 8))},
		portInfoInRecord())...)
	SMInfoRecord = newRecord("SMInfoRecord", 0x18, 25,
		by(0, dec("LID", 0, 16)), by(2, hex("GUID", 32, 64, 16)), key("SM_Key", 96), by(4, dec("ActCount", 160, 32)),
		by(5, dec("Priority", 192, 4)), by(6, dec("SMState", 196, 4)))
	LinkRecord = newRecord("LinkRecord", 0x20, 6,
		by(0, dec("FromLID", 0, 16)), by(1, dec("FromPort", 16, 8)), by(2, dec("ToPort", 24, 8)), by(3, dec("ToLID", 32, 16)))
	PKeyTableRecord = newRecord("PKeyTableRecord", 0x33, 72, slices.Concat(
		[]*Field{by(0, dec("LID", 0, 16)), by(1, dec("BlockNum", 16, 16)), by(2, dec("PortNum", 32, 8))},
		series(32, hex("PKey", 64, 16, 4)))...)
	PathRecord = newRecord("PathRecord", 0x35, 64,
		by(0, by(1, hex("ServiceID", 0, 64, 16))), by(2, dec("DGID", 64, 128)), by(3, dec("SGID", 192, 128)),
		by(4, dec("DLID", 320, 16)), by(5, dec("SLID", 336, 16)), by(6, dec("RawTraffic", 352, 1)),
		by(8, dec("FlowLabel", 356, 20)), by(9, dec("HopLimit", 376, 8)), by(10, dec("TClass", 384, 8)),
		by(11, dec("Reversible", 392, 1)), by(12, dec("NumbPath", 393, 7)), by(13, dec("P_Key", 400, 16)),
		by(14, dec("QoSClass", 416, 12)), by(15, dec("SL", 428, 4)), by(16, dec("MTUSelector", 432, 2)),
		by(17, dec("MTU", 434, 6)), by(18, dec("RateSelector", 440, 2)), by(19, dec("Rate", 442, 6)),
		by(20, dec("PacketLifeTimeSelector", 448, 2)), by(21, dec("PacketLifeTime", 450, 6)), dec("Preference", 456, 8))
	MCMemberRecord = newRecord("MCMemberRecord", 0x38, 52,
		by(0, dec("MGID", 0, 128)), by(1, dec("PortGID", 128, 128)), by(2, dec("Q_Key", 256, 32)), by(3, dec("MLID", 288, 16)),
		by(4, dec("MTUSelector", 304, 2)), by(5, dec("MTU", 306, 6)), by(6, dec("TClass", 312, 8)), by(7, dec("P_Key", 320, 16)),
		by(8, dec("RateSelector", 336, 2)), by(9, dec("Rate", 338, 6)), by(10, dec("PacketLifeTimeSelector", 344, 2)),
		by(11, dec("PacketLifeTime", 346, 6)), by(12, dec("SL", 352, 4)), by(13, dec("FlowLabel", 356, 20)),
		by(14, dec("HopLimit", 376, 8)), by(15, dec("Scope", 384, 4)), by(16, dec("JoinState", 388, 4)),
		by(17, dec("ProxyJoin", 392, 1)))

	// Records lists them.
	Records = []*Record{NodeRecord, PortInfoRecord, SMInfoRecord, LinkRecord, PKeyTableRecord, PathRecord, MCMemberRecord}
)

// PortInfoInRecord is the byte of a PortInfoRecord at which its PortInfo starts.
const PortInfoInRecord = 4

func newRecord(name string, id uint16, size int, fields ...*Field) *Record {
	return &Record{Attribute{name, ClassSA, id, fields}, size}
}

// by gives a field a bit of the ComponentMask.
func by(bit int, f *Field) *Field {
	f.Component |= 1 << bit
	return f
}

func portInfoInRecord() (fields []*Field) {
	components := map[string]int{
		"GidPrefix": 4, "Lid": 5, "SMLid": 6, "CapMask": 7, "LinkWidthActive": 13, "LinkState": 15, "PhysLinkState": 16,
		"NeighborMTU": 23, "MtuCap": 31, "VLStallCount": 32, "HoqLife": 33, "OperVLs": 34,
	}
	for _, f := range PortInfo.Fields {
		moved := *f
		moved.Offset += 8 * PortInfoInRecord
		if bit, isKnown := components[f.Name]; isKnown {
			by(bit, &moved)
		}
		fields = append(fields, &moved)
	}
	return fields
}

// RecordQuery asks for the records that equal a template in the fields of a mask.
type RecordQuery struct {
	Record   *Record
	Template []byte // nil without a mask
	Mask     uint64
	Key      uint64 // the SA's, for what it tells only those that it trusts
}

var recordCapMask = PortInfoRecord.Field("CapMask")

// ByCapabilities reports whether the query is for the ports that have some bits of CapMask, whatever their others.
func (q RecordQuery) ByCapabilities() bool {
	return q.Record == PortInfoRecord && q.Mask&recordCapMask.Component != 0
}

// Matches reports whether a record is one of those asked for.
func (q RecordQuery) Matches(record []byte) bool {
	differs := func(f *Field) bool {
		switch {
		case q.Mask&f.Component == 0:
			return false
		case f == recordCapMask:
			return f.Get(q.Template)&^f.Get(record) != 0
		case f.Bits > 64:
			return !bytes.Equal(f.Bytes(q.Template), f.Bytes(record))
		}
		return f.Get(q.Template) != f.Get(record)
	}
	return !slices.ContainsFunc(q.Record.Fields, differs)
}

// FindRecord looks up a kind of record by name, or returns nil.
func FindRecord(name string) *Record {
	for _, r := range Records {
		if r.Name == name {
			return r
		}
	}
	return nil
}
