-- GIDs, serial numbers and cages as addresses.
local function label_of(address)
  local port, why = fabric.discover():find(address)
  return port and port.label or why
end

test.case("a GID and an IPoIB link-local address name a port, as NCCL writes them", function()
  sim.fat_tree { rate = "4xNDR" }
  for _, address in ipairs {
    "fe80::bace:f603:a0:b02%ib0", "fe80::bace:f603:a0:b02%ibp24s0<33397>", "fe80::b8ce:f603:a0:b02",
    "fe80:0000:0000:0000:b8ce:f603:00a0:0b02", "fec0:0:0:1:b8ce:f603:a0:b02",
  } do
    test.equal({ label_of(address), fabric.locate(address).label }, { "gpu008 mlx5_0/1", "gpu008 mlx5_0/1" }, address)
    test.contains(test.run("route", { "gpu001", address }).output, "to gpu008 mlx5_0")
  end
  test.contains(label_of("fe80::b8ce:f603:a0:b01"), "not found") -- that is the node's GUID
  test.contains(test.run("inspect", { "::ffff:10.1.2.3" }).errors, "is an IPv4 address")
  test.contains(test.run("inspect", { "fe80::b8ce:f603:a0:b02:" }).errors, "is not a GID")
end)

test.case("a GID may be of a GUID that has the local bit", function()
  sim.fat_tree { spare = 1 }
  sim.node { name = "guest mlx5_0", guid = "0x0211223344556600" }
  sim.cable { from = "leaf01", to = "guest mlx5_0" }
  test.equal(fabric.locate("fe80::211:2233:4455:6601").label, "guest mlx5_0/1")
end)

for _, address in ipairs { "MT2231FT01234", "serial:mt2231ft01234", "fe80::bace:f603:a0:b02%ib0<33397>" } do
  test.case("the scripts take " .. address, function()
    sim.fat_tree {}
    sim.module { port = "gpu008", serial = "MT2231FT01234" }
    test.equal(phy.read(address).module_serial, "MT2231FT01234")
    test.contains(test.run("inspect", { address }).output, "gpu008 mlx5_0/1")
    test.contains(test.run("route", { address, "gpu001" }).output, "From gpu008 mlx5_0")
    test.contains(test.run("route", { "gpu001", address }).output, "to gpu008 mlx5_0")
    test.contains(test.run("repaired", { address }).output, "gpu008 mlx5_0/1")
    sim.bad_cable { port = "gpu008" }
    test.equal(test.run("health").status, 1)
    test.equal(test.run("ack", { address, "--for", "1d" }).status, 0)
    test.equal(test.run("health").status, 0)
  end)
end

test.case("a twin-port module's serial number fits two links, and a port's number chooses", function()
  sim.fat_tree { rate = "4xNDR" }
  sim.module { port = "leaf01/3", serial = "MT2231FT00001" }
  test.contains(label_of("MT2231FT00001"), "give one of leaf01/3 (to gpu003 mlx5_0/1), leaf01/4 (to gpu004 mlx5_0/1)")
  test.equal(test.run("inspect", { "MT2231FT00001" }).status, 2)
  test.equal(label_of("MT2231FT00001/4"), "leaf01/4")
  test.contains(label_of("MT2231FT00001/5"), "it is in no port 5, but in leaf01/3")
end)

test.case("a fixed cable has its serial number at both ends, and is one link", function()
  sim.fat_tree {}
  sim.module { port = "leaf01/3", serial = "MT2231VS00001" }
  sim.module { port = "gpu003", serial = "MT2231VS00001" }
  test.equal({ label_of("MT2231VS00001"), label_of("MT2231VS00001/1") }, { "leaf01/3", "gpu003 mlx5_0/1" })
end)

test.case("modules are read only for what looks like a serial number, and once", function()
  sim.fat_tree { spare = 1 }
  sim.node { name = "DGX-0001-A mlx5_0" }
  sim.cable { from = "leaf01", to = "DGX-0001-A mlx5_0" }
  local found = fabric.discover()
  local function sent_for(address)
    local before = fabric.stats().sent
    test.equal(found:find(address), nil)
    return fabric.stats().sent - before
  end
  for _, address in ipairs { "gpu0011234", "LEAF-A-B", "DGX-0002-A", "0xb8cef60300ffffff/1", "9999" } do
    test.equal(sent_for(address), 0, address)
  end
  assert(sent_for("MT2231FT01234") > 0)
  test.equal(sent_for("MT2231FT04321"), 0)
end)

test.case("it says why a serial number may have been missed", function()
  sim.fat_tree {}
  test.contains(label_of("MT2231FT01234"), "no node has that name, and no module that serial number")
  sim.phy { node = "leaf02", agent = "refuses" }
  test.contains(label_of("MT2231FT01234"), "could not be read")
  test.contains(test.run("ack", { "MT2231FT01234", "--for", "1h", "--no-phy" }).errors, "PHY data are turned off")
end)

-- A switch of some model, with adapters on some ports.
local function load_switch(device, count, hosts)
  local switch = 'vendid=0x2c9\ndevid=%s\nSwitch\t%d "S-b8599f0300fc1000"\t# "leaf01" base port 0 lid 1 lmc 0\n'
  local to_adapter = '[$port]\t"H-$guid"[1]($guid)\t# "$name mlx5_0" lid $lid 2xHDR\n'
  local adapter = '\nvendid=0x2c9\ndevid=0x101b\nCa\t1 "H-$guid"\t# "$name mlx5_0"\n'
    .. '[1]($guid)\t"S-b8599f0300fc1000"[$port]\t# lid $lid lmc 0 "leaf01" lid 1 2xHDR\n'

  local text = switch:format(device, count)
  for _, lines in ipairs { to_adapter, adapter } do
    for i, host in ipairs(hosts) do
      local values = { name = host[1], port = host[2], lid = i + 1, guid = ("b8599f03000000%d0"):format(i) }
      text = text .. lines:gsub("%$(%a+)", values)
    end
  end
  sim.load(test.file("one.topo", text))
end

local function against_plan(...)
  local rows = { "Source Device,Source Port,Dest Device,Dest Port" }
  for i, host in ipairs { "cn01", "cn02", "io01" } do
    rows[i + 1] = select(i, ...) and ("%s,mlx5_0,leaf01,%s"):format(host, (select(i, ...)))
  end
  return test.run("links", { "--expect", test.file("plan.csv", table.concat(rows, "\n")) })
end

test.case("a plan names a split HDR switch's ports by their cages, or by their numbers", function()
  load_switch("0xd2f0", 81, { { "cn01", 21 }, { "cn02", 22 }, { "io01", 79 } })
  test.equal(against_plan("11/1", "11/2", "40").status, 0)
  test.equal(against_plan("IB1/11/1", "IB1/11/2", "IB1/40").status, 0)
  test.equal(against_plan("21", "22", "79").status, 0)
  test.contains(against_plan("11/2", "11/1", "40").findings[1].message, "leaf01/21 (cage 11/1)")
end)

test.case("a plan of bare numbers is read as the cables show", function()
  load_switch("0xd2f0", 81, { { "cn01", 21 }, { "cn02", 23 } })
  test.equal({ against_plan("11", "12").status, against_plan("21", "23").status }, { 0, 0 })
end)

test.case("a Quantum-3 is asked for its labels", function()
  load_switch("0xd2f4", 144, { { "cn01", 21 }, { "cn02", 22 }, { "io01", 144 } })
  test.equal(against_plan("sw11p1", "11/2", "72/2").status, 0)
  test.equal(fabric.locate("0xb8599f0300fc1000/11/2").number, 22)
  test.contains(label_of("leaf01/73/1"), "give the port's number")
  sim.bad_cable { port = "leaf01/22" }
  test.contains(test.run("health").findings, { kind = "bad-cable", cage_label = "11/2" })
  test.contains(test.run("inspect", { "cn02" }).output, "11/2")
end)
