-- Words the evidence against a cable.
local ber = require "ibtally.measure.ber"
local record = require "ibtally.measure.record"
local rises = require "ibtally.measure.rises"
local units = require "ibtally.common.units"

local words = {}

---@param damaged DamagedEnd
---@return string|nil
local function window_text(damaged)
  if #damaged.rises == 0 then
    return nil
  end
  local parts, is_burst = {}, false
  for i, rise in ipairs(damaged.rises) do
    parts[i] = rises.text(rise)
    is_burst = is_burst or rise.burst == true
  end

  local text = ("At %s: %s"):format(damaged.label, table.concat(parts, ", "))
  if is_burst then
    return text .. ", perhaps in one burst; a history would show when."
  elseif damaged.bit_error_rate then
    text = ("%s; bit error rate about %.0e"):format(text, damaged.bit_error_rate)
  end
  if #parts == 1 and damaged.rises[1].counter == "PortRcvErrors" then
    return text .. ". With no other errors, the sender may be at fault instead."
  end
  return text .. "."
end

---@param damaged DamagedEnd
---@param window number|nil seconds
---@return string|nil
local function record_text(damaged, window)
  local rose_by, parts, has_risen, is_older = {}, {}, false, false
  for _, rise in ipairs(damaged.rises) do
    rose_by[rise.counter] = rise.count
  end
  for i, total in ipairs(damaged.totals) do
    parts[i] = record.text(total)
    has_risen = has_risen or rose_by[total.counter] ~= nil or total.is_stuck == true
    is_older = is_older or total.count > 1.1 * (rose_by[total.counter] or 0)
  end
  if not is_older then
    return nil -- the window has said it all
  end

  local text = ("In %s, %s has counted %s"):format(damaged.era, damaged.label, table.concat(parts, ", "))
  if window and not has_risen then
    return ("%s; none in the last %s."):format(text, units.duration(window))
  end
  return text .. "."
end

---@param measured Measurement
---@return string
local function rate_text(measured)
  local rate = ("%s bit error rate %s"):format(measured.stage, ber.text(measured.rate))
  local text = ("%s (limit %s)"):format(rate, ber.text(measured.limit))
  if measured.lifetime and measured.seconds then
    return ("%s as a mean over %s"):format(text, units.duration(measured.seconds))
  elseif measured.lifetime then
    return text .. " as a mean since the last clear"
  end
  return text
end

---Gives one rate for each stage: the window's if that is over its limit, and else the record's.
---@param damaged DamagedEnd
---@param is_named boolean a sentence before has named this end
---@return string|nil
local function rates_text(damaged, is_named)
  local shown = {}
  for _, measured in ipairs(damaged.measurements) do
    local earlier = shown[measured.stage]
    if measured.limit and measured.rate and (not earlier or earlier.lifetime and not measured.lifetime) then
      shown[measured.stage] = measured
    end
  end

  local parts = {}
  for _, stage in ipairs(ber.STAGES) do
    local measured = shown[stage]
    local is_said = measured and measured.counter == "SymbolErrorCounter" and not measured.lifetime
    if measured and not is_said then
      table.insert(parts, rate_text(measured))
    end
  end
  if #parts == 0 then
    return nil
  end
  return ("%s: %s."):format(is_named and "There" or "At " .. damaged.label, table.concat(parts, ", "))
end

---@param victims table[]|nil
---@return string|nil
local function victims_text(victims)
  if not victims or #victims == 0 then
    return nil
  end
  local ports = units.count(#victims, "other port")
  return ("The damaged packets also arrive at %s, whose cables are not at fault."):format(ports)
end

---@param facts table
---@return string
local function evidence_of(facts)
  local sentences = {}
  for _, damaged in ipairs(facts.ends) do
    local before = #sentences
    sentences[#sentences + 1] = window_text(damaged)
    sentences[#sentences + 1] = record_text(damaged, facts.seconds)
    sentences[#sentences + 1] = rates_text(damaged, #sentences > before)
  end
  sentences[#sentences + 1] = victims_text(facts.victims)
  return table.concat(sentences, " ")
end

---@param facts table
---@param finding Finding
---@return string message
---@return string evidence
function words.bad_cable(facts, finding)
  return finding.in_record and "errors have arrived on this cable" or "errors arrive on this cable", evidence_of(facts)
end

---@param facts table
---@param finding Finding
---@return string message
---@return string evidence
function words.degrading(facts, finding)
  if finding.counter == "PortFECUncorrectableBlockCtr" then
    return "blocks fail, and are sent again", evidence_of(facts) .. " The link sent them again, and lost nothing."
  end
  return "its bit error rate is too high", evidence_of(facts)
end

---@param facts table
---@return string message
---@return string evidence
function words.upstream(facts)
  local evidence = "%.0f packets reached %s already damaged. That happened at %s or on a cable into it, "
    .. "but no port that was read counted the errors."
  local sentences = { evidence:format(facts.packets, facts.receiver, facts.sender), victims_text(facts.victims) }
  return "packets arrive already damaged", table.concat(sentences, " ")
end

return words
