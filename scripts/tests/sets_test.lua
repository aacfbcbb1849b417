-- Sweeps of declared sets, and error counters in both their widths.
local function lua(code, args)
  return test.run(test.file("code.lua", code), args)
end

test.case("errors that only the narrow form counts are seen by every script", function()
  sim.fat_tree {}
  sim.model { node = "gpu003", wide_errors = false }
  sim.set_counters { port = "gpu003", counters = { SymbolErrorCounter = 21000 } }
  test.contains(test.run("queryerrors").findings, { node = "gpu003 mlx5_0", value = 21000 })
  test.contains(test.run("metrics").records, { name = "infiniband_hca_port_symbol_error_total", value = 21000 })
  test.contains(test.run("perfquery", { "gpu003" }).output, "SymbolErrorCounter:..............21000")
  test.contains(test.run("perfquery", { "-x", "gpu003" }).output, "SymbolErrorCounter:..............0")

  local before = test.file("before")
  test.run("snapshot", { before })
  sim.rise { port = "gpu003", counters = { SymbolErrorCounter = 20 } }
  test.contains(test.run("health").findings, { kind = "bad-cable", value = 100 })
  test.contains(test.run("portwatch", { "-n1", "gpu003" }).findings, { counter = "SymbolErrorCounter", value = 20 })
  test.contains(test.run("diff", { before }).findings, { counter = "SymbolErrorCounter", value = 300 })
end)

test.case("a stuck narrow form is saturated only while the wide one is below it", function()
  sim.fat_tree {}
  sim.model { node = "gpu003", wide_errors = false }
  for _, host in ipairs { "gpu003", "gpu004" } do
    sim.set_counters { port = host, counters = { PortRcvErrors = 70000 } }
  end
  local result = test.run("health")
  test.equal({ #result.findings, #result.unchecked }, { 2, 1 })
  test.contains(result.unchecked, { kind = "saturated", node = "gpu003 mlx5_0" })
  test.contains(test.contains(result.findings, { node = "gpu003 mlx5_0" }).evidence, "PortRcvErrors at least 65535")
  test.contains(test.contains(result.findings, { node = "gpu004 mlx5_0" }).evidence, "PortRcvErrors 70000")
end)

test.case("a standard attribute and a declared one are swept, compared and stored", function()
  sim.fat_tree {}
  sim.set_counters { port = "leaf02/3", counters = { PortLoopingErrors = 4, VL15Dropped = 0xfffe } }
  sim.set_counters { port = "leaf02/3", counters = { PortLoopingErrors = 11 }, at = 1 }
  local result = lua([[
    local mine = pma.declare { name = "Mine", id = 0x12, fields = {
      { name = "Level", offset = 176, bits = 16, counter = false, signed = true, scale = 0.5, unit = "V" } } }
    local options = { sets = { "errors", "traffic", "PortRcvErrorDetails", mine } }
    history.save(arg[1], pma.sweep("all", options))
    clock.sleep(2)
    local delta = pma.sweep("all", options):since(history.load(arg[1]).sweep)
    for port, counter, value, sample in delta:over { PortLoopingErrors = 0 } do
      print(port.label, counter, value, sample.Level, delta:having(mine))
    end]], { test.file("saved") })
  test.equal(result.output, "leaf02/3\tPortLoopingErrors\t7\t-1\t28\n")
end)

test.case("an attribute that clears when it is read needs the right to reset", function()
  sim.fat_tree {}
  local declared = [[local a = pma.declare { name = "A", id = 0x12, clears = true,
    fields = { { name = "X", offset = 32, bits = 16 } } } ]]
  for _, use in ipairs { [[pma.query("gpu002", a)]], [[pma.sweep("all", { sets = { a } })]] } do
    test.contains(lua(declared .. use).errors, "resets are not allowed here")
    test.equal(lua("script { summary = 'a', resets = true } " .. declared .. use).status, 0)
  end
end)

test.case("a misspelt set is named", function()
  sim.fat_tree {}
  test.contains(lua([[pma.sweep("all", { sets = { "erors" } })]]).errors, 'did you mean "errors"?')
end)

test.case("perfquery 0 shows the local port's LID", function()
  sim.fat_tree {}
  test.equal(test.run("perfquery", { "0" }).output, test.run("perfquery").output)
end)
