-- The work list for a crew: one job for each cable or part that needs hands, and how the recent repairs have fared.
local catalog = require "ibtally.diagnose.catalog"
local disable = require "ibtally.diagnose.disable"
local faults = require "ibtally.faults"
local findings = require "ibtally.diagnose.findings"
local held = require "ibtally.track.held"
local parts = require "ibtally.memory.parts"
local past = require "ibtally.memory.past"
local placing = require "ibtally.checks.topology.placing"
local subjects = require "ibtally.common.subjects"
local tracker = require "ibtally.track.tracker"
local units = require "ibtally.common.units"

local worklist = {}

---Something that is wrong now.
---@class Defect
---@field finding Finding
---@field since? number
---@field struck? number when it last did anything; nil if only the totals show it, and infinite if it goes on

---One row of a work list.
---@class Job
---@field status "to do"|"failed again"|"too early"|"held"
---@field subject Subject
---@field finding? Finding the worst, if there is something to do
---@field kinds string[] of all its faults
---@field since? number when the fault was opened
---@field repair? Repair the last
---@field outcome? Outcome of that
---@field is_acknowledged? boolean
---@field serial? string
---@field peer_serial? string
---@field plan? PlannedCable

---@param finding Finding
---@param fault Fault
---@return Defect
local function defect_of(finding, fault)
  local struck = tracker.last_struck(fault)
  return { finding = finding, since = fault.opened, struck = struck > 0 and struck or nil }
end

---Lists the open faults of a memory. Only a watch that is still running knows what is safe to disable.
---@param kept Store
---@return Defect[]
function worklist.remembered(kept)
  local _, is_current = past.last_watched(kept)
  local defects = {}
  for _, fault in pairs(past.faults(kept)) do
    if fault.is_open and fault.seen.subject then
      local seen = fault.seen --[[@as Finding]]
      if not is_current then
        disable.withdraw(seen)
      end
      local headline, is_a_sum = faults.headline(fault)
      if is_a_sum then
        seen.evidence = ("%s. The last time: %s"):format(headline, seen.evidence or seen.message)
        seen.message = headline
      end
      table.insert(defects, defect_of(seen, fault))
    end
  end
  return defects
end

---Lists the findings of a diagnosis.
---@param case Case
---@param open? table<string, Fault> by key, the faults behind those findings that only the memory has
---@return Defect[]
function worklist.found(case, open)
  local defects, first_seen = {}, {}
  local remembered = case.options.remembered or { records = {}, absences = {} }
  for _, mark in ipairs(remembered.records) do
    first_seen[mark.finding.key] = mark.time
  end
  for _, absence in ipairs(remembered.absences) do
    first_seen[absence.finding.key] = absence.since
  end
  for i, finding in ipairs(case.findings) do
    local struck = not finding.in_record and math.huge or nil
    local fault = open and open[finding.key]
    defects[i] = fault and defect_of(finding, fault)
      or { finding = finding, since = first_seen[finding.key], struck = struck }
  end
  return defects
end

---@param defects Defect[]
local function worst_first(defects)
  local ranked, place = {}, {}
  for i, defect in ipairs(defects) do
    defect.finding.ack = acks.covering(findings.record(defect.finding))
    ranked[i] = defect.finding
  end
  findings.rank(ranked)
  for i, finding in ipairs(ranked) do
    place[finding] = i
  end
  table.sort(defects, function(a, b)
    return place[a.finding] < place[b.finding]
  end)
end

---Gives a job for each cable that was repaired lately, with how that has turned out.
---@param kept Store|nil
---@param with_all? boolean also where no fault came before
---@return table<string, Job> by cable
local function repaired_cables(kept, with_all)
  local jobs = {}
  for _, repair in ipairs(kept and parts.of(kept):repairs_since(clock.now() - parts.RECENT) or {}) do
    local earlier = jobs[repair.cable]
    local kind = repair.fault or earlier and earlier.kinds[1]
    if kind or with_all or repair.action == "repaired" then
      jobs[repair.cable] = { subject = repair.subject, kinds = { kind }, repair = repair }
    end
  end
  for _, job in pairs(jobs) do
    job.outcome = held.judge(assert(kept), job.repair, job.kinds[1] or "")
    job.status = job.outcome.verdict
  end
  return jobs
end

---A fault stays open for a while after its repair, which is no reason to send the crew again.
---@param defect Defect
---@param job Job|nil
---@return boolean
local function is_mended(defect, job)
  if not job or not job.repair or job.status == "failed again" then
    return false
  end
  local kind = catalog.kind_of(defect.finding)
  return kind.by_a_part == true and (defect.struck or 0) <= job.repair.time + parts.SETTLING
end

---@param job Job changed in place
---@param defect Defect
local function add_defect(job, defect)
  local finding = defect.finding
  if not job.finding then
    job.finding, job.subject, job.kinds = finding, finding.subject, {}
    job.serial, job.peer_serial = finding.serial, finding.peer_serial
    job.is_acknowledged = finding.ack ~= nil
  end
  if job.repair and catalog.kind_of(finding).by_a_part or job.status == "failed again" then
    job.status = "failed again"
  else
    job.status = "to do"
  end
  job.since = defect.since and math.min(defect.since, job.since or math.huge) or job.since
  table.insert(job.kinds, finding.kind)
end

---A module that is out of reach now is known from the last time that it was read.
---@param job Job changed in place
---@param known Parts
local function add_serials(job, known)
  local subject = job.subject
  local function serial_in(guid, number)
    local stay = guid and number and known:last_stay(("%s/%d"):format(guid, number))
    return stay and not stay.removed and stay.serial or nil
  end
  job.serial = job.serial or serial_in(subject.node_guid, subject.port)
  job.peer_serial = job.peer_serial or serial_in(subject.peer_node_guid, subject.peer_port)
end

local ORDER_OF_REPAIRED = { ["failed again"] = 1, ["too early"] = 2, held = 3 }

---Makes a work list: what to do, the worst first, and then the other repairs of the last 30 days.
---@param defects Defect[] from `remembered` or `found`
---@param kept? Store the fabric's memory
---@param with_all? boolean also the modules that were replaced with no fault
---@return Job[] jobs
---@return integer others the faults that are no job for a crew
function worklist.make(defects, kept, with_all)
  local job_at, jobs, others = repaired_cables(kept, with_all), {}, 0
  worst_first(defects)
  for _, defect in ipairs(defects) do
    local finding = defect.finding
    local kind = catalog.kind_of(finding)
    local key = kind.cable and finding.subject.key or finding.key
    if not kind.cable and not kind.spare_part then
      others = others + 1
    elseif not is_mended(defect, job_at[key]) then
      job_at[key] = job_at[key] or {}
      jobs[#jobs + 1] = not job_at[key].finding and job_at[key] or nil
      add_defect(job_at[key], defect)
    end
  end

  local repaired = {}
  for _, job in pairs(job_at) do
    repaired[#repaired + 1] = not job.finding and job or nil
  end
  table.sort(repaired, function(a, b)
    if a.status ~= b.status then
      return ORDER_OF_REPAIRED[a.status] < ORDER_OF_REPAIRED[b.status]
    end
    return a.repair.time > b.repair.time
  end)
  for _, job in ipairs(repaired) do
    table.insert(jobs, job)
  end
  for _, job in ipairs(kept and jobs or {}) do
    add_serials(job, parts.of(assert(kept)))
  end
  return jobs, others
end

---Gives each job its row of a cabling plan. It stops with status 2 if the plan has a mistake.
---@param jobs Job[] changed in place
---@param planned Plan
---@param found Fabric
function worklist.add_plan(jobs, planned, found)
  local _, row_at = placing.rows(planned, found)
  for _, job in ipairs(jobs) do
    local row = job.subject.port and (row_at[job.subject.key] or row_at[subjects.address(job.subject)])
    job.plan = row and row.cable
  end
end

---Words a cable's last repair, and how it has turned out.
---@param job Job
---@return string|nil
function worklist.repair_text(job)
  local repair, outcome = job.repair, job.outcome
  if not repair or not outcome then
    return nil
  end
  local done = parts.repair_text(repair)
  if outcome.failure then
    return ("%s; it failed again at %s (%s)."):format(done, units.when(outcome.failure.time), outcome.failure.kind)
  elseif job.status == "failed again" then
    return done .. "; it has failed again."
  elseif outcome.verdict == "held" then
    return ("%s; it has held for the %s that were watched."):format(done, units.duration(outcome.watched))
  end
  local text = "%s; it has not yet been watched for long enough: %s of %s."
  return text:format(done, units.duration(outcome.watched), units.duration(outcome.needed))
end

return worklist
