-- Makes one answer of the JSON records of many hosts. What a host sends is text that nobody has vouched for.
local hosts_read = require "ibtally.read.hosts"
local ranking = require "ibtally.fleet.ranking"

local merge = {}

---@class HostState
---@field bytes integer
---@field findings integer
---@field unchecked integer
---@field status? integer from its summary
---@field trouble? string why its answer does not count
---@field garbage? string the start of what it printed in place of a record
---@field said? string the last line of its standard error
---@field error_goes_on? boolean that line has not ended yet
---@field pieces? string[] of a line that has not ended yet

---Equal records of several hosts, for one line of text.
---@class Fold
---@field type string
---@field text string as the first host had it
---@field varies? boolean the others' numbers differ
---@field hosts string[]

---@class Merge
---@field hosts table<string, HostState>
---@field asked integer
---@field answered integer
---@field folds Fold[]
---@field fold_of table<string, Fold>
---@field ranking Ranking
---@field readings PackedHosts
---@field show_samples? boolean print the records that have counters too
local Merge = {}
Merge.__index = Merge

local MOST_BYTES = 16 * 2 ^ 20
local LONGEST_TEXT = 300
local MOST_FOLDS = 20000
local COMPLETE = { [0] = true, [1] = true, [3] = true }

---@param hosts string[]
---@return Merge
function merge.new(hosts)
  local states = {}
  for _, host in ipairs(hosts) do
    states[host] = { bytes = 0, findings = 0, unchecked = 0 }
  end
  local fields = {
    hosts = states,
    asked = #hosts,
    answered = 0,
    folds = {},
    fold_of = {},
    ranking = ranking.new(),
    readings = {},
  }
  return setmetatable(fields, Merge)
end

---@param value any
---@return string
local function one_line(value)
  local text = type(value) == "table" and json.encode(value) or tostring(value)
  return (text:sub(1, LONGEST_TEXT):gsub("%c", " "))
end

---@param kind string
---@param record table
---@return string key the same for records that say the same, whatever they counted
---@return string text
local function describe(kind, record)
  local parts = {}
  if not record.message then
    for name, value in pairs(record) do
      if name ~= "host" then
        table.insert(parts, one_line(name) .. "=" .. one_line(value))
      end
    end
    local text = kind .. " " .. table.concat(parts, " ")
    return text, text
  end
  local name = record.device or record.node
  local place = name and one_line(name) .. (record.port and "/" .. one_line(record.port) or "") .. ": " or ""
  local text = place .. one_line(record.message)
  local what = record.counter and one_line(record.kind) .. one_line(record.counter)
  return kind .. (what and place .. what or text), text
end

---@param self Merge
---@param host string
---@param kind string
---@param record table
local function fold(self, host, kind, record)
  local key, text = describe(kind, record)
  local group = self.fold_of[key]
  if not group and (#self.folds < MOST_FOLDS or kind == "finding" and #self.folds < 2 * MOST_FOLDS) then
    group = { type = kind, text = text, hosts = {} }
    self.fold_of[key] = group
    table.insert(self.folds, group)
  end
  if group then
    group.varies = group.varies or group.text ~= text
    table.insert(group.hosts, host)
  end
end

---Reports one record under its host's name. It raises if the record is not one that ibtally writes.
---@param self Merge
---@param host string
---@param record table
local function take_record(self, host, record)
  local own, kind = self.hosts[host], record.type
  assert(type(kind) == "string")
  if kind == "summary" then
    own.status = assert(tonumber(record.status))
    return
  elseif kind == "host_reading" then
    return hosts_read.add_record(self.readings, host, record)
  elseif kind == "metric" then
    record.labels.host = host
    return out.metric(record.name, record.value, record.labels)
  end

  record.type, record.text, record.host = nil, nil, host
  local counters = type(record.counters) == "table" and record.counters
  if kind ~= "finding" and kind ~= "unchecked" then
    self.ranking:add(host, kind, record)
  end
  if not counters or self.show_samples or record.message then
    fold(self, host, kind, record)
  end
  record.counters = counters and out.counters(counters) or record.counters
  record.text = false
  if kind == "finding" and record.acknowledged then
    out.record("acknowledged", record)
  elseif kind == "finding" then
    own.findings = own.findings + 1
    out.finding(record)
  elseif kind == "unchecked" then
    own.unchecked = own.unchecked + 1
    out.unchecked(record)
  else
    out.record(kind, record)
  end
end

---Tells whether a line of standard error only follows up on the cause.
---@param line string
---@return boolean
local function is_afterword(line)
  return (line:match("^exited with") or line:match("^Try `") or line:match("^traceback:") or line:match("^%s")) ~= nil
end

---Takes one line of a host's output, or a piece of one.
---@param host string
---@param line string
---@param is_error? boolean it is from standard error
---@param goes_on? boolean the next piece belongs to the same line
---@return boolean has_answered this was the end of its answer
function Merge:take(host, line, is_error, goes_on)
  local own = self.hosts[host]
  own.bytes = own.bytes + #line + 1
  if is_error then
    if not own.said or not (own.error_goes_on or is_afterword(line)) then
      own.said = one_line(line)
    end
    own.error_goes_on = goes_on
    return false
  elseif own.trouble or line == "" and not own.pieces then
    return false
  elseif own.bytes > MOST_BYTES then
    own.trouble = "it sent more than 16 MiB"
    own.pieces = nil
    return false
  elseif goes_on then
    own.pieces = own.pieces or {}
    table.insert(own.pieces, line)
    return false
  end

  local is_first_piece = not own.pieces
  if own.pieces then
    line = table.concat(own.pieces) .. line
    own.pieces = nil
  end
  local record = json.decode(line)
  if not record and is_first_piece and not own.status and line:sub(1, 1) == "{" then
    -- Once a task has ended, srun cuts what is left with no regard for lines, so a first piece has any length.
    own.pieces = { line }
    return false
  end
  if own.status or type(record) ~= "table" or not pcall(take_record, self, host, record) then
    own.trouble = "it printed something other than ibtally's records"
    own.garbage = one_line(line:sub(1, 60))
  end
  local has_answered = own.status ~= nil and not own.trouble
  self.answered = self.answered + (has_answered and 1 or 0)
  return has_answered
end

---Says why a host's answer does not count, or gives nil if it does.
---@param host string
---@param silence string the reason for one that said nothing at all
---@return string|nil why
---@return string|nil printed what the host printed about it, which may hold anything
function Merge:why_unanswered(host, silence)
  local own = self.hosts[host]
  if own.trouble then
    return own.trouble, own.garbage
  elseif own.pieces then
    return "its answer ends in the middle of a record", own.said
  elseif not own.status then
    return own.said and "no answer" or silence, own.said
  elseif not COMPLETE[own.status] then
    return ("the script ended with status %d"):format(own.status), own.said
  end
  return nil, nil
end

return merge
