-- The physical layer: its verdicts, its bad inputs, and the scripts that show it.
local function kinds(result)
  local list = {}
  for i, finding in ipairs(result.findings) do list[i] = finding.kind end
  return list
end

local function of_type(result, type)
  local list = {}
  for _, record in ipairs(result.records) do
    list[#list + 1] = record.type == type and record or nil
  end
  return list
end

local function parts(finding)
  local list = {}
  for i, suspect in ipairs(finding.facts.suspects or {}) do list[i] = suspect.part end
  return list
end

local function lua(code)
  return test.run(test.file("code.lua", code))
end

local function with_rules(text)
  return { "--threshold-file", test.file("health.conf", text) }
end

-- Verdicts

test.case("a raw rate above the limit is a degrading link, with both serial numbers", function()
  sim.fat_tree {}
  sim.module { port = "leaf01/3", serial = "NEAR1" }
  sim.module { port = "gpu003", serial = "FAR1" }
  test.equal(test.run("health").status, 0)
  sim.degrading_link { port = "leaf01/3", raw = 2e-5 }
  local result = test.run("health")
  test.equal(kinds(result), { "degrading-link" })
  test.contains(result.findings, { node = "leaf01", port = 3, serial = "NEAR1", peer_serial = "FAR1" })
  test.contains(result.findings[1].evidence, "raw bit error rate 2e-5 (limit 1e-5)")
  test.equal(result.sets, 0)
  test.equal(test.run("health", { "--no-phy" }).status, 0)
end)

test.case("the limit depends on speed and medium, and a site can override it", function()
  sim.fat_tree { rate = "4xNDR" }
  sim.module { port = "gpu002", medium = "copper" }
  sim.degrading_link { port = "gpu002", raw = 3e-6 }
  sim.degrading_link { port = "gpu003", raw = 3e-6 }
  local result = test.run("health")
  test.equal({ #result.findings, result.findings[1].node }, { 1, "gpu002 mlx5_0" })
  test.equal(#test.run("health", with_rules("ber_limit = raw 1e-6 NDR optical")).findings, 2)
  test.equal(#test.run("health", with_rules("ber_limit = raw 1e-6 HDR")).findings, 1)
  test.equal(#test.run("health", with_rules("ber_limit = raw 1e-5 copper")).findings, 0)
  for _, line in ipairs { "rare 1e-6", "raw much", "raw 2", "raw 1e-6 shiny", "raw 1e-6 HDR NDR" } do
    result = test.run("health", with_rules("ber_limit = " .. line))
    test.equal(result.status, 2)
    test.contains(result.errors, line)
  end
end)

test.case("errors after FEC count once they go on in a second look, or are in the record", function()
  sim.fat_tree { rate = "4xNDR" }
  sim.degrading_link { port = "leaf01/3", raw = 0, effective = 2e-11 }
  test.equal(kinds(test.run("health")), { "degrading-link" })
  clock.sleep("6h")
  test.equal(kinds(test.run("cables", { "--totals" })), { "degrading-link" })
end)

test.case("PHY counters see what a stuck symbol error counter hides", function()
  sim.fat_tree {}
  sim.model { error_bits = 32 }
  sim.set_counters { port = "leaf01/3", counters = { SymbolErrorCounter = 65535 } }
  sim.rise { port = "leaf01/3", counters = { SymbolErrorCounter = 100 } }
  test.equal(kinds(test.run("health")), { "bad-cable" })
  test.equal(kinds(test.run("health", { "--no-phy" })), { "blind-spot" })
end)

test.case("a full FEC counter hides nothing where there are PHY counters", function()
  sim.fat_tree { rate = "4xNDR" }
  sim.model { fec = true }
  sim.set_counters { port = "leaf01/3",
    counters = { PortFECCorrectedSymbolCtr = 4294967295, PortFECUncorrectableBlockCtr = 4294967295 } }
  test.equal(test.run("health").status, 0)
  test.equal(#test.run("health", { "--no-phy" }).unchecked, 2)
end)

test.case("it tells a dim fibre from a weak laser", function()
  sim.fat_tree {}
  sim.dim_lane { port = "leaf01/3", lane = 2, lasting = 10 }
  local finding = test.run("health").findings[1]
  test.equal({ parts(finding), finding.facts.suspects[1].lane }, { { "dim-lane" }, 2 })
  test.contains(finding.advice, "fibre")
  clock.sleep(10)
  sim.dim_lane { port = "leaf01/3", lane = 1, cause = "laser" }
  finding = test.run("health").findings[1]
  test.equal(parts(finding), { "weak-transmitter" })
  test.contains(finding.advice, "Replace the module in gpu003")
end)

test.case("a hot twin-port module is suspected for both its ports", function()
  sim.fat_tree { rate = "4xNDR" }
  sim.hot_module { port = "leaf01/3" }
  local result = test.run("health")
  test.equal(kinds(result), { "degrading-link", "degrading-link" })
  test.equal(parts(result.findings[1]), { "hot-module", "shared-module" })
  test.contains(result.findings[1].advice, "fans")
end)

test.case("a slow link names a cable that is too slow", function()
  sim.fat_tree {}
  sim.module { port = "leaf01/3", speed = "EDR" }
  sim.degrade { port = "leaf01/3", rate = "4xEDR" }
  test.contains(test.run("health").findings[1].advice, "Replace it with a cable for HDR")
end)

test.case("a flap has its reason, a port that stays down its status, and unknown codes pass through", function()
  sim.fat_tree {}
  sim.flap { port = "leaf01/1", reason = 25, every = "2s", lasting = 5 }
  sim.unplug { port = "leaf02/2", status = 1030, reason = 200, at = 2 }
  local result = test.run("health")
  test.contains(test.contains(result.findings, { kind = "link-flap" }).evidence, "module too hot")
  test.contains(test.contains(result.findings, { kind = "missing-node" }).evidence, "module shut down by heat")
  test.contains(test.run("inspect", { "leaf02/2" }).output, "code 200")
end)

test.case("uptime settles a restart that no far end saw, and a clear that looks like one", function()
  sim.fat_tree {}
  sim.traffic { age = "1h", noise = 0 }
  sim.silence { node = "leaf02", agent = "pma", lasting = 30 }
  sim.reboot { node = "gpu006", at = 7 }
  test.contains(test.contains(test.run("health").findings, { kind = "host-reboot" }).evidence, "had been up for only")
  clock.sleep(60)
  sim.flap { port = "gpu003", every = "1s", lasting = 1.4, at = 1 }
  sim.clear { port = "gpu003", at = 4 }
  test.equal(kinds(test.run("health")), { "link-flap" })
  test.equal(kinds(test.run("health")), {})
end)

test.case("a young uptime does not hide a flap", function()
  sim.fat_tree {}
  sim.traffic { age = "1h", noise = 0 }
  sim.reboot { node = "gpu003" }
  clock.sleep(30)
  sim.flap { port = "gpu003", every = "1s", lasting = 1.4, at = 1 }
  test.equal(kinds(test.run("health")), { "link-flap" })
end)

test.case("--optics finds a module outside its limits before it has errors", function()
  sim.fat_tree { rate = "4xNDR" }
  test.equal(test.run("health", { "--optics" }).status, 0)
  sim.hot_module { port = "leaf01/3", celsius = 72 }
  test.equal(kinds(test.run("health")), {})
  test.equal(kinds(test.run("health", { "--optics" })), { "module-alarm" })
  test.equal(test.run("health", { "--optics", "--no-phy" }).status, 2)
end)

-- Bad input

for agent, status in pairs { old = 0, refuses = 3, short = 3, garbage = 3, frozen = 3, busy = 3, silent = 3 } do
  test.case("an agent that is " .. agent .. " is no finding against its cable", function()
    sim.fat_tree {}
    sim.phy { node = "leaf02", agent = agent }
    local result = test.run("health", { "--optics" })
    test.equal({ result.findings, result.status }, { {}, status })
  end)
end

test.case("copper's zeros, an empty cage and whole dBm are no alarms", function()
  sim.fat_tree { rate = "4xNDR", spare = 3 }
  sim.module { port = "gpu002", medium = "copper" }
  sim.phy { node = "leaf02", agent = "whole-dbm" }
  sim.unplug { port = "leaf01/4" } -- the other half of its module is lit
  test.equal(kinds(test.run("health", { "--optics" })), { "port-down" })
  test.equal(lua([[local s = phy.read("gpu002"); print(s.module_medium, s:state("rx_power_lane0"))]]).output,
    "copper\tabsent\n")
end)

test.case("somebody else's clear is unchecked, even once the counters have passed their old values", function()
  sim.fat_tree {}
  sim.clear_phy { port = "leaf01/3", at = 3 }
  local result = test.run("health", { "--window", "10s" })
  test.equal({ result.status, result.findings, result.unchecked[1].kind }, { 3, {}, "reset" })
end)

for _, agent in ipairs { "silent", "refuses" } do
  test.case("a fabric that is " .. agent .. " is unchecked, said once, and costs under 2 s", function()
    sim.fat_tree { leaves = 8, hosts = 16 }
    sim.phy { agent = agent }
    local start = clock.now()
    local result = test.run("health")
    assert(clock.now() - start < 5 + 2)
    test.equal({ result.status, select(2, result.errors:gsub("gave no PHY data", "")) }, { 3, 1 })
    test.equal(test.run("health", { "--optics" }).status, 3)
    test.equal(test.run("inventory").status, 3)
    test.equal(test.run("metrics", { "--phy" }).status, 3)
    test.equal(test.run("snapshot", { "--phy", test.file("a.snap") }).status, 3)
    test.equal(test.run("cables").status, 3)
    test.equal(test.run("health", { "--no-phy" }).status, 0)
  end)
end

test.case("a module's text stays text", function()
  sim.fat_tree {}
  sim.module { port = "gpu002", serial = "A\nB\27[2J" }
  test.contains(test.run("inspect", { "gpu002" }).output, "A B [2J")
end)

-- Scripts

test.case("cables ranks every cable, and does not pass what it could not read", function()
  sim.fat_tree {}
  sim.degrading_link { port = "leaf01/3", raw = 5e-5 }
  sim.degrading_link { port = "leaf02/1", raw = 5e-6 }
  sim.flap { port = "gpu002" }
  sim.silence { node = "gpu007", agent = "pma" }
  local result = test.run("cables")
  local rows = of_type(result, "cable")
  test.equal({ #rows, result.status }, { 12, 1 })
  test.equal({ rows[1].kind, rows[2].kind, rows[3].verdict, rows[4].verdict },
    { "link-flap", "degrading-link", "unknown", "pass" })
  test.equal({ rows[4].node, rows[4].port }, { "leaf02", 1 })
  rows = of_type(test.run("cables", { "--sort", "raw", "--top", "2" }), "cable")
  test.equal({ #rows, rows[1].port, rows[2].port }, { 2, 3, 1 })
  test.equal(#of_type(test.run("cables", { "--hosts", "gpu[001-003]" }), "cable"), 3)
end)

test.case("without PHY data cables ranks by the standard counters, and on one reading by totals", function()
  sim.fat_tree {}
  sim.phy { agent = "old" }
  sim.bad_cable { port = "leaf02/2", lasting = 6 }
  test.contains(of_type(test.run("cables", { "--top", "1" }), "cable"), { node = "leaf02", port = 2, verdict = "fail" })
  local result = test.run("cables", { "--totals", "--top", "1" })
  test.contains(of_type(result, "cable"), { node = "leaf02", port = 2, verdict = "fail" })
  result = test.run("cables", { "--totals", "--top", "1", "--no-phy" }) -- which has no uptime either
  test.contains(of_type(result, "cable"), { node = "leaf02", port = 2, verdict = "unknown" })
  test.equal(result.status, 3)
end)

test.case("inspect reads only the surroundings of a LID or a GUID", function()
  sim.fat_tree { leaves = 30, hosts = 10 }
  sim.module { port = "gpu200", serial = "WANTED" }
  local lid, guid = lua([[local p = fabric.locate("gpu200"); print(p.lid, p.guid)]]).output:match("(%S+)%s+(%S+)")
  for _, address in ipairs { lid, guid } do
    test.contains(test.run("inspect", { address }).output, "WANTED")
    local code = ([[print(fabric.locate("%s", { linked = true }).peer.label, fabric.stats().sent)]]):format(address)
    local before = tonumber(lua("print(fabric.stats().sent)").output)
    local peer, sent = lua(code).output:match("(%S+)%s+(%S+)")
    test.equal(peer, "leaf20/10")
    assert(tonumber(sent) - before < 100, sent)
  end
  test.contains(test.run("inspect", { "leaf01" }).output, "Supply 0")
  test.equal(test.run("inspect", { "nobody" }).status, 2)
end)

test.case("inventory finds the odd firmware, and counts a twin-port module once", function()
  sim.fat_tree { rate = "4xNDR" }
  sim.phy { node = "gpu003", firmware = "28.1.1000" }
  local result = test.run("inventory")
  test.equal(test.contains(result.records, { firmware = "28.1.1000", odd = true }).nodes, { "gpu003 mlx5_0" })
  test.contains(result.records, { model = "ConnectX-7", count = 7, odd = false })
  test.contains(result.records, { type = "part", form = "OSFP", count = 8 })
end)

test.case("diff sees a replaced module and a changed firmware in snapshots that have them", function()
  sim.fat_tree {}
  local with, without = test.file("with.snap"), test.file("without.snap")
  test.run("snapshot", { "--phy", with })
  test.run("snapshot", { without })
  clock.sleep(5)
  test.equal(test.run("diff", { with }).status, 0)
  sim.module { port = "leaf01/3", serial = "NEW1" }
  sim.phy { node = "spine01", firmware = "27.2014.1000" }
  local result = test.run("diff", { with })
  test.contains(result.findings, { kind = "replaced-module", node = "leaf01", port = 3, new = "NEW1" })
  test.contains(result.findings, { kind = "changed-firmware", node = "spine01", old = "27.2012.1010" })
  test.equal({ #result.findings, test.run("diff", { without }).status }, { 2, 0 })
end)

test.case("a history with PHY data dates a degrading link", function()
  sim.fat_tree {}
  sim.degrading_link { port = "leaf01/3", at = "70s", lasting = "40s" }
  local folder = test.file("history")
  test.run("snapshot", { "--phy", "--history", folder, "--every", "1m", "--count", "5" })
  clock.sleep(60)
  test.contains(test.run("health", { "--history", folder, "--since", "5m" }).findings,
    { kind = "degrading-link", ongoing = false })
end)

test.case("metrics exports the counts and the optics", function()
  sim.fat_tree {}
  sim.dim_lane { port = "gpu002", lane = 2 }
  local dim = 0
  for _, record in ipairs(test.run("metrics", { "--phy" }).records) do
    if record.name == "infiniband_module_rx_power_dbm" and record.value < -6 then
      dim = dim + 1
      test.equal(tostring(record.labels.lane), "2")
    end
  end
  test.equal(dim, 1)
end)
