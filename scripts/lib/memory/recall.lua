-- Lends a diagnosis the memory of its fabric, and enters what it finds.
local baseline = require "ibtally.memory.baseline"
local cabling = require "ibtally.common.cabling"
local marks = require "ibtally.memory.marks"
local parts = require "ibtally.memory.parts"
local store = require "ibtally.memory.store"
local trends = require "ibtally.memory.trends"

local recall = {}

---Tells whether what the source shows now will be there for the next command too.
---@return boolean
function recall.is_lasting()
  local traits = fabric.traits()
  return traits.live and not traits.restarts
end

---@param kept Store
---@return Remembered
local function of_cables(kept)
  local ended, open = marks.load(kept)
  local known = parts.of(kept)
  return { absences = {}, marks = ended, records = open, parts = known, trends = trends.list(kept) }
end

---Gives what the checks get of a memory.
---@param kept Store
---@param now Reading
---@return Remembered
function recall.of(kept, now)
  local remembered = of_cables(kept)
  remembered.cabling = not now.scope and not cabling.cut_off(now.fabric) and baseline.cabling(kept, now.fabric) or nil
  remembered.absences = baseline.absences(kept)
  return remembered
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

---Lets a diagnosis of a few cables know their records, parts and trends, and what has been retired.
---@param options DiagnosisOptions changed in place
---@param found Fabric
function recall.lend(options, found)
  local kept = recall.is_lasting() and recall.find(found)
  if kept then
    options.remembered = of_cables(kept)
    for _, absence in ipairs(baseline.absences(kept)) do
      options.remembered.absences[#options.remembered.absences + 1] = absence.retired and absence or nil
    end
  end
end

---Enters what a diagnosis that had the memory has found. Call it inside a transaction.
---@param kept Store
---@param case Case
function recall.enter(kept, case)
  if not case.after.scope then
    baseline.update(kept, case)
  end
  parts.of(kept):update(case) -- before the marks, which tell it what a module's cable has had
  marks.update(kept, case)
end

return recall
