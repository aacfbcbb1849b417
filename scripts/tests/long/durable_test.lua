-- The memory and the pages under stress: kills, a full disk, a clock that jumps, damage, and neighbours.
local HOUR, DAY = 3600, 86400

local function watch(count, ...)
  clock.sleep(2)
  return test.run("watch", { "--count", tostring(count), ... })
end

local function events_of(result, list)
  list = list or {}
  for _, record in ipairs(result.records) do
    list[#list + 1] = record.type == "event" and record or nil
  end
  return list
end

local function memory_file()
  return sqlite.list(state.path("watch-scenario"))[1]
end

local function stored_events()
  local db = assert(sqlite.open(memory_file(), { read_only = true }))
  local rows = db:rows("SELECT id, record FROM events ORDER BY id")
  db:close()
  return rows
end

-- A watch that dies before the call of its choice among the statements that it runs, or just after a commit.
local DYING = [[
local store = require "ibtally.memory.store"
local open, left = store.open, %d
local function step()
  left = left - 1
  if left == 0 then process.exit(9) end
end
function store.open(...)
  local kept, why, kind = open(...)
  local db = kept and kept.db
  if db then
    kept.db = setmetatable({}, { __index = function(_, name)
      return function(_, ...)
        if name == "run" then step() end
        local result, err = db[name](db, ...)
        if name == "transaction" then step() end
        return result, err
      end
    end })
  end
  return kept, why, kind
end
]]

local WATCH = debug.getinfo(1, "S").source:match("^@?(.-)tests/long/[^/]*$") .. "watch.lua"
test.isolate(false) -- only to read the script
local WATCH_SOURCE = assert(io.open(WATCH)):read("*a")
test.isolate()

local function dying_watch(steps, count)
  local file = test.file("dying.lua", (WATCH_SOURCE:gsub("\nlocal QUIET", function(rest)
    return "\n" .. DYING:format(steps) .. rest
  end)))
  clock.sleep(2)
  return test.run(file, { "--count", tostring(count) })
end

for seed = 1, tonumber(os.getenv("IBTALLY_MONTHS")) or 3 do
  test.case("kills, a full disk and a jumping clock lose no reported event, and double none: " .. seed, function()
    math.randomseed(seed)
    sim.fat_tree { leaves = 3, spines = 2, hosts = 8 }
    sim.traffic { age = "30d", noise = 0 }
    local reported, kills = events_of(watch(2)), 0
    for host = 2, 21 do
      sim.degrade { port = ("gpu%03d"):format(host), rate = "2xHDR" }
      local mishap = math.random(4)
      if mishap == 1 then
        test.set_clock(clock.now() + math.random(-3 * DAY, 3 * DAY))
      end
      test.full_disk(mishap == 2)
      local result = mishap >= 3 and dying_watch(math.random(40), 3) or watch(3)
      kills = kills + (result.status == 9 and 1 or 0)
      events_of(result, reported)
    end
    test.full_disk(false)
    events_of(watch(2), reported)
    assert(kills > 0, "no watch was killed")

    local stored, opened, is_reported = stored_events(), {}, {}
    for _, event in ipairs(reported) do
      assert(not is_reported[event.id], "an event was reported twice")
      is_reported[event.id] = true
      test.contains({ (json.decode(stored[event.id].record)) }, { id = event.id, event = event.event, key = event.key })
    end
    local count = 0
    for _, row in ipairs(stored) do
      local event = json.decode(row.record)
      for _, one in ipairs(event.members or { event }) do
        assert(event.event == "opened" and not opened[one.key], one.key)
        opened[one.key], count = true, count + 1
      end
    end
    test.equal(count, 20)
  end)
end

test.case("a watch that dies between two saves counts no link-down twice, and has vouched for none", function()
  sim.fat_tree {}
  sim.traffic { age = "30d", noise = 0 }
  sim.unplug { port = "leaf01/3", at = 10, lasting = 1 }
  sim.unplug { port = "leaf01/3", at = 75, lasting = 1 }
  local source = WATCH_SOURCE:gsub("watch.has_ended = is_last", "")
  test.run(test.file("unfinished.lua", source), { "--count", "4" })
  test.equal(test.run("events", { "--clean", "leaf01/3", "--since", "25s" }).status, 1)

  watch(2)
  test.contains(test.run("events", { "--worst" }).records, { type = "cable", flaps = 2 })
  test.equal(test.run("events", { "--since", "2m" }).summary.occurrences, 2)
end)

test.case("what rose counts after the clock was set back", function()
  sim.fat_tree {}
  sim.traffic { age = "30d", noise = 0 }
  watch(1)
  test.set_clock(clock.now() - DAY)
  sim.unplug { port = "leaf01/3", at = 1, lasting = 1 }
  clock.sleep(10)
  local result = watch(1)
  test.contains(result.records, { event = "opened", kind = "link-flap" })
  test.contains(result.errors, "the clock has gone back")
end)

test.case("a damaged memory is set aside and named, and the watch goes on", function()
  sim.fat_tree {}
  sim.degrade { port = "leaf01/3", rate = "2xHDR" }
  watch(2)
  local file = assert(io.open(memory_file(), "r+"))
  file:write(("damage"):rep(1000))
  file:close()
  assert(test.run("events").status >= 2)

  local result = watch(2)
  test.contains(result.records, { event = "opened", kind = "slow-link" })
  local aside = test.contains(result.unchecked, { kind = "damaged-memory" }).message:match("set aside as (%S+):")
  assert(io.open(aside)):close()
end)

test.case("on a full disk the page goes out, and `events` is no pass", function()
  sim.fat_tree {}
  watch(2)
  test.full_disk(true)
  sim.power_off { node = "leaf02", at = 40 }
  local pages = test.command("sh")
  local result = watch(30, "--exec", "page")
  test.equal({ #pages, json.decode(pages[1].input).kind, result.status }, { 1, "missing-switch", 1 })
  test.contains(result.errors, "1 event must wait")
  test.equal(test.run("events").status, 3)

  test.full_disk(false)
  test.contains(watch(2).records, { event = "opened", kind = "missing-switch" })
end)

test.case("a page is tried until it is delivered, also across a restart", function()
  test.isolate(false) -- the command really runs
  sim.fat_tree {}
  sim.degrade { port = "leaf01/3", rate = "2xHDR" }
  local got = test.file("got")
  watch(14, "--exec", "exit 7")
  watch(2, "--exec", "cat >>" .. got)
  watch(2, "--exec", "cat >>" .. got)
  test.equal(#journal.read(got), 1)
end)

test.case("a page that could not be delivered is dropped once its fault has cleared", function()
  test.isolate(false) -- the command really runs
  sim.fat_tree {}
  sim.power_off { node = "gpu003", at = 40, lasting = 100 }
  test.contains(watch(12, "--every", "30s", "--quiet", "1m", "--exec", "exit 7").errors, "its fault has cleared")
end)

test.case("a look at a few hosts leaves the whole fabric's memory alone", function()
  sim.fat_tree { leaves = 3 }
  sim.traffic { age = "30d", noise = 0 }
  watch(2)
  sim.unplug { port = "leaf03/3", at = 10, lasting = 1 }
  clock.sleep(HOUR)
  test.equal(watch(2, "--hosts", "gpu001").status, 0)
  test.contains(watch(1).records, { event = "opened", kind = "link-flap" })
end)
