local COUNTERS = "mlx5_0/ports/1/counters"

local function check(...)
  clock.sleep(60)
  return test.run("hostcheck", { "--state", test.file("state.json"), ... })
end

local function clean(result) test.equal({ result.status, result.output, result.errors }, { 0, "", "" }) end

test.case("a healthy mixed host prints nothing", function()
  sim.fat_tree {}
  sim.traffic {}
  sim.host_port { link = "mlx5_1/1", link_layer = "Ethernet", rate = "25 Gb/sec (1X EDR)" }
  clean(check("--ports", "2", "--rate", "200", "--expect", "mlx5_1=25"))
  test.equal(check().summary.compared, true)
end)

test.case("each problem is one line with the expected and the actual value", function()
  sim.host_port { rate = "2.5 Gb/sec (1X SDR)" }
  sim.host_port { link = "mlx5_1/1", state = "Down" }
  local result = check("--rate", "200", "--ports", "3", "--expect", "mlx5_2/1")
  test.equal(result.output, [[
mlx5_2/1: port: expected it to be there, found only mlx5_0/1, mlx5_1/1
ports: expected 3, found 2
mlx5_1/1: state: expected Active, found Down (Polling)
mlx5_0/1: rate: expected 200 Gb/sec, found 2.5 Gb/sec (1X SDR)
]])
  test.equal(result.status, 1)
end)

test.case("old errors pass, a rise is reported once, and nothing is reset", function()
  sim.fat_tree {}
  sim.set_counters { port = "gpu001", counters = { SymbolErrorCounter = 500 } }
  clean(check())
  sim.set_counters { port = "gpu001", counters = { SymbolErrorCounter = 512 } }
  local result = check()
  test.equal(result.output, "mlx5_0/1: SymbolErrorCounter: expected no rise, found a rise of 12 in 60 s\n")
  test.equal({ result.status, result.sets }, { 1, 0 })
  clean(check())
end)

test.case("a threshold file and --ignore allow a rise", function()
  sim.host_rise { counters = { local_ack_timeout_err = 2 } }
  clean(check())
  test.contains(check().output, "local_ack_timeout_err: expected at most 1/s, found a rise of 120 in 60 s")
  clean(check("--threshold-file", test.file("limits", "local_ack_timeout_err=2\n")))
  clean(check("--ignore", "local_ack_timeout_err"))
end)

test.case("retransmissions are minor, since their cause may be elsewhere, and a link's own errors are major", function()
  sim.fat_tree {}
  sim.host_rise { counters = { local_ack_timeout_err = 2 } }
  clean(check())
  test.contains(check().findings, { counter = "local_ack_timeout_err", severity = "minor" })
  sim.set_counters { port = "gpu001", counters = { PortRcvErrors = 9 } }
  test.contains(check().findings, { counter = "PortRcvErrors", severity = "major" })
end)

test.case("a reboot starts afresh, and a reset without one is named", function()
  sim.fat_tree {}
  sim.set_counters { port = "gpu001", counters = { PortRcvErrors = 9 } }
  clean(check())
  sim.host_reboot {}
  test.equal(check().summary, { type = "summary", script = "hostcheck", source = "test", status = 0, findings = 0,
    unchecked = 0, ports = 1, compared = false })
  sim.set_counters { port = "gpu001", counters = { PortRcvErrors = 9 } }
  test.equal(check().status, 1)
  sim.clear { port = "gpu001" }
  test.contains(check().unchecked, { kind = "reset", counter = "PortRcvErrors" })
end)

test.case("a saturated counter is never an all-clear", function()
  sim.host_file { path = COUNTERS .. "/link_downed", text = "255" }
  for _ = 1, 2 do test.contains(check().unchecked, { kind = "saturated", counter = "LinkDownedCounter" }) end
end)

for name, file in pairs { ["N/A (no PMA)"] = { text = "N/A (no PMA)" }, EINVAL = { unreadable = true } } do
  test.case(name .. " costs one value, and the rest is read", function()
    file.path = COUNTERS .. "/symbol_error"
    sim.host_file(file)
    test.equal(check().status, 3)
    sim.host_file { path = COUNTERS .. "/port_rcv_errors", text = "4" }
    local result = check()
    test.contains(result.findings, { counter = "PortRcvErrors" })
    test.equal({ #result.unchecked, result.unchecked[1].counter }, { 1, "SymbolErrorCounter" })
  end)
end

test.case("without counters/ the driver's counters serve, and with neither that is said", function()
  sim.host_file { path = COUNTERS, missing = true }
  clean(check())
  sim.host_file { path = "mlx5_0/ports/1/hw_counters", missing = true }
  test.contains(check().unchecked, { kind = "no-counters" })
  clean(check("--links-only"))
end)

test.case("a 12-port adapter with ports 3, 6, 9 and 12 up", function()
  for port = 1, 12 do sim.host_port { link = "smi0/" .. port, state = port % 3 == 0 and "Active" or "Down" } end
  test.equal(#check().findings, 8)
  local result = check("--include", "smi0/3,smi0/6,smi0/9,smi0/12", "--ports", "4")
  clean(result)
  test.equal(result.summary.ports, 4)
end)

test.case("a name with a comma", function()
  sim.host_port { link = "odd,name/1", state = "Down" }
  test.contains(check().findings, { device = "odd,name", port = 1 })
  clean(check("--exclude", "odd,name"))
  clean(check("--exclude", "o*"))
end)

test.case("a device that has gone stays a problem", function()
  sim.host_port { link = "mlx5_1/1" }
  clean(check())
  sim.host_remove { device = "mlx5_1" }
  for _ = 1, 2 do test.contains(check().findings, { kind = "port-missing", device = "mlx5_1" }) end
end)

test.case("no device, or none selected, is not an all-clear", function()
  test.equal(check("--include", "typo").status, 3)
  sim.host_remove { device = "mlx5_0" }
  test.equal(check().status, 3)
  test.contains(check("--ports", "1").findings, { kind = "port-count" })
end)

test.case("a damaged state file is reported and replaced", function()
  for _, text in ipairs {
    "", '{"format":"ibtally-st', "[1]", '{"format":"ibtally-state","version":1,"data":{"links":7}}',
    '{"format":"ibtally-state","version":1,"data":{"links":{"a/1":{"counters":{"$sample":{"time":"x"}}}}}}',
    '{"format":"ibtally-state","version":1,"data":{"links":{"mlx5_0/1":{"counters":5}}}}',
  } do
    test.file("state.json", text)
    test.contains(check().unchecked, { kind = "state" })
    clean(check())
  end
end)

test.case("a newer state file is refused and kept", function()
  test.file("state.json", '{"format":"ibtally-state","version":2}')
  for _ = 1, 2 do test.contains(check().errors, "newer ibtally") end
end)

test.case("bad input is refused", function()
  for _, args in ipairs {
    { "--expect", "mlx5_0/x" }, { "--expect", "mlx5_0=" }, { "--ignore", "SymbolErors" }, { "--rate", "0" },
    { "--expect", "mlx5_0", "--exclude", "mlx5_*" },
  } do
    test.equal(check(unpack(args)).status, 2, table.concat(args, " "))
  end
end)

local function with_unused_port()
  for n = 0, 3 do sim.host_port { link = "mlx5_" .. n .. "/1", state = n == 2 and "Down" or "Active" } end
end

test.case("patterns take brackets, and wrong ones are refused", function()
  with_unused_port()
  test.equal(check("--links-only").status, 1)
  for _, pattern in ipairs { "mlx5_[12]", "mlx5_[1-2]", "mlx5_[2,11]", "mlx5_[!03]", "mlx5_[1,2]/1,mlx5_9" } do
    clean(check("--links-only", "--exclude", pattern))
  end
  test.equal(check("--links-only", "--exclude", "mlx5_[13]").status, 1)
  test.equal(check("--links-only", "--exclude", "mlx5_[12").status, 2)
end)

test.case("a port that is not on the list of expected ones may be down", function()
  with_unused_port()
  clean(check("--links-only", "--expect", "mlx5_0", "--expect", "mlx5_3"))
  test.equal(check("--links-only", "--expect", "mlx5_0", "--expect", "mlx5_2").status, 1)
  test.equal(check("--links-only", "--rate", "200", "--expect", "mlx5_0=100").status, 1)
  test.equal(check("--links-only", "--ports", "3", "--expect", "mlx5_0").status, 1)
end)

test.case("a disabled port that a setting expects is no spare", function()
  with_unused_port()
  sim.host_file { path = "mlx5_2/ports/1/phys_state", text = "3: Disabled" }
  clean(check("--links-only"))
  local expects = test.file("health.conf", "expect_port = mlx5_2/1\n")
  test.contains(check("--links-only", "--threshold-file", expects).findings, { kind = "port-state" })
end)
