// Package bindings declares ibtally's Lua modules. It converts between Lua and the packages under hw, and decides nothing.
package bindings

import (
	"encoding/binary"
	"encoding/hex"
	"slices"
	"time"

	"github.com/ibtally/ibtally/bindings/internal/clock"
	"github.com/ibtally/ibtally/bindings/internal/config"
	"github.com/ibtally/ibtally/bindings/internal/html"
	"github.com/ibtally/ibtally/bindings/internal/json"
	"github.com/ibtally/ibtally/bindings/internal/process"
	"github.com/ibtally/ibtally/bindings/internal/term"
	"github.com/ibtally/ibtally/engine"
	lua "github.com/yuin/gopher-lua"
)

// General gives the modules that need no fabric, for programs that embed the engine.
func General() []*engine.Module {
	return []*engine.Module{outModule(), clock.Module(), json.Module(), config.Module(), term.Module(), process.Module(), html.Module()}
}

// Modules gives every module. Nothing is opened until a script uses it.
func (s *Session) Modules() []*engine.Module {
	return slices.Concat([]*engine.Module{s.fabricModule(), s.pmaModule(), s.smpModule(), s.historyModule()}, s.hostModules(),
		General(), []*engine.Module{s.simModule(), s.testModule()})
}

type (
	call    = engine.Call
	results = []lua.LValue
	params  = []engine.Param
)

var (
	p   = engine.P
	ret = engine.Return
	// failure is the second result of a function that can fail for one port.
	failure = p("err?", "Error", "why the first result is nil")
)

func str(s string) lua.LValue { return lua.LString(s) }

// optional gives nil for "".
func optional(s string) lua.LValue {
	if s == "" {
		return lua.LNil
	}
	return lua.LString(s)
}

func num[N ~int | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float64](n N) lua.LValue {
	return lua.LNumber(n)
}

func guid(n uint64) string {
	return string(hex.AppendEncode(append(make([]byte, 0, 18), "0x"...), binary.BigEndian.AppendUint64(make([]byte, 0, 8), n)))
}

func seconds(t time.Time) lua.LValue { return lua.LNumber(float64(t.UnixMicro()) / 1e6) }

// self gives a method's object, or another argument whose declared type is T.
func self[T engine.Object](v lua.LValue) T {
	object, _ := engine.As[T](v)
	return object
}

// field declares a field of objects of type T.
func field[T engine.Object](name, luaType, summary string, get func(call, T) lua.LValue) engine.Field {
	return engine.Field{Name: name, Type: luaType, Summary: summary, Get: func(c call, o engine.Object) lua.LValue { return get(c, o.(T)) }}
}

type entry struct {
	key   string
	value lua.LValue
}

// table makes a Lua table whose fields keep their order.
func table(c call, entries ...entry) *lua.LTable {
	t := c.L.CreateTable(0, len(entries))
	for _, e := range entries {
		t.RawSetString(e.key, e.value)
	}
	return t
}

// duration reads a number of seconds or a string such as "10s". Nil is 0.
func duration(c call, v lua.LValue) time.Duration {
	d, err := engine.Seconds(float64(lua.LVAsNumber(v)))
	if text, ok := v.(lua.LString); ok {
		d, err = engine.ParseDuration(string(text))
	}
	c.Check(err)
	return d
}

// exact reads a 64-bit value, which must come as a string if a Lua number cannot hold it.
func exact(c call, name string, v lua.LValue) uint64 {
	if n, ok := v.(lua.LNumber); ok && n >= 0 {
		return uint64(n)
	}
	n, err := engine.ParseUint(v.String())
	if err != nil {
		c.Raise("%s: %v", name, err)
	}
	return n
}

// within reads an integer option and checks its range.
func within(c call, options engine.Table, name string, fallback, low, high int) int {
	n := int(options.Number(name, float64(fallback)))
	if options.Has(name) && (n < low || n > high) {
		c.Raise("%s must be from %d to %d, not %d", name, low, high, n)
	}
	return n
}
