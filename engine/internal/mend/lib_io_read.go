package mend

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
	"strings"
	"syscall"

	lua "github.com/yuin/gopher-lua"
)

// reading is one read from a file. It remembers the first failure.
type reading struct {
	*interpreter
	thread  *lua.LState
	buffer  *bufio.Reader
	abandon func()
	err     error
}

func (f *files) startReading(L *lua.LState, opened *file) reading {
	if opened.source == nil {
		return reading{err: syscall.EBADF}
	}
	if opened.isStandard() {
		raiseIfFailed(L, f.flush()) // so that a prompt shows
	}
	if opened.buffer == nil {
		source := opened.source
		if opened.mayBlock {
			opened.stoppable = &stoppableReader{source: source}
			source = opened.stoppable
		}
		opened.buffer = bufio.NewReaderSize(source, 16<<10)
	}
	if opened.stoppable != nil {
		opened.stoppable.done = contextOf(L).Done()
	}
	return reading{interpreter: f.interpreter, thread: L, buffer: opened.buffer, abandon: opened.abandon}
}

func (f *files) read(L *lua.LState, opened *file, firstArgument int) int {
	if L.GetTop() < firstArgument {
		L.Push(lua.LString("*l"))
	}
	r, last := f.startReading(L, opened), L.GetTop()
	for i := firstArgument; i <= last; i++ {
		value := r.byFormat(L, i)
		if r.err != nil {
			return pushOutcome(L, r.err, "")
		}
		if L.Push(value); value == lua.LNil {
			break
		}
	}
	return L.GetTop() - last
}

func (f *files) lines(L *lua.LState) int {
	if L.Get(1) == lua.LNil {
		return f.lineIterator(L, checkFile(L, f.input), false)
	}
	return f.lineIterator(L, f.openOrRaise(L, "r"), true)
}

func (f *files) lineIterator(L *lua.LState, opened *file, closeAtEnd bool) int {
	return push(L, L.NewFunction(func(L *lua.LState) int {
		if opened.closed {
			L.RaiseError("file is already closed")
		}
		r := f.startReading(L, opened)
		line := r.line()
		raiseIfFailed(L, r.err)
		if line != lua.LNil {
			return push(L, line)
		}
		if closeAtEnd {
			closeFile(L, opened)
		}
		return 0
	}))
}

func (r *reading) byFormat(L *lua.LState, argument int) lua.LValue {
	if L.Get(argument).Type() == lua.LTNumber {
		if len(r.available()) == 0 {
			return lua.LNil
		}
		return r.upTo(checkInt(L, argument))
	}
	switch format := checkString(L, argument); format[:min(len(format), 2)] {
	case "*l":
		return r.line()
	case "*n":
		return r.number()
	case "*a":
		return r.upTo(math.MaxInt)
	}
	argumentError(L, argument, "invalid format")
	return lua.LNil
}

// available returns the next bytes without taking them, and none at the end.
func (r *reading) available() []byte {
	if r.err != nil {
		return nil
	}
	if r.buffer.Buffered() == 0 {
		_, err := r.buffer.Peek(1)
		if r.abandon != nil && contextOf(r.thread).Err() != nil {
			r.abandon() // the process may exit before the context kills the child
		}
		checkStopped(r.thread)
		if !errors.Is(err, io.EOF) {
			r.err = err
		}
	}
	data, _ := r.buffer.Peek(r.buffer.Buffered())
	return data
}

func (r *reading) skip(n int) { _, _ = r.buffer.Discard(n) } // cannot fail for what is available

func (r *reading) take(out *strings.Builder, data []byte) {
	r.checkLength(r.thread, out.Len()+len(data))
	out.Write(data)
	r.skip(len(data))
}

func (r *reading) upTo(limit int) lua.LValue {
	var out strings.Builder
	for out.Len() < limit {
		data := r.available()
		if len(data) == 0 {
			break
		}
		r.take(&out, data[:min(len(data), limit-out.Len())])
	}
	return lua.LString(out.String())
}

func (r *reading) line() lua.LValue {
	var out strings.Builder
	for data := r.available(); len(data) > 0; data = r.available() {
		part, _, complete := bytes.Cut(data, []byte("\n"))
		r.take(&out, part)
		if complete {
			r.skip(1)
			return lua.LString(out.String())
		}
	}
	if out.Len() == 0 {
		return lua.LNil
	}
	return lua.LString(out.String())
}

// number takes bytes for as long as they could begin a number.
func (r *reading) number() lua.LValue {
	const longestNumber = 400
	text := ""
	for data := r.available(); len(data) > 0 && len(text) < longestNumber; data = r.available() {
		if isSpace(data[0]) {
			if text != "" {
				break
			}
		} else if _, ok := parseNumber(text + string(data[:1]) + "0"); ok {
			text += string(data[:1])
		} else {
			break
		}
		r.skip(1)
	}
	if n, ok := parseNumber(text); ok {
		return lua.LNumber(n)
	}
	return lua.LNil
}
