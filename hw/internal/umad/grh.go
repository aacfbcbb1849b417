package umad

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/ibtally/ibtally/hw/mad"
)

// saGUID is the interface identifier at which the SA of any subnet can be reached.
const saGUID = 1<<57 | 2

// A virtual function's port takes only packets with a global route header. Nothing in sysfs says so: the kernel refuses
// the first packet without one as invalid.

// errNoGID means that such a port was to send to a LID whose owner is not known.
var errNoGID = errors.New("this port needs the destination's GID: address it by GUID, or start a subnet manager")

// withGRH gives the packet with the GID of its destination, which lies in the local subnet.
func (t *Transport) withGRH(p *mad.Packet) (*mad.Packet, error) {
	routed := *p
	routed.Address.GID = t.local.GID
	switch guid := routed.Address.GID[8:]; {
	case p.Message.Class() == mad.ClassSA:
		binary.BigEndian.PutUint64(guid, saGUID)
	case p.Address.GUID != 0:
		binary.BigEndian.PutUint64(guid, p.Address.GUID)
	case p.Address.LID != t.local.LID:
		return nil, fmt.Errorf("LID %d: %w", p.Address.LID, errNoGID)
	}
	return &routed, nil
}
