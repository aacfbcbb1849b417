package sim

import (
	"slices"
	"time"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
)

const (
	// takeoverTime is how long OpenSM's standby polls a dead master, by default.
	takeoverTime = 52 * time.Second
	// managerKey is OpenSM's default, for SMInfo and for the SA.
	managerKey = 1
)

// manager is one subnet manager's process.
type manager struct {
	port     *fabric.Port // nil for the first, which runs at the origin
	priority uint8
	// isRival means that it has another key, so that it ignores the others and is master whatever they do.
	isRival      bool
	exited, hung int // the faults that stop it
	activity     uint32
}

func (m *manager) works() bool { return m.exited == 0 && m.hung == 0 }

// managers is the subnet's managers. Its zero value has one, at the origin.
type managers struct {
	first   manager
	others  []*manager
	elected *manager // nil for the first; it stays after its death, until another takes over
}

func (m *managers) all() []*manager { return append([]*manager{&m.first}, m.others...) }

func (m *managers) master() *manager {
	if m.elected == nil {
		return &m.first
	}
	return m.elected
}

func (s *Sim) portOf(m *manager) *fabric.Port {
	if m.port == nil {
		return s.Origin().Agent()
	}
	return m.port
}

// masterPort gives the port that all others follow.
func (s *Sim) masterPort() *fabric.Port { return s.portOf(s.managers.master()) }

// managerAt gives the process that holds a port open, or nil.
func (s *Sim) managerAt(agent *fabric.Port) *manager {
	for _, m := range s.managers.all() {
		if m.exited == 0 && s.portOf(m) == agent {
			return m
		}
	}
	return nil
}

// elect makes the working manager of the highest priority master, and among equals that of the lowest GUID.
func (s *Sim) elect() {
	best := s.managers.master()
	for _, m := range s.managers.all() {
		winsTie := m.priority == best.priority && s.portOf(m).GUID < s.portOf(best).GUID
		if m.works() && !m.isRival && (!best.works() || m.priority > best.priority || winsTie) {
			best = m
		}
	}
	s.managers.elected = best
	s.noteMaster()
}

func (s *Sim) noteMaster() {
	s.managerStopped = 1
	if s.managers.master().works() {
		s.managerStopped = 0
		s.rewired()
	}
}

// loseManager gives the standbys their time to notice that the master may have gone.
func (s *Sim) loseManager() {
	s.tables() // they stay as they are now
	s.noteMaster()
	s.at(s.now+takeoverTime, s.elect)
}

// StartManager starts a further subnet manager. The first has priority 0.
func (s *Sim) StartManager(p *fabric.Port, priority uint8, isRival bool) Change {
	return func() func() {
		m := &manager{port: p.Agent(), priority: priority, isRival: isRival}
		s.managers.others = append(s.managers.others, m)
		s.elect()
		return func() {
			m.exited++
			s.managers.others = slices.DeleteFunc(s.managers.others, func(other *manager) bool { return other == m })
			s.loseManager()
		}
	}
}

// StopManager ends the master. The routes stay in place.
func (s *Sim) StopManager() Change { return s.HaltManager(nil, false) }

// HaltManager ends or hangs the manager at a port, or the master if that is nil.
func (s *Sim) HaltManager(p *fabric.Port, hangs bool) Change {
	return func() func() {
		m := s.managers.master()
		if p != nil {
			m = s.managerAt(p.Agent())
		}
		if m == nil {
			return nil
		}
		faults := &m.exited
		if hangs {
			faults = &m.hung
		}
		*faults++
		s.loseManager()
		return func() {
			*faults--
			s.elect()
		}
	}
}

// answerSMInfo reports whether there is a reply.
func (s *Sim) answerSMInfo(agent *fabric.Port, message *mad.Message) bool {
	m := s.managerAt(agent)
	if m == nil {
		message.Answer(mad.StatusUnsupported)
		return true
	}
	if m.hung > 0 {
		return false
	}

	state := attr.SMStandby
	if m.isRival || m == s.managers.master() {
		state = attr.SMMaster
	}
	m.activity++ // the reply counts
	put(attr.SMInfo, message.Data(), map[string]uint64{
		"SMGuid": agent.GUID, "SMKey": managerKey, "ActCount": uint64(m.activity), "Priority": uint64(m.priority), "SMState": uint64(state),
	})
	message.Answer(0)
	return true
}

func put(a *attr.Attribute, data []byte, values map[string]uint64) {
	for name, value := range values {
		a.Field(name).Put(data, value)
	}
}
