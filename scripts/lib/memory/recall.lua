-- Lends a diagnosis the memory of its fabric, and enters what it finds.
local baseline = require "ibtally.memory.baseline"
local cabling = require "ibtally.common.cabling"
local marks = require "ibtally.memory.marks"
local store = require "ibtally.memory.store"

local recall = {}

---Tells whether what the source shows now will be there for the next command too.
---@return boolean
function recall.is_lasting()
  local traits = fabric.traits()
  return traits.live and not traits.restarts
end

---Gives what the checks get of a memory.
---@param kept Store
---@param now Reading
---@return Remembered
function recall.of(kept, now)
  local ended, open = marks.load(kept)
  local last = not now.scope and not cabling.cut_off(now.fabric) and baseline.cabling(kept, now.fabric) or nil
  return { cabling = last, absences = baseline.absences(kept), marks = ended, records = open }
end

---Opens the memory of a whole fabric for reading, if there is one.
---@param found Fabric
---@param folder? string
---@return Store|nil
function recall.find(found, folder)
  for _, kept in ipairs(store.all(folder or store.usual_folder(), false)) do
    if not kept:get("scope") and kept:is_of(found) then
      return kept
    end
  end
  return nil
end

---Lets a diagnosis of a few cables know which records have ended, and what has been retired.
---@param options DiagnosisOptions changed in place
---@param found Fabric
function recall.lend(options, found)
  local kept = recall.is_lasting() and recall.find(found)
  if kept then
    local ended, open = marks.load(kept)
    options.remembered = { absences = {}, marks = ended, records = open }
    for _, absence in ipairs(baseline.absences(kept)) do
      options.remembered.absences[#options.remembered.absences + 1] = absence.retired and absence or nil
    end
  end
end

---Completes a diagnosis that had the memory, and gives the change that enters it there.
---@param kept Store
---@param case Case changed in place
---@return fun() change to call inside a transaction
function recall.settle(kept, case)
  local replaced = marks.drop_replaced(case)
  return function()
    if not case.after.scope then
      baseline.update(kept, case)
    end
    marks.update(kept, case, replaced)
  end
end

return recall
