-- A switch's supplies, fans and temperatures: their verdicts, their cost, and the scripts that show them.
local function tree()
  sim.fat_tree { leaves = 3, spines = 2, hosts = 2 }
end

local function lua(code)
  return test.run(test.file("code.lua", code))
end

local function found(result)
  local list = {}
  for i, finding in ipairs(result.findings) do
    list[i] = ("%s %s %s"):format(finding.severity, finding.kind, finding.node)
  end
  return list
end

local MFCR, MFSM, FORE = 0x9001, 0x9003, 0x9007
local SHORT_LIST = "0000000007fe" -- tachometers 1 to 10

local FAULTS = {
  ["a dead supply"] = { "dead_supply", {}, "major dead-supply" },
  ["a supply's dead fan"] = { "dead_supply", { part = "fan" }, "major dead-supply" },
  ["a stopped fan beyond the tenth"] = { "dead_fan", { fan = 12 }, "major dead-fan" },
  ["a slow fan"] = { "dead_fan", { rpm = 900 }, "major dead-fan" },
  ["a chip near its limit"] = { "hot_chip", { celsius = 96 }, "minor hot-chip" },
  ["a chip over its limit"] = { "hot_chip", { celsius = 106 }, "major hot-chip" },
  ["an unlisted fan"] = { "set_hardware_register", { register = MFCR, hex = SHORT_LIST }, "minor missing-fan" },
}

for name, fault in pairs(FAULTS) do
  test.case(name .. " is one finding, in health and in inspect", function()
    tree()
    fault[2].node = "leaf02"
    sim[fault[1]](fault[2])
    local result = test.run("health")
    test.equal({ result.status, found(result), result.unchecked }, { 1, { fault[3] .. " leaf02" }, {} })
    if fault[1] ~= "set_hardware_register" then -- it takes other switches to tell that
      test.equal(found(test.run("inspect", { "leaf02" })), found(result))
    end
  end)
end

local HEALTHY = {
  ["an empty bay"] = { "chassis", { empty_bay = 1 } },
  ["a managed switch"] = { "chassis", { kind = "managed" } },
  ["a director's chip"] = { "chassis", { kind = "director" } },
  ["a refusal"] = { "chassis", { kind = "refuses" } },
  ["an absurd temperature"] = { "hot_chip", { celsius = 4000 } },
  ["an absurd speed"] = { "dead_fan", { rpm = 65535 } },
  ["a flag for a slot that is not there"] = { "set_hardware_register", { register = FORE, hex = "8001" } },
  ["a flag for a fan that turns well"] = { "set_hardware_register", { register = FORE, hex = "0002" } },
}

for name, state in pairs(HEALTHY) do
  test.case(name .. " is no fault", function()
    tree()
    state[2].node = "leaf02"
    sim[state[1]](state[2])
    test.equal(test.run("health").status, 0)
  end)
end

test.case("--no-phy reads no hardware", function()
  tree()
  sim.dead_supply { node = "leaf02" }
  test.equal(test.run("health", { "--no-phy" }).status, 0)
end)

test.case("a refusal is said to be not reported", function()
  tree()
  sim.chassis { node = "leaf02", kind = "refuses" }
  test.contains(test.run("health").output, "not reported by leaf02")
  local sheet = test.run("inspect", { "leaf02" })
  test.contains(sheet.output, "Supplies     not reported")
  test.equal(sheet.status, 0)
end)

test.case("inspect finds a stopped fan that is not flagged", function()
  tree()
  sim.set_hardware_register { node = "leaf02", register = MFSM, index = 3, hex = "03" }
  test.equal(found(test.run("inspect", { "leaf02" })), { "major dead-fan leaf02" })
end)

test.case("a question about some hosts leaves their switch's supplies out", function()
  tree()
  sim.dead_supply { node = "leaf02" }
  test.equal(test.run("health", { "--hosts", "gpu[001-006]" }).status, 0)
  test.equal(test.run("health", { "--switch", "leaf01" }).status, 0)
  test.equal(test.run("health", { "--switch", "leaf02" }).status, 1)
end)

test.case("a garbled register is unchecked, and no dead part", function()
  tree()
  sim.set_hardware_register { node = "leaf02", register = FORE, hex = ("ff"):rep(12) }
  local result = test.run("health")
  test.equal({ result.status, result.findings, #result.unchecked }, { 3, {}, 1 })
end)

local function watch_events()
  local events = {}
  for _, record in ipairs(test.run("watch", { "--every", "5m", "--count", "8" }).records) do
    events[#events + 1] = record.type == "event" and record.event .. " " .. record.kind or nil
  end
  return events
end

test.case("a watch opens a dead supply once, and clears it when it is mended", function()
  tree()
  sim.dead_supply { node = "leaf02", at = 100, lasting = 600 }
  test.equal(watch_events(), { "opened dead-supply", "cleared dead-supply" })
end)

test.case("a supply that is no longer reported does not clear", function()
  tree()
  sim.dead_supply { node = "leaf02" }
  sim.chassis { node = "leaf02", kind = "refuses", at = 400 }
  test.equal(watch_events(), { "opened dead-supply" })
end)

test.case("the hardware takes nine requests for each switch, and is then left alone for a while", function()
  tree()
  test.equal(lua([[
    local diagnosis, readings = require "ibtally.diagnosis", require "ibtally.readings"
    local taken = readings.take { window = 1 }
    for _, wait in ipairs { 0, 290, 20 } do
      clock.sleep(wait)
      local before = fabric.stats().sent
      diagnosis.run(taken)
      print(fabric.stats().sent - before)
    end]]).output, "45\n0\n45\n")
end)

test.case("metrics exports the hardware, and leaves out what is not reported", function()
  tree()
  sim.dead_supply { node = "leaf02" }
  sim.chassis { node = "leaf01", kind = "refuses" }
  local output = test.run("metrics", { "--phy" }).output
  test.equal(select(2, output:gsub("infiniband_power_supply_dc_ok %b{} 0", "")), 1)
  test.equal(select(2, output:gsub("infiniband_power_supply_dc_ok %b{} 1", "")), 7)
  test.equal(select(2, output:gsub("infiniband_fan_rpm %b{}", "")), 4 * 12)
end)

test.case("phy.register reads the listed registers alone", function()
  tree()
  sim.dead_fan { node = "leaf02", fan = 3, rpm = 1234 }
  local code = [[print(phy.register("leaf02", "MFSM", 3).rpm, select(2, phy.register("leaf02", "MFSM", 15)).kind)]]
  test.equal({ lua(code).output, lua(code).status }, { "1234\tunsupported\n", 0 })
  for arguments, message in pairs {
    ['"PPCNT"'] = "safe to read",
    ['"MFSM"'] = "needs its tacho",
    ['"MTMP", 4096'] = "from 0 to 4095",
    ['"MSPS", 1'] = "has no index",
  } do
    test.contains(lua(('print(pcall(phy.register, "leaf02", %s))'):format(arguments)).output, message)
  end
  test.equal(lua([[fabric.configure { phy = false } print((phy.register("leaf02", "MSPS")))]]).output, "nil\n")
end)
