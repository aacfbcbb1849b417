-- PHY data that a node should give and does not, and a script that does without.
local function run(code)
  return test.run(test.file("code.lua", code))
end

local function phy_of_doctor()
  local result = test.run("doctor")
  return test.contains(result.records, { type = "check", check = "PHY" }).result, result
end

test.case("switches that refuse are one record, with their ports", function()
  sim.fat_tree { leaves = 2, spines = 1, hosts = 2 }
  for _, node in ipairs { "leaf01", "leaf02", "spine01" } do
    sim.phy { node = node, agent = "refuses" }
  end
  local result = run [[
    local found = fabric.discover()
    local options = { sets = { "phy_errors", "phy_uptime" }, phy_optional = true }
    local sweep = pma.sweep(found:ports { linked = true }, options)
    print(sweep:get((found:find("leaf02/1"))):state("raw_ber"), sweep:get((found:find("gpu003"))):state("raw_ber"))]]
  test.equal({ result.output, result.status, #result.unchecked }, { "failed\tok\n", 3, 1 })
  test.equal({ result.unchecked[1].kind, #result.unchecked[1].places }, { "no-phy", 8 })
  test.contains(result.unchecked[1].message, "leaf01, spine01, leaf02 gave no PHY data")
  test.contains(result.unchecked[1].message, "--no-phy")
  test.equal(phy_of_doctor(), "failed")
end)

test.case("a missing key is unchecked in every sweep, also while the fabric is left alone", function()
  sim.fat_tree { leaves = 4, spines = 2, hosts = 4 }
  sim.phy { key = "0x1234" }
  local result = run [[
    local ports = fabric.discover():ports { linked = true }
    for _ in clock.every("6m", 3) do
      local before = fabric.stats().sent
      local sweep = phy.sweep(ports, { phy_optional = true })
      print(fabric.stats().sent > before, sweep:get(ports[#ports]):state("raw_ber"))
    end]]
  test.equal(result.output, "true\tfailed\nfalse\tfailed\ntrue\tfailed\n")
  test.equal(#result.unchecked, 3)
  for _, record in ipairs(result.unchecked) do
    test.equal(#record.places, 48)
    test.contains(record.message, "and 14 more gave no PHY data")
    test.contains(record.message, "--vs-keys")
  end
end)

test.case("old firmware stays absent, also beside silent nodes", function()
  sim.fat_tree { leaves = 4, spines = 2, hosts = 4 }
  sim.phy { agent = "old" }
  local code = "phy.sweep(fabric.discover():ports { linked = true })"
  test.equal(run(code).status, 0)
  test.equal(phy_of_doctor(), "absent")
  sim.phy { node = "gpu001", agent = "answers" }
  test.equal(phy_of_doctor(), "absent")
  sim.phy { node = "gpu002", agent = "silent" }
  test.equal(#run(code).unchecked[1].places, 1)
end)

test.case("after phy = false every sweep has the sets as absent, and asks for none", function()
  sim.fat_tree {}
  sim.phy { agent = "silent" }
  local result = run [[
    fabric.configure { phy = false }
    fabric.configure { phy = true }
    local options = { sets = { "errors", "phy_errors" } }
    local first = pma.sweep("all", options)
    clock.sleep(1)
    local port = fabric.locate("gpu002")
    local followed = pma.sweep("all", { sets = options.sets, follow = true })
    for _, sweep in ipairs { first, first:again(options):since(first), followed } do
      assert(sweep:get(port):state("phy_received_bits") == "absent")
      assert(sweep:get(port).SymbolErrorCounter == 0)
    end
    print(phy.read(port):state("module_serial"), phy.sweep({ port }):having("phy_errors"), fabric.stats().timeouts)]]
  test.equal({ result.output, result.status }, { "absent\t0\t0\n", 0 })
  test.equal(run("phy.read('gpu002')").status, 3)
end)
