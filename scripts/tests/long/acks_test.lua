-- Acknowledgements and windows of maintenance.
local MINUTE, HOUR, DAY = 60, 3600, 86400

local function run(name, ...)
  clock.sleep(2)
  return test.run(name, { ... })
end

local function watch(count, ...)
  return run("watch", "--count", tostring(count), ...)
end

local function events_of(result, name)
  local list = {}
  for _, record in ipairs(result.records) do
    if record.type == "event" and (not name or record.event == name) then
      table.insert(list, record)
    end
  end
  return list
end

local function ack(...)
  local result = run("ack", ...)
  test.equal(result.status, 0, result.errors)
  return result
end

local function fabric_case(name, body)
  test.case(name, function()
    sim.fat_tree { leaves = 3, spines = 2, hosts = 4, rate = "4xNDR" }
    sim.traffic { noise = 0 }
    body()
  end)
end

local function expect_pages_nobody(result)
  for _, event in ipairs(events_of(result)) do
    assert(event.acknowledged, json.encode(event))
  end
  test.equal(result.status, 0, result.output)
end

test.case("an acknowledged finding is counted, and changes no script's status until its time is up", function()
  sim.fat_tree {}
  sim.degrade { port = "leaf01/3", rate = "2xHDR" }
  test.equal(test.run("ack", { "gpu003", "--for", "7d", "--note", "ticket 4711" }).status, 0)
  for _, script in ipairs { "health", "links", "cables" } do
    local result = test.run(script)
    test.equal({ result.status, result.summary.acknowledged }, { 0, 1 }, script)
    test.contains(result.findings, { kind = "slow-link", acknowledged = true, ack_note = "ticket 4711" })
  end
  test.contains(test.run("health").output, "1 finding (1 acknowledged)")
  local watched = watch(2)
  test.equal({ watched.status, events_of(watched)[1].acknowledged }, { 0, true })
  test.contains(test.run("ack", { "--list" }).output, "ticket 4711")
  clock.sleep(7 * DAY)
  test.equal(test.run("health").status, 1)
end)

test.case("an acknowledgement ends when its fault gets worse, and covers only its kind and place", function()
  sim.fat_tree {}
  sim.traffic { noise = 0 }
  sim.rise { port = "leaf01/3", counters = { SymbolErrorCounter = 10 } }
  sim.degrade { port = "leaf01/4", rate = "2xHDR" }
  clock.sleep(60)
  test.run("ack", { "leaf01/3", "--for", "1d" })
  test.equal(test.run("health").status, 1)
  test.run("ack", { "leaf01/4", "--for", "1d", "--kind", "link-flap" })
  test.equal(test.run("health").status, 1)
  test.run("ack", { "leaf01/4", "--for", "1d" })
  test.equal(test.run("health").status, 0)

  sim.rise { port = "leaf01/3", counters = { SymbolErrorCounter = 200 }, lasting = 6 }
  test.equal(test.run("health").summary.acknowledged, 1)
  clock.sleep(5)
  sim.bad_cable { port = "leaf01/4", lasting = 6 }
  test.equal(test.contains(test.run("health").findings, { kind = "bad-cable", port = 4 }).acknowledged, nil)
  clock.sleep(5)
  test.equal(test.run("ack", { "--remove", "leaf01/3" }).status, 0)
  test.equal(test.run("health").status, 1)
  test.equal(test.run("ack", { "--remove", "leaf01/3" }).status, 2)
end)

test.case("configuration management can write the file, and a bad line is named and skipped", function()
  sim.fat_tree {}
  sim.degrade { port = "leaf01/3", rate = "2xHDR" }
  sim.degrade { port = "leaf01/4", rate = "2xHDR" }
  test.file("acks", '\239\187\191# From the site\'s repository\r\n'
    .. '{"address": "LEAF01/3", "until": "2030-01-01T00:00:00Z"}\r\n'
    .. '{"address": "leaf01/4", "until": "2030-01-01T00:00:00Z", "knid": "link-flap"}\r\nnonsense\r\n')
  local result = test.run("links")
  test.equal({ result.status, result.summary.acknowledged }, { 1, 1 })
  test.contains(result.errors, 'acks:3: skipped: unknown field "knid"')
  test.contains(result.errors, "acks:4: skipped")
  test.run("ack", { "leaf01/4", "--for", "1h" })
  test.contains(test.run("links").errors, "acks:4: skipped")
  test.equal(test.run("links").status, 0)
end)

test.case("a switch that has gone can be acknowledged from the watcher's memory", function()
  sim.fat_tree {}
  sim.power_off { node = "leaf02", at = 10 }
  test.equal(watch(3).status, 1)
  test.equal(test.run("ack", { "leaf02", "--for", "1d" }).status, 0)
  test.equal(test.run("events").status, 0)
end)

-- What one covers

for name, change in pairs {
  ["a raw error rate 100 times as high"] = {
    before = function() sim.degrading_link { port = "leaf02/5", raw = 2e-4 } end,
    after = function() sim.degrading_link { port = "leaf02/5", raw = 2e-2, effective = 1e-5 } end,
  },
  ["a raw rate that grows until blocks fail"] = {
    before = function() sim.degrading_link { port = "leaf02/5", raw = 2e-5 } end,
    after = function() sim.degrading_link { port = "leaf02/5", raw = 2e-3, effective = 1e-5 } end,
  },
  ["200 Gb/s that become 2"] = {
    before = function() sim.degrade { port = "leaf02/5", rate = "2xNDR" } end,
    after = function() sim.degrade { port = "leaf02/5", rate = "1xSDR" } end,
  },
  ["one link-down that becomes one every 2 s"] = {
    before = function() sim.unplug { port = "leaf02/5", at = 40, lasting = 0.5 } end,
    after = function() sim.flap { port = "leaf02/5", every = "2s" } end,
  },
  ["a few errors that become a flap"] = {
    before = function() sim.bad_cable { port = "leaf02/5", ber = 1e-11 } end,
    after = function() sim.flap { port = "leaf02/5", every = "2s" } end,
  },
} do
  fabric_case("an acknowledgement does not cover " .. name, function()
    change.before()
    watch(4)
    ack("leaf02/5", "--for", "7d")
    test.equal(run("health").status, 0)
    test.equal(watch(2).status, 0)
    change.after()
    test.equal(run("health").status, 1)
    test.equal(watch(3).status, 1)
  end)
end

fabric_case("congestion can be acknowledged, and that does not cover a bad cable", function()
  sim.congest { port = "gpu005", senders = 4 }
  test.contains(ack("leaf02/1", "--for", "7d").output, "congestion")
  sim.bad_cable { port = "leaf02/1", ber = 1e-7 }
  test.equal(test.contains(run("health").findings, { kind = "bad-cable" }).acknowledged, nil)
end)

fabric_case("an acknowledgement does not pass to another host's cable in the same port", function()
  sim.bad_cable { port = "leaf02/1", ber = 1e-10, lasting = 100 }
  watch(3)
  ack("leaf02/1", "--for", "7d")
  sim.swap_cables { port = "leaf02/1", with = "leaf02/2", at = 50 }
  sim.bad_cable { port = "leaf02/1", ber = 1e-10, at = 120 }
  clock.sleep(200)
  for _, finding in ipairs(run("health").findings) do
    assert(not finding.acknowledged, finding.key)
  end
  test.equal(run("health").status, 1)
end)

fabric_case("an acknowledgement does not pass to another module", function()
  sim.degrade { port = "leaf02/1", rate = "2xNDR" }
  ack("leaf02/1", "--for", "7d")
  local finding = test.contains(run("health").findings, { kind = "slow-link", acknowledged = true })
  finding.type = nil
  assert(finding.serial and acks.covering(finding))
  finding.serial = "ANOTHER"
  test.equal((acks.ended(finding)), "replaced")
end)

for _, story in ipairs {
  { address = "leaf02/3", dies = "gpu007" },
  { address = "leaf02", dies = "leaf02" },
  { address = "leaf02/5", dies = "leaf02" },
} do
  fabric_case(("the faults of %s do not cover the loss of %s"):format(story.address, story.dies), function()
    sim.degrade { port = "leaf02/3", rate = "1xNDR" }
    sim.flap { port = "leaf02/5", every = "2s" }
    ack(story.address, "--for", "7d")
    sim.power_off { node = story.dies, at = 45 }
    local losses = 0
    for _, event in ipairs(events_of(watch(4), "opened")) do
      if event.kind:find("^missing") then
        losses = losses + 1
        test.equal(event.acknowledged, false, event.kind)
      end
    end
    test.equal(losses, 1)
  end)
end

fabric_case("a slow link's acknowledgement does not cover a port that stops answering", function()
  sim.degrade { port = "gpu007", rate = "1xNDR" }
  ack("gpu007", "--for", "7d")
  sim.silence { node = "gpu007", agent = "pma" }
  local result = run("health")
  test.equal(result.status, 1)
  test.equal(test.contains(result.records, { type = "unchecked" }).acknowledged, nil)
  ack("gpu007", "--for", "7d")
  test.equal(run("health").status, 0)
end)

test.case("an acknowledgement does not cover another fabric's host of the same name", function()
  sim.fat_tree {}
  sim.degrade { port = "gpu003", rate = "1xHDR" }
  local finding = test.contains(run("health").findings, { kind = "slow-link" })
  finding.type = nil
  ack("gpu003", "--for", "7d")
  ack("gpu003", "--from", "now", "--for", "1h")
  assert(acks.covering(finding))

  finding.node_guid, finding.peer_node_guid = "0x0000000000001111", "0x0000000000002222"
  assert(not acks.covering(finding))
  assert(not acks.covering { kind = "missing-host", host = "gpu003", adapter_guid = "0x0000000000001111" })
end)

for _, seconds in ipairs { 2, 40, 20 * MINUTE } do
  fabric_case(("a flap every %d s does not outgrow its acknowledgement"):format(seconds), function()
    for at = 3.25, 2 * HOUR, seconds do
      sim.unplug { port = "leaf02/3", at = at, lasting = 0.1 }
    end
    test.contains(watch(2).records, { event = "opened", kind = "link-flap" })
    ack("leaf02/3", "--for", "7d")
    expect_pages_nobody(watch(150, "--every", "1s"))
    expect_pages_nobody(watch(55, "--every", "2m"))
    test.equal(run("events").status, 0)
  end)
end

fabric_case("a host that has gone is acknowledged for the watch and for health", function()
  sim.power_off { node = "gpu007", at = 40 }
  watch(4)
  ack("gpu007", "--for", "7d")
  test.equal({ watch(2).status, run("health").status }, { 0, 0 })
end)

-- How one ends

fabric_case("--exec is told once when an acknowledgement runs out while its fault is open", function()
  test.isolate(false) -- the command really runs
  local paged = test.file("paged", "")
  ack("gpu007", "--for", "5m")
  sim.power_off { node = "gpu007", at = 60 }
  local result = watch(30, "--exec", "cat >> " .. paged)
  test.equal(result.status, 1)
  test.equal(#events_of(result, "unacknowledged"), 1)

  local pages = {}
  for line in io.lines(paged) do
    table.insert(pages, json.decode(line))
  end
  test.contains(pages, { event = "opened", acknowledged = true })
  test.contains(pages, { event = "unacknowledged", acknowledged = false, ack_ended = "expired" })
  test.contains(ack("--list").output, "its time was up")
end)

fabric_case("the watch and the list say that an acknowledgement was taken back", function()
  sim.degrade { port = "leaf02/3", rate = "2xNDR" }
  ack("leaf02/3", "--for", "7d")
  watch(2)
  ack("--remove", "gpu007")
  test.contains(watch(2).records, { event = "unacknowledged", ack_ended = "taken-back" })
  test.contains(ack("--list").records, { ended = true, reason = "taken-back" })
  test.equal(events_of(watch(2)), {})
end)

fabric_case("an acknowledgement that a burst has outgrown stays ended, until it is given again", function()
  sim.rise { port = "leaf02/3", counters = { SymbolErrorCounter = 1 } }
  watch(4)
  ack("leaf02/3", "--for", "7d")
  watch(2)
  sim.rise { port = "leaf02/3", counters = { SymbolErrorCounter = 100 }, lasting = 40 }
  local result = watch(8)
  test.contains(result.records, { event = "unacknowledged", ack_ended = "outgrown" })
  test.equal({ result.status, run("events").status }, { 1, 1 })
  test.contains(ack("--list").output, "outgrown it")
  ack("leaf02/3", "--for", "7d")
  test.equal(watch(2).status, 0)
end)

-- Maintenance

fabric_case("a place with no fault cannot be acknowledged for a week", function()
  local result = run("ack", "leaf02/5", "--for", "7d")
  test.equal(result.status, 2)
  test.contains(result.errors, "--from now")
  test.equal(run("ack", "leaf02/5", "--from", "now", "--for", "7d").status, 2)
  test.equal(acks.list(), {})
end)

fabric_case("a kind that is not there now can be acknowledged, and covers no other", function()
  ack("leaf02/5", "--for", "7d", "--kind", "link-flap")
  sim.flap { port = "leaf02/5", every = "2s" }
  test.equal(run("health").status, 0)
  sim.bad_cable { port = "leaf02/5", ber = 1e-7 }
  test.equal(run("health").status, 1)
end)

for name, reseats in pairs {
  ["a quick reseat"] = { times = 1, lasting = 10 },
  ["reseats that the adapter's record counts"] = { times = 5, lasting = 10 },
  ["reseats that the readings find down"] = { times = 5, lasting = 100 },
} do
  fabric_case("after maintenance nothing is left open by " .. name, function()
    ack("leaf02/3", "--for", "30m")
    for i = 1, reseats.times do
      sim.unplug { port = "leaf02/3", at = 125 + (i - 1) * 4 * MINUTE, lasting = reseats.lasting }
    end
    local result = watch(80)
    expect_pages_nobody(result)
    test.equal(result.summary.open_faults, 0)
    test.equal(events_of(watch(4)), {})

    sim.unplug { port = "leaf02/3", at = 10, lasting = 1 }
    test.contains(watch(3).records, { event = "opened", kind = "link-flap", acknowledged = false })
  end)
end

fabric_case("a flap that goes on after maintenance counts", function()
  ack("leaf02/3", "--for", "5m")
  sim.flap { port = "leaf02/3", every = "10s", at = 60 }
  local result = watch(15)
  test.contains(result.records, { event = "unacknowledged", kind = "link-flap" })
  test.equal(result.status, 1)
end)

fabric_case("maintenance does not clear a fault from before it", function()
  sim.unplug { port = "leaf02/3", at = 10, lasting = 1 }
  watch(3)
  ack("leaf02/3", "--from", "now", "--for", "5m")
  test.equal({ watch(3).status, watch(12).status }, { 0, 1 })
end)

fabric_case("maintenance of a cable does not cover the loss of its switch", function()
  ack("leaf02/5", "spine01/1", "spine01/2", "--for", "1h")
  sim.power_off { node = "spine01", at = 40 }
  test.equal({ watch(4).status, run("health").status }, { 1, 1 })
end)

fabric_case("a planned window covers a hostlist from its start to its end", function()
  test.equal(#ack("gpu[006-007]", "--from", "in 1h", "--until", "2h").records, 3)
  sim.degrade { port = "gpu007", rate = "2xNDR" }
  test.equal(run("health").status, 1)
  clock.sleep(HOUR)
  test.equal(run("health").status, 0)
  clock.sleep(2 * HOUR)
  test.equal(run("health").status, 1)
end)

fabric_case("a switch that restarts during its maintenance pages nobody", function()
  ack("leaf02", "--from", "now", "--for", "20m")
  sim.power_off { node = "leaf02", at = 100, lasting = 5 * MINUTE }
  local result = watch(50)
  expect_pages_nobody(result)
  test.equal(result.summary.open_faults, 0)
end)

fabric_case("a hostlist is acknowledged where it has faults, and taken back as one", function()
  sim.degrade { port = "gpu006", rate = "2xNDR" }
  sim.degrade { port = "gpu007", rate = "2xNDR" }
  test.equal(run("ack", "gpu[006-007],nobody", "--for", "7d").status, 2)
  test.equal(acks.list(), {})
  test.contains(ack("gpu[006-008]", "--for", "7d").errors, "no fault is known at gpu008")
  test.equal(run("health").status, 0)
  test.equal(ack("--remove", "gpu[006-008]").summary.removed, 2)
end)

fabric_case("a wrong file of thresholds acknowledges nothing, even if the memory knows the fault", function()
  sim.degrade { port = "gpu007", rate = "2xNDR" }
  watch(2)
  test.equal(run("ack", "gpu007", "--for", "1d", "--threshold-file", test.file("rules", "nonsense")).status, 2)
  test.equal(acks.list(), {})
end)

fabric_case("times that make no sense are refused", function()
  for why, options in pairs {
    ["bare number"] = { "--until", "18" },
    ["has passed"] = { "--until", "yesterday" },
    ["before it starts"] = { "--from", "in 2h", "--until", "in 1h" },
    ["only one"] = { "--for", "1h", "--until", "18:00" },
    ["how long"] = { "--from", "now" },
  } do
    local result = run("ack", "gpu007", unpack(options))
    test.equal(result.status, 2)
    test.contains(result.errors, why)
  end
end)
