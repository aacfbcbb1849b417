package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/sim"
	lua "github.com/yuin/gopher-lua"
)

// The options that several functions declare.
var (
	portOption = engine.P("port", "string", `such as "leaf01/3", or an adapter's name`)
	nodeOption = engine.P("node", "string", "its name")
	rateOption = engine.P("rate?", "string", "the best rate that both ends allow; 4xHDR by default")
)

// call is one call of a setting or an event. Its methods read an option by name, and raise if the value is wrong.
type call struct {
	engine.Call
	lab     Lab
	options engine.Table
}

func (c call) simulator() *sim.Sim {
	return c.lab.Simulator(c.Call)
}

func (c call) text(name string) string {
	return c.options.Text(name)
}

// duration gives 0 for an option that is not set.
func (c call) duration(name string) time.Duration {
	return bind.Duration(c.Call, c.options.Get(name))
}

func (c call) integer(name string, fallback, low, high int) int {
	return bind.Within(c.Call, c.options, name, fallback, low, high)
}

func (c call) guid(name string) uint64 {
	return bind.Exact(c.Call, name, c.options.Get(name))
}

// share reads a number from 0 to 1.
func (c call) share(name string, fallback float64) float64 {
	n := c.options.Number(name, fallback)
	inRange := n >= 0 && n <= 1 // false for NaN
	if !inRange {
		c.Raise("%s must be from 0 to 1, not %v", name, n)
	}
	return n
}

// choice reads one of a few words, or gives "" for an option that is not set.
func (c call) choice(name string, choices ...string) string {
	chosen := c.text(name)
	if c.options.Has(name) && !slices.Contains(choices, chosen) {
		c.Raise("%s must be one of %s, not %q", name, strings.Join(choices, ", "), chosen)
	}
	return chosen
}

func (c call) rate(name string) (int, fabric.Speed) {
	lanes, speed, err := bind.Rate(cmp.Or(c.text(name), "4xHDR"))
	c.Check(err)
	return lanes, speed
}

func (c call) port(name string) *fabric.Port {
	return c.portAt(c.text(name))
}

func (c call) node(name string) *fabric.Node {
	return c.port(name).Node
}

// cabledPort reads a port for a fault that needs it to have a cable.
func (c call) cabledPort(name string) *fabric.Port {
	return c.cabledPortAt(c.text(name))
}

func (c call) cabledPortAt(text string) *fabric.Port {
	port := c.portAt(text)
	if port.Peer == nil {
		c.Raise(`%v has no cable: name one that has, as in "leaf01/3"`, port)
	}
	return port
}

// portAt finds a port by its address, and not by an option's name.
func (c call) portAt(text string) *fabric.Port {
	address, err := fabric.ParseAddress(text)
	c.Check(err)
	s := c.simulator()
	port, err := s.Find(address)
	if err != nil {
		suggestion, _ := bind.NearestName(s.Fabric, address.Name)
		c.Check(fmt.Errorf("%w%s", err, suggestion))
	}
	return port
}

// perSecond reads how fast a counter rises.
func perSecond(v lua.LValue) (rate float64, valid bool) {
	n, isNumber := v.(lua.LNumber)
	return float64(n), isNumber && n >= 0 && n < 1e18
}
