package mend

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// GetStack takes time in proportion to the level, so walks stop early.
const (
	maxLevels = 2000
	maxFrames = 200
)

// Frame is a running Lua function.
type Frame struct {
	File string
	Line int
	// Function is the name it was called by, "main chunk", or "" if it has none.
	Function string
}

// level is one level of the stack, as error and debug.getinfo count them.
type level struct {
	*lua.Debug
	thread   *lua.LState
	function *lua.LFunction
}

func (l level) isScript() bool { return !l.function.IsG && l.Source != plumbingChunk }

// position is the "file:line: " that starts a message.
func (l level) position() string {
	if !l.isScript() {
		return ""
	}
	return fmt.Sprintf("%s:%d: ", l.Source, l.CurrentLine)
}

// name is what the caller called the function, or "".
func (l level) name() string {
	_, _ = l.thread.GetInfo("n", l.Debug, nil) // fails only for an unknown option
	if l.Name == "" || strings.ContainsAny(l.Name[:1], "<(?") || l.Name == plumbingCallee {
		return ""
	}
	return l.Name
}

func levelsOf(thread *lua.LState) iter.Seq[level] {
	return func(yield func(level) bool) {
		for n := range maxLevels {
			debug, ok := thread.GetStack(n)
			if !ok {
				return
			}
			function, err := thread.GetInfo("Slf", debug, nil)
			if err != nil || !yield(level{debug, thread, function.(*lua.LFunction)}) {
				return
			}
		}
	}
}

// levels walks the stack outwards through every active thread.
func (in *interpreter) levels() iter.Seq[level] {
	return func(yield func(level) bool) {
		for depth, active := range slices.Backward(in.active) {
			// The Go function that started a thread and the bottom frame of
			// that thread count as one level.
			skipStarter := depth < len(in.active)-1
			for l := range levelsOf(active.thread) {
				if (!skipStarter || !l.function.IsG) && !yield(l) {
					return
				}
				skipStarter = false
			}
		}
	}
}

func (in *interpreter) levelAt(n int) (level, bool) { return nthLevel(in.levels(), n) }

func nthLevel(levels iter.Seq[level], n int) (level, bool) {
	for l := range levels {
		if n == 0 {
			return l, true
		}
		n--
	}
	return level{}, false
}

// position is that of the innermost script function.
func (in *interpreter) position() string {
	for l := range in.levels() {
		if l.isScript() {
			return l.position()
		}
	}
	return ""
}

func (in *interpreter) frames() []Frame   { return collectFrames(in.levels(), 0) }
func framesOf(thread *lua.LState) []Frame { return collectFrames(levelsOf(thread), 0) }

func collectFrames(levels iter.Seq[level], skip int) []Frame {
	var frames []Frame
	for l := range levels {
		if skip--; skip >= 0 || !l.isScript() {
			continue
		}
		frame := Frame{File: l.Source, Line: l.CurrentLine, Function: "main chunk"}
		if l.LineDefined != 0 {
			frame.Function = l.name()
		}
		if frames = append(frames, frame); len(frames) == maxFrames {
			break
		}
	}
	return frames
}
