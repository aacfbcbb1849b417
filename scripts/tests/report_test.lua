-- Gives the result, the page's HTML without its scripts, and the data that they draw.
local function report(args)
  local path = test.file("report.html")
  local result = test.run("report", { "-o", path, unpack(args or {}) })
  local file = assert(io.open(path))
  local page = file:read("*a")
  file:close()
  return result, page:match("^(.-)<script"), json.decode(page:match('id="data">(.-)</script>'))
end

local COLUMNS = { errors = 9, more = 10, sent = 11, use = 12, rose = 14, totals = 15 }

local function row(data, name, number)
  for _, port in ipairs(data.ports) do
    if data.nodes[port[1] + 1][1] == name and port[2] == number then
      local named = {}
      for column, i in pairs(COLUMNS) do named[column] = port[i] end
      return named
    end
  end
end

test.case("it has health's findings, and resets nothing", function()
  sim.load("demo")
  local expected = test.run("health").findings
  local result, page = report()
  test.equal({ #result.findings, result.status, result.sets }, { #expected, 1, 0 })
  for _, finding in ipairs(expected) do
    test.contains(result.findings, { kind = finding.kind, node = finding.node, port = finding.port })
    test.contains(page, "<b>" .. finding.kind .. "</b>")
  end
  test.contains(page, "Simulated, not hardware")
end)

test.case("its numbers are what rose, and unknown is not zero", function()
  sim.fat_tree {}
  sim.model { error_bits = 32 }
  sim.set_counters { port = "leaf01/3", counters = { PortRcvErrors = 100 } }
  sim.rise { port = "leaf01/3", counters = { PortRcvErrors = 4, PortXmitData = 1.25e9 } }
  sim.set_counters { port = "leaf01/4", counters = { SymbolErrorCounter = 65535 } }
  local _, _, data = report()
  test.equal(row(data, "leaf01", 3),
    { errors = 20, more = false, sent = 5e9, use = 0.2, rose = "PortRcvErrors 20", totals = "PortRcvErrors 120" })
  test.contains({ row(data, "leaf01", 4) }, { errors = 0, more = true, rose = "SymbolErrorCounter saturated" })
end)

test.case("a silent switch is named, and has no numbers", function()
  sim.fat_tree {}
  sim.silence { node = "leaf02" }
  local _, page, data = report()
  test.contains(page:match('<section id="unchecked">.-</section>'), "leaf02")
  test.contains({ row(data, "leaf02", 1) }, { errors = false, sent = false, totals = false })
end)

test.case("a clean fabric says so", function()
  sim.fat_tree {}
  local result, page, data = report()
  test.contains(page, "<p>No findings.</p>")
  test.equal({ result.status, data.charts }, { 0 })
end)

test.case("a switch that has gone is a finding with no place in the pictures", function()
  sim.fat_tree {}
  sim.power_off { node = "leaf02", at = 2 }
  local _, page, data = report()
  test.contains(page, "<b>missing-switch</b>")
  test.equal(data.findings[1], { kind = "missing-switch", severity = "critical" })
end)

test.case("--hosts narrows it, and says so", function()
  sim.fat_tree {}
  local _, page, data = report { "--hosts", "gpu[002-003]" }
  test.contains(page, "Only the cables of gpu[002-003], and their paths.")
  test.equal(#data.ports, 4)
end)

test.case("a history gives charts, with a gap where a port was not read", function()
  sim.fat_tree {}
  sim.flow { from = "gpu001", to = "gpu002", bytes_per_second = 1e9 }
  sim.rise { port = "leaf02/3", counters = { SymbolErrorCounter = 5 }, at = 120 }
  sim.silence { node = "gpu007", at = 170, lasting = 20 }
  local folder = test.file("history")
  test.run(test.file("fill.lua", [[
    for round in clock.every(60, 6) do
      if round < 6 then history.add(arg[1], pma.sweep(fabric.discover():ports())) end
    end]]), { folder })
  local _, page, data = report { "--since", "5m", "--history", folder }
  local series = data.charts.series
  test.equal(#data.charts.times, 6)
  test.equal(series[2].values, { 1e9, 1e9, 1e9, 1e9, 1e9 })
  test.equal(series[4].values, { 0, 0, 1, 1, 0 })
  test.equal(series[5].values, { 0, 0, false, false, 5 })
  test.contains(page, "First seen by")
end)
