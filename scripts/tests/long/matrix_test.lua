-- Every fault that the simulator declares, planted at three times, against every script that judges.
local DAY = 86400

-- Each fault's options. An event is over at once. Any other lasts, and one that is `passing` can also end by itself
-- and leave a record. A row is named after the simulator's function, or else names it as its `change`.
local FAULTS = {
  bad_cable = { port = "leaf02/2", passing = true, cable = true },
  flap = { port = "leaf02/2", every = 1, passing = true, cable = true },
  degrading_link = { port = "leaf02/2", raw = 1e-2, passing = true, cable = true },
  dim_lane = { port = "leaf02/2", db = 12, cable = true },
  hot_module = { port = "leaf02/2", celsius = 90, cable = true },
  rise = { port = "leaf02/2", counters = { PortRcvErrors = 20 }, passing = true, cable = true },
  set_counters = { port = "gpu006", counters = { SymbolErrorCounter = 60000 }, event = true, cable = true },
  degrade = { port = "leaf02/2", rate = "2xHDR", cable = true },
  unplug = { port = "leaf02/5", cable = true },
  black_hole = { port = "leaf02/2", cable = true },
  power_off = { node = "spine02", cable = true },
  congest = { port = "gpu006" },
  flow = { from = "gpu002", to = "gpu006", bytes_per_second = 6e10 },
  slow_receiver = { port = "gpu006", share = 0.01 },
  deadlock = { ports = { "leaf01/5", "spine01/2", "leaf02/6", "spine02/1" } },
  wrong_partition = { port = "gpu006" },
  stuck_in_initialize = { port = "leaf02/5" },
  silence = { node = "gpu006", cable = true },
  mishandle = { node = "leaf02", attribute = "PortCounters", cable = true },
  phy = { node = "leaf02", agent = "refuses", cable = true },
  set_lid = { port = "gpu006", like = "gpu003" },
  set_guid = { node = "gpu006", like = "gpu003" },
  mads = { loss = 0.9, cable = true },
  stop_manager = {},
  hung_manager = { change = "stop_manager", hangs = true },
  start_manager = { port = "gpu006", rival = true },
  takeover = { change = "start_manager", port = "gpu006", priority = 9, event = true, traceless = true },
  set_attribute = { port = "gpu006", attribute = "PortInfo", values = { NeighborMTU = 4 } },
  odd_lanes = { change = "set_attribute", port = "gpu006", attribute = "PortInfo", values = { OperVLs = 1 } },
  odd_prefix = { change = "set_attribute", port = "gpu006", attribute = "PortInfo", values = { GidPrefix = 1 } },
  other_manager = { change = "set_attribute", port = "gpu006", attribute = "PortInfo", values = { SMLid = 99 } },
  odd_lifetime = { change = "set_attribute", port = "leaf02/2", attribute = "PortInfo", values = { HoqLife = 20 } },
  dead_supply = { node = "leaf02", whole_only = true },
  dead_fan = { node = "leaf02", whole_only = true },
  hot_chip = { node = "leaf02", whole_only = true },
  misroute = { node = "leaf01", to = "gpu006", paths_only = true },
  swap_cables = { port = "leaf02/2", with = "leaf02/3", event = true, traceless = true },
  reboot = { node = "leaf02", event = true, traceless = true },
  clear = { port = "leaf02/2", event = true, traceless = true, cable = true },
  clear_phy = { port = "leaf02/2", event = true, traceless = true, cable = true },
}

-- docs/diagnosis.md lists what no counter can show. These are the rest of the simulator's changes.
local NO_FAULT_OF_THE_FABRIC = {
  drift = "it takes days, and has a test of its own", weather = "no fault",
  module = "a part that was replaced", set_register = "a tool for the decoders' tests",
  chassis = "what a healthy switch reports", set_hardware_register = "a tool for the decoders' tests",
  acm = "of a host", host_port = "of a host", host_rise = "of a host", host_process = "of a host",
  host_file = "of a host", host_remove = "of a host", host_without_netlink = "of a host", host_reboot = "of a host",
}
local BUILDERS = { fat_tree = true, load = true, node = true, cable = true, model = true, traffic = true, seed = true }
local MARKS = {
  passing = true, event = true, traceless = true, cable = true, paths_only = true, whole_only = true, change = true,
}

test.case("no change of the simulator's is left out", function()
  for name in pairs(sim) do
    assert(FAULTS[name] or NO_FAULT_OF_THE_FABRIC[name] or BUILDERS[name], name .. " needs a row in this test")
  end
end)

local function plant(name, at, lasting)
  local options = { at = at, lasting = lasting }
  for field, value in pairs(FAULTS[name]) do
    if not MARKS[field] then
      options[field] = value
    end
  end
  sim[FAULTS[name].change or name](options)
end

local HOSTS = "gpu[001-012]"

local SCRIPTS = {
  health = function(fault)
    return test.run("health", fault.paths_only and { "--hosts", HOSTS } or {})
  end,
  report = function(fault)
    return test.run("report", { "-o", test.file("page.html"), fault.paths_only and "--hosts=" .. HOSTS or nil })
  end,
  watch = function(fault)
    return test.run("watch", { "--every", "5s", "--count", "3", fault.paths_only and "--hosts=" .. HOSTS or nil })
  end,
  cables = function()
    return test.run("cables")
  end,
  job = function()
    local start = test.run("job", { "--strict", "--hosts", HOSTS, "start", "7" })
    clock.sleep(5)
    return start.status == 0 and test.run("job", { "--strict", "stop", "7" }) or start
  end,
}

local TIMES = {
  ["long before, and quiet since"] = function(name, fault)
    plant(name, 0, fault.passing and 1800 or nil)
    clock.sleep(DAY)
  end,
  ["just before"] = function(name, fault)
    plant(name, 0, fault.passing and 59 or nil)
    clock.sleep(60)
  end,
  during = function(name)
    plant(name, 1)
  end,
}

for name, fault in pairs(FAULTS) do
  for when, prepare in pairs(TIMES) do
    for script, run in pairs(SCRIPTS) do
      local is_covered = (script ~= "cables" or fault.cable) and not (script == "job" and fault.whole_only)
      if fault.change and not fault.event then
        is_covered = script == "health" -- its check is tried under the other scripts in the function's own row
      end
      local can_show = when == "during" or not fault.traceless
      if is_covered and can_show then
        test.case(("%s sees %s %s"):format(script, name, when), function()
          sim.fat_tree { leaves = 3, spines = 2, hosts = 4, rate = "4xNDR" }
          sim.traffic { age = "12h", load = 0.4 }
          prepare(name, fault)
          local status = run(fault).status
          assert(status == 1 or status == 3, "status " .. status)
        end)
      end
    end
  end
end

local function cable_at(node)
  return node == "spine02" and "leaf02/6" or "leaf02/2"
end

local function watch_briefly(fault)
  return test.run("watch", { "--every", "5s", "--count", "2", fault.paths_only and "--hosts=" .. HOSTS or nil })
end

for name, fault in pairs(FAULTS) do
  test.case(("watch sees %s that came while it was stopped, and no cable is vouched for"):format(name), function()
    sim.fat_tree { leaves = 3, spines = 2, hosts = 4, rate = "4xNDR" }
    sim.traffic { age = "12h", load = 0.4 }
    test.equal(watch_briefly(fault).status, 0)
    plant(name, 10, fault.passing and 59 or nil)
    clock.sleep(120)
    local status = watch_briefly(fault).status
    assert(status == 1 or status == 3, "status " .. status)

    if fault.cable then
      local clean = test.run("events", { "--clean", fault.port or cable_at(fault.node), "--since", "130s" })
      assert(clean.status == 1 or clean.status == 3, "status " .. clean.status)
    end
  end)
end

test.case("a cable with no fault is vouched for across that stop", function()
  sim.fat_tree { leaves = 3, spines = 2, hosts = 4, rate = "4xNDR" }
  sim.traffic { age = "12h", load = 0.4 }
  watch_briefly {}
  clock.sleep(120)
  watch_briefly {}
  test.equal(test.run("events", { "--clean", "leaf02/2", "--since", "130s" }).status, 0)
end)

for script, run in pairs(SCRIPTS) do
  test.case(script .. " passes the same fabric with no fault", function()
    sim.fat_tree { leaves = 3, spines = 2, hosts = 4, rate = "4xNDR" }
    sim.traffic { age = "12h", load = 0.4 }
    clock.sleep(DAY)
    test.equal(run({}).status, 0)
  end)
end

-- On a large fabric, a watch reads in turns what only adds up. That must change no verdict.
local function verdicts_of_watch(turns, model, name, age)
  sim.fat_tree { leaves = 22, spines = 2, hosts = 4, rate = "4xNDR" }
  sim.model(model)
  sim.traffic { age = age or "12h", load = 0.4 }
  if name then
    plant(name, 70, FAULTS[name].passing and 15 or nil)
  end
  local rules = test.file("health.conf", "phy_turns = " .. turns)
  local result = test.run("watch", { "--count", "14", "--threshold-file", rules })
  local verdicts = { status = result.status }
  for _, record in ipairs(result.records) do
    if record.type == "fault" then
      verdicts[record.key] = record.severity
    elseif record.type == "unchecked" then
      verdicts["unchecked " .. record.kind] = true
    end
  end
  return verdicts
end

local function compare_turns(title, model, name, age)
  local expected
  test.case(("%s, read in every round"):format(title), function()
    expected = verdicts_of_watch(1, model, name, age)
    assert(name or expected.status ~= 1, "a healthy fabric has a fault")
  end)
  test.case(("%s, read in turns"):format(title), function()
    test.equal(verdicts_of_watch(10, model, name, age), expected)
  end)
end

for name, fault in pairs(FAULTS) do
  if not fault.change and not fault.paths_only and not fault.whole_only and name ~= "mads" then
    compare_turns(name, {}, name)
    compare_turns(name .. " with sums that have stuck", {}, name, "2000d")
  end
end
for title, model in pairs {
  ["dead wide counters"] = { wide_errors = false },
  ["narrow counters"] = { error_bits = 32 },
  ["FEC counters"] = { fec = true },
} do
  compare_turns(title, model)
  for _, name in ipairs { "bad_cable", "rise", "degrading_link", "clear" } do
    compare_turns(("%s with %s"):format(name, title), model, name)
  end
end
