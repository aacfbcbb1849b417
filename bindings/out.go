package bindings

import (
	"errors"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/counter"
	lua "github.com/yuin/gopher-lua"
)

func outModule() *engine.Module {
	fields := p("fields", "table", "names and values, kept in order. `text` is the record's text form, or false for none, and is left out of the other formats")
	emit := func(kind string) func(call) results {
		return func(c call) results {
			if e, isError := engine.As[*engine.Error](c.Arg(1)); isError {
				c.Report(e)
			} else {
				c.Emit(kind, c.Options(1).LTable)
			}
			return nil
		}
	}
	labels := p("labels?", "table", "label names and values")
	return &engine.Module{
		Name: "out", Summary: "Reports records, which reach the user in whichever format they chose.", Types: []*engine.Type{engine.ErrorType},
		Funcs: []engine.Func{{
			Name: "finding", Summary: "Reports something that is wrong. The exit status becomes 1.", Params: params{fields},
			Example: `out.finding { kind = "too-warm", message = "check the fans", celsius = 71 }`, Run: emit(record.Finding),
		}, {
			Name: "unchecked", Summary: "Reports something that could not be checked. Without findings, the exit status becomes 3. Its text goes to standard error.",
			Params:  params{p("fields", "table|Error", "as for a finding, or an error")},
			Example: `out.unchecked { kind = "no-sensor", message = "the temperature cannot be read" }`, Run: emit(record.Unchecked),
		}, {
			Name: "summary", Summary: "Adds fields to the `summary` record that ends every run.", Params: params{fields},
			Example: `out.summary { ports = 12, text = "12 ports checked" }`, Run: emit(record.Summary),
		}, {
			Name: "record", Summary: "Reports a record of the script's own type. It leaves the exit status alone.",
			Params:  params{p("type", "string", ""), fields},
			Example: `out.record("rack", { name = "A1", hosts = 16 })`,
			Run: func(c call) results {
				c.Emit(c.Text(1), c.Options(2).LTable)
				return nil
			},
		}, samplesFunc, {
			Name: "text", Summary: "Writes a line, such as a heading, that only the text format has.", Params: params{p("line", "string", "")},
			Example: `out.text("Ports with errors:")`,
			Run: func(c call) results {
				c.Print(c.Text(1))
				return nil
			},
		}, {
			Name: "view", Summary: "Supplies the text form of every record of one type, also of those that ibtally reports by itself.",
			Params:  params{p("type", "string", ""), p("view", "function", "gets the record's fields, and gives its text, or nil for none")},
			Example: "out.view(\"rack\", function(rack) return rack.name .. \" is full\" end)\nout.record(\"rack\", { name = \"A1\" })",
			Run: func(c call) results {
				c.SetView(c.Text(1), c.Arg(2))
				return nil
			},
		}, {
			Name: "warn", Summary: "Writes a diagnostic to standard error.", Params: params{p("message", "string", "")}, Example: `out.warn("using the default limits")`,
			Run: func(c call) results {
				c.Warn(c.Text(1))
				return nil
			},
		}, {
			Name: "reject", Summary: "Stops with status 2 because the user's input is wrong. It shows the message and no traceback.",
			Params: params{p("message", "string", "the cause, and what to do next")}, Example: "if #arg > 0 then out.reject(\"this script takes no arguments\") end",
			Run: func(c call) results {
				c.Reject(errors.New(c.Text(1)))
				return nil
			},
		}, {
			Name: "progress", Summary: "Shows a status line on a terminal, until the next output.", Params: params{p("status", "string", "")},
			Example: `out.progress("waiting for the second reading")`,
			Run: func(c call) results {
				c.Progress(c.Text(1))
				return nil
			},
		}, {
			Name: "flush", Summary: "Makes all output so far reach its reader, and puts an `--output` file in place.", Example: `out.flush()`,
			Run: func(c call) results {
				c.Publish()
				return nil
			},
		}, {
			Name: "redirect", Summary: "Sends the output to a file, as `--output` does. Call it before reporting anything.",
			Params: params{p("file", "string", "")}, Trusted: true, Example: "out.redirect(\"racks.txt\")\nout.text(\"A1\")",
			Run: func(c call) results {
				c.Redirect(c.Text(1))
				return nil
			},
		}, {
			Name: "metric", Summary: "Reports one Prometheus series under a name of your choice. A name that ends in `_total` is a counter.",
			Params:  params{p("name", "string", ""), p("value", "number", ""), labels, p("help?", "string", "the metric's description")},
			Example: `out.metric("site_racks", 12, { room = "east" })`,
			Run: func(c call) results {
				c.EmitSeries(c.Options(3), engine.Series{Name: c.Text(1), Value: c.Number(2), Help: c.Text(4)})
				return nil
			},
		}, {
			Name: "metrics", Summary: "Reports a sample's counters as series. Counters of 4-byte words become bytes; absent, saturated and reset ones are left out.",
			Params:  params{p("names", "table", "the metric's name for each counter"), p("sample", "Sample", ""), labels},
			Example: `out.metrics({ PortXmitData = "site_sent_bytes_total" }, pma.read("gpu001"), { host = "gpu001" })`, Run: emitMetrics,
		}},
	}
}

func emitMetrics(c call) results {
	names, sample := c.Options(1), self[*sampleObject](c.Arg(2))
	series := make([]engine.Series, 0, len(sample.Values))
	for key, name := names.Next(lua.LNil); key != lua.LNil; key, name = names.Next(key) {
		if i := indexOf(c, sample.Layout, key.String()); sample.State(i) == counter.OK {
			info, value := catalogue()[key.String()], sample.Float(i)
			if info.Unit == counter.Words {
				value *= 4
			}
			series = append(series, engine.Series{Name: name.String(), Help: info.Meaning, Value: value})
		}
	}
	c.EmitSeries(c.Options(3), series...)
	return nil
}
