package sweeps

import (
	"slices"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/reading"
	lua "github.com/yuin/gopher-lua"
)

var eachMethod = engine.Func{
	Name:    "each",
	Summary: "Iterates over the ports that were read. It reports nothing, and passes over the quiet ones faster than a script can.",
	Params: bind.Params{
		engine.P("counters?", "string[]", "only the ports where one of these is above 0, or in doubt"),
		engine.P("options?", "table", "",
			engine.P("above?", "number", "in place of 0; math.huge leaves only those in doubt"),
			engine.P("below?", "number", "those below this, and not those above anything"),
			engine.P("times?", "string", "a counter that the limit is multiplied by, for a limit on a ratio"),
			engine.P("far?", "boolean", "take the counters from the far end of the cable, and `times` from this one")),
	},
	Results: bind.Params{engine.P("iterator", "function", "gives a port and its sample").Yielding(loopPort, loopSample)},
	Example: sweepAll + `for port, sample in sweep:each { "LinkDownedCounter" } do print(port, sample.LinkDownedCounter) end`,
	Run:     onSweep(each),
}

// sieve picks the ports that are worth a script's look.
type sieve struct {
	sweep   *Sweep
	places  *byLayout[[]int]
	times   *byLayout[[]int] // nil for a plain limit
	limit   float64
	isBelow bool
	isFar   bool
}

func each(c engine.Call, w *Sweep) lua.LValue {
	wanted := func(e *reading.Entry) bool { return e.Err == nil }
	if names := engine.Strings(c.Arg(2)); names != nil {
		wanted = w.newSieve(c, names, c.Options(3)).keeps
	}
	return w.iterate(c, record.CountersField, wanted, func(i int) engine.Object { return w.Sample(i) })
}

func (w *Sweep) newSieve(c engine.Call, names []string, options engine.Table) *sieve {
	s := &sieve{sweep: w, places: w.placesOf(c, names), isBelow: options.Has("below"), isFar: options.Flag("far")}
	s.limit = float64(lua.LVAsNumber(options.Get("above")))
	if s.isBelow {
		s.limit = float64(lua.LVAsNumber(options.Get("below")))
	}
	if s.isBelow && options.Has("above") {
		c.Raise("give above or below, not both")
	}
	if options.Has("times") {
		s.times = w.placesOf(c, []string{options.Text("times")})
	}
	return s
}

// placesOf finds some of the ports' counters in each layout.
func (w *Sweep) placesOf(c engine.Call, names []string) *byLayout[[]int] {
	for _, name := range names {
		w.needAsked(c, name)
		if !w.AskedOfPorts(name) {
			c.Raise("%s does not belong to a port: use Sweep:rows or Sweep:over", name)
		}
	}
	return placesIn(names)
}

func placesIn(names []string) *byLayout[[]int] {
	return forEachLayout(func(layout *counter.Layout) (places []int) {
		for _, name := range names {
			if i := layout.Index(name); i >= 0 {
				places = append(places, i)
			}
		}
		return places
	})
}

func (s *sieve) keeps(e *reading.Entry) bool {
	judged := e
	if s.isFar {
		judged = s.sweep.farEntry(e)
	}
	if e.Err != nil || judged == nil || judged.Err != nil {
		return false
	}

	limit := s.limit
	if s.times != nil {
		limit *= s.factor(&e.Sample)
	}
	sample := &judged.Sample
	for _, i := range s.places.get(sample.Layout) {
		state := sample.State(i)
		if state.Doubtful() || state == counter.OK && s.isBeyond(s.value(sample, i), limit) {
			return true
		}
	}
	return false
}

func (s *sieve) isBeyond(value, limit float64) bool {
	if s.isBelow {
		return value < limit
	}
	return value > limit || limit == 0 && value != 0 // a gauge can be negative
}

// factor is 0 where it is not known, which keeps every port that has counted anything.
func (s *sieve) factor(sample *counter.Sample) float64 {
	places := s.times.get(sample.Layout)
	if len(places) == 0 || sample.State(places[0]) != counter.OK {
		return 0
	}
	return s.value(sample, places[0])
}

func (s *sieve) value(sample *counter.Sample, i int) float64 {
	if s.sweep.Kind == counter.Rate {
		sample = new(sample.PerSecond())
	}
	return sample.Float(i)
}

func (w *Sweep) farEntry(e *reading.Entry) *reading.Entry {
	if e.Port.Peer == nil {
		return nil
	}
	if i := w.Find(e.Port.Peer); i >= 0 {
		return &w.Entries[i]
	}
	return nil
}

// countPorts counts the ports that have any of some fields.
func (w *Sweep) countPorts(fields []counter.Info) (ports int) {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	places := placesIn(names)
	for i := range w.Entries {
		e := &w.Entries[i]
		isThere := func(place int) bool { return e.Sample.State(place) != counter.Absent }
		if e.Err == nil && slices.ContainsFunc(places.get(e.Sample.Layout), isThere) {
			ports++
		}
	}
	return ports
}
