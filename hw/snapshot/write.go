package snapshot

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"strconv"

	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/reading"
)

type writtenLine = line[orderedValues]

// orderedValues writes "counters" in the layout's order, which a map would lose.
type orderedValues struct{ sample *counter.Sample }

func (v orderedValues) MarshalJSON() ([]byte, error) {
	b := append(make([]byte, 0, 1024), '{')
	for i := range v.sample.Layout.Fields {
		f := &v.sample.Layout.Fields[i]
		if !inCounters(f.Set) || !v.sample.Held(i) {
			continue
		}
		if len(b) > 1 {
			b = append(b, ',')
		}
		// The encoder checks the result, and a standard counter's name is a plain word.
		b = append(b, '"')
		b = append(b, f.Name...)
		b = append(b, `":"`...)
		b = strconv.AppendUint(b, v.sample.Values[i], 10)
		b = append(b, '"')
	}
	return append(b, '}'), nil
}

type writer struct {
	encoder *json.Encoder
	err     error
	lines   int
	entries map[*fabric.Port]*reading.Entry
	nodes   map[*fabric.Node]int // the index of each node that is written
	layouts map[*counter.Layout]int
}

// Write writes gzipped JSON lines: a header, each node followed by its ports, the rows, the problems, and an end line.
// If sweptOnly is set, it leaves out the nodes that the sweep did not touch.
func (s *Snapshot) Write(to io.Writer, sweptOnly bool) error {
	zip, _ := gzip.NewWriterLevel(to, gzip.BestSpeed) // the level is valid
	w := &writer{
		encoder: json.NewEncoder(zip),
		entries: make(map[*fabric.Port]*reading.Entry, len(s.Sweep.Entries)),
		nodes:   map[*fabric.Node]int{},
		layouts: map[*counter.Layout]int{},
	}
	touched := map[*fabric.Node]bool{}
	for i := range s.Sweep.Entries {
		e := &s.Sweep.Entries[i]
		w.entries[e.Port] = e
		touched[e.Port.Node] = true
	}
	var nodes []*fabric.Node
	for _, n := range s.Fabric.Nodes {
		if n.Entry() != nil && (touched[n] || !sweptOnly) {
			w.nodes[n] = len(nodes)
			nodes = append(nodes, n)
		}
	}

	origin := w.place(s.Fabric.Origin)
	w.write(&writtenLine{Type: "header", Format: formatName, Version: version, Time: s.Time.UTC(), Source: s.Source,
		Simulated: s.Simulated, Origin: origin})
	for _, n := range nodes {
		w.node(n, s.Tables.of(n))
	}
	w.rows(s.Sweep, nodes)
	for _, problem := range s.Fabric.Problems {
		w.problem(problem, sweptOnly)
	}
	w.write(&writtenLine{Type: "end", Lines: w.lines + 1})
	if w.err != nil {
		return w.err
	}
	return zip.Close()
}

func (w *writer) write(l *writtenLine) {
	w.lines++
	if w.err == nil {
		w.err = w.encoder.Encode(l)
	}
}

// place gives nil for a port that is not in the file.
func (w *writer) place(p *fabric.Port) *place {
	if p == nil {
		return nil
	}
	index, written := w.nodes[p.Node]
	if !written {
		return nil
	}
	return &place{index, p.Number}
}

func (w *writer) node(n *fabric.Node, table []byte) {
	l := writtenLine{Type: "node", Name: n.Name, NodeGUID: guid(n.GUID), NodeType: n.Type.String()}
	l.SwitchInfo, l.Incomplete, l.Forwarding = n.SwitchInfo, n.Incomplete, table
	copy(l.Description[:], n.Description)
	n.Entry().PutNodeInfo(l.NodeInfo[:])
	w.write(&l)
	for _, p := range n.Ports {
		if p != nil {
			w.port(&l, p)
		}
	}
}

// port uses l again, since a line is large.
func (w *writer) port(l *writtenLine, p *fabric.Port) {
	*l = writtenLine{Type: "port", Name: p.Node.Name, NodeGUID: guid(p.Node.GUID), Port: &p.Number, PortGUID: guid(p.GUID),
		LID: p.LID(), Peer: w.place(p.Peer), PortInfo: p.Info, FDR10: p.FDR10, CageLabel: p.CageLabel, PCI: p.PCI, Uncounted: p.Uncounted}
	if p.Known {
		l.State = fabric.StateName(p.State())
	}
	if p.Lanes() != 0 {
		l.Rate = p.WidthName() + " " + p.SpeedName()
	}
	switch e := w.entries[p]; {
	case e == nil:
	case e.Err != nil:
		l.Error = failureOf(e.Err)
	default:
		w.addEntry(l, e)
	}
	w.write(l)
}

func failureOf(err error) *Failure { return &Failure{reading.KindOf(err), err.Error()} }

func (w *writer) addEntry(l *writtenLine, e *reading.Entry) {
	w.addSample(l, &e.Sample)
	l.Capabilities, l.Counters = e.Caps, orderedValues{&e.Sample}
	for _, miss := range e.Missed {
		put(&l.Missed, miss.Set, failureOf(miss.Err))
	}
}

// addSample adds all but the values that lie in "counters".
func (w *writer) addSample(l *writtenLine, sample *counter.Sample) {
	l.Time, l.Layout = sample.Time.UTC(), w.layout(sample.Layout)
	for i := range sample.Layout.Fields {
		f := &sample.Layout.Fields[i]
		if f.Bits == 0 {
			continue
		}
		if !sample.Held(i) {
			put(&l.States, f.Name, sample.State(i).String())
			continue
		}
		if wide, narrow, apart := sample.Widths(i); apart {
			put(&l.Widths, f.Name, widths{wide, narrow})
		}
		if !inCounters(f.Set) {
			table := l.Tables[f.Set]
			put(&table, f.Name, cellText(sample, i))
			put(&l.Tables, f.Set, table)
		}
	}
}

func cellText(sample *counter.Sample, i int) string {
	if sample.Layout.Fields[i].Text {
		return sample.Text(i)
	}
	if sample.Layout.Fields[i].Real {
		return strconv.FormatFloat(sample.Float(i), 'g', -1, 64)
	}
	return strconv.FormatUint(sample.Values[i], 10)
}

// put adds to a map that most lines never need.
func put[M ~map[string]V, V string | widths | values | *Failure](m *M, key string, value V) {
	if *m == nil {
		*m = M{}
	}
	(*m)[key] = value
}

// layout gives a layout's number, and writes it out before its first use.
func (w *writer) layout(layout *counter.Layout) int {
	if w.layouts[layout] == 0 {
		w.layouts[layout] = len(w.layouts) + 1
		l := writtenLine{Type: "layout", Layout: w.layouts[layout]}
		for _, f := range layout.Fields {
			l.Fields = append(l.Fields, storedField(f))
		}
		w.write(&l)
	}
	return w.layouts[layout]
}

func (w *writer) problem(problem fabric.Problem, sweptOnly bool) {
	l := writtenLine{Type: "problem", Kind: problem.Kind, Message: problem.Message}
	index, written := w.nodes[problem.Node]
	if written {
		l.Node = &index
	}
	if written && problem.Port != nil {
		l.Port = &problem.Port.Number
	}
	// A part of a fabric has only the problems of its own ports.
	if !sweptOnly || w.entries[problem.Port] != nil {
		w.write(&l)
	}
}
