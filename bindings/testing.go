package bindings

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ibtally/ibtally/bindings/internal/json"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/sim"
	lua "github.com/yuin/gopher-lua"
)

// testStart is when every test's clock starts.
var testStart = time.Date(2026, time.January, 5, 12, 0, 0, 0, time.UTC)

// testRun is the state of one test file.
type testRun struct {
	file       string
	scratch    string // made on first use, and removed after each case
	lastOutput string
}

// caseClock is whichever virtual clock the session has at the moment.
type caseClock struct{ s *Session }

func (c caseClock) Now() time.Time { return c.s.config.Clock.Now() }

func (c caseClock) Sleep(ctx context.Context, d time.Duration) error {
	err := c.s.config.Clock.Sleep(ctx, d)
	if c.s.sim != nil {
		c.s.sim.Advance()
	}
	return err
}

// StartTests makes the session serve one test file, after which it cannot reach hardware. It gives the file's clock.
func (s *Session) StartTests(file string, config Config) engine.Clock {
	config.Clock = engine.NewVirtualClock(testStart)
	s.closeHost()
	s.config, s.kind, s.tests, s.scenarioDir = config, sourceScenario, &testRun{file: file}, filepath.Dir(file)
	return caseClock{s}
}

const oneCase = "test.case(\"a clean fabric passes\", function()\n  sim.fat_tree {}\n  local result = test.run(\"queryerrors\")\n  %s\nend)"

func (s *Session) testModule() *engine.Module {
	label := p("what?", "string", "names the value in the message")
	return &engine.Module{
		Name: "test", Only: []string{RoleTest}, Summary: "Tests scripts on a simulated fabric and a virtual clock, in `*_test.lua` files that `ibtally test` runs.",
		Funcs: []engine.Func{{
			Name: "case", Summary: "Runs one test, on an empty fabric and a new clock. It fails if the function raises.",
			Params: params{p("name", "string", ""), p("body", "function", "")}, Example: fmt.Sprintf(oneCase, "test.equal(result.status, 0)"), Run: s.testCase,
		}, {
			Name: "run", Summary: "Runs a script on the test's fabric. The clock and the counters carry on from one run to the next, and `clock.sleep` between runs moves them on.",
			Params: params{p("script", "string", "a name, or a path relative to the test file"), p("args?", "string[]", "its command line")},
			Results: params{p("result", "table", "`status`; `output` and `errors`, the two streams as text; `records`, and of those `findings`, `unchecked` and `summary`; "+
				"and `sets`, the number of resets sent")},
			Example: fmt.Sprintf(oneCase, "test.equal(#result.findings, 0)"), Run: s.testRun,
		}, {
			Name: "equal", Summary: "Fails unless two values are equal. Tables are compared by content.",
			Params: params{p("actual", "any", ""), p("expected", "any", ""), label}, Example: fmt.Sprintf(oneCase, `test.equal(result.findings, {}, "findings")`),
			Run: func(c call) results {
				if !sameValue(c.Arg(1), c.Arg(2), 0) {
					c.Raise("%s is %s, expected %s", cmp.Or(c.Text(3), "the value"), record.AppendJSON(nil, c.Value(c.Arg(1))), record.AppendJSON(nil, c.Value(c.Arg(2))))
				}
				return nil
			},
		}, {
			Name: "contains", Summary: "Fails unless text holds a piece of text, or a list holds a record with all of the given fields.",
			Params: params{p("whole", "string|table", ""), p("part", "string|table", "")}, Results: params{p("record", "table|nil", "the first that matches")},
			Example: fmt.Sprintf(oneCase, `test.contains(result.records, { type = "summary", status = 0 })`), Run: testContains,
		}, {
			Name: "file", Summary: "Gives a path in a folder that is removed after the test, and writes the file if text is given.",
			Params: params{p("name", "string", ""), p("text?", "string", "")}, Results: params{p("path", "string", "")}, Trusted: true,
			Example: fmt.Sprintf(oneCase, `test.equal(test.run("queryerrors", { "--threshold-file", test.file("limits", "nonsense") }).status, 2)`),
			Run: func(c call) results {
				s.lab(c)
				if s.tests.scratch == "" {
					dir, err := os.MkdirTemp("", "ibtally-test")
					c.Check(err)
					s.tests.scratch = dir
				}
				path := filepath.Join(s.tests.scratch, filepath.Base(c.Text(1)))
				if c.Arg(2) != lua.LNil {
					c.Check(os.WriteFile(path, []byte(c.Text(2)), 0o600))
				}
				return ret(str(path))
			},
		}},
	}
}

func (s *Session) testCase(c call) results {
	if s.sim != nil {
		c.Raise("one test cannot be inside another")
	}
	s.config.Clock, s.config.Fabric, s.kind = engine.NewVirtualClock(testStart), "test", sourceScenario
	s.sim, s.tests.lastOutput = sim.New(s.config.Clock), ""
	defer func() {
		s.Close()
		os.RemoveAll(s.tests.scratch)
		s.sim, s.tests.scratch = nil, ""
	}()
	_, err := c.Protect(c.Arg(2))
	fields := table(c, entry{"file", str(s.tests.file)}, entry{"name", c.Arg(1)}, entry{"passed", lua.LBool(err == nil)}, entry{"text", str("ok    " + c.Text(1))})
	if err == nil {
		c.Emit("test", fields)
		return nil
	}
	message, _, _ := strings.Cut(c.Explain(err), "\ntraceback:")
	if output := strings.TrimSpace(s.tests.lastOutput); output != "" {
		message += fmt.Sprintf("\nthe last run printed:\n%.3000s", output)
	}
	fields.RawSetString("kind", str("test-failed"))
	fields.RawSetString("message", str(message))
	fields.RawSetString("text", str("FAIL  "+c.Text(1)+"\n      "+strings.ReplaceAll(message, "\n", "\n      ")))
	c.Emit(record.Finding, fields)
	return nil
}

func (s *Session) testRun(c call) results {
	lab, name := s.lab(c), c.Text(1)
	if beside := filepath.Join(s.scenarioDir, name); engine.IsPath(name) && !filepath.IsAbs(name) {
		name = "./" + beside
		if filepath.IsAbs(beside) {
			name = beside
		}
	}
	// The script gets a session of its own, as it would in a new process.
	own := &Session{config: s.config, kind: sourceScenario, sim: lab}
	defer own.Close()
	e := *c.Engine()
	e.Modules = own.Modules()
	script, err := e.Find(name)
	c.Check(err)
	var output, diagnostics strings.Builder
	result := table(c, entry{"status", num(engine.StatusWrong)}, entry{"records", c.L.NewTable()}, entry{"findings", c.L.NewTable()}, entry{"unchecked", c.L.NewTable()})
	if args, err := e.Parse(script.Header, nil, engine.Strings(c.Arg(2))); err != nil {
		diagnostics.WriteString(err.Error())
	} else {
		var lines [][]byte
		ended := e.Run(c.Context(), script, args, engine.Options{Stdin: strings.NewReader(""), Stdout: &output, Stderr: &diagnostics, Format: "text", Clock: s.config.Clock,
			Source: "test", Sandbox: c.Settings().Sandbox, Observe: func(r *record.Record) { lines = append(lines, record.AppendLine(nil, r)) }})
		c.Check(c.Context().Err())
		result.RawSetString("status", num(ended.Status))
		for _, line := range lines {
			addRecord(c, result, line)
		}
	}
	lab.Advance()
	s.tests.lastOutput = output.String() + diagnostics.String()
	result.RawSetString("output", str(output.String()))
	result.RawSetString("errors", str(diagnostics.String()))
	result.RawSetString("sets", num(own.stats().Sets))
	return ret(result)
}

func addRecord(c call, result *lua.LTable, line []byte) {
	decoded, err := json.Decode(c, line)
	c.Check(err)
	result.RawGetString("records").(*lua.LTable).Append(decoded)
	switch kind := decoded.(*lua.LTable).RawGetString("type").String(); kind {
	case record.Finding:
		result.RawGetString("findings").(*lua.LTable).Append(decoded)
	case record.Unchecked:
		result.RawGetString(kind).(*lua.LTable).Append(decoded)
	case record.Summary:
		result.RawSetString(kind, decoded)
	}
}

// covers reports whether whole has every field of part.
func covers(whole lua.LValue, part *lua.LTable, depth int) bool {
	t, same := whole.(*lua.LTable)
	for key, v := part.Next(lua.LNil); same && key != lua.LNil; key, v = part.Next(key) {
		same = sameValue(t.RawGet(key), v, depth+1)
	}
	return same
}

func sameValue(a, b lua.LValue, depth int) bool {
	first, isTable := a.(*lua.LTable)
	second, bothTables := b.(*lua.LTable)
	if a == b || !isTable || !bothTables || depth > 20 {
		return a == b
	}
	for key, _ := first.Next(lua.LNil); key != lua.LNil; key, _ = first.Next(key) {
		if second.RawGet(key) == lua.LNil {
			return false
		}
	}
	return covers(first, second, depth)
}

func testContains(c call) results {
	if part, isRecord := c.Arg(2).(*lua.LTable); isRecord {
		for _, item := range engine.Items(c.Arg(1)) {
			if covers(item, part, 0) {
				return ret(item)
			}
		}
		c.Raise("none of the %d records has %s", len(engine.Items(c.Arg(1))), record.AppendJSON(nil, c.Value(part)))
	} else if c.Arg(1).Type() != lua.LTString || !strings.Contains(c.Text(1), c.Text(2)) {
		c.Raise("%q is not in %.300q", c.Text(2), c.Text(1))
	}
	return nil
}
