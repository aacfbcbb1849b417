package rdma

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/rdma/nldev"
	"github.com/mdlayher/netlink"
)

// parser reads replies. It keeps its first error, so that callers check once.
type parser struct {
	time   time.Time
	layout *counter.Layout // the latest, which thousands of counter sets then share
	err    error
}

// attributes are the members of one message or nest.
type attributes []netlink.Attribute

func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf("the kernel's netlink reply is malformed (%w): try --sysfs /sys", fmt.Errorf(format, args...))
	}
}

func (p *parser) split(data []byte) attributes {
	list, err := netlink.UnmarshalAttributes(data)
	if err != nil {
		p.fail("%w", err)
	}
	for i := range list {
		list[i].Type &^= netlink.Nested | netlink.NetByteOrder
	}
	return list
}

func (a attributes) find(kind uint16) ([]byte, bool) {
	for _, one := range a {
		if one.Type == kind {
			return one.Data, true
		}
	}
	return nil, false
}

func (a attributes) has(kind uint16) bool {
	_, found := a.find(kind)
	return found
}

func (a attributes) text(kind uint16) string {
	data, _ := a.find(kind)
	text, _, _ := strings.Cut(string(data), "\x00")
	return text
}

// number reads an attribute that must be there, so that a missing one never passes for 0.
func (p *parser) number(a attributes, kind uint16, size int) uint64 {
	data, _ := a.find(kind)
	switch {
	case len(data) != size:
		p.fail("attribute %d has %d bytes instead of %d", kind, len(data), size)
		return 0
	case size == 1:
		return uint64(data[0])
	case size == 4:
		return uint64(binary.NativeEndian.Uint32(data))
	}
	return binary.NativeEndian.Uint64(data)
}

func (p *parser) u32(a attributes, kind uint16) uint32 { return uint32(p.number(a, kind, 4)) }

func (p *parser) optional(a attributes, kind uint16, size int) uint32 {
	if !a.has(kind) {
		return 0
	}
	return uint32(p.number(a, kind, size))
}

// name reads a one-byte code, or gives "" without one.
func (p *parser) name(a attributes, kind uint16, names []string) string {
	if !a.has(kind) {
		return ""
	} else if code := p.number(a, kind, 1); code < uint64(len(names)) {
		return names[code]
	} else if code == 0xff && kind == nldev.QPType {
		return "DRIVER"
	}
	return "UNKNOWN"
}

// entries gives the rows of a table, passing over padding.
func (p *parser) entries(a attributes, table, entry uint16) (rows []attributes) {
	data, _ := a.find(table)
	for _, row := range p.split(data) {
		if row.Type == entry {
			rows = append(rows, p.split(row.Data))
		}
	}
	return rows
}

func (p *parser) sample(a attributes) *counter.Sample {
	rows := p.entries(a, nldev.Hardware, nldev.HardwareEntry)
	fields, values := make([]counter.Field, len(rows)), make([]uint64, len(rows))
	for i, row := range rows {
		fields[i], values[i] = counter.Field{Name: row.text(nldev.HardwareName), Bits: 64}, p.number(row, nldev.HardwareValue, 8)
		if fields[i].Name == "" {
			p.fail("a counter has no name")
		}
	}
	if p.layout == nil || !slices.Equal(p.layout.Fields, fields) {
		p.layout = counter.NewLayout(fields)
	}
	return &counter.Sample{Layout: p.layout, Time: p.time, Values: values}
}

func (p *parser) owner(a attributes) Owner {
	if a.has(nldev.KernelName) {
		return Owner{Command: a.text(nldev.KernelName), Kernel: true}
	}
	return Owner{PID: p.optional(a, nldev.PID, 4)}
}
