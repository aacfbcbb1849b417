-- A value that is missing never passes for a good one, whatever the script does.
local function lua(code, args)
  return test.run(test.file("code.lua", code), args)
end

local function raises(code, message)
  local result = lua(code)
  test.equal(result.status, 2, code)
  test.contains(result.errors, message)
end

test.case("readings of different ports cannot be subtracted", function()
  sim.fat_tree {}
  raises([[local a = pma.read("leaf01/1") clock.sleep(1) pma.read("leaf01/2"):since(a)]], "different ports")
end)

test.case("a sweep refuses a counter that it did not read", function()
  sim.fat_tree {}
  local traffic = [[local sweep = pma.sweep(fabric.discover():ports(), { counters = "traffic" }) ]]
  raises(traffic .. [[sweep:over { SymbolErrorCounter = 0 }]], "did not read SymbolErrorCounter")
  raises(traffic .. [[sweep:each { "PortFECUncorrectableBlockCtr" }]], "did not read PortFECUncorrectableBlockCtr")
end)

test.case("a sample refuses a counter that it did not read, and says so when asked", function()
  sim.fat_tree {}
  local traffic = [[local sample = pma.read("leaf01/1", { counters = "traffic" }) ]]
  for _, use in ipairs {
    "sample:over { SymbolErrorCounter = 0 }", "print(sample.SymbolErrorCounter)",
    "sample:at_least('SymbolErrorCounter')", "sample:exact('SymbolErrorCounter')",
  } do
    raises(traffic .. use, "did not read SymbolErrorCounter")
  end
  test.equal(lua(traffic .. [[print(sample:state("SymbolErrorCounter"))]]).output, "unasked\n")
end)

test.case("readings of different host links cannot be subtracted", function()
  sim.fat_tree {}
  sim.host_port { link = "mlx5_1/1" }
  raises([[local a = rdma.counters("mlx5_0/1") clock.sleep(1) rdma.counters("mlx5_1/1"):since(a)]], "different links")
end)

test.case("a saved reading of another port gives no rise, and does not stop the script", function()
  sim.fat_tree {}
  local result = lua([[
    state.save(arg[1], { pma.read("gpu002") })
    clock.sleep(1)
    print(pma.read("gpu002"):since(state.load(arg[1])[1]).PortRcvErrors)
    print(pma.read("gpu003"):since(state.load(arg[1])[1]).PortRcvErrors)]], { test.file("state") })
  test.equal({ result.output, result.status }, { "0\nnil\n", 3 })
end)

local WITH_OR_0 = [[
  local ports = fabric.discover():ports()
  local before = pma.sweep(ports)
  clock.sleep(2)
  for _, rise in pma.sweep(ports):since(before):each() do
    if (rise.SymbolErrorCounter or 0) > 0 then print("rising") end
    %s
  end]]

test.case("reading a stuck counter as nil is unchecked, unless the script asks why", function()
  sim.fat_tree {}
  sim.model { error_bits = 32 }
  test.equal(lua(WITH_OR_0:format("")).status, 0)
  for _, port in ipairs { "leaf01/2", "gpu007" } do
    sim.set_counters { port = port, counters = { SymbolErrorCounter = 65535 } }
  end
  local careless = lua(WITH_OR_0:format(""))
  test.equal({ careless.status, #careless.unchecked, #careless.unchecked[1].places }, { 3, 1, 2 })
  test.contains(careless.errors, "leaf01/2, gpu007 mlx5_0/1")
  test.equal(lua(WITH_OR_0:format("") .. " os.exit(0)").status, 3)
  test.equal(lua(WITH_OR_0:format([[rise:state("SymbolErrorCounter")]])).status, 0)
end)

test.case("a counter that the device lacks is named once, and leaves the status alone", function()
  sim.fat_tree {}
  sim.model { xmit_wait = false }
  local result = lua([[
    for _ = 1, 2 do pma.sweep("all"):over { PortXmitWait = 0, PortRcvErrors = 0 } clock.sleep(1) end]])
  test.equal({ result.status, #result.records }, { 0, 2 })
  test.contains(result.records, { type = "coverage", lacking = { "PortXmitWait" } })
end)

for name, status in pairs { lost = false, refused = 0x1c } do
  test.case("an optional query that is " .. name .. " costs only its set", function()
    sim.fat_tree {}
    sim.model { fec = true }
    sim.mishandle { node = "leaf01", attribute = "PortExtendedSpeedsCounters", status = status or nil }
    sim.bad_cable { port = "gpu007" }
    sim.rise { port = "leaf01/2", counters = { PortRcvErrors = 9 } }
    local result = test.run("health")
    test.contains(result.findings, { kind = "bad-cable", node = "leaf01", port = 2 })
    test.equal({ #result.findings, #result.unchecked, result.summary.unread_ports }, { 2, 1, 0 })
    test.contains(result.unchecked, { node = "leaf01", set = "fec" })
  end)
end
