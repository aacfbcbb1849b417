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

test.case("a healthy host has no event, and no MAD is sent", function()
  with_roce()
  local result = watch(5)
  test.equal({ result.status, events_of(result), fabric.stats().sent }, { 0, {}, 0 })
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
