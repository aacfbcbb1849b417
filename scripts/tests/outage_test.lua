local EVERY = 30
local STRIKES_AT = 45
local FIRST_HIT = 3

-- Reads as `watch` does, and says how long each round took and how many adapters gave counters.
local FOLLOW = [[
local last
clock.rounds { every = %d, count = %d, work = function()
  local began = clock.now()
  last = require("ibtally.read.collect").next(last, { sets = { "errors", "traffic" } })
  local seconds = clock.now() - began
  local hosts = 0
  for port in last.sweep:each() do
    hosts = hosts + (port.node.type == "switch" and 0 or 1)
  end
  out.record("round", { seconds = seconds, hosts = hosts })
end }]]

local HOSTS, HIT = 256, 200

local function build()
  sim.fat_tree { leaves = 8, spines = 2, hosts = 32 }
end

local function hit_host(i)
  return ("gpu%03d"):format(HOSTS - HIT + i)
end

local function hang(agent, lasting_of)
  for i = 1, HIT do
    sim.silence { node = hit_host(i), agent = agent, at = STRIKES_AT, lasting = lasting_of and lasting_of(i) }
  end
end

local function follow(count)
  return test.run(test.file("follow.lua", FOLLOW:format(EVERY, count))).records
end

local function rounds_of(records)
  local rounds = {}
  for _, record in ipairs(records) do
    if record.type == "round" then
      table.insert(rounds, record)
    end
  end
  return rounds
end

local outages = {
  ["hosts lose power"] = function()
    for i = 1, HIT do
      sim.power_off { node = hit_host(i), at = STRIKES_AT }
    end
  end,
  ["hosts hang"] = function()
    hang("all")
  end,
  ["performance agents hang"] = function()
    hang("pma")
  end,
  ["leaves lose power"] = function()
    for i = 3, 8 do
      sim.power_off { node = ("leaf%02d"):format(i), at = STRIKES_AT }
    end
  end,
}

for name, strike in pairs(outages) do
  test.case(name .. ": rounds keep their pace", function()
    build()
    strike()
    local rounds = rounds_of(follow(7))
    test.equal(#rounds, 7)
    for number, round in ipairs(rounds) do
      local limit = number == FIRST_HIT and 20 or 3
      assert(round.seconds < limit, ("round %d took %.1f s"):format(number, round.seconds))
      test.equal(round.hosts < HOSTS, number >= FIRST_HIT, "hosts are missing")
    end
  end)

  test.case(name .. ": a few events", function()
    build()
    strike()
    local result = test.run("watch", { "--count", "5", "--no-phy" })
    local events = 0
    for _, record in ipairs(result.records) do
      events = events + (record.type == "event" and 1 or 0)
    end
    test.equal(result.status, 1)
    assert(events >= 1 and events <= 8, events .. " events")
  end)
end

for _, agent in ipairs { "all", "pma" } do
  test.case(agent .. " silent: hosts that return together are read in the next round", function()
    build()
    hang(agent, function()
      return 120
    end)
    local rounds = rounds_of(follow(7))
    test.equal({ rounds[6].hosts, rounds[7].hosts }, { HOSTS - HIT, HOSTS })
  end)

  test.case(agent .. " silent: one that returns alone is read within seven rounds", function()
    build()
    hang(agent, function(i)
      return i == HIT and 120 or nil
    end)
    test.equal(rounds_of(follow(13))[13].hosts, HOSTS - HIT + 1)
  end)
end

test.case("a hung host that is rebooted is read in the next round", function()
  build()
  hang("all", function(i)
    return i == HIT and 120 or nil
  end)
  sim.power_off { node = hit_host(HIT), at = 160, lasting = 5 }
  test.equal(rounds_of(follow(7))[7].hosts, HOSTS - HIT + 1)
end)
