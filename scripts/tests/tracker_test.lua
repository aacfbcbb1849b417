-- The tracker and its book, on made-up cases.
local faults = require "ibtally.faults"
local rulebook = require "ibtally.diagnose.rules"
local tracker = require "ibtally.track.tracker"

local CABLE = { sort = "cable", key = "0x1/1", place = "leaf01/1 <-> gpu001", node_guid = "0x1", port = 1 }
local WATCHER = { quiet = 60, own_quiet = true, is_alerting = true }

local function finding(kind, fields)
  local made = { kind = kind, key = kind .. " " .. CABLE.key, severity = "major", subject = CABLE, facts = {} }
  for name, value in pairs(fields or {}) do
    made[name] = value
  end
  return made
end

-- Enters rounds of 30 s. Each is a list of findings, and may say that it judged nothing or that the cable is out.
local function play(rounds, policy)
  local book, told = faults.book(), {}
  for i, round in ipairs(rounds) do
    local port = { node = { guid = "0x1" }, number = 1 }
    port.link, port.peer = port, not round.unplugged and {} or nil
    local topology = { find = function() return port end }
    tracker.enter(book, {
      findings = round,
      rules = rulebook.defaults(),
      after = { time = 30 * i, fabric = topology },
      delta = { seconds = 30 },
      options = {},
      repairs = {},
      has_judged = function() return not round.blind end,
    }, policy or WATCHER)
    for _, event in ipairs(book:take_events()) do
      table.insert(told, ("%d %s %s"):format(i, event.event, event.kind))
    end
  end
  return told, book
end

test.case("a fault is opened once, and cleared after its quiet time", function()
  local bad = finding("discards")
  test.equal(play { { bad }, { bad }, {}, { bad }, {}, {}, {} }, { "1 opened discards", "6 cleared discards" })
end)

test.case("time in which a subject was not judged is not quiet", function()
  local rounds = { { finding("discards") }, { blind = true }, { blind = true }, {}, { blind = true }, {} }
  test.equal(play(rounds), { "1 opened discards", "6 cleared discards" })
end)

test.case("a graver severity is worse at the same level, and a lesser one is not", function()
  local minor, critical = finding("bad-cable", { severity = "minor" }), finding("bad-cable", { severity = "critical" })
  test.equal(play { { minor }, { critical }, { critical }, { minor } }, { "1 opened bad-cable", "2 worse bad-cable" })
end)

test.case("ten times the level is worse once the fault has settled", function()
  local rounds = {}
  for i, level in ipairs { 1, 20, 20, 199, 200 } do
    rounds[i] = { finding("bad-cable", { level = level }) }
  end
  test.equal(play(rounds), { "1 opened bad-cable", "5 worse bad-cable" })
end)

test.case("a kind's own quiet time holds only where the policy says so", function()
  local rounds = { { finding("link-flap", { value = 2 }) }, {}, {}, { finding("link-flap", { value = 3 }) } }
  local told, book = play(rounds)
  test.equal({ told, book:open()[1].total }, { { "1 opened link-flap" }, 5 })
  test.equal(play(rounds, { quiet = 60 }), { "1 opened link-flap", "3 cleared link-flap", "4 opened link-flap" })
end)

test.case("a change stays open for as long as it holds, although only one round finds it", function()
  local out = { unplugged = true }
  local rounds = { { finding("missing-cable"), unplugged = true }, out, out, out, {}, {} }
  test.equal(play(rounds), { "1 opened missing-cable", "6 cleared missing-cable" })
end)

test.case("a flapping link that is read while down is an outage only if that lasts", function()
  local flap, gone = finding("link-flap", { value = 1 }), finding("missing-cable")
  test.equal(play { { flap }, { gone, unplugged = true }, {} }, { "1 opened link-flap" })
  local rounds = { { flap }, { gone, unplugged = true } }
  for i = 3, 12 do
    rounds[i] = { unplugged = true }
  end
  test.equal(play(rounds), { "1 opened link-flap", "12 opened missing-cable" })
end)

test.case("a fault keeps no more than plain data, and no number that a file cannot hold", function()
  local _, book = play { { finding("bad-cable", { level = 2 ^ 60, facts = { victims = { 1, 2 } } }) } }
  local seen = state.decode(state.encode(book.faults))["bad-cable 0x1/1"].seen
  test.equal({ seen.subject, seen.facts, seen.level }, { CABLE, {} })
end)

test.case("a port about which a case has a doubt does not count as quiet", function()
  sim.fat_tree {}
  sim.model { error_bits = 32 }
  sim.rise { port = "leaf01/3", counters = { PortRcvErrors = 20 }, at = 10, lasting = 60 }
  sim.set_counters { port = "leaf01/3", counters = { PortRcvErrors = 65535 }, at = 80 }
  local result = test.run("watch", { "--count", "60" })
  test.contains(result.records, { type = "fault", kind = "bad-cable" })
end)
