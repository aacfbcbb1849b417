package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ibtally/ibtally/hw/fabric"
)

// hostDevice is the adapter whose port 1 is the subnet's origin.
const hostDevice = "mlx5_0"

// hardwareCounters are on every simulated port.
var hardwareCounters = []string{"rx_write_requests", "rx_read_requests", "rx_atomic_requests", "out_of_buffer", "out_of_sequence", "duplicate_request",
	"rnr_nak_retry_err", "packet_seq_err", "implied_nak_seq_err", "local_ack_timeout_err", "req_cqe_error", "resp_cqe_error"}

// meter is a count that rises at a rate, which may change.
type meter struct {
	count, rate float64
	since       time.Duration
}

func (m meter) at(now time.Duration) float64 { return m.count + m.rate*(now-m.since).Seconds() }

// meters holds counters by name.
type meters map[string]meter

func (m meters) add(now time.Duration, rates map[string]float64, sign float64) {
	for name, rate := range rates {
		m[name] = meter{m[name].at(now), max(m[name].rate+sign*rate, 0), now}
	}
}

func (m meters) value(name string, now time.Duration) uint64 {
	count := uint64(min(m[name].at(now), 1<<63))
	if slices.Contains(hardwareCounters, name) {
		return uint64(uint32(count)) // the firmware keeps 32 bits of these
	}
	return count
}

func (m meters) restart(now time.Duration) {
	for name, old := range m {
		m[name] = meter{rate: old.rate, since: now}
	}
}

// HostPort describes a port of the simulated host. Zero fields are left as they are.
type HostPort struct {
	LinkLayer, Rate string
	State           int
}

type hostPort struct {
	HostPort
	number      int
	counters    meters
	netCounters meters
	sets        []*counterSet
}

type hostAdapter struct {
	name    string
	ports   []*hostPort
	removed int // the faults that hide it
}

// Process is a program on the simulated host, whose queue pairs share one set of counters.
type Process struct {
	PID     uint32
	Command string
	Kernel  bool // Command names a kernel module
	QPType  uint8
	QPs     int
	Rates   map[string]float64
}

type counterSet struct {
	Process
	id, firstQP uint32
	counters    meters
}

// host is the simulated local host.
type host struct {
	adapters  []*hostAdapter // by netlink index
	files     map[string]HostFile
	noNetlink int
	boots     int
	booted    time.Duration
	sets, qps uint32 // how many there have been
	acm       ACM
	requests  meters // what each ACM endpoint has counted
}

func newHostPort(number int) *hostPort {
	return &hostPort{HostPort: HostPort{LinkLayer: "InfiniBand"}, number: number, counters: meters{}, netCounters: meters{}}
}

// machine gives the host, which starts with one adapter and an idle ibacm.
func (s *Sim) machine() *host {
	if s.host.adapters == nil {
		s.host = host{adapters: []*hostAdapter{{name: hostDevice, ports: []*hostPort{newHostPort(1)}}}, files: map[string]HostFile{}, requests: meters{}}
	}
	return &s.host
}

func (h *host) adapter(name string) (*hostAdapter, error) {
	var names []string
	for _, a := range h.adapters {
		if names = append(names, a.name); a.name == name {
			return a, nil
		}
	}
	return nil, fmt.Errorf("the simulated host has no %s, only %s: add it with sim.host_port", name, strings.Join(names, ", "))
}

func (a *hostAdapter) port(number int) *hostPort {
	if i := slices.IndexFunc(a.ports, func(p *hostPort) bool { return p.number == number }); i >= 0 {
		return a.ports[i]
	}
	return nil
}

func (s *Sim) hostPort(device string, number int) (*hostPort, error) {
	a, err := s.machine().adapter(device)
	if err != nil {
		return nil, err
	} else if a.port(number) == nil {
		return nil, fmt.Errorf("the simulated %s has no port %d: add it with sim.host_port", device, number)
	}
	return a.port(number), nil
}

// cabledTo gives the subnet's port that a host port stands for, or nil.
func (s *Sim) cabledTo(a *hostAdapter, p *hostPort) *fabric.Port {
	if a.name == hostDevice && p.number == 1 {
		return s.Origin()
	}
	return nil
}

// hostView is what the kernel would say about a port.
type hostView struct {
	HostPort
	physical int
	lid      uint16
	gid      [16]byte
}

func (s *Sim) hostView(a *hostAdapter, p *hostPort) hostView {
	v := hostView{HostPort: HostPort{p.LinkLayer, "200 Gb/sec (4X HDR)", fabric.StateActive}, physical: fabric.PhysicalLinkUp}
	v.gid = [16]byte{0xfe, 0x80, 8: 0x02, 14: byte(slices.Index(s.host.adapters, a)), 15: byte(p.number)}
	if origin := s.cabledTo(a, p); origin != nil {
		lane := map[string]float64{"SDR": 2.5, "DDR": 5, "QDR": 10, "FDR10": 10, "FDR": 14, "EDR": 25, "HDR": 50, "NDR": 100, "XDR": 200}[origin.SpeedName()]
		v.State, v.lid, v.gid = origin.State(), origin.LID(), gid(origin)
		v.Rate = fmt.Sprintf("%g Gb/sec (%dX %s)", lane*float64(origin.Lanes()), origin.Lanes(), origin.SpeedName())
	}
	if p.State != 0 {
		v.State = p.State
	}
	if p.Rate != "" {
		v.Rate = p.Rate
	}
	if v.State <= 1 {
		v.State, v.physical = 1, 2 // Down and Polling
	}
	return v
}

// names lists the usual counters, then any others that a scenario has set moving.
func (m meters) names() []string {
	var extra []string
	for name := range m {
		if !slices.Contains(hardwareCounters, name) {
			extra = append(extra, name)
		}
	}
	slices.Sort(extra)
	return slices.Concat(hardwareCounters, extra)
}

// SetHostPort changes a port of the host. A new port or device exists from now on, whenever the change is made.
func (s *Sim) SetHostPort(device string, number int, to HostPort) Change {
	h := s.machine()
	a, err := h.adapter(device)
	if err != nil {
		a = &hostAdapter{name: device}
		h.adapters = append(h.adapters, a)
	}
	if a.port(number) == nil {
		a.ports = append(a.ports, newHostPort(number))
		slices.SortFunc(a.ports, func(p, q *hostPort) int { return p.number - q.number })
	}
	p := a.port(number)
	return func() func() {
		was := p.HostPort
		p.HostPort = HostPort{cmp.Or(to.LinkLayer, was.LinkLayer), cmp.Or(to.Rate, was.Rate), cmp.Or(to.State, was.State)}
		return func() { p.HostPort = was }
	}
}

func raise(count *int) Change {
	return func() func() {
		*count++
		return func() { *count-- }
	}
}

// RemoveHostDevice makes a device vanish, as when its driver is unbound.
func (s *Sim) RemoveHostDevice(device string) (Change, error) {
	a, err := s.machine().adapter(device)
	if err != nil {
		return nil, err
	}
	return raise(&a.removed), nil
}

// StopNetlink leaves the host with sysfs alone.
func (s *Sim) StopNetlink() Change { return raise(&s.machine().noNetlink) }

// HostRise makes hardware counters rise by so many each second.
func (s *Sim) HostRise(device string, number int, rates map[string]float64) (Change, error) {
	p, err := s.hostPort(device, number)
	return func() func() {
		p.counters.add(s.now, rates, 1)
		return func() { p.counters.add(s.now, rates, -1) }
	}, err
}

// HostProcess starts a process, whose counts also show on its port.
func (s *Sim) HostProcess(device string, number int, process Process) (Change, error) {
	p, err := s.hostPort(device, number)
	return func() func() {
		const firstQP = 200
		s.host.sets++
		set := &counterSet{process, s.host.sets, firstQP + s.host.qps, meters{}}
		s.host.qps += uint32(process.QPs)
		set.counters.add(s.now, process.Rates, 1)
		p.counters.add(s.now, process.Rates, 1)
		p.sets = append(p.sets, set)
		return func() {
			p.counters.add(s.now, process.Rates, -1)
			p.sets = slices.DeleteFunc(p.sets, func(other *counterSet) bool { return other == set })
		}
	}, err
}

// RebootHost gives the host a new boot ID, and starts its counters again.
func (s *Sim) RebootHost() Change {
	return func() func() {
		h := s.machine()
		h.boots++
		h.booted = s.now
		h.requests.restart(s.now)
		for _, a := range h.adapters {
			for _, p := range a.ports {
				p.counters.restart(s.now)
				p.netCounters.restart(s.now)
				for _, set := range p.sets {
					set.counters.restart(s.now)
				}
			}
		}
		if origin := s.Origin(); origin != nil {
			s.Reboot(origin.Node)()
		}
		return nil
	}
}

// BootID differs from one run of a scenario to the next, since the counters start again too.
func (s *Sim) BootID() string {
	return fmt.Sprintf("simulated-%x-%d", s.start.UnixNano(), s.host.boots)
}

// Command names a simulated process, or gives "" if there is none.
func (s *Sim) Command(pid uint32) string {
	for _, a := range s.machine().adapters {
		for _, p := range a.ports {
			if i := slices.IndexFunc(p.sets, func(set *counterSet) bool { return set.PID == pid }); i >= 0 {
				return p.sets[i].Command
			}
		}
	}
	return ""
}
