-- Tells apart what can be wrong with a RoCE port: its cable, the network, the host, or its PCIe link.
local ber = require "ibtally.measure.ber"
local pauses = require "ibtally.measure.pauses"
local pcie = require "ibtally.measure.pcie"
local units = require "ibtally.common.units"

local PAUSED_TOO_LONG = 0.1 * pauses.MICROSECONDS
local CORRECTED = "rx_corrected_bits_phy"
local LAST_LANE = 7

-- This many times its limit, a rate is far over it.
local FAR = 10

-- A lane with this share of the errors is the bad one.
local MOST = 0.75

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
  { limit = 0, "rx_crc_errors_phy", "rx_symbol_err_phy", "rx_pcs_symbol_err_phy", "rx_fcs_err_frames" },
  { limit = 0, "link_down_events_phy" },
  { limit = 0, "module_unplug", "module_bus_stuck", "module_high_temp", "module_bad_shorted" },
})
local NETWORK = cause_of("paused-by-network", "the network holds it back", {
  { limit = PAUSED_TOO_LONG, unpack(pauses.RECEIVED) },
})
local HOST = cause_of("cannot-keep-up", "this host cannot take what arrives", {
  { limit = PAUSED_TOO_LONG, unpack(pauses.SENT) },
  { limit = 0, "tx_pause_storm_warning_events", "tx_pause_storm_error_events" },
  { limit = 100, "rx_discards_phy", "rx_stat_discard", "outbound_pci_buffer_overflow" },
})
local PCIE = cause_of("pcie-errors", "its PCIe link has errors", {
  { limit = 1, "rx_pci_signal_integrity", "tx_pci_signal_integrity" },
})

---@class Sign
---@field counter string
---@field text string
---@field severity? Severity if it is the only sign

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
---@return string words that follow a rate
local function bad_lane(delta)
  local errors_on = {}
  for _, counter in ipairs(delta:names("ok")) do
    local lane = tonumber(counter:match("^rx_err_lane_(%d)_phy$"))
    errors_on[lane or -1] = lane and delta[counter]
  end
  for lane = 0, errors_on[1] and LAST_LANE or -1 do
    local share = (errors_on[lane] or 0) / delta[CORRECTED]
    if share >= MOST then
      return (", %s of it on lane %d"):format(units.percent(math.min(share, 1)), lane)
    end
  end
  return ""
end

---No driver counts the bits that arrive, so they come from the link's rate and the time.
---@param case Case
---@param link HostLink
---@param delta Sample
---@return Sign|nil
local function high_bit_error_rate(case, link, delta)
  local state, limit = delta:state(CORRECTED), case.rules.roce_bit_error_rate
  if state == "absent" or link.state ~= "Active" then
    return nil
  end
  local rate = state == "ok" and link.gbps and delta[CORRECTED] / (link.gbps * 1e9 * delta.seconds)
  if not rate or rate > 1 then
    local message = "its corrected bits or its rate cannot be believed, so its bit error rate is not known"
    case:doubt { kind = state == "ok" and "impossible" or state, link = link, counter = CORRECTED, message = message }
  elseif rate > limit then
    local text = "raw bit error rate " .. ber.text(rate) .. bad_lane(delta)
    return { counter = CORRECTED, text = text, severity = rate >= FAR * limit and "major" or "minor" }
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
    signs[#signs + 1] = cause == CABLE and high_bit_error_rate(case, link, delta) or nil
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
        severity = signs[1].severity,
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
  settings = { roce_per_second = LIMITS, roce_bit_error_rate = 1e-5 },
  kinds = {
    ["paused-by-network"] = { severity = "major", rank = 151, advice = "Look for congestion beyond the switch." },
    ["cannot-keep-up"] = { severity = "major", rank = 152, advice = "Check this host's PCIe link and its load." },
    ["pcie-errors"] = { severity = "major", rank = 122, advice = "Reseat the adapter, and check its slot." },
  },
  run = run,
}
