package mad

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ibtally/ibtally/hw/attr"
)

var (
	classNames  = map[uint8]string{ClassSMP: "SMP", ClassDirected: "SMP", ClassSA: "SA", ClassPMA: "PMA", ClassNVIDIA: "NVIDIA"}
	methodNames = map[uint8]string{Get: "Get", Set: "Set", GetTable: "GetTable", Get | Response: "GetResp", GetTable | Response: "GetTableResp"}
)

// trace describes a packet that was sent (>), received (<) or given up on (!). It shows named fields only, so no key can slip out.
func (c *Client) trace(direction string, p *Packet) {
	if c.config.Trace == nil {
		return
	}
	m := &p.Message
	var line strings.Builder
	a := attributeOf(m)
	fmt.Fprintf(&line, "%s %08x %s %s %s", direction, m.TID(), cmp.Or(classNames[m.Class()], fmt.Sprintf("class 0x%02x", m.Class())),
		cmp.Or(methodNames[m.Method()], fmt.Sprintf("method 0x%02x", m.Method())), a.Name)
	if m.Class() == ClassDirected {
		fmt.Fprintf(&line, " route=%s", m.Route())
	} else {
		fmt.Fprintf(&line, " lid=%d sl=%d", p.Address.LID, p.Address.SL)
	}
	if m.Modifier() != 0 {
		fmt.Fprintf(&line, " modifier=%d", m.Modifier())
	}
	switch {
	case direction == "!":
		line.WriteString(": no reply in time")
	case p.Err != nil:
		fmt.Fprintf(&line, ": %v", p.Err)
	case m.Status() != 0:
		fmt.Fprintf(&line, ": %v", m.Status())
	default:
		traceFields(&line, a, m.Data())
	}
	c.config.Trace(line.String())
}

func traceFields(line *strings.Builder, a *attr.Attribute, data []byte) {
	for _, f := range a.Fields {
		switch {
		case a == attr.NodeDescription && data[0] != 0:
			fmt.Fprintf(line, " %q", strings.TrimRight(string(data), "\x00"))
		case f.Bits > 64 || f.Secret() || f.Get(data) == 0:
		case f.Hex != 0:
			fmt.Fprintf(line, " %s=0x%x", f.Name, f.Get(data))
		default:
			fmt.Fprintf(line, " %s=%d", f.Name, f.Get(data))
		}
	}
}

func attributeOf(m *Message) *attr.Attribute {
	for _, a := range attr.All {
		if a.ID == m.Attribute() && (a.Class == m.Class() || a.Class == attr.ClassSMP && m.IsSMP()) {
			return a
		}
	}
	for _, kind := range attr.Records {
		if kind.ID == m.Attribute() && m.Class() == ClassSA {
			return &attr.Attribute{Name: kind.Name}
		}
	}
	return &attr.Attribute{Name: fmt.Sprintf("0x%04x", m.Attribute())}
}
