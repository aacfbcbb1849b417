package nvidia_test

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/ibtally/ibtally/hw/mad"
)

// page is a register and one of its pages, as the first two columns of testdata/fields.tsv name them. That file has
// the positions that mstflint's register descriptions give, so no test here depends on the simulator's encoder.
type page string

const (
	generalInfo page = "GeneralInfo 0x0017\t-"
	bitErrors   page = "PPCNT 0x5008\t0x16"
	retries     page = "PPCNT 0x5008\t0x22"
	histogram   page = "PPCNT 0x5008\t0x23"
	operation   page = "PDDR 0x5031\t0x00"
	linkStatus  page = "PDDR 0x5031\t0x01"
	module      page = "PDDR 0x5031\t0x03"
	linkDown    page = "PDDR 0x5031\t0x06"
	bins        page = "PPHCR 0x503e\t-"
	portMap     page = "PLIB 0x500a\t-"
	labels      page = "PLLP 0x504a\t-"
	laneMap     page = "PMLP 0x5002\t-"
	chipHeat    page = "MTMP 0x900a\t-"
)

// fields is what a page holds, by NVIDIA's names: an int, which may be negative, or a string. The rest is zero.
type fields map[string]any

// position is where a field lies, in bits from the top of the page's first byte.
type position struct{ offset, width int }

// firmware replaces the simulator's answers in NVIDIA's class by those that a test gives.
type firmware struct {
	t         *testing.T
	positions map[string]position // by page and name
	pages     map[page]fields
	refusals  map[page]mad.Status
}

func newFirmware(t *testing.T) *firmware {
	table, err := os.ReadFile("testdata/fields.tsv")
	if err != nil {
		t.Fatal(err)
	}
	f := &firmware{t: t, positions: map[string]position{}, pages: map[page]fields{}, refusals: map[page]mad.Status{}}
	_, rows, _ := strings.Cut(string(table), "\n")
	for row := range strings.Lines(rows) {
		columns := strings.Split(row, "\t")
		f.positions[strings.Join(columns[:3], "\t")] = position{f.number(columns[3]), f.number(columns[4])}
	}
	return f
}

func (f *firmware) number(text string) int {
	number, err := strconv.Atoi(text)
	if err != nil {
		f.t.Fatal(err)
	}
	return number
}

// pageOf says which page a reply holds, and gives that page's bytes. It gives "" for any other reply.
func pageOf(m *mad.Message) (page, []byte) {
	if m.Class() != mad.ClassNVIDIA {
		return "", nil
	}
	if m.Attribute() == 0x0017 {
		return generalInfo, m[32:]
	}
	data := m[36:]
	switch m.Modifier() {
	case 0x5008:
		return page(fmt.Sprintf("PPCNT 0x5008\t0x%02x", data[3]&0x3f)), data
	case 0x5031:
		return page(fmt.Sprintf("PDDR 0x5031\t0x%02x", data[7])), data
	}
	return map[uint32]page{0x503e: bins, 0x500a: portMap, 0x504a: labels, 0x5002: laneMap, 0x900a: chipHeat}[m.Modifier()], data
}

// answer rewrites a reply, if the test has said what its page holds.
func (f *firmware) answer(m *mad.Message) {
	which, data := pageOf(m)
	if status, isRefused := f.refusals[which]; isRefused {
		m.Answer(status)
	} else if content, isGiven := f.pages[which]; isGiven {
		m.Answer(0)
		f.encode(data, which, content)
	}
}

func (f *firmware) encode(data []byte, which page, content fields) {
	clear(data)
	for name, value := range content {
		at, isKnown := f.positions[string(which)+"\t"+name]
		if !isKnown {
			f.t.Fatalf("%s has no field %s", which, name)
		}
		switch value := value.(type) {
		case string:
			copy(data[at.offset/8:], value)
		case int:
			putBits(data, at, value)
		default:
			f.t.Fatalf("%s is given as a %T", name, value)
		}
	}
}

func putBits(data []byte, at position, value int) {
	for place := range at.width {
		bit := at.offset + at.width - 1 - place
		data[bit/8] |= byte(value>>place&1) << (7 - bit%8)
	}
}
