-- Reports the findings of `diff` and `links`, worst first, with the severities that `health` gives them.
local cabling = require "ibtally.cabling"
local checks = require "ibtally.checks"
local diagnosis = require "ibtally.diagnosis"
local rules = require "ibtally.diagnosis.rules"

local changes = {}

local KIND_IN_HEALTH = { ["slower-link"] = "slow-link" }

---@param findings table[] changes from `cabling.compare`, or findings that have their `severity` and `text`
function changes.report(findings)
  diagnosis.load_rules()
  local place = {}
  for i, finding in ipairs(findings) do
    local rule = rules[KIND_IN_HEALTH[finding.kind] or finding.kind]
    finding.severity = finding.severity or rule and rule.severity or "minor"
    place[finding] = i
  end

  table.sort(findings, function(a, b)
    if a.severity ~= b.severity then
      return checks.SEVERITIES[a.severity] < checks.SEVERITIES[b.severity]
    elseif a.value ~= b.value then
      return (a.value or math.huge) > (b.value or math.huge) -- a change of cabling has no value, and comes first
    end
    return place[a] < place[b]
  end)

  for _, finding in ipairs(findings) do
    if finding.text then
      out.finding(finding)
    else
      cabling.report(finding)
    end
  end
end

return changes
