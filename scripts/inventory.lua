script {
  summary = "List firmware by model, with the odd ones out, modules by part, and the subnet managers",
  description = [[
A node is odd if most nodes with its PSID run other firmware. That is no finding.
For a spreadsheet, add --all and --format csv.]],
  examples = { "ibtally inventory", "ibtally --format csv inventory --all > inventory.csv" },
  args = {
    { "--hosts", type = "hostlist", help = "only these hosts' adapters and the switch ends of their cables" },
    { "--all", help = "a line for each node and each module, instead of the counts" },
  },
  args_from = "ibtally.read.scope",
}

local collect = require "ibtally.read.collect"
local inventory = require "ibtally.measure.inventory"
local managers = require "ibtally.measure.managers"
local scope = require "ibtally.read.scope"
local units = require "ibtally.common.units"

local function labels(items)
  local list = {}
  for i, item in ipairs(items) do
    list[i] = item.label
  end
  return list
end

local function report_firmware(nodes)
  out.text(term.style(("%-16s %-18s %-14s %6s"):format("MODEL", "PSID", "FIRMWARE", "NODES"), "bold"))
  for _, group in ipairs(inventory.by_firmware(nodes)) do
    local first = group.items[1]
    local text = ("%-16s %-18s %-14s %6d"):format(first.model, first.psid or "?", first.firmware, #group.items)
    if group.odd then
      text = ("%s  %s %s"):format(text, term.style("odd:", "yellow"), units.some(labels(group.items), 3))
    end
    out.record("firmware", {
      model = first.model,
      psid = first.psid,
      firmware = first.firmware,
      count = #group.items,
      odd = group.odd,
      nodes = group.odd and labels(group.items) or nil,
      text = text,
    })
  end
end

local function report_parts(modules)
  local line = "%-16s %-18s %-8s %-10s %-10s %7s"
  out.text("")
  out.text(term.style(line:format("VENDOR", "PART", "MEDIUM", "FORM", "FIRMWARE", "MODULES"), "bold"))
  for _, group in ipairs(inventory.by_part(modules)) do
    local first = group.items[1]
    out.record("part", {
      vendor = first.vendor,
      part = first.part,
      medium = first.medium,
      form = first.form,
      firmware = first.firmware,
      count = #group.items,
      text = line:format(first.vendor or "?", first.part or "?", first.medium or "?", first.form or "?",
        first.firmware or "-", #group.items),
    })
  end
end

local function report_each(nodes, modules)
  for _, group in ipairs(inventory.by_firmware(nodes)) do
    for _, item in ipairs(group.items) do
      out.record("node", {
        node = item.node,
        model = item.model,
        psid = item.psid,
        firmware = item.firmware,
        odd = group.odd,
        text = ("%s %-16s %-18s %s%s"):format(
          term.fit(item.label, 24), item.model, item.psid or "?", item.firmware, group.odd and " odd" or ""),
      })
    end
  end
  for _, item in ipairs(modules) do
    out.record("module", {
      port = item.port,
      vendor = item.vendor,
      part = item.part,
      serial = item.serial,
      medium = item.medium,
      form = item.form,
      metres = item.metres,
      firmware = item.firmware,
      text = ("%s %-16s %-18s %s"):format(
        term.fit(item.label, 24), item.vendor or "?", item.part or "?", item.serial or "?"),
    })
  end
end

---@param seen Managers|nil
local function report_managers(seen)
  if not seen then
    return
  end
  for _, manager in ipairs(seen.all) do
    out.record("manager", {
      node = manager.node,
      port_guid = manager.guid,
      lid = manager.lid,
      state = manager.state,
      priority = manager.priority,
      text = false,
    })
  end
  out.text(term.wrap(("Subnet managers: %s."):format(managers.text(seen)), 79))
  out.text("")
end

function main(args)
  local reading = collect.now { sets = { "phy_node", "phy_module", "managers" }, scope = scope.of(args) }
  report_managers(managers.of(reading))
  if not collect.need_phy(reading.sweep) then
    return
  end
  local nodes, without = inventory.nodes(reading.sweep)
  local modules = inventory.modules(reading.sweep)
  if args.all then
    report_each(nodes, modules)
  else
    report_firmware(nodes)
    report_parts(modules)
  end

  local text = units.count(#nodes, "node") .. " and " .. units.count(#modules, "module")
  if without > 0 then
    text = ("%s; %s gave no firmware version"):format(text, units.count(without, "more node"))
  end
  out.summary { nodes = #nodes, nodes_without_firmware = without, modules = #modules, text = text }
end
