package fabric

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The device IDs of NVIDIA's switch chips.
const (
	quantum  = 54000
	quantum2 = 54002
	// Quantum3 has no fixed order of ports, so its labels must be read from it.
	Quantum3 = 54004
)

const (
	quantumCages  = 40 // a chip that is ready to be split has two ports for each
	quantum2Ports = 64 // two in each cage, and twice as many if they are split
)

// xdrLabel is how a Quantum-3 switch writes a cage, the port in it, and the part of that.
var xdrLabel = regexp.MustCompile(`^sw(\d+)p(\d+)(?:s(\d+))?$`)

// Cage gives what the front panel calls a port of a switch, such as 1/17/2: the chip, the cage and the port in it.
// It gives "" for a port that goes by its number, or that is not on the front panel.
func (p *Port) Cage() string {
	n := p.Node
	switch {
	case n.Type != Switch, p.Number == 0, strings.HasPrefix(p.CageLabel, "FNM"): // a management port
		return ""
	case p.CageLabel != "":
		return plainLabel(p.CageLabel)
	case n.isSplitQuantum() && p.Number <= 2*quantumCages:
		return fmt.Sprintf("%d/%d", (p.Number+1)/2, 2-p.Number%2)
	case n.DeviceID == quantum2 && n.NumPorts() >= quantum2Ports:
		return p.quantum2Cage()
	}
	return ""
}

// CageNumber gives the number of the cage alone, or 0. The ports of one cage have one module.
func (p *Port) CageNumber() int {
	parts := strings.Split(p.Cage(), "/")
	lacksChip := strings.HasPrefix(p.CageLabel, "sw") || p.CageLabel == "" && p.Node.isSplitQuantum()
	if !lacksChip && len(parts) > 1 {
		parts = parts[1:]
	}
	number, _ := strconv.Atoi(parts[0]) // 0 for a label that is no number
	return number
}

func plainLabel(label string) string {
	if !strings.HasPrefix(label, "sw") {
		return label
	}
	if numbers := xdrLabel.FindStringSubmatch(label); numbers != nil {
		return strings.TrimSuffix(strings.Join(numbers[1:], "/"), "/")
	}
	return label
}

func (n *Node) isSplitQuantum() bool { return n.DeviceID == quantum && n.NumPorts() >= 2*quantumCages }

func (p *Port) quantum2Cage() string {
	place, half := int(p.Number)-1, ""
	if p.Node.NumPorts() >= 2*quantum2Ports {
		place, half = place>>1, fmt.Sprint("/", place%2+1)
	}
	if place >= quantum2Ports {
		return ""
	}
	return fmt.Sprintf("1/%d/%d%s", place/2+1, place%2+1, half)
}

// cutCage takes a label such as 17/1 off the end of an address. One number alone is no label.
func cutCage(text string) (node, cage string) {
	parts := strings.Split(text, "/")
	var numbers []string
	for len(parts) > 1 {
		number, err := strconv.ParseUint(parts[len(parts)-1], 10, 16)
		if err != nil {
			break
		}
		parts, numbers = parts[:len(parts)-1], append([]string{fmt.Sprint(number)}, numbers...)
	}
	if len(numbers) < 2 || parts[0] == "" {
		return text, ""
	}
	return strings.Join(parts, "/"), strings.Join(numbers, "/")
}

// UnreadLabels is the failure to find a cage of a switch whose labels have yet to be read from it.
type UnreadLabels struct{ Node *Node }

func (u UnreadLabels) Error() string {
	return fmt.Sprintf("that cage of %v is %v: the switch has not given that label, so give the port's number", u.Node, ErrNotFound)
}

func (UnreadLabels) Unwrap() error { return ErrNotFound }

// PortAt gives the port of n that an address names by its number or its cage.
func (n *Node) PortAt(a Address) (*Port, error) {
	if a.Cage == "" {
		return n.Port(a.Port)
	}
	for _, label := range n.spellings(a.Cage) {
		if i := slices.IndexFunc(n.Ports, func(p *Port) bool { return p != nil && p.Cage() == label }); i >= 0 {
			return n.Ports[i], nil
		}
	}
	if n.DeviceID == Quantum3 {
		return nil, UnreadLabels{n}
	}
	for _, p := range slices.Backward(n.Ports) {
		if p != nil && p.Cage() != "" {
			return nil, fmt.Errorf("cage %s of %v is %w: its labels end at %s", a.Cage, n, ErrNotFound, p.Cage())
		}
	}
	return nil, fmt.Errorf("cage %s of %v is %w: it has no cage labels, so give the port's number", a.Cage, n, ErrNotFound)
}

// spellings lists the labels that a typed one may stand for, the likeliest first. The chip may be left out, and on
// some models so may a last part that is 1.
func (n *Node) spellings(typed string) []string {
	whole := strings.TrimSuffix(typed, "/1")
	switch {
	case n.DeviceID == Quantum3:
		return []string{typed, typed + "/1", whole}
	case n.isSplitQuantum():
		withoutChip := strings.TrimPrefix(typed, "1/")
		return []string{typed, "1/" + typed, "1/" + whole, whole, withoutChip, withoutChip + "/1"}
	}
	return []string{typed, "1/" + typed}
}
