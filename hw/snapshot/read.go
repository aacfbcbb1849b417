package snapshot

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/ibtally/ibtally/engine/charset"
	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/reading"
	"github.com/ibtally/ibtally/hw/sitefile"
)

// Limits, far above real use: a full subnet has about 300,000 ports of 1 KiB each.
const (
	maxUnpacked = 1 << 30
	maxLine     = 1 << 20
	maxPorts    = 1 << 20
	maxCells    = 1 << 26 // in all samples, and in all layouts a sixty-fourth of that
)

type reader struct {
	Snapshot
	origin  *place
	peers   map[*fabric.Port]place
	layouts []*counter.Layout
	cells   int
	ended   bool
}

// scanLines reads the lines of a snapshot, compressed or not.
func scanLines(from io.Reader) (*bufio.Scanner, error) {
	buffered := bufio.NewReader(from)
	from = buffered
	if magic, _ := buffered.Peek(2); bytes.Equal(magic, gzipMagic) {
		zip, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, err
		}
		from = zip
	}
	lines := bufio.NewScanner(charset.NewReader(io.LimitReader(from, maxUnpacked)))
	lines.Buffer(make([]byte, 64<<10), maxLine)
	return lines, nil
}

func readHeader(file string, lines *bufio.Scanner) (header line, err error) {
	lines.Scan()
	text := lines.Bytes()

	// A later version may have changed any other field.
	var lasting struct {
		Format  string
		Version int
	}
	if json.Unmarshal(text, &lasting) == nil && lasting.Format == formatName && lasting.Version > version {
		const tooNew = "the snapshot has format version %d, and this ibtally reads up to %d: upgrade ibtally"
		return header, sitefile.Errorf(file, 0, tooNew, lasting.Version, version)
	}
	if json.Unmarshal(text, &header) != nil || header.Format != formatName || header.Version < 1 {
		return header, sitefile.Errorf(file, 0, "not a snapshot, or damaged at its start: write one with `ibtally snapshot FILE`")
	}
	return header, nil
}

// Parse reads a whole snapshot, or nothing. Its errors are *sitefile.Error.
func Parse(file string, data []byte) (*Snapshot, error) {
	damaged := func(number int, cause error) error {
		return sitefile.Errorf(file, number, "the snapshot is damaged (%v): use another one", cause)
	}
	lines, err := scanLines(bytes.NewReader(data))
	if err != nil {
		return nil, damaged(0, err)
	}
	header, err := readHeader(file, lines)
	if err != nil {
		return nil, err
	}
	r := &reader{origin: header.Origin, peers: map[*fabric.Port]place{}}
	r.Snapshot = Snapshot{Time: header.Time, Source: header.Source, Version: header.Version, Simulated: header.simulated(),
		Fabric: &fabric.Fabric{Saved: true}, Sweep: &reading.Sweep{File: "snapshot"}}

	l := &line{Counters: values{}}
	for number := 2; lines.Scan(); number++ {
		blank := len(bytes.TrimSpace(lines.Bytes())) == 0
		if r.ended && blank && number < 2*maxPorts {
			continue
		}
		if err := r.take(l, lines.Bytes(), number); err != nil {
			return nil, damaged(number, err)
		}
	}
	if err := lines.Err(); err != nil {
		return nil, damaged(0, err)
	}
	if err := r.finish(); err != nil {
		return nil, damaged(0, err)
	}
	return &r.Snapshot, nil
}

var lineTypes = []string{"header", "node", "port", "layout", "row", "problem", "end"}

// isLaterTable reports whether a line is of a type that a later release has added, whatever its fields hold.
func (r *reader) isLaterTable(text []byte) bool {
	var l struct{ Type string }
	return r.Version > 1 && json.Unmarshal(text, &l) == nil && l.Type != "" && !slices.Contains(lineTypes, l.Type)
}

// take reads one line. It uses l and its map again, which spares most allocations.
func (r *reader) take(l *line, text []byte, number int) error {
	f := r.Fabric
	if r.ended {
		return errors.New("it goes on after its end line")
	}
	if len(f.Nodes) > fabric.MaxNodes || f.PortCount() > maxPorts {
		return fmt.Errorf("it has more than the limit of %d nodes or %d ports", fabric.MaxNodes, maxPorts)
	}
	if r.cells > maxCells {
		return fmt.Errorf("it has more than the limit of %d values", maxCells)
	}
	clear(l.Counters)
	*l = line{Counters: l.Counters}
	err := json.Unmarshal(text, l)
	switch {
	case err != nil:
	case l.Type == "node":
		return r.takeNode(l)
	case l.Type == "port":
		return r.takePort(l)
	case l.Type == "layout":
		return r.takeLayout(l)
	case l.Type == "row" && r.Version > 1:
		return r.takeRow(l)
	case l.Type == "problem":
		return r.takeProblem(l)
	case l.Type == "end" && l.Lines != number:
		return fmt.Errorf("it should have %d lines", l.Lines)
	case l.Type == "end":
		r.ended = true
		return nil
	default:
		err = errors.New("a line of no known type")
	}
	if r.isLaterTable(text) {
		return nil
	}
	return err
}

var firstPortGUID = attr.NodeInfo.Field("PortGuid")

func (r *reader) takeNode(l *line) error {
	n := r.Fabric.AddFromInfo(l.NodeInfo[:])
	if n.Type < fabric.CA || n.Type > fabric.Router || n.NumPorts() > 254 {
		return errors.New("a node of no known type")
	}
	n.SwitchInfo, n.Incomplete, n.Forwarding = l.SwitchInfo, l.Incomplete, l.Forwarding
	n.Describe(string(l.Description[:]))
	if n.Type == fabric.Switch {
		r.Fabric.AddSwitchPorts(n, firstPortGUID.Get(n.Info[:]))
	}
	return nil
}

var noPeer = place{Node: -1}

func (r *reader) takePort(l *line) error {
	nodes := r.Fabric.Nodes
	if l.Port == nil || len(nodes) == 0 || int(*l.Port) > nodes[len(nodes)-1].NumPorts() {
		return errors.New("a port that the node above it does not have")
	}
	p := r.Fabric.AddPort(nodes[len(nodes)-1], *l.Port, uint64(l.PortGUID))
	if _, twice := r.peers[p]; twice {
		return errors.New("a port appears twice")
	}
	r.peers[p] = noPeer
	if l.Peer != nil {
		r.peers[p] = *l.Peer
	}
	p.SetInfo(l.PortInfo[:])
	p.Known = l.State != ""
	p.FDR10, p.CageLabel, p.PCI, p.Uncounted = l.FDR10, l.CageLabel, l.PCI, l.Uncounted

	entry := reading.Entry{Port: p}
	switch {
	case l.Error != nil:
		entry.Err = l.Error
	case l.Time.IsZero():
		return nil
	default:
		if err := r.takeSample(&entry, l); err != nil {
			return err
		}
	}
	r.Sweep.Entries = append(r.Sweep.Entries, entry)
	return nil
}

func (r *reader) takeSample(e *reading.Entry, l *line) (err error) {
	if r.Version == 1 {
		e.Sample, err = version1Sample(l)
	} else {
		e.Sample, err = r.sample(l)
	}
	e.Sample.Time, e.Caps = l.Time, l.Capabilities
	r.cells += len(e.Sample.Values)
	for _, set := range slices.Sorted(maps.Keys(l.Missed)) {
		if failure := l.Missed[set]; failure != nil {
			e.Missed = append(e.Missed, reading.Miss{Set: set, Err: failure})
		}
	}
	return err
}

func (r *reader) takeLayout(l *line) error {
	if l.Layout != len(r.layouts)+1 {
		return errors.New("a layout is missing")
	}
	fields := make([]counter.Field, len(l.Fields))
	for i, f := range l.Fields {
		if f.Bits > 64 || f.NarrowBits != 0 && f.NarrowBits >= f.Bits {
			return fmt.Errorf("the field %q has an impossible width", f.Name)
		}
		fields[i] = f.loaded()
	}
	r.layouts = append(r.layouts, counter.NewLayout(fields))
	r.cells += 64 * (len(fields) + 1)
	return nil
}

func (r *reader) sample(l *line) (sample counter.Sample, err error) {
	if l.Layout < 1 || l.Layout > len(r.layouts) {
		return sample, errors.New("a line's layout is missing")
	}
	sample.Layout = r.layouts[l.Layout-1]
	sample.Values = make([]uint64, len(sample.Layout.Fields))
	for i := range sample.Values {
		if sample.Layout.Fields[i].Bits != 0 && !readCell(&sample, i, l) {
			return sample, fmt.Errorf("%s is missing or out of range", sample.Layout.Fields[i].Name)
		}
	}
	return sample, nil
}

// readCell reports whether the line has a value or a state that fits field i.
func readCell(sample *counter.Sample, i int, l *line) bool {
	f := &sample.Layout.Fields[i]
	if name, marked := l.States[f.Name]; marked {
		// A state that a later release has added still means that there is no value.
		state, known := counter.ParseState(name)
		if !known || state == counter.OK || state == counter.Saturated {
			state = counter.Failed
		}
		sample.Mark(i, state)
		return true
	}
	table := l.Counters
	if !inCounters(f.Set) {
		table = l.Tables[f.Set]
	}
	text, found := table[f.Name]
	if f.Text {
		sample.SetText(i, text)
		return found
	}
	if f.Real {
		value, err := strconv.ParseFloat(text, 64)
		sample.Values[i] = math.Float64bits(value)
		return err == nil && !math.IsNaN(value) && !math.IsInf(value, 0)
	}
	value, err := strconv.ParseUint(text, 10, int(f.Bits))
	sample.Values[i] = value
	if forms, apart := l.Widths[f.Name]; apart {
		sample.SetWidths(i, forms.Wide, forms.Narrow)
		return err == nil && sample.Values[i] == value && forms.Narrow>>f.NarrowBits == 0
	}
	return err == nil
}

func (r *reader) takeProblem(l *line) error {
	problem := fabric.Problem{Kind: l.Kind, Message: l.Message}
	if l.Node != nil && (*l.Node < 0 || *l.Node >= len(r.Fabric.Nodes)) {
		return errors.New("a problem at a node that the file lacks")
	}
	if l.Node != nil {
		problem.Node = r.Fabric.Nodes[*l.Node]
	}
	if l.Node != nil && l.Port != nil {
		problem.Port = r.port(place{*l.Node, *l.Port})
	}
	r.Fabric.Problems = append(r.Fabric.Problems, problem)
	r.cells += 64
	return nil
}

func (r *reader) port(at place) *fabric.Port {
	nodes := r.Fabric.Nodes
	if at.Node < 0 || at.Node >= len(nodes) || int(at.Port) >= len(nodes[at.Node].Ports) {
		return nil
	}
	return nodes[at.Node].Ports[at.Port]
}

func (r *reader) finish() error {
	if !r.ended {
		return fmt.Errorf("it is cut short, or unpacks to more than the limit of %d MiB", maxUnpacked>>20)
	}
	if len(r.Fabric.Nodes) == 0 {
		return errors.New("it has no nodes")
	}
	for _, n := range r.Fabric.Nodes {
		if n.Entry() == nil {
			return fmt.Errorf("%v has no port", n)
		}
	}
	for p, at := range r.peers {
		if at.Node < 0 {
			continue
		}
		p.Peer = r.port(at)
		if p.Peer == nil || p.Peer == p || r.port(r.peers[p.Peer]) != p {
			return fmt.Errorf("the cable of %v has no other end", p)
		}
	}
	if r.Sweep.HasRowTwice() {
		return errors.New("a row appears twice")
	}
	if r.origin != nil {
		r.Fabric.Origin = r.port(*r.origin)
	}
	r.Fabric.FindSharedLIDs()
	return nil
}
