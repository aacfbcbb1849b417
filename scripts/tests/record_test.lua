-- What was broken before the run, and severities by the harm.
local HOUR, DAY = 3600, 86400

local function kinds(result)
  local list = {}
  for i, finding in ipairs(result.findings) do list[i] = finding.severity .. " " .. finding.kind end
  return list
end

local function events(result)
  local list = {}
  for _, record in ipairs(result.records) do
    list[#list + 1] = record.type == "event" and record.event .. " " .. record.kind or nil
  end
  return list
end

local function flat(text)
  return (text:gsub("%s+", " "))
end

local function ndr(traffic)
  sim.fat_tree { leaves = 4, spines = 2, hosts = 4, rate = "4xNDR", spare = 2 }
  sim.traffic(traffic or { noise = 0 })
end

-- Three hosts with eight rails each.
local function rails()
  sim.node { name = "spine1", type = "switch", ports = 16 }
  for rail = 1, 8 do
    sim.node { name = "leaf" .. rail, type = "switch", ports = 6 }
  end
  for host = 1, 3 do
    for rail = 1, 8 do
      local name = ("dgx%03d mlx5_%d"):format(host, rail)
      sim.node { name = name }
      sim.cable { from = ("leaf%d/%d"):format(rail, host), to = name, rate = "4xNDR" }
    end
  end
  for rail = 1, 8 do
    sim.cable { from = "leaf" .. rail, to = "spine1", rate = "4xNDR" }
    sim.cable { from = "leaf" .. rail, to = "spine1", rate = "4xNDR" }
  end
  sim.traffic { load = 0.1, age = "30d" }
end

-- The record

local function plant_old_errors()
  ndr { noise = 0, age = "6d" }
  local worst = { SymbolErrorCounter = 65535, PortRcvErrors = 900000, LinkDownedCounter = 40 }
  sim.set_counters { port = "gpu005", counters = worst }
  sim.set_counters { port = "gpu009", counters = { SymbolErrorCounter = 30000 } }
  sim.set_counters { port = "gpu013", counters = { SymbolErrorCounter = 60 } }
end

test.case("totals are judged over the uptime, with their counts, and nothing advises a clear", function()
  plant_old_errors()
  for _, line in ipairs { { "health" }, { "cables" }, { "report", "-o", test.file("page.html") } } do
    local result = test.run(line[1], { unpack(line, 2) })
    test.equal(kinds(result), { "major bad-cable", "major bad-cable", "major link-flap" }, line[1])
    test.equal({ result.findings[1].node, result.findings[2].node }, { "gpu005 mlx5_0", "gpu009 mlx5_0" })
    test.contains(result.findings[1].evidence,
      "In 6 d of uptime, gpu005 mlx5_0/1 has counted SymbolErrorCounter 65535, PortRcvErrors 900000; none in the last")
    test.equal(result.output:lower():find("clear"), nil)
  end
  local rows = test.run("cables").records
  test.contains(rows, { type = "cable", peer_node = "gpu013 mlx5_0", verdict = "pass", total_errors = 60 })
  test.equal({ rows[1].peer_node, rows[1].total_link_downs }, { "gpu005 mlx5_0", 40 })
  test.equal(rows[3].peer_node, "gpu013 mlx5_0")
end)

test.case("a stuck counter's finding leads with what it has counted, whether or not the uptime is known", function()
  ndr { noise = 0, age = "6d" }
  sim.model { wide_errors = false }
  sim.set_counters { port = "gpu005", counters = { SymbolErrorCounter = 65535 } }
  sim.set_counters { port = "gpu009", counters = { PortRcvErrors = 65535 } }
  local blind = test.run("health", { "--no-phy" })
  test.equal(kinds(test.run("health")), { "major bad-cable", "major bad-cable" })
  test.equal(kinds(blind), { "major bad-cable", "minor blind-spot" })
  test.contains(blind.findings[2].evidence, "In an unknown time, gpu005 mlx5_0/1 has counted SymbolErrorCounter at")
end)

test.case("a switch's link-downs are no fault, nor are an adapter's that its neighbours share", function()
  ndr { noise = 0, age = "20d" }
  sim.set_counters { port = "leaf01/2", counters = { LinkDownedCounter = 102, PortXmitDiscards = 32750 } }
  for restart = 1, 9 do
    sim.reboot { node = "leaf02", at = restart * HOUR }
  end
  clock.sleep(DAY)
  test.equal(test.run("health").status, 0)
  sim.flap { port = "gpu006", every = 60, lasting = HOUR }
  sim.flap { port = "leaf03/5", every = 60, lasting = HOUR }
  clock.sleep(DAY)
  test.equal(kinds(test.run("health")), { "major link-flap", "major link-flap" })
end)

test.case("an absurd total is unchecked, and no finding", function()
  ndr { noise = 0, age = "6d" }
  sim.set_counters { port = "gpu005", counters = { PortRcvErrors = 1e17 } }
  local result = test.run("health")
  test.equal({ result.findings, result.status }, { {}, 3 })
end)

test.case("a count of bits that has wrapped is no doubt", function()
  sim.fat_tree { rate = "4xNDR" }
  sim.traffic { load = 0.1, age = "520d" }
  test.equal(test.run("health").status, 0)
end)

test.case("a watch reports the record once, and a burst on top of it as worse", function()
  plant_old_errors()
  sim.bad_cable { port = "gpu009", ber = 1e-9, at = 200, lasting = 10 }
  sim.bad_cable { port = "gpu009", ber = 1e-9, at = 400, lasting = 10 }
  local result = test.run("watch", { "--count", "60" })
  test.equal(events(result), { "opened bad-cable", "opened bad-cable", "opened link-flap", "worse bad-cable" })
  test.contains(result.records, { type = "fault", kind = "bad-cable", severity = "major" })
  test.equal(test.run("events", { "--clean", "gpu009", "--since", "10m" }).status, 0)
end)

-- The state now

test.case("a spine that died before the run is one finding, with no saved topology", function()
  ndr()
  sim.power_off { node = "spine02" }
  local result = test.run("health")
  test.equal(kinds(result), { "critical dead-switch" })
  test.contains(result.findings[1].evidence, "leaf01/6, leaf02/6, leaf03/6, leaf04/6 have carried traffic")
  test.equal(events(test.run("watch", { "--count", "3" })), { "opened dead-switch" })
end)

test.case("a spine that dies under a watch stays one fault", function()
  ndr()
  sim.power_off { node = "spine02", at = 40 }
  test.equal(events(test.run("watch", { "--count", "6" })), { "opened missing-switch" })
end)

test.case("a down port is a finding by what it probably led to, and one that was never used is none", function()
  ndr()
  test.equal(test.run("cables").status, 0) -- unlike health, that leaves no memory of the cabling
  sim.unplug { port = "leaf02/2" }
  test.equal(kinds(test.run("health")), { "minor port-down" })
  test.equal(test.run("health", { "--hosts", "gpu[005,009]" }).status, 0)
  sim.unplug { port = "leaf02/5" }
  test.contains(test.run("health", { "--hosts", "gpu[005,009]" }).findings, { severity = "major", node = "leaf02" })
end)

test.case("a port that is down for a fault of its module is major, with the firmware's reason", function()
  ndr()
  sim.unplug { port = "leaf02/1", status = 1030, reason = 25 }
  local result = test.run("health")
  test.equal(kinds(result), { "major port-down" })
  test.contains(result.findings[1].message, "shut down by heat")
end)

test.case("a host that goes off is not blamed on its fibre", function()
  ndr()
  sim.power_off { node = "gpu007", at = 1 }
  test.equal(test.run("health").findings[1].advice, "See whether the host is up; if it is, check its cable.")
end)

test.case("all the links of a host that go together are one finding about the host", function()
  rails()
  for rail = 1, 8 do
    sim.unplug { port = ("leaf%d/2"):format(rail), at = 62, lasting = 10 }
    sim.unplug { port = ("leaf%d/2"):format(rail), at = 4062, lasting = 10 }
    sim.reboot { node = "dgx002 mlx5_" .. rail, at = 5002 }
    sim.power_off { node = "dgx003 mlx5_" .. rail, at = 6002 }
  end
  local start = clock.now()
  local function health_at(seconds, window)
    clock.sleep(start + seconds - clock.now())
    local result = test.run("health", { "--window", window })
    test.equal(result.output:find("cable%f[%A]") or result.output:find("fibre"), nil, result.output)
    return kinds(result), result.findings[1].host
  end
  test.equal(events(test.run("watch", { "--count", "130" })), { "opened host-bounce", "cleared host-bounce" })
  test.equal({ health_at(4000, "2m") }, { { "major host-bounce" }, "dgx002" })
  test.equal({ health_at(5000, "5s") }, { { "minor host-reboot" }, "dgx002" })
  test.equal({ health_at(6000, "5s") }, { { "minor missing-host" }, "dgx003" })
  test.equal({ health_at(6500, "5s") }, { { "minor missing-host" }, "dgx003" })
  os.remove(sqlite.list(state.path("watch-scenario"))[1])
  test.equal({ health_at(7000, "5s") }, { { "minor host-off" } })
end)

test.case("one rail of a host that flaps is that cable's fault", function()
  rails()
  sim.flap { port = "leaf3/2" }
  test.equal(kinds(test.run("health")), { "critical link-flap" })
end)

test.case("a dead end between the hosts is a finding, unless --no-paths narrows them", function()
  sim.fat_tree {}
  sim.misroute { node = "leaf02", to = "gpu002" }
  local result = test.run("health", { "--hosts", "gpu[002,006]" })
  test.equal(kinds(result), { "critical dead-end" })
  test.equal(test.run("health", { "--hosts", "gpu[002,006]", "--no-paths" }).status, 0)
  test.equal(test.run("health", { "--hosts", "gpu[003,006]" }).status, 0)
end)

test.case("job covers the paths, and reads PHY data", function()
  sim.fat_tree { leaves = 2, spines = 2, hosts = 2, rate = "4xNDR" }
  sim.traffic { load = 0.1 }
  sim.flap { port = "leaf02/3", every = "1s" }
  sim.degrading_link { port = "gpu002" }
  test.run("job", { "--hosts", "gpu[001-004]", "start", "7" })
  clock.sleep(3)
  test.equal(kinds(test.run("job", { "stop", "7" })), { "critical link-flap", "minor degrading-link" })
end)

test.case("PHY data that are withheld are unchecked in health and cables", function()
  ndr()
  sim.phy { key = "0x1234" }
  for _, script in ipairs { "health", "cables" } do
    local result = test.run(script)
    test.equal({ result.status, result.findings }, { 3, {} }, script)
    test.equal(test.run(script, { "--no-phy" }).status, 0, script)
  end
  test.equal(test.run("cables").summary.passed, 0)
end)

-- The harm

test.case("a rate far over its limit is major, and one small burst is minor", function()
  ndr()
  sim.degrading_link { port = "leaf02/1", raw = 2e-3, effective = 9e-4 }
  sim.set_counters { port = "gpu009", counters = { SymbolErrorCounter = 26 }, at = 2 }
  local result = test.run("health", { "--fail-on", "major" })
  test.equal({ kinds(result), result.status }, { { "major degrading-link", "minor bad-cable" }, 1 })
  test.equal(result.findings[2].advice:find("replace"), nil)
  local fixed = test.file("health.conf", "degrading-link.severity = minor")
  test.equal(kinds(test.run("health", { "--threshold-file", fixed })), { "minor degrading-link" })
end)

test.case("a few lost packets are no pass", function()
  ndr()
  sim.rise { port = "leaf02/1", counters = { PortRcvErrors = 0.39, SymbolErrorCounter = 0.39 } }
  local result = test.run("cables", { "--top", "1" })
  test.equal({ result.status, result.records[1].node, result.records[1].verdict }, { 1, "leaf02", "fail" })
end)

for name, case in pairs {
  ["a full link"] = { "minor congestion", function() sim.congest { port = "gpu006", senders = 3 } end },
  ["a slow host"] = { "major slow-receiver", function()
    sim.rise { port = "leaf02/2", counters = { PortXmitWait = 3e9 } }
  end },
  ["a host that takes nothing"] = { "critical slow-receiver", function()
    sim.slow_receiver { port = "gpu006", share = 0 }
  end },
  ["a deadlock"] = { "critical deadlock", function()
    sim.deadlock { ports = { "leaf01/5", "spine01/2", "leaf02/6", "spine02/1" } }
  end },
  ["a link that swallows its traffic"] = { "critical black-hole", function() sim.black_hole { port = "leaf02/2" } end },
  ["steady discards"] = { "major discards", function()
    sim.rise { port = "leaf01/2", counters = { PortXmitDiscards = 8 } }
  end },
} do
  test.case(name .. " is told from the other kinds of congestion", function()
    ndr { noise = 0, load = 0.3 }
    case[2]()
    test.equal(kinds(test.run("health")), { case[1] })
    test.equal(events(test.run("watch", { "--count", "4" })), { "opened " .. case[1]:match("%S+$") })
  end)
end

test.case("many waits for each packet are nothing on a port that loses no time", function()
  sim.fat_tree { rate = "4xNDR" }
  sim.rise { port = "leaf02/2", counters = { PortXmitWait = 2e4 } }
  test.equal(test.run("health").status, 0)
end)

test.case("inspect shows every error counter", function()
  ndr()
  sim.rise { port = "leaf01/2", counters = { PortXmitDiscards = 5000 } }
  test.contains(flat(test.run("inspect", { "leaf01/2" }).output), "Errors rose PortXmitDiscards 25000")
end)

test.case("an acknowledgement covers what is unchecked at its place, and the text still says it", function()
  ndr()
  sim.model { error_bits = 32 }
  for _, port in ipairs { "leaf01/2", "leaf02/2" } do
    sim.set_counters { port = port, counters = { PortXmitWait = 2 ^ 32 - 1 } }
  end
  test.run("ack", { "leaf01/2", "--for", "1d" })
  test.equal(test.run("health").status, 3)
  test.run("ack", { "leaf02/2", "--for", "1d" })
  local result = test.run("health")
  test.equal(result.status, 0)
  test.contains(result.errors, "(acknowledged)")
end)

test.case("what the window rules out, and which ports lack which counters, are for --all and the records", function()
  sim.fat_tree {}
  local result = test.run("health")
  test.equal(result.output, "No findings in 28 ports over 5 s\n")
  test.contains(result.records, { type = "coverage" })
  test.contains(test.run("health", { "--all" }).output, "It rules out")
end)
