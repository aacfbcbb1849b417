package mad

import "github.com/ibtally/ibtally/hw/attr"

// blankKeys zeroes the key in an SMP's reply, before a trace or an attribute that a script has declared can show it.
func (m *Message) blankKeys() {
	if !m.IsSMP() || m.AllOnes() {
		return
	}
	switch m.Attribute() {
	case attr.PortInfo.ID:
		portKey.Put(m.Data(), 0)
	case attr.SMInfo.ID:
		managerKey.Put(m.Data(), 0)
	}
}

var portKey, managerKey = attr.PortInfo.Field("Mkey"), attr.SMInfo.Field("SMKey")
