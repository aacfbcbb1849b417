-- Tells apart what can be wrong with a RoCE port: its cable, the network, the host, or its PCIe link.
local ber = require "ibtally.phy.ber"
local units = require "ibtally.units"

local roce = {}

---@class RoceCause
---@field kind string bad-cable, paused-by-network, cannot-keep-up, pcie-errors or slow-pcie
---@field netdev? string
---@field counter? string the first that shows it
---@field message string

local MICROSECONDS = 1e6
local PAUSED_TOO_LONG = 0.1 * MICROSECONDS
local RAW_BIT_ERROR_RATE = 1e-5

-- Gb/s that one PCIe lane carries for each GT/s, after its line code.
local function lane_gbps(speed)
  return speed * (speed < 8 and 0.8 or 128 / 130)
end

---@param prefix string
---@param ending string
---@return string[]
local function by_priority(prefix, ending)
  local names = {}
  for priority = 0, 7 do
    names[priority + 1] = ("%s_prio%d_%s"):format(prefix, priority, ending)
  end
  return names
end

local PAUSED = { "rx_global_pause_duration", unpack(by_priority("rx", "pause_duration")) }
local PAUSING = { "tx_global_pause_duration", unpack(by_priority("tx", "pause_duration")) }

local CAUSES = {
  {
    kind = "bad-cable",
    words = "its cable or module is bad",
    limits = {
      [0] = { "rx_crc_errors_phy", "rx_symbol_err_phy", "link_down_events_phy", "module_unplug", "module_bus_stuck",
        "module_high_temp", "module_bad_shorted" },
    },
  },
  { kind = "paused-by-network", words = "the network holds it back", limits = { [PAUSED_TOO_LONG] = PAUSED } },
  {
    kind = "cannot-keep-up",
    words = "this host cannot take what arrives",
    limits = {
      [PAUSED_TOO_LONG] = PAUSING,
      [0] = { "tx_pause_storm_warning_events", "tx_pause_storm_error_events" },
      [100] = { "rx_discards_phy", "outbound_pci_buffer_overflow" },
    },
  },
  {
    kind = "pcie-errors",
    words = "its PCIe link has errors",
    limits = { [1] = { "rx_pci_signal_integrity", "tx_pci_signal_integrity" } },
  },
}

---The counts each second above which a statistic shows its cause. Pauses are in microseconds.
---@type table<string, number>
roce.LIMITS = {}
for _, cause in ipairs(CAUSES) do
  cause.counters = {}
  for limit, counters in pairs(cause.limits) do
    for _, counter in ipairs(counters) do
      roce.LIMITS[counter] = limit
      table.insert(cause.counters, counter)
    end
  end
end

---Tells whether `judge` looks at a counter.
---@param counter string
---@return boolean
function roce.has_cause(counter)
  return roce.LIMITS[counter] ~= nil
end

---@param delta Sample
---@param counters string[]
---@return number|nil
local function largest_share(delta, counters)
  local largest
  for _, counter in ipairs(counters) do
    if delta:state(counter) == "ok" then
      largest = math.max(largest or 0, math.min(delta[counter] / MICROSECONDS / delta.seconds, 1))
    end
  end
  return largest
end

---Gives the share of the time that the network held a port back, and the share that the port held the network back,
---each for the priority that had the most. One that is not known is nil.
---@param delta Sample of `rdma.net_counters`
---@return number|nil paused
---@return number|nil pausing
function roce.pause_shares(delta)
  return largest_share(delta, PAUSED), largest_share(delta, PAUSING)
end

---Finds a PCIe link that runs below what the adapter can do, and too slowly for the port.
---@param link HostLink
---@return RoceCause|nil
function roce.slow_pcie(link)
  local adapter = rdma.adapter(link) or {}
  if not (adapter.pcie_speed and adapter.pcie_width and adapter.best_pcie_speed and adapter.best_pcie_width) then
    return nil
  end
  local gbps = lane_gbps(adapter.pcie_speed) * adapter.pcie_width
  if gbps >= lane_gbps(adapter.best_pcie_speed) * adapter.best_pcie_width or gbps >= (link.gbps or 0) then
    return nil
  end
  local message = "its PCIe link runs at %g GT/s x%d (%.0f Gb/s), too slowly for %g Gb/s; "
    .. "the adapter can do %g GT/s x%d. Reseat the adapter, and check its slot"
  return {
    kind = "slow-pcie",
    message = message:format(
      adapter.pcie_speed, adapter.pcie_width, gbps, link.gbps, adapter.best_pcie_speed, adapter.best_pcie_width),
  }
end

---@param delta Sample
---@param counter string
---@return string
local function rise_text(delta, counter)
  if counter:match("_pause_duration$") then
    return ("%s is %s of the time"):format(counter, units.percent(largest_share(delta, { counter })))
  end
  return ("%s +%.0f"):format(counter, delta:at_least(counter))
end

---@param delta Sample
---@return string|nil
local function high_bit_error_rate(delta)
  if delta:state("rx_corrected_bits_phy") ~= "ok" or delta:state("rx_bits_phy") ~= "ok" then
    return nil
  end
  local rate = delta:at_least("rx_corrected_bits_phy") / delta:at_least("rx_bits_phy")
  return rate > RAW_BIT_ERROR_RATE and rate <= 1 and "raw bit error rate " .. ber.text(rate) or nil
end

---Lists the causes that a network device's statistics show.
---@param link HostLink
---@param netdev string
---@param delta Sample
---@param limits table<string, number> a counter that has none is not judged
---@return RoceCause[]
function roce.judge(link, netdev, delta, limits)
  local found = {}
  for _, cause in ipairs(CAUSES) do
    local signs, first = {}, nil
    for _, counter in ipairs(cause.counters) do
      if limits[counter] and delta:at_least(counter) > limits[counter] * delta.seconds then
        table.insert(signs, rise_text(delta, counter))
        first = first or counter
      end
    end
    local bit_errors = cause.kind == "bad-cable" and high_bit_error_rate(delta)
    if bit_errors then
      table.insert(signs, bit_errors)
    end

    -- A slow PCIe link is why a host cannot keep up, and has been reported.
    if #signs > 0 and not (cause.kind == "cannot-keep-up" and roce.slow_pcie(link)) then
      local advice = assert(pma.describe(first or "rx_crc_errors_phy")).advice
      local message = ("%s: at %s, %s in %.0f s. %s"):format(
        cause.words, netdev, table.concat(signs, ", "), delta.seconds, advice)
      table.insert(found, { kind = cause.kind, netdev = netdev, counter = first, message = message })
    end
  end
  return found
end

---Reports a cause as a finding.
---@param link HostLink
---@param cause RoceCause
---@return table fields
function roce.report(link, cause)
  local fields = {
    device = link.device,
    port = link.number,
    kind = cause.kind,
    netdev = cause.netdev,
    counter = cause.counter,
    message = cause.message,
    text = link.name .. ": " .. cause.message,
  }
  out.finding(fields)
  return fields
end

return roce
