-- The work list: parts are followed by their serial numbers, and repairs until they have held.
local MINUTE, HOUR, DAY = 60, 3600, 86400

local function run(name, ...)
  clock.sleep(2)
  return test.run(name, { ... })
end

local function watch(count, every)
  return run("watch", "--count", tostring(count), "--every", every or "1m")
end

local function records_of(result, sort)
  local list = {}
  for _, record in ipairs(result.records) do
    list[#list + 1] = record.type == sort and record or nil
  end
  return list
end

local function events_of(result)
  local list = {}
  for _, event in ipairs(records_of(result, "event")) do
    local text = ("%s %s %s"):format(event.event, event.kind, event.place:match("%S+$"))
    list[#list + 1] = event.event ~= "worse" and text or nil
  end
  return list
end

local function jobs(...)
  return records_of(run("repairs", ...), "job")
end

local function case(name, body)
  test.case(name, function()
    sim.fat_tree { leaves = 2, spines = 3, hosts = 2, rate = "4xHDR" }
    sim.traffic { load = 0.1 }
    body()
  end)
end

-- It has errors for three minutes, from the third of a watch on.
local function fail(port)
  sim.bad_cable { port = port, ber = 1e-9, at = 2 * MINUTE, lasting = 3 * MINUTE }
  return watch(8)
end

local function pull(port, serial, seconds)
  sim.unplug { port = port, at = 90, lasting = seconds or 2 * MINUTE }
  if serial then
    sim.module { port = port, serial = serial, at = 91 }
  end
  return watch(8)
end

case("a module that is moved takes its record along, and pulling it opens no second fault", function()
  sim.module { port = "leaf01/3", serial = "BAD0001", lasting = "10m" }
  sim.bad_cable { port = "leaf01/3", ber = 1e-9, lasting = "10m" }
  sim.unplug { port = "leaf01/3", at = "10m", lasting = "2m" }
  sim.unplug { port = "leaf02/4", at = "10m", lasting = "2m" }
  sim.module { port = "leaf01/3", serial = "GOOD001", at = "11m" }
  sim.module { port = "leaf02/4", serial = "BAD0001", at = "11m" }
  sim.bad_cable { port = "leaf02/4", ber = 1e-9, at = "30m" }
  test.equal(events_of(watch(80, "30s")), {
    "opened bad-cable leaf01/3", "opened missing-cable leaf02/4", "cleared bad-cable leaf01/3",
    "cleared missing-cable leaf02/4", "opened bad-cable leaf02/4",
  })

  test.contains(run("events", "--worst").output, "BAD0001 has failed in two places")
  local story = run("events", "--cable", "bad0001")
  local stays = records_of(story, "stay")
  test.equal({ stays[1].place, stays[1].fault, stays[2].place, stays[2].removed },
    { "leaf01/3", "bad-cable", "leaf02/4" })
  test.equal(story.summary.faults, 2)

  local list = jobs()
  test.contains(list[1].action, "Replace the module BAD0001 in leaf02/4, and do not use it again.")
  test.contains({ list[1] }, { status = "to do", serial = "BAD0001", slows = "gpu[003-004]" })
  test.contains({ list[2] }, { status = "too early", peer_serial = "GOOD001" })
  test.contains(run("health").findings[1].advice, "Replace the module BAD0001")
  test.contains(run("inspect", "leaf02/4").output, "BAD0001 was in leaf01/3")
end)

case("a module is not blamed for a place that has failed again without it", function()
  sim.module { port = "leaf01/3", serial = "FINE001" }
  fail("leaf01/3")
  pull("leaf01/3", "NEW0001")
  fail("leaf01/3")
  pull("leaf02/4", "FINE001")
  fail("leaf02/4")
  for _, job in ipairs(jobs()) do
    assert(not job.action:find("FINE001"), job.action)
  end
end)

for _, seconds in ipairs { 20, 2 * MINUTE } do
  case("the advice moves from a reseat to the module, the fibre and the port: out for " .. seconds, function()
    local function next_advice()
      fail("leaf01/3")
      local list = jobs()
      test.equal(#list, 1)
      return list[1].action, list[1].status
    end
    test.contains(next_advice(), "Reseat and clean")

    test.equal(events_of(pull("leaf01/3", nil, seconds)), {})
    local waiting = run("repairs")
    test.equal(waiting.status, 0)
    test.contains(waiting.output, "Reseated at")
    local advice, status = next_advice()
    test.contains(advice, "Replace the module in leaf01/3.")
    test.equal(status, "failed again")

    test.equal(events_of(pull("leaf01/3", "NEW0001", seconds)), { "cleared bad-cable leaf01/3" })
    run("repaired", "leaf01/3")
    test.contains(next_advice(), "Replace the fibre, and then run")

    run("repaired", "leaf01/3")
    test.contains(next_advice(), "Suspect the port: move the cable from leaf01/3")
  end)
end

case("a copper cable has no fibre to replace", function()
  sim.module { port = "leaf01/3", medium = "copper" }
  fail("leaf01/3")
  pull("leaf01/3", "NEW0001")
  fail("leaf01/3")
  test.equal(jobs()[1].action:match("^[^:]*"), "Suspect the port")
end)

case("a bad cable that stays out, or that comes out again, is a fault", function()
  fail("leaf01/3")
  pull("leaf01/3")
  test.equal(events_of(pull("leaf01/3")), { "opened link-flap leaf01/3" })
  fail("leaf02/3")
  pull("leaf02/3", nil, DAY)
  test.equal(events_of(watch(2)), { "opened missing-cable leaf02/3" })
end)

case("a bad cable that drops by itself has flapped", function()
  fail("leaf01/3")
  sim.unplug { port = "leaf01/3", at = 90, lasting = 10, reason = 2 }
  test.equal(events_of(watch(4)), { "opened link-flap leaf01/3" })
end)

case("a repair has held only once it has been watched for long enough", function()
  fail("leaf01/3")
  pull("leaf01/3", "NEW0001")
  watch(13, "1h")
  test.equal(jobs()[1].status, "too early")
  clock.sleep(3 * DAY)
  watch(2)
  test.equal(jobs()[1].status, "too early")
  sim.silence { node = "leaf01", lasting = 20 * HOUR }
  watch(22, "1h")
  test.equal(jobs()[1].status, "too early")
  watch(15, "1h")
  local result = run("repairs")
  test.equal({ result.status, result.summary.held }, { 0, 1 })
end)

-- Gives the job of leaf01/3 after its repair and a time without PHY data, and again after as long with them.
local function statuses_without_and_with_phy()
  run("repaired", "leaf01/3")
  run("watch", "--count", "16", "--every", "12h", "--no-phy")
  local without = jobs()[1]
  watch(16, "12h")
  return { without.fault, without.status, jobs()[1].status }
end

for _, finder in ipairs { { "watch", "--count", "4", "--every", "1m" }, { "health" } } do
  test.case("a bit error rate that " .. finder[1] .. " found has not held while nothing read it", function()
    sim.fat_tree { leaves = 2, spines = 3, hosts = 2, rate = "4xEDR" } -- it does not retransmit, so packets are lost
    sim.degrading_link { port = "leaf01/3", raw = 1e-6, effective = 1e-7, lasting = 4 * MINUTE }
    run(unpack(finder))
    clock.sleep(4 * MINUTE)
    sim.clear_phy { port = "leaf01/3" }
    test.equal(statuses_without_and_with_phy(), { "bad-cable", "too early", "held" })
  end)
end

case("a fault of the standard counters can hold without PHY data", function()
  sim.rise { port = "leaf01/3", counters = { PortRcvErrors = 20 }, lasting = 3 * MINUTE }
  run("watch", "--count", "5", "--every", "1m", "--no-phy")
  test.equal(statuses_without_and_with_phy(), { "bad-cable", "held", "held" })
end)

case("a fault that struck every other day needs twice that to be called mended", function()
  for day = 0, 2, 2 do
    sim.bad_cable { port = "leaf01/3", ber = 1e-8, at = day * DAY + HOUR, lasting = MINUTE }
  end
  watch(27, "2h")
  run("repaired", "leaf01/3")
  watch(25, "2h")
  test.equal(jobs()[1].status, "too early")
  watch(27, "2h")
  test.equal(jobs()[1].status, "held")
end)

case("a module that was replaced with no fault is no flap, and is listed with --all", function()
  watch(2)
  test.equal(events_of(pull("leaf01/3", "NEW0001", 20)), {})
  test.equal(#jobs(), 0)
  test.contains(jobs("--all")[1].last_repair, "in leaf01/3 by NEW0001")
end)

case("with no watcher the list comes from the fabric, and health alone notices a new module", function()
  sim.bad_cable { port = "leaf01/1", ber = 1e-9 }
  sim.dead_fan { node = "leaf02" }
  sim.stop_manager {}
  local result = run("repairs")
  local list = records_of(result, "job")
  test.equal({ result.status, #list, result.summary.other_faults }, { 1, 2, 1 })
  test.contains(list, { fault = "bad-cable", node = "leaf01", port = 1, interrupts = "gpu001" })
  test.contains(list, { fault = "dead-fan", node = "leaf02" })

  clock.sleep(HOUR)
  sim.module { port = "leaf01/1", serial = "NEW0001" }
  test.contains(jobs(), { status = "failed again", serial = "NEW0001" })
end)

case("a watcher that has stopped, or cannot check a cable, is no all-clear", function()
  sim.phy { node = "gpu003", agent = "refuses", at = 90, lasting = HOUR }
  run("watch", "--count", "4", "--every", "1m", "--folder", test.file("own"))
  test.equal(run("repairs", "--folder", test.file("own")).status, 3)
  clock.sleep(HOUR)
  run("watch", "--count", "4", "--every", "1m", "--folder", test.file("own"))
  test.equal(run("repairs", "--folder", test.file("own")).status, 0)
  clock.sleep(DAY)
  test.equal(run("repairs", "--folder", test.file("own")).status, 3)
  test.equal(run("repairs", "--folder", test.file("none")).status, 2)
end)

test.case("advice to pull a module names the other links that it carries", function()
  sim.fat_tree { leaves = 2, spines = 2, hosts = 4, rate = "4xNDR" }
  sim.traffic { load = 0.1 }
  sim.bad_cable { port = "leaf01/3", ber = 1e-9 }
  for _, command in ipairs { { "health" }, { "inspect", "leaf01/3" }, { "health", "--hosts", "gpu003" } } do
    local finding = run(unpack(command)).findings[1]
    test.contains(finding.advice, "The module in leaf01/3 also carries leaf01/4 <-> gpu004 mlx5_0/1")
  end
  test.equal(jobs()[1].interrupts, "gpu[003-004]")
end)

test.case("two adapters of a host can share a module", function()
  sim.fat_tree { leaves = 2, spines = 2, hosts = 2, spare = 2, rate = "4xHDR" }
  sim.node { name = "gpu002 mlx5_1" }
  sim.cable { from = "leaf02", to = "gpu002 mlx5_1" }
  sim.traffic { load = 0.1 }
  sim.module { port = "gpu002 mlx5_0", serial = "TWIN001" }
  sim.module { port = "gpu002 mlx5_1", serial = "TWIN001" }
  sim.bad_cable { port = "leaf01/2", ber = 1e-9 }
  test.contains(run("health").findings[1].also_carries, "gpu002 mlx5_1/1 <-> leaf02/")
end)

test.case("the CSV is one plain table, with the cages and the plan's rack and label", function()
  sim.fat_tree { leaves = 2, spines = 2, hosts = 4, spare = 58, rate = "4xNDR" }
  sim.traffic { load = 0.1 }
  local function table_of(...)
    local result = run("repairs", "--format", "csv", ...)
    return csv.rows(test.file("list.csv", result.output)), result
  end
  local empty = table_of()
  test.equal({ #empty, empty[1][1] }, { 1, "job" })

  sim.bad_cable { port = "leaf01/3", ber = 1e-9 }
  sim.module { port = "leaf01/3", serial = "=1+1" }
  sim.phy { node = "gpu007", agent = "refuses" }
  local plan = test.file("plan.csv", "Rack,From,From port,To,To port,Label\nA07,gpu003,mlx5_0,leaf01,2/1,H-3\n")
  local rows, result = table_of("--plan", plan)
  test.equal({ #rows, result.status }, { 2, 1 })
  test.contains(result.errors, "not checked")
  local job = {}
  for i, heading in ipairs(rows[1]) do
    job[heading] = rows[2][i]
  end
  test.contains({ job }, {
    node = "leaf01", port = "3", cage = "cage 1/2/1", serial = "'=1+1", peer_node = "gpu003 mlx5_0", peer_cage = "",
    plan_rack = "A07", plan_label = "H-3",
  })
  test.contains(run("repairs", "--plan", plan).output, "Rack: A07; Label: H-3.")
end)

test.case("it says whom a module cuts off that holds all of a leaf's uplinks", function()
  sim.fat_tree { leaves = 2, spines = 2, hosts = 4, rate = "4xNDR" }
  sim.traffic { load = 0.1 }
  sim.bad_cable { port = "leaf02/5", ber = 1e-9 }
  local job = jobs()[1]
  test.contains(job.action, "Pulling the module in leaf02/5 cuts off")
  assert(job.interrupts == "gpu[005-008]" or job.interrupts == "gpu[001-004]", job.interrupts)
end)

case("the memory of a watch that has stopped gives no command", function()
  sim.bad_cable { port = "leaf01/3", ber = 1e-9 }
  run("watch", "--count", "3", "--folder", test.file("own"))
  test.contains(jobs("--folder", test.file("own"))[1].action, "ibportstate")
  clock.sleep(DAY)
  test.equal(jobs("--folder", test.file("own"))[1].action,
    "Reseat and clean both ends; if it goes on, replace the cable.")
end)

case("what a stopped watcher has left open is no all-clear until it is repaired", function()
  sim.unplug { port = "leaf02/4", at = 90, lasting = 2 }
  watch(4)
  clock.sleep(6 * HOUR)
  for _, script in ipairs { "health", "cables" } do
    test.contains(run(script).findings, { kind = "link-flap" })
  end
  test.equal(run("health", "--hosts", "gpu001", "--no-paths").status, 0)
  clock.sleep(DAY) -- a watcher would have cleared it by now
  test.equal(run("health").status, 0)

  local listed, sheet = run("repairs"), run("inspect", "leaf02/4")
  test.equal({ listed.status, sheet.status }, { 1, 1 })
  test.contains(records_of(listed, "job"), { status = "to do", fault = "link-flap" })
  test.contains(sheet.findings[1].evidence, "The memory has it open since")
  test.equal({ run("inspect", "leaf01/3").status, run("health").status }, { 0, 0 })

  run("repaired", "leaf02/4")
  test.equal({ run("repairs").status, run("inspect", "leaf02/4").status }, { 0, 0 })
end)

case("a look settles a state that a stopped watcher has left open", function()
  sim.degrade { port = "leaf02/4", rate = "2xHDR", lasting = HOUR }
  test.equal(watch(3).status, 1)
  clock.sleep(6 * HOUR)
  test.equal({ run("repairs").status, run("inspect", "leaf02/4").status }, { 0, 0 })
end)

case("a job has all the flaps of its cable, and an acknowledged one is said to leave the status", function()
  sim.unplug { port = "leaf02/4", at = 90, lasting = 2 }
  sim.unplug { port = "leaf02/4", at = 270, lasting = 2 }
  watch(8)
  test.contains((run("repairs").output:gsub("%s+", " ")), "it has happened 2 times in all")
  run("ack", "leaf02/4", "--for", "3d")
  local result = run("repairs")
  test.equal(result.status, 0)
  test.contains((result.output:gsub("%s+", " ")), "The status leaves out 1 acknowledged job.")
end)

case("the crew's CSV has no finished repair", function()
  fail("leaf01/3")
  pull("leaf01/3", "NEW0001")
  test.equal(jobs()[1].status, "too early")
  test.equal(#csv.rows(test.file("crew.csv", run("repairs", "--format", "csv").output)), 1)
  test.equal(#csv.rows(test.file("all.csv", run("repairs", "--format", "csv", "--all").output)), 2)
end)

for name, spines in pairs { ["both uplinks"] = 2, ["the only uplink"] = 1 } do
  test.case("advice starts with whom it cuts off to pull a module with " .. name, function()
    sim.fat_tree { leaves = 2, spines = spines, hosts = 4, rate = spines == 2 and "4xNDR" or "4xHDR" }
    sim.traffic { load = 0.1 }
    sim.bad_cable { port = "leaf02/5", ber = 1e-9 }
    local by_guid = fabric.locate("leaf02").node.guid .. "/5"
    for _, command in ipairs { { "health" }, { "inspect", "leaf02/5" }, { "inspect", by_guid } } do
      local advice = run(unpack(command)).findings[1].advice
      assert(advice:match("^Pulling the module in %S+ cuts off gpu"), advice)
    end
  end)
end

case("retire says why there is nothing to retire", function()
  test.contains(run("retire", "leaf01/3").errors, "is still on the fabric, so there is nothing to retire")
  test.contains(run("retire", "leaf01/31").errors, "is neither on the fabric nor remembered as gone")
end)
