-- What real sites have: dotted host names, hosts that are away, SMP firewalls and multi-plane adapters.
local function star(names)
  sim.node { name = "sw1", type = "switch" }
  for _, name in ipairs(names) do
    sim.node { name = name }
    sim.cable { from = "sw1", to = name }
  end
end

local function count(records, type)
  local total = 0
  for _, record in ipairs(records) do
    if record.type == type then total = total + 1 end
  end
  return total
end

local function metric(result, name, labels)
  for _, record in ipairs(result.records) do
    local fits = record.name == name
    for label, value in pairs(fits and labels or {}) do
      fits = fits and record.labels[label] == value
    end
    if fits then return record.value end
  end
end

-- Names

test.case("a domain is dropped only when one side has none", function()
  star { "gpu-2.east mlx5_0", "gpu-2.west mlx5_0", "192.0.2.11 mlx5_0", "192.0.2.12 mlx5_0", "r1.n01 mlx5_0",
    "plain mlx5_0", "nœud1 mlx5_0" }
  local expected = { ["gpu-2.east"] = 1, ["192.0.2.11"] = 1, ["gpu-2"] = 2, ["plain.east"] = 1, ["nœud1"] = 1 }
  for host, cables in pairs(expected) do
    test.equal(count(test.run("links", { "--all", "--hosts", host }).records, "link"), cables, host)
  end
  test.equal(test.run("links", { "--all", "--hosts", "r1.n99" }).status, 2)
end)

test.case("a host that has gone is a finding against a baseline, and a wrong name is still a mistake", function()
  sim.fat_tree {}
  local baseline, folder = test.file("before.snap"), test.file("history")
  test.run("snapshot", { baseline })
  test.run("snapshot", { "--history", folder, "--every", "1m", "--count", "2" })
  sim.power_off { node = "gpu003" }
  clock.sleep("1m")

  for _, line in ipairs {
    { "health", "--expect", baseline }, { "health", "--since", baseline }, { "links", "--expect", baseline },
    { "health", "--since", "2m", "--history", folder }, { "report", "-o", test.file("page"), "--since", baseline },
  } do
    for _, hosts in ipairs { "gpu003", "gpu[002-003]" } do
      local result = test.run(line[1], { "--hosts", hosts, unpack(line, 2) })
      test.equal({ result.status, #result.findings }, { 1, 1 }, table.concat(line, " "))
      test.equal(result.findings[1].kind, "missing-node")
    end
    local typo = test.run(line[1], { "--hosts", "gpu003,gpu300", unpack(line, 2) })
    test.equal(typo.status, 2)
    test.contains(typo.errors, "belongs to gpu300:")
  end
  test.equal(test.run("health", { "--hosts", "gpu003" }).status, 2)
end)

test.case("one of a host's two adapters that has gone is missed", function()
  star { "admin mlx5_0", "n1 mlx5_0", "n1 mlx5_1" }
  local baseline = test.file("before.snap")
  test.run("snapshot", { baseline })
  sim.power_off { node = "n1 mlx5_1" }
  clock.sleep("1m")
  test.contains(test.run("health", { "--hosts", "n1", "--since", baseline }).findings, { kind = "missing-node" })
end)

-- Adapters that have their factory's name all begin with the same word, which is no host.
local function nameless(how_many)
  sim.node { name = "sw1", type = "switch" }
  sim.node { name = "n1 HCA-1" }
  sim.cable { from = "sw1/1", to = "n1 HCA-1" }
  local guids = {}
  for i = 1, how_many do
    local name = "MT4129 ConnectX7 Mellanox Technologies " .. i
    guids[i] = ("0x00000000000a%02d00"):format(i)
    sim.node { name = name, guid = guids[i] }
    sim.cable { from = "sw1/" .. i + 1, to = name }
  end
  return guids
end

test.case("two nameless adapters that flap are not one host that bounces", function()
  nameless(2)
  sim.unplug { port = "sw1/2", at = 1, lasting = 1 }
  sim.unplug { port = "sw1/3", at = 1, lasting = 1 }
  local findings = test.run("health").findings
  test.equal({ #findings, findings[1].kind, findings[2].kind }, { 2, "link-flap", "link-flap" })
end)

test.case("a switch's restarts excuse the link-downs of nameless adapters too", function()
  nameless(5)
  for restart = 1, 9 do
    sim.reboot { node = "sw1", at = restart * 3600 }
  end
  clock.sleep("10h")
  sim.reboot { node = "n1" }
  clock.sleep("1d")
  test.equal(test.run("health").findings, {})
end)

test.case("a dead end names a nameless adapter by its GUID", function()
  local guids = nameless(2)
  sim.misroute { node = "sw1", to = guids[1] }
  test.contains(test.run("route", { "--all" }).findings, { kind = "dead-end", hosts = guids[1] .. ",n1" })
end)

-- Jobs

test.case("a host that is not found does not stop a job, and the others are read", function()
  test.isolate(false) -- the command really runs
  star { "n1 HCA-1", "n2 HCA-1", "MT4129 ConnectX7   Mellanox Technologies" }
  sim.bad_cable { port = "n2", ber = 1e-7 }
  local proof = test.file("ran")
  local result = test.run("job", { "--hosts", "n[1-3]", "--", "touch", proof })
  test.equal(result.status, 0)
  test.equal(io.open(proof) ~= nil, true)
  test.contains(result.unchecked, { kind = "not-found", hosts = { "n3" } })
  test.equal(count(result.records, "traffic"), 2)
end)

-- The subnet manager, and SMPs

test.case("one silence of the SA is not remembered", function()
  sim.fat_tree {}
  sim.mads { service_level = 3 }
  sim.stop_manager { at = 0, lasting = "30s" }
  local folder = test.file("history")
  local result = test.run("snapshot", { "--history", folder, "--every", "5m", "--count", "3" })
  test.contains(result.errors, "service level 0")
  local stored = history.list(folder)
  for i = #stored - 1, #stored do
    test.equal(history.load(stored[i].file).sweep.count, 28)
  end
end)

test.case("perfquery needs no SMP, and no SA either unless it is given a GUID", function()
  sim.fat_tree { leaves = 2, spines = 2, hosts = 2 }
  local leaf = fabric.locate("leaf01")
  local lid = tostring(leaf.lid)
  sim.silence { node = "gpu001", agent = "smp" }
  sim.silence { node = "leaf01", agent = "smp" }
  local function check(args, heading)
    local result = test.run("perfquery", args)
    test.equal(result.status, 0, table.concat(args, " "))
    test.contains(result.output, heading)
  end
  check({}, "Lid 4 port 1 ")
  check({ lid }, "Lid 3 port 0 ")
  check({ "-G", leaf.guid, "2" }, "Lid 3 port 2 ")
  check({ "-r", "-G", leaf.guid, "2" }, "Lid 3 port 2 ")
  sim.stop_manager {}
  check({}, "Lid 4 port 1 ")
  check({ lid }, "Lid 3 port 0 ")
end)

test.case("a reply whose PortSelect is 0 is the port's", function()
  sim.fat_tree {}
  sim.model { node = "gpu002", echo_port = false }
  sim.rise { port = "gpu002", counters = { SymbolErrorCounter = 100 } }
  local result = test.run("health")
  test.equal({ result.findings[1].kind, #result.unchecked }, { "bad-cable", 0 })
end)

-- Planes

local function two_planes(joined)
  local hosts = { "gpu001 mlx5_0", "gpu002 mlx5_0" }
  for _, host in ipairs(hosts) do
    sim.node { name = host, ports = 2 }
  end
  for plane = 1, 2 do
    local chip = "MF0;leaf-a:Q3400_RA/U" .. plane
    sim.node { name = chip, type = "switch", ports = 8 }
    for _, host in ipairs(hosts) do
      sim.cable { from = host .. "/" .. plane, to = chip, rate = "1xXDR" }
    end
  end
  if joined then
    sim.cable { from = "MF0;leaf-a:Q3400_RA/U1", to = "MF0;leaf-a:Q3400_RA/U2", rate = "1xXDR" }
  end
  for _, host in ipairs(hosts) do
    sim.set_lid { port = host .. "/2", like = host .. "/1" }
  end
end

for _, joined in ipairs { false, true } do
  test.case("a bad cable on the second plane is found; chips joined: " .. tostring(joined), function()
    two_planes(joined)
    sim.rise { port = "gpu002 mlx5_0/2", counters = { SymbolErrorCounter = 100 } }
    local result = test.run("health")
    test.equal({ #result.findings, #result.unchecked }, { 1, 0 })
    test.contains(result.output, "bad-cable  leaf-a/U2/2 <-> gpu002 mlx5_0/2")

    local metrics = test.run("metrics")
    local guid = fabric.discover():find("gpu002 mlx5_0/2").guid
    test.equal(metrics.status, 0)
    test.equal(metric(metrics, "infiniband_hca_port_symbol_error_total", { guid = guid, port = 2 }) >= 500, true)
    test.equal(metric(metrics, "infiniband_hca_rate_bytes_per_second", { guid = guid }), 2 * 25e9)
  end)
end

test.case("a plane that is down at this host is named, and the other is read", function()
  two_planes(false)
  sim.unplug { port = "gpu001 mlx5_0/2" }
  local result = test.run("health")
  test.equal(result.status, 3)
  test.contains(result.errors, "plane 2 of 2")
  test.equal(result.summary.ports > 8, true)
end)

-- Rates

test.case("many links of one model at one rate point at the model, and health.conf can accept it", function()
  sim.fat_tree {}
  for host = 1, 8 do
    sim.degrade { port = ("gpu%03d"):format(host), rate = host == 8 and "1xHDR" or "2xHDR" }
  end
  local before = test.run("health")
  test.equal(#before.findings, 8)
  test.contains(before.findings[2].evidence, "7 of the 8 links of device 0x101b run at this rate")
  test.equal(before.findings[1].facts.alike, nil)

  local advised = before.findings[2].advice:match("accept_rate.*")
  for lines, left in pairs {
    [advised] = 1,
    ["accept_rate = 100 hosts gpu00?"] = 1,
    ["accept_rate = 2xHDR hosts gpu[001-003]\naccept_rate = 4xEDR port leaf02/1"] = 4,
    ["accept_rate = 2xHDR device 0x1021"] = 8,
  } do
    local conf = test.file("health.conf", lines)
    for _, script in ipairs { "health", "links" } do
      test.equal(#test.run(script, { "--threshold-file", conf }).findings, left, script .. " " .. lines)
    end
    test.contains(test.run("health", { "--rules", "--threshold-file", conf }).output, lines)
  end
  for _, wrong in ipairs { "accept_rate = 2xHDR", "accept_rate = fast device 1", "accept_rate = 100 device card" } do
    test.equal(test.run("health", { "--threshold-file", test.file("health.conf", wrong) }).status, 2, wrong)
  end
end)

-- doctor

test.case("the traffic of a virtual port in sysfs is not wrong, and an error counter that differs is", function()
  sim.fat_tree { leaves = 2, spines = 2, hosts = 2 }
  sim.set_counters { port = "gpu001", counters = { PortXmitData = 1000720, PortXmitPkts = 5010 } }
  sim.host_file { path = "mlx5_0/ports/1/counters/port_xmit_data", text = "1000000" }
  sim.host_file { path = "mlx5_0/ports/1/counters/port_xmit_packets", text = "5000" }
  test.equal(test.run("doctor").status, 0)
  sim.host_file { path = "mlx5_0/ports/1/counters/symbol_error", text = "7" }
  test.contains(test.run("doctor").records, { check = "sysfs", result = "wrong" })
end)

test.case("doctor tries sysfs when the PMA fails, and tells failed from not tried", function()
  sim.fat_tree {}
  sim.silence { node = "gpu001", agent = "all" }
  local records = test.run("doctor").records
  test.contains(records, { check = "PMA", result = "failed" })
  test.contains(records, { check = "neighbour", result = "not-tried" })
  test.contains(records, { check = "sysfs", result = "ok" })
end)

-- metrics

test.case("the series of infiniband_exporter's alerts", function()
  sim.fat_tree { rate = "4xEDR" }
  local silent, leaf = fabric.locate("gpu003").guid, fabric.locate("leaf01").guid
  sim.silence { node = "gpu003" }
  sim.silence { node = "gpu004", agent = "all" }
  local result = test.run("metrics")
  test.equal(metric(result, "infiniband_hca_collect_timeout", { guid = silent, collector = "hca" }), 1)
  test.equal(metric(result, "infiniband_hca_collect_error", { guid = silent }), 0)
  test.equal(metric(result, "infiniband_switch_collect_timeout", { guid = leaf }), 0)
  for collector, timeouts in pairs { hca = 1, switch = 0, ibnetdiscover = 1 } do
    test.equal(metric(result, "infiniband_exporter_collect_timeouts", { collector = collector }), timeouts, collector)
  end
  local raw = metric(result, "infiniband_switch_port_raw_rate_bytes_per_second", { guid = leaf, port = 1 })
  test.equal(raw, 1.2890625e10)
end)
