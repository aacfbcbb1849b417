-- The watcher and its memory.
local HOUR = 3600

local function events_of(result, list)
  list = list or {}
  for _, record in ipairs(result.records) do
    list[#list + 1] = record.type == "event" and record or nil
  end
  return list
end

local function told(result)
  local list = {}
  for i, event in ipairs(result.records and events_of(result) or result) do
    list[i] = event.event .. " " .. event.kind
  end
  return list
end

local function watch(count, ...)
  return test.run("watch", { "--count", tostring(count), ... })
end

test.case("a flap between rounds is one event, and a missing switch stays open until it is back", function()
  sim.fat_tree {}
  sim.unplug { port = "leaf01/3", at = 2.5, lasting = 0.5 }
  sim.power_off { node = "leaf02", at = 8.5, lasting = 3 * HOUR }
  local result = watch(5, "--every", "4s")
  test.equal({ told(result), result.status, result.sets }, { { "opened link-flap", "opened missing-switch" }, 1, 0 })
  test.equal(told(watch(17, "--every", "10m")), {})
  test.equal(#test.run("events").findings, 2)
  test.equal(told(watch(6, "--every", "10m")), { "cleared missing-switch" })
end)

test.case("a host that does not come back with its switch stays missing", function()
  sim.fat_tree {}
  sim.power_off { node = "leaf02", at = 10, lasting = 100 }
  sim.power_off { node = "gpu007", at = 111 }
  test.equal(told(watch(60)), { "opened missing-switch", "cleared missing-switch", "opened missing-node" })
end)

test.case("a fault that returns is the same one, and one that grows tenfold is worse", function()
  sim.fat_tree {}
  sim.rise { port = "leaf01/3", counters = { SymbolErrorCounter = 1 }, at = 10, lasting = 60 }
  sim.rise { port = "leaf01/3", counters = { SymbolErrorCounter = 1 }, at = 2000 }
  sim.rise { port = "leaf01/3", counters = { SymbolErrorCounter = 20 }, at = 2300 }
  local events = events_of(watch(100, "--quiet", "15m"))
  test.equal(told(events), { "opened bad-cable", "cleared bad-cable", "opened bad-cable", "worse bad-cable" })
  test.equal({ events[3].count, events[3].key }, { 2, events[1].key })
end)

test.case("errors that are too few in each round are judged over a longer span, as one fault", function()
  sim.fat_tree {}
  sim.traffic { age = "30d", noise = 0 }
  sim.rise { port = "leaf01/3", counters = { SymbolErrorCounter = 180 / HOUR }, lasting = HOUR }
  local events = events_of(watch(220, "--every", "1m", "--quiet", "15m"))
  test.equal(told(events), { "opened bad-cable", "cleared bad-cable" })
  test.contains(events[1].message, "slowly")
end)

test.case("a port that cannot be read does not clear its fault", function()
  sim.fat_tree {}
  sim.rise { port = "gpu003", counters = { SymbolErrorCounter = 1 }, at = 10, lasting = 60 }
  sim.silence { node = "gpu003", agent = "pma", at = 100, lasting = 2 * HOUR }
  local function about_cable(result)
    local list = {}
    for _, event in ipairs(told(result)) do list[#list + 1] = event:match("(%a+) bad%-cable") end
    return list
  end
  test.equal(about_cable(watch(100, "--every", "1m", "--quiet", "15m")), { "opened" })
  test.equal(about_cable(watch(60, "--every", "1m", "--quiet", "15m")), { "cleared" })
end)

test.case("what cannot be checked is said once while that lasts, and has a record in each round", function()
  sim.fat_tree {}
  sim.set_counters { port = "leaf01/1", counters = { SymbolErrorCounter = "0xffffffffffffffff" } }
  local result = watch(5)
  test.equal(#result.unchecked, 4)
  test.equal(select(2, result.errors:gsub("not checked", "")), 1)
end)

test.case("what rose while nothing watched is caught, once", function()
  sim.fat_tree {}
  watch(2)
  sim.unplug { port = "leaf01/3", at = 100, lasting = 1 }
  clock.sleep(HOUR)
  test.equal(told(watch(1)), { "opened link-flap" })
  clock.sleep(10)
  test.equal(told(watch(2)), {})
  test.contains(test.run("events", { "--worst" }).records, { type = "cable", flaps = 1 })
end)

test.case("what rose while this host was cut off is caught", function()
  sim.fat_tree {}
  sim.unplug { port = "gpu001", at = 40, lasting = 100 }
  sim.bad_cable { port = "leaf02/1", ber = 1e-8, at = 70, lasting = 10 }
  test.contains(watch(8).records, { event = "opened", kind = "bad-cable" })
end)

test.case("a rebooted pod is a few events", function()
  sim.fat_tree { leaves = 8, hosts = 16 }
  sim.traffic { age = "1d", noise = 0 }
  for host = 17, 128 do
    sim.power_off { node = ("gpu%03d"):format(host), at = 40 + host / 4, lasting = 200 }
  end
  local events = events_of(watch(60))
  assert(#events <= 4, #events)
  test.contains(events[1].hosts, "gpu[017-")
  test.equal(#events_of(test.run("events", { "--cable", "gpu020" })), 2)
end)

test.case("a journal is bounded", function()
  local log = test.file("log")
  for entry = 1, 100 do journal.append(log, { { id = entry } }, { limit = 200 }) end
  local entries = journal.read(log)
  assert(#entries < 40 and entries[#entries].id == 100)
end)

test.case("--exec gets each event once, also one that it failed on at first", function()
  test.isolate(false) -- the command really runs
  sim.fat_tree {}
  sim.degrade { port = "leaf01/3", rate = "2xHDR" }
  sim.degrade { port = "leaf01/4", rate = "2xHDR" }
  local got = test.file("got")
  local failed = watch(2, "--exec", "echo no pager >&2; exit 7")
  test.contains(failed.errors, "did not reach --exec: exit status 7, and what it printed is in")
  test.equal(failed.errors:find("no pager"), nil)
  test.equal(io.lines(sqlite.list(state.path("watch-scenario"))[1] .. ".watcher/exec.log")(), "no pager")
  for _ = 1, 2 do
    clock.sleep(5)
    watch(1, "--exec", "cat >>" .. got)
  end
  local entries = journal.read(got)
  test.equal({ #entries, entries[1].id, entries[2].kind }, { 2, 1, "slow-link" })
end)

test.case("events says whether a cable has been clean since it was replaced, if it knows", function()
  sim.fat_tree {}
  sim.bad_cable { port = "leaf01/5", lasting = 100 }
  sim.unplug { port = "leaf01/5", at = 100, lasting = 100 }
  watch(20)
  local result = test.run("events", { "--clean", "leaf01/5" })
  test.equal(result.status, 0)
  test.contains(result.output, "has had no fault")
  test.equal(test.run("events", { "--clean", "spine01/1", "--since", "9m" }).status, 1)
  test.equal(test.run("ack", { "spine01/1", "--for", "1d" }).status, 0)
  test.equal(test.run("events", { "--clean", "spine01/1", "--since", "9m" }).status, 1)
  test.equal(test.run("events", { "--clean", "leaf01/6", "--since", "2d" }).status, 3)
  test.equal(test.run("events", { "--clean", "leaf01/6" }).status, 2)
  test.equal(test.run("events", { "--clean", "laef01/6", "--since", "1m" }).status, 2)
  test.equal(#events_of(test.run("events", { "--since", "1h", "--hosts", "gpu007" })), 0)
  assert(#events_of(test.run("events", { "--since", "1h", "--hosts", "gpu002" })) > 0)
  clock.sleep(HOUR)
  test.equal(test.run("events", { "--clean", "leaf01/5" }).status, 3)
end)

-- Load

local function mads_of(code)
  return tonumber(test.run(test.file("count.lua", code .. "\nprint(fabric.stats().sent)")).output)
end

test.case("a second reading does not discover the fabric, unless a link has changed", function()
  sim.fat_tree { leaves = 8, hosts = 16 }
  local discovery = mads_of("fabric.discover()")
  local take = 'require("ibtally.readings").take({ window = 5 }, { "errors", "traffic" })'
  local one = mads_of('require("ibtally.read.collect").now { sets = { "errors", "traffic" } }')
  local quiet = mads_of(take)
  assert(quiet <= 2 * one - discovery, quiet)
  sim.unplug { port = "leaf03/17", at = 2 }
  assert(mads_of(take) > 2 * one)
end)

test.case("--topology spares the discovery, as long as it fits", function()
  sim.fat_tree { leaves = 8, hosts = 16 }
  local file = test.file("saved.topo", test.run("topology").output)
  sim.degrade { port = "gpu003", rate = "2xHDR" }
  for _, script in ipairs { "health", "links", "cables" } do
    local result = test.run(script, { "--hosts", "gpu[003-004]", "--topology", file })
    test.equal({ #result.findings, result.errors }, { 1, "" }, script)
  end
  sim.swap_cables { port = "gpu004", with = "gpu020" }
  test.contains(test.run("health", { "--hosts", "gpu004", "--topology", file }).errors, "does not match")
end)

-- Answers are slow, so with some of these starts each link-down falls between the readings of the two ends.
for tenths = 1, 6 do
  local function plant_flap()
    sim.fat_tree {}
    sim.model { error_bits = 32 }
    sim.mads { latency = "20ms" }
    sim.flap { port = "gpu003", at = tenths / 10, every = 60 }
  end

  test.case("a link-down that the two ends show in different rounds counts once: " .. tenths, function()
    plant_flap()
    watch(12)
    test.equal(pma.read("gpu003").LinkDownedCounter, 5)
    local worst = test.run("events", { "--worst" })
    test.contains(worst.records, { type = "cable", flaps = 5 })
    test.equal({ #worst.records[1].flap_times, worst.status }, { 5, 1 })
    test.contains(test.run("events").output, "mlx5_0/1: it has happened 5 times in all")
  end)

  test.case("it counts once in a history too: " .. tenths, function()
    plant_flap()
    local folder, ports = state.path("history"), fabric.discover():ports()
    for _ in clock.every(30, 12) do
      history.add(folder, pma.sweep(ports))
    end
    local result = test.run("health", { "--since", "330s", "--history", folder })
    test.contains(result.findings, { kind = "link-flap", value = 5 })
  end)
end

test.case("a flapping link that is down just when it is read counts once for that", function()
  sim.fat_tree {}
  sim.unplug { port = "leaf01/3", at = 10, lasting = 1 }
  sim.unplug { port = "leaf01/3", at = 115, lasting = 10 }
  test.equal(told(watch(10)), { "opened link-flap" })
  test.contains(test.run("events", { "--worst" }).records, { type = "cable", flaps = 2 })
end)
