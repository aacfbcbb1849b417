-- Sweeps of a host's links, and their packed form.
local function with_roce()
  sim.fat_tree {}
  sim.host_port { link = "mlx5_2/1", link_layer = "Ethernet", rate = "400 Gb/sec (4X NDR)" }
end

local function sweep(options)
  return rdma.sweep(assert(rdma.links()), options)
end

local function link_named(name)
  return assert(rdma.links(name))[1]
end

local function stored(taken)
  return rdma.unpack(state.decode(state.encode(rdma.pack(taken))))
end

local function failures(taken, set)
  local kinds = {}
  for link, err in taken:row_failures(set) do
    kinds[link.name] = err.kind
  end
  return kinds
end

local function raises(text, work, ...)
  local is_done, why = pcall(work, ...)
  test.equal(is_done, false)
  test.contains(tostring(why), text)
end

local function run(code)
  return test.run(test.file("sweep.lua", code))
end

test.case("a link has a row for each set, and one for each network device", function()
  with_roce()
  local link = link_named("mlx5_2/1")
  local taken, rows = rdma.sweep { link, link }, {}
  for owner, _, set, part in taken:rows() do
    assert(owner == link)
    table.insert(rows, { set, part })
  end
  local netdev = rdma.netdevs(link)[1]
  test.equal(rows, { { "adapter" }, { "port_counters" }, { "counters" }, { "net_counters", netdev } })
  test.equal({ link.host, link.boot_id }, { rdma.host().name, rdma.host().boot_id })
  test.equal({ #taken.links, taken:having("counters"), taken:having("rx_crc_errors_phy") }, { 1, 1, 1 })

  local adapter = taken:get(link, "adapter")
  for name, value in pairs(rdma.adapter(link)) do
    test.equal(adapter[name] or false, value == true and 1 or value, name)
  end
  raises("name the set", taken.get, taken, link)
end)

test.case("a rise is found in the row that has it, from a stored reading too", function()
  with_roce()
  sim.host_rise { link = "mlx5_2/1", ethernet = { rx_crc_errors_phy = 2 } }
  local before = sweep()
  clock.sleep(10)
  for _, earlier in ipairs { before, stored(before) } do
    local hits = {}
    for link, counter, value, _, set in sweep():since(earlier):per_second():over { rx_crc_errors_phy = 1 } do
      table.insert(hits, { link.name, counter, value, set })
    end
    test.equal(hits, { { "mlx5_2/1", "rx_crc_errors_phy", 2, "net_counters" } })
  end
end)

test.case("what was not asked for cannot pass", function()
  with_roce()
  local taken = sweep { sets = { "port_counters" } }
  raises("did not read out_of_buffer", taken.over, taken, { out_of_buffer = 0 })
  raises("did not read the set counters", taken.rows, taken, "counters")
  raises("rdma.sweep", pma.sweep, "all", { sets = { "counters" } })
  raises("unknown set", sweep, { sets = { "errors" } })

  clock.sleep(1)
  local delta = sweep():since(taken)
  test.equal({ delta:having("counters"), failures(delta) }, { 0, {} })
  raises("did not read out_of_buffer", delta.over, delta, { out_of_buffer = 0 })
end)

test.case("a restart leaves no delta, even of links that were listed before it", function()
  with_roce()
  sim.host_reboot { at = 5 }
  local result = run [[
    local links = rdma.links("mlx5_0")
    local before = rdma.sweep(links)
    clock.sleep(10)
    assert(not rdma.sweep(links):since(before):rows()())]]
  test.equal({ result.status, #result.unchecked }, { 3, 1 })
  test.contains(result.unchecked, { kind = "reset", device = "mlx5_0", port = 1 })
end)

test.case("a link that has gone, or was not read later, has no delta", function()
  with_roce()
  sim.host_remove { device = "mlx5_2", at = 5 }
  local links = assert(rdma.links())
  local before = rdma.sweep(links)
  test.equal(failures(before:since(before, { report = false }), "counters")["mlx5_0/1"], "clock")

  clock.sleep(10)
  test.equal(failures(rdma.sweep(links, { report = false })), { ["mlx5_2/1"] = "not-found" })
  test.equal(failures(sweep():since(before, { report = false })), { ["mlx5_2/1"] = "unpaired" })
end)

test.case("hosts are told apart, and merged by their later boot", function()
  with_roce()
  local name = link_named("mlx5_0/1").host
  local first = rdma.pack(sweep())[name]
  sim.host_reboot { at = 5 }
  clock.sleep(10)
  local second = rdma.pack(rdma.sweep { link_named("mlx5_0/1") })[name]

  local old, new = rdma.unpack { a = first, b = first }, rdma.unpack { a = second }
  for _, merged in ipairs { old:merge(new), new:merge(old) } do
    local packed = rdma.pack(merged)
    test.equal({ packed.a.boot_id, packed.b.boot_id }, { second.boot_id, first.boot_id })
    test.equal(packed.a.links["mlx5_0/1"].samples.counters.time, new.time)
    test.equal(packed.a.links["mlx5_2/1"], nil)
  end
  test.equal(old:only(new.links):having("counters"), 1)
  raises("stored reading", rdma.counters, new.links[1])
  raises("stored reading", rdma.sweep, new.links)
end)

test.case("a packed link keeps its state, rate and firmware", function()
  with_roce()
  local link = link_named("mlx5_2/1")
  local taken = stored(rdma.sweep { link })
  local kept = taken.links[1]
  for _, field in ipairs { "name", "host", "boot_id", "state", "rate", "gbps" } do
    test.equal(kept[field], link[field], field)
  end
  test.equal(taken:get(link, "adapter").firmware, rdma.adapter(link).firmware)
  assert(rdma.pack(taken)[link.host].links[link.name].samples["net " .. rdma.netdevs(link)[1]])
end)

test.case("a gauge keeps its value in a state file", function()
  with_roce()
  local link = link_named("mlx5_2/1")
  local adapter = rdma.sweep { link }:get(link, "adapter")
  test.equal(state.decode(state.encode { adapter })[1].pcie_speed, assert(adapter.pcie_speed))
end)

test.case("damaged hosts are refused", function()
  with_roce()
  for text, host in pairs {
    ["not a table"] = 5,
    ["links are missing"] = {},
    ["boot_id is not text"] = { boot_id = {}, links = {} },
    ["not the name of a link"] = { links = { mlx5_0 = { samples = {} } } },
    ["samples are missing"] = { links = { ["mlx5_0/1"] = {} } },
    ["not a sample"] = { links = { ["mlx5_0/1"] = { samples = { counters = 5 } } } },
  } do
    raises(text, rdma.unpack, { gpu001 = host })
  end
end)
