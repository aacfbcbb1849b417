-- Words a switch's identity, supplies, fans and temperatures, for a ticket.
local units = require "ibtally.common.units"

local switchsheet = {}

local NOT_REPORTED = "not reported"

---@class SheetRow
---@field title string
---@field text string

---@param format string
---@param value any
---@return string|nil
local function if_known(format, value)
  return value and format:format(value)
end

---Joins those of some phrases that are not nil.
---@param ... string|nil
---@return string|nil
local function joined(...)
  local known = {}
  for i = 1, select("#", ...) do
    known[#known + 1] = select(i, ...)
  end
  return known[1] and table.concat(known, ", ")
end

---@param supply Part
---@return string|nil
function switchsheet.supply_text(supply)
  if supply.psu_present == 0 then
    return "not fitted"
  end
  return joined(
    ({ [0] = "gives no power", "gives power" })[supply.psu_dc_ok] or "state not reported",
    if_known("%d W", supply.psu_watts),
    ({ [0] = "fan failed", "fan good" })[supply.psu_fan_ok],
    if_known("part %s", supply.psu_part),
    if_known("serial %s", supply.psu_serial))
end

---@param fan Part
---@return string|nil
function switchsheet.fan_text(fan)
  return joined(
    if_known("%d rpm", fan.fan_rpm),
    fan.fan_too_slow == 1 and "flagged as too slow" or nil,
    fan.fan_too_fast == 1 and "flagged as too fast" or nil)
end

---@param chip Values
---@return string|nil
function switchsheet.chip_text(chip)
  return joined(
    if_known("%.0f C", chip.chip_celsius),
    if_known("peak %.0f C", chip.chip_celsius_peak),
    if_known("alarm above %.0f C", chip.chip_celsius_high),
    if_known("until below %.0f C", chip.chip_celsius_low))
end

---@param sensor Part
---@return string|nil
local function sensor_text(sensor)
  return joined(if_known("%.0f C", sensor.sensor_celsius), sensor.sensor_name)
end

---Gives the rows of a switch's sheet.
---@param node Node
---@param own Hardware
---@param firmware Values of the sets phy_node and phy_uptime
---@param modules { port: Port, celsius: number }[]
---@return SheetRow[]
function switchsheet.rows(node, own, firmware, modules)
  local rows = {}
  local lacking = own.failure and "not read" or NOT_REPORTED

  ---@param title string
  ---@param text string|nil
  local function add(title, text)
    table.insert(rows, { title = title, text = text or lacking })
  end

  ---@param title string
  ---@param parts Part[]
  ---@param word fun(part: Part): string|nil
  local function add_each(title, parts, word)
    for _, part in ipairs(parts) do
      add(title .. " " .. part.number, word(part))
    end
  end

  local identity = own.identity
  add("Switch", ("%s, %s"):format(node.name, node.guid))
  add("Product", identity.switch_product)
  add("Part", joined(identity.switch_part, if_known("revision %s", identity.switch_revision)))
  add("Serial", identity.switch_serial)
  add("Ports", joined(tostring(node.port_count), if_known("in %d cages", identity.switch_cages)))
  add("Firmware", joined(firmware.node_firmware, if_known("PSID %s", firmware.node_psid)))
  add("Uptime", firmware.node_uptime and units.duration(firmware.node_uptime))

  add_each("Supply", own.supplies, switchsheet.supply_text)
  if #own.supplies == 0 then
    add("Supplies", nil)
  end
  add("Chip", switchsheet.chip_text(own.chip))
  add_each("Sensor", own.sensors, sensor_text)
  add_each("Fan", own.fans, switchsheet.fan_text)
  if #own.fans == 0 then
    add("Fans", nil)
  end

  local temperatures = {}
  for i, module in ipairs(modules) do
    temperatures[i] = ("%s:%.0f"):format(module.port.number, module.celsius)
  end
  add("Modules", temperatures[1] and "C at each port " .. table.concat(temperatures, " "))
  return rows
end

return switchsheet
