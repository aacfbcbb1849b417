-- Judges what a module measures: against its own limits, and one lane against the others.
local optics = {}

---A sign that one part of a link is at fault.
---@class Suspect
---@field part string dim-lane, weak-transmitter, hot-module, out-of-limits, shared-module or slow-cable;
---from the memory moved-module, module, fibre or port
---@field label string the port that has that part
---@field text string
---@field advice string
---@field lane? integer
---@field alarm? boolean it is a fault even while the link has no errors

optics.DARKNESS = -40

-- No module that still answers is hotter.
local HOTTEST = 125

---@type table<string, string[]>
local LANE_FIELDS = {}
for _, name in ipairs { "rx_power", "tx_power", "tx_bias" } do
  LANE_FIELDS[name] = { name .. "_lane0", name .. "_lane1", name .. "_lane2", name .. "_lane3" }
end

---Lists a measurement of each lane, from lane 0 on.
---@param module Values
---@param name string rx_power, tx_power or tx_bias
---@return number[]
function optics.lanes(module, name)
  local values = {}
  for i, field in ipairs(LANE_FIELDS[name]) do
    values[i] = module[field]
  end
  return values
end

---Finds the weakest lane, if it is below the module's limit or far below the best lane.
---@param module Values
---@param name string rx_power or tx_power
---@param rules Rules
---@return integer|nil lane
---@return string|nil comparison
---@return boolean|nil alarm
local function weak_lane(module, name, rules)
  local powers = optics.lanes(module, name)
  local weakest, best = 1, -math.huge
  for i, power in ipairs(powers) do
    weakest = power < powers[weakest] and i or weakest
    best = math.max(best, power)
  end

  local power = powers[weakest]
  local limit = module[name .. "_low"]
  if power and limit and power < limit then
    return weakest - 1, ("%.1f dBm, below the module's limit of %.1f"):format(power, limit), true
  elseif power and not module.module_power_rounded and best - power > rules.dim_lane_db then
    local is_far_below = best - power > rules.dark_lane_db
    return weakest - 1, ("%.1f dBm, %.1f dB below the best lane"):format(power, best - power), is_far_below
  end
  return nil, nil, nil
end

---@param port Port
---@param module Values
---@param rules Rules
---@return Suspect|nil
local function weak_transmitter(port, module, rules)
  local lane, comparison, alarm = weak_lane(module, "tx_power", rules)
  return lane and {
    part = "weak-transmitter",
    label = port.label,
    lane = lane,
    alarm = alarm,
    text = ("Lane %d leaves %s at %s."):format(lane, port.label, comparison),
    advice = ("Replace the module in %s, whose laser is weak."):format(port.label),
  }
end

---@param port Port
---@param module Values
---@param rules Rules
---@return Suspect|nil
local function dim_lane(port, module, rules)
  local lane, comparison, alarm = weak_lane(module, "rx_power", rules)
  return lane and {
    part = "dim-lane",
    label = port.label,
    lane = lane,
    alarm = alarm,
    text = ("Lane %d arrives at %s with %s."):format(lane, port.label, comparison),
    advice = "Clean the fibre's connectors at both ends; if the lane stays dim, replace the fibre.",
  }
end

---@param port Port
---@param module Values
---@param rules Rules
---@return Suspect|nil
local function hot_module(port, module, rules)
  local celsius = module.module_temperature
  local limit = math.min(rules.module_celsius, module.module_temperature_high or math.huge)
  if not celsius or celsius <= limit then
    return nil
  end
  return {
    part = "hot-module",
    label = port.label,
    alarm = true,
    text = ("The module in %s is at %.0f C, above %.0f."):format(port.label, celsius, limit),
    advice = ("Check the fans and the airflow of %s."):format(port.node.label),
  }
end

-- The limits that the functions above leave out.
local OTHER_LIMITS = {
  { name = "module_voltage", words = "supply voltage", unit = "V", low = true },
  { name = "tx_bias", words = "laser current", unit = "mA", low = true },
  { name = "tx_power", words = "light sent", unit = "dBm" },
  { name = "rx_power", words = "light received", unit = "dBm" },
}

---@param port Port
---@param module Values
---@return Suspect|nil
local function out_of_limits(port, module)
  for _, kind in ipairs(OTHER_LIMITS) do
    local low, high = module[kind.name .. "_low"], module[kind.name .. "_high"]
    local values = LANE_FIELDS[kind.name] and optics.lanes(module, kind.name) or { module[kind.name] }
    for _, value in ipairs(low and high and values or {}) do
      if value > high or kind.low and value < low then
        local text = "At %s the %s is %.3g %s, outside the module's limits of %.3g to %.3g."
        return {
          part = "out-of-limits",
          label = port.label,
          alarm = true,
          text = text:format(port.label, kind.words, value, kind.unit, low, high),
          advice = ("Reseat the module in %s; if that stays so, replace it."):format(port.label),
        }
      end
    end
  end
  return nil
end

---Tells whether a module's values cannot be true. A link cannot use more lanes than have light.
---@param port Port
---@param module Values
---@return boolean
function optics.is_absurd(port, module)
  local in_use = port.peer and tonumber((port.width or ""):match("^%d+")) or 0
  for _, name in ipairs { "rx_power", "tx_power" } do
    local powers = optics.lanes(module, name)
    local lit = 0
    for _, power in ipairs(powers) do
      lit = lit + (power > optics.DARKNESS and 1 or 0)
    end
    if lit < math.min(in_use, #powers) then
      return true
    end
  end
  return (module.module_temperature or 0) > HOTTEST
end

---Lists what is wrong with the modules of a cable, the likeliest cause first.
---@param ends Port[] one or two
---@param modules Values[] of each of them
---@param rules Rules
---@return Suspect[]
function optics.examine(ends, modules, rules)
  local believed, transmitters, suspects = {}, {}, {}
  for i, port in ipairs(ends) do
    believed[i] = optics.is_absurd(port, modules[i]) and {} or modules[i]
    transmitters[i] = weak_transmitter(port, believed[i], rules)
    suspects[#suspects + 1] = hot_module(port, believed[i], rules)
    suspects[#suspects + 1] = transmitters[i]
  end
  for i, port in ipairs(ends) do
    local dim = dim_lane(port, believed[i], rules)
    local far_laser = transmitters[3 - i]
    if dim and far_laser and far_laser.lane == dim.lane then
      far_laser.alarm = far_laser.alarm or dim.alarm -- the fibre passes on what it gets
    else
      suspects[#suspects + 1] = dim
    end
    suspects[#suspects + 1] = out_of_limits(port, believed[i])
  end
  return suspects
end

return optics
