-- Modules that a watch reads by itself, and links that are getting worse.
local trend = require "ibtally.measure.trend"
local turns = require "ibtally.read.turns"

local HOUR, DAY = 3600, 86400

local function run(name, ...)
  clock.sleep(2)
  return test.run(name, { ... })
end

local function watch_days(days)
  return run("watch", "--every", "4h", "--count", tostring(days * 6 + 1))
end

local function records_of(result, sort)
  local list = {}
  for _, record in ipairs(result.records) do
    list[#list + 1] = record.type == sort and record or nil
  end
  return list
end

local function open_faults(result)
  local list = {}
  for i, fault in ipairs(records_of(result, "fault")) do
    list[i] = fault.kind .. " " .. fault.place
  end
  table.sort(list)
  return list
end

local function case(name, body)
  test.case(name, function()
    sim.fat_tree { leaves = 2, spines = 2, hosts = 2, rate = "4xNDR" }
    sim.traffic { load = 0.1 }
    body()
  end)
end

local function raw_trend(exponents)
  local points = {}
  for day, exponent in ipairs(exponents) do
    points[day] = { time = day * DAY, level = exponent }
  end
  return trend.of("raw", points)
end

test.case("a trend is a rise that lasts, and neither one bad day nor a recovery", function()
  test.equal(raw_trend { -9, -8 }, nil)
  for shape, histories in pairs {
    steady = {
      { -9, -9.1, -8.9, -9, -8.9 },
      { -9, -9, -9, -9, -5 },
      { -9, -9, -5, -9, -9 },
      { -9, -8, -6, -6, -7.5 },
      { -6, -6, -6, -6, -9, -6, -6 },
    },
    rise = { { -9, -8.5, -8, -7.5, -7 }, { -9, -9, -9, -9, -8.7, -8.4, -8.1, -7.8 } },
    step = { { -9, -9, -9, -7, -7, -7, -7 }, { -9, -9, -8, -7, -7 } },
  } do
    for _, history in ipairs(histories) do
      test.equal(raw_trend(history).shape, shape, table.concat(history, " "))
    end
  end

  local rise = raw_trend { -9, -8.5, -8, -7.5, -7 }
  test.equal({ rise.since, trend.reaches(rise, 1e-5) }, { DAY, 9 * DAY })
  test.equal(trend.reaches(raw_trend { -9, -9, -9, -7, -7, -7, -7 }, 1e-5), nil)
end)

test.case("each item has one turn in a period, however the rounds fall", function()
  math.randomseed(1)
  local items, times, now = {}, {}, 1.8e9
  for i = 1, 97 do
    items[i] = i
  end
  local finish = now + 3 * HOUR
  while now < finish do
    local later = math.min(now + math.random(200), finish)
    local due = turns.due(items, HOUR, now, later)
    assert(#due <= 7, #due)
    for _, item in ipairs(due) do
      times[item] = (times[item] or 0) + 1
    end
    now = later
  end
  for _, item in ipairs(items) do
    test.equal(times[item], 3)
  end
  test.equal(#turns.due(items, HOUR, now, now + DAY), 97)
end)

case("a rate that has risen a thousandfold is named, with its values and the day of its limit", function()
  for day = 0, 6 do
    sim.degrading_link { port = "leaf01/3", raw = 5e-9 * 3.2 ^ day, at = day * DAY, lasting = day < 6 and DAY or nil }
  end
  sim.degrading_link { port = "leaf02/3", raw = 6e-6 }
  test.equal(open_faults(watch_days(7)), { "worsening-link spine01/1 <-> leaf01/3" })

  local result = run("cables")
  local rows = records_of(result, "cable")
  test.contains({ rows[1] }, { verdict = "fail", kind = "worsening-link", trend = "rise", trend_of = "raw" })
  test.contains({ rows[2] }, { verdict = "pass", trend = "steady", peer_node = "leaf02", peer_port = 3 })
  local finding = result.findings[1]
  test.equal(finding.severity, "minor")
  assert(finding.value_then < 5e-8 and finding.value_now > 3e-6, finding.evidence)
  test.contains(finding.evidence, "would reach its limit of 1e-5 within a day")
  test.contains(result.output, "TREND")
  test.contains(run("health").findings, { kind = "worsening-link" })
  test.equal(run("health", "--no-phy").status, 0)

  local drawn = run("inspect", "leaf01/3").output
  assert(drawn:match("leaf01/3:\n  Raw BER +▁[^ ]*█  [%d.]+e%-[89] to [%d.]+e%-6\n"), drawn)
  test.contains(drawn, "Celsius")
  assert(drawn:match("After FEC +▁[^ ]*  <[%d.]+e%-13 to <[%d.]+e%-13\n"), drawn)
end)

case("light that fades on every lane is named, and so is a step when a link retrained", function()
  sim.weather {}
  sim.drift { port = "leaf01/3", db = 6, over = "10d" }
  sim.reboot { node = "gpu003", at = 4.3 * DAY }
  sim.degrading_link { port = "leaf02/1", raw = 2e-6, at = 4.3 * DAY }
  sim.degrading_link { port = "leaf02/4", raw = 5e-6, at = 6.2 * DAY, lasting = 2 * HOUR }
  watch_days(7)
  local by_measure = {}
  for _, finding in ipairs(run("health").findings) do
    assert(not by_measure[finding.measure], finding.evidence)
    by_measure[finding.measure] = finding
  end
  test.contains(by_measure.rx_power.evidence, "At leaf01/3, the light that arrives has fallen")
  local days_left = (clock.parse(by_measure.rx_power.reaches_limit) - clock.now()) / DAY
  assert(days_left > 2 and days_left < 5, days_left)
  test.contains(by_measure.raw.evidence, "in one step when the link retrained")
  test.equal(by_measure.raw.reaches_limit, nil)
end)

case("a trend ends with a repair that helps, and comes back after one that does not", function()
  sim.drift { port = "leaf01/3", raw = 2e-6, over = "5d", lasting = 5 * DAY + HOUR }
  sim.drift { port = "leaf02/3", raw = 2e-6, over = "5d" }
  test.equal(#open_faults(watch_days(5)), 2)
  clock.sleep(HOUR)
  run("watch", "--count", "2")
  run("repaired", "leaf01/3")
  run("repaired", "leaf02/3")
  test.equal(run("health").status, 0)
  test.equal(open_faults(watch_days(4)), { "worsening-link spine01/2 <-> leaf02/3" })
  local jobs = records_of(run("repairs"), "job")
  test.equal({ jobs[1].status, jobs[2].status }, { "failed again", "held" })
end)

case("a watch finds a hot module and a dim lane by itself, and health then knows of them", function()
  sim.hot_module { port = "leaf01/3", celsius = 76, lasting = 70 * 60 }
  sim.dim_lane { port = "leaf02/3", lane = 1, db = 5 }
  test.equal(#run("cables", "--optics").findings, 2)
  test.equal(open_faults(run("watch", "--count", "130")),
    { "module-alarm spine01/1 <-> leaf01/3", "module-alarm spine01/2 <-> leaf02/3" })
  test.equal(#run("health").findings, 2)
  test.equal(open_faults(run("watch", "--count", "50")), { "module-alarm spine01/2 <-> leaf02/3" })
end)

test.case("a watch without the PHY data does not vouch for a cable whose module was hot", function()
  sim.fat_tree { leaves = 2, spines = 1, hosts = 2, rate = "4xNDR" }
  sim.hot_module { port = "leaf01/3", celsius = 76, lasting = 70 * 60 }
  run("watch", "--count", "400")
  run("watch", "--count", "400", "--no-phy")
  local result = run("events", "--clean", "leaf01/3", "--since", "1h")
  test.equal(result.status, 3)
  test.contains(result.unchecked[1].message, "shows only in PHY data")
end)

test.case("on a larger fabric the modules are read a few in each round, and all within the hour", function()
  sim.fat_tree { leaves = 12, spines = 4, hosts = 8, rate = "4xNDR" }
  sim.traffic { load = 0.1 }
  sim.hot_module { port = "gpu090", celsius = 72 }
  local function modules_known()
    local db = assert(sqlite.open(sqlite.list(require("ibtally.memory.store").usual_folder())[1]))
    return db:rows("SELECT count(*) AS count FROM module_days WHERE rx_dbm > -1 AND bias_ma > 6 AND celsius > 40 " ..
      "AND time = (SELECT min(time) FROM module_days AS own WHERE own.port = module_days.port)")[1].count
  end
  run("watch", "--count", "2", "--every", "6m")
  assert(modules_known() > 20 and modules_known() < 40, modules_known())
  test.equal(#open_faults(run("watch", "--count", "11", "--every", "6m")), 1)
  test.equal(modules_known(), 2 * (12 * 4 + 12 * 8))
end)

test.case("cables ranks by nearness to a limit, and not by stray errors", function()
  sim.fat_tree { leaves = 4, spines = 2, hosts = 8, rate = "4xNDR" }
  sim.traffic { load = 0.1 }
  sim.degrading_link { port = "leaf02/9", raw = 9e-6 }
  sim.module { port = "leaf03/1", medium = "copper" }
  sim.degrading_link { port = "leaf03/1", raw = 7e-7 }
  sim.rise { port = "leaf01/1", counters = { SymbolErrorCounter = 1 }, at = 60, lasting = 1 }
  local rows = records_of(run("cables", "--window", "1h"), "cable")
  test.equal({ rows[1].peer_node, rows[1].peer_port, rows[1].verdict }, { "leaf02", 9, "pass" })
  assert(math.abs(rows[1].of_limit - 0.9) < 0.02, rows[1].of_limit)
  test.equal({ rows[2].node, rows[2].port }, { "leaf03", 1 })
  assert(math.abs(rows[2].of_limit - 0.7) < 0.02, rows[2].of_limit)
end)

test.case("a sparkline leaves a gap for what is not known", function()
  test.equal(term.sparkline { 0, 7, false, 0 / 0, 3 }, "▁█  ▄")
  test.equal(term.sparkline({ 5, 5, 20 }, { low = 5, high = 10 }), "▁▁█")
  test.equal(term.sparkline { 4, 4 }, "▁▁")
end)
