package sim

import (
	"encoding/binary"
	"slices"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/reading"
)

// planted is some fields of one reply, which a scenario has chosen.
type planted struct {
	port  *fabric.Port
	query reading.Query
	write func(data []byte)
}

// Plant changes a port's reply to a query. If the node lacks the attribute, it gains it, with zeros in the other fields.
func (s *Sim) Plant(p *fabric.Port, q reading.Query, write func(data []byte)) Change {
	return func() func() {
		added := &planted{p, q, write}
		s.planted = append(s.planted, added)
		return func() {
			s.planted = slices.DeleteFunc(s.planted, func(other *planted) bool { return other == added })
		}
	}
}

// answers reports whether a request that has arrived at a port is the planted query.
func (p *planted) answers(at *fabric.Port, request *mad.Message) bool {
	a := p.query.Attribute
	if at.Agent() != p.port.Agent() || request.Attribute() != a.ID || request.Method() != mad.Get {
		return false
	}
	if a.Class != attr.ClassSMP {
		selectsAnother := a.Class == attr.ClassPMA && request.Data()[1] != p.port.Number
		return request.Class() == a.Class && !selectsAnother
	}
	isOwnPortInfo := a == attr.PortInfo && request.Modifier() == 0 && p.port == p.port.Agent()
	return request.IsSMP() && (isOwnPortInfo || request.Modifier() == p.query.SMPModifier(reading.At(p.port)))
}

// plantedFor lists what is planted in the reply to a request.
func (s *Sim) plantedFor(at *fabric.Port, request *mad.Message) (found []*planted) {
	for _, p := range s.planted {
		if at != nil && p.answers(at, request) {
			found = append(found, p)
		}
	}
	return found
}

func (p *planted) apply(reply *mad.Message) {
	if mad.Unsupported(reply.Status()) || reply.Status() == mad.StatusBadValue {
		binary.BigEndian.PutUint16(reply[4:], 0)
		reply.Answer(0)
	}
	if reply.Status() == 0 {
		p.write(reply[p.query.DataStart():])
	}
}
