local function kinds(result)
  local list = {}
  for i, finding in ipairs(result.findings) do list[i] = finding.kind end
  return list
end

test.case("the demo's faults, ranked", function()
  sim.load("demo")
  local result = test.run("health")
  test.equal(kinds(result), { "bad-cable", "link-flap", "slow-link", "degrading-link", "congestion", "blind-spot" })
  for line in result.output:gmatch("[^\n]+") do assert(#line < 80, line) end
end)

for _, fec in ipairs { false, true } do
  test.case("the bit error rate is estimated " .. (fec and "from FEC counters" or "from symbol errors"), function()
    sim.fat_tree {}
    sim.model { fec = fec }
    sim.traffic { noise = 0 }
    sim.bad_cable { port = "leaf01/5", ber = 4e-9 }
    local rate = test.run("health").findings[1].bit_error_rate
    assert(rate > 3.9e-9 and rate < 4.1e-9, rate)
  end)
end

test.case("one error is too few to tell, and a second look or a longer window settles it", function()
  sim.fat_tree {}
  sim.rise { port = "leaf01/2", counters = { SymbolErrorCounter = 0.25 }, lasting = 5 }
  local short = test.run("health", { "--all" })
  test.equal({ short.findings, short.status }, { {}, 3 })
  test.contains(short.errors, "leaf01/2: errors came, but too few to tell their rate")
  test.contains(short.output, "It rules out bit error rates above 3e-12; --window 15s would reach 1e-12.")
  sim.rise { port = "leaf01/2", counters = { SymbolErrorCounter = 0.25 } }
  test.equal(kinds(test.run("health")), { "bad-cable" })
  test.equal(kinds(test.run("health", { "--window", "1m" })), { "bad-cable" })
end)

test.case("errors at both ends are one finding", function()
  sim.fat_tree {}
  sim.bad_cable { port = "leaf01/2" }
  sim.bad_cable { port = "gpu002" }
  test.equal(kinds(test.run("health")), { "bad-cable" })
end)

test.case("damage whose source cannot be read is not blamed on the cables that it crosses", function()
  sim.fat_tree { leaves = 4 }
  sim.traffic {}
  sim.bad_cable { port = "spine01/2", ber = 1e-8 }
  sim.silence { node = "spine01" }
  test.equal(kinds(test.run("health")), { "silent-node", "upstream-damage" })
end)

test.case("one drop that one end counted has two possible causes", function()
  sim.fat_tree {}
  sim.set_counters { port = "leaf01/2", counters = { LinkDownedCounter = 1 }, at = 2 }
  test.contains(test.run("health").findings[1].evidence, "may be a restart")
end)

test.case("a rebooted switch is one finding", function()
  sim.fat_tree {}
  sim.traffic { age = "1d" }
  sim.reboot { node = "leaf02", at = 2 }
  test.equal(kinds(test.run("health")), { "switch-reboot" })
end)

test.case("a switch that ignores SMPs is one finding", function()
  sim.fat_tree { spines = 4 }
  sim.silence { node = "leaf02", agent = "all" }
  test.equal(kinds(test.run("health")), { "silent-node" })
end)

test.case("a switch that vanished earlier is named only against --expect", function()
  sim.fat_tree { leaves = 3 }
  local saved = test.file("expected.topo")
  test.run("topology", { saved })
  sim.power_off { node = "leaf03" }
  test.equal(kinds(test.run("health")), { "dead-switch" })
  local result = test.run("health", { "--expect", saved })
  test.equal(kinds(result), { "missing-switch" })
  test.contains(result.findings[1].evidence, "leaf03 is gone, and with it 4 nodes")
end)

for _, bits in ipairs { 32, 64 } do
  test.case("unstick saves the counts, and clears just the stuck counters, of " .. bits .. " bits", function()
    sim.fat_tree {}
    sim.model { error_bits = bits }
    local full = "0xffffffffffffffff"
    sim.set_counters { port = "gpu002", counters = { PortRcvErrors = full, PortXmitWait = full, VL15Dropped = 7 } }
    test.equal(test.run("health").findings[1].command, "ibtally unstick")
    local listed = test.run("unstick", { "--dry-run" })
    test.equal({ listed.sets, listed.summary.stuck_ports }, { 0, 1 })
    test.equal(test.run("unstick", { "--save", test.file("taken", "an earlier record") }).sets, 0)
    test.equal(test.run("unstick", { "--save", test.file("taken") .. "/no-folder" }).sets, 0)

    local done = test.run("unstick")
    test.equal({ done.status, done.summary.cleared_ports }, { 0, 1 })
    local saved = assert(history.load(done.summary.file))
    test.equal(saved.sweep:get(saved.fabric:find("gpu002")):state("PortRcvErrors"), "saturated")
    test.equal(test.run("health").status, bits == 32 and 1 or 0) -- the memory keeps a record that a link can have
    test.run("repaired", { "gpu002" })
    test.equal(test.run("health").status, 0)
    test.contains(test.run("queryerrors").findings, { counter = "VL15Dropped", value = 7 })
  end)
end

test.case("a reset by someone else is no all-clear", function()
  sim.fat_tree {}
  sim.set_counters { port = "leaf01/2", counters = { SymbolErrorCounter = 9 } }
  sim.clear { port = "leaf01/2", at = 2 }
  local result = test.run("health")
  test.equal(result.status, 3)
  test.contains(result.errors, "someone else reset SymbolErrorCounter")
end)

test.case("a site overrides thresholds and advice", function()
  sim.fat_tree {}
  sim.rise { port = "leaf01/2", counters = { SymbolErrorCounter = 1 } }
  sim.flap { port = "leaf02/1" }
  local file = test.file("health.conf", "per_hour.SymbolErrorCounter = 5000\nlink-flap.advice = Call 4711.\n")
  local result = test.run("health", { "--threshold-file", file, "--no-phy" })
  test.equal({ kinds(result), result.findings[1].advice }, { { "link-flap" }, "Call 4711." })
  local wrong = test.run("health", { "--threshold-file", test.file("wrong", "\nwaits_per_paket = 1") })
  test.contains(wrong.errors, 'wrong:2: unknown name "waits_per_paket"; did you mean "waits_per_packet"?')
end)

test.case("a pipe gets every finding in full", function()
  sim.fat_tree { leaves = 10, hosts = 8 }
  for host = 2, 71 do sim.flap { port = ("gpu%03d"):format(host) } end
  local result = test.run("health")
  test.equal(#result.findings, 70)
  test.equal(select(2, result.output:gsub("> Reseat", "")), 70)
end)

test.case("a history says when each fault first appeared, past a damaged snapshot", function()
  sim.fat_tree {}
  sim.bad_cable { port = "leaf01/2", at = "90m" }
  sim.flap { port = "leaf02/3", at = "210m", every = "5m" }
  local folder = test.file("history")
  local saved = test.run("snapshot", { "--history", folder, "--every", "1h", "--count", "6" })
  assert(io.open(saved.records[6].file, "w")):close()
  clock.sleep("30m")
  local result = test.run("health", { "--since", "5h", "--history", folder })
  test.contains(result.findings, { kind = "bad-cable", first_seen = "2026-01-05T14:00:00Z" })
  test.contains(result.findings, { kind = "link-flap", first_seen = "2026-01-05T16:00:00Z" })
  test.contains(result.errors, "skipped " .. saved.records[6].file)
end)

test.case("--hosts narrows every report, and a host that matches nothing is an error", function()
  test.command("true")
  sim.fat_tree {}
  sim.bad_cable { port = "leaf02/1" }
  sim.degrade { port = "leaf02/1", rate = "1xHDR" }
  for _, line in ipairs { { "health" }, { "links" }, { "perfreport" }, { "top", "--count=1" }, { "job", "true" } } do
    test.equal(test.run(line[1], { "--hosts", "gpu[001-004]", line[2] }).findings, {}, line[1])
    local wrong = test.run(line[1], { "--hosts", "gpu[008-009]", line[2] })
    test.equal(wrong.status, line[1] == "job" and 0 or 2, line[1])
    test.contains(wrong.errors, line[1] == "job" and "belonged to gpu009" or "belongs to gpu009")
  end
  test.equal(#test.run("health", { "--hosts", "gpu005" }).findings, 2)
end)

test.case("a named host that dies during the window is a finding", function()
  sim.fat_tree {}
  sim.power_off { node = "gpu005", at = 2 }
  test.equal(kinds(test.run("health", { "--hosts", "gpu[005-006]" })), { "missing-node" })
end)

test.case("links compares with an expected rate", function()
  sim.fat_tree { rate = "4xEDR" }
  test.equal(test.run("links", { "--expect-rate", "100" }).status, 0)
  test.equal(#test.run("links", { "--expect-rate", "4xHDR" }).findings, 12)
  test.equal(test.run("links", { "--expect-rate", "fast" }).status, 2)
end)

test.case("perfreport finds the loaded uplink, and splits a port by SL", function()
  sim.fat_tree { spines = 4 }
  sim.flow { from = "gpu002", to = "gpu006", bytes_per_second = 2 ^ 33 }
  local records = test.run("perfreport", { "--port", "leaf02/2" }).records
  test.contains(records, { type = "load", node = "gpu002 mlx5_0", sent_bytes_per_second = 2 ^ 33,
    use = 2 ^ 36 / 200e9 })
  test.contains(records, { type = "switch", node = "leaf02", sent_bytes_per_second = 2 ^ 33 })
  test.contains(records, { type = "uneven-uplinks", node = "leaf01", uplinks = 4 })
end)

test.case("without PHY data, the FEC counter shows a high raw bit error rate", function()
  sim.fat_tree {}
  sim.model { fec = true }
  sim.phy { agent = "old" }
  sim.rise { port = "leaf01/2", counters = { PortFECCorrectedSymbolCtr = 1.9e6 } }
  test.equal(test.run("health").status, 0)
  sim.rise { port = "leaf01/2", counters = { PortFECCorrectedSymbolCtr = 0.2e6 } }
  test.contains(test.run("health").findings,
    { kind = "degrading-link", port = 2, counter = "PortFECCorrectedSymbolCtr" })
end)
