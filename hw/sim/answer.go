package sim

import (
	"cmp"
	"encoding/binary"
	"math"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/route"
)

const (
	subnetPrefix = 0xfe80 << 48
	reedSolomon  = 2
)

func gid(p *fabric.Port) (gid [16]byte) {
	binary.BigEndian.PutUint64(gid[:], subnetPrefix)
	binary.BigEndian.PutUint64(gid[8:], p.GUID)
	return gid
}

// Answer turns a request sent from origin into its reply, and reports whether there is one.
func (s *Sim) Answer(origin *fabric.Port, p *mad.Packet) bool {
	s.Advance()
	m := &p.Message
	p.Length = mad.Size
	if m.Class() == mad.ClassPMA && s.bare {
		p.Err = ErrNoCounters
		return true
	}
	at := origin
	if p.Address.LID != mad.PermissiveLID {
		at = s.owner(origin, p.Address.LID)
	}
	if m.Class() == mad.ClassDirected {
		at = fabric.Follow(at, m.Route())
	}
	answered, chosen := false, s.plantedFor(at, m)
	switch {
	case at == nil || m[0] != 1 || m.Method()&mad.Response != 0:
	case s.node(at.Node).mishandles(m):
		answered = s.node(at.Node).mishandle(m)
	case m.IsSMP():
		answered = s.answerSMP(at, m)
	case m.Class() == mad.ClassSA:
		answered = s.managerStopped == 0 && at == s.masterPort() && s.answerSA(origin, p)
	case m.Class() == mad.ClassPMA:
		answered = s.node(at.Node).silentPMA == 0 && (s.Wire.SL == 0 || p.Address.SL == s.Wire.SL) && s.answerPMA(at, p)
	case m.Class() == mad.ClassNVIDIA:
		answered = s.node(at.Node).silentPMA == 0 && (s.Wire.SL == 0 || p.Address.SL == s.Wire.SL) && s.answerVendor(at, p)
	default:
		m.Answer(mad.StatusBadClass)
		answered = true
	}
	for _, values := range chosen {
		values.apply(m)
	}
	if !answered && (s.bare || s.replay != nil) {
		p.Err, answered = mad.ErrLost, true // a file will not answer later either
	}
	return answered
}

var (
	tableSize    = attr.SwitchInfo.Field("LinearFdbCap")
	tableTop     = attr.SwitchInfo.Field("LinearFdbTop")
	portArrival  = attr.PortInfo.Field("LocalPort")
	portManager  = attr.PortInfo.Field("SMLid")
	portPrefix   = attr.PortInfo.Field("GidPrefix")
	extendedCaps = attr.PortInfoExtended.Field("CapMask")
	fecMode      = attr.PortInfoExtended.Field("FECModeActive")
)

// putPortInfo writes a port's PortInfo as a query that arrived at a port of its node sees it.
func (s *Sim) putPortInfo(data []byte, p, arrival *fabric.Port) {
	if s.node(p.Node).Caps.Has(attr.RSFEC) {
		p.SetInfoExtended()
	}
	copy(data, p.Info[:])
	portArrival.Put(data, uint64(arrival.Number))
	if !s.bare && s.replay == nil {
		s.putSettings(data, p)
	}
}

func (s *Sim) putSwitchInfo(data []byte, n *fabric.Node) {
	copy(data, n.SwitchInfo[:])
	if !s.bare && s.replay == nil {
		tableSize.Put(data, mad.MaxUnicastLID+1)
		putDefault(switchLifetime, data, lifeInSwitch)
		tableTop.Put(data, uint64(s.tables().top))
	}
}

func (s *Sim) answerSMP(at *fabric.Port, m *mad.Message) bool {
	n, data := at.Node, m.Data()
	if s.node(n).silentSMP > 0 {
		return false
	}
	clear(data)
	var port *fabric.Port
	if number := int(m.Modifier()); number == 0 {
		port = at.Agent()
	} else if number < len(n.Ports) {
		if port = n.Ports[number]; port == nil {
			port = &fabric.Port{Node: n, Number: uint8(number)}
			port.SetState(fabric.StateDown)
		}
	}
	status := mad.Status(0)
	switch id := m.Attribute(); {
	case m.Method() != mad.Get:
		status = mad.StatusUnsupported
	case n.Incomplete && (id == attr.NodeDescription.ID && n.Description == "" || id == attr.SwitchInfo.ID && n.SwitchInfo == [64]byte{}):
		return false
	case id == attr.NodeInfo.ID:
		at.PutNodeInfo(data)
	case id == attr.NodeDescription.ID:
		copy(data, n.Description)
	case id == attr.SwitchInfo.ID && n.Type == fabric.Switch:
		s.putSwitchInfo(data, n)
	case id == route.TableAttribute && n.Type == fabric.Switch && !s.bare && s.replay == nil:
		status = s.putTableBlock(data, n, m.Modifier())
	case attr.IsManagement(id) && !s.bare && s.replay == nil:
		return s.answerManagement(at, m)
	case port == nil:
		status = mad.StatusBadValue
	case id == attr.PortInfo.ID && !port.Known:
		return false
	case id == attr.PortInfo.ID:
		s.putPortInfo(data, port, at)
	case id == attr.MlnxExtPortInfo.ID:
		for view, field := range fabric.FDR10Fields {
			if port.FDR10[view] {
				field.Put(data, 1)
			}
		}
	case id == attr.PortInfoExtended.ID && s.node(n).Caps.Has(attr.RSFEC):
		extendedCaps.Put(data, 1)
		if s.usesFEC(port) {
			fecMode.Put(data, uint64(cmp.Or(s.node(n).FECMode, reedSolomon)))
		}
	default:
		status = mad.StatusUnsupported
	}
	m.Answer(status)
	return true
}

func (s *Sim) pmaAttribute(id uint16, model Model, p *fabric.Port) *attr.Attribute {
	if id == attr.ExtendedSpeeds.ID && p != nil && s.usesFEC(p) {
		return attr.ExtendedSpeedsRSFEC
	}
	for _, a := range attr.All {
		if a.Class == attr.ClassPMA && a.ID == id && (a == attr.Narrow || a == attr.Wide && model.Caps.Extended() || a != attr.Wide && !model.Basic) {
			return a
		}
	}
	return nil
}

// selected gives the ports that a PortSelect value names.
func selected(at *fabric.Port, number uint8, caps attr.Capabilities) (ports []*fabric.Port) {
	n := at.Node
	switch {
	case number == attr.AllPorts && caps.Has(attr.AllPortSelect):
		for _, p := range n.Ports {
			if p != nil && p.HasCounters() {
				ports = append(ports, p)
			}
		}
	case int(number) >= len(n.Ports):
	case n.Type != fabric.Switch && at.SendsThrough(n.Ports[number]), n.Type == fabric.Switch && n.Ports[number].HasCounters():
		ports = n.Ports[number : number+1]
	}
	return ports
}

func (s *Sim) answerPMA(at *fabric.Port, p *mad.Packet) bool {
	m, model := &p.Message, s.node(at.Node).Model
	data := m.Data()
	if int(p.Address.QP) <= model.Redirects && model.Redirects > 0 {
		clear(data)
		attr.ClassPortInfo.Field("RedirectLID").Put(data, uint64(at.LID()))
		attr.ClassPortInfo.Field("RedirectQP").Put(data, uint64(p.Address.QP)+1)
		attr.ClassPortInfo.Field("RedirectSL").Put(data, uint64(p.Address.SL))
		attr.ClassPortInfo.Field("RedirectQKey").Put(data, mad.DefaultQKey)
		m.Answer(mad.StatusRedirect)
		return true
	}
	if m.Attribute() == attr.ClassPortInfo.ID {
		clear(data)
		data[0], data[1] = 1, 1
		model.Caps.Put(data)
		m.Answer(0)
		return true
	}
	ports := selected(at, data[1], model.Caps)
	var first *fabric.Port
	if len(ports) > 0 {
		first = ports[0]
	}
	a := s.pmaAttribute(m.Attribute(), model, first)
	switch {
	case a == nil || m.Method() == mad.Set && a.Field("CounterSelect") == nil:
		m.Answer(mad.StatusUnsupported)
	case first == nil && a.Field("PortSelect") != nil:
		m.Answer(mad.StatusBadValue)
	case s.replay != nil:
		p.Err = s.replay.answer(p, a, ports)
	default:
		if m.Method() == mad.Set {
			s.reset(a, a.Mask(data), ports)
		}
		s.fill(data, a, model, ports)
		if model.ZeroPortSelect && a.Field("PortSelect") != nil {
			attr.PortSelect.Put(data, 0)
		}
		m.Answer(0)
	}
	return true
}

func (s *Sim) reset(a *attr.Attribute, mask uint64, ports []*fabric.Port) {
	for _, f := range a.Fields {
		if f.Counter && (mask&f.Select != 0 || f.Select == 0 && mask == math.MaxUint64) {
			for _, p := range ports {
				s.setField(p, f, 0)
			}
		}
	}
}

func (s *Sim) fill(data []byte, a *attr.Attribute, model Model, ports []*fabric.Port) {
	var sums [48]uint64
	for _, p := range ports {
		state, passed := s.port(p), s.spanAt(p, s.now.Truncate(model.Step))
		for i, f := range a.Fields {
			if f.Counter && model.counts(f) {
				sums[i] += min(model.shown(f, state.unbounded(f, passed)), f.Max()-sums[i])
			}
		}
	}
	for i, f := range a.Fields {
		if f.Counter {
			f.Put(data, sums[i])
		}
	}
}
