-- Cabling plans as vendors and installers write them.
local function kinds(result)
  local list = {}
  for i, finding in ipairs(result.findings) do list[i] = finding.kind end
  return list
end

local function leaf(number)
  return ("MF0;leaf0%d:MQM9700/U1"):format(number)
end

-- Each host's nth adapter is on the nth leaf, in the port with the host's number. A device of false is left out.
local function pod(hosts, devices, devices_of_first)
  for rail = 1, #devices do
    sim.node { name = leaf(rail), type = "switch", ports = 64 }
    if rail > 1 then
      sim.cable { from = leaf(1) .. "/" .. 31 + rail, to = leaf(rail) .. "/33", rate = "4xNDR" }
    end
  end
  for host = 1, hosts do
    for rail, device in ipairs(host == 1 and devices_of_first or devices) do
      if device then
        local name = device:find("Mellanox") and device or ("node%02d %s"):format(host, device)
        sim.node { name = name }
        sim.cable { from = leaf(rail) .. "/" .. host, to = name, rate = "4xNDR" }
      end
    end
  end
end

local TWO = { "mlx5_0", "mlx5_1" }
local HEADINGS = "Source Device,Source Port,Dest Device,Dest Port\n"

-- The file's name says nothing of what it holds.
local function check(text, ...)
  return test.run("links", { "--expect", test.file("plan.txt", text), ... })
end

local function host_rows(hosts, cells)
  local rows = {}
  for host = 1, hosts do
    for rail, cell in ipairs(cells) do
      table.insert(rows, ("node%02d,%s,leaf0%d,%d\n"):format(host, cell, rail, host))
    end
  end
  return HEADINGS .. table.concat(rows)
end

local DIALECTS = {
  ndt = [[
#StartDevice,StartPort,EndDevice,EndPort,LinkType
node01,node01 mlx5_0,LEAF01,Port 1,Data
node01,node01 mlx5_1,LEAF02,Port 1,Data
node02,node02 mlx5_0,LEAF01,Port 2,Data
node02,node02 mlx5_1,LEAF02,Port 2,Data
LEAF01,Port 33,LEAF02,Port 33,Data
]],
  ["an installer's ndt"] = [[
Rack,U height,#Fields:StartDevice,StartPort,U height,EndDevice,EndPort,LinkType,,Switch,Port
A1,10,NODE01,NODE01 mlx5_0,40,LEAF01,Port 1,Data,,leaf01,64
A1,10,NODE01,NODE01 mlx5_1,42,LEAF02,Port 1,Data,,leaf02,64
A1,20,NODE02,NODE02 mlx5_0,40,LEAF01,Port 2,Data,,,
A1,20,NODE02,NODE02 mlx5_1,42,LEAF02,Port 2,Data,,,
N1,40,LEAF01,Port 33,42,LEAF02,Port 33,Data,,,
N1,42,LEAF02,Port 33,40,LEAF01,Port 33,Data,,,
,,,,,,,,,total,128
]],
  ["both ways"] = host_rows(2, TWO) .. "leaf01,33,leaf02,33\nleaf02,33,leaf01,17/1\n",
  ["point to point"] = [[
Rack,U,Name,HCA/Port,Rack,U,Name,Port
A1,10,node01,1,N1,40,leaf01,1/1
A1,10,node01,2,N1,42,leaf02,1/1
A1,20,node02,1,N1,40,leaf01,1/2
A1,20,node02,2,N1,42,leaf02,1/2
N1,40,leaf01,17/1,N1,42,leaf02,17/1
]],
  links = [[
A-Node,A-Port,Z-Node,Z-Port,Protocol
node01,mlx5_0,leaf01,1,ib
node01,mlx5_1,leaf02,1,ib
node02,mlx5_0,leaf01,2,ib
node02,mlx5_1,leaf02,2,ib
leaf01,33,leaf02,33,ib
node01,eth0,tor01,swp1,ethernet
node01,nvl0,nvswitch01,,NVLink
]],
}

for name, text in pairs(DIALECTS) do
  test.case("a plan is right, and then finds its faults: " .. name, function()
    pod(2, TWO)
    local result = check(text)
    test.equal({ result.status, #result.findings }, { 0, 0 }, result.errors)
    sim.swap_cables { port = "leaf02/1", with = "leaf02/2" }
    sim.unplug { port = "node02 mlx5_0" }
    result = check(text)
    test.equal({ kinds(result), #result.unchecked }, { { "missing-cable", "swapped-cables" }, 0 })
    test.equal(result.findings[2].plan_switch, nil, "a side table is no part of a row")
  end)
end

local function director()
  sim.node { name = "MF0;leaf01:MQM8700/U1", type = "switch" }
  for _, chip in ipairs { "L03/U2", "L03/U1", "S01/U1" } do
    sim.node { name = "MF0;big01:MCS8500/" .. chip, type = "switch" }
  end
  sim.node { name = "node01 mlx5_0" }
  sim.cable { from = "MF0;leaf01:MQM8700/U1/1", to = "node01 mlx5_0" }
  sim.cable { from = "MF0;leaf01:MQM8700/U1/21", to = "MF0;big01:MCS8500/L03/U2/7" }
  sim.cable { from = "MF0;leaf01:MQM8700/U1/22", to = "MF0;big01:MCS8500/L03/U1/7" }
  sim.cable { from = "MF0;big01:MCS8500/S01/U1/1", to = "MF0;big01:MCS8500/L03/U1/21" }
end

test.case("a director's ports are named by blade and chip, and its inner links are no cables", function()
  director()
  local plan = HEADINGS .. "LEAF01,Port 21,BIG01,Blade 3_Port 2/7\nLEAF01,Port 22,BIG01,Blade 3_Port 1/7\n"
  test.equal(check(plan, "--partial").status, 0)
  test.equal(check(plan .. "node01,1,leaf01,1").status, 0)
  test.equal(kinds(check((plan:gsub("2/7", "2/8")), "--partial")), { "moved-cable" })
  test.contains(check((plan:gsub("3_Port 2", "4_Port 2")), "--partial").findings[1].message, "BIG01/L04/U2 is not on")
  test.contains(check((plan:gsub("Blade 3_Port 2/7", "7"))).errors, "plan.txt:2: BIG01 7 is not a port of a director")
end)

test.case("an XDR cable is on every chip of its switch", function()
  local text = ""
  for chip = 1, 2 do
    text = text .. ('vendid=0x2c9\ndevid=0xd2f4\nSwitch 144 "S-000000000000a%d00" # "MF0;leaf01:Q3400_RA/U%d" lid %d\n'
      .. '[21] "H-000000000000b000"[%d](b00%d) # lid 9 1xXDR\n'):format(chip, chip, chip, chip, chip)
      .. ('[100] "S-000000000000c000"[%d] # 1xXDR\n'):format(chip)
  end
  sim.load(test.file("xdr.topo", text .. 'vendid=0x2c9\nSwitch 8 "S-000000000000c000" # "spine" lid 3\n'
    .. '[3] "H-000000000000d000"[1](d001) # lid 8 4xHDR\n'
    .. 'vendid=0x2c9\nCa 1 "H-000000000000d000" # "admin mlx5_0"\n'
    .. 'vendid=0x2c9\nCa 2 "H-000000000000b000" # "node01 mlx5_0"\n'))
  local function against(cage)
    return check(HEADINGS .. "node01,1,leaf01," .. cage, "--partial")
  end
  test.equal(kinds(against("sw11p1")), {})
  test.equal(kinds(against("sw11p2")), { "moved-cable" })
  sim.unplug { port = "MF0;leaf01:Q3400_RA/U2/21" }
  test.contains(against("sw11p1").findings[1].message, "no link on the plane of leaf01/U2/21")
end)

test.case("mistakes of one sort make one message, and no finding", function()
  pod(8, TWO)
  local result = check(host_rows(8, TWO):gsub("leaf02,", "leaf02,Slot #") .. "node09,mlx5_0,leaf01,3")
  test.equal({ result.status, #result.findings }, { 2, 0 })
  test.contains(result.errors, "plan.txt:3: Slot #1 is not a port of a switch")
  test.contains(result.errors, "(likewise in 7 other rows: 5, 7, 9, 11 and 3 more)")
  test.contains(result.errors, "plan.txt:18: leaf01 3 is also in row 6")
end)

test.case("a name that fits several nodes is a mistake", function()
  director()
  test.contains(check(HEADINGS .. "leaf01,21,big01/L03,7").errors, "plan.txt:2: big01/L03 fits several nodes")
end)

test.case("names that the fabric does not have are unchecked, and no moved cables", function()
  pod(4, TWO)
  for _, plan in ipairs {
    host_rows(4, { "mlx5_0", "ib1" }),
    (host_rows(4, { "mlx5_0" }):gsub("node", "cn")),
    (host_rows(4, { "1" }):gsub("node", "cn")),
    (host_rows(4, { "mlx5_0" }):gsub("leaf", "sw")),
  } do
    local result = check(plan, "--partial")
    test.equal({ result.status, #result.findings, #result.unchecked }, { 3, 0, 1 })
    test.contains(result.unchecked[1].message, "nothing on the fabric is named like")
    test.contains(result.unchecked[1].message, "likewise in 3 other rows")
  end
end)

test.case("an adapter without its host's name is unchecked", function()
  pod(2, TWO, { "mlx5_0", "MT4129 ConnectX7   Mellanox Technologies" })
  local result = check(host_rows(2, TWO), "--partial")
  test.equal({ result.status, #result.findings }, { 3, 0 })
  test.contains(result.unchecked[1].message, "plan.txt:3: the adapter in leaf02 1 has no host's name")
end)

test.case("a host that has lost an adapter, and so shifted its names, has one missing cable", function()
  local four = { "mlx5_0", "mlx5_1", "mlx5_2", "mlx5_3" }
  pod(3, four, { "mlx5_0", false, "mlx5_1", "mlx5_2" })
  local result = check(host_rows(3, four), "--partial")
  test.equal({ kinds(result), result.findings[1].expected }, { { "missing-cable" }, "leaf02 1" })
  test.contains(result.unchecked[1].message, "may have shifted")
end)

test.case("a host that is off is missing cables, and is no switch and no date", function()
  pod(2, { "HCA-1", "HCA-2" })
  for _, cells in ipairs { { "1", "2" }, { "HCA-1", "HCA-2" } } do
    test.equal(kinds(check(host_rows(3, cells), "--partial")), { "missing-cable", "missing-cable" })
  end
end)

test.case("numbered ports keep their meaning while a whole rail is down", function()
  pod(2, { false, "mlx5_1" })
  test.equal(kinds(check(host_rows(2, { "1", "2" }), "--partial")), { "missing-cable", "missing-cable" })
end)

for name, devices in pairs { ["with gaps"] = { "mlx5_0", "mlx5_3" }, reversed = { "mlx5_1", "mlx5_0" } } do
  test.case("numbered ports need a map where the adapters are " .. name, function()
    pod(4, devices)
    local plan = host_rows(4, { "1", "2" })
    local result = check(plan, "--partial")
    test.equal({ result.status, #result.findings, #result.unchecked }, { 3, 0, 1 })
    test.contains(result.unchecked[1].message, "--hca-map")
    local map = test.file("map.csv", ("port,hca-name\n1, %s\n2, %s\n"):format(unpack(devices)))
    test.equal(check(plan, "--partial", "--hca-map", map).status, 0)
  end)
end

test.case("an open quote swallows no rows", function()
  pod(2, TWO)
  local plan = HEADINGS:gsub("\n", ",Note\n") .. 'node01,mlx5_0,leaf01,1,"new cable\nnode02,mlx5_0,leaf02,4,x\n'
  local result = check(plan, "--partial")
  test.equal(result.status, 2)
  test.contains(result.errors, "plan.txt:2: a cell runs on")
  test.equal(kinds(check((plan:gsub('"', "")), "--partial")), { "moved-cable" })
end)

test.case("repairs reads a plan as links does", function()
  pod(2, TWO)
  sim.bad_cable { port = "node02 mlx5_1" }
  for _, name in ipairs { "an installer's ndt", "point to point" } do
    test.contains(test.run("repairs", { "--plan", test.file("plan", DIALECTS[name]) }).output, "Rack: A1; U")
  end
  local twice = test.file("plan", DIALECTS.ndt .. "node03,mlx5_0,leaf01,1")
  test.contains(test.run("repairs", { "--plan", twice }).errors, "is also in row 2")
end)

test.case("a file that is known and not read is named", function()
  pod(2, TWO)
  local topo = "MQM9700 leaf01\n  P1 -4x-100G-> HCA_1 node01 U1/P1\n  P33 -4x-100G-> MQM9700 leaf02 P33\n"
  test.contains(check(topo).errors, "this is a .topo plan")
  test.contains(test.run("repairs", { "--plan", test.file("plan", topo) }).errors, "this is a .topo plan")
  local mlxlink = "Physical Counters and BER Info\n------------------------------\nRaw Physical BER   : 2E-4\n"
  test.contains(check(mlxlink).errors, "this is mlxlink's output")
end)
