-- The ports as the page's script reads them. Go packs them in columns, so that a large fabric costs no Lua.
local ber = require "ibtally.measure.ber"
local cabling = require "ibtally.common.cabling"
local more = require "ibtally.read.more"
local optics = require "ibtally.measure.optics"
local record = require "ibtally.measure.record"

local ports = {}

-- Waits, management drops and relay errors are common on a healthy fabric.
local COMMON = { PortXmitWait = true, VL15Dropped = true, QP1Dropped = true, PortRcvSwitchRelayErrors = true }

---What the page calls errors.
ports.ERRORS = { "PortFECUncorrectableBlockCtr" }
for _, counter in ipairs(pma.counters("errors")) do
  if not COMMON[counter] then
    table.insert(ports.ERRORS, counter)
  end
end

local FIELDS = {
  "node", "node.label", "node.name", "node.guid", "node.type", "node.tier",
  "number", "guid", "lid", "cage_label", "state", "width", "speed", "gbps", "peer",
}

---Lists the errors, the bit errors and their rates, and some further counters.
---@param further string[]
---@return string[]
local function counters_with(further)
  local counters = { unpack(ports.ERRORS) }
  for _, stage in ipairs(ber.STAGES) do
    table.insert(counters, stage .. "_ber")
    table.insert(counters, ber.COUNTER_OF[stage .. "_ber"])
  end
  for _, counter in ipairs(further) do
    table.insert(counters, counter)
  end
  return counters
end

local OF_A_WINDOW = counters_with { "PortXmitData", "PortXmitPkts", "PortXmitWait" }
local BESIDE_A_WINDOW = counters_with { "phy_received_bits", "node_uptime" }
local WITHOUT_A_WINDOW = counters_with { "phy_received_bits", "node_uptime", "PortXmitData", "PortXmitWait" }

---What rose between two readings.
---@class ReportWindow
---@field start number
---@field rises Columns
---@field earlier? Columns the links' capacities at its start, if the topology was another then

---Packs what the page needs of a case's delta, which is far smaller than the delta.
---@param case Case
---@return ReportWindow
function ports.window(case)
  local list, before = case.after.ports, case.before.fabric
  return {
    start = assert(case.before.time),
    rises = case.delta:columns(list, OF_A_WINDOW),
    earlier = before ~= case.after.fabric and before:columns(list, { "gbps" }) or nil,
  }
end

---Gives the elements that hold the columns.
---@param shown Shown
---@return (Markup|false)[]
function ports.columns(shown)
  local after, window = shown.after, shown.window
  return {
    html.data("cabling", after.fabric:columns(after.ports, FIELDS)),
    html.data("totals", assert(after.sweep):columns(after.ports, window and BESIDE_A_WINDOW or WITHOUT_A_WINDOW)),
    window and html.data("rises", window.rises) or false,
    window and window.earlier and html.data("earlier", window.earlier) or false,
  }
end

---@param module Values
---@return string|nil
local function module_text(module)
  if not module.module_serial then
    return nil
  end
  local vendor, part = module.module_vendor or "", module.module_part or ""
  local parts = { ("%s %s, serial %s"):format(vendor, part, module.module_serial) }
  parts[#parts + 1] = module.module_temperature and ("%.0f C"):format(module.module_temperature)
  local powers = optics.lanes(module, "rx_power")
  if #powers > 0 then
    table.insert(parts, "receives " .. table.concat(powers, ", ") .. " dBm")
  end
  return table.concat(parts, "; ")
end

---Describes the modules that have been read.
---@param after Reading
---@return table<string, string> texts by port
function ports.modules(after)
  local texts = {}
  for _, port in ipairs(more.ports(after, "phy_module")) do
    texts[cabling.key(port)] = module_text(more.values(after, "phy_module", port))
  end
  return texts
end

---Describes the ports whose record the memory has ended: the time that is still judged, and its bit error rates.
---@param shown Shown
---@return table<string, { era: string, means: (number|false)[] }> by port
function ports.ended_records(shown)
  local ended, sweep = {}, assert(shown.after.sweep)
  for key, mark in pairs(shown.marks) do
    local port = shown.after.fabric:find(key)
    local totals = port and sweep:get(port)
    local era = totals and record.era(totals, mark)
    if port and era and era.mark then
      local means = ber.means(port, sweep, mark) or {}
      ended[key] = { era = record.era_text(era), means = {} }
      for i, stage in ipairs(ber.STAGES) do
        ended[key].means[i] = means[stage] or false
      end
    end
  end
  return ended
end

return ports
