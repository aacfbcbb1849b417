package sim

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
)

// Both ranges are above 2^53, where a float64 would damage them.
const (
	firstSwitchGUID  = 0xfc6a1c0300b00001
	firstAdapterGUID = 0xb8cef60300a00001
)

var virtualLanes = attr.PortInfo.Field("VLCap")

// AddNode adds a node with no cables. A GUID of 0 is chosen for it.
func (s *Sim) AddNode(kind fabric.NodeType, name string, ports int, guid uint64) (*fabric.Node, error) {
	count := len(s.Fabric.Nodes)
	switch {
	case ports < 1 || ports > 254:
		return nil, fmt.Errorf("a node has 1 to 254 ports, not %d", ports)
	case len(name) > 64:
		return nil, fmt.Errorf("%q is longer than the 64 bytes of a node description", name)
	case count >= mad.MaxUnicastLID || s.Fabric.PortCount() > 1<<20:
		return nil, fmt.Errorf("a subnet has at most %d LIDs, and the simulator a million ports", mad.MaxUnicastLID)
	}
	n := &fabric.Node{Type: kind, Description: name, VendorID: 0x2c9, DeviceID: 0x101b, GUID: cmp.Or(guid, firstAdapterGUID+uint64(count)<<8)}
	if kind == fabric.Switch {
		n.DeviceID, n.GUID = 0xd2f0, cmp.Or(guid, firstSwitchGUID+uint64(count)<<8)
	}
	n.SystemGUID, s.named[name] = n.GUID, n
	if s.Fabric.Add(n, ports); kind == fabric.Switch {
		s.Fabric.AddSwitchPorts(n, n.GUID)
		for _, p := range n.Ports {
			p.SetState(fabric.StateDown)
		}
		n.SetEnhancedPort0()
		n.Ports[0].SetLink(4, fabric.QDR)
		return n, s.assignLID(n.Ports[0])
	}
	return n, nil
}

func (s *Sim) assignLID(agent *fabric.Port) error {
	if s.lastLID >= mad.MaxUnicastLID {
		return fmt.Errorf("a subnet has at most %d LIDs", mad.MaxUnicastLID)
	}
	s.lastLID++
	agent.SetLID(s.lastLID, 0)
	s.rewired()
	return nil
}

// newerDevices turns a ConnectX-6 into a ConnectX-7, and a Quantum into a Quantum-2.
var newerDevices = map[uint16]uint16{0x101b: 0x1021, 0xd2f0: 0xd2f2}

// Cable joins two ports at the best rate that they will allow. A port number of 0 takes the first free port.
func (s *Sim) Cable(nodes [2]*fabric.Node, numbers [2]int, lanes int, speed fabric.Speed) error {
	var ends [2]*fabric.Port
	for i, n := range nodes {
		free := func(number int) bool { p := n.Ports[number]; return p == nil || p.Peer == nil && p != ends[0] }
		number := numbers[i]
		if number == 0 {
			for number = 1; number < len(n.Ports) && !free(number); number++ {
			}
		}
		if number < 1 || number >= len(n.Ports) || !free(number) {
			return fmt.Errorf("%v has no free port %d", n, number)
		}
		ends[i] = s.Fabric.AddPort(n, uint8(number), n.GUID+uint64(number))
		ends[i].SetLink(lanes, speed)
		if newer, has := newerDevices[n.DeviceID]; has && speed >= fabric.NDR {
			n.DeviceID = newer
		}
		virtualLanes.Put(ends[i].Info[:], 4)
		if ends[i].LID() == 0 {
			if err := s.assignLID(ends[i].Agent()); err != nil {
				return err
			}
		}
	}
	fabric.Connect(ends[0], ends[1])
	s.rewired()
	return nil
}

// Load starts from a saved topology, and does what a subnet manager would about missing and repeated LIDs.
func (s *Sim) Load(f *fabric.Fabric) error {
	if len(s.Fabric.Nodes) > 0 {
		return errors.New("the scenario already has nodes: load the topology first")
	}
	s.Fabric = f
	taken := map[uint16]bool{}
	var without []*fabric.Port
	for _, n := range f.Nodes {
		for _, agent := range n.Agents() {
			if agent.Number == 0 && agent.Lanes() == 0 {
				agent.SetRate(fabric.Active, 4, fabric.QDR) // the text does not give port 0 a rate
			}
			if lid := agent.LID(); mad.ValidLID(lid) && (!taken[lid] || agent.Planes() != nil) {
				for offset := range uint16(1) << agent.LMC() {
					taken[lid+offset] = true
				}
				s.lastLID = max(s.lastLID, lid+1<<agent.LMC()-1)
			} else {
				without = append(without, agent)
			}
		}
	}
	lid := uint16(1)
	for _, agent := range without {
		for taken[lid] {
			lid++
		}
		if !mad.ValidLID(lid) {
			return fmt.Errorf("a subnet has at most %d LIDs", mad.MaxUnicastLID)
		}
		agent.SetLID(lid, 0)
		taken[lid], s.lastLID = true, max(s.lastLID, lid)
	}
	s.rewired()
	return nil
}

// Tree describes a fat tree of two levels, or of three if it has more than one pod.
type Tree struct {
	Pods, Leaves, Spines, Hosts int // leaves and spines in each pod, hosts on each leaf
	Spare                       int // uncabled ports on each switch
	Lanes                       int
	Speed                       fabric.Speed
}

// AddTree adds hosts gpu001..., switches leaf01... and spine01..., and core01... above several pods.
// A leaf has its hosts on its first ports and its spines on the next.
func (s *Sim) AddTree(t Tree) (err error) {
	counts := map[string]int{}
	add := func(kind fabric.NodeType, format string, ports int) (n *fabric.Node) {
		if kind == fabric.Switch {
			ports += t.Spare
		}
		if counts[format]++; err == nil {
			n, err = s.AddNode(kind, fmt.Sprintf(format, counts[format]), ports, 0)
		}
		return n
	}
	cable := func(a, b *fabric.Node) {
		if err == nil {
			err = s.Cable([2]*fabric.Node{a, b}, [2]int{}, t.Lanes, t.Speed)
		}
	}
	var cores []*fabric.Node
	coresPerSpine := min(t.Pods-1, 1) * t.Leaves
	for i := 0; i < t.Spines*coresPerSpine && err == nil; i++ {
		cores = append(cores, add(fabric.Switch, "core%02d", t.Pods))
	}
	for pod := 0; pod < t.Pods && err == nil; pod++ {
		var spines []*fabric.Node
		for i := 0; i < t.Spines && err == nil; i++ {
			spines = append(spines, add(fabric.Switch, "spine%02d", t.Leaves+coresPerSpine))
		}
		for i := 0; i < t.Leaves && err == nil; i++ {
			leaf := add(fabric.Switch, "leaf%02d", t.Hosts+t.Spines)
			for j := 0; j < t.Hosts && err == nil; j++ {
				cable(leaf, add(fabric.CA, "gpu%03d mlx5_0", 1))
			}
			for _, spine := range spines {
				cable(leaf, spine)
			}
		}
		for i := 0; i < len(cores) && err == nil; i++ {
			cable(spines[i/coresPerSpine], cores[i])
		}
	}
	return err
}

// Named gives the node that was last added under a name, cabled or not, or nil.
func (s *Sim) Named(name string) *fabric.Node { return s.named[name] }

// Find is Fabric.Find, with an index for the thousands of names of a large scenario.
func (s *Sim) Find(a fabric.Address) (*fabric.Port, error) {
	if s.byName == nil {
		s.byName = map[string][]*fabric.Node{}
	}
	for _, n := range s.Fabric.Nodes[s.indexed:] {
		s.byName[n.Name] = append(s.byName[n.Name], n)
	}
	s.indexed = len(s.Fabric.Nodes)
	if nodes := s.byName[a.Name]; a.Kind == fabric.ByName && a.Port >= 0 && len(nodes) == 1 && s.byName[a.String()] == nil {
		return nodes[0].PortAt(a)
	}
	return s.Fabric.Find(a)
}
