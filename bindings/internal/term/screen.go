package term

import (
	"fmt"
	"os"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	lua "github.com/yuin/gopher-lua"
	"golang.org/x/sys/unix"
)

// The terminal's control sequences.
const (
	alternateScreen = "\x1b[?1049h"
	normalScreen    = "\x1b[?1049l"
	hideCursor      = "\x1b[?25l"
	showCursor      = "\x1b[?25h"
	cutLongLines    = "\x1b[?7l"
	wrapLongLines   = "\x1b[?7h"
	cursorHome      = "\x1b[H"
	eraseLine       = "\x1b[K"
	eraseBelow      = "\x1b[J"
)

// screen is the terminal while a script has taken it over.
type screen struct {
	in    *os.File
	out   *os.File   // nil unless the screen is open
	size  dimensions // as last seen, to notice a resize
	typed string     // read, but not yet given to the script
}

func (s *screen) open(c engine.Call) bind.Results {
	if s.out != nil {
		return engine.Return(lua.LTrue)
	}
	in, _ := c.Settings().Stdin.(*os.File)
	out := c.Terminal()
	if out == nil || !engine.IsTerminal(in) || os.Getenv("TERM") == "dumb" {
		return engine.Return(lua.LFalse)
	}
	c.Progress("")
	s.in = in
	s.out = out
	s.size = measure(out)
	clearModes(c, in, unix.ICANON|unix.ECHO, func() { s.close(c) })
	c.Quiet(true)
	fmt.Fprint(out, alternateScreen+hideCursor+cutLongLines)
	return engine.Return(lua.LTrue)
}

func (s *screen) close(c engine.Call) {
	fmt.Fprint(s.out, wrapLongLines+showCursor+normalScreen)
	s.out = nil
	c.Quiet(false)
}

func (s *screen) requireOpen(c engine.Call) {
	if s.out == nil {
		c.Raise("the screen is not open: call term.open() first, and use its result")
	}
}

func (s *screen) draw(c engine.Call) bind.Results {
	s.requireOpen(c)
	s.size = measure(s.out)
	lines := engine.Strings(c.Arg(1))
	lines = lines[:min(len(lines), s.size.rows)]
	for i, line := range lines {
		printable := record.Printable(line, c.Colour())
		lines[i] = eraseLine + strings.ReplaceAll(printable, "\n", " ")
	}
	if len(lines) < s.size.rows {
		lines = append(lines, eraseBelow)
	}
	_, err := fmt.Fprint(s.out, cursorHome+strings.Join(lines, "\n"))
	c.Check(err)
	return nil
}
