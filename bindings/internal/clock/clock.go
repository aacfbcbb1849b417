// Package clock declares the Lua module that tells the time and waits.
package clock

import (
	"strings"
	"time"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	lua "github.com/yuin/gopher-lua"
)

const span = `seconds, or a string such as "500ms" or "5m"`

// Module declares clock.
func Module() *engine.Module {
	return &engine.Module{
		Name:    "clock",
		Summary: "Tells the time and waits. In tests the clock is virtual, and waiting takes no time.",
		Funcs: []engine.Func{{
			Name:    "now",
			Summary: "Gives the time.",
			Results: bind.Params{engine.P("time", "number", "seconds since 1970, with fractions")},
			Example: `print(clock.now())`,
			Run:     now,
		}, {
			Name:    "sleep",
			Summary: "Flushes the output and waits.",
			Params:  bind.Params{engine.P("duration", "number|string", span)},
			Example: `clock.sleep("100ms")`,
			Run:     sleep,
		}, {
			Name: "every",
			Summary: "Repeats a loop at a steady pace, starting at once. It does not drift, and skips the beats " +
				"that a slow round has missed. Each round's output is flushed.",
			Params: bind.Params{
				engine.P("period", "number|string", span),
				engine.P("count?", "integer", "how many rounds; for ever by default"),
			},
			Results: bind.Params{engine.P("iterator", "function", "gives the round's number").Yielding(engine.P("round", "integer", ""))},
			Example: `for round in clock.every(1, 3) do print(round) end`,
			Run:     every,
		}, roundsFunc, typedFunc, {
			Name:    "parse",
			Summary: "Reads a date, with or without a time of day. One with no zone is in UTC.",
			Params:  bind.Params{engine.P("text", "string", `such as "2026-01-05", "2026-01-05 09:30" or "2026-01-05T09:30:00+01:00"`)},
			Results: bind.Params{engine.P("time", "number|nil", "seconds since 1970")},
			Example: `print(clock.parse("2026-01-05 09:30"))`,
			Run:     parse,
		}, {
			Name:    "seconds",
			Summary: "Reads a duration.",
			Params:  bind.Params{engine.P("text", "string", `such as "90", "1h30m" or "2 days"`)},
			Results: bind.Params{engine.P("seconds", "number|nil", "nil if it is not one")},
			Example: `print(clock.seconds("1h30m"))`,
			Run:     seconds,
		}},
	}
}

func now(c engine.Call) bind.Results {
	return engine.Return(bind.Time(c.Settings().Clock.Now()))
}

func sleep(c engine.Call) bind.Results {
	wait := bind.Duration(c, c.Arg(1))
	c.Pause(false)
	c.Check(c.Settings().Clock.Sleep(c.Context(), wait))
	return nil
}

func seconds(c engine.Call) bind.Results {
	duration, err := engine.ParseDuration(c.Text(1))
	if err != nil {
		return engine.Return(lua.LNil)
	}
	return engine.Return(bind.Number(duration.Seconds()))
}

func every(c engine.Call) bind.Results {
	return engine.Return(c.Iterator(newLoop(c, c.Arg(1), c.Arg(2)).next))
}

func parse(c engine.Call) bind.Results {
	text := strings.Replace(strings.TrimSpace(c.Text(1)), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if parsed, err := time.Parse(layout, text); err == nil {
			return engine.Return(bind.Time(parsed))
		}
	}
	return engine.Return(lua.LNil)
}
