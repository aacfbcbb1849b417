package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/ibtally/ibtally/engine/internal/mend"
	lua "github.com/yuin/gopher-lua"
)

// Call is what a declared function gets: the Lua thread that called it, and the interpreter around that.
type Call struct {
	L *lua.LState
	*Interpreter
	name string
}

// Context ends when the script has to stop.
func (c Call) Context() context.Context { return c.ctx }

// Arg gives argument n, counting from 1.
func (c Call) Arg(n int) lua.LValue { return c.L.Get(n) }

// Text gives a string argument, or "" for nil.
func (c Call) Text(n int) string { return c.Options(0).text(c.Arg(n)) }

// Number gives a number argument, or 0 for nil.
func (c Call) Number(n int) float64 { return float64(lua.LVAsNumber(c.Arg(n))) }

// Field reads a field of argument n as a script would, so it raises for one that the object's Type lacks.
func (c Call) Field(n int, name string) lua.LValue { return c.L.GetField(c.Arg(n), name) }

// Options gives a table argument, which may be nil.
func (c Call) Options(n int) Table {
	table, _ := c.L.Get(n).(*lua.LTable)
	return Table{table}
}

// Table reads an options table whose fields have been checked.
type Table struct{ *lua.LTable }

// Get gives a field, or nil.
func (t Table) Get(key string) lua.LValue {
	if t.LTable == nil {
		return lua.LNil
	}
	return t.RawGetString(key)
}

// Has reports whether a field is set.
func (t Table) Has(key string) bool { return t.Get(key) != lua.LNil }

func (Table) text(v lua.LValue) string {
	switch v := v.(type) {
	case lua.LString:
		return string(v)
	case lua.LNumber:
		return mend.FormatNumber(float64(v))
	}
	return ""
}

// Text gives a string or number field as text, or "".
func (t Table) Text(key string) string { return t.text(t.Get(key)) }

// Number gives a number field, or fallback.
func (t Table) Number(key string, fallback float64) float64 {
	if n, ok := t.Get(key).(lua.LNumber); ok {
		return float64(n)
	}
	return fallback
}

// Flag reports whether a field is true.
func (t Table) Flag(key string) bool { return lua.LVAsBool(t.Get(key)) }

// Items gives the elements of a Lua list, or nothing for any other value.
func Items(v lua.LValue) []lua.LValue {
	table, ok := v.(*lua.LTable)
	if !ok {
		return nil
	}
	items := make([]lua.LValue, table.Len())
	for i := range items {
		items[i] = table.RawGetInt(i + 1)
	}
	return items
}

// Strings gives the elements of a list of strings.
func Strings(v lua.LValue) (texts []string) {
	for _, item := range Items(v) {
		texts = append(texts, Table{}.text(item))
	}
	return texts
}

// As gives the Go object in a Lua value, if it is a T.
func As[T Object](v lua.LValue) (object T, ok bool) {
	object, ok = objectIn(v).(T)
	return object, ok
}

// Return packs a function's results.
func Return(values ...lua.LValue) []lua.LValue { return values }

// List makes a Lua list from a slice.
func List[T any](c Call, items []T, convert func(T) lua.LValue) *lua.LTable {
	list := c.L.CreateTable(len(items), 0)
	for _, item := range items {
		list.Append(convert(item))
	}
	return list
}

// Iterator makes a function for a generic for loop. It ends when next gives no values.
func (c Call) Iterator(next func(Call) []lua.LValue) lua.LValue {
	c.lastIterator = c.L.NewFunction(func(L *lua.LState) int { return push(L, next(Call{L, c.Interpreter, c.name})) })
	c.lastNames = nil
	return c.lastIterator
}

// RowIterator is an Iterator that ends without waiting, so that the REPL can show it as a table. Each of its values has
// the name of a column, or "" to be left out.
func (c Call) RowIterator(names []string, next func(Call) []lua.LValue) lua.LValue {
	iterator := c.Iterator(next)
	c.lastNames = names
	return iterator
}

func push(L *lua.LState, values []lua.LValue) int {
	for _, v := range values {
		L.Push(v)
	}
	return len(values)
}

// ToString is Lua's tostring.
func (c Call) ToString(v lua.LValue) string { return mend.ToString(c.L, v) }

// Protect calls a Lua function and gives its error, with file and line, instead of raising it.
func (c Call) Protect(fn lua.LValue, args ...lua.LValue) ([]lua.LValue, error) {
	results, err := mend.Call(c.L, fn, args...)
	c.Check(context.Cause(c.ctx))
	return results, err
}

// RaiseAgain passes on an error that Protect gave, if there is one, with the value that was raised.
func (c Call) RaiseAgain(err error) {
	if failure, isLua := errors.AsType[*mend.RuntimeError](err); isLua {
		c.L.Error(failure.Value, 0)
	}
	c.Check(err)
}

// Raise stops the script for a mistake of its own, at the line of the call.
func (c Call) Raise(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if c.name != "" {
		message = c.name + ": " + message
	}
	c.L.RaiseError("%s", message)
}

// Check raises err, if there is one, as a mistake in the script.
func (c Call) Check(err error) {
	if err != nil {
		c.Raise("%v", err)
	}
}

// Reject stops the script with status 2, if err is not nil, because the user's input is wrong. It shows no traceback.
func (c Call) Reject(err error) {
	if err != nil {
		c.L.Error(c.Wrap(&Error{Kind: KindInput, Message: err.Error()}), 0)
	}
}

// Abandon stops the script, if err is not nil, because its source of data has failed. That counts as unchecked.
func (c Call) Abandon(err error) {
	if err != nil {
		c.Check(context.Cause(c.ctx))
		c.L.Error(c.Fail(&Error{Kind: KindUnavailable, Message: err.Error()})[1], 0)
	}
}

// Fail gives the results nil, err. Unless the script reports or dismisses the error, it becomes an unchecked record.
func (c Call) Fail(e *Error) []lua.LValue {
	c.pending = append(c.pending, e)
	return Return(lua.LNil, c.Wrap(e))
}
