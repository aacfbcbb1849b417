-- Exports the physical layer for Prometheus, with the labels `guid` and `port` that the other series have.
local hardware = require "ibtally.read.hardware"
local reading = require "ibtally.read.reading"
local optics = require "ibtally.measure.optics"

local metrics = {}

local COUNTERS = {}
for _, field in ipairs(phy.fields("errors")) do
  local name = assert(pma.describe(field)).metric
  COUNTERS[field] = name and ("infiniband_%s_total"):format(name)
end

local NODE_FIELDS = { "node_firmware", "node_psid", "node_temperature", "node_uptime" }
local MODULE_FIELDS = phy.fields("module")

---What `export_ports` needs.
metrics.SETS = { "phy_errors", "phy_uptime" }

---Reads what `export_node` needs.
---@param ports Port[]
---@return Sweep
function metrics.sweep_nodes(ports)
  local linked = {}
  for _, port in ipairs(ports) do
    linked[#linked + 1] = port.peer and port
  end
  return pma.sweep(linked, { sets = { "phy_node", "phy_uptime", unpack(hardware.SETS) } })
end

---@param name string
---@param value number|nil
---@param labels table
---@param help string
local function gauge(name, value, labels, help)
  if value then
    out.metric("infiniband_" .. name, value, labels, help)
  end
end

---@param guid string
---@param node Values
local function export_firmware(guid, node)
  local labels = { guid = guid }
  local info = { guid = guid, firmware = node.node_firmware, psid = node.node_psid }
  gauge("firmware_info", node.node_firmware and 1, info, "A node's firmware.")
  gauge("chip_temperature_celsius", node.node_temperature, labels, "The temperature of a node's chip.")
  gauge("uptime_seconds", node.node_uptime, labels, "How long a node's firmware has run.")
end

---@param guid string
---@param own Hardware
local function export_hardware(guid, own)
  local identity = own.identity
  local info = {
    guid = guid,
    part = identity.switch_part,
    serial = identity.switch_serial,
    revision = identity.switch_revision,
    product = identity.switch_product,
  }
  gauge("chassis_info", identity.switch_part and 1, info, "A switch's part and serial numbers.")

  local chip, of_switch = own.chip, { guid = guid }
  gauge("chip_temperature_limit_celsius", chip.chip_celsius_high, of_switch, "Where a switch's chip raises its alarm.")
  gauge("chip_temperature_peak_celsius", chip.chip_celsius_peak, of_switch, "The highest that a switch has recorded.")

  for _, supply in ipairs(own.supplies) do
    local labels = { guid = guid, supply = supply.number }
    gauge("power_supply_present", supply.psu_present, labels, "1 if a switch's power supply is fitted.")
    gauge("power_supply_dc_ok", supply.psu_dc_ok, labels, "1 if a switch's power supply gives power.")
    gauge("power_supply_fan_ok", supply.psu_fan_ok, labels, "1 if the fan of a switch's power supply works.")
    gauge("power_supply_watts", supply.psu_watts, labels, "The power that a switch's supply gives.")
  end
  for _, fan in ipairs(own.fans) do
    local labels = { guid = guid, fan = fan.number }
    gauge("fan_rpm", fan.fan_rpm, labels, "The speed at one of a switch's tachometers.")
    gauge("fan_too_slow", fan.fan_too_slow, labels, "1 if the switch flags that speed as below its limit.")
    gauge("fan_too_fast", fan.fan_too_fast, labels, "1 if the switch flags that speed as above its limit.")
  end
  for _, sensor in ipairs(own.sensors) do
    local labels = { guid = guid, sensor = sensor.number }
    gauge("board_temperature_celsius", sensor.sensor_celsius, labels, "The temperature on a switch's board.")
  end
end

---@param port Port
---@param module Values
local function export_module(port, module)
  local labels = { guid = port.guid, port = port.number }
  local info = {
    guid = port.guid,
    port = port.number,
    vendor = module.module_vendor,
    part = module.module_part,
    serial = module.module_serial,
    medium = module.module_medium,
  }
  gauge("module_info", module.module_serial and 1, info, "The module in a port.")
  if optics.is_absurd(port, module) then
    return
  end
  gauge("module_temperature_celsius", module.module_temperature, labels, "The temperature of the module in a port.")
  gauge("module_rx_power_low_dbm", module.rx_power_low, labels, "The module's own lower limit for the light received.")
  for _, name in ipairs { "rx_power", "tx_power" } do
    for i, power in ipairs(optics.lanes(module, name)) do
      labels.lane = i - 1
      gauge("module_" .. name .. "_dbm", power, labels, "The light on one of the port's own lanes.")
    end
  end
end

-- A prime, since GUIDs come in steps.
local SHARES = 61

---Parts some ports into shares, by their nodes. A node keeps its share when others come and go.
---@param ports Port[]
---@return Port[][]
function metrics.shares_of(ports)
  local shares = {}
  for i = 1, SHARES do
    shares[i] = {}
  end
  for _, port in ipairs(ports) do
    table.insert(shares[tonumber(port.guid:sub(-8), 16) % SHARES + 1], port)
  end
  return shares
end

---Reads and exports the modules of those ports that have answered.
---@param totals Sweep
local function export_modules(totals)
  local ports = {}
  for port in totals:each() do
    table.insert(ports, port)
  end
  if #ports == 0 then
    return
  end
  for port, sample in pma.sweep(ports, { sets = { "phy_module" } }):each() do
    export_module(port, reading.values(sample, MODULE_FIELDS))
  end
end

-- Under `serve`, a round starts on no further share's modules after this many seconds.
local MODULE_SECONDS = 2

-- Each share's modules as they were last read, and the share that is first in line.
---@type table<integer, string>
local versions = {}
local first_in_line = 1

---Exports the bit error counts and the modules of some ports. Under `serve`, each share's modules are read once in a
---period, at a time of its own.
---@param shares Port[][]
---@param sweep Sweep
---@param period number seconds
function metrics.export_ports(shares, sweep, period)
  local start, spent = first_in_line, 0
  for step = 0, SHARES - 1 do
    local i = (start - 1 + step) % SHARES + 1
    local totals = sweep:only(shares[i])
    out.metrics(COUNTERS, totals)

    local began = clock.now()
    local turn = period > 0 and math.floor(began / period + i / SHARES) or began
    local version = turn .. " " .. totals:having("phy_errors")
    if version ~= versions[i] and (spent < MODULE_SECONDS or not state.round()) then
      versions[i], first_in_line = version, i % SHARES + 1
    end
    if versions[i] then
      out.reuse("modules " .. i, versions[i], function()
        export_modules(totals)
        spent = spent + clock.now() - began
      end)
    end
  end
end

---Exports the firmware and the hardware of the node of some ports that share a GUID.
---@param ports Port[]
---@param sweep Sweep
function metrics.export_node(ports, sweep)
  local node, guid = ports[1].node, ports[1].guid
  for _, own in pairs(node.type == "switch" and hardware.gather(sweep:only { node }) or {}) do
    export_hardware(guid, own)
  end
  for _, port in ipairs(ports) do
    local sample = sweep:get(port)
    if sample then
      return export_firmware(guid, reading.values(sample, NODE_FIELDS))
    end
  end
end

return metrics
