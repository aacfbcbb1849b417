package fabric

import (
	"fmt"
	"strconv"
	"strings"
)

const (
	quantum2      = 54002
	quantum2Ports = 64 // two in each cage, and twice as many if they are split
)

// Cage gives what the front panel calls a port, such as 1/17/2: the chip, the cage and the port in it. It gives "" for
// a port that goes by its number.
func (p *Port) Cage() string {
	n := p.Node
	if p.CageLabel != "" || n.Type != Switch || n.DeviceID != quantum2 || n.NumPorts() < quantum2Ports {
		return p.CageLabel
	}
	place, half := int(p.Number)-1, ""
	if n.NumPorts() >= 2*quantum2Ports {
		place, half = place>>1, fmt.Sprint("/", place%2+1)
	}
	if p.Number == 0 || place >= quantum2Ports {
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

// PortAt gives the port of n that an address names by its number or its cage. The label's chip may be left out.
func (n *Node) PortAt(a Address) (*Port, error) {
	if a.Cage == "" {
		return n.Port(a.Port)
	}
	example := ""
	for _, label := range []string{a.Cage, "1/" + a.Cage} {
		for _, p := range n.Ports {
			if p != nil && p.Cage() == label {
				return p, nil
			}
			if p != nil && p.Cage() != "" {
				example = p.Cage()
			}
		}
	}
	if example == "" {
		return nil, fmt.Errorf("cage %s of %v is %w: it has no cage labels, so give the port's number", a.Cage, n, ErrNotFound)
	}
	return nil, fmt.Errorf("cage %s of %v is %w: its labels end at %s", a.Cage, n, ErrNotFound, example)
}
