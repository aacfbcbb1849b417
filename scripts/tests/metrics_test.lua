-- Gives the values of one metric's series that have all the given labels.
local function values(result, name, labels)
  local found = {}
  for _, record in ipairs(result.records) do
    local matches = record.name == name
    for label, value in pairs(matches and labels or {}) do matches = matches and record.labels[label] == value end
    if matches then found[#found + 1] = tonumber(record.value) end
  end
  return found
end

local function at(address)
  local port = fabric.locate(address)
  return { guid = port.guid, port = port.number }
end

for rate, capacity in pairs { ["1xEDR"] = 25e9 / 8, ["2xHDR"] = 100e9 / 8, ["4xHDR"] = 200e9 / 8 } do
  test.case("bytes are scaled once on a " .. rate .. " link", function()
    sim.fat_tree {}
    sim.degrade { port = "leaf01/3", rate = rate }
    sim.set_counters { port = "leaf01/3", counters = { PortXmitData = 1000, PortXmitPkts = 7 } }
    local result, port = test.run("metrics"), at("leaf01/3")
    test.equal(values(result, "infiniband_switch_port_transmit_data_bytes_total", port), { 4000 })
    test.equal(values(result, "infiniband_switch_port_transmit_packets_total", port), { 7 })
    test.equal(values(result, "infiniband_switch_port_rate_bytes_per_second", port), { capacity })
    test.equal(values(result, "infiniband_switch_port_best_rate_bytes_per_second", port), { 25e9 })
    test.equal(values(result, "infiniband_hca_rate_bytes_per_second", { guid = at("gpu003").guid }), { capacity })
  end)
end

test.case("a clean fabric has every node, and nothing is reset", function()
  sim.fat_tree { spare = 1 }
  local result = test.run("metrics")
  test.equal(values(result, "infiniband_hca_port_symbol_error_total"), { 0, 0, 0, 0, 0, 0, 0, 0 })
  test.equal(values(result, "infiniband_switch_up"), { 1, 1, 1, 1 })
  test.equal(values(result, "infiniband_switch_port_state_id", at("leaf01/7")), { 1 })
  test.equal(values(result, "infiniband_switch_port_rate_bytes_per_second", at("leaf01/7")), {})
  test.equal(values(result, "infiniband_switch_uplink_info",
    { switch = "leaf01", port = 3, uplink = "gpu003 mlx5_0", uplink_type = "CA", uplink_port = 1 }), { 1 })
  test.equal({ result.status, result.sets }, { 0, 0 })
end)

test.case("saturated and absent counters have no value", function()
  sim.fat_tree {}
  sim.model { error_bits = 32, xmit_wait = false }
  sim.set_counters { port = "leaf01/3", counters = { SymbolErrorCounter = 65535 } }
  local result = test.run("metrics")
  test.equal(values(result, "infiniband_switch_port_symbol_error_total", at("leaf01/3")), {})
  test.equal(values(result, "infiniband_switch_port_saturated", { counter = "SymbolErrorCounter", port = 3 }), { 1 })
  test.equal(values(result, "infiniband_switch_port_transmit_wait_total"), {})
end)

test.case("a silent node is down, and has no counters", function()
  sim.fat_tree {}
  local node = { guid = at("leaf02").guid }
  sim.silence { node = "leaf02" }
  local result = test.run("metrics")
  test.equal(values(result, "infiniband_switch_up", node), { 0 })
  test.equal(values(result, "infiniband_switch_port_symbol_error_total", node), {})
  test.equal(values(result, "ibtally_sweep_failed_ports"), { 7 })
  test.equal(values(result, "ibtally_sweep_mad_failures"), { 1 })
  test.equal(result.status, 3)
end)

test.case("two nodes with one GUID do not spoil the rest", function()
  sim.fat_tree {}
  sim.set_guid { node = "gpu003", like = "gpu006" }
  local result = test.run("metrics")
  test.equal(#values(result, "infiniband_hca_up"), 6)
  test.contains(result.unchecked, { kind = "duplicate-guid" })
  test.equal(result.status, 3)
end)

test.case("--host-only has the host's counters, and none of the fabric's", function()
  sim.load("demo")
  local result = test.run("metrics", { "--host-only" })
  test.equal(values(result, "ibtally_rdma_port_transmit_data_bytes_total", { device = "mlx5_0" }),
    { rdma.port_counters("mlx5_0/1").PortXmitData * 4 })
  test.equal(values(result, "ibtally_rdma_port_stat_total", { device = "mlx5_0", counter = "out_of_buffer" }),
    { rdma.counters("mlx5_0/1").out_of_buffer })
  test.equal(#values(result, "ibtally_rdma_qp_stat_total", { counter = "local_ack_timeout_err" }), #rdma.qp_counters())
  test.equal(#values(result, "ibtally_acm_stat_total", { counter = "resolve_count" }), #acm.endpoints())
  test.equal(values(result, "infiniband_switch_up"), {})
  test.equal(result.status, 0)
end)

for fault, status in pairs { absent = 0, silent = 3 } do
  test.case("an ibacm that is " .. fault, function()
    sim.fat_tree {}
    sim.acm { fault = fault }
    local result = test.run("metrics", { "--host" })
    test.equal(values(result, "ibtally_acm_up"), { 0 })
    test.equal(#values(result, "infiniband_switch_up"), 4)
    test.equal(result.status, status)
  end)
end
