package luatest

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/json"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	lua "github.com/yuin/gopher-lua"
)

// outcome is what a script under test has produced.
type outcome struct {
	status              int
	output, diagnostics strings.Builder
	records             [][]byte // as JSON
}

// scriptName makes a path start at the test file, and leaves a name as it is.
func (b binding) scriptName(name string) string {
	if !engine.IsPath(name) {
		return name
	}
	path := b.Beside(name)
	if filepath.IsAbs(path) {
		return path
	}
	return "./" + path
}

func (b binding) runScript(c engine.Call) bind.Results {
	simulator := b.Simulator(c)
	own := b.Successor()
	defer own.Close()
	e := *c.Engine()
	e.Modules = b.modules(own)
	if options := c.Options(3); options.Has("scripts") {
		folder, err := filepath.Abs(b.Beside(options.Text("scripts")))
		c.Check(err)
		e.SearchPath = append([]string{folder}, e.SearchPath...)
	}
	script, err := e.Find(b.scriptName(c.Text(1)))
	c.Check(err)

	ran := b.run(c, &e, script)
	simulator.Advance()
	b.file.lastOutput = ran.output.String() + ran.diagnostics.String()
	result := ran.table(c)
	result.RawSetString("sets", bind.Number(own.Source().Stats().Sets))
	return engine.Return(result)
}

// globalFlags are those of ibtally's own options that make sense in a test.
var globalFlags = []engine.Flag{
	{Names: []string{"--format"}, Choices: engine.Formats},
	{Names: []string{"--fail-on"}, Choices: engine.Severities},
}

func globalValue(args *engine.Arguments, name string) (value string) {
	for _, use := range args.Globals {
		if use.Flag.Names[0] == name {
			value = use.Text
		}
	}
	return value
}

func (b binding) run(c engine.Call, e *engine.Engine, script *engine.Script) *outcome {
	ran := &outcome{status: engine.StatusWrong}
	args, err := e.Parse(script.Header, globalFlags, engine.Strings(c.Arg(2)))
	if err != nil {
		ran.diagnostics.WriteString(err.Error())
		return ran
	}
	ended := e.Run(c.Context(), script, args, engine.Options{
		Stdin:     strings.NewReader(""),
		Stdout:    &ran.output,
		Stderr:    &ran.diagnostics,
		Format:    cmp.Or(globalValue(args, "--format"), "text"),
		FailOn:    globalValue(args, "--fail-on"),
		Isolation: isolation{b.Session, b.file, &c},
		Clock:     b.Clock(),
		Source:    b.Name(),
		Sandbox:   c.Settings().Sandbox,
		Observe:   func(r *record.Record) { ran.records = append(ran.records, record.AppendLine(nil, r)) },
	})
	c.Check(c.Context().Err())
	ran.status = ended.Status
	return ran
}

func (o *outcome) table(c engine.Call) *lua.LTable {
	records, findings, unchecked := c.L.NewTable(), c.L.NewTable(), c.L.NewTable()
	summary := lua.LNil
	for _, line := range o.records {
		decoded, err := json.Decode(c, line)
		c.Check(err)
		records.Append(decoded)
		switch decoded.(*lua.LTable).RawGetString("type").String() {
		case record.Finding:
			findings.Append(decoded)
		case record.Unchecked:
			unchecked.Append(decoded)
		case record.Summary:
			summary = decoded
		}
	}
	return bind.Table(c,
		bind.Named("status", bind.Number(o.status)),
		bind.Named("records", records),
		bind.Named("findings", findings),
		bind.Named("unchecked", unchecked),
		bind.Named("summary", summary),
		bind.Named("output", bind.String(o.output.String())),
		bind.Named("errors", bind.String(o.diagnostics.String())),
	)
}
