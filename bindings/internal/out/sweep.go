package out

import (
	"strconv"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/samples"
	"github.com/ibtally/ibtally/bindings/internal/subnet"
	"github.com/ibtally/ibtally/bindings/internal/sweeps"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
	lua "github.com/yuin/gopher-lua"
)

var sweepForm = bind.Params{
	engine.P("line", "string", "one for each port: text with {node}, {node_guid}, {port}, {port_guid}, {lid} and "+
		"{counters}. {short_node_guid} and {short_port_guid} have no leading zeros"),
	engine.P("counter", "string", "what {counters} holds for each counter, as in `Sample:format`"),
	engine.P("heading?", "string", "a line before each node's first port, with the same placeholders"),
	engine.P("after?", "function", "gets the port, and gives text to end its line with"),
}

const (
	defaultLine    = "{node} port {port}:{counters}"
	defaultCounter = " {name}={value}"
)

const (
	wordNode = iota
	wordNodeGUID
	wordShortNodeGUID
	wordPort
	wordPortGUID
	wordShortPortGUID
	wordLID
	wordCounters
)

var portWords = []string{
	wordNode:          "node",
	wordNodeGUID:      "node_guid",
	wordShortNodeGUID: "short_node_guid",
	wordPort:          "port",
	wordPortGUID:      "port_guid",
	wordShortPortGUID: "short_port_guid",
	wordLID:           "lid",
	wordCounters:      "counters",
}

// sweepWriter makes the record of one port at a time, in whichever form the output needs.
type sweepWriter struct {
	call                   engine.Call
	heading, line, counter bind.Template // heading may be nil
	after                  lua.LValue

	port   *subnet.Port
	sample *samples.Sample
	headed *fabric.Node // the last node that got its heading
	buffer []byte
}

func emitSweep(c engine.Call) {
	recordType, sweep, form := c.Text(1), bind.Object[*sweeps.Sweep](c.Arg(2)), c.Options(3)
	line, eachCounter := defaultLine, defaultCounter
	if form.LTable != nil {
		line, eachCounter = form.Text("line"), form.Text("counter")
	}
	w := &sweepWriter{
		call:    c,
		line:    bind.ParseTemplate(nil, line, portWords),
		counter: samples.ParseTemplate(eachCounter),
		after:   form.Get("after"),
	}
	if form.Has("heading") {
		w.heading = bind.ParseTemplate(nil, form.Text("heading"), portWords)
	}

	fields, text := w.fields, w.text
	for i := range sweep.Entries {
		if sweep.Entries[i].Err == nil {
			w.port, w.sample = sweep.Ports[i], sweep.Sample(i)
			c.EmitOwn(recordType, fields, text)
		}
	}
}

func (w *sweepWriter) fields() []record.Field {
	return append(w.port.Fields("port"), w.sample.Fields("counters")...)
}

func (w *sweepWriter) text() []byte {
	b := w.buffer[:0]
	if w.heading != nil && w.port.Node != w.headed {
		w.headed = w.port.Node
		b = append(w.fill(b, w.heading), '\n')
	}
	b = w.fill(b, w.line)
	if w.after != lua.LNil {
		b = append(b, w.ending()...)
	}
	w.buffer = b
	return b
}

// ending calls the script's `after`.
func (w *sweepWriter) ending() string {
	c := w.call
	c.L.Push(w.after)
	c.L.Push(c.Wrap(w.port))
	c.L.Call(1, 1)
	ending := c.L.Get(-1)
	c.L.Pop(1)
	if lua.LVIsFalse(ending) {
		return ""
	}
	return c.ToString(ending)
}

func (w *sweepWriter) fill(b []byte, template bind.Template) []byte {
	port := w.port.Port
	for _, part := range template {
		b = append(b, part.Text...)
		switch part.Word {
		case wordNode:
			b = append(b, port.Node.Name...)
		case wordNodeGUID:
			b = append(b, bind.GUID(port.Node.GUID)...)
		case wordShortNodeGUID:
			b = strconv.AppendUint(append(b, "0x"...), port.Node.GUID, 16)
		case wordPort:
			b = strconv.AppendUint(b, uint64(port.Number), 10)
		case wordPortGUID:
			b = append(b, bind.GUID(port.GUID)...)
		case wordShortPortGUID:
			b = strconv.AppendUint(append(b, "0x"...), port.GUID, 16)
		case wordLID:
			b = strconv.AppendUint(b, uint64(port.LID()), 10)
		case wordCounters:
			b = w.appendCounters(b)
		}
	}
	return b
}

func (w *sweepWriter) appendCounters(b []byte) []byte {
	for i := range w.sample.Values {
		if w.sample.State(i) != counter.Absent {
			b = w.sample.AppendTemplate(b, w.counter, i)
		}
	}
	return b
}
