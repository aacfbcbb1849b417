-- A value that is missing never passes for a good one, whatever the script does.
local function lua(code, args)
  return test.run(test.file("code.lua", code), args)
end

local function raises(code, message)
  local result = lua(code)
  test.equal(result.status, 2, code)
  test.contains(result.errors, message)
end

test.case("readings of different ports cannot be subtracted", function()
  sim.fat_tree {}
  raises([[local a = pma.read("leaf01/1") clock.sleep(1) pma.read("leaf01/2"):since(a)]], "different ports")
end)

test.case("a sweep refuses a counter that it did not read", function()
  sim.fat_tree {}
  local traffic = [[local sweep = pma.sweep(fabric.discover():ports(), { counters = "traffic" }) ]]
  raises(traffic .. [[sweep:over { SymbolErrorCounter = 0 }]], "did not read SymbolErrorCounter")
  raises(traffic .. [[sweep:each { "PortFECUncorrectableBlockCtr" }]], "did not read PortFECUncorrectableBlockCtr")
end)
