script {
  summary = "Show everything about one cable or one switch, to paste into a ticket",
  description = [[
A cable has its two ends side by side, and its past if a `watch` has kept that.
A switch with no port gives its identity, supplies, fans and temperatures.
Given a LID or a GUID, it discovers the whole fabric only for a cable between switches, to say whom it would cut off
to pull that. A fault that a `watch` has left open is a finding. It clears nothing.]],
  examples = {
    "ibtally inspect leaf01/3",
    "ibtally inspect 0xfc6a1c0300b00101/3 --window 1m",
    "ibtally inspect leaf01",
  },
  args = {
    { "address", required = true, help = "a switch; or a cable's end: a host, or a switch with /PORT" },
    { "--window", type = "duration", default = "5s", positive = true, help = "time between the two readings" },
    { "--threshold-file", type = "file", help = "overrides of the rules; by default /etc/ibtally/health.conf" },
  },
}

local cablepast = require "ibtally.show.cablepast"
local catalog = require "ibtally.diagnose.catalog"
local diagnosis = require "ibtally.diagnosis"
local hardware = require "ibtally.read.hardware"
local optics = require "ibtally.measure.optics"
local reading = require "ibtally.read.reading"
local readings = require "ibtally.readings"
local recall = require "ibtally.memory.recall"
local sheet = require "ibtally.show.sheet"
local switchsheet = require "ibtally.show.switchsheet"
local units = require "ibtally.common.units"
local unsettled = require "ibtally.track.unsettled"

local TITLE_WIDTH = 13
local WIDEST = 110

local function locate(address)
  local port, err = fabric.locate(address, { linked = true })
  if err and err.kind == "not-found" then
    err:dismiss()
    out.reject(err.message)
  end
  return port
end

---Finds a port again in the whole fabric, if its cable joins two switches. Only that shows who depends on it.
---@param port Port
---@return Port|nil
local function in_whole_fabric(port)
  if port.node.type ~= "switch" or not port.peer or port.peer.node.type ~= "switch" then
    return nil
  end
  local same
  acks.survey(function() -- what cannot be reached elsewhere says nothing about this cable
    same = fabric.discover():find(port)
  end)
  return same and same.peer and same or nil
end

-- Writes one title with a cell for each end. A long cell goes on in further lines.
local function print_row(title, cells, width)
  local columns, height = {}, 1
  for i, cell in ipairs(cells) do
    columns[i] = {}
    for line in term.wrap(cell, width - 1):gmatch("[^\n]+") do
      table.insert(columns[i], line)
    end
    height = math.max(height, #columns[i])
  end
  for row = 1, height do
    local line = term.fit(row == 1 and title or "", TITLE_WIDTH)
    for _, column in ipairs(columns) do
      local cell = column[row] or ""
      line = line .. cell .. (" "):rep(math.max(width - term.width(cell), 1))
    end
    out.text((line:gsub(" +$", "")))
  end
end

local function print_sheet(sides, width)
  local cell_width = math.floor((width - TITLE_WIDTH) / #sides)
  local names, lines = {}, {}
  for i, side in ipairs(sides) do
    names[i] = side.port.label
    lines[i] = sheet.lines(side)
  end
  print_row("", names, cell_width)
  for _, title in ipairs(sheet.TITLES) do
    local cells, is_known = {}, false
    for i, own in ipairs(lines) do
      cells[i] = own[title] or "-"
      is_known = is_known or own[title] ~= nil
    end
    if is_known then
      print_row(title, cells, cell_width)
    end
  end
end

local function report_end(side)
  local rates = side.rates or {}
  out.record("end", {
    port = side.port,
    state = side.port.state,
    width = side.port.width,
    speed = side.port.speed,
    raw_ber = rates.raw,
    effective_ber = rates.effective,
    symbol_ber = rates.symbol,
    totals = side.total,
    rises = side.rise,
    text = false,
  })
end

---@param findings Finding[]
---@param width integer
local function report_findings(findings, width)
  for _, finding in ipairs(findings) do
    local title = term.style(finding.kind .. ":", "yellow")
    diagnosis.report(finding, term.wrap(("%s %s %s"):format(title, finding.evidence, finding.advice), width))
  end
end

local FIRMWARE_FIELDS = { "node_firmware", "node_psid", "node_uptime" }

---@param sweep Sweep of one switch's ports
---@return Values firmware
---@return { port: Port, celsius: number }[] modules
local function firmware_and_modules(sweep)
  local firmware, modules = nil, {}
  for port, sample in sweep:each() do
    firmware = firmware or reading.values(sample, FIRMWARE_FIELDS)
    local module = reading.values(sample, phy.fields("module"))
    if module.module_temperature and not optics.is_absurd(port, module) then
      table.insert(modules, { port = port, celsius = module.module_temperature })
    end
  end
  return firmware or {}, modules
end

---@param node Node
---@param own Hardware
local function report_hardware(node, own)
  local parts = {
    identity = { own.identity },
    chip = { own.chip },
    supply = own.supplies,
    fan = own.fans,
    sensor = own.sensors,
  }
  out.labels("hardware", { "node", "node_guid", "part", "number" })
  for _, sort in ipairs { "identity", "chip", "supply", "fan", "sensor" } do
    for _, values in ipairs(parts[sort]) do
      if next(values) then
        out.record("hardware", { node = node, part = sort, number = values.number, values = values, text = false })
      end
    end
  end
end

---@param port Port a switch's port 0
---@param args table
---@param width integer
local function inspect_switch(port, args, width)
  local node = port.node
  local sets = { "phy_node", "phy_uptime", "phy_module", unpack(hardware.SETS) }
  local sweep = pma.sweep({ node }, { sets = sets })
  local own = hardware.gather(sweep)[node] or hardware.nothing()
  report_hardware(node, own)
  for _, row in ipairs(switchsheet.rows(node, own, firmware_and_modules(sweep))) do
    print_row(row.title, { row.text }, width - TITLE_WIDTH)
  end

  local options = diagnosis.options(args, catalog.choose { "chassis" })
  options.whole = false
  options.quiet = true -- the sweep has said what it could not read
  options.hardware = { [node] = own }
  local findings = diagnosis.run(reading.alone { fabric = port.fabric, ports = {} }, options)
  report_findings(findings, width)

  local is_judged = #own.supplies > 0 or #own.fans > 0 or own.chip.chip_celsius ~= nil
  if not is_judged and not fabric.traits().live then
    local message = "the file holds none of this switch's hardware: take the snapshot with --phy"
    out.unchecked { kind = "no-phy", node = node, message = message }
  end

  local ending = "."
  if not is_judged then
    ending = "; no supply, fan or temperature was judged."
  elseif #findings == 0 and not own.failure then
    ending = "; no findings in what it reports."
  end
  out.summary { text = "Read at " .. units.when(sweep.time or clock.now()) .. ending }
end

function main(args)
  local options = diagnosis.options(args, catalog.cables)
  local port = locate(args.address)
  if not port then
    return
  end
  local width = math.min(term.size() or WIDEST, WIDEST) - 1
  if port.number == 0 then
    return inspect_switch(port, args, width)
  end

  local in_whole = in_whole_fabric(port)
  port = in_whole or port
  options.has_all_links = in_whole ~= nil

  local taken = readings.of_ports({ port, port.peer }, args.window, { sets = sheet.SETS })
  recall.lend(options, port.fabric)
  options.whole = false
  options.with_old_faults = true
  options.rules.phy = true
  local _, case = diagnosis.run(taken, options)
  unsettled.add(case)
  local findings = case.findings

  local sides = {}
  for i, one in ipairs { port, port.peer } do
    sides[i] = sheet.gather(case, one)
    report_end(sides[i])
  end
  print_sheet(sides, width)
  cablepast.report(case, port, width)

  report_findings(findings, width)
  if port.state ~= "Down" and not port.peer then
    out.unchecked { kind = "unreachable", port = port, message = "the far end of the cable is not known" }
  end
  local when = "Read at " .. units.when(case.after.time)
  local span = case.delta and ", over " .. units.duration(case.delta.seconds) or ""
  local lacking = case.after.sweep:having("phy_node") == 0 and "; no PHY data" or ""
  local is_clean = #findings == 0 and #case.unsure == 0 and case.after.sweep.count == 2
  out.summary { text = when .. span .. lacking .. (is_clean and "; no findings." or ".") }
end
