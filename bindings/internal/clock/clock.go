// Package clock declares the Lua module that tells the time and waits.
package clock

import (
	"strings"
	"time"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	lua "github.com/yuin/gopher-lua"
)

// Module declares clock.
func Module() *engine.Module {
	const span = `seconds, or a string such as "500ms" or "5m"`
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
			Results: bind.Params{engine.P("iterator", "function", "gives the round's number")},
			Example: `for round in clock.every(1, 3) do print(round) end`,
			Run:     every,
		}, {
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
	period := bind.Duration(c, c.Arg(1))
	if period == 0 {
		c.Raise("the period must be above 0")
	}
	rounds := &loop{
		clock:   c.Settings().Clock,
		period:  period,
		endless: c.Arg(2) == lua.LNil,
		count:   int(c.Number(2)),
	}
	return engine.Return(c.Iterator(rounds.next))
}

// loop is the state of one clock.every.
type loop struct {
	clock   engine.Clock
	period  time.Duration
	endless bool
	count   int

	round int
	start time.Time
}

// next waits until a round is due, and gives its number.
func (l *loop) next(c engine.Call) bind.Results {
	l.round++
	if !l.endless && l.round > l.count {
		return nil
	}
	if l.round == 1 {
		l.start = l.clock.Now()
	} else {
		l.awaitBeat(c)
	}
	return engine.Return(bind.Number(l.round))
}

// awaitBeat counts from the first round, so that the time that each round takes does not add up.
func (l *loop) awaitBeat(c engine.Call) {
	c.Pause(true)
	sinceBeat := l.clock.Now().Sub(l.start) % l.period
	c.Check(l.clock.Sleep(c.Context(), l.period-sinceBeat))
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
