package sim

import (
	"slices"
	"syscall"
	"time"

	"github.com/ibtally/ibtally/hw/rdma"
	"github.com/ibtally/ibtally/hw/rdma/nldev"
	"github.com/mdlayher/netlink"
)

type encoder = netlink.AttributeEncoder

// kernel answers RDMA netlink requests. Like a real one, it says only EINVAL to what it does not know.
type kernel struct{ *Sim }

// DialNetlink connects to the host's kernel, which answers as of the last Advance.
func (s *Sim) DialNetlink() (rdma.Conn, error) {
	if s.machine().noNetlink > 0 {
		return nil, syscall.EPROTONOSUPPORT
	}
	return kernel{s}, nil
}

func (kernel) SetDeadline(time.Time) error { return nil }
func (kernel) Close() error                { return nil }

func nest(e *encoder, kind uint16, fill func(*encoder)) {
	e.Nested(kind, func(inner *encoder) error {
		fill(inner)
		return nil
	})
}

// row writes a table with one entry. A dump has a message for each, so that no attribute outgrows its 16-bit length.
func row(table, entry uint16, fill func(*encoder)) func(*encoder) {
	return func(e *encoder) { nest(e, table, func(e *encoder) { nest(e, entry, fill) }) }
}

func (k kernel) Execute(request netlink.Message) (replies []netlink.Message, err error) {
	decoder, err := netlink.NewAttributeDecoder(request.Data)
	if err != nil {
		return nil, err
	}
	asked := map[uint16]uint32{}
	for decoder.Next() {
		asked[decoder.Type()] = decoder.Uint32()
	}
	known := request.Header.Type == nldev.Get
	for index, a := range k.machine().adapters {
		bodies := []func(*encoder){func(*encoder) {}}
		if a.removed > 0 || request.Header.Type != nldev.Get && asked[nldev.DeviceIndex] != uint32(index) {
			continue
		} else if request.Header.Type != nldev.Get {
			bodies, known = k.bodies(request.Header.Type, a, asked)
		}
		for _, body := range bodies {
			e := netlink.NewAttributeEncoder()
			e.Uint32(nldev.DeviceIndex, uint32(index))
			e.String(nldev.DeviceName, a.name)
			body(e)
			data, err := e.Encode()
			if err != nil {
				return nil, err
			}
			replies = append(replies, netlink.Message{Header: netlink.Header{Type: request.Header.Type}, Data: data})
		}
	}
	if !known || decoder.Err() != nil {
		return nil, syscall.EINVAL
	}
	return replies, nil
}

func (k kernel) bodies(kind netlink.HeaderType, a *hostAdapter, asked map[uint16]uint32) (bodies []func(*encoder), known bool) {
	p, resource := a.port(int(asked[nldev.Port])), asked[nldev.StatResource]
	switch {
	case kind == nldev.PortGet:
		for _, p := range a.ports {
			bodies = append(bodies, func(e *encoder) { k.describe(e, a, p) })
		}
	case kind == nldev.QPGet:
		for _, p := range a.ports {
			bodies = append(bodies, queuePairs(p)...)
		}
	case kind == nldev.StatGet && resource == nldev.MRs:
		for _, p := range a.ports {
			for _, set := range p.sets {
				bodies = append(bodies, row(nldev.MRs, nldev.MR, func(e *encoder) {
					e.Uint32(nldev.MRN, set.id)
					if _, onDemand := set.counters["page_faults"]; onDemand {
						k.counters(e, set.counters, pagingCounters)
					}
				}))
			}
		}
	case p == nil:
		return nil, false
	case kind == nldev.StatStatus:
		bodies = append(bodies, func(e *encoder) { optionalCounters(e, p) })
	case kind != nldev.StatGet:
		return nil, false
	case asked[nldev.StatMode] != 0:
		bodies = append(bodies, func(e *encoder) {
			if e.Uint32(nldev.Port, uint32(p.number)); len(p.sets) == 0 {
				e.Uint32(nldev.StatMode, 0)
				return
			}
			e.Uint32(nldev.StatMode, nldev.ModeAuto)
			e.Uint32(nldev.StatAutoMask, nldev.ByType|nldev.ByPID)
		})
	case resource == nldev.QPs:
		for _, set := range p.sets {
			bodies = append(bodies, row(nldev.StatCounters, nldev.StatCounter, func(e *encoder) { k.counterSet(e, p, set) }))
		}
	default:
		bodies = append(bodies, func(e *encoder) {
			e.Uint32(nldev.Port, uint32(p.number))
			k.counters(e, p.counters, withoutPaging(p.counters))
		})
	}
	return bodies, true
}

// pagingCounters belong to a process's memory region rather than to its queue pairs.
var pagingCounters = []string{"page_faults", "page_invalidations", "page_prefetch"}

func withoutPaging(m meters) []string {
	return slices.DeleteFunc(m.names(), func(name string) bool { return slices.Contains(pagingCounters, name) })
}

func (k kernel) describe(e *encoder, a *hostAdapter, p *hostPort) {
	v := k.hostView(a, p)
	e.Uint32(nldev.Port, uint32(p.number))
	e.Uint8(nldev.PortState, uint8(v.State))
	e.Uint8(nldev.PhysicalState, uint8(v.physical))
	if v.LinkLayer == "InfiniBand" {
		e.Uint32(nldev.LID, uint32(v.lid))
	}
}

func (k kernel) counters(e *encoder, m meters, names []string) {
	nest(e, nldev.Hardware, func(e *encoder) {
		for _, name := range names {
			nest(e, nldev.HardwareEntry, func(e *encoder) {
				e.String(nldev.HardwareName, name)
				e.Uint64(nldev.HardwareValue, m.value(name, k.now))
			})
		}
	})
}

func (set *counterSet) owner(e *encoder, p *hostPort) {
	e.Uint32(nldev.Port, uint32(p.number))
	if e.Uint8(nldev.QPType, set.QPType); set.Kernel {
		e.String(nldev.KernelName, set.Command)
	} else {
		e.Uint32(nldev.PID, set.PID)
	}
}

func (k kernel) counterSet(e *encoder, p *hostPort, set *counterSet) {
	set.owner(e, p)
	e.Uint32(nldev.StatCounterID, set.id)
	e.Uint32(nldev.StatMode, nldev.ModeAuto)
	nest(e, nldev.QPs, func(e *encoder) {
		for i := range uint32(set.QPs) {
			nest(e, nldev.QP, func(e *encoder) { e.Uint32(nldev.LQPN, set.firstQP+i) })
		}
	})
	k.counters(e, set.counters, withoutPaging(set.counters))
}

func queuePairs(p *hostPort) (bodies []func(*encoder)) {
	for _, set := range p.sets {
		for i := range uint32(set.QPs) {
			bodies = append(bodies, row(nldev.QPs, nldev.QP, func(e *encoder) {
				set.owner(e, p)
				e.Uint32(nldev.LQPN, set.firstQP+i)
				e.Uint8(nldev.QPState, uint8(slices.Index(nldev.QPStates, "RTS")))
			}))
		}
	}
	return bodies
}

// optionalCounters are on RoCE ports only, and switched on where a scenario has set them moving.
func optionalCounters(e *encoder, p *hostPort) {
	e.Uint32(nldev.Port, uint32(p.number))
	nest(e, nldev.Hardware, func(e *encoder) {
		for i, name := range slices.Concat(hardwareCounters, []string{"cc_rx_ce_pkts", "cc_rx_cnp_pkts", "cc_tx_cnp_pkts"}) {
			optional := i >= len(hardwareCounters)
			if optional && p.LinkLayer != "Ethernet" {
				break
			}
			nest(e, nldev.HardwareEntry, func(e *encoder) {
				e.String(nldev.HardwareName, name)
				e.Uint32(nldev.HardwareIndex, uint32(i))
				if _, moving := p.counters[name]; moving && optional {
					e.Uint8(nldev.HardwareActive, 1)
				} else if optional {
					e.Uint8(nldev.HardwareActive, 0)
				}
			})
		}
	})
}
