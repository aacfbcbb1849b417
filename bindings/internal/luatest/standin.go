package luatest

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/web"
	"github.com/ibtally/ibtally/engine"
	lua "github.com/yuin/gopher-lua"
)

// standIn answers in place of one program, or of the URLs with one start.
type standIn struct {
	program, url string
	reply        lua.LValue // nil, a table, or a function that gives one
	calls        *lua.LTable
}

// outside is what one test has said about the world outside.
type outside struct {
	optedOut bool // of isolation
	standIns []standIn
	// fault fails the test, even if the script caught the error or the test expected it to stop.
	fault string
}

func (b binding) standInFuncs() []engine.Func {
	const replies = "what it answers, or a function that gets the call and returns that"
	return []engine.Func{{
		Name: "command",
		Summary: "Stands in for a program until the test ends, in `process`, `os.execute` and `io.popen`. " +
			"A shell's line goes by its first word, and none of it is run.",
		Params: bind.Params{
			engine.P("program", "string", "its name, without a folder"),
			engine.P("reply?", "table|function", replies,
				engine.P("status?", "integer", "its exit status; 0 by default"), engine.P("output?", "string", "its standard output")),
		},
		Results: bind.Params{engine.P("calls", "table[]",
			"grows with each call, which has `command` (the list of words), `line` (the same with spaces) and `input`")},
		Example: `test.case("it asks Slurm", function()
  local calls = test.command("sinfo", { output = "gpu001\n" })
  process.run({ "sinfo", "-h" }, { capture = true })
  test.equal(calls[1].line, "sinfo -h")
end)`,
		Run: func(c engine.Call) bind.Results { return b.addStandIn(c, standIn{program: filepath.Base(c.Text(1))}) },
	}, {
		Name:    "endpoint",
		Summary: "Stands in for an HTTP server until the test ends.",
		Params: bind.Params{
			engine.P("url", "string", "it answers every URL that starts so"),
			engine.P("reply?", "table|function", replies,
				engine.P("status?", "integer", "200 by default; 0 stands for no answer"), engine.P("body?", "string", "")),
		},
		Results: bind.Params{engine.P("calls", "table[]", "grows with each request, which has `method`, `url`, `headers` and `body`")},
		Example: `test.case("it posts", function()
  local calls = test.endpoint("https://chat.example/")
  http.request { url = "https://chat.example/hook", json = { text = "hello" } }
  test.equal(json.decode(calls[1].body).text, "hello")
end)`,
		Run: func(c engine.Call) bind.Results { return b.addStandIn(c, standIn{url: c.Text(1)}) },
	}}
}

func (b binding) addStandIn(c engine.Call, added standIn) bind.Results {
	if b.Sim() == nil {
		c.Raise("a stand-in belongs inside test.case")
	}
	if c.Text(1) == "" {
		c.Raise("say what it stands in for")
	}
	added.reply, added.calls = c.Arg(2), c.L.NewTable()
	b.file.outside.standIns = append(b.file.outside.standIns, added)
	return engine.Return(added.calls)
}

func (s standIn) fits(errand engine.Errand) bool {
	if errand.Command != nil {
		return s.program == filepath.Base(errand.Command[0])
	}
	return s.url != "" && strings.HasPrefix(errand.URL, s.url)
}

func describeErrand(errand engine.Errand) (what, remedy string) {
	if errand.Command != nil {
		program := filepath.Base(errand.Command[0])
		return "the command " + program, fmt.Sprintf("test.command(%q)", program)
	}
	server := web.Server(errand.URL)
	return "the server " + server, fmt.Sprintf("test.endpoint(%q)", server+"/")
}

func callOf(c engine.Call, errand engine.Errand) *lua.LTable {
	if errand.Command != nil {
		return bind.Table(c,
			bind.Named("command", engine.List(c, errand.Command, bind.String)),
			bind.Named("line", bind.String(strings.Join(errand.Command, " "))))
	}
	headers := c.L.NewTable()
	for _, name := range slices.Sorted(maps.Keys(errand.Headers)) {
		headers.RawSetString(name, bind.String(errand.Headers[name]))
	}
	return bind.Table(c,
		bind.Named("method", bind.String(errand.Method)), bind.Named("url", bind.String(errand.URL)), bind.Named("headers", headers))
}

func (f *File) answer(c engine.Call, s standIn, errand engine.Errand) engine.Answer {
	inputField, outputField, usualStatus := "input", "output", 0.0
	if errand.Command == nil {
		inputField, outputField, usualStatus = "body", "body", 200
	}
	call := callOf(c, errand)
	s.calls.Append(call)

	return func(input string) (int, string) {
		call.RawSetString(inputField, bind.String(input))
		reply := f.replyTo(c, s.reply, call)
		return int(reply.Number("status", usualStatus)), reply.Text(outputField)
	}
}

func (f *File) replyTo(c engine.Call, reply lua.LValue, call *lua.LTable) engine.Table {
	if reply.Type() == lua.LTFunction {
		results, err := c.Protect(reply, call)
		if err != nil {
			f.outside.fault = c.Explain(err)
		}
		reply = append(results, lua.LNil)[0]
	}
	table, isTable := reply.(*lua.LTable)
	if !isTable && reply != lua.LNil {
		f.outside.fault = "a stand-in's function must return a table, such as { status = 1 }"
	}
	return engine.Table{LTable: table}
}
