-- route --all, on tables with planted entries.
local function tree()
  sim.fat_tree { leaves = 3, spines = 2, hosts = 4 }
end

local function check_all()
  local result = test.run("route", { "--all" })
  local kinds = {}
  for i, finding in ipairs(result.findings) do
    kinds[i] = finding.kind
  end
  return result, kinds
end

test.case("a healthy tree passes, and the result says what it leaves out", function()
  tree()
  local live = check_all()
  test.equal(live.status, 0)
  test.contains(live.output, "every adapter reaches every other")
  test.contains(live.output, "Adaptive routing's tables cannot be read")
end)

test.case("a host that several switches have no route to is one finding", function()
  tree()
  sim.misroute { node = "leaf01", to = "gpu010" }
  sim.misroute { node = "leaf02", to = "gpu010" }
  local result, kinds = check_all()
  test.equal(kinds, { "dead-end" })
  test.contains(result.findings[1].message, "2 switches have no route to gpu010")
end)

test.case("tables that still lead to a dead spine are one finding", function()
  tree()
  sim.stop_manager { at = 1 }
  sim.power_off { node = "spine02", at = 2 }
  test.run("route", { "--all" }) -- the tables are worked out when they are first read
  clock.sleep(3)
  test.equal(select(2, check_all()), { "dead-end" })
end)

test.case("two leaves that share no spine and have no route are a finding", function()
  tree()
  sim.unplug { port = "leaf01/6" }
  sim.unplug { port = "leaf03/5" }
  for host = 1, 4 do
    sim.misroute { node = "leaf03", to = ("gpu%03d"):format(host) }
    sim.misroute { node = "leaf01", to = ("gpu%03d"):format(host + 8) }
  end
  test.equal(select(2, check_all()), { "unrouted" })
end)

test.case("an adapter that is not Active is unchecked", function()
  tree()
  sim.stuck_in_initialize { port = "gpu006" }
  local result = check_all()
  test.equal(result.status, 3)
  test.contains(result.output, "in what could be checked")
end)

test.case("uneven uplinks are shown, and are no finding", function()
  tree()
  for host = 5, 12 do
    sim.misroute { node = "leaf01", to = ("gpu%03d"):format(host), exit = 5 }
  end
  local result = check_all()
  test.equal(result.status, 0)
  test.contains(result.output, "leaf01: 0 to 8 LIDs on each of 2 uplinks; the busiest has 2.00 times")
end)

test.case("it takes either --all or two addresses", function()
  tree()
  test.equal({ test.run("route", { "--all", "gpu001" }).status, test.run("route", { "gpu001" }).status }, { 2, 2 })
end)
