// Package out declares the Lua module that reports records.
package out

import (
	"cmp"
	"errors"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	lua "github.com/yuin/gopher-lua"
)

const fieldsSummary = "names and values, kept in order. " +
	"`text` is the record's text form, or false for none, and is left out of the other formats"

var (
	fieldsParam = engine.P("fields", "table", fieldsSummary)
	labelsParam = engine.P("labels?", "table", "label names and values")
	typeParam   = engine.P("type", "string", "")
)

var findingParam = engine.Param{Name: "fields", Type: "table", Summary: fieldsSummary, Usual: bind.Params{
	engine.P("kind", "string", ""),
	engine.P("severity?", "string", "").Of(engine.SeverityEnum),
}}

// Module declares out.
func Module() *engine.Module {
	return &engine.Module{
		Name:    "out",
		Summary: "Reports records, which reach the user in whichever format they chose.",
		Types:   []*engine.Type{engine.ErrorType, countersType},
		Funcs: []engine.Func{{
			Name:    "finding",
			Summary: "Reports something that is wrong. The exit status becomes 1, unless the site has acknowledged it.",
			Params:  bind.Params{findingParam},
			Example: `out.finding { kind = "too-warm", message = "check the fans", celsius = 71 } -- status 1`,
			Run:     procedure(func(c engine.Call) { c.Emit(record.Finding, c.Options(1).LTable) }),
		}, {
			Name: "unchecked",
			Summary: "Reports something that could not be checked. Without findings, the exit status becomes 3, " +
				"unless the site has acknowledged its `port`, `node` or `link`, or all its `places`. Its text goes to standard error.",
			Params:  bind.Params{engine.P("fields", "table|Error", "as for a finding, or an error")},
			Example: `out.unchecked { kind = "no-sensor", message = "the temperature cannot be read" } -- status 3`,
			Run:     emit(record.Unchecked),
		}, {
			Name:    "summary",
			Summary: "Adds fields to the `summary` record that ends every run.",
			Params:  bind.Params{fieldsParam},
			Example: `out.summary { ports = 12, text = "12 ports checked" }`,
			Run:     emit(record.Summary),
		}, {
			Name: "record",
			Summary: "Reports a record of the script's own type. It leaves the exit status alone. " +
				"Given a sweep, it reports one with `port` and `counters` for each port that was read.",
			Params: bind.Params{
				typeParam,
				engine.P("fields", "table|Sweep", fieldsSummary),
				engine.P("text?", "table", "the text form of a sweep's records", sweepForm...),
			},
			Example: `out.record("rack", { name = "A1", hosts = 16 })
out.record("traffic", pma.sweep({ fabric.locate("leaf01").node }, { counters = "traffic" }),
  { heading = "{node}", line = "  port {port}:{counters}", counter = " {name}={scaled}" })`,
			Run: emitOwn,
		}, {
			Name: "table",
			Summary: "Reports a list of records, whose text form is one table. On a terminal it shortens long text, and names " +
				"the columns that do not fit. What is not known is `?`. A field named `type` becomes `row_type` beside the record's own.",
			Params: bind.Params{
				engine.P("rows", "table|Sweep", "records, ports or nodes. The list's own field `columns` may name its columns, "+
					"and `integers` those in which a string of digits is a number"),
				engine.P("options?", "table", "",
					engine.P("columns?", "string[]", "the fields to report, in order; by default all, as first seen"),
					engine.P("type?", "string", "the records' type; row by default"),
					engine.P("text?", "boolean", "false leaves them out of the text format")),
			},
			Example: `out.table { { rack = "A1", hosts = 16 }, { rack = "A2", hosts = 9 } }`,
			Run:     procedure(emitTable),
		}, {
			Name:    "counters",
			Summary: "Makes a table of numbers a field like a sample: a column for each in CSV, and a series for each for Prometheus.",
			Params:  bind.Params{engine.P("numbers", "table", "by name")},
			Results: bind.Params{engine.P("counters", "Counters", "")},
			Example: `out.record("rack", { name = "A1", counters = out.counters { fans = 4, doors = 2 } })`,
			Run:     wrapCounters,
		}, {
			Name:    "labels",
			Summary: "Chooses the fields of a type of record that become labels for Prometheus. Use it if the records have text that changes, which would make a new series in each round.",
			Params:  bind.Params{typeParam, engine.P("fields", "string[]", "")},
			Example: `out.labels("rack", { "name" })`,
			Run:     procedure(func(c engine.Call) { c.DeclareLabels(c.Text(1), engine.Strings(c.Arg(2))) }),
		}, {
			Name: "columns",
			Summary: "Makes the CSV output one plain table of one type of record, for a spreadsheet. " +
				"It has no other record, and what is unchecked goes to standard error. Call it before reporting anything.",
			Params:  bind.Params{typeParam, engine.P("fields", "string[]", "the first columns, even if no record has them")},
			Results: bind.Params{engine.P("is_csv", "boolean", "the output is such a table")},
			Example: `out.columns("rack", { "name", "hosts" })`,
			Run: func(c engine.Call) bind.Results {
				return engine.Return(lua.LBool(c.DeclarePlain(c.Text(1), engine.Strings(c.Arg(2)))))
			},
		}, {
			Name:    "log",
			Summary: "Declares that a type of record tells of a moment. `serve` then writes its text to the log, and makes no series of it.",
			Params:  bind.Params{typeParam},
			Example: `out.log("event")`,
			Run:     procedure(func(c engine.Call) { c.DeclareLogged(c.Text(1)) }),
		}, {
			Name:    "text",
			Summary: "Writes a line, such as a heading, that only the text format has.",
			Params:  bind.Params{engine.P("line", "string", "")},
			Example: `out.text("Ports with errors:")`,
			Run:     procedure(func(c engine.Call) { c.Print(c.Text(1)) }),
		}, {
			Name:    "view",
			Summary: "Supplies the text form of every record of one type, also of those that ibtally reports by itself.",
			Params: bind.Params{
				typeParam,
				engine.P("view", "function", "gets the record's fields, and gives its text, or nil for none"),
			},
			Example: `out.view("rack", function(rack) return rack.name .. " is full" end)
out.record("rack", { name = "A1" })`,
			Run: procedure(func(c engine.Call) { c.SetView(c.Text(1), c.Arg(2)) }),
		}, {
			Name:    "watch",
			Summary: "Calls a function with every record of one type, in any format, also with those that ibtally reports by itself.",
			Params:  bind.Params{typeParam, engine.P("watcher", "function", "gets the record's fields")},
			Example: `out.watch("unchecked", function(record) print("noted: " .. record.kind) end)`,
			Run:     procedure(func(c engine.Call) { c.Watch(c.Text(1), c.Arg(2)) }),
		}, {
			Name:    "warn",
			Summary: "Writes a diagnostic to standard error.",
			Params: bind.Params{
				engine.P("message", "string", ""),
				engine.P("prefix?", "string", "what starts the line, instead of the program's name and a colon"),
			},
			Example: `out.warn("using the default limits")`,
			Run:     procedure(warn),
		}, {
			Name:    "reject",
			Summary: "Stops with status 2 because the user's input is wrong. It shows the message and no traceback.",
			Params:  bind.Params{engine.P("message", "string", "the cause, and what to do next")},
			Example: `if #arg > 0 then out.reject("this script takes no arguments") end`,
			Run:     procedure(func(c engine.Call) { c.Reject(errors.New(c.Text(1))) }),
		}, {
			Name:    "progress",
			Summary: "Shows a status line on a terminal, until the next output.",
			Params:  bind.Params{engine.P("status", "string", "")},
			Example: `out.progress("waiting for the second reading")`,
			Run:     procedure(func(c engine.Call) { c.Progress(c.Text(1)) }),
		}, {
			Name:    "flush",
			Summary: "Makes all output so far reach its reader, and puts an `--output` file in place.",
			Results: bind.Params{engine.P("written", "boolean", "false if the output is optional, and went to standard error instead")},
			Example: `out.flush()`,
			Run:     flush,
		}, {
			Name:    "redirect",
			Summary: "Sends the output to a file, as `--output` does. Call it before reporting anything.",
			Params:  bind.Params{engine.P("file", "string", "")},
			Trusted: true,
			Example: "out.redirect(\"racks.txt\")\nout.text(\"A1\")",
			Run:     procedure(func(c engine.Call) { c.Redirect(c.Text(1)) }),
		}, {
			Name: "discard",
			Summary: "Leaves the file of `--output` or `redirect` as it was, when there is nothing fit to replace it. " +
				"What was meant for it is dropped, and further output goes to standard output.",
			Results: bind.Params{engine.P("discarded", "boolean", "false if the output goes to no file")},
			Trusted: true,
			Example: "out.redirect(\"racks.txt\")\nprint(out.discard())",
			Run:     func(c engine.Call) bind.Results { return engine.Return(lua.LBool(c.Discard())) },
		}, {
			Name:    "metric",
			Summary: "Reports one Prometheus series under a name of your choice. A name that ends in `_total` is a counter.",
			Params: bind.Params{
				engine.P("name", "string", ""),
				engine.P("value", "number", ""),
				labelsParam,
				engine.P("help?", "string", "the metric's description"),
			},
			Example: `out.metric("site_racks", 12, { room = "east" })`,
			Run:     procedure(emitMetric),
		}, {
			Name: "metrics",
			Summary: "Reports a sample's counters as series. Counters of 4-byte words become bytes; " +
				"those that are absent or in doubt are left out.",
			Params: bind.Params{
				engine.P("names", "table", "the metric's name for each counter"),
				engine.P("sample", "Sample|Sweep", "the series of a sweep get each port's `guid` and `port` as labels"),
				labelsParam,
			},
			Example: `out.metrics({ PortXmitData = "site_sent_bytes_total" }, pma.read("gpu001"), { host = "gpu001" })`,
			Run:     procedure(emitMetrics),
		}, {
			Name: "reuse",
			Summary: "Runs a function that reports metrics which seldom change. Under `serve` it repeats those of an earlier " +
				"round instead, if that had the same name and version, and left nothing unchecked.",
			Params:  bind.Params{engine.P("name", "string", ""), engine.P("version", "string", ""), engine.P("work", "function", "")},
			Example: `out.reuse("racks", os.date("%F"), function() out.metric("site_racks", 12) end)`,
			Run:     procedure(func(c engine.Call) { c.ReuseSeries(c.Text(1), c.Text(2), c.Arg(3)) }),
		}},
	}
}

// procedure makes a function that has no results.
func procedure(run func(engine.Call)) func(engine.Call) bind.Results {
	return func(c engine.Call) bind.Results {
		run(c)
		return nil
	}
}

func warn(c engine.Call) {
	if c.Arg(2) == lua.LNil {
		c.Warn(c.Text(1))
	} else {
		c.WarnAs(c.Text(2), c.Text(1))
	}
}

func flush(c engine.Call) bind.Results {
	c.Publish()
	return engine.Return(lua.LBool(!c.OutputDiverted()))
}

func emit(recordType string) func(engine.Call) bind.Results {
	return procedure(func(c engine.Call) {
		if failure, isError := engine.As[*engine.Error](c.Arg(1)); isError {
			c.Report(failure)
		} else {
			c.Emit(recordType, c.Options(1).LTable)
		}
	})
}

func emitOwn(c engine.Call) bind.Results {
	if fields, isTable := c.Arg(2).(*lua.LTable); isTable {
		c.Emit(c.Text(1), fields)
	} else {
		emitSweep(c)
	}
	return nil
}

func emitTable(c engine.Call) {
	lists, options := []*lua.LTable{c.Options(1).LTable}, c.Options(2)
	if holder, isTabular := engine.As[engine.Tabular](c.Arg(1)); isTabular {
		lists = holder.Tables(c)
	}
	withText := options.Get("text") != lua.LFalse
	for _, list := range lists {
		c.EmitRows(cmp.Or(options.Text("type"), "row"), c.Rows(list, engine.Strings(options.Get("columns"))), withText)
	}
}

func emitMetric(c engine.Call) {
	c.EmitSeries(c.Options(3), engine.Series{Name: c.Text(1), Value: c.Number(2), Help: c.Text(4)})
}
