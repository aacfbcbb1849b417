-- Reports the jobs of a work list: as a few lines each, or as the rows of one table.
local units = require "ibtally.common.units"
local worklist = require "ibtally.worklist"

local jobsheet = {}

local INDENT = 4
local STYLES = { ["to do"] = "yellow", ["failed again"] = "red", ["too early"] = "bold", held = "green" }

local COLUMNS = {
  "job", "status", "severity", "fault", "since",
  "node", "port", "cage", "serial", "peer_node", "peer_port", "peer_cage", "peer_serial",
  "action", "interrupts", "slows", "also_carries", "last_repair", "evidence", "acknowledged", "node_guid",
  "peer_node_guid",
}

---Call it before anything is reported.
---@return boolean is_csv
function jobsheet.begin()
  out.labels("job", { "node_guid", "port", "status", "fault" })
  return out.columns("job", COLUMNS)
end

---@return integer
function jobsheet.width()
  return math.max(math.min(term.size() or 80, 120), 40) - 1
end

---A spreadsheet would make a date of a bare label such as 17/1.
---@param label string|nil
---@return string|nil
local function cage_text(label)
  return label and "cage " .. label
end

---Says whose traffic the work stops, and whose it only slows.
---@param finding Finding|nil
---@return string|nil interrupts
---@return string|nil slows
local function disruption(finding)
  if not finding then
    return nil, nil
  end
  local is_between_switches = finding.subject.joins_switches
  local stopped, is_stopped = {}, {}
  for _, list in ipairs { is_between_switches and {} or finding.host_names or {}, finding.also_hosts or {} } do
    for _, host in ipairs(list) do
      table.insert(stopped, host)
      is_stopped[host] = true
    end
  end
  local interrupts = stopped[1] and fabric.fold(stopped) or finding.cuts_off
  if not is_between_switches or not finding.host_names then
    return interrupts, is_between_switches and finding.hosts or nil
  end

  local slowed = {}
  for _, host in ipairs(finding.host_names) do
    slowed[#slowed + 1] = not is_stopped[host] and host or nil
  end
  return interrupts, slowed[1] and fabric.fold(slowed)
end

---Gives the nodes' labels, which tell apart those that have one name.
---@param subject Subject
---@return string node
---@return string|nil peer_node
local function labels_of(subject)
  local own = subject.sort == "cable" and (subject.node_label or subject.node) or subject.place
  return own, subject.peer_label or subject.peer_node
end

---@param job Job
---@return string
local function action_of(job)
  if job.finding then
    return job.finding.advice
  elseif job.status == "failed again" then
    return "It is quiet now. `ibtally events --cable` has its faults since the repair."
  end
  return job.status == "held" and "Nothing." or "Nothing yet: keep `ibtally watch` running."
end

---@param job Job
---@return string|nil
local function plan_text(job)
  local cells = {}
  for i, extra in ipairs(job.plan and job.plan.extras or {}) do
    cells[i] = ("%s: %s"):format(extra.heading, extra.value)
  end
  return cells[1] and table.concat(cells, "; ") .. "."
end

---@param job Job
---@return string|nil
local function serials_text(job)
  local serials = {}
  local node, peer_node = labels_of(job.subject)
  serials[#serials + 1] = job.serial and ("%s in %s"):format(job.serial, node)
  serials[#serials + 1] = job.peer_serial and ("%s in %s"):format(job.peer_serial, peer_node)
  return serials[1] and table.concat(serials, ", ")
end

---@param job Job
---@param record table
---@return string
local function text_of(job, record)
  local width = jobsheet.width()
  local title = ("%2d. %s  %s"):format(record.job, term.style(job.status, STYLES[job.status]), job.subject.place)
  local lines = { title }
  local function add(template, value)
    if value then
      table.insert(lines, term.wrap(template:format(value), width, INDENT))
    end
  end

  add("%s", plan_text(job))
  if job.finding then
    local since = record.since and ", since " .. units.when(record.since) or ""
    add("%s", ("%s %s%s: %s"):format(record.severity, record.fault, since, job.finding.message) .. ".")
    add("%s", job.finding.failed_before)
    add("Serial %s.", serials_text(job))
  end
  add("%s", record.last_repair)
  local has_guid = record.interrupts and record.interrupts:find("%f[%w]0x%x")
  add(has_guid and "It interrupts %s; a GUID is an adapter that has no host's name." or "It interrupts %s.",
    record.interrupts)
  add("Acknowledged until %s.", job.finding and job.finding.ack and units.when(job.finding.ack["until"]))
  add("> %s", job.status ~= "held" and record.action or nil)
  return table.concat(lines, "\n" .. (" "):rep(INDENT))
end

---@param number integer
---@param job Job
function jobsheet.report(number, job)
  local subject, finding = job.subject, job.finding
  local interrupts, slows = disruption(finding)
  local node, peer_node = labels_of(subject)
  local record = {
    job = number,
    status = job.status,
    severity = finding and finding.severity,
    fault = job.kinds[1] and table.concat(job.kinds, ", "),
    since = job.since and units.time(job.since),
    node = node,
    port = subject.port,
    cage = cage_text(subject.cage_label),
    serial = job.serial,
    peer_node = peer_node,
    peer_port = subject.peer_port,
    peer_cage = cage_text(subject.peer_cage_label),
    peer_serial = job.peer_serial,
    action = action_of(job),
    interrupts = interrupts,
    slows = slows,
    also_carries = finding and finding.also_carries,
    last_repair = worklist.repair_text(job),
    evidence = finding and (finding.evidence or finding.message),
    acknowledged = job.is_acknowledged or false,
    node_guid = subject.node_guid,
    peer_node_guid = subject.peer_node_guid,
  }
  for _, extra in ipairs(job.plan and job.plan.extras or {}) do
    record[extra.name] = extra.value
  end
  record.text = text_of(job, record)
  out.record("job", record)
end

return jobsheet
