-- The subnet managers and their settings, live, in a watch, in a snapshot and in a dump.
local function kinds(result)
  local list = {}
  for i, finding in ipairs(result.findings) do
    list[i] = finding.severity .. " " .. finding.kind
  end
  return list
end

local function events(count)
  local list = {}
  for _, record in ipairs(test.run("watch", { "--count", tostring(count), "--quiet", "1m" }).records) do
    list[#list + 1] = record.type == "event" and record.event .. " " .. record.kind or nil
  end
  return list
end

local function pair()
  sim.fat_tree {}
  sim.start_manager { port = "gpu005" }
end

local function health_with(settings)
  return test.run("health", { "--threshold-file", test.file("health.conf", settings) })
end

local function plant(port, values, timing)
  timing = timing or {}
  sim.set_attribute { port = port, attribute = "PortInfo", values = values, at = timing.at, lasting = timing.lasting }
end

test.case("an old fabric with a standby passes, and every view names the two", function()
  pair()
  sim.traffic { age = "300d" }
  test.equal(test.run("health").status, 0)
  test.equal(events(3), {})
  test.contains(test.run("doctor").records, { check = "managers", result = "ok" })
  test.contains(test.run("inventory").records, { type = "manager", node = "gpu005 mlx5_0", state = "standby" })
  test.contains(test.run("metrics").records, { name = "infiniband_subnet_standbys", value = 1 })
  local page = test.file("page.html")
  test.run("report", { "-o", page })
  test.contains(assert(io.open(page)):read("*a"), "standing by: gpu005 mlx5_0")
end)

test.case("a dead manager is critical, also for a few hosts, and is a series", function()
  sim.fat_tree {}
  sim.stop_manager {}
  test.equal(kinds(test.run("health")), { "critical no-master" })
  test.equal(kinds(test.run("health", { "--hosts", "gpu006" })), { "critical no-master" })
  test.contains(test.run("health").output, "\n    > ") -- it has no GUID, and still its advice
  test.equal(events(10), { "opened no-master" })
  test.contains(test.run("metrics").records, { name = "infiniband_subnet_masters", value = 0 })
  test.contains(test.run("doctor").records, { check = "managers", result = "failed" })
end)

test.case("a hung master is critical, and a hung standby major", function()
  pair()
  sim.stop_manager { hangs = true, lasting = 40 }
  test.equal(kinds(test.run("health")), { "critical hung-manager" })
  clock.sleep(100)
  sim.stop_manager { port = "gpu005", hangs = true }
  test.equal(kinds(test.run("health")), { "major hung-manager" })
end)

test.case("a manager that is slow once is not hung", function()
  pair()
  sim.stop_manager { hangs = true, lasting = 2 }
  test.equal(test.run("health").status, 0)
  sim.stop_manager { hangs = true, at = 4, lasting = 20 }
  local result = test.run("health")
  test.equal(kinds(result), {})
  test.contains(result.unchecked, { kind = "manager-unsure" })
end)

test.case("an absurd state is neither a master nor the lack of one", function()
  sim.fat_tree {}
  sim.set_attribute { port = "gpu001", attribute = "SMInfo", values = { SMState = 9 } }
  local result = test.run("health")
  test.equal({ result.status, kinds(result) }, { 3, {} })
end)

test.case("a master that may lie in an unseen part of the fabric is not called missing", function()
  sim.fat_tree {}
  sim.start_manager { port = "gpu005", priority = 9 }
  sim.silence { node = "leaf02", agent = "all" }
  plant("gpu001", { SMLid = 0 })
  local result = test.run("health")
  test.contains(result.unchecked, { kind = "manager-unsure" })
  test.equal(table.concat(kinds(result), " "):find("no-master", 1, true), nil)
end)

test.case("a watch tells of a takeover once, across the time with no master", function()
  pair()
  sim.stop_manager { at = 45 }
  local told = events(14)
  table.sort(told)
  test.equal(told, { "cleared manager-takeover", "cleared no-master", "opened manager-takeover", "opened no-master" })
end)

test.case("a watch of a large fabric finds a second master that starts later", function()
  sim.fat_tree { leaves = 10, hosts = 8 }
  sim.start_manager { port = "gpu070", rival = true, at = 40 }
  test.equal(events(10), { "opened two-masters" })
end)

test.case("a setting that changes everywhere is no fault, although ports are read again in turns", function()
  sim.fat_tree { leaves = 10, hosts = 8 }
  for _, node in ipairs(fabric.discover():nodes { type = "switch" }) do
    sim.set_attribute { port = node.name, attribute = "SwitchInfo", values = { LifeTime = 19 }, at = 40 }
  end
  test.equal(events(8), {})
end)

test.case("health.conf names the managers", function()
  pair()
  test.equal(health_with("expected_manager = gpu001\nexpected_manager = gpu005 mlx5_0").status, 0)
  local result = health_with("expected_manager = gpu001\nexpected_manager = gpu006")
  test.equal(kinds(result), { "major unexpected-manager", "major missing-manager" })
end)

test.case("each setting that differs is one finding", function()
  sim.fat_tree {}
  plant("gpu002", { NeighborMTU = 4 })
  plant("gpu003", { OperVLs = 1 })
  plant("gpu004", { GidPrefix = "0xfe80000000000001", SMLid = 99 })
  plant("gpu005", { GidPrefix = "0xfe80000000000001", SMLid = 99 })
  sim.set_attribute { port = "leaf02", attribute = "SwitchInfo", values = { LifeTime = 20 } }
  local result = test.run("health")
  test.equal(kinds(result), {
    "major other-manager", "major mtu-mismatch", "major vl-mismatch", "major odd-prefix", "minor odd-lifetime",
  })
  test.contains(result.findings[2].evidence, "2048")
end)

test.case("a code that means nothing is not compared, and a mended setting clears", function()
  sim.fat_tree {}
  plant("gpu002", { NeighborMTU = 15, OperVLs = 0 })
  plant("gpu003", { NeighborMTU = 4 }, { lasting = 70 })
  test.equal(events(10), { "opened mtu-mismatch", "cleared mtu-mismatch" })
end)

test.case("a takeover shows against a snapshot", function()
  pair()
  local before = test.file("before")
  test.run("snapshot", { before })
  sim.stop_manager {}
  clock.sleep(3600)
  test.equal(kinds(test.run("health", { "--since", before })), { "minor manager-takeover" })
end)
