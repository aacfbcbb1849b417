package mend

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"
	"time"

	lua "github.com/yuin/gopher-lua"
)

func TestDeliberateDifferences(t *testing.T) {
	for source, want := range map[string]string{
		"print(2^53, 2^64, -2^63, 2^65, 0/0)":                                                                "9007199254740992\t18446744073709551616\t-9223372036854775808\t3.6893488147419e+19\tnan\n",
		"io.write(1e15, ' ', 1e15 .. '', ' ', table.concat{1e15})":                                           "1000000000000000 1000000000000000 1000000000000000",
		"io.write(('%s %d %x %d'):format(1e15, 2^63, 2^64, 1/0))":                                            "1000000000000000 9223372036854775808 ffffffffffffffff inf",
		"print(0x0002c90300a1b2c3, 0x8000000000000000, 1e400)":                                               "783964686103235\t9223372036854775808\tinf\n",
		"local a, b = 0 * -1, 0 print(b, -0)":                                                                "0\t-0\n",
		"print(#setmetatable({}, {__len = function() return 3 end}))":                                        "3\n",
		"print(('%s'):format(io.stdout) == tostring(io.stdout))":                                             "true\n",
		"local t = {} print(select(2, pcall(assert, nil, t)) == t)":                                          "true\n",
		"local t = {'bb', 'a', 'cc', 'd'} table.sort(t, function(a, b) return #a < #b end) print(unpack(t))": "a\td\tbb\tcc\n",
		"for k in pairs{z = 1, a = 2, m = 3} do io.write(k) end":                                             "zam",
	} {
		if got, err := output(Options{}, source); err != nil || got != want {
			t.Errorf("%s:\ngot  %q, %v\nwant %q", source, got, err, want)
		}
	}
}

func TestFormatNumber(t *testing.T) {
	for n, want := range map[float64]string{0: "0", -3: "-3", 0.1: "0.1", 1e-5: "1e-05", 1e100: "1e+100", math.Inf(-1): "-inf"} {
		if got := FormatNumber(n); got != want {
			t.Errorf("FormatNumber(%v) = %q, want %q", n, got, want)
		}
	}
}

func TestToStringOutsideACallDoesNotPanic(t *testing.T) {
	L := NewState(Options{})
	values, err := execute(L, "return setmetatable({}, {__tostring = function() return 'mine' end}), setmetatable({}, {__tostring = error})")
	if err != nil {
		t.Fatal(err)
	}
	if good, bad := ToString(L, values[0]), ToString(L, values[1]); good != "mine" || !strings.HasPrefix(bad, "table: ") {
		t.Errorf("got %q and %q", good, bad)
	}
}

func TestSandboxHoldsOnlyTheAllowlist(t *testing.T) {
	got, err := output(Options{Sandbox: true}, `
		for _, t in ipairs{_G, os, io, package, package.loaded} do
			for name in pairs(t) do io.write(name, " ") end
			print()
		end`)
	want := "_G _VERSION next assert collectgarbage error gcinfo getmetatable ipairs load loadstring pairs pcall print " +
		"rawequal rawget rawset select setmetatable tonumber tostring type unpack xpcall coroutine package require string table math os io \n" +
		"clock date difftime time \nwrite \nloaded preload config path cpath \n_G coroutine package string table math os io \n"
	if err != nil || got != want {
		t.Errorf("got %v\n%s\nwant\n%s", err, got, want)
	}
}

func TestStringLimit(t *testing.T) {
	for _, expression := range []string{
		"('x'):rep(101)", "('xx'):rep(1e300)", "s .. s", "table.concat{s, s}", "table.concat({'', '', ''}, s)",
		"s:gsub('x', '%0%0')", "s:gsub('^x', s)", "s:gsub('x', {x = 'yy'})", "('%s%s'):format(s, s)", "io.read()", "io.read('*a')", "io.read(1e9)",
	} {
		options := Options{MaxString: 100, Stdin: strings.NewReader(strings.Repeat("x", 101))}
		_, err := output(options, "local s = ('x'):rep(60) assert(#(s .. ('x'):rep(40)) == 100)\nreturn "+expression)
		if err == nil || err.Error() != "test:2: string too long (the limit is 100 bytes)" {
			t.Errorf("%s: got %v", expression, err)
		}
	}
}

func TestRequire(t *testing.T) {
	modules := map[string]string{"good": "loads = (loads or 0) + 1 local a, b = 1, 2 a, b = b, a return a .. ...", "bad": "x =", "loop": "require 'loop'"}
	L := NewState(Options{Find: func(name string) ([]byte, string, error) {
		if source, ok := modules[name]; ok {
			return []byte(source), name + ".lua", nil
		}
		return nil, "", errors.New("no such module")
	}})
	mustReturn(t, L, "require 'good' return require 'good' .. loads", lua.LString("2good1"))
	for name, want := range map[string]string{"bad": "bad.lua:1: syntax error", "loop": "loop.lua:1: module 'loop' requires itself", "absent": "no such module"} {
		if got := runtimeError(t, L, "require '"+name+"'").Message; !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestFiles(t *testing.T) {
	got, err := output(Options{}, fmt.Sprintf("local path = %q", t.TempDir()+"/script")+`
		io.output(path) io.write("local a, b = 1, 2 a, b = b, a ") io.close() io.output(io.stdout)
		local pipe = io.popen("cat >> '" .. path .. "'", "w") pipe:write("return a, b") pipe:close()
		print(dofile(path)) print(os.rename(path, path .. "2"), (loadfile(path)), os.remove(path .. "2"))`)
	if want := "2\t1\ntrue\tnil\ttrue\n"; err != nil || got != want {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
}

func TestHostHooks(t *testing.T) {
	flushes, status := 0, 0
	got, err := output(Options{
		Stdin: strings.NewReader("typed\n"),
		Now:   func() time.Time { return time.Unix(86400, 0).UTC() },
		Flush: func() error { flushes++; return nil },
		Exit:  func(s int) { status = s },
	}, "print(os.time(), os.date('%F'), io.read()) io.flush() io.stdout:flush() os.execute('true') io.popen('true'):close() os.exit(4)")
	if got != "86400\t1970-01-02\ttyped\n" || err == nil || flushes != 5 || status != 4 {
		t.Errorf("got %q, %v, %d flushes, status %d", got, err, flushes, status)
	}
}

func TestWriteErrorsAreRaised(t *testing.T) {
	reader, writer := io.Pipe()
	reader.Close()
	for _, source := range []string{"print(1)", "io.write(1)", "io.stderr:write(1)"} {
		if got := runtimeError(t, NewState(Options{Stdout: writer, Stderr: writer}), source).Message; got != "test:1: "+io.ErrClosedPipe.Error() {
			t.Errorf("%s: got %q", source, got)
		}
	}
}
