// Package bind holds what every Lua module needs to declare functions and to convert values.
package bind

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/ibtally/ibtally/engine"
	lua "github.com/yuin/gopher-lua"
)

// Results are what a declared function gives back to Lua.
type Results = []lua.LValue

// Params lists a function's parameters or results.
type Params = []engine.Param

// Failure is the second result of a function that can fail without stopping the script.
var Failure = engine.P("err?", "Error", "why the first result is nil")

// Numeric is any Go number that Lua gets as a number.
type Numeric interface {
	~int | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float64
}

// String converts text.
func String(text string) lua.LValue { return lua.LString(text) }

// Optional converts text, and gives nil for "".
func Optional(text string) lua.LValue {
	if text == "" {
		return lua.LNil
	}
	return lua.LString(text)
}

// Number converts a number.
func Number[N Numeric](n N) lua.LValue { return lua.LNumber(n) }

// Nonzero converts a number, and gives nil for 0.
func Nonzero[N Numeric](n N) lua.LValue {
	if n == 0 {
		return lua.LNil
	}
	return lua.LNumber(n)
}

// Time gives seconds since 1970.
func Time(t time.Time) lua.LValue { return lua.LNumber(float64(t.UnixMicro()) / 1e6) }

// GUID writes 0x and 16 digits. It avoids fmt, since a large sweep prints a GUID on every line.
func GUID(n uint64) string {
	var raw [8]byte
	binary.BigEndian.PutUint64(raw[:], n)
	text := [18]byte{'0', 'x'}
	hex.Encode(text[2:], raw[:])
	return string(text[:])
}

// Object gives the Go object in an argument whose declared type is T.
func Object[T engine.Object](v lua.LValue) T {
	object, _ := engine.As[T](v)
	return object
}

// Field declares a field of objects of type T.
func Field[T engine.Object](name, luaType, summary string, get func(engine.Call, T) lua.LValue) engine.Field {
	return engine.Field{Name: name, Type: luaType, Summary: summary, Get: func(c engine.Call, o engine.Object) lua.LValue {
		return get(c, o.(T))
	}}
}

// Entry is one named value of a table.
type Entry struct {
	key   string
	value lua.LValue
}

// Named makes an Entry.
func Named(key string, value lua.LValue) Entry { return Entry{key, value} }

// Table makes a Lua table whose fields keep their order.
func Table(c engine.Call, entries ...Entry) *lua.LTable {
	table := c.L.CreateTable(0, len(entries))
	for _, entry := range entries {
		table.RawSetString(entry.key, entry.value)
	}
	return table
}

// Duration reads a number of seconds, or a string such as "10s". Nil is 0.
func Duration(c engine.Call, v lua.LValue) time.Duration {
	if text, isText := v.(lua.LString); isText {
		duration, err := engine.ParseDuration(string(text))
		c.Check(err)
		return duration
	}
	duration, err := engine.Seconds(float64(lua.LVAsNumber(v)))
	c.Check(err)
	return duration
}

// Exact reads a 64-bit value, which must come as a string if a Lua number cannot hold it.
func Exact(c engine.Call, name string, v lua.LValue) uint64 {
	if n, isNumber := v.(lua.LNumber); isNumber && n >= 0 {
		return uint64(n)
	}
	n, err := engine.ParseUint(v.String())
	if err != nil {
		c.Raise("%s: %v", name, err)
	}
	return n
}

// Within reads an integer option and checks its range.
func Within(c engine.Call, options engine.Table, name string, fallback, low, high int) int {
	n := int(options.Number(name, float64(fallback)))
	if options.Has(name) && (n < low || n > high) {
		c.Raise("%s must be from %d to %d, not %d", name, low, high, n)
	}
	return n
}

// Some lists the first few of many names.
func Some(names []string) string {
	const shown = 8
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
