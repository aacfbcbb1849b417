-- Judges a switch's fans by its flags and their speeds, and their number by the other switches of its model.
local units = require "ibtally.common.units"

local fans = {}

-- It takes this many switches of a model to know how many fans it has.
local FEWEST_ALIKE = 3

---@param own Hardware
---@return boolean
local function any_turns(own)
  for _, fan in ipairs(own.fans) do
    if (fan.fan_rpm or 0) > 0 then
      return true
    end
  end
  return false
end

---Tells whether a tachometer is on several switches with some chip, and reads 0 on all: a slot that the model lacks.
---@param all table<Node, Hardware>
---@param device_id integer
---@param number string
---@return boolean
local function is_unused_slot(all, device_id, number)
  local count = 0
  for node, own in pairs(all) do
    for _, fan in ipairs(node.device_id == device_id and own.fans or {}) do
      if fan.number == number and fan.fan_rpm ~= 0 then
        return false
      elseif fan.number == number then
        count = count + 1
      end
    end
  end
  return count > 1
end

---Words what is wrong with a fan. A flag may outlast its cause, so a speed within the limits outweighs it.
---@param fan Part
---@param is_stopped boolean
---@return string|nil
local function trouble_of(fan, is_stopped)
  local rpm, low, high = fan.fan_rpm, fan.fan_rpm_low, fan.fan_rpm_high
  if is_stopped or fan.fan_too_slow == 1 and rpm == 0 then
    return "stands still"
  elseif fan.fan_too_slow == 1 and not (rpm and low) then
    return "is flagged as too slow"
  elseif fan.fan_too_slow == 1 and rpm < low then
    return ("turns at %d rpm, below its limit of %d"):format(rpm, low)
  elseif fan.fan_too_fast == 1 and rpm and high and rpm > high then
    return ("turns at %d rpm, above its limit of %d"):format(rpm, high)
  end
  return nil
end

---Adds one finding for all of a switch's bad fans, since two tachometers share a fan unit.
---@param case Case
---@param node Node
---@param all table<Node, Hardware>
function fans.judge(case, node, all)
  local own = all[node]
  local numbers, sentences = {}, {}
  for _, fan in ipairs(own.fans) do
    -- If all read 0 and none is flagged, the switch does not measure them.
    local is_stopped = fan.fan_rpm == 0 and any_turns(own) and not is_unused_slot(all, node.device_id, fan.number)
    local trouble = trouble_of(fan, is_stopped)
    if trouble then
      table.insert(numbers, fan.number)
      table.insert(sentences, ("The fan at tachometer %s %s."):format(fan.number, trouble))
    end
  end

  if #numbers > 0 then
    case:add("dead-fan", {
      node = node,
      message = ("a fan has failed (tachometer %s)"):format(units.some(numbers)),
      evidence = table.concat(sentences, " "),
      facts = { tachometers = numbers },
      weight = #numbers,
    })
  end
end

---Gives the number of tachometers that most switches of each part number list.
---@param all table<Node, Hardware>
---@return table<string, integer>
function fans.usual_counts(all)
  local totals, tallies = {}, {}
  for _, own in pairs(all) do
    local model, count = own.identity.switch_part, #own.fans
    if model and count > 0 then
      totals[model] = (totals[model] or 0) + 1
      tallies[model] = tallies[model] or {}
      tallies[model][count] = (tallies[model][count] or 0) + 1
    end
  end

  local usual = {}
  for model, tally in pairs(tallies) do
    for count, switches in pairs(tally) do
      if totals[model] >= FEWEST_ALIKE and 2 * switches > totals[model] then
        usual[model] = count
      end
    end
  end
  return usual
end

---A fan that is pulled out may just leave the switch's list.
---@param case Case
---@param node Node
---@param own Hardware
---@param usual table<string, integer>
function fans.judge_count(case, node, own, usual)
  local model, count = own.identity.switch_part, #own.fans
  if count > 0 and count < (usual[model] or 0) then
    local listed = units.count(count, "tachometer")
    case:add("missing-fan", {
      node = node,
      message = "a fan may be missing",
      evidence = ("It lists %s, and most %s switches list %d."):format(listed, model, usual[model]),
    })
  end
end

return fans
