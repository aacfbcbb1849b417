-- Tells apart what can be wrong with a RoCE port: its cable, the network, the host, or its PCIe link.
local ber = require "ibtally.measure.ber"
local pauses = require "ibtally.measure.pauses"
local pcie = require "ibtally.measure.pcie"
local units = require "ibtally.common.units"

local PAUSED_TOO_LONG = 0.1 * pauses.MICROSECONDS
local CORRECTED = "rx_corrected_bits_phy"

---@class RoceCause
---@field kind string
---@field words string
---@field counters string[] those that show it

---The counts each second above which a statistic shows its cause.
---@type table<string, number>
local LIMITS = {}

---@param kind string
---@param words string
---@param groups { limit: number, [integer]: string }[]
---@return RoceCause
local function cause_of(kind, words, groups)
  local counters = {}
  for _, group in ipairs(groups) do
    for _, counter in ipairs(group) do
      LIMITS[counter] = group.limit
      table.insert(counters, counter)
    end
  end
  return { kind = kind, words = words, counters = counters }
end

local CABLE = cause_of("bad-cable", "its cable or module is bad", {
  { limit = 0, "rx_crc_errors_phy", "rx_symbol_err_phy", "link_down_events_phy" },
  { limit = 0, "module_unplug", "module_bus_stuck", "module_high_temp", "module_bad_shorted" },
})
local NETWORK = cause_of("paused-by-network", "the network holds it back", {
  { limit = PAUSED_TOO_LONG, unpack(pauses.RECEIVED) },
})
local HOST = cause_of("cannot-keep-up", "this host cannot take what arrives", {
  { limit = PAUSED_TOO_LONG, unpack(pauses.SENT) },
  { limit = 0, "tx_pause_storm_warning_events", "tx_pause_storm_error_events" },
  { limit = 100, "rx_discards_phy", "outbound_pci_buffer_overflow" },
})
local PCIE = cause_of("pcie-errors", "its PCIe link has errors", {
  { limit = 1, "rx_pci_signal_integrity", "tx_pci_signal_integrity" },
})

---@class Sign
---@field counter string
---@field text string

---@param delta Sample
---@param counter string
---@return string
local function rise_text(delta, counter)
  if counter:match("_pause_duration$") then
    return ("%s is %s of the time"):format(counter, units.percent(pauses.share(delta, { counter })))
  end
  return ("%s +%.0f"):format(counter, delta:at_least(counter))
end

---@param delta Sample
---@param limit number
---@return Sign|nil
local function high_bit_error_rate(delta, limit)
  if delta:state(CORRECTED) ~= "ok" or delta:state("rx_bits_phy") ~= "ok" then
    return nil
  end
  local rate = delta:at_least(CORRECTED) / delta:at_least("rx_bits_phy")
  if rate > limit and rate <= 1 then
    return { counter = CORRECTED, text = "raw bit error rate " .. ber.text(rate) }
  end
  return nil
end

---@param cause RoceCause
---@param delta Sample
---@param rules Rules
---@return Sign[]
local function signs_of(cause, delta, rules)
  local signs = {}
  for _, counter in ipairs(cause.counters) do
    local limit = rules.roce_per_second[counter]
    if limit and delta:at_least(counter) > limit * delta.seconds then
      table.insert(signs, { counter = counter, text = rise_text(delta, counter) })
    end
  end
  if cause == CABLE then
    signs[#signs + 1] = high_bit_error_rate(delta, rules.raw_bit_error_rate)
  end
  return signs
end

---@param case Case
---@param link HostLink
---@param delta Sample
---@param netdev string
local function judge(case, link, delta, netdev)
  -- A slow PCIe link is why a host cannot keep up, and is a finding of its own.
  local has_slow_pcie = pcie.shortfall(link, case.after.sweep:get(link, "adapter"))
  for _, cause in ipairs { CABLE, NETWORK, HOST, PCIE } do
    local signs = signs_of(cause, delta, case.rules)
    if #signs > 0 and not (cause == HOST and has_slow_pcie) then
      local texts = {}
      for i, sign in ipairs(signs) do
        texts[i] = sign.text
      end

      local counter = signs[1].counter
      local message = ("%s: at %s, %s in %.0f s"):format(cause.words, netdev, table.concat(texts, ", "), delta.seconds)
      case:add(cause.kind, {
        link = link,
        part = netdev,
        counter = counter,
        value = delta:at_least(counter),
        message = message,
        evidence = message,
        advice = assert(pma.describe(counter == CORRECTED and "rx_crc_errors_phy" or counter)).advice,
        fields = { netdev = netdev },
      })
    end
  end
end

---@param case Case
local function run(case)
  if not case.delta then
    return
  end
  for link, delta, _, netdev in case.delta:rows("net_counters") do
    judge(case, link, delta, netdev)
  end
end

---@type Check
return {
  uses = { "net_counters", "adapter" },
  settings = { roce_per_second = LIMITS },
  kinds = {
    ["paused-by-network"] = { severity = "major", rank = 151, advice = "Look for congestion beyond the switch." },
    ["cannot-keep-up"] = { severity = "major", rank = 152, advice = "Check this host's PCIe link and its load." },
    ["pcie-errors"] = { severity = "major", rank = 122, advice = "Reseat the adapter, and check its slot." },
  },
  run = run,
}
