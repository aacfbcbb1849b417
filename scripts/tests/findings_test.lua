-- Every script that judges gives the same finding, and obeys the same settings.

local function plant_slow_link()
  sim.fat_tree {}
  sim.degrade { port = "gpu001", rate = "2xHDR" }
end

local SCRIPTS = { health = {}, links = {}, cables = {}, hostcheck = { "--links-only", "--rate", "200" } }

local function run(script, ...)
  local args = { ... }
  for _, word in ipairs(SCRIPTS[script]) do
    table.insert(args, word)
  end
  return test.run(script, args)
end

test.case("one slow link has one kind, severity and advice, and in the fabric's scripts one key", function()
  plant_slow_link()
  local of_health = run("health").findings[1]
  for script in pairs(SCRIPTS) do
    local findings = run(script).findings
    local found = findings[1]
    test.equal({ #findings, found.kind, found.severity }, { 1, "slow-link", "major" }, script)
    test.equal({ found.advice, type(found.evidence) }, { of_health.advice, "string" }, script)
    test.equal(found.key, script == "hostcheck" and "slow-link " .. found.host .. " mlx5_0/1" or of_health.key, script)
  end
end)

test.case("--fail-on and the rules hold for all", function()
  plant_slow_link()
  local off = test.file("off.conf", "slow-link.enabled = false")
  local grave = test.file("grave.conf", "slow-link.severity = critical")
  for script in pairs(SCRIPTS) do
    test.equal(run(script, "--fail-on", "critical").status, 0, script)
    test.equal(run(script, "--threshold-file", off).findings, {}, script)
    test.equal(run(script, "--threshold-file", grave, "--fail-on", "critical").status, 1, script)
  end
end)

test.case("diff has the same finding, and obeys the same rules", function()
  sim.fat_tree {}
  local before = test.file("before.snap")
  test.run("snapshot", { before })
  sim.degrade { port = "gpu001", rate = "2xHDR" }
  local found = test.contains(test.run("diff", { before }).findings, { kind = "slow-link" })
  local of_health = test.contains(run("health").findings, { kind = "slow-link" })
  test.equal({ found.key, found.severity, found.advice }, { of_health.key, of_health.severity, of_health.advice })
  local off = test.file("off.conf", "slow-link.enabled = false\ncounter-rose.enabled = false")
  test.equal(test.run("diff", { before, "--threshold-file", off }).findings, {})
end)

test.case("a host's acknowledgement covers its hostcheck, and a device's name alone covers nothing", function()
  plant_slow_link()
  local function acknowledge(address)
    test.file("acks", ('{"address": "%s", "until": "2099-01-01T00:00:00Z"}\n'):format(address))
    return run("hostcheck").status
  end
  local host = rdma.host().name
  test.equal({ acknowledge("mlx5_0"), acknowledge("another mlx5_0"), acknowledge(host .. " mlx5_0") }, { 1, 1, 0 })
  test.file("acks", "")
  test.equal(test.run("ack", { host, "--for", "1d" }).status, 0)
  test.equal(run("hostcheck").status, 0)
end)

test.case("a site adds a check of its hosts in one file", function()
  sim.fat_tree {}
  sim.host_rise { counters = { out_of_buffer = 50 } }
  local options = { scripts = "../../docs/examples" }
  test.equal(test.run("hostcheck", {}, options).status, 0)
  clock.sleep(10)
  local result = test.run("hostcheck", {}, options)
  test.contains(result.findings, { kind = "out-of-buffers", severity = "minor", device = "mlx5_0", value = 500 })
  test.equal(test.run("hostcheck", { "--links-only" }, options).status, 0)
end)

test.case("a name that looks like a hostlist stops nothing", function()
  sim.fat_tree { leaves = 2, spines = 2, hosts = 4, spare = 30 }
  for i = 1, 20 do
    local name = (i == 1 and "[unknown]" or string.char(96 + i):rep(9)) .. " HCA-1"
    sim.node { name = name }
    sim.cable { from = "leaf02/" .. 6 + i, to = name }
  end
  sim.traffic {}
  sim.bad_cable { port = "leaf02/5" }
  test.contains(test.run("health").findings, { kind = "bad-cable" })
  test.contains(test.run("watch", { "--count", "3" }).records, { event = "opened", kind = "bad-cable" })
  test.equal(#test.run("events", { "--hosts", "gpu005" }).findings, 1)
end)
