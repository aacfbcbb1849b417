-- Scripts as a newcomer writes them, which must not pass by accident.
local function lua(code, args)
  return test.run(test.file("code.lua", code), args)
end

local function kinds(records)
  local list = {}
  for i, record in ipairs(records) do
    list[i] = record.kind
  end
  return list
end

-- Measuring

test.case("measure gives what rose in its window", function()
  sim.fat_tree {}
  sim.set_counters { port = "leaf01/3", counters = { LinkDownedCounter = 7 } }
  sim.flap { port = "leaf01/3", every = "10s" }
  for _, ports in ipairs { "all", fabric.discover():ports() } do
    local delta = pma.measure(ports, "1m", { counters = "errors" })
    local port = delta.fabric:find("leaf01/3")
    test.equal({ delta.kind, math.floor(delta.seconds + 0.5), delta:get(port).LinkDownedCounter }, { "delta", 60, 6 })
    test.equal(delta:get(port):state("PortXmitData"), "unasked")
  end
  test.contains(lua([[pma.measure("all", 0)]]).errors, "the window must be above 0")
end)

test.case("measure says once what it could not read", function()
  sim.fat_tree {}
  sim.silence { node = "gpu003", at = 2 }
  local result = lua([[pma.measure(fabric.discover():ports(), 5)]])
  test.equal({ result.status, #result.unchecked }, { 3, 1 })
end)

-- Limits

test.case("under finds a dim lane, with a limit below 0", function()
  sim.fat_tree { rate = "4xNDR" }
  sim.dim_lane { port = "leaf01/3", lane = 0, db = 15 }
  local result = lua([[
    for port, _, dbm in phy.sweep(fabric.discover():links(), { sets = { "module" } }):under { rx_power_lane0 = -10 } do
      print(port.label, dbm < -10)
    end
    for gauge in phy.read("leaf01/3"):under { rx_power_lane0 = -10, rx_power_lane1 = -10 } do print(gauge) end]])
  test.equal(result.output, "leaf01/3\ttrue\nrx_power_lane0\n")
  test.contains(lua([[pma.read("gpu001"):under { PortXmitPkts = -1 }]]).errors, "must be a number of 0 or more")
  test.contains(lua([[phy.read("gpu001"):under { node_firmware = 1 }]]).errors, "is text")
end)

test.case("under takes no lower bound for a low value", function()
  sim.fat_tree {}
  sim.traffic {}
  clock.sleep(60)
  sim.clear { port = "gpu003", at = 3 }
  local code = [[for port in pma.measure({ fabric.locate("gpu003") }, 5):under { PortXmitPkts = arg[1] } do
    out.finding { kind = "idle", port = port }
  end]]
  local result = lua(code, { "1e15" })
  test.equal({ result.findings, kinds(result.unchecked) }, { {}, { "reset" } })
  test.equal(kinds(lua(code, { "1e15" }).findings), { "idle" })
  test.equal(lua(code, { "1" }).status, 0)
end)

local VENDOR_SET = [[
  local RN = pma.declare { name = "PortRNCounters", id = 0x99,
    fields = { { name = "RcvRNPkt", offset = 64, bits = 64 }, { name = "RcvRNError", offset = 192, bits = 64 } } }
  local ports = fabric.discover():ports { type = "switch", linked = true }
  local before = pma.sweep(ports, { sets = { RN, "errors" } })
  clock.sleep(5)
  local delta = pma.sweep(ports, { sets = { RN, "errors" } }):since(before) ]]

test.case("a comparison that judged no port is unchecked", function()
  sim.fat_tree {}
  for _, comparison in ipairs {
    "delta:over { RcvRNError = 0 }",
    "delta:under { RcvRNPkt = 1 }",
    "delta:over {}",
    "delta:only {}:over { SymbolErrorCounter = 0 }",
    "delta:over { SymbolErrorCounter = 0 } delta:over { RcvRNError = 0 }",
    "for _, sample in delta:each() do sample:over { RcvRNError = 0 } end",
  } do
    local result = lua(VENDOR_SET .. comparison)
    test.equal({ result.status, kinds(result.unchecked) }, { 3, { "nothing-judged" } }, comparison)
  end
  local partly = lua(VENDOR_SET .. "delta:over { RcvRNError = 0, SymbolErrorCounter = 0 }")
  test.equal(partly.status, 0)
  test.contains(partly.errors, "not every port has RcvRNError")
end)

-- Choosing ports

test.case("a sweep of links() reads both ends, each once", function()
  sim.fat_tree {}
  sim.traffic {}
  sim.bad_cable { port = "gpu003", ber = 1e-8 }
  local result = lua([[
    local links = fabric.discover():links()
    local before = pma.sweep(links)
    clock.sleep("5s")
    for port, _, n in pma.sweep(links):since(before):over { SymbolErrorCounter = 0 } do
      out.finding { port = port, kind = "symbols", value = n }
    end]])
  test.equal(#result.findings, 1)
  test.contains(result.findings, { node = "gpu003 mlx5_0" })

  local links = fabric.discover():links()
  local ends = 2 * #links
  table.insert(links, links[1].peer)
  test.equal({ pma.sweep(links).count, phy.sweep(links).count, pma.sweep("all"):only(links).count },
    { ends, ends, ends })
end)

test.case("a switch's name does not stand for its port 0", function()
  sim.fat_tree {}
  for _, code in ipairs {
    [[pma.read("leaf01")]],
    [[pma.read(fabric.locate("leaf01").lid)]],
    [[pma.read(fabric.locate("leaf01"))]],
    [[pma.sweep { fabric.discover():find("leaf01") }]],
    [[pma.query("leaf01", "PortCounters")]],
  } do
    local result = lua(code)
    test.equal(result.status, 2, code)
    test.contains(result.errors, "name one, as in leaf01/1")
  end
  test.equal(lua([[
    pma.read("leaf01/0")
    pma.read(fabric.locate("leaf01").node:port(0))
    pma.query("leaf01", "PortCounters", { port = 255 })
    assert(phy.read("leaf01").node_firmware)]]).status, 0)
end)

test.case("the drop-in for ibqueryerrors passes when it is asked for no node", function()
  sim.fat_tree {}
  test.equal(test.run("queryerrors", { "--router" }).status, 0)
end)

-- Ports as keys

test.case("a port is the same key in two discoveries", function()
  sim.fat_tree {}
  local seen, hits = {}, 0
  local first = pma.sweep("all")
  for port in first:each() do
    assert(not seen[port])
    seen[port] = true
  end
  for port in pma.sweep("all"):each() do
    hits = hits + (seen[port] and 1 or 0)
  end
  test.equal(hits, first.count)
  assert(seen[fabric.locate("leaf01/3")])
end)

test.case("a port that has changed is still that key, and each discovery keeps its own state", function()
  sim.fat_tree {}
  local before = fabric.discover():find("leaf01/3")
  sim.unplug { port = "leaf01/3" }
  clock.sleep(1)
  local after = fabric.discover():find("leaf01/3")
  assert(before == after and before ~= after.node:port(4) and before.fabric ~= after.fabric)
  test.equal(({ [before] = "noted" })[after], "noted")
  test.equal({ before.state, before.peer.node.host, after.state, after.peer or "none" },
    { "Active", "gpu003", "Down", "none" })
  test.equal(type(after), "userdata")
end)

test.case("two nodes with one GUID have ports of their own", function()
  sim.fat_tree {}
  sim.set_guid { node = "gpu003", guid = fabric.locate("gpu007").node.guid }
  local result = lua([[
    local seen, twins = {}, 0
    for _, port in ipairs(fabric.discover():ports()) do
      assert(not seen[port])
      seen[port] = true
      twins = twins + (port.node.duplicate and 1 or 0)
    end
    print(twins)]])
  test.equal(result.output, "2\n")
end)

-- Bit error rates

test.case("a delta's bit error rates are its window's, and not the means", function()
  sim.fat_tree {}
  clock.sleep("10h")
  sim.degrading_link { port = "leaf01/3", raw = 1e-4, effective = 1e-9 }
  local delta = pma.measure(fabric.discover():links(), 5, { sets = { "phy_errors" } })
  local found = {}
  for port, name in delta:over { raw_ber = 5e-5, effective_ber = 1e-10 } do
    table.insert(found, port.label .. " " .. name)
  end
  test.equal(found, { "leaf01/3 raw_ber", "leaf01/3 effective_ber" })

  local port = delta.fabric:find("leaf01/3")
  local rise = delta:get(port)
  assert(phy.read(port).raw_ber < 5e-5)
  test.equal(rise.raw_ber, rise.phy_corrected_bits / rise.phy_received_bits)
  test.equal(rise:per_second().raw_ber, rise.raw_ber)
  test.equal(require("ibtally.measure.ber").measure(port, rise).raw, rise.raw_ber)
end)

local WINDOW_RATES = [[
  for port in pma.measure(fabric.discover():ports(), 10, { sets = { "phy_errors" } }):over { raw_ber = 1e-4 } do
    out.finding { kind = "ber", port = port }
  end]]

test.case("a window that was cleared has no rate", function()
  sim.fat_tree {}
  sim.clear_phy { port = "leaf01/3", at = 3 }
  local result = lua(WINDOW_RATES)
  test.equal({ result.status, kinds(result.unchecked) }, { 3, { "reset" } })
end)

test.case("a window in which the PHY is stuck has no rate", function()
  sim.fat_tree {}
  sim.phy { node = "leaf02", agent = "frozen" }
  test.equal(lua(WINDOW_RATES).status, 3)
end)

test.case("ports that are down have no rate, and raise no doubt", function()
  sim.fat_tree { spare = 3 }
  sim.unplug { port = "leaf01/3" }
  test.equal(lua(WINDOW_RATES).status, 0)
end)
