-- Completes the findings of a case: whom they hurt, which part to suspect, their words, and their acknowledgements.
local catalog = require "ibtally.diagnose.catalog"
local disable = require "ibtally.diagnose.disable"
local findings = require "ibtally.diagnose.findings"
local impact = require "ibtally.diagnose.impact"
local judge = require "ibtally.diagnose.judge"
local rulebook = require "ibtally.diagnose.rules"
local suspects = require "ibtally.diagnose.suspects"

local finish = {}

local HOUR = 3600

---Gives a finding its message and its evidence, unless its check has.
---@param case Case
---@param finding Finding
local function describe(case, finding)
  local kind = catalog.kind_of(finding)
  if kind.describe and not (finding.message and finding.evidence) then
    judge.guard(case, assert(catalog.maker(finding)), function()
      local message, evidence = kind.describe(finding.facts, finding)
      finding.message = message
      finding.evidence = evidence or message
    end)
  end
  finding.message = tostring(finding.message or finding.kind)
  finding.evidence = tostring(finding.evidence or finding.message)
end

---@param case Case
---@param finding Finding
local function word(case, finding)
  describe(case, finding)
  local sentences, parts_advice = suspects.word(finding)
  local hurts = impact.word(finding)
  local addendum = finding.addendum or {}

  finding.own_evidence = finding.in_record and finding.evidence or nil
  local evidence = { finding.evidence, unpack(sentences) }
  evidence[#evidence + 1] = hurts
  evidence[#evidence + 1] = addendum.evidence
  finding.evidence = table.concat(evidence, " ")

  local advice = { case.rules[finding.kind].advice }
  if not rulebook.is_set_by_site(case.rules, finding.kind .. ".advice") then
    local by_severity = catalog.kind_of(finding).advice_if or {}
    advice[1] = finding.advice or parts_advice or by_severity[finding.severity] or advice[1]
  end
  advice[#advice + 1] = finding.facts.twins
  advice[#advice + 1] = addendum.advice
  if finding.facts.pulling then
    table.insert(advice, 1, finding.facts.pulling) -- the reader may act on the first sentence alone
  end
  finding.advice = table.concat(advice, " ")
end

---Makes a finding's value comparable between windows: events for each hour, other counts for each second.
---@param case Case
---@param finding Finding
---@return number|nil
local function level_of(case, finding)
  local value = tonumber(finding.value)
  if not value or not case.delta then
    return value
  elseif catalog.kind_of(finding).counted then
    return value / math.max(case.delta.seconds / HOUR, 1)
  end
  return value / case.delta.seconds
end

---Gives how often a counted fault comes, at the least. One event in a window says nothing about that.
---@param case Case
---@param finding Finding
---@return number|nil
local function per_hour_of(case, finding)
  if not catalog.kind_of(finding).counted then
    return nil
  elseif finding.in_record then
    return finding.level
  end
  local gaps = (finding.value or 1) - 1
  return case.delta and gaps > 0 and gaps * HOUR / case.delta.seconds or nil
end

---@param case Case changed in place
function finish.findings(case)
  if case.after.fabric and case.rules.phy then
    suspects.annotate(case)
  end
  if case.after.fabric and case.options.whole ~= false then
    impact.annotate(case)
  end

  for _, finding in ipairs(case.findings) do
    word(case, finding)
    finding.per_hour = per_hour_of(case, finding)
    finding.gbps = catalog.kind_of(finding).bottleneck and finding.facts.gbps or nil
    finding.level = finding.level or level_of(case, finding)
    finding.ack = acks.covering(findings.record(finding))
  end
  findings.rank(case.findings)
  disable.choose(case)
end

---Completes further findings of a case that is finished already, and ranks them among the others.
---@param case Case changed in place
---@param add fun() adds them with `case:add`
function finish.further(case, add)
  local finished = case.findings
  case.findings = {}
  add()
  finish.findings(case)
  for _, finding in ipairs(finished) do
    table.insert(case.findings, finding)
  end
  findings.rank(case.findings)
  disable.choose(case)
end

return finish
