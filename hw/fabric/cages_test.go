package fabric_test

import (
	"errors"
	"testing"

	"github.com/ibtally/ibtally/hw/fabric"
)

const quantum, quantum2 = 54000, 54002

func lone(kind fabric.NodeType, device uint16, ports int, labels map[int]string) *fabric.Node {
	f := new(fabric.Fabric)
	n := f.Add(&fabric.Node{Type: kind, DeviceID: device}, ports)
	f.AddSwitchPorts(n, 1)
	for number, label := range labels {
		n.Ports[number].CageLabel = label
	}
	return n
}

func TestCages(t *testing.T) {
	for name, c := range map[string]struct {
		node  *fabric.Node
		cages map[int]string
		ports map[string]int // 0 for none
	}{
		"HDR": {lone(fabric.Switch, quantum, 41, nil), map[int]string{21: ""}, map[string]int{"11/1": 0}},
		"split HDR": {lone(fabric.Switch, quantum, 81, nil),
			map[int]string{0: "", 1: "1/1", 21: "11/1", 22: "11/2", 80: "40/2", 81: ""},
			map[string]int{"11/1": 21, "11/2": 22, "1/11/2": 22, "1/2": 2, "1/40": 79, "11/3": 0, "41/1": 0}},
		"split HDR in a dump": {lone(fabric.Switch, quantum, 81, map[int]string{21: "1/11/1", 79: "1/40"}),
			map[int]string{21: "1/11/1", 79: "1/40"}, map[string]int{"11/1": 21, "40/1": 79}},
		"NDR": {lone(fabric.Switch, quantum2, 65, nil),
			map[int]string{34: "1/17/2", 65: ""}, map[string]int{"17/2": 34, "1/2": 2, "1/5": 0}},
		"XDR in a dump": {lone(fabric.Switch, fabric.Quantum3, 146, map[int]string{3: "sw7p2", 4: "sw9p1s2", 145: "FNM1"}),
			map[int]string{1: "", 3: "7/2", 4: "9/1/2", 145: ""}, map[string]int{"7/2": 3, "7/2/1": 3, "9/1/2": 4, "7/1": 0}},
		"an adapter in a dump": {lone(fabric.CA, 4129, 1, map[int]string{1: "B24D0F0P1"}), map[int]string{1: ""}, nil},
	} {
		for number, want := range c.cages {
			if got := c.node.Ports[number].Cage(); got != want {
				t.Errorf("%s: port %d is in %q, want %q", name, number, got, want)
			}
		}
		for cage, want := range c.ports {
			got, err := c.node.PortAt(fabric.Address{Cage: cage})
			if want == 0 && !errors.Is(err, fabric.ErrNotFound) || want > 0 && got != c.node.Ports[want] {
				t.Errorf("%s: cage %s gives %v and %v, want port %d", name, cage, got, err, want)
			}
		}
	}
}

func TestCageNumbers(t *testing.T) {
	for name, c := range map[string]struct {
		node    *fabric.Node
		numbers map[int]int
	}{
		"HDR":                 {lone(fabric.Switch, quantum, 41, nil), map[int]int{21: 0}},
		"split HDR":           {lone(fabric.Switch, quantum, 81, nil), map[int]int{21: 11, 22: 11, 23: 12, 81: 0}},
		"split HDR in a dump": {lone(fabric.Switch, quantum, 81, map[int]string{21: "1/11/1", 79: "1/40"}), map[int]int{21: 11, 79: 40}},
		"NDR":                 {lone(fabric.Switch, quantum2, 65, nil), map[int]int{33: 17, 34: 17, 35: 18}},
		"split NDR":           {lone(fabric.Switch, quantum2, 129, nil), map[int]int{1: 1, 4: 1, 5: 2}},
		"XDR":                 {lone(fabric.Switch, fabric.Quantum3, 146, map[int]string{3: "sw7p2", 4: "sw9p1s2"}), map[int]int{1: 0, 3: 7, 4: 9}},
	} {
		for port, want := range c.numbers {
			if got := c.node.Ports[port].CageNumber(); got != want {
				t.Errorf("%s: port %d is in cage %d, want %d", name, port, got, want)
			}
		}
	}
}
