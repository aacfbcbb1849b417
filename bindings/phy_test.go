package bindings

import (
	"strings"
	"testing"
	"time"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/scripts"
)

// anyPHYCall makes seeded calls of everything that can send NVIDIA's class, with arguments that are meant to do harm.
const anyPHYCall = `
	script { resets = true }
	math.randomseed(16)
	local ports = fabric.discover():ports()
	local function pick(list) return list[math.random(#list)] end
	local function sets(prefix)
	  local names = { "errors", "histogram", "retries", "link", "module", "uptime", "node", "flags", "9" }
	  return { prefix .. pick(names), prefix .. pick(names) }
	end
	local function attribute()
	  return pma.declare {
	    name = "Any", clears = pick { true, false }, start = pick { 24, 32, 36, 40, 64 },
	    class = pick { 0x0a, 0x0a, 0x10a, 0x8a, 10.0 },
	    id = pick { 0x51, 0x50, 0xff52, 0x10051, 0x17, 0x78, 0x51 - 65536, math.random(0xffff) },
	    fields = { { name = "Value", offset = pick { 0, 32, 64 }, bits = pick { 1, 8, 64 } } },
	  }
	end
	local calls = {
	  function() phy.read(pick(ports), { sets = sets(""), module_age = math.random(0, 5) }) end,
	  function() phy.read(pick(ports), { [pick { "clr", "page", "payload", "reset" }] = 1 }) end,
	  function() phy.sweep({ pick(ports), pick(ports) }, { sets = sets("") }) end,
	  function() pma.sweep({ pick(ports) }, { sets = sets("phy_") }) end,
	  function() pma.query(pick(ports), attribute()) end,
	  function() pma.sweep({ pick(ports) }, { sets = { attribute() } }) end,
	  function() pma.reset(pick(ports), { pick(phy.fields("errors")) }) end,
	  function() pma.reset(pick(ports), pick(sets("phy_"))) end,
	  function() pma.reset(pick(ports), attribute()) end,
	}
	for _ = 1, 3000 do pcall(pick(calls)) end`

func TestNoLuaCallClearsAPHYCounter(t *testing.T) {
	s, clock := NewSession(), engine.NewVirtualClock(time.Unix(1e9, 0))
	if err := s.Configure(t.Context(), Config{Fabric: "demo", Clock: clock, Bundled: scripts.FS}); err != nil {
		t.Fatal(err)
	}
	e := &engine.Engine{Modules: s.Modules(), Bundled: scripts.FS}
	script, err := e.Load("any.lua", []byte(anyPHYCall))
	if err != nil {
		t.Fatal(err)
	}
	var printed strings.Builder
	if result := e.Run(t.Context(), script, nil, engine.Options{Stdout: &printed, Stderr: &printed, Clock: clock}); result.Err != nil {
		t.Fatal(result.Err)
	}
	simulator := s.inner.Sim()
	if seen := simulator.Vendor; seen.Requests < 2000 || seen.Sets+seen.Clears+seen.LatchedReads != 0 {
		t.Errorf("%+v", seen)
	}

	// The simulator does notice a Get that clears.
	var request mad.Request
	request.General(mad.Address{LID: simulator.Origin().LID()}, mad.ClassNVIDIA, mad.Get, 0x51, 0x5008)
	copy(request.Message[36:], []byte{0, 1, 0, 0x16, 0x80})
	simulator.Answer(simulator.Origin(), &request.Packet)
	if simulator.Vendor.Clears != 1 {
		t.Errorf("a clearing Get went unnoticed: %+v", simulator.Vendor)
	}
}
