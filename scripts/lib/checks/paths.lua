-- Routes that do not arrive: those that a script has traced or audited, and those between the hosts of a scope.
local cabling = require "ibtally.common.cabling"
local scope = require "ibtally.read.scope"
local units = require "ibtally.common.units"
local whole = require "ibtally.checks.paths.whole"

---@class DiagnosisOptions
---@field audit? table from `Routes:audit`

---@param case Case
---@param way table a route
---@param direction? string
local function add_way(case, way, direction)
  local senders = cabling.hosts_of(way.senders or { way.from })
  local receivers = cabling.hosts_of(way.receivers or { way.to })
  local evidence = ("Packets from %s to %s do not arrive: %s."):format(way.from.node.label, way.to.node.label, way.why)
  if #senders + #receivers > 2 then
    evidence = ("%s That cuts %s off from %s."):format(evidence, units.some(senders), units.some(receivers))
  end

  local is_whole_switch = way.last.number == 0
  case:add(way.outcome, {
    port = not is_whole_switch and way.last or nil,
    node = is_whole_switch and way.last.node or nil,
    part = direction,
    message = way.why,
    evidence = evidence,
    host_names = cabling.hosts_of { way.from, way.to, unpack(way.senders or {}) },
    fields = { direction = direction },
  })
end

---@param case Case
local function run(case)
  for direction, way in pairs(case.options.ways or {}) do
    if way.outcome ~= "arrives" then
      add_way(case, way, direction)
    end
  end

  if case.options.audit then
    whole.judge(case, case.options.audit, add_way)
  end

  local chosen, found = case.after.scope, case.after.fabric
  if chosen and chosen.paths and not case.is_step then
    local present = scope.split_hosts(found, chosen.hosts)
    for _, way in ipairs(#present > 0 and case:routes():faults(found:ports { hosts = present }) or {}) do
      add_way(case, way)
    end
  end
end

---@param case Case
---@return boolean
local function judged(case)
  return case.after.scope ~= nil and case.after.scope.paths == true and case:routes().has_tables
end

---@param rules Rules
local function validate(rules)
  if rules.keep_uplinks < 0 or rules.keep_uplinks > 1 then
    out.reject(("keep_uplinks is a share from 0 to 1, such as 0.5, and not %s"):format(rules.keep_uplinks))
  end
end

---@type Check
return {
  settings = {
    keep_uplinks = 0.5, -- the share of its uplinks that each switch keeps when the commands to disable links are run
  },
  validate = validate,
  kinds = {
    ["dead-end"] = {
      severity = "critical",
      rank = 30,
      advice = "If a link has just gone down, wait for the subnet manager; otherwise check that one is running.",
    },
    loop = {
      severity = "critical",
      rank = 31,
      advice = "Have the subnet manager route the fabric again, and read its log.",
    },
    unrouted = {
      severity = "critical",
      rank = 32,
      advice = "Bring back the lost uplinks: `ibtally links --symmetry` shows which leaves have too few.",
    },
    ["credit-loop"] = {
      severity = "major",
      rank = 33,
      advice = "See in the subnet manager's log whether its routing engine fell back to minhop. "
        .. "Changing the engine reroutes all traffic, so plan that for a quiet time.",
    },
  },
  run = run,
  judged = judged,
}
