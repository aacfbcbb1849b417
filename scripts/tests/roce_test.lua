-- hostcheck and rdmastat on RoCE, and readings of hosts.
local function with_roce()
  sim.fat_tree {}
  sim.host_port { link = "mlx5_2/1", link_layer = "Ethernet", rate = "400 Gb/sec (4X NDR)" }
end

local function twice(...)
  test.run("hostcheck", { ... })
  clock.sleep(60)
  return test.run("hostcheck", { ... })
end

local function field_of(result, name)
  local list = {}
  for i, finding in ipairs(result.findings) do list[i] = finding[name] end
  table.sort(list)
  return list
end

for kind, statistics in pairs {
  ["bad-cable"] = { rx_crc_errors_phy = 2, rx_symbol_err_phy = 1 },
  ["paused-by-network"] = { rx_prio3_pause_duration = 400000 },
  ["cannot-keep-up"] = { tx_prio3_pause_duration = 400000, rx_discards_phy = 500 },
  ["pcie-errors"] = { rx_pci_signal_integrity = 5 },
} do
  test.case("hostcheck tells " .. kind .. " from the other causes", function()
    with_roce()
    sim.host_rise { link = "mlx5_2/1", ethernet = { rx_prio3_pause_duration = 5000, rx_corrected_bits_phy = 4000 } }
    test.equal(twice().status, 0)
    sim.host_rise { link = "mlx5_2/1", ethernet = statistics }
    clock.sleep(60)
    test.equal(field_of(test.run("hostcheck"), "kind"), { kind })
  end)
end

test.case("a high raw bit error rate is a bad cable", function()
  with_roce()
  sim.host_rise { link = "mlx5_2/1", ethernet = { rx_corrected_bits_phy = 2e7 } }
  test.contains(twice().output, "raw bit error rate 5e-5")
end)

test.case("a slow PCIe link is the cause, if it is too slow for the port", function()
  with_roce()
  sim.host_rise { link = "mlx5_2/1", ethernet = { tx_prio3_pause_duration = 400000 } }
  sim.host_file { path = "mlx5_2/device/current_link_width", text = "8" }
  test.equal(field_of(twice(), "kind"), { "slow-pcie" })
  sim.host_port { link = "mlx5_2/1", rate = "100 Gb/sec (4X EDR)" }
  clock.sleep(60)
  test.equal(field_of(test.run("hostcheck"), "kind"), { "cannot-keep-up" })
end)

test.case("retransmissions are findings, and the threshold file takes any counter that a port has", function()
  with_roce()
  sim.host_rise { link = "mlx5_2/1",
    counters = { roce_adp_retrans = 300, packet_seq_err = 50, local_ack_timeout_err = 4, vendors_own = 9 } }
  test.equal(field_of(twice(), "counter"), { "local_ack_timeout_err", "packet_seq_err", "roce_adp_retrans" })
  local limits = test.file("limits",
    "vendors_own = 1\nroce_adp_retrans = 1000\npacket_seq_err = 100\nrx0_packets = 5\n")
  test.equal(field_of(twice("--threshold-file", limits), "counter"), { "local_ack_timeout_err", "vendors_own" })
  test.equal(test.run("hostcheck", { "--threshold-file", test.file("typo", "vendors_onw = 1") }).status, 2)
end)

test.case("--hold keeps a rise for every run, until its time is up", function()
  with_roce()
  sim.host_rise { link = "mlx5_2/1", ethernet = { rx_crc_errors_phy = 1 }, lasting = 30 }
  test.equal(twice("--hold", "10m").status, 1)
  clock.sleep(300)
  test.contains(test.run("hostcheck").output, "held since")
  clock.sleep(301)
  test.equal(test.run("hostcheck").status, 0)
end)

test.case("a port that is disabled after it was in use is no spare", function()
  with_roce()
  test.run("hostcheck")
  sim.host_port { link = "mlx5_2/1", state = "Down" }
  sim.host_file { path = "mlx5_2/ports/1/phys_state", text = "3: Disabled" }
  clock.sleep(1)
  test.equal(field_of(test.run("hostcheck"), "kind"), { "port-state" })
  test.equal(test.run("hostcheck", { "--links-only" }).status, 0)
  test.equal(test.run("hostcheck", { "--links-only", "--expect", "mlx5_2" }).status, 1)
end)

test.case("rdmastat shows a busy port's traffic, and the share of the time that one is paused", function()
  with_roce()
  sim.flow { from = "gpu001", to = "gpu005", bytes_per_second = 10e9 }
  sim.host_rise { link = "mlx5_2/1", ethernet = { rx_prio3_pause_duration = 250000 } }
  local result = test.run("rdmastat", { "--every", "1", "--count", "1" })
  test.contains(result.output, "mlx5_0/1 sent 10 GB/s")
  test.contains(result.output, "mlx5_2/1 paused 25%")
end)

test.case("a 32-bit driver counter that wraps has a rate, and a restart is still a reset", function()
  sim.fat_tree {}
  sim.host_rise { counters = { rx_write_requests = 1e9, out_of_buffer = 5 } }
  clock.sleep(3)
  local result = test.run("rdmastat", { "--every", "1", "--count", "2" })
  test.equal({ result.status, select(2, result.output:gsub("rx_write_requests 1000000000.0/s", "")) }, { 0, 2 })
  clock.sleep(3)
  sim.host_reboot { at = 0.9 }
  test.contains(test.run("rdmastat", { "--every", "1", "--count", "1" }).output, "rx_write_requests reset")
end)

test.case("metrics gives each link's state and the Ethernet side, and never opens an excluded device", function()
  with_roce()
  sim.host_file { path = "mlx5_0/ports/1/counters", unreadable = true }
  local result = test.run("metrics", { "--host-only", "--exclude", "mlx5_0" })
  test.equal(result.status, 0)
  test.contains(result.records, { name = "ibtally_rdma_port_state_id", value = 4 })
  test.contains(result.output, "rx_prio3_pause_duration")
  assert(not result.output:find("mlx5_0") and not result.output:find("rx0_packets"))
  test.equal(test.run("metrics", { "--host-only" }).status, 3)
end)

test.case("a host's reading can be saved and compared", function()
  with_roce()
  local file = test.file("host.json")
  test.equal(test.run("snapshot", { "--host", file }).status, 0)
  clock.sleep(10)
  test.equal(test.run("diff", { file }).status, 0)
  sim.host_rise { link = "mlx5_2/1", ethernet = { rx_crc_errors_phy = 2 } }
  sim.host_port { link = "mlx5_2/1", rate = "200 Gb/sec (2X NDR)" }
  clock.sleep(10)
  test.equal(field_of(test.run("diff", { file }), "kind"), { "changed-rate", "counter-rose" })
  sim.host_reboot {}
  test.contains(test.run("diff", { file }).errors, "has restarted")
end)

test.case("errors that FEC could not repair are a bad cable", function()
  with_roce()
  sim.host_rise { link = "mlx5_2/1", ethernet = { rx_pcs_symbol_err_phy = 100 } }
  test.contains(twice().findings, { kind = "bad-cable", counter = "rx_pcs_symbol_err_phy" })
end)

test.case("the bit error rate names its lane, and has a setting", function()
  with_roce()
  sim.host_rise { link = "mlx5_2/1", ethernet = { rx_err_lane_1_phy = 1e6, rx_err_lane_2_phy = 1.9e7 } }
  test.contains(twice().output, "95% of it on lane 2")
  clock.sleep(60)
  local looser = test.file("limits", "roce_bit_error_rate = 1e-4\n")
  test.equal(test.run("hostcheck", { "--threshold-file", looser }).status, 0)
end)
