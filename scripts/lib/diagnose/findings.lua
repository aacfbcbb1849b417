-- The one kind of finding: plain data, from the check that makes it to the alert.
local catalog = require "ibtally.diagnose.catalog"
local rulebook = require "ibtally.diagnose.rules"
local subjects = require "ibtally.common.subjects"

local findings = {}

---One fault, as `diagnosis.run` gives it. It is plain data, apart from `port`, `node` and `link`.
---`pairs` and `state.save` leave those three out.
---Stable.
---@class Finding
---@field kind string such as bad-cable
---@field key string the same for one fault in every run
---@field severity Severity critical, major or minor
---@field subject Subject what it is about
---@field port? Port one end of its cable, if it is about one
---@field node? Node if it is about a whole node
---@field link? HostLink if it is about one of a host's links
---@field message string what is wrong, in a few words
---@field evidence string what shows it
---@field advice string what to do
---@field facts table the evidence, as plain data
---@field fields? table<string, any> further fields of its record
---@field weight? number ranks it among its kind
---@field counter? string the one that shows it best
---@field value? number that counter's rise
---@field downs_at? table<string, number> for a flap, the link-downs that each end counted
---@field level? number how bad it is, for comparing it with itself at another time
---@field per_hour? number for a kind that is counted, how often it comes at the least
---@field gbps? number the rate of a link that is too slow
---@field adapter_guid? string for a whole host, the first of its adapters
---@field command? string what clears a stuck counter
---@field bit_error_rate? number of a bad or degrading cable
---@field serial? string of the module in `port`
---@field peer_serial? string of the module at the other end
---@field failed_before? string where one of those modules has failed before, in a sentence
---@field also_carries? string the other links that those modules carry
---@field also_hosts? string[] the hosts that lose a link if one of those modules is pulled
---@field host_names? string[] the hosts that it hurts
---@field hosts? string the hosts that it hurts, as a hostlist
---@field jobs? string the running jobs that it hurts, with commas
---@field disable_command? string what would take its link out of service; those of one run are safe together
---@field disable_from? string a host to run that on, if this one may have no route to the switch
---@field must_stay? string why its link has no such command: cuts-off, no-path, few-uplinks or partial-view
---@field uplinks? integer how many uplinks the switch below its link has
---@field uplinks_left? integer how many it would have without that link and those that have a command
---@field cuts_off? string the hosts that disabling it would cut off
---@field in_record? boolean only the totals show it, and not the window
---@field ack? table its acknowledgement, from `acks.covering`
---@field first_seen? string with a history, when it began
---@field last_seen? string with a history, when it was last there
---@field ongoing? boolean with a history, whether it goes on
---@field when? string `first_seen`, `last_seen` and `ongoing`, as a sentence
---@field check? string
---@field own_evidence? string as its check gave it
---@field addendum? { evidence: string?, advice: string? }
---@field times? number

---What a check says of a fault. It has one of `port`, `node`, `link` and `subject`, and any fields of a Finding.
---@class Draft
---@field port? Port
---@field node? Node
---@field link? HostLink
---@field subject? Subject
---@field part? string tells apart several findings of one kind on one subject
---@field severity? Severity
---@field facts? table
---@field weight? number
---@field [string] any

local LAST_RANK = 1000

-- What a record has after the kind, the severity and the subject.
local RECORDED = {
  "message", "evidence", "advice", "counter", "value", "level", "command", "bit_error_rate", "serial", "peer_serial",
  "hosts", "jobs", "disable_command", "uplinks", "uplinks_left", "cuts_off", "first_seen", "last_seen", "ongoing",
  "in_record", "key", "per_hour", "gbps", "adapter_guid", "must_stay", "disable_from", "failed_before", "also_carries",
}

---@param draft Draft
---@return Subject|nil
function findings.subject_of(draft)
  if draft.subject then
    return draft.subject
  elseif draft.port then
    return subjects.cable(draft.port)
  elseif draft.node then
    return subjects.node(draft.node)
  elseif draft.link then
    return subjects.host_link(draft.link)
  end
  return nil
end

---Names a fault in the same way in every run.
---@param kind string
---@param subject_key string
---@param part? string
---@return string
function findings.key(kind, subject_key, part)
  local key = kind .. " " .. subject_key
  if part then
    return key .. " " .. part
  end
  return key
end

---Says which objects of a reading stand for a finding's subject.
---@param finding Finding
---@param objects { port: Port?, node: Node?, link: HostLink? }
function findings.attach(finding, objects)
  setmetatable(finding, { __index = objects })
end

---Makes a finding of a draft.
---@param kind string
---@param draft Draft changed in place
---@param subject Subject
---@param rules Rules
---@return Finding
function findings.new(kind, draft, subject, rules)
  local objects = { port = draft.port, node = draft.node, link = draft.link }
  draft.port, draft.node, draft.link = nil, nil, nil

  local finding = draft --[[@as Finding]]
  finding.kind = kind
  finding.key = findings.key(kind, subject.key, draft.part)
  finding.subject = subject
  finding.facts = finding.facts or {}
  if not catalog.SEVERITIES[finding.severity] or rulebook.is_set_by_site(rules, kind .. ".severity") then
    finding.severity = rules[kind].severity
  end
  findings.attach(finding, objects)
  return finding
end

-- No file can hold a larger number exactly.
local LARGEST = 2 ^ 53

-- These tell of one pair of readings, and not of the fault.
local OF_ONE_CASE = { ack = true, addendum = true, downs_at = true, facts = true, value = true, weight = true }

---Copies what is worth keeping of a finding. The copy holds on to no reading.
---@param finding Finding
---@return Finding
function findings.keep(finding)
  local kept = {}
  for name, value in pairs(finding) do
    local is_too_large = type(value) == "number" and math.abs(value) >= LARGEST
    if not OF_ONE_CASE[name] and not is_too_large then
      kept[name] = value
    end
  end
  kept.facts = catalog.kind_of(finding).persists and finding.facts or {}
  return kept
end

---@param record table
---@return SubjectSort
local function sort_of(record)
  if record.host then
    return record.device and "host-link" or "host"
  elseif record.node_guid then
    return record.port and "cable" or "node"
  end
  return record.name and "planned" or "subnet"
end

---Reads a finding from a stored record, such as a logged event.
---@param record table with its `key` and `place`
---@return Finding
function findings.from_record(record)
  local rest = {}
  for name, value in pairs(record) do
    rest[name] = value
  end

  local subject = { sort = sort_of(record), key = record.key:match("^%S+ (.*)$"), place = record.place }
  local finding = { kind = record.kind, severity = record.severity, subject = subject, facts = {}, fields = rest }
  for _, name in ipairs(subjects.FIELDS) do
    subject[name], rest[name] = record[name], nil
  end
  for _, name in ipairs(RECORDED) do
    finding[name], rest[name] = record[name], nil
  end
  rest.kind, rest.severity, rest.place, rest.host_names = nil, nil, nil, nil
  return finding
end

---Names the fields that a record may have after its kind and severity, apart from those of a check's own.
---@return string[]
function findings.record_fields()
  local names = { unpack(RECORDED) }
  for _, name in ipairs(subjects.FIELDS) do
    table.insert(names, name)
  end
  table.insert(names, "facts")
  return names
end

---Gives the fields of a finding's record.
---@param finding Finding
---@return table
function findings.record(finding)
  local record = { kind = finding.kind, severity = finding.severity }
  for _, name in ipairs(subjects.FIELDS) do
    record[name] = finding.subject[name]
  end
  for _, name in ipairs(RECORDED) do
    record[name] = finding[name]
  end
  if next(finding.facts) then
    record.facts = finding.facts
  end
  for name, value in pairs(finding.fields or {}) do
    record[name] = value
  end
  return record
end

---@param a Finding
---@param b Finding
---@return boolean
local function is_worse(a, b)
  local a_stopped, b_stopped = a.ongoing == false, b.ongoing == false
  if (a.ack == nil) ~= (b.ack == nil) then
    return a.ack == nil
  elseif a_stopped ~= b_stopped then
    return b_stopped
  elseif a.severity ~= b.severity then
    return catalog.SEVERITIES[a.severity] < catalog.SEVERITIES[b.severity]
  end

  local a_rank = catalog.kind_of(a).rank or LAST_RANK
  local b_rank = catalog.kind_of(b).rank or LAST_RANK
  if a_rank ~= b_rank then
    return a_rank < b_rank
  elseif a.kind ~= b.kind then
    return a.kind < b.kind
  elseif a.in_record ~= b.in_record then
    return not a.in_record
  elseif a.weight ~= b.weight then
    return (a.weight or 0) > (b.weight or 0)
  end
  return a.key < b.key
end

---Sorts findings: the acknowledged last, those that go on before those that have stopped, and then the worst first.
---@param list Finding[]
function findings.rank(list)
  table.sort(list, is_worse)
end

return findings
