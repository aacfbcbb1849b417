local function run(line)
  local words = {}
  for word in line:gmatch("%S+") do words[#words + 1] = word end
  return test.run("rdmastat", words)
end

local function ids(result)
  local list = {}
  for _, record in ipairs(result.records) do list[#list + 1] = record.id end
  return list
end

local function processes()
  sim.host_process { pid = 100, command = "quiet", qps = 2, counters = { rx_write_requests = 9000 } }
  sim.host_process { pid = 200, command = "lossy", counters = { local_ack_timeout_err = 5, page_faults = 1 } }
  sim.host_process { command = "ib_ipoib", qp_type = "UD" }
  sim.host_process { pid = 300 }
end

test.case("owners: a process, a kernel module, and a process that has exited", function()
  processes()
  local result = run "qp"
  test.contains(result.output, "link mlx5_0/1 cntn 1 qp-type RC pid 100 comm quiet rx_write_requests 0 ")
  test.contains(result.output, "resp_cqe_error 0 \n    LQPN: <200,201>\n")
  test.contains(result.output, "cntn 3 qp-type UD comm [ib_ipoib] rx_")
  test.contains(result.output, "cntn 4 qp-type RC pid 300 rx_")
  test.equal(json.decode(run("-j qp").output)[3].comm, "ib_ipoib")
  test.equal(json.decode(run("-jp qp").output), json.decode(run("-j qp").output))
  test.equal(result.status, 0)
end)

test.case("filters take numbers, lists and ranges, and any bound QP matches", function()
  processes()
  for line, wanted in pairs {
    ["qp lqpn 201"] = { 1 }, ["qp show cntn 1,3-4"] = { 1, 3, 4 }, ["qp list pid 0-200"] = { 1, 2 },
    ["qp link mlx5_0/1 pid 100-300 cntn 2"] = { 2 }, ["qp qp-type ud"] = { 3 }, ["qp pid 7"] = {},
    ["show mr mrn 2"] = { 2 },
  } do
    test.equal(ids(run(line)), wanted, line)
  end
end)

test.case("--every puts the process that retries above the one that is merely busy", function()
  processes()
  local result = run "qp --every 2 --count 1"
  test.equal(ids(result), { 2, 1, 3, 4 })
  test.contains(result.output, "pid 200 comm lossy local_ack_timeout_err 5.0/s\n")
  test.equal(result.records[2].counters.rx_write_requests, 9000)
end)

test.case("a process that ends during a watch just leaves it", function()
  sim.host_process { pid = 100, command = "brief", lasting = 1.5 }
  local result = run "qp --every 1 --count 3"
  test.equal({ ids(result), result.status }, { { 1 }, 0 })
end)

test.case("counters that start again are not a rate", function()
  sim.host_rise { counters = { out_of_buffer = 100 } }
  sim.host_reboot { at = 9.5 }
  local result = run "--every 1 --count 10"
  test.contains(result.output, "link mlx5_0/1 out_of_buffer reset\n")
  test.equal(result.status, 3)
end)

test.case("a device that disappears costs only itself", function()
  sim.host_port { link = "mlx5_1/1" }
  sim.host_remove { device = "mlx5_0", at = 1.5 }
  local result = run "--every 1 --count 3"
  test.contains(result.errors, "mlx5_0/1: the device has gone away")
  test.equal(select(2, result.output:gsub("mlx5_1/1", "")), 3)
  test.equal(result.status, 3)
end)

test.case("without netlink, sysfs serves the ports, and QP counters are named as unchecked", function()
  sim.host_without_netlink {}
  sim.host_file { path = "mlx5_0/ports/1/hw_counters/out_of_buffer", text = "18446744073709551614" }
  test.contains(run("-j").output, '"out_of_buffer":18446744073709551614,')
  test.equal(run("").output:find("lifespan"), nil)
  test.contains(run("qp").unchecked, { kind = "unavailable" })
  sim.host_file { path = "mlx5_0/ports/1/hw_counters/packet_seq_err", unreadable = true }
  local result = run ""
  test.contains(result.unchecked, { counter = "packet_seq_err" })
  test.contains(result.output, "out_of_sequence 0")
end)

test.case("modes", function()
  sim.host_port { link = "mlx5_1/1", link_layer = "Ethernet" }
  sim.host_rise { link = "mlx5_1/1", counters = { cc_rx_cnp_pkts = 1 } }
  sim.host_process { pid = 100 }
  test.equal(run("qp mode").output, "link mlx5_0/1 mode qp auto type,pid on \nlink mlx5_1/1 mode qp auto off \n")
  test.equal(run("mode").output, "link mlx5_1/1 optional-counters cc_rx_cnp_pkts\n")
  test.contains(run("mode supported").output, " supported optional-counters cc_rx_ce_pkts,cc_rx_cnp_pkts,cc_tx_")
end)

test.case("a host with no device is not an empty success", function()
  sim.host_remove { device = "mlx5_0" }
  local result = run ""
  test.contains(result.errors, "no RDMA device")
  test.equal(result.status, 3)
end)

test.case("bad input is refused, with what exists", function()
  for line, message in pairs {
    ["show link nope"] = "it has mlx5_0", ["show link mlx5_0/2"] = "it has mlx5_0/1", ["link mlx5_0/x"] = "not a link",
    ["qp pid 5-2"] = "a range", ["qp pid 1,"] = "a range", ["qp pid"] = "needs one value", ["frob"] = "unexpected",
    ["qp set link mlx5_0/1 auto off"] = "changes no setting", ["mode --every 1"] = "needs counters",
  } do
    local result = run(line)
    test.contains(result.errors, message)
    test.equal(result.status, 2, line)
  end
end)
