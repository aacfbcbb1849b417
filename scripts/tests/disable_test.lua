-- The commands to disable links.
local function run(script, ...)
  local result = test.run(script, { ... })
  local commands, reasons = {}, {}
  for _, finding in ipairs(result.findings) do
    commands[#commands + 1] = finding.disable_command
    reasons[#reasons + 1] = finding.must_stay
    test.equal((finding.advice or ""):find("ibportstate") ~= nil, finding.disable_command ~= nil, finding.advice)
  end
  return commands, reasons, result
end

local function command_at(address)
  local port = assert(fabric.locate(address))
  return ("ibportstate -G %s %d disable"):format(port.guid, port.number)
end

local function bad(...)
  for i, port in ipairs { ... } do
    sim.bad_cable { port = port, ber = 1e-8 / i }
  end
end

local function tree(options)
  sim.fat_tree(options)
  sim.traffic { noise = 0 }
end

test.case("of a leaf's two bad uplinks, only the worse has a command", function()
  tree { leaves = 4, spines = 2, hosts = 4, rate = "4xNDR" }
  sim.bad_cable { port = "leaf01/5" }
  sim.bad_cable { port = "leaf01/6", ber = 1e-8 }
  local commands, reasons, result = run("health")
  test.equal({ commands, reasons }, { { command_at("leaf01/6") }, { "cuts-off" } })
  test.contains(result.findings[1].advice, "leaves leaf01 1 of 2 uplinks")
  test.contains(result.findings[2].advice, "after the other commands, that would cut off gpu[001-004]")
  test.contains(result.findings, { cuts_off = "gpu[001-004]", uplinks = 2, uplinks_left = 0 })
end)

test.case("a link stays if two leaves would share no spine", function()
  tree { leaves = 3, spines = 2, hosts = 2 }
  sim.unplug { port = "leaf02/3" }
  sim.bad_cable { port = "leaf01/4" }
  local commands, reasons, result = run("health")
  test.equal({ commands, reasons }, { {}, { "no-path" } })
  test.contains(result.findings[1].advice, "it: no path would lead up and then down between leaf01 and leaf02.")
end)

test.case("a link that is not Active is no path", function()
  tree { leaves = 3, spines = 2, hosts = 2 }
  sim.stuck_in_initialize { port = "leaf02/3" }
  sim.bad_cable { port = "leaf01/4" }
  test.equal(select(2, run("health")), { "no-path" })
end)

test.case("a management host does not make a leaf of a core, and keeps its routes", function()
  sim.fat_tree { pods = 2, leaves = 4, spines = 4, hosts = 4, spare = 1, rate = "4xNDR" }
  sim.bad_cable { port = "core01/1" }
  local commands, reasons, result = run("health")
  test.equal({ #commands, reasons, result.findings[1].hosts }, { 1, {}, "gpu[001-016]" })

  sim.node { name = "manager01 mlx5_0" }
  sim.cable { from = "core01", to = "manager01 mlx5_0" }
  commands, reasons, result = run("health")
  test.equal({ commands, reasons, result.findings[1].hosts }, { {}, { "no-path" }, "gpu[001-016]" })
  test.contains(result.findings[1].advice, "manager01 on core01")
  local core = fabric.discover():find("core01/1")
  test.equal({ core.node.tier, core.role, core.peer.role, core.node:port(3).role }, { 3, "down", "up", "host" })
end)

test.case("a spine that runs the subnet manager keeps its routes", function()
  tree { leaves = 3, spines = 4 }
  sim.start_manager { port = "spine01", priority = 15 }
  bad("leaf02/5", "leaf02/6")
  local commands, reasons = run("health")
  test.equal({ commands, reasons }, { { command_at("spine02/2") }, { "no-path" } })
end)

test.case("a part of a fabric has no tiers", function()
  sim.fat_tree {}
  local port = fabric.locate(fabric.locate("spine01").lid .. "/1", { linked = true })
  test.equal({ port.peer ~= nil, port.node.tier == nil, port.role == nil }, { true, true, true })
end)

test.case("a switch keeps the share of its uplinks that health.conf sets", function()
  tree { leaves = 3, spines = 4 }
  bad("leaf01/5", "leaf01/6", "leaf01/7")
  local commands, reasons, result = run("health")
  test.equal({ #commands, reasons }, { 2, { "few-uplinks" } })
  test.contains(result.findings[1].advice, "with the other commands leaves leaf01 2 of 4 uplinks")
  test.equal(#run("health", "--threshold-file", test.file("more.conf", "keep_uplinks = 0.75")), 1)
  test.equal(#run("health", "--threshold-file", test.file("none.conf", "keep_uplinks = 0")), 3)
  test.equal(test.run("health", { "--threshold-file", test.file("wrong.conf", "keep_uplinks = 50") }).status, 2)
end)

for name, lose in pairs {
  ["its own"] = function(number)
    sim.unplug { port = "leaf01/" .. 4 + number }
  end,
  ["those of dead spines"] = function(number)
    sim.power_off { node = "spine0" .. number }
  end,
} do
  test.case("the share is of all uplinks, with the ones that are down: " .. name, function()
    tree { leaves = 3, spines = 4 }
    lose(3)
    lose(4)
    bad("leaf01/5")
    local commands, reasons, result = run("health")
    test.equal({ commands, reasons }, { {}, { "few-uplinks" } })
    test.contains(test.contains(result.findings, { must_stay = "few-uplinks" }).advice, "only 1 of 4 uplinks")
  end)
end

test.case("two switches keep a share of the cables between them", function()
  for _, name in ipairs { "a", "b" } do
    sim.node { name = name, type = "switch", ports = 5 }
    sim.node { name = name .. "1 mlx5_0" }
    sim.cable { from = name .. "/5", to = name .. "1 mlx5_0" }
  end
  for _ = 1, 4 do
    sim.cable { from = "a", to = "b" }
  end
  bad("a/1", "a/2", "a/3", "a/4")
  local commands, reasons = run("health")
  test.equal({ #commands, reasons }, { 2, { "few-uplinks", "few-uplinks" } })
end)

test.case("a command is at an end that this host still has a route to", function()
  tree { leaves = 3, spines = 4 }
  bad("leaf01/5", "leaf02/5")
  local commands = run("health")
  table.sort(commands)
  test.equal(commands, { command_at("leaf01/5"), command_at("leaf02/5") })
end)

test.case("if it has a route to neither end, the advice names a host that has", function()
  tree { pods = 2, leaves = 3, spines = 4, hosts = 2 }
  sim.unplug { port = "leaf01/3" }
  bad("spine05/4")
  local commands, _, result = run("health")
  test.equal(commands, { command_at("spine05/4") })
  test.contains(test.contains(result.findings, { disable_from = "gpu007" }).advice, "Run it on gpu007")
end)

test.case("an acknowledged link comes last", function()
  tree { leaves = 3, spines = 2 }
  bad("leaf01/5", "leaf01/6")
  test.equal(test.run("ack", { "leaf01/5", "--for", "1d" }).status, 0)
  test.equal(run("health"), { command_at("leaf01/6") })
end)

test.case("a scope counts the links that are down outside it, and a saved topology cannot", function()
  tree { leaves = 3, spines = 2, hosts = 2 }
  local saved = test.file("topology")
  test.run("topology", { saved })
  sim.unplug { port = "leaf03/3" }
  bad("leaf01/4")
  test.equal(select(2, run("health", "--hosts", "gpu[001-004]")), { "no-path" })
  test.equal(select(2, run("health", "--switch", "leaf01", "--topology", saved)), { "partial-view" })
end)

local function commands_of_events(result)
  local commands = {}
  for _, record in ipairs(result.records) do
    commands[#commands + 1] = record.type == "event" and record.disable_command or nil
  end
  return commands
end

test.case("a watcher gives no command that is unsafe with one that it has sent", function()
  tree { leaves = 3, spines = 2 }
  sim.bad_cable { port = "leaf01/5", at = 40, lasting = 60 }
  sim.bad_cable { port = "leaf01/6", ber = 1e-7, at = 400 }
  test.equal(commands_of_events(test.run("watch", { "--count", "6" })), { command_at("leaf01/5") })
  local result = test.run("watch", { "--count", "20" })
  test.equal(commands_of_events(result), {})
  test.contains(result.records, { event = "opened", must_stay = "cuts-off" })
  test.equal(run("events"), { command_at("leaf01/5") })
  test.equal(run("health", "--since", "1h"), { command_at("leaf01/6") })
end)

test.case("a watcher takes a command back when another link goes down", function()
  tree { leaves = 3, spines = 2 }
  sim.bad_cable { port = "leaf01/5", at = 40, lasting = 60 }
  test.run("watch", { "--count", "10" })
  test.equal(run("events"), { command_at("leaf01/5") })
  sim.unplug { port = "leaf02/6" }
  test.run("watch", { "--count", "3" })
  local commands, reasons = run("events")
  test.equal({ commands, reasons }, { {}, { "no-path" } })
end)

test.case("a link that is only slowly bad gets no command that is unsafe either", function()
  sim.fat_tree { leaves = 3, spines = 2 }
  sim.traffic { age = "30d", noise = 0 }
  sim.degrade { port = "leaf01/5", rate = "1xEDR" }
  sim.rise { port = "leaf01/6", counters = { SymbolErrorCounter = 0.05, PortRcvErrors = 0.002 } }
  local result = test.run("watch", { "--count", "70", "--every", "1m" })
  test.equal(commands_of_events(result), { command_at("leaf01/5") })
  test.contains(test.contains(result.records, { event = "opened", must_stay = "cuts-off" }).message, "slowly")
end)
