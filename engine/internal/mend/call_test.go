package mend

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	lua "github.com/yuin/gopher-lua"
)

func runtimeError(t *testing.T, L *lua.LState, source string) *RuntimeError {
	t.Helper()
	_, err := execute(L, source)
	var failure *RuntimeError
	if !errors.As(err, &failure) {
		t.Fatalf("%s: got %v, want a *RuntimeError", source, err)
	}
	return failure
}

func mustReturn(t *testing.T, L *lua.LState, source string, want lua.LValue) {
	t.Helper()
	if results, err := execute(L, source); err != nil || len(results) == 0 || results[0] != want {
		t.Errorf("%s: got %v, %v, want %v", source, results, err, want)
	}
}

func TestErrorMessages(t *testing.T) {
	L := NewState(Options{})
	L.Register("refuse", func(L *lua.LState) int { L.RaiseError("no port"); return 0 })
	L.Register("crash", func(*lua.LState) int { panic("bug") })
	for source, want := range map[string]string{
		"\nrefuse()":                           "test:2: no port",
		"\nreturn refuse()":                    "test:2: no port",
		"\nerror(select(2, pcall(refuse)), 0)": "test:2: no port",
		"\ncrash()":                            "test:2: internal error: bug",
		"error(select(2, pcall(crash)), 0)":    "test:1: internal error: bug",
		"error(select(2, coroutine.resume(coroutine.create(crash))), 0)":  "test:1: internal error: bug",
		"error(select(2, coroutine.resume(coroutine.create(refuse))), 0)": "test:1: no port",
		"error(' spaced', 0)": " spaced",
		"error({})":           "(error object is a table value)",
		"error(setmetatable({}, {__tostring = function() return 'mine' end}))": "mine",
		"prnt(1)":             "test:1: attempt to call a value that is not a function (this line calls 'prnt')",
		"x = port.lid":        "test:1: attempt to index a nil value with key 'lid'",
		"x = 'a' .. nil":      "test:1: attempt to concatenate a nil value",
		"x = #nil":            "test:1: attempt to get the length of a value that is not a string or a table",
		"string.rep()":        "test:1: bad argument #1 to 'rep' (string expected, got no value)",
		"\ncoroutine.yield()": "test:2: attempt to yield from outside a coroutine",
	} {
		if got := runtimeError(t, L, source).Message; got != want {
			t.Errorf("%s:\ngot  %q\nwant %q", source, got, want)
		}
	}
}

func TestRunawayRecursion(t *testing.T) {
	L := NewState(Options{})
	for _, source := range []string{
		"local function f() f() end f()",
		"local function f() error(select(2, pcall(f)), 0) end f()",
		"local function f() coroutine.wrap(f)() end f()",
		"local function f() f() end coroutine.wrap(f)()",
		"local function f(...) f(unpack({}, 1, 5000)) end f()",
		"local function f() ('x'):gsub('x', f) end f()",
		"x = setmetatable({}, {__index = function(t, k) return t[k] end}).x",
		"print(setmetatable({}, {__tostring = function(t) return (tostring(t)) end}))",
	} {
		if got := runtimeError(t, L, source).Message; !strings.HasSuffix(got, "stack overflow") {
			t.Errorf("%s: got %.200q", source, got)
		}
	}
	mustReturn(t, L, "return 1", lua.LNumber(1))
}

func TestFrames(t *testing.T) {
	failure := runtimeError(t, NewState(Options{}), `local function inner() local x = nil + 1 end
		local function body() inner() end
		local function outer() coroutine.wrap(body)() end
		pcall(coroutine.wrap(body)) coroutine.resume(coroutine.create(body))
		outer()`)
	want := []Frame{{"test", 1, "inner"}, {"test", 2, ""}, {"test", 3, "outer"}, {"test", 5, "main chunk"}}
	if diff := cmp.Diff(want, failure.Frames); diff != "" {
		t.Error(diff)
	}
}

func TestErrorValueIsKept(t *testing.T) {
	L := NewState(Options{})
	value := L.NewUserData()
	L.Register("fail", func(L *lua.LState) int { L.Error(value, 0); return 0 })
	if got := runtimeError(t, L, "error(select(2, pcall(coroutine.wrap(fail))))").Value; got != value {
		t.Errorf("got %v, want %v", got, value)
	}
}

func TestFailedCallKeepsCapturedLocals(t *testing.T) {
	L := NewState(Options{})
	L.Register("attempt", func(L *lua.LState) int {
		_, err := Call(L, L.Get(1))
		return push(L, lua.LBool(err == nil))
	})
	mustReturn(t, L, "local n = 0 local function add() n = n + 1 end assert(not attempt(function() add() error() end)) add() return n", lua.LNumber(2))
	_ = runtimeError(t, L, "local n = 5 function get() return n end error()")
	mustReturn(t, L, "local other = 6 return (get())", lua.LNumber(5))
}

// stopWriter cancels a context when a child process first writes.
type stopWriter struct{ cancel context.CancelFunc }

func (w stopWriter) Write(data []byte) (int, error) {
	w.cancel()
	return len(data), nil
}

func TestNothingSwallowsAStop(t *testing.T) {
	for _, source := range []string{
		"while true do pcall(loop) end",
		"return pcall(loop)",
		"return xpcall(loop, loop)",
		"return xpcall(error, loop)",
		"return load(loop)",
		"return coroutine.resume(coroutine.create(loop))",
		"return stop()",
		"os.exit(3) print('after')",
		"pcall(os.exit) print('after')",
		"stopThen(string.find, ('a'):rep(200), ('a*'):rep(30) .. 'b')",
		"stopThen(string.gsub, ('('):rep(1e6), '%b()', '')",
		"local t = {} for i = 1, 5000 do t[i] = -i end stopThen(table.sort, t)",
		"stopThen(io.read)",
		"os.execute('echo started; sleep 600; true')",
		"local p = io.popen('sleep 600; true') stopThen(p.read, p)",
		"local p = io.popen('sleep 600; true') stopThen(p.close, p)",
	} {
		ctx, cancel := context.WithCancel(t.Context())
		stdin, stdinWriter := io.Pipe()
		var stdout strings.Builder
		L := NewState(Options{Stdin: stdin, Stdout: &stdout, ChildStdout: stopWriter{cancel}, Exit: func(int) { cancel() }})
		L.SetContext(ctx)
		L.Register("stop", func(*lua.LState) int { cancel(); return 0 })
		L.Register("stopThen", func(L *lua.LState) int {
			cancel()
			callArguments(L)
			t.Errorf("%s: ran to its end", source)
			return 0
		})
		_ = runtimeError(t, L, "function loop() stop() while true do end end "+source)
		if ctx.Err() == nil || stdout.Len() > 0 {
			t.Errorf("%s: context error %v, output %q", source, ctx.Err(), stdout.String())
		}
		cancel()
		stdinWriter.Close()
	}
}

func TestStopKillsGrandchildren(t *testing.T) {
	for _, method := range []string{"read", "close"} {
		// Every descendant holds this pipe, so it ends when the last one does.
		reader, writer, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		L := NewState(Options{Stderr: writer})
		L.SetContext(ctx)
		L.Register("stopThen", func(L *lua.LState) int { cancel(); return callArguments(L) })
		_ = runtimeError(t, L, "local p = io.popen('sleep 60 & echo started; wait') p:read() stopThen(p."+method+", p)")
		writer.Close()
		if err := reader.SetReadDeadline(time.Now().Add(30 * time.Second)); err != nil {
			t.Fatal(err)
		}
		if _, err := io.ReadAll(reader); err != nil {
			t.Errorf("%s: a grandchild is still running: %v", method, err)
		}
		reader.Close()
	}
}

func TestCoroutineOutlivesItsContext(t *testing.T) {
	L := NewState(Options{})
	for i := range 3 {
		ctx, cancel := context.WithCancel(t.Context())
		L.SetContext(ctx)
		mustReturn(t, L, "co = co or coroutine.wrap(function() for i = 0, 9 do pcall(type, i) coroutine.yield(i) end end) return co()", lua.LNumber(i))
		cancel()
	}
}

func TestLoopsDoNotLeak(t *testing.T) {
	L := NewState(Options{})
	L.SetContext(t.Context())
	mustReturn(t, L, `
		local function work(n)
			for i = 1, n do
				pcall(error) pcall(type, i) coroutine.wrap(coroutine.yield)()
				coroutine.resume(coroutine.create(error))
			end
			collectgarbage()
			return collectgarbage("count")
		end
		local before = work(100)
		return work(5000) - before < 200`, lua.LTrue)
}
