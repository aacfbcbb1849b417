package mend

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	lua "github.com/yuin/gopher-lua"
)

// file is what a Lua file handle holds. Writes are not buffered, so nothing is
// lost when a script never closes it.
type file struct {
	// source and writer are nil on a standard stream that goes the other way.
	source io.Reader
	writer io.Writer
	// disk is set for a file that can seek.
	disk *os.File
	// mayBlock is set if a read can wait indefinitely.
	mayBlock  bool
	stoppable *stoppableReader
	buffer    *bufio.Reader
	// release is nil on a standard stream.
	release func(context.Context) error
	// abandon, if set, kills the child behind a pipe and waits until it has gone.
	abandon func()
	closed  bool
}

// files is the state of the io library.
type files struct {
	*interpreter
	metatable     *lua.LTable
	input, output *lua.LUserData
}

func (in *interpreter) openIO(L *lua.LState) {
	f := &files{interpreter: in, metatable: L.CreateTable(0, 9)}
	library{
		{"close", func(L *lua.LState) int { return closeFile(L, checkFile(L, L.Get(1))) }},
		{"flush", func(L *lua.LState) int { return f.flushFile(L, checkFile(L, L.Get(1))) }},
		{"lines", func(L *lua.LState) int { return f.lineIterator(L, checkFile(L, L.Get(1)), false) }},
		{"read", func(L *lua.LState) int { return f.read(L, checkFile(L, L.Get(1)), 2) }},
		{"seek", seekFile},
		{"setvbuf", func(L *lua.LState) int { checkFile(L, L.Get(1)); return push(L, lua.LTrue) }},
		{"write", func(L *lua.LState) int { return writeFile(L, checkFile(L, L.Get(1)), 2) }},
		{"__tostring", describeFile},
	}.addTo(L, f.metatable).RawSetString("__index", f.metatable)
	table := in.register(L, "io", library{
		{"close", f.close},
		{"flush", func(L *lua.LState) int { return f.flushFile(L, checkFile(L, f.output)) }},
		{"input", func(L *lua.LState) int { return f.redirect(L, &f.input, "r") }},
		{"lines", f.lines},
		{"open", f.open},
		{"output", func(L *lua.LState) int { return f.redirect(L, &f.output, "w") }},
		{"popen", f.popen},
		{"read", func(L *lua.LState) int { return f.read(L, checkFile(L, f.input), 1) }},
		{"tmpfile", f.temporaryFile},
		{"type", fileType},
		{"write", func(L *lua.LState) int { return writeFile(L, checkFile(L, f.output), 1) }},
	})
	f.input, f.output = f.handle(&file{source: in.Stdin, mayBlock: true}), f.handle(&file{writer: in.Stdout})
	table.RawSetString("stdin", f.input)
	table.RawSetString("stdout", f.output)
	table.RawSetString("stderr", f.handle(&file{writer: in.Stderr}))
}

func (f *file) isStandard() bool { return f.release == nil }

func (f *files) handle(opened *file) *lua.LUserData {
	return &lua.LUserData{Value: opened, Env: f.factory.Env, Metatable: f.metatable}
}

func fileOf(v lua.LValue) *file {
	if handle, ok := v.(*lua.LUserData); ok {
		opened, _ := handle.Value.(*file)
		return opened
	}
	return nil
}

func checkFile(L *lua.LState, v lua.LValue) *file {
	opened := fileOf(v)
	if opened == nil {
		typeError(L, 1, "file")
	} else if opened.closed {
		L.RaiseError("attempt to use a closed file")
	}
	return opened
}

func fileType(L *lua.LState) int {
	switch opened := fileOf(checkAny(L, 1)); {
	case opened == nil:
		return push(L, lua.LNil)
	case opened.closed:
		return pushString(L, "closed file")
	}
	return pushString(L, "file")
}

func describeFile(L *lua.LState) int {
	opened := fileOf(L.Get(1))
	if opened != nil && opened.closed {
		return pushString(L, "file (closed)")
	}
	return pushString(L, fmt.Sprintf("file (%p)", opened))
}

var openFlags = map[string]int{
	"r": os.O_RDONLY, "r+": os.O_RDWR,
	"w": os.O_WRONLY | os.O_CREATE | os.O_TRUNC, "w+": os.O_RDWR | os.O_CREATE | os.O_TRUNC,
	"a": os.O_WRONLY | os.O_CREATE | os.O_APPEND, "a+": os.O_RDWR | os.O_CREATE | os.O_APPEND,
}

func (f *files) openFile(L *lua.LState, path, mode string) (*file, error) {
	flags, ok := openFlags[strings.NewReplacer("b", "", "t", "").Replace(mode)]
	if !ok {
		return nil, syscall.EINVAL
	}
	f.UsesFile(L, path, flags != os.O_RDONLY)
	disk, err := os.OpenFile(path, flags, 0o666)
	if err != nil {
		return nil, err
	}
	return diskFile(disk), nil
}

func diskFile(disk *os.File) *file {
	info, err := disk.Stat()
	return &file{
		source: disk, writer: disk, disk: disk,
		mayBlock: err != nil || !info.Mode().IsRegular(),
		release:  func(context.Context) error { return disk.Close() },
	}
}

func (f *files) open(L *lua.LState) int {
	path := checkString(L, 1)
	opened, err := f.openFile(L, path, optionalString(L, 2, "r"))
	if err != nil {
		return pushOutcome(L, err, path)
	}
	return push(L, f.handle(opened))
}

// openOrRaise opens the file named by argument 1.
func (f *files) openOrRaise(L *lua.LState, mode string) *file {
	path := checkString(L, 1)
	opened, err := f.openFile(L, path, mode)
	if err != nil {
		message, _ := systemMessage(err)
		argumentError(L, 1, path+": "+message)
	}
	return opened
}

func (f *files) temporaryFile(L *lua.LState) int {
	disk, err := os.CreateTemp("", "lua_")
	if err == nil {
		err = os.Remove(disk.Name())
	}
	if err != nil {
		return pushOutcome(L, err, "")
	}
	return push(L, f.handle(diskFile(disk)))
}

func (f *files) redirect(L *lua.LState, current **lua.LUserData, mode string) int {
	if v := L.Get(1); lua.LVCanConvToString(v) {
		*current = f.handle(f.openOrRaise(L, mode))
	} else if v != lua.LNil {
		checkFile(L, v)
		*current = v.(*lua.LUserData)
	}
	return push(L, *current)
}

func (f *files) close(L *lua.LState) int {
	if L.GetTop() == 0 {
		L.Push(f.output)
	}
	return closeFile(L, checkFile(L, L.Get(1)))
}

func closeFile(L *lua.LState, opened *file) int {
	if opened.isStandard() {
		return push(L, lua.LNil, lua.LString("cannot close standard file"))
	}
	opened.closed = true
	err := opened.release(contextOf(L))
	checkStopped(L)
	return pushOutcome(L, err, "")
}

func (f *files) flushFile(L *lua.LState, opened *file) int {
	if opened.isStandard() {
		raiseIfFailed(L, f.flush())
	}
	return push(L, lua.LTrue)
}

func writeFile(L *lua.LState, opened *file, firstArgument int) int {
	if opened.writer == nil {
		return pushOutcome(L, syscall.EBADF, "")
	}
	opened.dropReadAhead()
	err := writeArguments(L, opened.writer, firstArgument)
	if opened.isStandard() {
		raiseIfFailed(L, err) // or a script would run on after its reader has gone
	}
	return pushOutcome(L, err, "")
}

func writeArguments(L *lua.LState, writer io.Writer, first int) error {
	for i := first; i <= L.GetTop(); i++ {
		if _, err := io.WriteString(writer, checkString(L, i)); err != nil {
			return err
		}
	}
	return nil
}

// dropReadAhead moves a file back to where the script believes it is.
func (f *file) dropReadAhead() {
	if f.disk == nil || f.buffer == nil || f.buffer.Buffered() == 0 {
		return
	}
	if _, err := f.disk.Seek(-int64(f.buffer.Buffered()), io.SeekCurrent); err == nil {
		_, _ = f.buffer.Discard(f.buffer.Buffered()) // cannot fail for what is buffered
	}
}

var seekOrigins = map[string]int{"set": io.SeekStart, "cur": io.SeekCurrent, "end": io.SeekEnd}

func seekFile(L *lua.LState) int {
	opened, option := checkFile(L, L.Get(1)), optionalString(L, 2, "cur")
	origin, ok := seekOrigins[option]
	if !ok {
		argumentError(L, 2, "invalid option '"+option+"'")
	}
	if opened.disk == nil {
		return pushOutcome(L, syscall.ESPIPE, "")
	}
	opened.dropReadAhead()
	position, err := opened.disk.Seek(int64(optionalInt(L, 3, 0)), origin)
	if err != nil {
		return pushOutcome(L, err, "")
	}
	return push(L, lua.LNumber(position))
}
