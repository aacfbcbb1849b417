local function unpack_runs(runs)
  local values = {}
  for _, run in ipairs(runs) do
    local is_run = type(run) == "table" and #run == 2
    for _ = 1, is_run and run[2] or 1 do
      if is_run then table.insert(values, run[1]) else table.insert(values, run) end
    end
  end
  return values
end

-- Gives the result, the page's HTML without its scripts, and the data that they draw. False stands for null.
local function report(args)
  local path = test.file("report.html")
  local result = test.run("report", { "-o", path, unpack(args or {}) })
  local file = assert(io.open(path))
  local page = file:read("*a")
  file:close()

  local data = json.decode(page:match('id="data">(.-)</script>'))
  for _, id in ipairs { "cabling", "totals", "rises" } do
    data[id] = {}
    for name, runs in pairs(json.decode((page:match('id="' .. id .. '">(.-)</script>'):gsub("null", "false")))) do
      data[id][name] = unpack_runs(runs)
    end
  end
  return result, page:match("^(.-)<script"), data
end

local function row(data, id, name, number)
  for i, label in ipairs(data.cabling["node.label"]) do
    if label == name and data.cabling.number[i] == number then
      local named = {}
      for column, values in pairs(data[id]) do named[column] = values[i] end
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
  test.contains({ row(data, "rises", "leaf01", 3) }, { PortRcvErrors = 20, PortXmitData = 6.25e9, seconds = 5 })
  test.contains({ row(data, "totals", "leaf01", 3) }, { PortRcvErrors = 120 })
  test.equal(row(data, "rises", "leaf01", 4).SymbolErrorCounter, { state = "saturated", least = 0 })
  test.equal(row(data, "totals", "leaf01", 4).SymbolErrorCounter, { state = "saturated", least = 65535 })
end)

test.case("a silent switch is named, and has no numbers", function()
  sim.fat_tree {}
  sim.silence { node = "leaf02" }
  local _, page, data = report()
  test.contains(page:match('<section id="unchecked">.-</section>'), "leaf02")
  test.contains({ row(data, "rises", "leaf02", 1) }, { seconds = false, PortRcvErrors = false, PortXmitData = false })
end)

test.case("a clean fabric says so", function()
  sim.fat_tree {}
  local result, page, data = report()
  test.contains(page, "<p>No findings.</p>")
  test.equal({ result.status, data.charts }, { 0 })
end)

test.case("a switch that has gone has its cables, with both their ends", function()
  sim.fat_tree {}
  sim.power_off { node = "leaf02", at = 2 }
  local _, page, data = report()
  test.contains(page, "<b>missing-switch</b>")
  local places = data.findings[1].places
  test.contains(places.nodes, { name = "leaf02", is_gone = true, tier = 1 })
  test.contains(places.cables[1], { name = "spine01", port = 2 })
  test.contains(places.cables[1], { name = "leaf02", port = 5, is_gone = true })
end)

test.case("a command is set as code, and a name that looks like one is not", function()
  local prose = require("ibtally.report.summary").prose
  local function set(text, names)
    return tostring(html.element("p", prose(text, names)))
  end
  test.equal(set("Run `ibtally unstick`."), '<p>Run <code class="command">ibtally unstick</code>.</p>')
  test.equal(set("See a `reboot -f` now", "a `reboot -f`/1"), "<p>See a `reboot -f` now</p>")
  test.equal(set("a`b: run `ls`"), '<p>a`b: run <code class="command">ls</code></p>')
end)

test.case("a young memory is drawn by the hour, and a large fabric's only for the cables that matter", function()
  sim.fat_tree { leaves = 8, hosts = 20 }
  sim.rise { port = "leaf01/3", counters = { SymbolErrorCounter = 1 } }
  test.run("watch", { "--every", "1h", "--count", "4", "--no-phy" })
  clock.sleep(2)
  local _, _, data = report()
  local pasts = 0
  for _ in pairs(data.pasts) do pasts = pasts + 1 end
  local chart = data.pasts[fabric.locate("leaf01").node.guid .. "/3"].charts[1]
  test.equal({ pasts, chart.title, #chart.steps, chart.steps[2][3] }, { 2, "Symbol errors by hour", 3, 3600 })
end)

test.case("columns follow the ports that they are given, also those of another discovery", function()
  sim.fat_tree {}
  local ports = fabric.discover():ports { hosts = "gpu[001-002]", type = "ca" }
  sim.power_off { node = "gpu002" }
  local later = fabric.discover()
  test.equal(tostring(later:columns(ports, { "node.label", "peer" })),
    '{"node.label":["gpu001 mlx5_0",null],"peer":[[null,2]]}')
  test.equal(tostring(pma.sweep(later:ports()):columns(ports, { "PortRcvErrors", "raw_ber" })),
    '{"PortRcvErrors":[0,null],"raw_ber":[[null,2]],"seconds":[0,null]}')
  test.equal({ later:count(ports) }, { 1, 0, 1 })
  test.equal({ later:count(later:ports()) }, { 11, 4, 11 })
  test.contains(select(2, pcall(later.columns, later, ports, { "colour" })), "not a field")
  local sweep = pma.sweep(later:ports())
  test.contains(select(2, pcall(sweep.columns, sweep, ports, { "PortRcvErors" })), "PortRcvErrors")
end)

test.case("--hosts narrows it, and says so", function()
  sim.fat_tree {}
  local _, page, data = report { "--hosts", "gpu[002-003]" }
  test.contains(page, "Only the cables of gpu[002-003], and their paths.")
  test.equal(#data.cabling.number, 4)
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
