-- Tells from what has been tried which part of a cable to blame: a module, then the fibre, and then the port.
local cabling = require "ibtally.common.cabling"
local catalog = require "ibtally.diagnose.catalog"
local units = require "ibtally.common.units"

local culprits = {}

---One end of a cable, with its module now.
---@class FittedEnd
---@field port Port
---@field module Values

---What the repairs that failed have ruled out.
---@class Tried
---@field last Repair
---@field new_module_in? string the label of the first port that got one
---@field has_new_module table<string, boolean> by port
---@field later? Repair the last of those after a new module had failed

---Copper and active cables have their modules fixed to them.
---@param ends FittedEnd[]
---@return boolean
local function is_one_piece(ends)
  local near, far = ends[1].module, ends[2].module
  return near.module_medium == "copper" or near.module_serial ~= nil and near.module_serial == far.module_serial
end

---@param known Parts
---@param ends FittedEnd[]
---@return Suspect|nil
local function failed_elsewhere(known, ends)
  for _, one in ipairs(ends) do
    local serial = one.module.module_serial
    local stay = serial and known:failed_stay(serial, cabling.key(one.port.link))
    if stay then
      local part = is_one_piece(ends) and "cable" or "module"
      local text = "The %s %s has failed in two places: in %s until %s (%s), and now in %s."
      return {
        part = "moved-module",
        label = one.port.label,
        text = text:format(part, serial, stay.label, units.when(stay.removed), stay.fault, one.port.label),
        advice = ("Replace the %s %s in %s, and do not use it again."):format(part, serial, one.port.label),
      }
    end
  end
  return nil
end

---Sums up the repairs since the cable first had a fault. Those with no fault between them were one attempt.
---@param repairs Repair[]
---@return Tried|nil
local function tried_in(repairs)
  local tried
  for _, repair in ipairs(repairs) do
    if repair.fault and tried and tried.new_module_in then
      tried.later = repair
    elseif tried and tried.later and repair.action == "repaired" then
      tried.later = repair
    end
    tried = tried or repair.fault and { has_new_module = {} }
    for _, change in ipairs(tried and repair.changes or {}) do
      tried.has_new_module[change.port] = true
      tried.new_module_in = tried.new_module_in or change.label
    end
    if tried then
      tried.last = repair
    end
  end
  return tried
end

---@param tried Tried
---@param ends FittedEnd[]
---@return string
local function blame_the_port(tried, ends)
  local near, far = ends[1].port, ends[2].port
  local switch = near.node.type == "switch" and near or far
  local other = switch == near and far or near
  local advice = "Suspect the port: move the cable from %s to a spare port of that switch. If it fails there too, %s."
  local is_tried = is_one_piece(ends) or tried.has_new_module[cabling.key(other)]
  local then_what = (is_tried and "%s is at fault" or "replace the module in %s"):format(other.label)
  advice = advice:format(switch.label, then_what)
  if is_one_piece(ends) or tried.later.action == "repaired" then
    return advice
  end
  return "Replace the fibre, if that is still the old one. " .. advice
end

---@param tried Tried
---@param ends FittedEnd[] the one that has the errors first
---@param has_direction boolean the fault is seen at the first end alone
---@return Suspect
local function next_to_try(tried, ends, has_direction)
  local near = ends[1].port
  local when = units.when(tried.last.time)
  local part = is_one_piece(ends) and "cable" or "module"
  local replace = ("Replace the %s in %s."):format(part, near.label)
  if not tried.new_module_in then
    local text = ("It was %s at %s, and has failed again."):format(tried.last.action, when)
    return { part = "module", label = near.label, text = text, advice = replace }
  end

  local text = ("A new %s in %s has failed too; the last repair was at %s."):format(part, tried.new_module_in, when)
  if is_one_piece(ends) or tried.later then
    return { part = "port", label = near.label, text = text, advice = blame_the_port(tried, ends) }
  elseif has_direction and not tried.has_new_module[cabling.key(near)] then
    return { part = "module", label = near.label, text = text, advice = replace }
  end
  local advice = ("Replace the fibre, and then run `ibtally repaired %s`."):format(cabling.key(near))
  return { part = "fibre", label = near.label, text = text, advice = advice }
end

---@param case Case
---@param known Parts
---@param finding Finding
---@param ends FittedEnd[]
---@return Suspect|nil
local function after_repairs(case, known, finding, ends)
  local cable = finding.subject.key
  local repairs = known:repairs_of(cable)
  repairs[#repairs + 1] = case.repairs[cable]
  local tried = tried_in(repairs)
  if not tried then
    return nil
  end

  -- A reseat does not end the record, so the totals may all be from before it.
  local is_news = not finding.in_record and not case.repairs[cable] or tried.last.action ~= "reseated"
  if not is_news and not known:failure_after(cable, tried.last.time) then
    return nil
  end
  return next_to_try(tried, ends, catalog.kind_of(finding).bit_errors == true)
end

---Adds what the memory says against a part to the suspects of a finding.
---@param case Case
---@param finding Finding
---@param ends FittedEnd[] both
---@param suspects Suspect[] from what the modules measure, the likeliest first; changed in place
function culprits.add(case, finding, ends, suspects)
  local remembered = case.options.remembered
  if not (remembered and remembered.parts) or not catalog.kind_of(finding).by_a_part then
    return
  end
  local moved = failed_elsewhere(remembered.parts, ends)
  local untried = not moved and after_repairs(case, remembered.parts, finding, ends)
  if moved then
    finding.failed_before = moved.text
    table.insert(suspects, 1, moved)
  elseif untried then
    -- What a module measures says more than a guess, until only the port is left.
    table.insert(suspects, untried.part == "port" and 1 or #suspects + 1, untried)
  end
end

return culprits
