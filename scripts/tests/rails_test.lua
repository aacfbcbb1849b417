-- Rails, as `links --symmetry` tells them with no plan.

-- Eight hosts on four rails. For the last, `odd` gives each adapter's name and its leaf.
local function pod(odd)
  sim.node { name = "spine", type = "switch" }
  for rail = 1, 4 do
    sim.node { name = "rail" .. rail, type = "switch" }
    sim.cable { from = "rail" .. rail .. "/33", to = "spine" }
  end
  local usual = { { "mlx5_0", 1 }, { "mlx5_1", 2 }, { "mlx5_2", 3 }, { "mlx5_3", 4 } }
  for host = 1, 8 do
    for _, adapter in ipairs(host == 8 and odd or usual) do
      local name = ("node%02d %s"):format(host, adapter[1])
      sim.node { name = name }
      sim.cable { from = "rail" .. adapter[2], to = name }
    end
  end
end

local function messages()
  local list = {}
  for i, finding in ipairs(test.run("links", { "--symmetry" }).findings) do
    list[i] = finding.kind .. ": " .. finding.message
  end
  return list
end

test.case("a host with one more storage card has other names, and no fault", function()
  pod { { "mlx5_0", 1 }, { "mlx5_2", 2 }, { "mlx5_3", 3 }, { "mlx5_4", 4 } }
  test.equal(messages(), {})
end)

test.case("an adapter that has fallen off its bus is missed on its leaf, whatever the others are called", function()
  pod { { "mlx5_0", 1 }, { "mlx5_1", 3 }, { "mlx5_2", 4 } }
  test.equal(messages(),
    { "missing-rail: node08 has no adapter on rail2: it has 3 adapters, and 7 hosts like it have 4" })
end)

test.case("two cables on one rail are wrong, also under other names", function()
  pod { { "ibp1s0", 1 }, { "ibp2s0", 2 }, { "ibp3s0", 2 }, { "ibp4s0", 4 } }
  local found = messages()
  test.equal(#found, 1)
  test.contains(found[1], "is on rail2, so node08 has 2 cables on that rail, and hosts like it have 1")
end)

test.case("of two cables on one rail, the stranger is named", function()
  pod { { "mlx5_0", 2 }, { "mlx5_1", 2 }, { "mlx5_2", 3 }, { "mlx5_3", 4 } }
  test.contains(messages()[1], "wrong-rail: node08 mlx5_0 is on rail2")
end)

test.case("where each host is on one leaf, only a name that holds its bus says which adapter has gone", function()
  sim.node { name = "leaf", type = "switch" }
  for family, devices in pairs { a = { "ibp11s0", "ibp21s0" }, b = { "mlx5_0", "mlx5_1" } } do
    for host = 1, 3 do
      for i = 1, host == 3 and 1 or 2 do
        local name = ("%s%d %s"):format(family, host, devices[i])
        sim.node { name = name }
        sim.cable { from = "leaf", to = name }
      end
    end
  end
  local found = messages()
  table.sort(found)
  test.equal(found, {
    "missing-rail: a3 lacks ibp21s0: it has 1 adapter, and 2 hosts like it have 2",
    "missing-rail: b3 has 1 adapter, and 2 hosts like it have 2",
  })
end)

-- Four hosts on two rails, as a dump. The last one's names and buses are given by rail.
local function dump(devices, buses)
  local nodes, ports, links, places = {}, {}, {}, {}
  local function add_port(guid, number)
    table.insert(ports, ("%d,%d,%d,%d,4,5,2,2,2,1024,1024,1024"):format(guid, number, guid, number > 1 and 0 or guid))
  end
  for rail = 1, 2 do
    table.insert(nodes, ("%d,rail%d,2,8"):format(rail, rail))
    add_port(rail, 0)
    add_port(rail, 8)
    for host = 1, 4 do
      local guid = 100 * host + 10 * rail
      table.insert(nodes, ("%d,node0%d mlx5_%d,1,1"):format(guid, host, host == 4 and devices[rail] or rail - 1))
      add_port(guid, 1)
      add_port(rail, host + 1)
      table.insert(links, ("%d,%d,%d,1"):format(rail, host + 1, guid))
      table.insert(places, ("%d,1,%d,0,0"):format(guid, host == 4 and buses[rail] or 26 * rail))
    end
  end
  table.insert(links, "1,8,2,8")
  local function section(name, headings, rows)
    return ("START_%s\n%s\n%s\nEND_%s\n"):format(name, headings, table.concat(rows, "\n"), name)
  end
  return test.file("ibdiagnet2.db_csv", section("NODES", "NodeGUID,NodeDesc,NodeType,NumPorts", nodes)
    .. section("PORTS", "NodeGuid,PortNum,PortGuid,LID,PortState,PortPhyState,LinkWidthActv,LinkWidthSup,LinkWidthEn,"
      .. "LinkSpeedActv,LinkSpeedSup,LinkSpeedEn", ports)
    .. section("LINKS", "NodeGuid1,PortNum1,NodeGuid2,PortNum2", links)
    .. section("PORT_HIERARCHY_INFO", "NodeGUID,PortNum,Bus,Device,Function", places))
end

test.case("in a dump the PCI address tells the rail, and the name does not", function()
  local rails = require "ibtally.checks.symmetry.rails"
  local function odd_ones(devices, buses)
    local leaves, odd = {}, {}
    for i, node in ipairs(fabric.load(dump(devices, buses)):nodes { type = "switch" }) do
      leaves[i] = { node = node, adapters = {} }
      for number = 2, 5 do
        table.insert(leaves[i].adapters, node:port(number).peer)
      end
    end
    rails.add_odd(odd, leaves)
    return odd
  end
  test.equal(odd_ones({ 1, 0 }, { 26, 52 }), {})
  test.equal(odd_ones({ 0, 1 }, { 52, 78 }), {})
  local odd = odd_ones({ 0, 1 }, { 52, 26 })
  test.equal({ #odd, odd[1].message }, { 2, "node04 mlx5_0 is on rail1, which is the rail of 1a:00.0" })
end)
