package clock

import (
	"time"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	lua "github.com/yuin/gopher-lua"
)

var roundsFunc = engine.Func{
	Name: "rounds",
	Summary: "Calls a function again and again, for a script such as a watcher. " +
		"A round in which the source fails is `unchecked`, and the next one tries again. " +
		"Under `serve`, the server's rounds take the place of `every` and `count`, and the script stays alive between them.",
	Params: bind.Params{engine.P("loop", "table", "",
		engine.P("every", "number|string", span),
		engine.P("count?", "integer", "how many rounds; for ever by default"),
		engine.P("work", "function", "gets the round's number, and true if no round follows"),
		engine.P("conclude?", "function",
			"reports how things stand, after the last round or after each round of `serve`; it may give an exit status"))},
	Example: `local total = 0
clock.rounds {
  every = 1,
  count = 3,
  work = function(round) total = total + round end,
  conclude = function() out.summary { total = total } end,
}`,
	Run: rounds,
}

func rounds(c engine.Call) bind.Results {
	given := c.Options(1)
	work, conclude := given.Get("work"), given.Get("conclude")
	if c.IsServed() {
		for round := 1; ; round++ {
			failure := c.Attempt(work, bind.Number(round), lua.LFalse)
			c.EndRound(statusFrom(c, conclude), failure)
		}
	}

	beats := newLoop(c, given.Get("every"), given.Get("count"))
	for beats.next(c) != nil {
		_ = c.Attempt(work, bind.Number(beats.round), lua.LBool(beats.isLast())) // a failure has been reported
	}
	if status := statusFrom(c, conclude); status != engine.StatusClean {
		c.Exit(status)
	}
	return nil
}

// statusFrom calls a script's conclude, if it has one.
func statusFrom(c engine.Call, conclude lua.LValue) int {
	if conclude == lua.LNil {
		return engine.StatusClean
	}
	c.L.Push(conclude)
	c.L.Call(0, 1)
	defer c.L.Pop(1)
	return int(lua.LVAsNumber(c.L.Get(-1)))
}

// loop keeps a steady pace.
type loop struct {
	clock   engine.Clock
	period  time.Duration
	endless bool
	count   int

	round int
	start time.Time
}

func newLoop(c engine.Call, period, count lua.LValue) *loop {
	l := &loop{
		clock:   c.Settings().Clock,
		period:  bind.Duration(c, period),
		endless: count == lua.LNil,
		count:   int(lua.LVAsNumber(count)),
	}
	if l.period == 0 {
		c.Raise("the period must be above 0")
	}
	return l
}

func (l *loop) isLast() bool { return !l.endless && l.round == l.count }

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
