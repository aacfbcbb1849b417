-- The switches' own hardware, as the page's table reads it.
local switchsheet = require "ibtally.show.switchsheet"

local switches = {}

-- Of more switches than this, only those with a finding or a failed read have a line for each part.
local FEW = 200

---@param supplies Part[]
---@return string|false
local function supplies_text(supplies)
  local fitted, giving, unknown = 0, 0, 0
  for _, supply in ipairs(supplies) do
    if supply.psu_present ~= 0 then
      fitted = fitted + 1
      giving = giving + (supply.psu_dc_ok == 1 and 1 or 0)
      unknown = unknown + (supply.psu_dc_ok and 0 or 1)
    end
  end
  if unknown > 0 then
    return ("%d fitted, state not reported"):format(fitted)
  end
  return #supplies > 0 and ("%d of %d give power"):format(giving, fitted)
end

---@param fans Part[]
---@return string|false
local function fans_text(fans)
  local flagged, still = 0, 0
  for _, fan in ipairs(fans) do
    if fan.fan_rpm == 0 then
      still = still + 1
    elseif fan.fan_too_slow == 1 or fan.fan_too_fast == 1 then
      flagged = flagged + 1
    end
  end
  local still_text = still > 0 and (", %d at 0 rpm"):format(still) or ""
  local flagged_text = flagged > 0 and (", %d flagged"):format(flagged) or ""
  return #fans > 0 and #fans .. still_text .. flagged_text
end

---@param own Hardware
---@return string[]
local function details(own)
  local lines = {}
  for _, supply in ipairs(own.supplies) do
    table.insert(lines, ("Supply %s: %s"):format(supply.number, switchsheet.supply_text(supply)))
  end
  for _, fan in ipairs(own.fans) do
    local has_news = fan.fan_rpm or fan.fan_too_slow == 1 or fan.fan_too_fast == 1
    lines[#lines + 1] = has_news and ("Fan %s: %s"):format(fan.number, switchsheet.fan_text(fan)) or nil
  end
  local chip = switchsheet.chip_text(own.chip)
  lines[#lines + 1] = chip and "Chip: " .. chip
  lines[#lines + 1] = own.failure and "Not all of it was read: " .. own.failure.message
  return lines
end

---Describes each switch whose hardware has been read. False stands for what it does not report.
---@param shown Shown
---@return table[] rows switches.js names the columns
function switches.describe(shown)
  local rows, count, has_finding = {}, 0, {}
  for _ in pairs(shown.hardware) do
    count = count + 1
  end
  for _, finding in ipairs(shown.findings) do
    if finding.subject.sort == "node" then
      has_finding[finding.subject.node_guid] = true
    end
  end

  for node, own in pairs(shown.hardware) do
    local is_in_full = count <= FEW or has_finding[node.guid] or own.failure
    local identity = own.identity
    table.insert(rows, {
      node.guid,
      node:port(0).lid,
      identity.switch_part or false,
      identity.switch_serial or false,
      supplies_text(own.supplies),
      fans_text(own.fans),
      own.chip.chip_celsius or false,
      is_in_full and details(own) or false,
    })
  end
  table.sort(rows, function(a, b)
    return a[1] < b[1]
  end)
  return rows
end

return switches
