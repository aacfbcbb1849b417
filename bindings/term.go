package bindings

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	lua "github.com/yuin/gopher-lua"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// screen is the terminal while a script has taken it over.
type screen struct {
	in, out       *os.File
	width, height int
	typed         string
}

func termModule() *engine.Module {
	s := new(screen)
	return &engine.Module{
		Name: "term", Summary: "Colour, keys and the whole screen, when the text output goes to a terminal. The terminal is put back however the script ends.",
		Funcs: []engine.Func{{
			Name: "size", Summary: "Gives the terminal's size, or nil if the output is not text on a terminal.",
			Results: params{p("columns", "integer|nil", ""), p("rows", "integer|nil", "")}, Example: `print(term.size() or "no terminal")`,
			Run: func(c call) results {
				if c.Terminal() == nil {
					return ret(lua.LNil)
				}
				width, height := sizeOf(c.Terminal())
				return ret(num(width), num(height))
			},
		}, {
			Name: "style", Summary: "Marks text up, unless the output is no terminal or `NO_COLOR` is set.",
			Params:  params{p("text", "string", ""), p("style", "string", "bold, dim, reverse, red, green or yellow")},
			Results: params{p("text", "string", "")}, Example: `out.text(term.style("Findings", "bold"))`,
			Run: func(c call) results {
				code, known := record.Styles[c.Text(2)]
				if !known {
					c.Raise("unknown style %q%s", c.Text(2), engine.Suggest(c.Text(2), slices.Sorted(maps.Keys(record.Styles))))
				} else if !c.Colour() {
					return ret(c.Arg(1))
				}
				return ret(str(code + c.Text(1) + record.Styles["plain"]))
			},
		}, {
			Name: "wrap", Summary: "Breaks text at spaces.",
			Params:  params{p("text", "string", ""), p("width", "integer", ""), p("indent?", "integer", "columns before each line; the first line's are left to you")},
			Results: params{p("text", "string", "")}, Example: `print(term.wrap("reseat both ends of the cable", 16))`,
			Run: func(c call) results {
				return ret(str(engine.Wrap(c.Text(1), int(c.Number(2)), min(max(int(c.Number(3)), 0), 1000))))
			},
		}, {
			Name: "open", Summary: "Takes over the screen and the keyboard.", Results: params{p("opened", "boolean", "false unless both input and output are a terminal")},
			Example: "if term.open() then\n  term.draw { \"press a key\" }\n  term.key(5)\nend",
			Run:     func(c call) results { return ret(lua.LBool(s.open(c))) },
		}, {
			Name: "draw", Summary: "Replaces what the open screen shows. What does not fit is cut off.", Params: params{p("lines", "string[]", "")},
			Example: `if term.open() then term.draw { "first line", "second line" } end`, Run: s.draw,
		}, {
			Name: "key", Summary: "Waits for a key on the open screen.", Params: params{p("timeout", "number", "seconds")},
			Results: params{p("key", "string|nil", "a character, or enter, escape, backspace, up, down, left, right or resize; nil after the timeout")},
			Example: `if term.open() then print(term.key(0.5)) end`, Run: s.key,
		}, {
			Name: "ask_secret", Summary: "Asks for a line without showing what is typed. Without a terminal it reads standard input.",
			Params: params{p("prompt", "string", "")}, Results: params{p("line", "string", "")}, Trusted: true,
			Example: `if term.size() then fabric.configure { m_key = term.ask_secret("M_Key: ") } end`, Run: askSecret,
		}},
	}
}

func sizeOf(f *os.File) (width, height int) {
	width, height, _ = term.GetSize(int(f.Fd()))
	return cmp.Or(max(width, 0), 80), cmp.Or(max(height, 0), 24)
}

// unset clears terminal modes until the result is called, or the script ends. Ctrl-C keeps working.
func unset(c call, in *os.File, modes uint32, then func()) (restore func()) {
	fd := int(in.Fd())
	before, err := unix.IoctlGetTermios(fd, unix.TCGETS)
	c.Check(err)
	changed := *before
	changed.Lflag &^= modes
	changed.Cc[unix.VSUSP] = 0 // a suspended script would leave the shell in this mode
	if modes&unix.ICANON != 0 {
		changed.Cc[unix.VMIN], changed.Cc[unix.VTIME] = 1, 0
	}
	c.Check(unix.IoctlSetTermios(fd, unix.TCSETS, &changed))
	restore = func() {
		if before != nil {
			_ = unix.IoctlSetTermios(fd, unix.TCSETS, before) // the terminal may be gone
			before = nil
			then()
		}
	}
	c.OnClose(restore)
	return restore
}

func (s *screen) open(c call) bool {
	in, _ := c.Settings().Stdin.(*os.File)
	if s.out == nil && c.Terminal() != nil && engine.IsTerminal(in) && os.Getenv("TERM") != "dumb" {
		c.Progress("")
		s.in, s.out = in, c.Terminal()
		s.width, s.height = sizeOf(s.out)
		unset(c, in, unix.ICANON|unix.ECHO, func() {
			fmt.Fprint(s.out, "\x1b[?7h\x1b[?25h\x1b[?1049l")
			s.out = nil
			c.Quiet(false)
		})
		c.Quiet(true)
		fmt.Fprint(s.out, "\x1b[?1049h\x1b[?25l\x1b[?7l")
	}
	return s.out != nil
}

func (s *screen) need(c call) {
	if s.out == nil {
		c.Raise("the screen is not open: call term.open() first, and use its result")
	}
}

func (s *screen) draw(c call) results {
	s.need(c)
	s.width, s.height = sizeOf(s.out)
	lines := engine.Strings(c.Arg(1))
	lines = lines[:min(len(lines), s.height)]
	for i, line := range lines {
		lines[i] = "\x1b[K" + strings.ReplaceAll(record.Printable(line, c.Colour()), "\n", " ")
	}
	if len(lines) < s.height {
		lines = append(lines, "\x1b[J")
	}
	_, err := fmt.Fprint(s.out, "\x1b[H"+strings.Join(lines, "\n"))
	c.Check(err)
	return nil
}

var keyNames = []struct{ code, name string }{{"\x1b[A", "up"}, {"\x1b[B", "down"}, {"\x1b[C", "right"}, {"\x1b[D", "left"},
	{"\x1b", "escape"}, {"\n", "enter"}, {"\r", "enter"}, {"\x7f", "backspace"}, {"\b", "backspace"}}

// readable waits a moment for input, so that a stop request or a resize is noticed soon.
func readable(c call, in *os.File, wait time.Duration) bool {
	c.Check(c.Context().Err())
	n, _ := unix.Poll([]unix.PollFd{{Fd: int32(in.Fd()), Events: unix.POLLIN}}, int(min(max(wait, 0), 50*time.Millisecond).Milliseconds()))
	return n > 0
}

func (s *screen) key(c call) results {
	s.need(c)
	clock, wait := c.Settings().Clock, time.Duration(max(c.Number(1), 0)*float64(time.Second))
	for deadline, end := time.Now().Add(wait), clock.Now().Add(wait); s.typed == ""; {
		if width, height := sizeOf(s.out); width != s.width || height != s.height {
			s.width, s.height = width, height
			return ret(str("resize"))
		} else if readable(c, s.in, time.Until(deadline)) {
			buffer := make([]byte, 256)
			n, err := s.in.Read(buffer)
			c.Check(err)
			s.typed = string(buffer[:n])
		} else if !time.Now().Before(deadline) {
			c.Check(clock.Sleep(c.Context(), end.Sub(clock.Now()))) // a virtual clock has not moved meanwhile
			return ret(lua.LNil)
		}
	}
	_, size := utf8.DecodeRuneInString(s.typed)
	name := s.typed[:size]
	if i := slices.IndexFunc(keyNames, func(k struct{ code, name string }) bool { return strings.HasPrefix(s.typed, k.code) }); i >= 0 {
		name, size = keyNames[i].name, len(keyNames[i].code)
	}
	s.typed = s.typed[size:]
	return ret(str(name))
}

func askSecret(c call) results {
	streams := c.Settings()
	in, isFile := streams.Stdin.(*os.File)
	if engine.IsTerminal(in) {
		defer unset(c, in, unix.ECHO, func() { fmt.Fprintln(streams.Stderr) })()
		fmt.Fprint(streams.Stderr, record.Printable(c.Text(1), false))
	}
	var line []byte
	for next := make([]byte, 1); len(line) < 1024; line = append(line, next[0]) {
		for isFile && !readable(c, in, time.Second) {
		}
		if n, _ := streams.Stdin.Read(next); n == 0 || next[0] == '\n' {
			break
		}
	}
	return ret(str(strings.TrimSpace(string(line))))
}
