-- What makes a large fabric cheap to follow: sieves in Go, and readings that build on the one before.
local SETS = { "errors", "traffic", "phy_errors", "phy_uptime" }

local function large(model)
  sim.fat_tree { leaves = 12, spines = 6, hosts = 6, rate = "4xNDR" }
  sim.model(model or {})
  sim.traffic { age = "30d", load = 0.4 }
end

local function follow()
  clock.sleep(20)
  return pma.sweep("all", { sets = SETS, follow = true, turns = 10 })
end

local function labels(iterator)
  local list = {}
  for port in iterator do table.insert(list, port.label) end
  table.sort(list)
  return list
end

test.case("turns halve the queries, and lose no bit", function()
  large()
  local first = follow()
  local before, port = first, first.fabric:find("leaf02/2")
  local bits, seconds, mads = 0, 0, 0
  for _ = 1, 20 do
    local now = follow()
    local delta = now:since(before):get(port)
    if delta:state("phy_received_bits") == "ok" then
      bits, seconds = bits + delta.phy_received_bits, seconds + delta.seconds + delta.phy_age
    else
      assert(now:get(port).phy_age > 0)
    end
    before, mads = now, mads + now.cost.mads
  end
  test.equal(bits, before:since(first):get(port).phy_received_bits)
  assert(math.abs(seconds * 1000 - before:since(first):get(port).time_since_last_clear) < 500)
  clock.sleep(20)
  local in_full = pma.sweep("all", { sets = SETS, follow = true }).cost.mads
  assert(mads / 20 < 0.62 * in_full, mads / 20 / in_full)
end)

test.case("an error that only the narrow counter has is seen in its own round, and counted once", function()
  large { wide_errors = false }
  local before = follow()
  local port = before.fabric:find("leaf02/2")
  local start = before:get(port).PortRcvErrors
  for round = 1, 12 do
    sim.set_counters { port = "leaf02/2", counters = { PortRcvErrors = start + math.floor(round / 2) } }
    local now = follow()
    test.equal(now:since(before):get(port).PortRcvErrors, 1 - round % 2)
    before = now
  end
end)

for name, model in pairs { ["no wide form"] = { error_bits = 32 }, ["a wide form of 0"] = { wide_errors = false } } do
  test.case("a sum that is stuck stands for nothing with " .. name, function()
    large(model)
    sim.set_counters { port = "leaf02/1", counters = { PortRcvErrors = 65535 } }
    local before = follow()
    local port = before.fabric:find("leaf02/2")
    for _ = 1, 3 do
      sim.set_counters { port = "leaf02/2", counters = { PortRcvErrors = before:get(port).PortRcvErrors + 1 } }
      local now = follow()
      test.equal(now:since(before):get(port).PortRcvErrors, 1)
      before = now
    end
  end)
end

test.case("a counter whose sum is stuck is left to its wide form, and read in full where that moves", function()
  large()
  sim.set_counters { port = "leaf02/1", counters = { PortRcvErrors = 70000 } }
  local before = follow()
  local port = before.fabric:find("leaf02/2")
  local start = before:get(port).PortRcvErrors
  for round = 1, 12 do
    sim.set_counters { port = "leaf02/2", counters = { PortRcvErrors = start + math.floor(round / 2) } }
    local now = follow()
    test.equal(now:since(before):get(port).PortRcvErrors, 1 - round % 2)
    before = now
  end
end)

test.case("a shelved sweep comes back whole", function()
  large { wide_errors = false }
  sim.set_counters { port = "leaf02/2", counters = { PortRcvErrors = 7 } }
  sim.mishandle { node = "leaf03", attribute = "PortCounters" }
  local sweep = pma.sweep(fabric.discover():ports(), { sets = SETS, report = false })
  assert(sweep.failed > 0)
  assert(history.encode(sweep:shelve()()) == history.encode(sweep))
end)

test.case("each takes limits, ratios and the far end", function()
  sim.fat_tree {}
  sim.set_counters { port = "leaf01/2", counters = { PortRcvErrors = 5, PortXmitDiscards = 1 } }
  sim.set_counters { port = "leaf01/3", counters = { PortRcvErrors = 50, PortXmitDiscards = 100 } }
  sim.model { node = "leaf02", error_bits = 32 }
  sim.set_counters { port = "leaf02/1", counters = { PortRcvErrors = 65535 } }
  local sweep, errors = pma.sweep("all"), { "PortRcvErrors" }
  test.equal(labels(sweep:each(errors, { above = 5 })), { "leaf01/3", "leaf02/1" })
  test.equal(labels(sweep:each(errors, { above = math.huge })), { "leaf02/1" })
  test.equal(labels(sweep:each(errors, { above = 2, times = "PortXmitDiscards" })), { "leaf01/2", "leaf02/1" })
  test.equal(#labels(sweep:each(errors, { below = 6 })), sweep.count - 1)
  local far_ends = { sweep.fabric:find("leaf01/3").peer.label, sweep.fabric:find("leaf02/1").peer.label }
  table.sort(far_ends)
  test.equal(labels(sweep:each(errors, { above = 5, far = true })), far_ends)
end)

test.case("where gives what a loop would, with few tests", function()
  large()
  sim.degrade { port = "leaf02/2", rate = "2xHDR" }
  sim.unplug { port = "leaf03/7" }
  local ports = fabric.discover():ports()
  for _, test_of in ipairs {
    function(port) return port.state == "Down" end,
    function(port) return port.gbps and port.gbps < 400 and port.link == port end,
    function(port) return port.peer and port.peer.node.type == "ca" end,
  } do
    local expected, calls = {}, 0
    for _, port in ipairs(ports) do expected[#expected + 1] = test_of(port) and port.label or nil end
    local found = fabric.where(ports, function(port)
      calls = calls + 1
      return test_of(port)
    end)
    for i, port in ipairs(found) do found[i] = port.label end
    test.equal(found, expected)
    assert(#expected > 0 and calls < 15, calls)
  end
end)
