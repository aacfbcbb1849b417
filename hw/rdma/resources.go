package rdma

import (
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/rdma/nldev"
	"github.com/mdlayher/netlink"
)

// Owner is the process or kernel module that holds a resource.
type Owner struct {
	PID     uint32 // 0 if the kernel names none
	Command string // "" if the process has exited
	Kernel  bool
}

// commands gives a function that fills in owners' commands, looking each process up once.
func (h *Host) commands() func(Owner) Owner {
	known := map[uint32]string{0: ""}
	return func(o Owner) Owner {
		if _, found := known[o.PID]; !found {
			known[o.PID] = h.Command(o.PID)
		}
		if !o.Kernel {
			o.Command = known[o.PID]
		}
		return o
	}
}

// QPCounter is a set of counters that some queue pairs share.
type QPCounter struct {
	Owner
	ID       uint32
	QPType   string // "" unless the set was bound by type
	LQPNs    []uint32
	Counters *counter.Sample
}

// QPCounters lists the counter sets of a port.
func (h *Host) QPCounters(l Link) (sets []QPCounter, err error) {
	named := h.commands()
	err = h.query(l.Parent, "QP counters", nldev.StatGet, netlink.Dump, func(p *parser, a attributes) {
		for _, row := range p.entries(a, nldev.StatCounters, nldev.StatCounter) {
			set := QPCounter{Owner: named(p.owner(row)), ID: p.u32(row, nldev.StatCounterID), QPType: p.name(row, nldev.QPType, nldev.QPTypes), Counters: p.sample(row)}
			for _, qp := range p.entries(row, nldev.QPs, nldev.QP) {
				set.LQPNs = append(set.LQPNs, p.u32(qp, nldev.LQPN))
			}
			if int(p.u32(row, nldev.Port)) == l.Number {
				sets = append(sets, set)
			}
		}
	}, l.argument(), argument{nldev.StatResource, nldev.QPs})
	return sets, err
}

// QPMode says how new queue pairs are bound to counter sets.
type QPMode struct {
	Auto, ByType, ByPID bool
}

// QPMode reads a port's mode.
func (h *Host) QPMode(l Link) (mode QPMode, err error) {
	err = h.query(l.Parent, "QP counters", nldev.StatGet, 0, func(p *parser, a attributes) {
		auto, mask := p.u32(a, nldev.StatMode) == nldev.ModeAuto, p.optional(a, nldev.StatAutoMask, 4)
		mode = QPMode{auto, auto && mask&nldev.ByType != 0, auto && mask&nldev.ByPID != 0}
	}, l.argument(), argument{nldev.StatMode, nldev.ModeManual}, argument{nldev.StatResource, nldev.QPs})
	return mode, err
}

// MR is a memory region. Only those with on-demand paging have counters.
type MR struct {
	Number   uint32
	Counters *counter.Sample
}

// MRs lists the memory regions of a device.
func (h *Host) MRs(d Device) (regions []MR, err error) {
	err = h.query(d, "MR counters", nldev.StatGet, netlink.Dump, func(p *parser, a attributes) {
		for _, row := range p.entries(a, nldev.MRs, nldev.MR) {
			regions = append(regions, MR{p.u32(row, nldev.MRN), p.sample(row)})
		}
	}, argument{nldev.StatResource, nldev.MRs})
	return regions, err
}

// Optional is a counter that counts only while it is switched on.
type Optional struct {
	Name    string
	Enabled bool
}

// OptionalCounters lists those of a port.
func (h *Host) OptionalCounters(l Link) (list []Optional, err error) {
	err = h.query(l.Parent, "optional counters", nldev.StatStatus, 0, func(p *parser, a attributes) {
		for _, row := range p.entries(a, nldev.Hardware, nldev.HardwareEntry) {
			if row.has(nldev.HardwareActive) {
				list = append(list, Optional{row.text(nldev.HardwareName), p.number(row, nldev.HardwareActive, 1) != 0})
			}
		}
	}, l.argument())
	return list, err
}

// QP is a queue pair.
type QP struct {
	Owner
	Port        uint32 // 0 until it is tied to one
	LQPN        uint32
	Type, State string
}

// QPs lists the queue pairs of a device.
func (h *Host) QPs(d Device) (qps []QP, err error) {
	named := h.commands()
	err = h.query(d, "a list of QPs", nldev.QPGet, netlink.Dump, func(p *parser, a attributes) {
		for _, row := range p.entries(a, nldev.QPs, nldev.QP) {
			qps = append(qps, QP{named(p.owner(row)), p.optional(row, nldev.Port, 4), p.u32(row, nldev.LQPN),
				p.name(row, nldev.QPType, nldev.QPTypes), p.name(row, nldev.QPState, nldev.QPStates)})
		}
	})
	return qps, err
}
