-- Faults that other tools have shipped. Those of the local host are tested with hostcheck and with port choice.
local function lua(code, args)
  return test.run(test.file("code.lua", code), args)
end

local TWICE = [[
  local before = pma.sweep(fabric.discover():ports())
  clock.sleep(10)
  local found = fabric.discover()
  local delta = pma.sweep(found:ports()):since(before)
  local d = delta:get(found:find(arg[1] or "leaf01/2"))
]]

for _, rate in ipairs { "1xHDR", "2xHDR", "4xHDR" } do
  test.case("1,000 words are 4,000 bytes on " .. rate, function()
    sim.fat_tree { rate = rate }
    sim.rise { port = "leaf01/2", counters = { PortXmitData = 1000 } }
    local records = test.run("perfreport").records
    test.contains(records, { type = "load", node = "leaf01", port = 2, sent_bytes_per_second = 4000 })
  end)
end

test.case("all ones twice is saturated, never a rate of 0", function()
  sim.fat_tree {}
  sim.model { data_bits = 32 }
  sim.set_counters { port = "leaf01/2", counters = { PortXmitData = 2 ^ 32 - 1 } }
  test.equal(lua(TWICE .. [[print(d:per_second().PortXmitData, d:state("PortXmitData"))]]).output, "nil\tsaturated\n")
  local report = test.run("perfreport")
  test.contains(report.unchecked, { node = "leaf01", port = 2 })
  test.equal(report.status, 3)
end)

test.case("a counter that falls was reset", function()
  sim.fat_tree {}
  sim.set_counters { port = "leaf01/2", counters = { PortRcvErrors = 90 } }
  sim.set_counters { port = "leaf01/2", counters = { PortRcvErrors = 4 }, at = 5 }
  local result = lua(TWICE .. [[
    print(d.PortRcvErrors, d:state("PortRcvErrors"), d:at_least("PortRcvErrors"))
    for _ in delta:over { PortRcvErrors = 10 } do print("over") end]])
  test.equal(result.output, "nil\treset\t4\n")
  test.contains(result.unchecked, { kind = "reset", counter = "PortRcvErrors", node = "leaf01", port = 2 })
end)

test.case("64-bit counters are used, and are exact", function()
  sim.fat_tree {}
  sim.set_counters { port = "leaf01/2", counters = { PortXmitData = "9007199254740993", SymbolErrorCounter = 70000 } }
  sim.set_counters { port = "leaf01/2", counters = { PortXmitData = "9007199254740996" }, at = 5 }
  test.equal(lua(TWICE .. [[print(d.PortXmitData, pma.read("leaf01/2").SymbolErrorCounter)]]).output, "3\t70000\n")
  test.contains(test.run("queryerrors", { "--counters" }).output, "[PortXmitData == 9007199254740996 (32.000PB)]")
end)

test.case("a clear capability bit makes the counter absent", function()
  sim.fat_tree {}
  sim.model { xmit_wait = false }
  local result = lua([[local s = pma.read("gpu002") print(s.PortXmitWait, s:state("PortXmitWait"))]])
  test.equal(result.output, "nil\tabsent\n")
  test.equal(test.run("perfquery", { "gpu002" }).records[1].counters.PortXmitWait, nil)
end)

test.case("no read-only command sends a Set", function()
  test.command("true")
  sim.load("demo")
  local saved = test.file("saved")
  for _, line in ipairs {
    { "queryerrors", "--details", "--data", "-r" }, { "perfquery", "-a", "-l", "leaf01" }, { "topology" }, { "health" },
    { "portwatch", "-n1", "gpu002" }, { "perfreport", "--port", "leaf01/1" }, { "top", "--count", "1" }, { "links" },
    { "snapshot", saved }, { "diff", saved }, { "job", "--hosts", "gpu002", "true" }, { "metrics" }, { "doctor" },
  } do
    local result = test.run(line[1], { unpack(line, 2) })
    assert(result.status ~= 2, line[1] .. " did not run")
    test.equal(result.sets, 0, line[1])
  end
  local refused = lua([[pma.reset("gpu002", { "SymbolErrorCounter" })]])
  test.equal({ refused.status, refused.sets }, { 2, 0 })
end)

test.case("twenty silent switches are named, and their timeouts overlap", function()
  sim.fat_tree { leaves = 24, hosts = 2 }
  for leaf = 2, 21 do sim.silence { node = ("leaf%02d"):format(leaf) } end
  sim.set_counters { port = "leaf24/1", counters = { SymbolErrorCounter = 1 } }
  local result = test.run("queryerrors")
  test.equal({ #result.unchecked, #result.findings, result.status }, { 20, 1, 1 })
  local timed = lua([[local t = clock.now() pma.sweep(fabric.discover():ports()) print(clock.now() - t)]])
  assert(tonumber(timed.output) < 2, timed.output .. " simulated seconds")
end)

test.case("the sweep runs with no subnet manager, and takes its SL from one that answers", function()
  sim.fat_tree { leaves = 10, hosts = 8 }
  sim.mads { service_level = 5, lasting = 100 }
  test.equal(test.run("queryerrors").status, 0)
  test.equal(test.run("queryerrors", { "--skip-sl" }).status, 3)
  clock.sleep(100)
  sim.stop_manager {}
  sim.set_counters { port = "leaf02/1", counters = { PortRcvErrors = 1 } }
  test.equal(test.run("queryerrors").status, 1)
end)

test.case("discovery goes on while the SA stays silent", function()
  sim.fat_tree { leaves = 10, hosts = 8 }
  sim.mads { latency = "5ms" }
  sim.stop_manager {}
  local function seconds(code)
    local start = clock.now()
    test.equal(lua(code).status, 0)
    return clock.now() - start
  end
  local discovery = seconds("fabric.discover()")
  local waiting = seconds("pma.sweep('all')")
  test.equal(waiting > 0.5, true)
  test.equal(waiting < discovery + 0.5, true)
end)

test.case("errors on the switch end alone, and on the last port alone, are reported", function()
  test.command("true")
  sim.fat_tree { leaves = 2, hosts = 4, spines = 2 }
  sim.rise { port = "leaf02/1", counters = { SymbolErrorCounter = 50 } }
  sim.rise { port = "leaf02/6", counters = { SymbolErrorCounter = 50 } }
  for _, script in ipairs { "health", "queryerrors" } do
    local findings = test.run(script).findings
    test.contains(findings, { node = "leaf02", port = 1, peer_node = "gpu005 mlx5_0" })
    test.contains(findings, { node = "leaf02", port = 6, peer_node = "spine02" })
  end
  test.contains(test.run("job", { "--hosts", "gpu005", "true" }).records, { type = "traffic", node = "gpu005 mlx5_0" })
end)

test.case("a node with no errors is still exported", function()
  sim.fat_tree {}
  local count = 0
  for _, series in ipairs(test.run("metrics").records) do
    if series.name == "infiniband_hca_port_symbol_error_total" then count = count + 1 end
  end
  test.equal(count, 8)
end)

test.case("each port has its own capacity", function()
  sim.node { name = "sw", type = "switch" }
  for _, rate in ipairs { "4xHDR", "4xEDR", "2xHDR", "4xNDR", "4xXDR", "12xSDR" } do
    sim.node { name = rate }
    sim.cable { from = "sw", to = rate, rate = rate }
  end
  local result = lua([[
    for _, p in ipairs(fabric.discover():links()) do io.write(p.width, p.speed, "=", p.gbps, " ") end]])
  test.equal(result.output, "4XHDR=200 4XEDR=100 2XHDR=100 4XNDR=400 4XXDR=800 12XSDR=24 ")
  test.equal(test.run("links").status, 0)
end)

test.case("a split switch with unused halves and a SHARP node has no fault", function()
  sim.node { name = "split", type = "switch", ports = 81 }
  for number, name in pairs { [1] = "a HCA-1", [3] = "b HCA-1", [81] = "Mellanox Technologies Aggregation Node" } do
    sim.node { name = name }
    sim.cable { from = "split/" .. number, to = name, rate = number == 81 and "4xHDR" or "2xHDR" }
  end
  test.equal({ test.run("health").status, test.run("links").status, test.run("queryerrors").status }, { 0, 0, 0 })
end)

test.case("descriptions are not identities, and are kept whole", function()
  local names = { "same", "same", ("x"):rep(64), 'a "b"  #c', "bad\255\27[31m\n" }
  sim.node { name = "sw", type = "switch" }
  for _, name in ipairs(names) do
    sim.node { name = name }
    sim.cable { from = "sw", to = name }
  end
  local read = lua([[for _, n in ipairs(fabric.discover():nodes { type = "ca" }) do io.write(n.description, "|") end]])
  test.equal(read.output, table.concat(names, "|") .. "|")
  local printed = test.run("topology").output
  test.contains(printed, '# "bad  [31m "')
  local again = test.run("topology", { "--load-cache", test.file("again", printed), "-l" }).output
  test.contains(again, '"a "b"  #c"')
  test.contains(again, ("x"):rep(64))
  test.equal(test.run("perfquery", { "same" }).status, 2)
end)

test.case("deltas follow the GUID when LIDs are reassigned", function()
  sim.fat_tree {}
  sim.set_counters { port = "gpu003", counters = { PortRcvErrors = 1000 } }
  sim.set_lid { port = "gpu002", like = "gpu003", at = 5 }
  sim.set_lid { port = "gpu003", like = "gpu002", at = 5 }
  local result = lua([[
    local ports = fabric.discover():ports()
    local before = pma.sweep(ports)
    clock.sleep(10)
    for port in pma.sweep(ports):since(before):over { PortRcvErrors = 0 } do print(port) end]])
  test.equal({ result.output, result.status }, { "", 0 })
end)

test.case("with LMC 2, four LIDs are one port", function()
  sim.fat_tree {}
  sim.set_lid { port = "gpu002", lid = 100, lmc = 2 }
  local result = lua([[local f = fabric.discover() print(f:find(103) == f:find(100), (f:find(104)))]])
  test.equal(result.output, "true\tnil\n")
  test.equal(test.run("queryerrors").summary.ports, 24)
  test.equal(test.run("health").status, 0)
end)

for _, pair in ipairs { { "gpu003", "gpu006" }, { "leaf02", "leaf03" }, { "spine01", "spine02" } } do
  test.case("both places of the GUID of " .. pair[1] .. " are reported", function()
    sim.fat_tree { leaves = 3 }
    sim.set_guid { node = pair[1], like = pair[2] }
    local result = test.run("health")
    test.equal(#result.findings, 1)
    local finding = test.contains(result.findings, { kind = "duplicate-guid" })
    for _, name in ipairs(pair) do test.contains(finding.evidence, name) end
    test.equal(test.run("queryerrors").summary.nodes, 17)
    test.equal(test.run("topology").status, 3)
  end)
end

test.case("BUSY is retried and a redirect followed, within bounds", function()
  sim.fat_tree {}
  sim.mads { busy = 0.3 }
  sim.model { node = "leaf01", redirects = 2 }
  test.equal(test.run("queryerrors").status, 0)
  sim.model { node = "leaf02", redirects = 1000 }
  test.contains(test.run("queryerrors").unchecked, { kind = "redirect", node = "leaf02" })
end)

test.case("a comparison with yesterday shows a degraded link and swapped cables", function()
  sim.fat_tree {}
  local snapshot, topology = test.file("yesterday.snap"), test.file("yesterday.topo")
  test.run("snapshot", { snapshot })
  test.run("topology", { topology })
  sim.degrade { port = "leaf02/1", rate = "1xEDR" }
  sim.swap_cables { port = "leaf01/2", with = "leaf01/3" }
  clock.sleep("1d")
  for _, file in ipairs { snapshot, topology } do
    local findings = test.run("diff", { file }).findings
    test.equal(#findings, 3)
    test.contains(findings, { kind = "slow-link", message = "was 4X HDR, and is now 1X EDR" })
    test.contains(findings, { kind = "moved-cable", node = "gpu002 mlx5_0", peer_port = 3 })
    test.contains(findings, { kind = "moved-cable", node = "gpu003 mlx5_0", peer_port = 2 })
    test.equal(#test.run("links", { "--expect", file }).findings, 3)
  end
end)
