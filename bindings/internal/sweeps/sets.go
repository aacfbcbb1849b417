package sweeps

import (
	"maps"
	"slices"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/samples"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/collect"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/reading"
	lua "github.com/yuin/gopher-lua"
)

// The options that choose what is read.
var (
	setsOption = engine.P("sets?", "table", "what to read: any of errors, traffic and fec, the sets of `phy`, names of standard "+
		"attributes, and results of `pma.declare`. By default, errors and traffic").Of(bind.Sets)
	countersOption = engine.P("counters?", "string", "short for the sets errors, traffic, or both (all)").Of(shortSetNames)
	fecOption      = engine.P("fec?", "boolean", "short for adding the set fec: the RS-FEC counters, where a port has them")
)

var shortSets = map[string][]*reading.Set{
	"errors":  {reading.Errors},
	"traffic": {reading.Traffic},
	"all":     {reading.Errors, reading.Traffic},
}

var shortSetNames = &engine.Enum{Name: "CounterChoice", Values: slices.Sorted(maps.Keys(shortSets))}

// FindSet is findSet for other modules.
func FindSet(c engine.Call, v lua.LValue) *reading.Set { return findSet(c, v) }

// findSet reads a set's name, or a declared attribute.
func findSet(c engine.Call, v lua.LValue) *reading.Set {
	if own, isDeclared := engine.As[*attribute](v); isDeclared {
		return reading.SetOf(own.Query)
	}
	name := c.ToString(v)
	set := collect.FindSet(name)
	if set == nil {
		known := slices.Concat(collect.SetNames(), attr.Names(attr.ClassPMA), attr.Names(attr.ClassSMP))
		c.Raise("unknown set %q%s", name, engine.Suggest(name, known))
	}
	return set
}

func sweepOptions(c engine.Call, options engine.Table) reading.SweepOptions {
	short := options.Text("counters")
	if short == "" && !options.Has("sets") {
		short = "all"
	}
	usual, known := shortSets[short]
	if !known && short != "" {
		c.Raise("counters must be errors, traffic or all, not %q", short)
	}

	sets := slices.Clone(usual)
	if options.Flag("fec") {
		sets = append(sets, reading.FEC)
	}
	for _, item := range engine.Items(options.Get("sets")) {
		set := findSet(c, item)
		if set.Of == reading.HostLinks {
			c.Raise("the set %s belongs to a host's links: read it with rdma.sweep", set.Name)
		}
		sets = append(sets, set)
	}
	if sets == nil {
		c.Raise(`the list of sets is empty: write one such as { "errors", "fec" }`)
	}
	list, err := reading.Choose(sets...)
	c.Check(err)
	return reading.SweepOptions{
		Sets:      list,
		Sums:      options.Flag("sums"),
		Patient:   options.Flag("patient"),
		ModuleAge: bind.Duration(c, options.Get("module_age")),
	}
}

func findAttribute(c engine.Call, class uint8, name string) *attr.Attribute {
	a := attr.Find(class, name)
	if a == nil {
		c.Raise("unknown attribute %q%s", name, engine.Suggest(name, attr.Names(class)))
	}
	return a
}

func listAttributes(c engine.Call) bind.Results {
	if c.Arg(1) == lua.LNil {
		return engine.Return(engine.List(c, attr.Names(attr.ClassPMA), bind.String))
	}
	fields := findAttribute(c, attr.ClassPMA, c.Text(1)).Fields
	return engine.Return(engine.List(c, fields, func(f *attr.Field) lua.LValue { return bind.String(f.Name) }))
}

func listCounters(c engine.Call) bind.Results { return fieldNames(c, findSet(c, c.Arg(1))) }

func fieldNames(c engine.Call, set *reading.Set) bind.Results {
	return engine.Return(engine.List(c, set.Fields(), func(f counter.Info) lua.LValue { return bind.String(f.Name) }))
}

var counterInfo = engine.P("info", "table|nil", "nil for a counter that ibtally does not know",
	engine.P("unit", "string", "what it counts"),
	engine.P("meaning", "string", ""),
	engine.P("advice?", "string", ""),
	engine.P("set?", "string", "the set that a sweep reads it with"),
	engine.P("metric?", "string", "its name in Prometheus, without prefix or `_total`"),
	engine.P("bytes?", "integer", "the bytes in one count, if it counts data"),
	engine.P("reset_masks", "table", "for each attribute that can clear it alone, the mask that does"),
)

func describe(c engine.Call) bind.Results {
	info, known := samples.Describe(c.Text(1))
	if !known {
		return engine.Return(lua.LNil)
	}
	masks := c.L.CreateTable(0, 0)
	for _, a := range attr.All {
		if f := a.Field(info.Name); f != nil && f.Select != 0 {
			masks.RawSetString(a.Name, bind.Number(f.Select))
		}
	}
	return engine.Return(bind.Table(c,
		bind.Named("unit", bind.String(info.Unit)),
		bind.Named("meaning", bind.String(info.Meaning)),
		bind.Named("advice", bind.Optional(info.Advice)),
		bind.Named("set", bind.Optional(collect.SetHolding(info.Name))),
		bind.Named("metric", bind.Optional(info.Metric)),
		bind.Named("bytes", bind.Nonzero(info.Bytes())),
		bind.Named("reset_masks", masks),
	))
}
