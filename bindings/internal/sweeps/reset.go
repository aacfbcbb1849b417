package sweeps

import (
	"fmt"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/samples"
	"github.com/ibtally/ibtally/bindings/internal/subnet"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/reading"
	"github.com/ibtally/ibtally/hw/source"
	lua "github.com/yuin/gopher-lua"
)

func (b binding) resetFunc() engine.Func {
	return engine.Func{
		Name: "reset",
		Summary: "Clears counters. It needs `resets = true` in the header, or `--allow-reset`. All output is flushed first, " +
			"and a known port must first prove that its LID is still its own.",
		Params: bind.Params{
			engine.P("target", "Port|Port[]|string|integer", "one port or many"),
			engine.P("counters", "string[]|nil", "cleared in every attribute that holds them"),
			engine.P("options?", "table", "", portOption,
				engine.P("attribute?", "string", "only in this attribute; with no counters, all of it").Of(bind.PMAAttributes),
				engine.P("mask?", "string", "with an attribute: CounterSelect, and CounterSelect2 above bit 15")),
		},
		Results: bind.Params{
			engine.P("done", "boolean|nil", "failures among many ports become `unchecked` records, and give false"),
			bind.Failure,
		},
		Example: "script { summary = \"Clear one counter\", resets = true }\npma.reset(\"leaf01/3\", { \"SymbolErrorCounter\" })",
		Run:     b.reset,
	}
}

func needResets(c engine.Call) {
	if !c.MayReset() {
		c.Raise("resets are not allowed here: a script needs resets = true in its header, " +
			"the REPL and -e need --allow-reset, and serve and --sandbox never allow them")
	}
}

func resetSelection(c engine.Call) attr.Selection {
	options := c.Options(3)
	selection := attr.Selection{Counters: engine.Strings(c.Arg(2))}
	if c.Arg(2) != lua.LNil && len(selection.Counters) == 0 {
		c.Raise("the list of counters is empty")
	}
	for _, name := range selection.Counters {
		samples.CheckName(c, name)
	}
	if options.Has("attribute") {
		selection.Attribute = findAttribute(c, attr.ClassPMA, options.Text("attribute"))
	}
	if options.Has("mask") {
		selection.Mask = bind.Exact(c, "mask", options.Get("mask"))
		if selection.Mask == 0 || selection.Attribute == nil || selection.Counters != nil {
			c.Raise("a mask must not be 0, needs an attribute, and cannot go with a list of counters")
		}
	}
	c.Reject(selection.Check())
	return selection
}

func (b binding) reset(c engine.Call) bind.Results {
	needResets(c)
	selection := resetSelection(c)
	if c.Arg(1).Type() == lua.LTTable {
		return b.resetMany(c, selection)
	}
	t, err := b.findTarget(c, portNumber(c, c.Options(3)))
	if err != nil {
		return subnet.Fail(c, nil, err)
	}
	if failure := b.clear(c, []reading.Target{t.Target}, selection)[0]; failure != nil {
		return t.fail(c, failure)
	}
	return engine.Return(lua.LTrue)
}

func (b binding) resetMany(c engine.Call, selection attr.Selection) bind.Results {
	if c.Options(3).Has("port") {
		c.Raise("the port option goes with one target")
	}
	ports := subnet.PortList(c.Arg(1))
	var targets []reading.Target
	for _, port := range ports {
		port.Owner.Prepare(c, b.Session)
		targets = append(targets, reading.At(port.Port))
	}

	var failed failures
	for i, failure := range b.clear(c, targets, selection) {
		if failure != nil {
			failed.add(ports[i], "", failure)
		}
	}
	failed.report(c)
	return engine.Return(lua.LBool(failed.groups == nil))
}

// clear gives each target's failure, or nil.
func (b binding) clear(c engine.Call, targets []reading.Target, selection attr.Selection) (failures []error) {
	b.ask(c, true, func(from source.Source) (err error) {
		failures, err = from.Reset(c.Context(), targets, selection)
		return err
	})
	for i, failure := range failures {
		if failure != nil {
			failures[i] = fmt.Errorf("not reset: %w", failure)
		}
	}
	return failures
}
