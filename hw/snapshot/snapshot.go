// Package snapshot stores a fabric with one reading of its counters, and keeps a history of such files.
package snapshot

import (
	"bytes"
	"compress/gzip"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/pma"
)

const (
	formatName = "ibtally-snapshot"
	version    = 1
)

// Snapshot is a fabric and one sweep of it.
type Snapshot struct {
	Time   time.Time
	Source string
	Fabric *fabric.Fabric
	Sweep  *pma.Sweep
}

// Is reports whether data looks like a snapshot, compressed or not.
func Is(data []byte) bool {
	return bytes.HasPrefix(data, []byte{0x1f, 0x8b}) || bytes.Contains(data[:min(len(data), 200)], []byte(`"`+formatName+`"`))
}

// guid is a 64-bit value as a string, because many JSON tools round large numbers.
type guid uint64

func (g guid) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "0x%016x", uint64(g)), nil }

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

// line is any line of the file. The fields marked "for people" are not read back.
type line struct {
	Type string    `json:"type"`
	Time time.Time `json:"time,omitzero"`

	Format  string `json:"format,omitempty"`
	Version int    `json:"version,omitempty"`
	Source  string `json:"source,omitempty"`
	Origin  *place `json:"origin,omitempty"`
	Lines   int    `json:"lines,omitempty"`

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
	Counters     counters          `json:"counters,omitzero"`
	Error        *Failure          `json:"error,omitempty"`
}

// Failure is why a port was not read when the snapshot was taken.
type Failure struct {
	Sort    string `json:"kind"`
	Message string `json:"message"`
}

func (f *Failure) Error() string { return f.Message }

// Kind gives the sort of the original failure.
func (f *Failure) Kind() string { return f.Sort }

// counters is a sample when written, and its digits by name when read.
type counters struct {
	sample *counter.Sample
	digits map[string]string
}

func (c counters) IsZero() bool { return c.sample == nil }

func (c counters) MarshalJSON() ([]byte, error) {
	b := make([]byte, 0, 1024)
	for i, f := range c.sample.Layout.Fields {
		if c.sample.State(i) != counter.Absent {
			b = append(strconv.AppendUint(append(append(append(b, `,"`...), f.Name...), `":"`...), c.sample.Values[i], 10), '"')
		}
	}
	return append(append([]byte{'{'}, b[min(len(b), 1):]...), '}'), nil
}

// UnmarshalJSON splits the form that MarshalJSON writes, which saves a third of the time to load a snapshot.
// Any other form, as after another tool has rewritten the file, goes through the decoder.
func (c *counters) UnmarshalJSON(data []byte) error {
	if rest, plain := strings.CutPrefix(string(data), `{"`); plain && c.digits != nil && !strings.Contains(rest, `\`) {
		for {
			name, afterName, _ := strings.Cut(rest, `"`)
			afterColon, isString := strings.CutPrefix(afterName, `:"`)
			digits, afterDigits, _ := strings.Cut(afterColon, `"`)
			if !isString {
				break
			} else if c.digits[name] = digits; afterDigits == "}" {
				return nil
			} else if rest, plain = strings.CutPrefix(afterDigits, `,"`); !plain {
				break
			}
		}
	}
	return json.Unmarshal(data, &c.digits)
}

// Write writes gzipped JSON lines: a header, each node followed by its ports, and an end line.
// If sweptOnly is set, it leaves out the nodes that the sweep did not touch.
func (s *Snapshot) Write(to io.Writer, sweptOnly bool) error {
	entries, indexes := make(map[*fabric.Port]*pma.Entry, len(s.Sweep.Entries)), map[*fabric.Node]int{}
	touched := map[*fabric.Node]bool{}
	for i := range s.Sweep.Entries {
		e := &s.Sweep.Entries[i]
		entries[e.Port], touched[e.Port.Node] = e, true
	}
	var nodes []*fabric.Node
	for _, n := range s.Fabric.Nodes {
		if touched[n] || !sweptOnly {
			indexes[n], nodes = len(nodes), append(nodes, n)
		}
	}
	locate := func(p *fabric.Port) *place {
		if p != nil && (touched[p.Node] || !sweptOnly) {
			return &place{indexes[p.Node], p.Number}
		}
		return nil
	}
	zip, _ := gzip.NewWriterLevel(to, gzip.BestSpeed) // the level is valid
	encoder, count := json.NewEncoder(zip), 0
	var err error
	write := func(l *line) {
		if count++; err == nil {
			err = encoder.Encode(l)
		}
	}
	write(&line{Type: "header", Format: formatName, Version: version, Time: s.Time.UTC(), Source: s.Source, Origin: locate(s.Fabric.Origin)})
	for _, n := range nodes {
		l := line{Type: "node", Name: n.Name, NodeGUID: guid(n.GUID), NodeType: n.Type.String(), SwitchInfo: n.SwitchInfo, Incomplete: n.Incomplete}
		copy(l.Description[:], n.Description)
		if entry := n.Entry(); entry != nil {
			entry.PutNodeInfo(l.NodeInfo[:])
			write(&l)
		}
		for _, p := range n.Ports {
			if p != nil {
				l = portLine(p, entries[p], locate(p.Peer))
				write(&l)
			}
		}
	}
	if write(&line{Type: "end", Lines: count + 1}); err != nil {
		return err
	}
	return zip.Close()
}

func portLine(p *fabric.Port, e *pma.Entry, peer *place) line {
	l := line{Type: "port", Name: p.Node.Name, NodeGUID: guid(p.Node.GUID), Port: &p.Number, PortGUID: guid(p.GUID), LID: p.LID(),
		Peer: peer, PortInfo: p.Info, FDR10: p.FDR10}
	if p.Known {
		l.State = fabric.StateName(p.State())
	}
	if p.Lanes() != 0 {
		l.Rate = p.WidthName() + " " + p.SpeedName()
	}
	if e != nil && e.Err != nil {
		l.Error = &Failure{pma.KindOf(e.Err), e.Err.Error()}
	} else if e != nil {
		l.Time, l.Capabilities, l.Counters.sample = e.Sample.Time.UTC(), e.Caps, &e.Sample
	}
	return l
}
