-- What a fabric's memory knows: what has gone, when a record has ended, and what happened at a time.
local MINUTE, HOUR, DAY = 60, 3600, 86400

local function run(name, ...)
  clock.sleep(2)
  return test.run(name, { ... })
end

local function watch(count, ...)
  return run("watch", "--count", tostring(count), ...)
end

local function records_of(result, sort)
  local list = {}
  for _, record in ipairs(result.records) do
    list[#list + 1] = record.type == sort and record or nil
  end
  return list
end

local function kinds_of(result)
  local list = {}
  for i, finding in ipairs(result.findings) do
    list[i] = finding.kind
  end
  return list
end

local function case(name, body)
  test.case(name, function()
    sim.fat_tree { leaves = 3, spines = 2, hosts = 4, rate = "4xNDR" }
    sim.traffic { age = "10d", noise = 0 }
    body()
  end)
end

-- The baseline

case("a switch that went between two runs is named until it is retired, and again once it has been back", function()
  test.equal(run("health").status, 0)
  sim.power_off { node = "leaf03", lasting = 3 * DAY }
  for _ = 1, 2 do
    clock.sleep(DAY)
    local result = run("health")
    test.equal(kinds_of(result), { "missing-switch" })
    test.contains(result.output, "leaf03")
  end
  test.equal(run("retire", "leaf33").status, 2)
  test.equal(run("retire", "leaf03").status, 0)
  test.equal(run("health").status, 0)
  test.contains(run("retire", "--list").records, { retired = true })

  clock.sleep(DAY)
  run("health")
  test.equal(run("retire", "--list").summary.absences, 0)
  sim.power_off { node = "leaf03" }
  test.contains(run("health").findings, { kind = "missing-switch" })
end)

case("a cable that went between two runs is a finding until it is back", function()
  run("health")
  sim.unplug { port = "leaf02/5", lasting = DAY }
  clock.sleep(HOUR)
  test.equal(kinds_of(run("health")), { "missing-cable" })
  test.equal(kinds_of(run("health")), { "missing-cable" })
  clock.sleep(DAY)
  test.equal(run("health").status, 0)
end)

case("an adapter that has been replaced is not missed", function()
  run("health")
  sim.set_guid { node = "gpu006", like = "gpu003" }
  test.equal(kinds_of(run("health")), { "duplicate-guid" })
end)

case("a host that is off is minor, and is forgotten after a day", function()
  run("health")
  sim.power_off { node = "gpu006" }
  clock.sleep(HOUR)
  local result = run("health")
  test.equal({ #result.findings, result.findings[1].severity }, { 1, "minor" })
  clock.sleep(DAY + HOUR)
  run("health")
  test.equal(run("health").status, 0)
end)

case("a port that went down before anything was remembered can be retired", function()
  sim.unplug { port = "leaf02/5" }
  clock.sleep(HOUR)
  test.equal(run("health").status, 1)
  test.equal(run("retire", "leaf02/5").status, 0)
  test.equal(run("retire", "spine01/2").status, 0)
  test.equal(run("health").status, 0)
end)

case("a memory that cannot be written stops nothing, and is said once", function()
  test.full_disk(true)
  local result = run("health")
  test.equal(result.status, 0)
  test.equal(select(2, result.errors:gsub("not remembered", "")), 1)
end)

-- The record

local function spoil_for_a_while()
  sim.bad_cable { port = "leaf02/2", lasting = 600 }
  clock.sleep(HOUR)
  test.contains(run("health").findings, { kind = "bad-cable", in_record = true })
end

case("a record ends when its errors have stopped for a week, with nothing cleared", function()
  spoil_for_a_while()
  clock.sleep(6 * DAY)
  test.equal(run("health").status, 1)
  clock.sleep(2 * DAY)
  for _, script in ipairs { "health", "cables", "health" } do
    local result = run(script)
    test.equal({ result.status, result.sets }, { 0, 0 }, script)
  end
  spoil_for_a_while()
end)

case("a record does not end while its errors go on", function()
  spoil_for_a_while()
  sim.bad_cable { port = "leaf02/2", at = 4 * DAY, lasting = 600 }
  clock.sleep(8 * DAY)
  test.equal(run("health").status, 1)
  test.equal(run("health").status, 1)
end)

case("a record ends at a repair, and starts again if that did not hold", function()
  spoil_for_a_while()
  test.equal(run("repaired", "gpu006").status, 0)
  test.equal(run("health").status, 0)
  test.equal(run("inspect", "leaf02/2").status, 0)
  spoil_for_a_while()
end)

case("a record ends when the module is replaced", function()
  spoil_for_a_while()
  sim.module { port = "leaf02/2", serial = "NEW0001" }
  test.equal(run("health").status, 0)
  test.equal(run("health").status, 0)
end)

case("a record outlives a clear and a reboot", function()
  spoil_for_a_while()
  sim.clear {}
  sim.reboot { node = "gpu006" }
  sim.reboot { node = "leaf02" }
  clock.sleep(DAY)
  test.contains(run("health").findings, { kind = "bad-cable", in_record = true })
end)

-- The morning after

local function night()
  local start = clock.now()
  sim.flap { port = "leaf01/2", at = "5m", every = "1m", lasting = "90s" }
  sim.flap { port = "leaf01/2", at = "180m", every = "1m", lasting = "90s" }
  sim.degrade { port = "leaf02/5", rate = "2xNDR", at = "2m" }
  sim.degrade { port = "leaf03/1", rate = "2xNDR", at = "2m" }
  watch(100, "--every", "2m")
  return start
end

local function typed(time)
  return os.date("!%Y-%m-%dT%H:%M:%SZ", time)
end

case("a fault that is open and strikes again has an occurrence, and ranks above one that was only open", function()
  local start = night()
  local questions = {
    { "--since", typed(start + 170 * MINUTE) },
    { "--since", typed(start + 170 * MINUTE), "--until", typed(start + 190 * MINUTE) },
    { "--at", typed(start + 185 * MINUTE) },
  }
  for _, options in ipairs(questions) do
    local result = run("events", "--hosts", "gpu[001-008]", unpack(options))
    local listed = records_of(result, "fault")
    test.equal({ #listed, listed[1].kind, listed[2].kind, result.status }, { 2, "link-flap", "slow-link", 1 })
    test.contains(result.records, { type = "occurrence", kind = "link-flap" })
  end
  local calm = run("events", "--hosts", "gpu[003-004]", "--at", typed(start + 100 * MINUTE))
  test.equal({ calm.status, calm.summary.faults }, { 0, 0 })

  test.command("sacct", { output = ("gpu[001-002]|%d|%d\n"):format(start + 175 * MINUTE, start + 186 * MINUTE) })
  test.contains(run("events", "--job", "4711").records, { type = "occurrence", kind = "link-flap" })
end)

case("a question that can match nothing is a mistake", function()
  watch(3)
  for _, options in ipairs {
    { "--hosts", "gpu[01-04]" }, { "--kind", "link-flop" }, { "--since", "30" }, { "--at", typed(clock.now() + DAY) },
    { "--since", "1m", "--until", "2m" },
  } do
    test.equal(run("events", unpack(options)).status, 2, options[2])
  end
end)

case("health, cables and report take --since from the memory", function()
  test.equal(run("health", "--since", "1h").status, 2)
  sim.unplug { port = "leaf02/5", at = 300, lasting = 1 }
  sim.rise { port = "leaf01/1", counters = { PortRcvErrors = 1 }, at = 300, lasting = 30 }
  watch(31, "--every", "2m")
  test.equal(run("health", "--since", "30m").status, 0)
  test.contains(run("health", "--since", "1h").findings, { kind = "link-flap" })
  test.contains(run("cables", "--since", "1h").findings, { kind = "bad-cable" })
  test.equal(run("report", "--since", "1h", "-o", test.file("page.html")).status, 1)
  test.contains(run("health", "--since", "2h").unchecked, { kind = "not-watched" })
end)

case("the series is kept by the hour and then by the day, and a question past it says so", function()
  local first = pma.read("gpu001").PortXmitPkts
  watch(41, "--every", "6h")
  local sent = pma.read("gpu001").PortXmitPkts - first
  local db = assert(sqlite.open(sqlite.list(state.path("watch-scenario"))[1], { read_only = true }))
  local function sum(name)
    local sql = "SELECT total(sent_packets) AS packets FROM %s JOIN ports ON port = id WHERE host = 'gpu001'"
    return db:rows(sql:format(name))[1].packets
  end
  assert(sum("days") > 0 and sum("hours") > sum("days"))
  assert(math.abs(sum("days") + sum("hours") - sent) < sent / 1000)

  watch(210, "--every", "2d", "--no-phy")
  assert(db:rows("SELECT min(time) AS time FROM days")[1].time > clock.now() - 404 * DAY)
  test.contains(run("events", "--since", "410d").unchecked, { kind = "short-history" })
end)

-- What can be vouched for

local function not_clean(...)
  local result = run("events", "--clean", ...)
  assert(result.status == 1 or result.status == 3, result.output)
end

case("--clean vouches for a cable that was watched", function()
  watch(30)
  test.equal(run("events", "--clean", "leaf02/2", "--since", "10m").status, 0)
end)

case("--clean does not vouch for a day in which nothing watched", function()
  watch(2)
  sim.rise { port = "leaf02/2", counters = { SymbolErrorCounter = 10, PortRcvErrors = 10 }, at = 600, lasting = 100 }
  clock.sleep(DAY)
  watch(2)
  not_clean("leaf02/2", "--since", "1d")
  not_clean("leaf02/3", "--since", "1d")
end)

case("--clean does not vouch for the time after the watcher stopped", function()
  watch(30)
  sim.bad_cable { port = "leaf02/1" }
  clock.sleep(800)
  not_clean("leaf02/1", "--since", "10m")
end)

case("--clean does not vouch for a link whose PHY never answered", function()
  sim.phy { agent = "silent" }
  sim.degrading_link { port = "leaf02/5", raw = 5e-4 }
  watch(30)
  not_clean("leaf02/5", "--since", "10m")
end)

case("100 lost packets an hour are not clean", function()
  sim.rise { port = "leaf02/1", counters = { SymbolErrorCounter = 100 / HOUR, PortRcvErrors = 100 / HOUR } }
  watch(65, "--every", "2m")
  test.equal(run("events", "--clean", "leaf02/1", "--since", "2h").status, 1)
end)

-- One fault

case("link-downs that a reading sees are counted as one flap", function()
  watch(2)
  for _, at in ipairs { 40, 400, 800, 1200 } do
    sim.unplug { port = "leaf02/5", at = at, lasting = 60 }
  end
  local result = watch(90)
  test.contains(run("events", "--worst").records, { type = "cable", flaps = 4 })
  test.equal({ #records_of(result, "fault"), result.status }, { 1, 1 })
end)

case("so are those of a host's link, half an hour apart", function()
  for i = 0, 4 do
    sim.unplug { port = "leaf01/3", at = 310 + i * 1800, lasting = 40 }
  end
  local result = watch(360)
  test.contains(result.records, { type = "fault", kind = "link-flap", openings = 1 })
  test.contains(run("events", "--worst").records, { type = "cable", flaps = 5 })
end)

case("rare bursts on one cable are one fault", function()
  for i = 0, 3 do
    sim.rise { port = "leaf01/3", counters = { PortRcvErrors = 5 }, at = 100 + i * 6 * HOUR, lasting = 20 }
  end
  test.contains(watch(72, "--every", "20m").records, { type = "fault", kind = "bad-cable", openings = 1 })
  test.equal(run("events", "--since", "23h").summary.occurrences, 3)
end)

test.case("two outages at once have keys of their own, and each ends under its key", function()
  sim.fat_tree { leaves = 4, spines = 2, hosts = 8 }
  for i = 1, 6 do
    sim.power_off { node = ("gpu%03d"):format(24 + i), at = 45, lasting = 400 + 30 * i }
    sim.power_off { node = ("gpu%03d"):format(8 + i), at = 345 }
  end
  local events = records_of(watch(70), "event")
  test.equal({ #events, events[3].event, events[3].key, events[3].faults }, { 3, "cleared", events[1].key, 6 })
  assert(events[1].key ~= events[2].key)
end)
