package mad

import (
	"cmp"
	"encoding/binary"
)

// End is one end of a cable: the GUID of a port, or of a switch's port 0, and a port's number.
type End struct {
	GUID   uint64
	Number uint8
}

// PortKeys is the M_Key of each port, with what tells whom an SMP will reach. That must be known before anyone has
// answered, so it is the subnet manager's knowledge.
type PortKeys struct {
	// Common is the key of every port, if they have but one. The rest is then empty.
	Common     uint64
	ByGUID     map[uint64]uint64
	Neighbours map[End]End
	Owners     map[uint16]uint64 // the GUID that has each LID
}

// UseKeys makes each SMP carry its receiver's key. One whose receiver is not known has Config.MKey.
func (c *Client) UseKeys(keys *PortKeys) { c.keys = keys }

func (c *Client) keyFor(r *Request) uint64 {
	if c.keys == nil {
		return c.config.MKey
	}
	receiver := c.keys.Owners[r.Address.LID]
	if r.Message.Class() == ClassDirected {
		local := c.Local().GID
		receiver = binary.BigEndian.Uint64(local[8:])
		for _, exit := range []byte(r.route) {
			receiver = c.keys.Neighbours[End{receiver, exit}].GUID
		}
	}
	return cmp.Or(c.keys.ByGUID[receiver], c.keys.Common, c.config.MKey)
}
