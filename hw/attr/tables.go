package attr

import "fmt"

// The SMP attributes of a subnet manager, and of the tables that it fills.
var (
	SMInfo = &Attribute{"SMInfo", ClassSMP, 0x20, []*Field{
		hex("SMGuid", 0, 64, 16), key("SMKey", 64), dec("ActCount", 128, 32), dec("Priority", 160, 4), dec("SMState", 164, 4),
	}}
	PKeyTable          = &Attribute{"PKeyTable", ClassSMP, 0x16, series(32, hex("PKey", 0, 16, 4))}
	SLToVLTable        = &Attribute{"SLToVLTable", ClassSMP, 0x17, series(16, dec("VLOfSL", 0, 4))}
	VLArbitrationTable = &Attribute{"VLArbitrationTable", ClassSMP, 0x18, arbitrationEntries()}
)

// IsSM is the bit of PortInfo's CapMask that a port has while a subnet manager runs there.
const IsSM = 1 << 1

// The values of SMInfo's SMState.
const (
	SMInactive = iota
	SMDiscovering
	SMStandby
	SMMaster
)

func key(name string, offset int) *Field {
	return &Field{Name: name, Offset: offset, Bits: 64, Hex: 16, Needs: secret}
}

func arbitrationEntries() (fields []*Field) {
	const entries, entryBits = 32, 16
	for i := range entries {
		lane := dec(fmt.Sprint("ArbVL", i), i*entryBits+4, 4)
		weight := dec(fmt.Sprint("ArbWeight", i), i*entryBits+8, 8)
		fields = append(fields, lane, weight)
	}
	return fields
}

// BlankKeys zeroes the keys among some fields.
func BlankKeys(fields []*Field, data []byte) {
	for _, f := range fields {
		if f.Secret() {
			f.Put(data, 0)
		}
	}
}

// IsManagement reports whether an SMP attribute is a manager's own, or one of the tables that it fills.
func IsManagement(id uint16) bool {
	return id == SMInfo.ID || id == PKeyTable.ID || id == SLToVLTable.ID || id == VLArbitrationTable.ID
}
