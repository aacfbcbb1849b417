package snapshot

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
)

// line is any line of the file. The fields marked "for people" are not read back.
type line struct {
	Type string    `json:"type"`
	Time time.Time `json:"time,omitzero"`

	Format  string `json:"format,omitempty"`
	Version int    `json:"version,omitempty"`
	Source  string `json:"source,omitempty"`
	Origin  *place `json:"origin,omitempty"`
	Lines   int    `json:"lines,omitempty"`

	Simulated bool `json:"simulated,omitempty"`

	Name        string `json:"name,omitempty"`      // for people
	NodeGUID    guid   `json:"node_guid,omitempty"` // for people
	NodeType    string `json:"node_type,omitempty"` // for people
	Description block  `json:"description,omitzero"`
	NodeInfo    block  `json:"node_info,omitzero"`
	SwitchInfo  block  `json:"switch_info,omitzero"`
	Incomplete  bool   `json:"incomplete,omitempty"`

	Port         *uint8            `json:"port,omitempty"`
	PortGUID     guid              `json:"port_guid,omitempty"`
	LID          uint16            `json:"lid,omitempty"`   // for people
	State        string            `json:"state,omitempty"` // for people
	Rate         string            `json:"rate,omitempty"`  // for people
	Peer         *place            `json:"peer,omitempty"`
	PortInfo     block             `json:"port_info,omitzero"`
	FDR10        fabric.FDR10      `json:"fdr10,omitzero"`
	Capabilities attr.Capabilities `json:"capabilities,omitempty"`
	Counters     values            `json:"counters,omitzero"`
	Error        *Failure          `json:"error,omitempty"`

	// The rest is not in version 1.
	Forwarding []byte              `json:"forwarding,omitempty"`
	CageLabel  string              `json:"cage_label,omitempty"`
	PCI        string              `json:"pci_address,omitempty"`
	Uncounted  bool                `json:"uncounted,omitempty"`
	Layout     int                 `json:"layout,omitempty"` // counts from 1
	Tables     map[string]values   `json:"tables,omitempty"`
	Widths     map[string]widths   `json:"widths,omitempty"`
	States     map[string]string   `json:"states,omitempty"`
	Missed     map[string]*Failure `json:"missed,omitempty"`

	Fields []field `json:"fields,omitempty"`

	Of   string `json:"of,omitempty"` // the sort of a row's owner
	Set  string `json:"set,omitempty"`
	Part string `json:"part,omitempty"`

	Kind    string `json:"kind,omitempty"`
	Message string `json:"message,omitempty"`
	Node    *int   `json:"node,omitempty"`

	sample *counter.Sample // in a line that is being written, this stands for Counters and Tables
}

// values holds a table's cells by name. Numbers are strings, because many JSON tools round large ones.
type values map[string]string

// widths is a counter whose two forms disagree.
type widths struct {
	Wide   uint64 `json:"wide,string"`
	Narrow uint64 `json:"narrow,string"`
}

// field is a counter.Field in a layout line.
type field struct {
	Name       string  `json:"name"`
	Set        string  `json:"set,omitempty"`
	Bits       uint8   `json:"bits,omitempty"`
	NarrowBits uint8   `json:"narrow_bits,omitempty"`
	Hex        uint8   `json:"hex,omitempty"`
	Gauge      bool    `json:"gauge,omitempty"`
	Text       bool    `json:"text,omitempty"`
	Signed     bool    `json:"signed,omitempty"`
	Real       bool    `json:"real,omitempty"`
	Scale      float64 `json:"scale,omitempty"`
	Unit       string  `json:"unit,omitempty"`
	Declared   bool    `json:"declared,omitempty"`
}

func storedField(f counter.Field) field {
	return field{Name: f.Name, Set: f.Set, Bits: f.Bits, NarrowBits: f.NarrowBits, Hex: f.Hex,
		Gauge: f.Setting, Text: f.Text, Signed: f.Signed, Real: f.Real, Scale: f.Scale, Unit: f.Unit, Declared: f.Declared}
}

func (f field) loaded() counter.Field {
	return counter.Field{Name: f.Name, Set: f.Set, Bits: f.Bits, NarrowBits: f.NarrowBits, Hex: f.Hex,
		Setting: f.Gauge || f.Text, Text: f.Text, Signed: f.Signed, Real: f.Real, Scale: f.Scale, Unit: f.Unit, Declared: f.Declared}
}

// inCounters reports whether a set's values lie in "counters", as in version 1. Every other set has a table of its own.
func inCounters(set string) bool { return set == "errors" || set == "traffic" || set == "fec" }

// guid is a 64-bit value as a string.
type guid uint64

func (g guid) MarshalText() ([]byte, error) {
	return hex.AppendEncode([]byte("0x"), binary.BigEndian.AppendUint64(nil, uint64(g))), nil
}

func (g *guid) UnmarshalText(text []byte) error {
	n, err := strconv.ParseUint(string(text), 0, 64)
	*g = guid(n)
	return err
}

// block is a 64-byte attribute in hexadecimal.
type block [64]byte

func (b block) MarshalText() ([]byte, error) {
	return hex.AppendEncode(nil, bytes.TrimRight(b[:], "\x00")), nil
}

func (b *block) UnmarshalText(text []byte) error {
	if len(text) > 2*len(b) {
		return fmt.Errorf("an attribute is longer than %d bytes", len(b))
	}
	_, err := hex.Decode(b[:], text)
	return err
}

// place names a port by its node's index in the file, since GUIDs can repeat.
type place struct {
	Node int   `json:"node"`
	Port uint8 `json:"port"`
}

// simulated reads a header. Version 1 has only the source's name to go by.
func (l *line) simulated() bool {
	if l.Version > 1 {
		return l.Simulated
	}
	return l.Source == "demo" || l.Source == "ibsim" || strings.HasSuffix(l.Source, ".lua")
}
