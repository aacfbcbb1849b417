package term

import (
	"strings"
	"time"
	"unicode/utf8"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	lua "github.com/yuin/gopher-lua"
)

// namedKeys are tried in order, so the arrows come before the escape that they start with.
var namedKeys = []struct{ code, name string }{
	{"\x1b[A", "up"},
	{"\x1b[B", "down"},
	{"\x1b[C", "right"},
	{"\x1b[D", "left"},
	{"\x1b", "escape"},
	{"\n", "enter"},
	{"\r", "enter"},
	{"\x7f", "backspace"},
	{"\b", "backspace"},
}

func (s *screen) key(c engine.Call) bind.Results {
	s.requireOpen(c)
	wait := time.Duration(max(c.Number(1), 0) * float64(time.Second))

	// People type in real time, even when the script's clock is virtual.
	clock := c.Settings().Clock
	realDeadline := time.Now().Add(wait)
	scriptDeadline := clock.Now().Add(wait)

	for s.typed == "" {
		size := measure(s.out)
		if size != s.size {
			s.size = size
			return engine.Return(bind.String("resize"))
		}
		if pollInput(c, s.in, time.Until(realDeadline)) {
			s.readTyped(c)
			continue
		}
		if time.Until(realDeadline) <= 0 {
			// A virtual clock has not moved meanwhile.
			c.Check(clock.Sleep(c.Context(), scriptDeadline.Sub(clock.Now())))
			return engine.Return(lua.LNil)
		}
	}
	name, rest := cutKey(s.typed)
	s.typed = rest
	return engine.Return(bind.String(name))
}

func (s *screen) readTyped(c engine.Call) {
	buffer := make([]byte, 256)
	n, err := s.in.Read(buffer)
	c.Check(err)
	s.typed = string(buffer[:n])
}

// cutKey takes the first key off what was typed.
func cutKey(typed string) (name, rest string) {
	for _, key := range namedKeys {
		if rest, found := strings.CutPrefix(typed, key.code); found {
			return key.name, rest
		}
	}
	_, length := utf8.DecodeRuneInString(typed)
	return typed[:length], typed[length:]
}
