-- A month of watching, with restarts, clears and a fault of each sort.
local HOUR, DAY = 3600, 86400

local function events_of(result, list)
  list = list or {}
  for _, record in ipairs(result.records) do
    list[#list + 1] = record.type == "event" and record or nil
  end
  return list
end

local function watch(count, ...)
  return test.run("watch", { "--count", tostring(count), ... })
end

for seed = 1, tonumber(os.getenv("IBTALLY_MONTHS")) or 1 do
  test.case("in a month each planted fault is opened once and cleared once, and nothing else: " .. seed, function()
    math.randomseed(seed)
    sim.seed { value = seed }
    sim.fat_tree { leaves = 3 }
    sim.traffic { age = "30d", noise = 0 }
    local function on_day(day)
      return math.floor((day + math.random()) * DAY)
    end
    local flaps = on_day(1)
    for flap = 0, 13 do
      sim.unplug { port = "leaf01/3", at = flaps + flap * 12 * HOUR + math.random(HOUR), lasting = 0.5 }
    end
    sim.bad_cable { port = "leaf02/5", ber = 1e-8, at = on_day(3), lasting = 40 }
    sim.power_off { node = "gpu006", at = on_day(6), lasting = 5 * HOUR }
    sim.power_off { node = "leaf03", at = on_day(10), lasting = 2 * DAY }
    sim.degrade { port = "leaf01/6", rate = "2xHDR", at = on_day(14), lasting = DAY }
    sim.rise { port = "leaf02/3", counters = { SymbolErrorCounter = 200 / HOUR }, at = on_day(17), lasting = 3 * DAY }
    sim.reboot { node = "spine01", at = on_day(22) }
    sim.reboot { node = "gpu010", at = on_day(25) }
    for day = 0, 28, 4 do
      sim.clear { at = on_day(day) }
    end

    local events, finish = {}, clock.now() + 30 * DAY
    while clock.now() < finish do
      events_of(watch(math.random(10, 100), "--every", os.getenv("IBTALLY_EVERY") or "1h"), events)
      clock.sleep(math.random(1200))
    end
    local by_kind = {}
    for i, event in ipairs(events) do
      test.equal(event.id, i)
      local name = event.kind .. " " .. event.place:match("^%S+")
      by_kind[name] = (by_kind[name] and by_kind[name] .. " " or "") .. event.event
    end
    local expected = {}
    for _, name in ipairs { "link-flap leaf01/3", "bad-cable spine01/2", "missing-node leaf02/2",
      "missing-switch leaf03", "slow-link spine02/1", "bad-cable leaf02/3", "switch-reboot spine01",
      "host-reboot leaf03/2" } do
      expected[name] = "opened cleared"
    end
    test.equal(by_kind, expected)
    test.equal(#events_of(test.run("events", { "--since", "31d" })), 16)
  end)
end
