-- What ibdiagnet has itself found wrong, where the reading is one of its dumps.
local reading = require "ibtally.read.reading"
local subjects = require "ibtally.common.subjects"

local FIELDS = { "section", "node_guid", "port", "event", "summary" }

---Gives a draft about the port or the node that an error names, or else about the subnet.
---@param found Fabric
---@param row Values
---@return Draft
local function draft_about(found, row)
  local port = row.node_guid and (row.port or 0) > 0 and found:find(row.node_guid .. "/" .. row.port)
  local agent = row.node_guid and found:find(row.node_guid)
  if port then
    return { port = port }
  elseif agent then
    return { node = agent.node }
  end
  return { subject = subjects.subnet() }
end

---@param case Case
local function run(case)
  if not case.after.sweep or case.after.sweep:having("dump_errors") == 0 then
    return
  end
  for _, sample in case.after.sweep:rows("dump_errors") do
    local row = reading.values(sample, FIELDS)
    local draft = draft_about(case.after.fabric, row)
    draft.part = row.event
    draft.message = ("ibdiagnet reports %s"):format(row.event or "an error")
    draft.facts = { section = row.section, summaries = {} }

    local finding = case:add("ibdiagnet-error", draft)
    table.insert(finding.facts.summaries, row.summary or row.event or "")
  end
end

---@param facts table
---@param finding Finding
---@return string message
---@return string evidence
local function describe(facts, finding)
  local more = #facts.summaries > 1 and (" It has %d more like that."):format(#facts.summaries - 1) or ""
  return finding.message, ('Its section %s says "%s".%s'):format(facts.section, facts.summaries[1], more)
end

---@type Check
return {
  uses = { "dump_errors" },
  kinds = {
    ["ibdiagnet-error"] = {
      severity = "major",
      rank = 143,
      advice = "Read ibdiagnet2.log, beside the dump.",
      describe = describe,
    },
  },
  run = run,
}
