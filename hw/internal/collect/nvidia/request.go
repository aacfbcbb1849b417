// Package nvidia reads NVIDIA's registers of the physical layer and of a switch's hardware in-band, with Gets of class 0x0A.
//
// A Get of a register can clear counters, so this file is the only one that builds such a request. It knows only the
// pages below and the list in registers.go, and writes only the fields that say which port, page or sensor is meant.
package nvidia

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/ibtally/ibtally/hw/mad"
)

const (
	attributeGeneralInfo = 0x0017
	attributeRegister    = 0x0051

	// Where things start in a MAD.
	keyAt         = 24
	generalInfoAt = 32
	registerAt    = 36

	statusNoRegister mad.Status = 0x14
)

// page is a register, or one page or group of it.
type page struct {
	name     string
	register uint16
	selector field // no bits if the register has one page
	number   uint64
	plane    field
	unit     field // set to 1, for microwatts
	ofNode   bool
	// isAnnounced marks a page that every node with registers has, so that to refuse it is a failure.
	isAnnounced bool
}

var (
	localPort     = field{8, 8}
	localPortHigh = field{18, 2}
)

func ppcnt(group uint64) *page {
	return &page{name: fmt.Sprintf("PPCNT group 0x%x", group), register: 0x5008, selector: field{26, 6}, number: group, plane: field{52, 4}}
}

func pddr(number uint64, unit field) *page {
	name := fmt.Sprint("PDDR page ", number)
	return &page{name: name, register: 0x5031, selector: field{56, 8}, number: number, plane: field{20, 4}, unit: unit}
}

func announced(p *page) *page {
	p.isAnnounced = true
	return p
}

// Everything that can be asked for. PDDR's page 9 is left out, since reading its latched flags may consume them.
var (
	errorsPage    = announced(ppcnt(0x16))
	retriesPage   = ppcnt(0x22)
	histogramPage = ppcnt(0x23)
	operationPage = announced(pddr(0, field{}))
	statusPage    = pddr(1, field{})
	modulePage    = announced(pddr(3, field{33, 2}))
	linkDownPage  = pddr(6, field{})
	binsPage      = &page{name: "PPHCR", register: 0x503e, plane: field{24, 4}}
	portMapPage   = &page{name: "PLIB", register: 0x500a}
	laneMapPage   = &page{name: "PMLP", register: 0x5002, plane: field{20, 4}}
	chipHeatPage  = &page{name: "MTMP", register: 0x900a, ofNode: true}
)

// place is a port as its chip numbers it.
type place struct {
	local uint16
	plane uint8 // from 1 on a multi-plane adapter
}

// agent is where requests go.
type agent struct {
	address mad.Address
	key     uint64
}

func (a agent) get(r *mad.Request, attribute uint16, modifier uint32) {
	r.General(a.address, mad.ClassNVIDIA, mad.Get, attribute, modifier)
	binary.BigEndian.PutUint64(r.Message[keyAt:], a.key)
}

func (a agent) askGeneralInfo(r *mad.Request) { a.get(r, attributeGeneralInfo, 0) }

// askPage asks for the first block of a register, which holds every field that is used here.
func (a agent) askPage(r *mad.Request, p *page, at place) {
	a.get(r, attributeRegister, uint32(p.register))
	if p.ofNode {
		return
	}
	data := r.Message[registerAt:]
	localPort.put(data, uint64(at.local))
	localPortHigh.put(data, uint64(at.local>>8))
	p.plane.put(data, uint64(at.plane))
	p.selector.put(data, p.number)
	p.unit.put(data, 1)
}

// askRegister asks for one of the listed hardware registers, each of which fits the first block.
func (a agent) askRegister(r *mad.Request, register *Register, index int) {
	a.get(r, attributeRegister, uint32(register.id))
	register.find(register.Index).put(r.Message[registerAt:], uint64(index))
}

// garbled is a reply that cannot be what was asked for.
type garbled string

func (g garbled) Error() string { return string(g) }

func (garbled) Kind() string { return "impossible" }

// check tests that a register's bytes can be the page that was asked for.
func (p *page) check(data []byte, at place) error {
	const headerBytes = 8
	body := data[headerBytes:]
	if bytes.Count(body, []byte{0xff}) == len(body) {
		return garbled("its reply is all ones")
	}
	if p.ofNode {
		return nil
	}
	// Nothing promises that the index comes back, but one that does must be ours.
	port, number := localPort.get(data), p.selector.get(data)
	if port != 0 && port != uint64(uint8(at.local)) || number != 0 && number != p.number {
		return garbled("its reply is about another port or page")
	}
	return nil
}

// lacks reports whether an error is a device saying that it does not have something.
func lacks(err error) bool { return mad.Unsupported(err) || errors.Is(err, statusNoRegister) }
