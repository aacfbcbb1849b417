-- Routes:faults, on tables with planted entries.
local function run(code)
  return test.run(test.file("code.lua", code))
end

local DESCRIBE = [[
local function hosts(ports)
  local names = {}
  for i, port in ipairs(ports) do names[i] = port.node.host end
  table.sort(names)
  return table.concat(names, ",")
end
local function describe(found, ports)
  for _, fault in ipairs(routes.of(found):faults(ports)) do
    print(fault.switch.label, fault.outcome, hosts(fault.senders), hosts(fault.receivers))
  end
end
]]

local function faults(hosts)
  local filter = hosts and ("{ hosts = %q }"):format(hosts) or ""
  local result = run(DESCRIBE .. "local found = fabric.discover() describe(found, found:ports(" .. filter .. "))")
  test.equal({ result.status, result.unchecked }, { 0, {} })
  return result.output
end

local function small_tree()
  sim.fat_tree { leaves = 3, spines = 1, hosts = 2 }
end

local function switch(name, ...)
  sim.node { name = name, type = "switch", ports = 12 }
  for _, other in ipairs { ... } do
    sim.cable { from = name, to = other }
  end
end

local function hosts_on(name, ...)
  for _, host in ipairs { ... } do
    sim.node { name = host .. " mlx5_0" }
    sim.cable { from = name, to = host .. " mlx5_0" }
  end
end

local function unroute(name, ...)
  for _, host in ipairs { ... } do
    sim.misroute { node = name, to = host }
  end
end

test.case("a healthy tree has none, also with a host that is off", function()
  sim.fat_tree { pods = 2, leaves = 2, spines = 2, hosts = 3 }
  sim.power_off { node = "gpu005" }
  test.equal(faults(), "")
end)

test.case("the routes that end at one switch are one fault", function()
  small_tree()
  unroute("spine01", "gpu001", "gpu002")
  test.equal(faults(), "spine01\tdead-end\tgpu003,gpu004,gpu005,gpu006\tgpu001,gpu002\n")
  test.equal(faults("gpu[003-006]"), "")
end)

test.case("a dead end is found with no route either way, and within one leaf", function()
  small_tree()
  unroute("leaf02", "gpu001", "gpu004")
  unroute("leaf01", "gpu003")
  test.equal(faults("gpu[001,003]"), "leaf02\tdead-end\tgpu003\tgpu001\nleaf01\tdead-end\tgpu001\tgpu003\n")
  test.equal(faults("gpu[003,004]"), "leaf02\tdead-end\tgpu003\tgpu004\n")
end)

test.case("a route to the wrong adapter is a dead end", function()
  small_tree()
  sim.misroute { node = "leaf02", to = "gpu003", exit = 2 }
  test.equal(faults("gpu[001,003]"), "leaf02\tdead-end\tgpu001\tgpu003\n")
end)

test.case("a loop is one fault, wherever it is entered", function()
  small_tree()
  sim.misroute { node = "leaf02", to = "gpu003", exit = 3 }
  test.equal(faults():match("^%w+\t(.*)"), "loop\tgpu001,gpu002,gpu004,gpu005,gpu006\tgpu003\n")
end)

for _, between in ipairs { { "m1" }, { "m1", "m2", "m3" } } do
  test.case("leaves that share no spine need no route, through a leaf with hosts: " .. #between, function()
    sim.node { name = "a1 mlx5_0" }
    switch("left")
    sim.cable { from = "left", to = "a1 mlx5_0" }
    switch("spine1", "left")
    switch("middle", "spine1")
    switch("spine2", "middle")
    switch("right", "spine2")
    hosts_on("middle", unpack(between))
    hosts_on("right", "b1")
    unroute("left", "b1")
    unroute("right", "a1")
    test.equal(faults(), "")
  end)
end

test.case("leaves that share no spine need no route through a leaf with no hosts", function()
  sim.fat_tree { leaves = 3, spines = 2, hosts = 1 }
  sim.unplug { port = "leaf01/3" }
  sim.unplug { port = "leaf02/2" }
  sim.power_off { node = "gpu003" }
  unroute("leaf01", "gpu002")
  unroute("leaf02", "gpu001")
  test.equal(faults(), "")
end)

test.case("management hosts on two spines need no route to each other, but to the leaves", function()
  sim.fat_tree { leaves = 3, spines = 2, hosts = 2, spare = 1 }
  hosts_on("spine01", "ufm1")
  hosts_on("spine02", "ufm2")
  unroute("spine01", "ufm2")
  unroute("spine02", "ufm1")
  test.equal(faults(), "")
  unroute("leaf03", "ufm1")
  test.equal(faults(), "leaf03\tdead-end\tgpu005,gpu006\tufm1\n")
end)

test.case("it sends nothing after links", function()
  sim.fat_tree { leaves = 8, spines = 4, hosts = 16 }
  unroute("leaf02", "gpu100")
  test.equal(run([[
    local found = fabric.discover()
    local ways, ports = routes.of(found), found:ports { hosts = "gpu[001-020,100]" }
    ways:links(ports)
    local before = fabric.stats().sent
    print(#ways:faults(ports), fabric.stats().sent - before)]]).output, "1\t0\n")
end)

test.case("a saved topology has live tables once it has passed a recheck", function()
  small_tree()
  local cache, text = test.file("fabric.cache"), test.file("fabric.txt", test.run("topology").output)
  run(("fabric.discover():save_cache(%q)"):format(cache))
  unroute("leaf02", "gpu001")
  for _, file in ipairs { cache, text } do
    local result = run(DESCRIBE .. ([[
      local found = fabric.load(%q)
      local ports = found:ports { hosts = "gpu[001,003]" }
      print(routes.of(found).has_tables, #routes.of(found):faults(ports), found:recheck(ports))
      describe(found, ports)]]):format(file))
    test.equal({ result.output, result.status }, { "false\t0\ttrue\nleaf02\tdead-end\tgpu003\tgpu001\n", 0 })
  end
end)

test.case("a cable that is newer than the saved topology is unchecked, and no dead end", function()
  small_tree()
  local cache = test.file("fabric.cache")
  sim.unplug { port = "leaf03/3", lasting = 10 }
  run(("fabric.discover():save_cache(%q)"):format(cache))
  clock.sleep(20)
  sim.misroute { node = "spine01", to = "gpu003", exit = 3 }
  local result = run(DESCRIBE .. ([[
    local found = fabric.load(%q)
    local ports = found:ports { hosts = "gpu[001,003]" }
    assert(found:recheck(ports))
    describe(found, ports)]]):format(cache))
  test.equal({ result.output, result.status }, { "", 3 })
end)
