-- health against seeded scenarios. Each fabric is run once without faults, and once with one to five that crowd on two
-- leaves. In both runs other people may clear counters, and agents may be slow or answer with garbage.
local SCENARIOS = tonumber(os.getenv("IBTALLY_SCENARIOS")) or 150

local function pick(list)
  return list[math.random(#list)]
end

local function chance(share)
  return math.random() < share
end

local function during_window()
  return 1 + 3 * math.random()
end

local function build(seed)
  math.randomseed(seed)
  local shape = {
    leaves = math.random(6, 8),
    spines = math.random(2, 4),
    hosts = math.random(6, 8),
    spare = 1,
    rate = pick { "4xEDR", "4xHDR", "4xNDR" },
  }
  sim.seed { value = seed }
  sim.fat_tree(shape)
  local fec = chance(0.4)
  sim.model { fec = fec, fec_mode = pick { 2, 3, 4, 14 } }
  if chance(0.3) then
    sim.model { node = "spine02", error_bits = 32, all_ports = false, fec = false }
    sim.model { node = "gpu002", error_bits = 32, xmit_wait = false, fec = false }
  end
  if chance(0.2) then
    sim.model { node = "gpu003", data_bits = 32, wraps = true, fec = false }
  end
  if chance(0.3) then
    sim.model { node = pick { "leaf02", "spine01" }, step = "1s" }
  end
  local age = chance(0.8) and math.random(20, 200) .. "d" or "1h"
  sim.traffic { load = 0.2 + 0.6 * math.random(), age = age }
  sim.mads { latency = "200us", loss = pick { 0.001, 0.02 }, garbage = pick { 0, 0.02 } }
  return shape, fec
end

-- None of these is a fault of the fabric.
local function disturb()
  if chance(0.15) then
    sim.clear { at = during_window() }
  elseif chance(0.1) then
    sim.clear { port = "leaf02/" .. math.random(4), at = during_window() }
  end
  if chance(0.1) then
    sim.mishandle { node = "gpu004", attribute = "PortCountersExtended", all_ones = true, at = 1, lasting = 10 }
  end
  if chance(0.1) then
    sim.set_counters { port = "leaf04/1", counters = { PortRcvErrors = 1e17 }, at = during_window() }
  end
  if chance(0.1) then
    sim.model { node = "gpu001", delay = "600ms" }
  end
end

-- Each fault takes a place: a host with its cable, and perhaps an uplink. It gives the finding that it should cause.
local function faults(place, shape, fec)
  local leaf, host, port = place.leaf, place.host, place.leaf .. "/" .. place.number
  local function on_cable(kind, number)
    return { kind = kind, node = leaf, port = number or place.number }
  end
  local function receiver()
    return place.number == place.slot and chance(0.4) and host or port
  end
  local list = {
    function()
      sim.bad_cable { port = receiver(), ber = 10 ^ (-8 - 1.5 * math.random()) }
      return on_cable("bad-cable")
    end,
    function()
      sim.bad_cable { port = receiver(), ber = 2e-8, at = during_window(), lasting = 0.2 }
      return on_cable("bad-cable")
    end,
    function()
      sim.flap { port = port, every = 0.5 + 2 * math.random() }
      return on_cable("link-flap")
    end,
    function()
      sim.clear { port = port, at = 1 }
      sim.flap { port = port, every = 0.5, at = 1.2, lasting = 3 }
      return on_cable("link-flap")
    end,
    function()
      sim.reboot { node = host, at = during_window() }
      return on_cable("host-reboot", place.slot)
    end,
    function()
      sim.degrade { port = port, rate = pick { "1xEDR", "2xEDR", "4xFDR", "4xSDR" } }
      return on_cable("slow-link")
    end,
    function()
      sim.congest { port = host, senders = math.random(3, 8) }
      return on_cable("congestion", place.slot)
    end,
    function()
      sim.wrong_partition { port = host }
      return on_cable("partition-mismatch", place.slot)
    end,
    function()
      sim.stuck_in_initialize { port = host }
      return on_cable("stuck-in-initialize", place.slot)
    end,
    function()
      sim.set_guid { node = host, like = place.stranger, port_only = chance(0.5) }
      return { kind = "duplicate-guid", names = { host, place.stranger } }
    end,
    function()
      sim.set_lid { port = host, like = place.stranger }
      return { kind = "duplicate-lid", names = { host, place.stranger } }
    end,
    function()
      sim.silence { node = host }
      return on_cable("silent-node", place.slot)
    end,
    function()
      sim.power_off { node = host, at = during_window() }
      return on_cable("missing-node", place.slot)
    end,
    function()
      sim.rise { port = port, counters = { PortRcvSwitchRelayErrors = 5000 } }
      return on_cable("relay-errors")
    end,
    function()
      sim.model { node = host, wide_errors = false }
      sim.set_counters { port = host, counters = { PortRcvErrors = 65535 } }
      return on_cable("bad-cable", place.slot)
    end,
  }
  if fec and shape.rate ~= "4xEDR" then
    table.insert(list, function()
      sim.rise { port = port, counters = { PortFECUncorrectableBlockCtr = 5 } }
      return on_cable("degrading-link")
    end)
  end
  return list
end

local SWITCH_FAULTS = {
  function()
    sim.silence { node = "leaf05" }
    return { kind = "silent-node", node = "leaf05" }
  end,
  function()
    sim.power_off { node = "leaf05", at = during_window() }
    return { kind = "missing-switch", node = "leaf05" }
  end,
  function()
    sim.reboot { node = "leaf05", at = during_window() }
    return { kind = "switch-reboot", node = "leaf05" }
  end,
}

local function plant(shape, fec)
  local function host_at(leaf, slot)
    return ("gpu%03d"):format((leaf - 1) * shape.hosts + slot)
  end
  local planted = {}
  local uplinks_used = 0
  for slot = 1, math.random(5) do
    if slot == 1 and chance(0.2) then
      planted[slot] = pick(SWITCH_FAULTS)()
    else
      local leaf = math.random(2, 3)
      local place = { leaf = "leaf0" .. leaf, slot = slot, number = slot }
      place.host = host_at(leaf, slot)
      place.stranger = host_at(6, slot)
      if uplinks_used < shape.spines and chance(0.5) then
        uplinks_used = uplinks_used + 1
        place.number = shape.hosts + uplinks_used
      end
      planted[slot] = pick(faults(place, shape, fec))()
    end
  end
  return planted
end

local function is_at(finding, fault)
  if fault.names then
    return finding.evidence:find(fault.names[1], 1, true) and finding.evidence:find(fault.names[2], 1, true)
  end
  return finding.node == fault.node and finding.port == fault.port
    or finding.peer_node == fault.node and finding.peer_port == fault.port
end

local tally = { faults = 0, named = 0, exact = 0, quiet = 0, extra = 0 }

-- Counters that filled with age are rightly blind spots, so they are not counted as extra findings.
local function score(seed, planted, findings)
  local matched = {}
  local named = 0
  for _, fault in ipairs(planted) do
    local found = false
    for _, finding in ipairs(findings) do
      if finding.kind == fault.kind and is_at(finding, fault) then
        found = true
        matched[finding] = true
      end
    end
    if found then
      named = named + 1
    elseif os.getenv("IBTALLY_SCENARIOS") then
      print(("scenario %d: missed %s"):format(seed, json.encode(fault)))
    end
  end

  local extra = 0
  for _, finding in ipairs(findings) do
    if not matched[finding] and finding.kind ~= "blind-spot" then
      extra = extra + 1
      if os.getenv("IBTALLY_SCENARIOS") then
        print(("scenario %d: extra %s %s"):format(seed, finding.severity, finding.kind))
      end
    end
  end
  tally.faults = tally.faults + #planted
  tally.named = tally.named + named
  tally.extra = tally.extra + extra
  if named == #planted and extra == 0 then
    tally.exact = tally.exact + 1
  end
end

for seed = 1, SCENARIOS do
  test.case("scenario " .. seed, function()
    local shape, fec = build(seed)
    disturb()
    local clean = test.run("health")
    for _, finding in ipairs(clean.findings) do
      test.equal(finding.severity, "minor", "without faults, the severity of " .. finding.key)
    end
    if clean.status == 0 then
      tally.quiet = tally.quiet + 1
    end

    clock.sleep(15)
    disturb()
    local planted = plant(shape, fec)
    local result = test.run("health")
    assert(result.status == 1 or result.status == 3, "status " .. result.status .. " for " .. json.encode(planted))
    test.equal(result.sets, 0)
    score(seed, planted, result.findings)
  end)
end

-- Without these, a health that never said anything but "not checked" would pass.
test.case("most verdicts are exact, and many clean fabrics pass", function()
  print(("%d of %d verdicts exact; %d of %d faults named; %d extra findings; %d clean fabrics with status 0"):format(
    tally.exact, SCENARIOS, tally.named, tally.faults, tally.extra, tally.quiet))
  assert(tally.exact >= 0.8 * SCENARIOS)
  assert(tally.extra <= 0.05 * SCENARIOS)
  assert(tally.quiet >= 0.1 * SCENARIOS)
end)
