-- Links that are getting worse, by the trends that a watch has worked out.
local ber = require "ibtally.measure.ber"
local limits = require "ibtally.measure.berlimits"
local margin = require "ibtally.measure.margin"
local trend = require "ibtally.measure.trend"
local units = require "ibtally.common.units"

local DAY = 86400

local NAMES = {
  raw = "the raw bit error rate",
  effective = "the bit error rate after FEC",
  rx_power = "the light that arrives",
  tx_power = "the light that leaves",
}

local SHORT_NAMES = { raw = "raw rate", effective = "rate after FEC", rx_power = "light in", tx_power = "light out" }

---A trend, at a port of the case.
---@class Worsening
---@field port Port
---@field trend Trend
---@field limit? number
---@field progress? number

---Lists the trends that would matter under the strictest limits that their ports can have.
---@param case Case
---@param allowed Limits
---@return Worsening[]
local function candidates(case, allowed)
  local list = {}
  for _, one in ipairs(case.options.remembered.trends or {}) do
    local port = case.after.fabric:find(one.port)
    if port and port.peer and case.after.sweep:get(port) then
      local strictest = select(2, allowed:of_model(port))[one.measure]
      if not strictest or trend.progress(one, strictest) >= case.rules.worsening_share then
        table.insert(list, { port = port, trend = one })
      end
    end
  end
  return list
end

---@param case Case
---@param allowed Limits
---@param one Worsening
---@return number|nil
local function limit_of(case, allowed, one)
  local measure = one.trend.measure
  if trend.is_light(measure) then
    return case:values("phy_module", one.port)[measure .. "_low"]
  end
  return allowed:of_link(margin.traits(case, one.port))[measure]
end

---@param measure TrendMeasure
---@param value number
---@return string
local function value_text(measure, value)
  return trend.is_light(measure) and ("%.1f dBm"):format(value) or ber.text(value)
end

---@param time number
---@param now number
---@return string
local function how_soon(time, now)
  if time < now + DAY then
    return "within a day"
  end
  return "in about " .. units.count(math.floor((time - now) / DAY + 0.5), "day")
end

---@param one Worsening
---@param now number
---@return string
local function outlook(one, now)
  local limit = value_text(one.trend.measure, one.limit)
  local reaches = trend.reaches(one.trend, one.limit)
  if one.progress >= 1 then
    return ("That is past its limit of %s."):format(limit)
  elseif not reaches then
    return ("Its limit is %s."):format(limit)
  end
  return ("If that went on, it would reach its limit of %s %s."):format(limit, how_soon(reaches, now))
end

---@param one Worsening
---@param now number
---@return string
local function message_of(one, now)
  local found, measure = one.trend, one.trend.measure
  local reaches = trend.reaches(found, one.limit)
  local change = ("%s from %s to %s"):format(
    SHORT_NAMES[measure], value_text(measure, found.earlier), value_text(measure, found.value))
  return reaches and ("%s; limit %s"):format(change, how_soon(reaches, now)) or change
end

---@param one Worsening
---@param now number
---@return string
local function evidence_of(one, now)
  local found, measure = one.trend, one.trend.measure
  local change = ("At %s, %s has %s from %s on %s to %s on %s"):format(
    one.port.label, NAMES[measure], trend.is_light(measure) and "fallen" or "risen",
    value_text(measure, found.earlier), units.date(found.since),
    value_text(measure, found.value), units.date(found.time))
  if found.retrained then
    change = change .. ", in one step when the link retrained"
  elseif found.shape == "step" and not found.pace then
    change = change .. ", in one step"
  end
  return ("%s. %s"):format(change, outlook(one, now))
end

---@param case Case
---@param one Worsening
local function add(case, one)
  local found = one.trend
  local now = case.after.time or clock.now()
  local evidence = evidence_of(one, now)
  local graver = case:find(one.port, "by_a_part")
  if graver then
    graver.addendum = graver.addendum or graver.kind ~= "worsening-link" and { evidence = evidence } or nil
    return
  end

  local reaches = trend.reaches(found, one.limit)
  case:add("worsening-link", {
    port = one.port,
    message = message_of(one, now),
    evidence = evidence,
    weight = one.progress,
    fields = {
      measure = found.measure,
      value_then = found.earlier,
      value_now = found.value,
      rising_since = units.time(found.since),
      limit = one.limit,
      reaches_limit = reaches and units.time(reaches),
    },
  })
end

---@param case Case
local function run(case)
  if not case.options.remembered or not case.rules.phy or not case.after.sweep or case.is_step then
    return
  end
  local allowed = limits.parse(case.rules)
  local list, ports = candidates(case, allowed), {}
  for i, one in ipairs(list) do
    ports[i] = one.port
  end
  case:ask("phy_link", ports)
  case:ask("phy_module", ports)

  for _, one in ipairs(list) do
    one.limit = limit_of(case, allowed, one)
    one.progress = one.limit and trend.progress(one.trend, one.limit) or 0
  end
  table.sort(list, function(a, b)
    return a.progress > b.progress
  end)
  for _, one in ipairs(list) do
    if one.limit and one.progress >= case.rules.worsening_share then
      add(case, one)
    end
  end
end

---Without a trend of the cable, nothing says that it has stopped getting worse.
---@param case Case
---@param finding Finding
---@return boolean
local function judged(case, finding)
  local remembered = case.options.remembered
  local has_trend = remembered and remembered.parts and remembered.parts:has_trend(finding.subject)
  return has_trend and case.rules.phy and case:has_read(finding.subject) or false
end

---@type Check
return {
  -- A link is named once it has come this share of the way from where it was to its limit.
  settings = { worsening_share = 0.33 },
  kinds = {
    ["worsening-link"] = {
      severity = "minor",
      rank = 149,
      advice = "No harm is seen yet. Clean and reseat it at the next maintenance, and have a spare at hand.",
      cable = true,
      by_a_part = true,
      present = true,
      quiet = DAY + 3600,
      shows_after = 3 * DAY,
    },
  },
  run = run,
  judged = judged,
}
