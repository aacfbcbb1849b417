package reading

import (
	"cmp"
	"time"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
)

// Query is a Get of one attribute.
type Query struct {
	Attribute *attr.Attribute
	Modifier  uint32
	OUI       uint32 // for the vendor classes that carry one
	Start     int    // the MAD byte from which the fields count, if not 64
	Clears    bool   // the device clears counters when it answers, although this is a Get
	Declared  bool   // an SMP attribute of a script's, whose ID says nothing about its modifier
	OfNode    bool   // such an attribute's modifier holds no port number
}

// DataStart gives the MAD byte from which the fields count.
func (q Query) DataStart() int { return cmp.Or(q.Start, 64) }

// Target is one port to query: a known one, or a bare LID and port number.
type Target struct {
	Agent  *fabric.Port // nil for a bare LID
	LID    uint16
	Number uint8
}

// At makes a Target of a known port.
func At(p *fabric.Port) Target { return Target{Agent: p.Agent(), LID: p.LID(), Number: p.Number} }

// Reply is the answer to a query.
type Reply struct {
	counter.Sample
	Attribute *attr.Attribute // the layout that applied
	Data      []byte
}

// HasTwoLayouts reports whether an attribute's layout depends on the FEC mode of the link.
func HasTwoLayouts(a *attr.Attribute) bool {
	return a == attr.ExtendedSpeeds || a == attr.ExtendedSpeedsRSFEC
}

// NewReply decodes an attribute from an agent with some capabilities.
func NewReply(a *attr.Attribute, data []byte, caps attr.Capabilities, at time.Time) Reply {
	reply := Reply{Sample: a.Sample(data, caps), Attribute: a, Data: data}
	reply.Time = at
	// Whoever asks for one of the two layouts may get the other, and then its counters are merely absent.
	reply.Layout.Chosen = !HasTwoLayouts(a)
	return reply
}
