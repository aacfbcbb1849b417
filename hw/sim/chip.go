package sim

import (
	"fmt"
	"slices"

	"github.com/ibtally/ibtally/hw/fabric"
)

// chip is a model of NVIDIA's.
type chip struct {
	id          uint32 // what its configuration space says
	localPorts  int
	cages       int // if no port is split
	moduleLanes int
	firmware    [3]uint32
	psid        string
}

var (
	quantum   = &chip{0x24d, 80, 40, 4, [3]uint32{27, 2012, 1010}, "MT_0000000063"}
	quantum2  = &chip{0x257, 128, 32, 8, [3]uint32{31, 2012, 1068}, "MT_0000000579"}
	quantum3  = &chip{0x25b, 148, 72, 8, [3]uint32{}, ""}
	connectX6 = &chip{0x20f, 1, 1, 4, [3]uint32{20, 39, 1002}, "MT_0000000223"}
	connectX7 = &chip{0x218, 1, 1, 4, [3]uint32{28, 40, 1000}, "MT_0000000838"}
)

func (s *Sim) chipOf(n *fabric.Node) *chip {
	model := s.PHY(n)
	if model.chip != nil {
		return model.chip
	}
	isNew := slices.ContainsFunc(n.Ports, func(p *fabric.Port) bool {
		if p == nil {
			return false
		}
		_, speed := p.Best(fabric.Supported)
		return speed >= fabric.NDR
	})
	switch {
	case n.DeviceID == fabric.Quantum3:
		model.chip = quantum3
	case n.Type == fabric.Switch && isNew:
		model.chip = quantum2
	case n.Type == fabric.Switch:
		model.chip = quantum
	case isNew:
		model.chip = connectX7
	default:
		model.chip = connectX6
	}
	return model.chip
}

// portsInCage gives how many ports share each module of a node.
func (s *Sim) portsInCage(n *fabric.Node) int {
	c := s.chipOf(n)
	whole := c.moduleLanes / phyLanes
	if n.Type == fabric.Switch && n.NumPorts() > c.cages*whole+1 {
		return 2 * whole
	}
	return whole
}

// cageOf gives a port's module, and the lanes of it that are the port's.
func (s *Sim) cageOf(p *fabric.Port) (cage, firstLane, lanes int) {
	sharing := s.portsInCage(p.Node)
	lanes = s.chipOf(p.Node).moduleLanes / sharing
	return int(p.Number-1) / sharing, int(p.Number-1) % sharing * lanes, lanes
}

// portAtLocal gives the port that a chip's own number stands for, or nil. A switch numbers them in another order than
// InfiniBand does, and leaves gaps for ports that are not split.
func (s *Sim) portAtLocal(at *fabric.Port, local, plane int) *fabric.Port {
	n := at.Node
	if n.Type != fabric.Switch {
		planes := at.Planes()
		switch {
		case local != 1 || plane > len(planes):
			return nil
		case plane > 0:
			return planes[plane-1]
		}
		return at
	}

	step := 1
	if 2*n.NumPorts() <= s.chipOf(n).localPorts {
		step = 2
	}
	number := n.NumPorts() - (local-1)/step
	if local < 1 || (local-1)%step != 0 || number < 1 {
		return nil
	}
	return n.Ports[number]
}

// Module is what sits in a cage.
type Module struct {
	Serial  string
	Copper  bool
	Celsius float64
	Fastest fabric.Speed // 0 for as fast as its port
}

// Module gives a port's module, to read or change.
func (s *Sim) Module(p *fabric.Port) *Module {
	model := s.PHY(p.Node)
	cage, _, _ := s.cageOf(p)
	if model.cages[cage] == nil {
		if model.cages == nil {
			model.cages = map[int]*Module{}
		}
		first := p.Node.Entry()
		serial := fmt.Sprintf("SIM%05X%03d", p.Node.GUID>>8&0xfffff, cage+1)
		model.cages[cage] = &Module{Serial: serial, Celsius: 47 + 21*scatter(first, 128+cage)}
	}
	return model.cages[cage]
}

// isCopper spares most ports the making of a module.
func (s *Sim) isCopper(p *fabric.Port) bool { return s.PHY(p.Node).cages != nil && s.Module(p).Copper }

// ChangeModule edits a port's module, and can put it back.
func (s *Sim) ChangeModule(p *fabric.Port, edit func(*Module)) Change {
	return func() func() {
		module := s.Module(p)
		before := *module
		edit(module)
		s.staleRates = true
		return func() { *module, s.staleRates = before, true }
	}
}

// cageMates lists the ports of p's module, with p among them.
func (s *Sim) cageMates(p *fabric.Port) (mates []*fabric.Port) {
	cage, _, _ := s.cageOf(p)
	sharing := s.portsInCage(p.Node)
	for number := cage*sharing + 1; number <= min((cage+1)*sharing, p.Node.NumPorts()); number++ {
		if mate := p.Node.Ports[number]; mate != nil {
			mates = append(mates, mate)
		}
	}
	return mates
}

func (s *Sim) isEmpty(p *fabric.Port) bool {
	return !slices.ContainsFunc(s.cageMates(p), func(mate *fabric.Port) bool { return s.phy(mate).hadCable })
}
