-- Goes on where release 4e05312 stopped: on its fabric, at its time, and with its files.
-- release_test.go runs this as a test file, in a copy of that release's folder.
test.isolate(false) -- it changes the copies beside it
local function start_at(time)
  dofile("site.lua")
  clock.sleep(time)
end

local function copy(name, to)
  local file = assert(io.open(to, "wb"))
  file:write(assert(io.open("stored/" .. name, "rb")):read("*a"))
  file:close()
end

test.case("a watch opens no fault again, and delivers the event that waits", function()
  start_at("30m")
  local pages = test.command("sh")
  local before = test.run("events", { "--folder", "stored/watch" }).findings
  local result = test.run("watch", { "--folder", "stored/watch", "--every", "1m", "--count", "3", "--exec", "page" })
  test.equal(result.status, 1)
  test.equal(#before, 9)
  for _, old in ipairs(before) do
    test.contains(result.records, { type = "fault", key = old.key, openings = old.count })
    for _, record in ipairs(result.records) do
      assert(not (record.event and record.key == old.key), "an event of " .. old.key)
    end
  end

  assert(#pages == 1 or json.decode(pages[2].input).id == 9, "an event was delivered twice")
  test.contains({ (json.decode(pages[1].input)) }, { id = 8, event = "opened", kind = "missing-switch" })
end)

test.case("no cable is vouched for in the old watch's time, which may have had gaps", function()
  start_at("30m")
  local time = { "--since", "2026-01-05T12:02:00Z", "--until", "2026-01-05T12:08:00Z" }
  local clean = test.run("events", { "--folder", "mended", "--clean", "leaf01/1", unpack(time) })
  test.equal(clean.status, 3)
  test.contains(clean.errors, "did not note when it had stopped")
end)

test.case("a watch clears the old faults once they are mended, and numbers its events on", function()
  sim.fat_tree { leaves = 3, spines = 2, hosts = 4 }
  sim.traffic { load = 0.3, noise = 0 }
  clock.sleep("30m")
  local options = { "--folder", "mended", "--every", "1m", "--count", "5", "--quiet", "2m" }
  local result = test.run("watch", options)
  local cleared = test.contains(result.records, { event = "cleared", kind = "missing-switch", node = "leaf03" })
  assert(cleared.id > 8, "the events are numbered anew")
  test.contains(result.records, { event = "cleared", kind = "bad-cable", first_seen = "2026-01-05T12:07:00Z" })
end)

test.case("health honours the acknowledgements, and only those", function()
  start_at("9m")
  copy("acks", test.file("acks"))
  local result = test.run("health")
  test.contains(result.records, { kind = "bad-cable", node = "leaf01", port = 2, acknowledged = true, ack_by = "ops" })
  test.contains(result.records, { kind = "slow-link", node = "spine02", port = 2, acknowledged = true })
  test.equal({ result.status, result.summary.acknowledged }, { 1, 2 })
end)

test.case("hostcheck holds the rise for its hour", function()
  start_at("10m")
  local options = { "--state", "stored/hostcheck.json", "--hold", "1h" }
  local held = test.run("hostcheck", options)
  test.equal({ held.status, held.unchecked }, { 1, {} })
  local rise = test.contains(held.findings, { device = "mlx5_0", counter = "local_ack_timeout_err" })
  test.equal(rise.first_seen, "2026-01-05T12:05:00Z")

  clock.sleep("1h")
  test.equal(test.run("hostcheck", options).status, 0)
end)

test.case("a job's report covers its hosts and their paths since the start", function()
  start_at("11m")
  copy("job-4711.snap", state.path("job-4711.snap"))
  copy("job-4711.missing", state.path("job-4711.missing"))
  local result = test.run("job", { "stop", "4711", "--strict" })
  test.equal({ result.status, result.unchecked }, { 1, {} })
  test.contains(result.findings, { kind = "bad-cable", node = "leaf02", port = 1 })
  test.contains(result.findings, { kind = "link-flap", node = "leaf01", port = 5 })
end)
