-- Verdicts on fabrics that are old, cleared, bursty or absurd.
local when = require("ibtally.common.units").when

local function kinds(result)
  local list = {}
  for i, finding in ipairs(result.findings) do list[i] = finding.kind end
  return list
end

local function lua(code, args)
  return test.run(test.file("code.lua", code), args)
end

-- Fills a history, and gives the arguments that judge all of it.
local function with_history(every, count)
  local folder = test.file("history")
  local start = clock.now()
  test.run("snapshot", { "--history", folder, "--every", every, "--count", tostring(count) })
  clock.sleep(every)
  return { "--history", folder, "--since", ("%ds"):format(clock.now() - start) }
end

local function report_data(args)
  local path = test.file("report.html")
  local result = test.run("report", { "-o", path, unpack(args) })
  local file = assert(io.open(path))
  local page = file:read("*a")
  file:close()
  return json.decode(page:match('id="data">(.-)</script>')), result, page
end

-- What cannot be measured

test.case("without PHY data a full FEC counter is unchecked, in one record for all its ports", function()
  sim.fat_tree { rate = "4xNDR" }
  sim.model { fec = true }
  sim.phy { agent = "old" }
  for _, port in ipairs { "leaf01/3", "leaf02/1" } do
    sim.set_counters { port = port, counters = { PortFECCorrectedSymbolCtr = 4294967295 } }
  end
  local result = test.run("health")
  test.equal({ result.status, #result.unchecked, #result.unchecked[1].places }, { 3, 1, 2 })
  test.contains(result.errors, "the raw bit error rate cannot be measured, at 2 ports: leaf01/3, leaf02/1")
  test.contains(result.output, "No findings in 28 ports over 5 s, but not all could be checked")
end)

test.case("stuck waits are unchecked in every script, and their port is named", function()
  test.command("true")
  sim.fat_tree {}
  sim.model { error_bits = 32 }
  sim.traffic { noise = 0 }
  sim.set_counters { port = "leaf01/3", counters = { PortXmitWait = 4294967295 } }
  for _, line in ipairs {
    { "health" }, { "perfreport" }, { "top", "--count=1" }, { "report", "-o", test.file("page") },
    { "job", "--strict", "--hosts", "gpu003", "true" },
  } do
    local result = test.run(line[1], { unpack(line, 2) })
    test.equal(result.status, 3, line[1])
    test.contains(result.unchecked, { node = "leaf01", port = 3, counter = "PortXmitWait" })
  end
end)

test.case("a history that does not reach, or has a damaged snapshot, is unchecked", function()
  sim.fat_tree {}
  local args = with_history("10m", 3)
  test.equal(test.run("health", args).status, 0)
  local short = test.run("health", { "--history", args[2], "--since", "2d" })
  test.equal(short.status, 3)
  test.contains(short.errors, "goes back only 30 min of the 2 d")

  assert(io.open(history.list(args[2])[2].file, "w")):close()
  test.contains(test.run("health", args).unchecked, { kind = "damaged-snapshot" })
  test.contains(select(3, report_data(args)):match('<section id="unchecked">.-</section>'), "skipped")
end)

-- Clears

test.case("errors that were cleared leave the traffic counters as witnesses", function()
  sim.fat_tree {}
  sim.traffic { age = "1h", noise = 0 }
  local before = test.file("before")
  test.run("snapshot", { before })
  sim.rise { port = "leaf01/3", counters = { SymbolErrorCounter = 5000 }, at = 1, lasting = 1 }
  sim.clear { port = "leaf01/3", at = 3 }
  for _, line in ipairs { { "health" }, { "diff", before }, { "perfreport", "--since", before } } do
    local result = test.run(line[1], { unpack(line, 2) })
    test.equal(result.status, 3, line[1])
    test.contains(result.unchecked, { node = "leaf01", port = 3 })
  end
end)

test.case("a clear of the whole fabric is one record, and no restart", function()
  sim.fat_tree {}
  sim.traffic { age = "1h", noise = 0 }
  sim.clear { at = 2 }
  local result = test.run("health")
  test.equal({ result.findings, #result.unchecked, #result.unchecked[1].places }, { {}, 1, 24 })
  test.contains(result.errors, "someone else cleared the counters")
end)

test.case("a fresh start that no far end can explain says so", function()
  sim.fat_tree {}
  sim.traffic { age = "1h", noise = 0 }
  sim.phy { agent = "refuses" }
  sim.silence { node = "leaf02" }
  sim.reboot { node = "gpu006", at = 7 }
  test.contains(test.run("health").errors, "cannot tell whether by a clear or a restart")
end)

test.case("a flap after a clear is a flap, and the clear is named", function()
  sim.fat_tree {}
  sim.traffic { age = "1d", noise = 0 }
  sim.clear { port = "leaf01/5", at = 1 }
  sim.clear { port = "spine01/1", at = 1 }
  sim.flap { port = "leaf01/5", every = "1s", at = 1.2, lasting = 3 }
  local result = test.run("health")
  test.equal(kinds(result), { "link-flap" })
  test.contains(result.findings[1].evidence, "were also cleared")
  test.contains(result.unchecked, { kind = "reset" })
end)

test.case("one drop after a clear of both ends is no reboot", function()
  sim.fat_tree {}
  sim.traffic { age = "1d", noise = 0 }
  sim.clear { at = 1 }
  sim.flap { port = "gpu003", every = "1s", at = 2, lasting = 1.5 }
  test.equal(kinds(test.run("health")), { "link-flap" })
end)

test.case("a host whose link drops again and again has not merely restarted", function()
  sim.fat_tree {}
  sim.traffic { age = "1d", noise = 0 }
  sim.phy { agent = "refuses" }
  sim.flap { port = "gpu003", every = "0.5s", lasting = 3 }
  sim.reboot { node = "gpu003", at = 4 }
  test.equal(kinds(test.run("health")), { "link-flap" })
end)

test.case("a restart shows at the far end, even when the counters have passed their old values", function()
  sim.fat_tree {}
  sim.traffic { age = "1d", noise = 0 }
  sim.reboot { node = "gpu006", at = "2d" }
  test.equal(kinds(test.run("health", { "--window", "7d" })), { "host-reboot" })
end)

test.case("flaps that were cleared later are found in the steps of a history", function()
  sim.fat_tree {}
  sim.traffic { noise = 0 }
  sim.flap { port = "leaf01/3", every = "20s", at = "10m", lasting = "10m" }
  sim.clear { port = "leaf01/3", at = "32m" }
  sim.clear { port = "gpu003", at = "32m" }
  local result = test.run("health", with_history("5m", 10))
  test.equal(kinds(result), { "link-flap" })
  test.contains(result.findings,
    { value = 30, ongoing = false, first_seen = "2026-01-05T12:15:00Z", last_seen = "2026-01-05T12:20:00Z" })
  test.contains(result.findings[1].evidence, "30 times in 50 min")
end)

-- Bursts and long times

test.case("a week does not average a burst away", function()
  sim.fat_tree { rate = "4xNDR" }
  sim.traffic {}
  sim.bad_cable { port = "gpu003", ber = 1e-10, at = "3d", lasting = "5m" }
  local result = test.run("health", { "--window", "7d" })
  test.equal(kinds(result), { "bad-cable" })
  test.contains(result.findings[1].evidence, "perhaps in one burst")
end)

test.case("a history dates a burst, and what goes on ranks above it", function()
  sim.fat_tree { rate = "4xNDR" }
  sim.bad_cable { port = "gpu003", ber = 1e-10, at = "190m", lasting = "5m" }
  sim.degrade { port = "gpu006", rate = "2xNDR", at = "90m" }
  local result = test.run("health", with_history("1h", 8))
  test.equal(kinds(result), { "slow-link", "bad-cable" })
  test.contains(result.findings, { kind = "slow-link", ongoing = true, first_seen = "2026-01-05T14:00:00Z" })
  local between = ("Seen only between %s and %s"):format(when("2026-01-05T15:00:00Z"), when("2026-01-05T16:00:00Z"))
  test.contains(result.output:gsub("%s+", " "), between)
end)

test.case("errors too slow for any step are found over the whole time", function()
  sim.fat_tree {}
  sim.rise { port = "leaf01/2", counters = { SymbolErrorCounter = 0.1 } }
  test.equal(kinds(test.run("health", with_history("20s", 6))), { "bad-cable" })
end)

test.case("a last step of a moment does not show that a fault has stopped", function()
  sim.fat_tree {}
  sim.flap { port = "leaf01/2", every = "70s" }
  local folder = test.file("history")
  test.run("snapshot", { "--history", folder, "--every", "5m", "--count", "4" })
  clock.sleep(2)
  test.contains(test.run("health", { "--history", folder, "--since", "15m" }).findings, { ongoing = true })
end)

test.case("reboots on different days are reboots", function()
  sim.fat_tree {}
  sim.traffic { age = "90d" }
  for _, day in ipairs { "2d", "4d", "6d" } do
    sim.reboot { node = "gpu006", at = day }
  end
  local first = test.file("first")
  test.run("snapshot", { first })
  local stepwise = test.run("health", with_history("1d", 7))
  test.equal(kinds(stepwise), { "host-reboot" })
  test.equal(stepwise.findings[1].message, "gpu006 mlx5_0 restarted 3 times")

  local at_once = test.run("health", { "--since", first })
  test.equal(kinds(at_once), { "host-reboot" })
  test.contains(at_once.findings[1].evidence, "cannot tell whether each was a restart")
end)

test.case("an outage has its times, and a link that slowed has both its capacities", function()
  sim.fat_tree { leaves = 2, spines = 2, hosts = 4 }
  sim.traffic { load = 0.6, age = "30d" }
  sim.unplug { port = "leaf01/5", at = "17m", lasting = "20m" }
  sim.degrade { port = "gpu006", rate = "1xHDR", at = "50m" }
  local _, result, page = report_data(with_history("5m", 12))
  local outage = test.contains(result.findings, { kind = "missing-cable", ongoing = false })
  test.equal(outage.facts.outage_seconds, { least = 900, most = 1500 })
  test.contains(result.output:gsub("%s+", " "),
    ("over by %s: it lasted 15 min to 25 min"):format(when("2026-01-05T12:40:00Z")))
  -- The page leaves out the use of a link whose two capacities differ.
  test.equal(page:match('id="earlier">(.-)</script>'):find("[%[,]50[,%]]"), nil)
  assert(page:match('id="cabling">.-"gbps":(.-)"peer"'):find("[%[,]50[,%]]"))
  for _, finding in ipairs(result.findings) do
    assert(finding.kind ~= "link-flap", finding.key)
  end
end)

test.case("a switch that is still gone goes on", function()
  sim.fat_tree { leaves = 3 }
  sim.power_off { node = "leaf03", at = "12m" }
  local result = test.run("health", with_history("5m", 6))
  test.equal(kinds(result), { "missing-switch" })
  test.contains(result.findings, { ongoing = true, first_seen = "2026-01-05T12:15:00Z" })
end)

test.case("a chart shows a lower bound from when its counter fills", function()
  sim.fat_tree { leaves = 2, spines = 2, hosts = 4 }
  sim.model { error_bits = 32 }
  sim.traffic { load = 0.3, age = "30d" }
  sim.bad_cable { port = "spine02/1", ber = 5e-10, at = "12m" }
  local cable = report_data(with_history("5m", 8)).charts.series[5]
  test.contains(cable.title, "spine02/1")
  test.equal(cable.bounds, { false, false, false, false, true, true, true, true })
end)

-- Retransmitted blocks

for _, mode in ipairs { 2, 3, 14 } do
  test.case("blocks that NDR sends again are a lesser finding, in FEC mode " .. mode, function()
    sim.fat_tree { rate = "4xNDR" }
    sim.model { fec = true, fec_mode = mode }
    sim.rise { port = "leaf01/1", counters = { PortFECUncorrectableBlockCtr = 1 } }
    local result = test.run("health")
    test.equal({ kinds(result), result.findings[1].severity }, { { "degrading-link" }, "minor" })
    sim.rise { port = "leaf01/1", counters = { PortRcvErrors = 1 } }
    test.equal(kinds(test.run("health")), { "bad-cable" })
  end)
end

test.case("failed blocks are a bad cable at EDR, or where real errors could not be seen", function()
  sim.fat_tree { rate = "4xNDR" }
  sim.model { fec = true, error_bits = 32 }
  sim.degrade { port = "leaf01/2", rate = "4xEDR" }
  sim.set_counters { port = "leaf01/3", counters = { SymbolErrorCounter = 65535 } }
  for _, port in ipairs { "leaf01/2", "leaf01/3" } do
    sim.rise { port = port, counters = { PortFECUncorrectableBlockCtr = 1 } }
  end
  test.equal(kinds(test.run("health")), { "bad-cable", "slow-link", "bad-cable" })
end)

-- Impossible values

test.case("a rate above the link's is marked, and left out of the sum", function()
  sim.fat_tree {}
  sim.flow { from = "gpu002", to = "gpu003", bytes_per_second = 1e9 }
  sim.set_counters { port = "gpu004", counters = { PortXmitData = 5e14 }, at = 2 }
  local result = test.run("perfreport")
  test.contains(result.unchecked, { node = "gpu004 mlx5_0", kind = "no-rate", state = "impossible" })
  test.contains(result.output, "the hosts sent at least 1 GB/s; 1 of 8 are not known")
  test.equal(result.summary.hosts_sent_bytes_per_second, nil)
end)

test.case("a sum with no parts is not 0 B/s", function()
  sim.fat_tree {}
  sim.model { data_bits = 32 }
  sim.traffic { age = "1d" }
  local result = test.run("perfreport")
  test.contains(result.output, "What the hosts sent is not known.")
  assert(not result.output:find(" 0 B/s"), result.output)
end)

test.case("a switch's total lacks nothing, or is unknown", function()
  sim.fat_tree {}
  sim.silence { node = "leaf02" }
  local total = test.contains(test.run("perfreport").records, { type = "switch", node = "leaf02" })
  test.equal(total.sent_bytes_per_second, nil)
end)

test.case("a reply of all ones is not judged", function()
  sim.fat_tree {}
  sim.mishandle { node = "gpu003", attribute = "PortCounters", all_ones = true, at = 2 }
  for _, script in ipairs { "health", "queryerrors" } do
    local result = test.run(script)
    test.equal(result.findings, {}, script)
    test.contains(result.unchecked, { kind = "impossible", node = "gpu003 mlx5_0" })
  end
end)

test.case("a count just below 2^64 is not judged, and perfquery still shows it", function()
  sim.fat_tree {}
  sim.set_counters { port = "gpu003", counters = { PortRcvErrors = "18446744073709551591" } }
  test.equal(test.run("perfquery", { "-R", "gpu003", "1", "0x8" }).status, 0) -- leaves the wide form alone
  for _, script in ipairs { "health", "queryerrors", "metrics" } do
    local result = test.run(script)
    test.equal(result.findings, {}, script)
    test.contains(result.unchecked, { kind = "impossible", counter = "PortRcvErrors" })
  end
  test.contains(test.run("perfquery", { "-x", "gpu003" }).output, "18446744073709551591")
  sim.rise { port = "gpu003", counters = { PortRcvErrors = 2 } }
  test.contains(test.run("health").findings, { kind = "bad-cable", value = 10 })
end)

test.case("a garbage total that comes back does not turn old errors into new ones", function()
  sim.fat_tree {}
  sim.set_counters { port = "leaf01/3", counters = { LinkDownedCounter = 1e15 } }
  test.run("perfquery", { "-R", "leaf01", "3", "0x4" })
  sim.set_counters { port = "leaf01/3", counters = { LinkDownedCounter = 0 }, at = 2 }
  test.equal(test.run("health").status, 3)
end)

test.case("a 32-bit traffic counter gives a rate only if it cannot have wrapped", function()
  sim.fat_tree { rate = "4xQDR" }
  sim.model { data_bits = 32, wraps = true }
  sim.flow { from = "gpu002", to = "gpu003", bytes_per_second = 2e9 }
  local sender = { type = "load", node = "gpu002 mlx5_0" }
  test.equal(test.contains(test.run("perfreport", { "--window", "1s" }).records, sender).sent_bytes_per_second, 2e9)
  local long = test.run("perfreport", { "--window", "10s", "--top", "99" })
  test.equal(test.contains(long.records, sender).sent_bytes_per_second, nil)
  test.contains(long.unchecked, { node = "gpu002 mlx5_0", state = "wrapped" })
end)

test.case("counters that move once a second never give more than the link carries", function()
  sim.fat_tree {}
  sim.model { step = "1s" }
  sim.flow { from = "gpu002", to = "gpu003", bytes_per_second = 2e10 }
  clock.sleep(0.9)
  local result = test.run("perfreport", { "--window", "0.2s" })
  test.contains(result.unchecked, { node = "gpu002 mlx5_0", state = "impossible" })
end)

-- Our own cable, silence and identities

test.case("when the local port goes down, the rest is not checked", function()
  sim.fat_tree {}
  local before = test.file("before")
  test.run("snapshot", { before })
  sim.unplug { port = "gpu001", at = 2 }
  for _, line in ipairs {
    { "health" }, { "health", "--hosts", "gpu005", "--expect", before },
    { "diff", before }, { "links", "--expect", before },
  } do
    local result = test.run(line[1], { unpack(line, 2) })
    test.equal(result.findings[1].kind, "local-port-down", line[1])
    test.equal(#result.findings, line[1] == "diff" and 2 or 1) -- diff also has the port's LinkDownedCounter
    test.equal(#result.unchecked <= 3, true)
    test.contains(result.output, "checked")
  end
end)

test.case("a slow agent is read, and one that loses replies is not silent", function()
  sim.fat_tree {}
  sim.model { node = "gpu003", delay = "1200ms" }
  test.equal(test.run("health").status, 0)
  sim.mishandle { node = "gpu004", attribute = "PortCountersExtended" }
  local result = test.run("health")
  test.equal(result.findings, {})
  test.contains(result.unchecked, { kind = "unreliable", node = "gpu004 mlx5_0" })
end)

for _, agent in ipairs { "pma", "smp" } do
  test.case("a node whose " .. agent .. " misses one round of questions is not silent", function()
    sim.fat_tree {}
    sim.silence { node = "gpu003", agent = agent, at = 4.9, lasting = 1.5 }
    test.equal(test.run("health").findings, {})
  end)
end

test.case("two ports with one port GUID are duplicates, also in a cache", function()
  sim.fat_tree {}
  sim.set_guid { node = "gpu003", like = "gpu006", port_only = true }
  local result = test.run("health")
  test.equal(kinds(result), { "duplicate-guid" })
  test.contains(result.findings[1].evidence, "leaf01/3 <-> gpu003 mlx5_0/1, and leaf02/2 <-> gpu006 mlx5_0/1")

  local cache = test.file("cache")
  test.run("topology", { "--cache", cache })
  local peers = lua([[
    local f = fabric.load(arg[1])
    print(f:find("gpu003").peer.label, f:find("gpu006").peer.label)]], { cache })
  test.equal(peers.output, "leaf01/3\tleaf02/2\n")
end)

-- Limits

test.case("relay errors and management drops are findings at high rates only", function()
  sim.fat_tree {}
  sim.rise { port = "leaf01/3", counters = { PortRcvSwitchRelayErrors = 5, VL15Dropped = 5, QP1Dropped = 5 } }
  test.equal(test.run("health").status, 0)
  sim.rise { port = "leaf01/3", counters = { PortRcvSwitchRelayErrors = 20000, VL15Dropped = 500 } }
  sim.rise { port = "leaf01/4", counters = { QP1Dropped = 500 } }
  test.equal(kinds(test.run("health")), { "relay-errors", "management-drops", "management-drops" })
end)

test.case("health.conf sets a limit for any counter, even of another attribute", function()
  sim.fat_tree {}
  sim.rise { port = "leaf01/3", counters = { PortXmitDiscards = 2 } }
  sim.set_counters { port = "leaf01/4", counters = { PortLoopingErrors = 9 }, at = 2 }
  local file = test.file("health.conf", "per_hour.PortXmitDiscards = 60\nper_hour.portloopingerrors = 0\n")
  local result = test.run("health", { "--threshold-file", file })
  test.contains(result.findings, { kind = "over-limit", port = 3, counter = "PortXmitDiscards", value = 10 })
  test.contains(result.findings, { kind = "over-limit", port = 4, counter = "PortLoopingErrors", value = 9 })
end)

test.case("queryerrors --counters -k shows the errors that it clears", function()
  sim.fat_tree {}
  sim.set_counters { port = "leaf01/3", counters = { SymbolErrorCounter = 77 } }
  local result = test.run("queryerrors", { "--counters", "-k" })
  test.contains(result.output, "[SymbolErrorCounter == 77 ")
  test.contains(result.output, "Data Counters for")
  test.equal({ result.status, test.run("queryerrors").status }, { 1, 0 })
end)

-- The text

test.case("nodes that share a description are told apart, and a long name loses its middle", function()
  sim.node { name = "host mlx5_0" }
  sim.node { name = "core", type = "switch" }
  sim.cable { from = "host mlx5_0", to = "core" }
  for _ = 1, 2 do
    sim.node { name = "Quantum-2 Mellanox Technologies", type = "switch" }
    sim.cable { from = "core", to = "Quantum-2 Mellanox Technologies" }
  end
  local names = {}
  for name in test.run("perfreport").output:gmatch("\nQuant%S*…[^\n#]*(#%x+)/1 ") do names[#names + 1] = name end
  test.equal(#names, 2)
  assert(names[1] ~= names[2])
end)

test.case("a cable's ends come in one order, whichever has the errors", function()
  sim.fat_tree {}
  local before = test.file("before")
  test.run("snapshot", { before })
  sim.bad_cable { port = "gpu003" }
  test.contains(test.run("health").output, "major bad-cable  leaf01/3 <-> gpu003 mlx5_0/1")
  test.contains(test.run("diff", { before }).output, "leaf01/3 <-> gpu003 mlx5_0/1")
end)

test.case("diff and job put the verdict first, and the worst first", function()
  test.command("true")
  sim.fat_tree { leaves = 3 }
  local before = test.file("before")
  test.run("snapshot", { before })
  sim.rise { port = "leaf01/1", counters = { PortXmitDiscards = 900 } }
  sim.rise { port = "leaf01/2", counters = { SymbolErrorCounter = 5 } }
  sim.power_off { node = "leaf03" }
  clock.sleep(10)
  local result = test.run("diff", { before })
  assert(result.output:find("^1 change of nodes"), result.output)
  test.equal(result.findings[1].kind, "missing-switch")
  test.equal(result.findings[2].counter, "SymbolErrorCounter")
  test.equal(result.findings[#result.findings].severity, "minor")
  assert(test.run("job", { "--hosts", "gpu002", "true" }).errors:find("^No findings"))
end)

test.case("the victims of a bad cable and of congestion are in the record", function()
  sim.load("demo")
  for _, finding in ipairs(test.run("health").findings) do
    if finding.kind == "bad-cable" or finding.kind == "congestion" then
      test.contains(finding.evidence, #finding.facts.victims .. " other ports")
      assert(finding.facts.victims[1].node_guid)
    end
  end
end)
