package snapshot

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"io"

	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/reading"
)

type writer struct {
	to      *bufio.Writer
	encoder *json.Encoder // into text
	text    *bytes.Buffer
	err     error
	lines   int
	entries map[*fabric.Port]*reading.Entry
	nodes   map[*fabric.Node]int // the index of each node that is written
	shapes  map[*counter.Layout]*shape
}

// Write writes gzipped JSON lines: a header, each node followed by its ports, the rows, the problems, and an end line.
// If sweptOnly is set, it leaves out the nodes that the sweep did not touch.
func (s *Snapshot) Write(to io.Writer, sweptOnly bool) error {
	zip, _ := gzip.NewWriterLevel(to, gzip.BestSpeed) // the level is valid
	text := new(bytes.Buffer)
	w := &writer{
		to:      bufio.NewWriterSize(zip, 1<<16),
		text:    text,
		encoder: json.NewEncoder(text),
		entries: make(map[*fabric.Port]*reading.Entry, len(s.Sweep.Entries)),
		nodes:   map[*fabric.Node]int{},
		shapes:  map[*counter.Layout]*shape{},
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
	w.write(&line{Type: "header", Format: formatName, Version: version, Time: s.Time.UTC(), Source: s.Source,
		Simulated: s.Simulated, Origin: origin})
	for _, n := range nodes {
		w.node(n, s.Tables.of(n))
	}
	w.rows(s.Sweep, nodes)
	for _, problem := range s.Fabric.Problems {
		w.problem(problem, sweptOnly)
	}
	w.write(&line{Type: "end", Lines: w.lines + 1})
	if err := cmp.Or(w.err, w.to.Flush()); err != nil {
		return err
	}
	return zip.Close()
}

func (w *writer) write(l *line) {
	w.lines++
	w.text.Reset()
	if w.err = cmp.Or(w.err, w.encoder.Encode(l)); w.err != nil {
		return
	}
	if l.sample != nil {
		const ending = "}\n"
		w.text.Truncate(w.text.Len() - len(ending))
		w.text.Write(w.shapes[l.sample.Layout].appendValues(w.text.AvailableBuffer(), l.sample, l.Port != nil))
		w.text.WriteString(ending)
	}
	_, w.err = w.to.Write(w.text.Bytes())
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
	l := line{Type: "node", Name: n.Name, NodeGUID: guid(n.GUID), NodeType: n.Type.String()}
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
func (w *writer) port(l *line, p *fabric.Port) {
	*l = line{Type: "port", Name: p.Node.Name, NodeGUID: guid(p.Node.GUID), Port: &p.Number, PortGUID: guid(p.GUID),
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

func (w *writer) addEntry(l *line, e *reading.Entry) {
	w.addSample(l, &e.Sample)
	l.Capabilities = e.Caps
	for _, miss := range e.Missed {
		put(&l.Missed, miss.Set, failureOf(miss.Err))
	}
}

// addSample adds the states and widths of a sample, and leaves its values to write.
func (w *writer) addSample(l *line, sample *counter.Sample) {
	l.Time, l.Layout, l.sample = sample.Time.UTC(), w.layout(sample.Layout), sample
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
	}
}

// put adds to a map that most lines never need.
func put[M ~map[string]V, V string | widths | *Failure](m *M, key string, value V) {
	if *m == nil {
		*m = M{}
	}
	(*m)[key] = value
}

// layout gives a layout's number, and writes it out before its first use.
func (w *writer) layout(layout *counter.Layout) int {
	if w.shapes[layout] == nil {
		w.shapes[layout] = newShape(len(w.shapes)+1, layout)
		l := line{Type: "layout", Layout: w.shapes[layout].number}
		for _, f := range layout.Fields {
			l.Fields = append(l.Fields, storedField(f))
		}
		w.write(&l)
	}
	return w.shapes[layout].number
}

func (w *writer) problem(problem fabric.Problem, sweptOnly bool) {
	l := line{Type: "problem", Kind: problem.Kind, Message: problem.Message}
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
