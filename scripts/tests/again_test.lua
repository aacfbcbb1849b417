-- Later readings on a topology that is kept while it holds.
local function run(code)
  return test.run(test.file("again.lua", code))
end

test.case("a later reading has the same ports, until a link changes", function()
  sim.fat_tree {}
  sim.unplug { port = "leaf01/3", at = 15 }
  local result = run [[
    local first = pma.sweep("all")
    clock.sleep(10)
    local second = assert(first:again())
    assert(second.fabric == first.fabric and second.count == first.count and second.time > first.time)
    clock.sleep(10)
    assert(second:again() == nil)
    assert(second:again() == nil)]]
  test.equal({ result.status, result.unchecked }, { 0, {} })
end)

test.case("a later reading reports the port that has fallen silent", function()
  sim.fat_tree {}
  sim.silence { node = "gpu003", agent = "pma", at = 5 }
  local result = run [[
    local first = pma.sweep("all")
    clock.sleep(10)
    assert(first:again().failed == 1)]]
  test.equal({ result.status, #result.unchecked }, { 3, 1 })
end)

test.case("a series keeps one Fabric while the topology holds", function()
  sim.fat_tree {}
  sim.unplug { port = "leaf01/3", at = 15 }
  local sweeps = {}
  for round in clock.every(10, 4) do
    sweeps[round] = pma.sweep("all", { follow = true })
  end
  assert(sweeps[1].fabric == sweeps[2].fabric and sweeps[3].fabric == sweeps[4].fabric)
  test.equal(sweeps[3].fabric:find("leaf01/3").state, "Down")
  assert(sweeps[2].cost.mads < sweeps[1].cost.mads and sweeps[2].cost.discovery_seconds == 0)
end)

test.case("a series keeps a topology with a node that cannot be reached, and says so", function()
  sim.fat_tree {}
  sim.silence { node = "gpu003", agent = "smp" }
  local result = run [[
    local first = pma.sweep("all", { follow = true })
    assert(pma.sweep("all", { follow = true }).fabric == first.fabric)
    assert(first:again { follow = true })]]
  test.equal({ result.status, #result.unchecked }, { 3, 1 })
  test.contains(result.unchecked, { kind = "unreachable" })
end)
