-- Routes, scopes, impact, siblings and cabling plans.
local function kinds(result)
  local list = {}
  for i, finding in ipairs(result.findings) do list[i] = finding.kind end
  return list
end

local function hops(result, direction)
  local list = {}
  for _, record in ipairs(result.records) do
    if record.type == "hop" and record.direction == (direction or "out") then
      table.insert(list, record.node .. "/" .. record.port)
    end
  end
  return list
end

local function lua(code)
  return test.run(test.file("code.lua", code))
end

-- Two units of 4 hosts with 2 rails. Each rail of a unit is a leaf with 4 uplinks, from port 33 on.
local function pod()
  for spine = 1, 2 do
    sim.node { name = "spine0" .. spine, type = "switch", ports = 64 }
  end
  for unit = 1, 2 do
    for rail = 0, 1 do
      local leaf = ("su%d-leaf%d"):format(unit, rail)
      sim.node { name = leaf, type = "switch", ports = 64 }
      for host = 1, 4 do
        local adapter = ("dgx%03d mlx5_%d"):format((unit - 1) * 4 + host, rail)
        sim.node { name = adapter }
        sim.cable { from = leaf .. "/" .. host, to = adapter, rate = "4xNDR" }
      end
      for uplink = 0, 3 do
        sim.cable { from = leaf .. "/" .. 33 + uplink, to = "spine0" .. math.floor(uplink / 2) + 1, rate = "4xNDR" }
      end
    end
  end
end

-- Routes

test.case("the route is where the traffic goes, also after a link fails", function()
  sim.fat_tree {}
  sim.flow { from = "gpu002", to = "gpu007", bytes_per_second = 1e9 }
  local function follow()
    local result = test.run("route", { "gpu002", "gpu007", "--both", "--window", "2s" })
    for _, record in ipairs(result.records) do
      if record.type == "hop" then
        local is_busy = tonumber(record.sender.PortXmitData) > 4e8
        test.equal(is_busy, record.direction == "out")
      end
    end
    test.equal({ result.status, #hops(result), #hops(result, "back") }, { 0, 4, 4 })
    return hops(result)[2]
  end
  local uplink = follow()
  sim.unplug { port = uplink }
  assert(follow() ~= uplink)
end)

test.case("a dead end and a loop are findings", function()
  sim.fat_tree {}
  local way = hops(test.run("route", { "gpu002", "gpu007" }))
  local spine = way[3]:match("^%w+")
  sim.misroute { node = spine, to = "gpu007", lasting = 1 }
  test.contains(test.run("route", { "gpu002", "gpu007" }).findings, { kind = "dead-end", node = spine })
  clock.sleep(2)
  sim.misroute { node = spine, to = "gpu007", exit = 1, lasting = 1 }
  test.equal(kinds(test.run("route", { "gpu002", "gpu007" })), { "loop" })
  clock.sleep(2)
  sim.stop_manager {}
  sim.unplug { port = way[2] }
  test.contains(test.run("route", { "gpu002", "gpu007" }).findings[1].message, "a port that is down")
end)

test.case("given LIDs it finds the same route with few MADs", function()
  sim.fat_tree { pods = 4, leaves = 4, spines = 4, hosts = 8 }
  local lids = lua([[print(fabric.locate("gpu040").lid, fabric.locate("gpu120").lid)]])
  local from, to = lids.output:match("(%d+)%s+(%d+)")
  local by_name = test.run("route", { "gpu040", "gpu120", "--both" })
  local by_lid = test.run("route", { from, to, "--both" })
  test.equal({ hops(by_lid), hops(by_lid, "back") }, { hops(by_name), hops(by_name, "back") })
  local code = "local before = fabric.stats().sent; routes.trace(%s, %s); print(fabric.stats().sent - before)"
  local mads = tonumber(lua(code:format(from, to)).output)
  assert(mads <= 100, mads)
  test.equal(test.run("route", { from, "nobody" }).status, 2)
end)

test.case("tables that are silent or keep changing make the route unchecked", function()
  sim.fat_tree {}
  local function ask(delay)
    return lua(([[
      local found = fabric.discover()
      clock.sleep(%s)
      print((routes.of(found):between(found:find("gpu002"), (found:find("gpu007")))))]]):format(delay))
  end
  sim.silence { node = "leaf02", agent = "smp", at = 1, lasting = 20 }
  local result = ask(2)
  test.equal({ result.status, result.output, result.unchecked[1].kind }, { 3, "nil\n", "no-routes" })

  clock.sleep(60)
  sim.mads { latency = "10ms", at = 1 }
  for step = 0, 200 do
    sim.misroute { node = "leaf01", to = "gpu008", exit = step, at = 1.9 + step / 100, lasting = 0.0099 }
  end
  test.contains(ask(2).errors, "kept changing")
end)

test.case("a snapshot keeps the tables if asked, and otherwise gives a shortest path", function()
  sim.fat_tree {}
  sim.misroute { node = "leaf01", to = "gpu007" }
  local with, without = test.file("with.snap"), test.file("without.snap")
  test.run("snapshot", { "--routes", with })
  test.run("snapshot", { without })
  local code = [[
    local found = history.load(%q).fabric
    local way = routes.of(found):between(found:find("gpu002"), (found:find("gpu007")))
    print(way.by_table, way.outcome, #way.hops)]]
  test.equal(lua(code:format(with)).output, "true\tdead-end\t1\n")
  test.equal(lua(code:format(without)).output, "false\tarrives\t4\n")
end)

test.case("links and crossings agree with the routes of every pair, detours included", function()
  sim.fat_tree { pods = 2, leaves = 2, spines = 2, hosts = 2 }
  sim.unplug { port = "leaf01/3" }
  sim.misroute { node = "spine02", to = "gpu003", exit = 3 }
  test.equal(lua([[
    local found = fabric.discover()
    local ways = routes.of(found)
    local function each_pair(ports, visit)
      for _, from in ipairs(ports) do
        for _, to in ipairs(ports) do
          for _, hop in ipairs(ways:between(from, to).hops) do visit(from, to, hop) end
        end
      end
    end
    local hosts, used, count = found:ports { hosts = "gpu[001-004]", type = "ca" }, {}, 0
    each_pair(hosts, function(_, _, hop)
      if hop.node.type == "switch" and hop.peer.node.type == "switch" and not used[hop.link] then
        used[hop.link], count = true, count + 1
      end
    end)
    local detours = 0
    for _, crossed in ipairs(ways:links(hosts)) do
      assert(crossed.by_table == (used[crossed.link] == true))
      count = count - (crossed.by_table and 1 or 0)
      detours = detours + (crossed.shortest and 0 or 1)
    end
    assert(count == 0 and detours > 0)

    local function has(list, port)
      for _, one in ipairs(list) do if one == port then return true end end
    end
    each_pair(found:ports { type = "ca" }, function(from, to, hop)
      local traffic = ways:crossing(hop)
      assert(has(traffic.table_senders, from) and has(traffic.table_receivers, to))
    end)]]).errors, "")
end)

-- Scopes and impact

test.case("--paths finds what a job's traffic can cross, and nothing else", function()
  pod()
  sim.flap { port = "su1-leaf1/34" }
  sim.flap { port = "su2-leaf0/35" }
  local narrow = test.run("health", { "--hosts", "dgx[001-004]", "--no-paths" })
  test.equal(narrow.status, 0)
  test.contains(narrow.output, "Links between switches were not read: --paths")
  local result = test.run("health", { "--hosts", "dgx[001-004]" })
  test.equal({ kinds(result), result.unchecked }, { { "link-flap" }, {} })
  test.contains(result.findings, { hosts = "dgx[001-004]", uplinks = 4, uplinks_left = 3 })
  test.contains(result.findings[1].advice, "`ibportstate -G 0x")
  test.equal(result.sets, 0)
  test.equal(test.run("health", { "--hosts", "dgx001", "--paths" }).status, 0)
  test.equal(test.run("health", { "--paths" }).status, 2)
end)

test.case("a link that is down at the first reading still counts, if it is on the paths", function()
  pod()
  sim.unplug { port = "su1-leaf1/34", lasting = 2 }
  sim.unplug { port = "su2-leaf0/35", lasting = 2 }
  sim.flap { port = "su1-leaf1/34", at = 2.5, every = "1s" }
  sim.flap { port = "su2-leaf0/35", at = 2.5, every = "1s" }
  local result = test.run("health", { "--hosts", "dgx[001-004]", "--paths" })
  test.equal({ kinds(result), result.findings[1].hosts }, { { "link-flap" }, "dgx[001-004]" })
end)

test.case("every script with a scope takes --paths and --switch", function()
  test.command("true")
  pod()
  sim.degrade { port = "su1-leaf1/34", rate = "2xNDR" }
  local commands = {
    links = {}, cables = {}, report = { "-o", test.file("r.html") }, job = { "--strict", "--", "true" },
  }
  for script, more in pairs(commands) do
    test.equal(kinds(test.run(script, { "--hosts", "dgx[001-002]", "--no-paths", unpack(more) })), {}, script)
    test.equal(kinds(test.run(script, { "--hosts", "dgx[001-002]", "--paths", unpack(more) })), { "slow-link" }, script)
  end
  test.contains(test.run("perfreport", { "--hosts", "dgx[001-002]", "--paths", "-n", "99" }).output, "spine01")
  test.contains(test.run("top", { "--hosts", "dgx[001-002]", "--paths", "--count", "1", "-n", "99" }).output, "spine01")
  test.equal(kinds(test.run("health", { "--switch", "su1-leaf[0-1]" })), { "slow-link" })
  test.equal(kinds(test.run("health", { "--switch", "spine02" })), {})
  test.equal(test.run("health", { "--switch", "spine09" }).status, 2)
  test.equal(test.run("health", { "--switch", "su2-leaf0", "--hosts", "dgx001" }).status, 2)

  test.run("job", { "--hosts", "dgx[001-002]", "--paths", "start", "7" })
  test.equal(kinds(test.run("job", { "stop", "7" })), { "slow-link" })
end)

test.case("it warns when disabling a link would cut hosts off", function()
  sim.fat_tree { leaves = 3, spines = 1 }
  sim.bad_cable { port = "leaf02/5" }
  local finding = test.run("health").findings[1]
  test.equal({ finding.cuts_off, finding.uplinks_left }, { "gpu[005-008]", 0 })
  test.contains(finding.advice, "would cut off gpu[005-008]")
end)

test.case("congestion names its senders", function()
  sim.fat_tree { leaves = 4 }
  for _, host in ipairs { "gpu002", "gpu006", "gpu011" } do
    sim.flow { from = host, to = "gpu016", bytes_per_second = 2e10 }
  end
  test.contains(test.run("health").findings, { kind = "congestion", senders = "gpu[002,006,011]" })
end)

test.case("a bad cable does not explain damage that its packets cannot reach", function()
  sim.fat_tree { leaves = 3 }
  sim.bad_cable { port = "leaf01/5" }
  sim.rise { port = "spine02/1", counters = { PortRcvRemotePhysicalErrors = 10 } }
  test.equal(kinds(test.run("health")), { "bad-cable", "upstream-damage" })
end)

-- Siblings

test.case("the odd ones out are findings of links --symmetry, and a note of health", function()
  pod()
  test.equal(test.run("links", { "--symmetry" }).status, 0)
  sim.unplug { port = "su1-leaf1/33" }
  sim.unplug { port = "dgx003 mlx5_1" }
  sim.swap_cables { port = "su2-leaf0/2", with = "su2-leaf1/2" }
  local result = test.run("links", { "--symmetry" })
  test.equal(kinds(result), { "fewer-uplinks", "missing-rail", "wrong-rail", "wrong-rail" })
  test.contains(result.findings[2].message, "dgx003 has no adapter on su1-leaf1")
  result = test.run("health")
  test.equal(kinds(result), { "port-down", "port-down", "port-down" })
  test.contains(result.output, "su1-leaf1 has 3 uplinks")
  result = test.run("health", { "--threshold-file", test.file("c", "use_topology = true") })
  test.contains(result.unchecked, { kind = "no-topology" })
end)

-- Plans

local PLAN = {
  "Rack,Source Device,Source Port,Dest Device,Dest Port,Cable",
  "A1,dgx001,mlx5_0,su1-leaf0,1/1,C1",
  "A1,dgx002,mlx5_0,su1-leaf0,2/1,C2",
  "A1,dgx003,mlx5_0,su1-leaf0,1/1/2,C3",
  "A2,dgx004,mlx5_1,su1-leaf1,4,C4",
  "N1,su1-leaf0,17/1,spine01,1/1,U1",
}

local function check_plan(text, ...)
  return test.run("links", { "--expect", test.file("plan.csv", text), "--partial", ... })
end

local function with_row(row)
  return table.concat(PLAN, "\n") .. "\n" .. row
end

test.case("a plan gives one swap and one missing cable, with its other columns", function()
  pod()
  sim.unplug { port = "dgx004 mlx5_1" }
  local file = test.file("plan.csv", table.concat(PLAN, "\n"))
  for _, script in ipairs { "links", "health" } do
    local result = test.run(script, { "--expect", file, "--partial" })
    test.equal(#result.findings, 2)
    test.contains(result.findings, { kind = "swapped-cables", plan_cable = "C2", other_plan_cable = "C3", row = 3 })
    test.contains(result.findings,
      { kind = "missing-cable", plan_rack = "A2", expected = "su1-leaf1 4", actual = "nothing" })
  end
  test.equal(#test.run("links", { "--expect", file }).findings, 2 + 27)
  test.equal(kinds(test.run("links", { "--expect", file, "--partial", "--hosts", "dgx004" })), { "missing-cable" })
end)

test.case("a cable in the wrong port, and what the fabric lacks altogether", function()
  pod()
  local result = check_plan(PLAN[1] .. "\n" .. [[
,dgx005,mlx5_0,su2-leaf0,9,
,dgx099,mlx5_0,su9-leaf0,1,
,dgx098,mlx5_0,su9-leaf0,2,]])
  test.equal(kinds(result), { "missing-switch", "moved-cable" })
  test.contains(result.findings[2].actual, "su2-leaf0/1")
  test.equal(test.run("report", { "--expect", test.file("plan.csv"), "-o", test.file("r.html") }).status, 1)
end)

test.case("a plan as Excel saves it reads as a clean one", function()
  pod()
  local clean = kinds(check_plan(table.concat(PLAN, "\n")))
  local semicolons = table.concat(PLAN, "\r\n"):gsub(",", ";")
  for name, text in pairs {
    titled = "\239\187\191Pod 1, as built;;;;;\r\n;;;;;\r\n" .. semicolons .. "\r\n;;;;;\r\nTotal: 5;;;;;\r\n",
    hinted = "sep=;\r\n" .. semicolons,
    western = semicolons:gsub("A1", "S\252d"),
    tabs = table.concat(PLAN, "\n"):gsub(",", "\t"),
    upper = table.concat(PLAN, "\n"):upper(),
    reversed = table.concat(PLAN, "\n"):gsub("(dgx%d+,mlx5_%d),([^,]+,[^,]+)", "%2,%1"),
    vendors = table.concat(PLAN, "\n"):gsub("^[^\n]+", "Rack,Name,HCA/Port,Name,Port,Label"),
  } do
    test.equal(kinds(check_plan(text)), clean, name)
  end
  local german = semicolons:gsub("^[^\r]+", "Schrank;Von;Buchse;Nach;Buchse;Kabel")
  test.contains(check_plan(german).errors, "--columns")
  test.equal(kinds(check_plan(german, "--columns", "von,buchse,nach,buchse")), clean)
end)

test.case("a port's number may be saved with a decimal point", function()
  pod()
  local plain = check_plan(with_row("N1,su1-leaf0,34,spine01,2,U2"))
  assert(plain.status ~= 2, plain.errors)
  test.equal(check_plan(with_row("N1,su1-leaf0,34.0,spine01,2.00,U2")).status, plain.status)
end)

test.case("a mistake in a plan names its row", function()
  pod()
  for row, words in pairs {
    ["N1,su1-leaf0,17-Feb,spine01,1/2,U2"] = "into a date",
    ["N1,su1-leaf0,17.02.2026,spine01,1/2,U2"] = "into a date",
    ["N1,su1-leaf0,1/17/2002,spine01,1/2,U2"] = "into a date",
    ["N1,su1-leaf0,46070,spine01,1/2,U2"] = "into a date",
    ["N1,su1-leaf0,33,spine02,1/2,U2"] = "also in row 6",
    ["N1,su1-leaf0,40/1,spine01,1/2,U2"] = "its labels end at 1/32/2",
    ["N1,su1-leaf0,,spine01,1/2,U2"] = "Source Port is empty",
  } do
    local result = check_plan(with_row(row))
    test.equal(result.status, 2, row)
    test.contains(result.errors, "plan.csv:7: ")
    test.contains(result.errors, words)
  end
end)

test.case("cage labels are addresses", function()
  pod()
  test.equal(lua([[
    local guid = fabric.locate("su1-leaf0").guid
    for _, address in ipairs { "su1-leaf0/17/2", "su1-leaf0/1/17/2", guid .. "/17/2" } do
      io.write(fabric.locate(address).number, " ")
    end]]).output, "34 34 34 ")
end)
