package bindings

import (
	"time"

	"github.com/ibtally/ibtally/engine"
	lua "github.com/yuin/gopher-lua"
)

func clockModule() *engine.Module {
	const span = `seconds, or a string such as "500ms" or "5m"`
	return &engine.Module{
		Name: "clock", Summary: "Tells the time and waits. In tests the clock is virtual, and waiting takes no time.",
		Funcs: []engine.Func{{
			Name: "now", Summary: "Gives the time.", Results: params{p("time", "number", "seconds since 1970, with fractions")}, Example: `print(clock.now())`,
			Run: func(c call) results { return ret(seconds(c.Settings().Clock.Now())) },
		}, {
			Name: "sleep", Summary: "Flushes the output and waits.", Params: params{p("duration", "number|string", span)}, Example: `clock.sleep("100ms")`,
			Run: func(c call) results {
				wait := duration(c, c.Arg(1))
				c.Pause(false)
				c.Check(c.Settings().Clock.Sleep(c.Context(), wait))
				return nil
			},
		}, {
			Name:    "every",
			Summary: "Repeats a loop at a steady pace, starting at once. It does not drift, and skips the beats that a slow round has missed. Each round's output is flushed.",
			Params:  params{p("period", "number|string", span), p("count?", "integer", "how many rounds; for ever by default")},
			Results: params{p("iterator", "function", "gives the round's number")}, Example: `for round in clock.every(1, 3) do print(round) end`, Run: every,
		}, {
			Name: "seconds", Summary: "Reads a duration.", Params: params{p("text", "string", `such as "90", "1h30m" or "2 days"`)},
			Results: params{p("seconds", "number|nil", "nil if it is not one")}, Example: `print(clock.seconds("1h30m"))`,
			Run: func(c call) results {
				if d, err := engine.ParseDuration(c.Text(1)); err == nil {
					return ret(num(d.Seconds()))
				}
				return ret(lua.LNil)
			},
		}},
	}
}

func every(c call) results {
	period, clock := duration(c, c.Arg(1)), c.Settings().Clock
	if period == 0 {
		c.Raise("the period must be above 0")
	}
	endless, count, round := c.Arg(2) == lua.LNil, int(c.Number(2)), 0
	var start time.Time
	return ret(c.Iterator(func(c call) results {
		if round++; !endless && round > count {
			return nil
		} else if round == 1 {
			start = clock.Now()
			return ret(num(round))
		}
		c.Pause(true)
		c.Check(clock.Sleep(c.Context(), period-clock.Now().Sub(start)%period))
		return ret(num(round))
	}))
}
