local function watch(args, counters)
  sim.fat_tree {}
  if counters then sim.rise { port = "leaf01/3", counters = counters } end
  return test.run("portwatch", { "leaf01", "3", unpack(args) })
end

for _, counter in ipairs {
  "SymbolErrorCounter", "LinkErrorRecoveryCounter", "PortRcvErrors", "LocalLinkIntegrityErrors", "PortXmitDiscards",
} do
  for _, case in ipairs {
    { rate = 9.875, line = "Detected rate for %s (9.88 cnts/sec)", status = 0 },
    { rate = 10, line = "Detected rate for %s (10 cnts/sec)", status = 0 },
    { rate = 10.125, line = "Detected excessive rate for %s (10.1 cnts/sec)", status = 1 },
  } do
    test.case(counter .. " at " .. case.rate .. " a second", function()
      local result = watch({ "-n", "1", "-p", "8" }, { [counter] = case.rate })
      test.contains(result.output, "Checking counts...\n" .. case.line:format(counter) .. "\n   ")
      test.equal(result.status, case.status)
      test.equal(result.sets, 0)
    end)
  end
end

test.case("an hour of a quiet port", function()
  local result = watch { "-n", "360" }
  test.equal(result.output, ("Checking counts...\n"):rep(360))
  test.equal(result.status, 0)
end)

test.case("a file overrides and adds thresholds", function()
  local file = test.file("limits", "SymbolErrorCounter = 50\r\nVL15Dropped=1\r\n")
  local result = watch({ "-n1", "--threshold-file", file }, { SymbolErrorCounter = 20, VL15Dropped = 2 })
  test.equal(#result.findings, 1)
  test.contains(result.findings, { counter = "VL15Dropped", value = 2 })
end)

test.case("-b gives words as the old tool did, and true bytes, over a fractional pause", function()
  local result = watch({ "-n", "1", "-b", "-p", "0.25" }, { PortXmitData = 2 ^ 32 })
  test.contains(result.output, "   4294967296 PortXmitData/second\n")
  test.contains(result.records, { type = "traffic", sent_bytes_per_second = 2 ^ 34 })
end)

test.case("-v lists 16 counters, new and old", function()
  local result = watch({ "-n", "1", "-v" }, { PortRcvErrors = 1 })
  test.contains(result.output, "   Counter\t\t\tNew ==> Old\n   SymbolErrorCounter\t\t\t0 ==> 0\n")
  test.contains(result.output, "   PortRcvErrors\t\t\t10 ==> 0\n")
  test.equal(select(2, result.output:gsub("%d ==> %d", "")), 16)
end)

test.case("a saturated counter is not a rate of 0", function()
  sim.fat_tree {}
  sim.model { error_bits = 32 }
  sim.set_counters { port = "leaf01/3", counters = { SymbolErrorCounter = 65535 } }
  local result = test.run("portwatch", { "-n", "1", "leaf01", "3" })
  test.contains(result.unchecked, { kind = "saturated", counter = "SymbolErrorCounter" })
  test.equal(result.status, 3)
end)

test.case("a reset by someone else is not a negative rate", function()
  sim.fat_tree {}
  sim.set_counters { port = "leaf01/3", counters = { PortRcvErrors = 500 } }
  sim.clear { port = "leaf01/3", at = 5 }
  local result = test.run("portwatch", { "-n", "1", "leaf01", "3" })
  test.contains(result.errors, "someone else reset PortRcvErrors")
  test.equal(result.output, "Checking counts...\n")
  test.equal(result.status, 3)
end)

test.case("a flap is a finding", function()
  sim.fat_tree {}
  sim.unplug { port = "leaf01/3", at = 3, lasting = 1 }
  test.contains(test.run("portwatch", { "-n", "1", "leaf01", "3" }).findings, { kind = "link-flap", value = 1 })
end)

test.case("the watch goes on after a failed poll, and covers the gap", function()
  sim.fat_tree {}
  sim.silence { node = "leaf01", at = 9, lasting = 5 }
  sim.rise { port = "leaf01/3", counters = { PortRcvErrors = 20 } }
  local result = test.run("portwatch", { "-n", "2", "leaf01", "3" })
  test.contains(result.unchecked, { kind = "timeout" })
  test.contains(result.findings, { counter = "PortRcvErrors", value = 20 })
end)

test.case("bad input is refused", function()
  sim.fat_tree {}
  for _, args in ipairs { { "-p", "0", "3", "1" }, { "3", "256" }, { "-G", "xyz", "1" } } do
    test.equal(test.run("portwatch", { "-n", "1", unpack(args) }).status, 2, table.concat(args, " "))
  end
end)

test.case("port 255 adds up a switch's ports, and one port's reset does not hide another's errors", function()
  sim.fat_tree {}
  sim.rise { port = "leaf01/2", counters = { PortRcvErrors = 100 } }
  sim.rise { port = "leaf01/3", counters = { PortRcvErrors = 150 } }
  local result = test.run("portwatch", { "-n", "1", "leaf01", "255" })
  test.contains(result.output, "Detected excessive rate for PortRcvErrors (250 cnts/sec)")

  sim.set_counters { port = "leaf01/4", counters = { PortRcvErrors = 60000 } }
  sim.clear { port = "leaf01/4", at = 5 }
  result = test.run("portwatch", { "-n", "1", "leaf01", "255" })
  test.contains(result.findings, { counter = "PortRcvErrors", value = 250 })
  test.contains(result.unchecked, { kind = "reset" })
end)

test.case("no address is the local port, and a switch with no port is its port 0", function()
  sim.fat_tree {}
  sim.rise { port = "gpu001", counters = { PortRcvErrors = 100 / 3 } }
  test.contains(test.run("portwatch", { "-n", "1" }).output, "PortRcvErrors (33.3 cnts/sec)")
  local switch = test.run("portwatch", { "-n", "1", "-b", "leaf01" })
  test.contains(switch.records, { type = "traffic", port = 0 })
  test.contains(switch.errors, "give a port, or 255 for all")
end)
