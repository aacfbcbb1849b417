script {
  summary = "Show everything about one cable, both ends side by side, to paste into a ticket",
  description = "Given a LID or a GUID, it does not discover the whole fabric. It clears nothing.",
  examples = { "ibtally inspect leaf01/3", "ibtally inspect 0xfc6a1c0300b00101/3 --window 1m" },
  args = {
    { "address", required = true, help = "either end: a host, or a switch with /PORT" },
    { "--window", type = "duration", default = "5s", positive = true, help = "time between the two readings" },
    { "--threshold-file", type = "file", help = "overrides of the rules; by default /etc/ibtally/health.conf" },
  },
}

local catalog = require "ibtally.diagnose.catalog"
local diagnosis = require "ibtally.diagnosis"
local readings = require "ibtally.readings"
local sheet = require "ibtally.show.sheet"
local units = require "ibtally.common.units"

local TITLE_WIDTH = 13
local WIDEST = 110

local function locate(address)
  local port, err = fabric.locate(address, { linked = true })
  if err and err.kind == "not-found" then
    err:dismiss()
    out.reject(err.message)
  elseif port and port.number == 0 then
    out.reject(("%s is a switch: add the cable's port, as in %s/1"):format(port.node.label, address))
  end
  return port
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

function main(args)
  local options = diagnosis.options(args, catalog.cables)
  local port = locate(args.address)
  if not port then
    return
  end
  local taken = readings.of_ports({ port, port.peer }, args.window, { sets = sheet.SETS })
  options.whole = false
  options.rules.phy = true
  options.rules.optics = taken.after.sweep:having("phy_module") > 0
  local findings, case = diagnosis.run(taken, options)

  local width = math.min(term.size() or WIDEST, WIDEST) - 1
  local sides = {}
  for i, one in ipairs { port, port.peer } do
    sides[i] = sheet.gather(case, one)
    report_end(sides[i])
  end
  print_sheet(sides, width)

  for _, finding in ipairs(findings) do
    local title = term.style(finding.kind .. ":", "yellow")
    diagnosis.report(finding, term.wrap(("%s %s %s"):format(title, finding.evidence, finding.advice), width))
  end
  if port.state ~= "Down" and not port.peer then
    out.unchecked { kind = "unreachable", port = port, message = "the far end of the cable is not known" }
  end
  local when = "Read at " .. units.time(case.after.time)
  local span = case.delta and ", over " .. units.duration(case.delta.seconds) or ""
  local lacking = case.after.sweep:having("phy_node") == 0 and "; no PHY data" or ""
  local is_clean = #findings == 0 and #case.unsure == 0 and case.after.sweep.count == 2
  out.summary { text = when .. span .. lacking .. (is_clean and "; no findings." or ".") }
end
