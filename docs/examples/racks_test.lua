local function sheet()
  return test.file("racks.csv", "Host;Rack\r\ngpu001;A1\r\ngpu002;A1\r\ngpu005;B7\r\n")
end

test.case("each rack gets the sum of its hosts", function()
  sim.fat_tree {}
  sim.rise { port = "gpu001", counters = { SymbolErrorCounter = 2 } }
  sim.rise { port = "gpu002", counters = { SymbolErrorCounter = 3 } }
  local records = test.run("./racks.lua", { sheet() }).records
  local rack = test.contains(records, { name = "A1", hosts = "gpu[001-002]" })
  test.equal(math.floor(rack.errors_per_second + 0.5), 5)
  test.contains(records, { name = "B7", errors_per_second = 0 })
end)

test.case("Prometheus gets a series for each rack", function()
  sim.fat_tree {}
  local result = test.run("./racks.lua", { sheet(), "--format", "prometheus" })
  test.contains(result.output, 'ibtally_rack_errors_per_second{hosts="gpu005",name="B7",script="racks"} 0')
end)

test.case("a host that has gone is not a quiet rack", function()
  sim.fat_tree {}
  sim.unplug { port = "gpu005" }
  local result = test.run("./racks.lua", { sheet() })
  test.equal(result.status, 3)
  test.contains(result.errors, "rack B7 has no total")
end)
