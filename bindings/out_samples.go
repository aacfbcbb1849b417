package bindings

import (
	"strconv"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
	lua "github.com/yuin/gopher-lua"
)

var samplesFunc = engine.Func{
	Name:    "samples",
	Summary: "Reports a record with `port` and `counters` for each port that a sweep read. It is several times quicker than a loop over `out.record`.",
	Params: params{p("type", "string", "the script's own record type"), p("sweep", "Sweep", ""), p("text", "table", "the text form",
		p("line", "string", "one for each port: text with {node}, {node_guid}, {port}, {port_guid}, {lid} and {counters}. {short_node_guid} and {short_port_guid} have no leading zeros"),
		p("counter", "string", "what {counters} holds for each counter, as in `Sample:format`"),
		p("heading?", "string", "a line before each node's first port, with the same placeholders"),
		p("after?", "function", "gets the port, and gives text to end its line with"))},
	Example: `out.samples("traffic", pma.sweep(fabric.locate("leaf01").node:ports(), { counters = "traffic" }),` + "\n" +
		`  { heading = "{node}", line = "  port {port}:{counters}", counter = " {name}={scaled}" })`,
	Run: emitSamples,
}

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

var portWords = []string{wordNode: "node", wordNodeGUID: "node_guid", wordShortNodeGUID: "short_node_guid", wordPort: "port",
	wordPortGUID: "port_guid", wordShortPortGUID: "short_port_guid", wordLID: "lid", wordCounters: "counters"}

func emitSamples(c call) results {
	kind, w, form := c.Text(1), self[*sweepObject](c.Arg(2)), c.Options(3)
	heading, line := parseTemplate(nil, form.Text("heading"), portWords), parseTemplate(nil, form.Text("line"), portWords)
	eachCounter, after := parseTemplate(nil, form.Text("counter"), counterWords), form.Get("after")
	var port *portObject
	var sample *sampleObject
	var headed *fabric.Node
	var b []byte
	fields := func() []record.Field { return append(port.Fields("port"), sample.Fields("counters")...) }
	text := func() []byte {
		if b = b[:0]; port.Node != headed && form.Has("heading") {
			headed, b = port.Node, append(appendPort(b, heading, port.Port, sample, eachCounter), '\n')
		}
		if b = appendPort(b, line, port.Port, sample, eachCounter); after != lua.LNil {
			c.L.Push(after)
			c.L.Push(c.Wrap(port))
			c.L.Call(1, 1)
			if end := c.L.Get(-1); !lua.LVIsFalse(end) {
				b = append(b, c.ToString(end)...)
			}
			c.L.Pop(1)
		}
		return b
	}
	for i := range w.Entries {
		if w.Entries[i].Err == nil {
			port, sample = w.ports[i], w.sample(i)
			c.EmitOwn(kind, fields, text)
		}
	}
	return nil
}

func appendPort(b []byte, t template, port *fabric.Port, sample *sampleObject, eachCounter template) []byte {
	for _, part := range t {
		switch b = append(b, part.text...); part.word {
		case wordNode:
			b = append(b, port.Node.Name...)
		case wordNodeGUID:
			b = append(b, guid(port.Node.GUID)...)
		case wordShortNodeGUID:
			b = strconv.AppendUint(append(b, "0x"...), port.Node.GUID, 16)
		case wordPort:
			b = strconv.AppendUint(b, uint64(port.Number), 10)
		case wordPortGUID:
			b = append(b, guid(port.GUID)...)
		case wordShortPortGUID:
			b = strconv.AppendUint(append(b, "0x"...), port.GUID, 16)
		case wordLID:
			b = strconv.AppendUint(b, uint64(port.LID()), 10)
		case wordCounters:
			for i := range sample.Values {
				if sample.State(i) != counter.Absent {
					b = sample.appendTemplate(b, eachCounter, i)
				}
			}
		}
	}
	return b
}
