-- The watcher on a host with no fabric.
local function with_roce()
  sim.host_port { link_layer = "Ethernet", rate = "400 Gb/sec (4X NDR)" }
end

local function run(script, ...)
  return test.run(script, { "--folder", test.file("memory"), ... })
end

local function watch(rounds)
  return run("watch", "--host-only", "--every", "30", "--count", tostring(rounds))
end

local function events_of(result)
  local list = {}
  for _, record in ipairs(result.records) do
    list[#list + 1] = record.type == "event" and record.event .. " " .. record.kind or nil
  end
  return list
end

test.case("a healthy host has no event, and needs no answer from a fabric", function()
  sim.fat_tree {}
  sim.mads { loss = 1 }
  local result = watch(5)
  test.equal({ result.status, events_of(result) }, { 0, {} })
end)

test.case("a fault opens once, is remembered, and clears", function()
  with_roce()
  sim.host_rise { ethernet = { rx_prio3_pause_duration = 400000 }, at = 45, lasting = 120 }
  test.equal(events_of(watch(5)), { "opened paused-by-network" })
  test.contains(run("events").output, "the network holds it back")
  test.equal(events_of(watch(50)), { "cleared paused-by-network" })
end)

test.case("errors while the watcher restarted are found, and a reboot is no reset", function()
  with_roce()
  watch(2)
  sim.host_rise { ethernet = { rx_crc_errors_phy = 5 }, lasting = 10 }
  clock.sleep(20)
  test.equal(events_of(watch(1)), { "opened bad-cable" })
  sim.host_reboot {}
  test.equal(watch(2).unchecked, {})
end)

test.case("a port that goes down, and a device that vanishes, are faults", function()
  with_roce()
  sim.host_port { link = "mlx5_1/1", link_layer = "Ethernet" }
  sim.host_port { link = "mlx5_0/1", state = "Down", at = 45 }
  sim.host_remove { device = "mlx5_1", at = 100 }
  test.equal(events_of(watch(80)), { "opened port-state", "opened port-missing" })
end)

test.case("a fault that is acknowledged by the host's name changes no status", function()
  with_roce()
  sim.host_rise { ethernet = { rx_prio3_pause_duration = 400000 } }
  test.equal(watch(3).status, 1)
  test.contains(run("ack", rdma.host().name, "--for", "1d").output, "paused-by-network")
  clock.sleep(30)
  test.equal(watch(3).status, 0)
end)

local function with_two_bad_adapters()
  for _, link in ipairs { "mlx5_0/1", "mlx5_1/1" } do
    sim.host_port { link = link, link_layer = "Ethernet", rate = "400 Gb/sec (4X NDR)" }
    sim.host_rise { link = link, ethernet = { rx_crc_errors_phy = 5 } }
  end
  watch(3)
  return assert(rdma.host()).name
end

for _, adapter in ipairs { "mlx5_1", "mlx5_1/1" } do
  test.case("an acknowledgement of " .. adapter .. " covers that adapter alone, and needs no fabric", function()
    local address = with_two_bad_adapters() .. " " .. adapter
    local given = run("ack", address, "--for", "7d")
    test.equal({ given.status, given.errors, fabric.stats().sent }, { 0, "", 0 })
    local open = run("events").findings
    test.equal(test.contains(open, { device = "mlx5_1" }).acknowledged, true)
    test.equal(test.contains(open, { device = "mlx5_0" }).acknowledged, nil)

    test.equal(run("ack", "--remove", address).status, 0)
    test.equal(test.contains(run("events").findings, { device = "mlx5_1" }).acknowledged, nil)
  end)
end

test.case("maintenance of an adapter covers that one, and one that the host lacks is refused", function()
  local host = with_two_bad_adapters()
  test.equal(run("ack", host .. " mlx5_9", "--for", "1h").status, 2)
  test.equal(run("ack", host .. " mlx5_1", "--from", "now", "--for", "1h").status, 0)
  assert(acks.covering { kind = "bad-cable", severity = "major", host = host, device = "mlx5_1", port = 1 })
  assert(not acks.covering { kind = "bad-cable", severity = "major", host = host, device = "mlx5_0", port = 1 })
end)

test.case("on a host with no fabric, repairs answers from the host's memory and never names health", function()
  with_roce()
  sim.host_rise { ethernet = { rx_prio3_pause_duration = 400000, rx_crc_errors_phy = 5 } }
  test.run("watch", { "--host-only", "--count", "3" })
  local result = test.run("repairs")
  test.equal({ result.status, result.summary.jobs, fabric.stats().sent }, { 1, 1, 0 })
  test.contains(result.output:gsub("%s+", " "), "`ibtally events` has 1 other fault")
end)
