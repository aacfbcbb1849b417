-- What `hostcheck` keeps from one run to the next: each link's counters, and the rises that it may have to repeat.
local findings = require "ibtally.diagnose.findings"
local hosts = require "ibtally.read.hosts"
local subjects = require "ibtally.common.subjects"

local lastrun = {}

---@class LastRun
---@field host { name: string, source: string, boot_id: string? } this one
---@field file? string
---@field samples table<string, table<string, Sample>> by link and source
---@field reading? Reading those, if there was a run in this boot
---@field faults table<string, Fault>

local KIND_OF_FILE = { having = "links" }

---Stands for a last run where none is wanted.
---@return LastRun
function lastrun.none()
  local host = assert(rdma.host())
  host.name = host.name or "localhost"
  return { host = host, samples = {}, faults = {} }
end

---A simulated host gets a file of its own, so that a trial does not replace the real host's readings.
---@param source string
---@return string
local function usual_file(source)
  if source == "hardware" then
    return state.path("hostcheck.json")
  end
  local safe_source = source:gsub("%W", "_")
  return state.path("hostcheck-" .. safe_source:sub(-100) .. ".json")
end

---@param last LastRun
---@param samples table<string, table<string, Sample>>
---@return Sweep
local function sweep_of(last, samples)
  local links = {}
  for name, by_source in pairs(samples) do
    links[name] = { samples = by_source }
  end
  return rdma.unpack { [last.host.name] = { boot_id = last.host.boot_id, links = links } }
end

---Release 0.1 kept a list of records in place of the faults.
---@param rises { time: number, hold: number, fields: table }[]
---@param host string
---@return table<string, Fault>
local function faults_of(rises, host)
  local faults = {}
  for _, rise in ipairs(rises) do
    local fields = rise.fields
    local subject = subjects.host_link { host = host, device = fields.device, number = fields.port }
    local key = findings.key(fields.kind, subject.key, fields.netdev or fields.counter)
    faults[key] = {
      seen = {
        key = key,
        kind = fields.kind,
        severity = "major",
        subject = subject,
        counter = fields.counter or "rx_corrected_bits_phy",
        message = fields.message,
        evidence = fields.message,
        advice = "",
        facts = {},
      },
      is_open = true,
      count = 1,
      first_seen = rise.time,
      last_seen = rise.time,
      opened = rise.time,
      quiet = 0,
      sightings = 1,
      extra = { hold = rise.hold },
    }
  end
  return faults
end

---@param why string
local function report_lost(why)
  out.unchecked { kind = "state", message = why .. "; rises since the last run are not known" }
end

---Gives the last run's state. It is empty unless that run was in this boot.
---@param file? string
---@return LastRun
function lastrun.load(file)
  local last = lastrun.none()
  last.file = file or usual_file(last.host.source)
  local saved, why = state.load(last.file, KIND_OF_FILE)
  if why then
    report_lost(why)
  end
  if not saved then
    return last
  end

  local is_sound, sweep = pcall(sweep_of, last, saved.links)
  if not is_sound then
    report_lost(last.file .. " is damaged")
    return last
  elseif saved.source ~= last.host.source or saved.boot_id ~= last.host.boot_id then
    return last
  end
  last.samples = saved.links
  last.reading = hosts.reading(sweep)
  last.faults = saved.faults or faults_of(saved.rises or {}, last.host.name)
  return last
end

---Saves this run. A link that has gone, or a source that failed, keeps its earlier counters: the next run then misses
---that link too, and covers the gap.
---@param last LastRun
---@param now Reading
---@param book Book
function lastrun.save(last, now, book)
  for _, host in pairs(rdma.pack(assert(now.sweep))) do
    for name, link in pairs(host.links) do
      last.samples[name] = last.samples[name] or {}
      for source, sample in pairs(link.samples) do
        last.samples[name][source] = sample
      end
    end
  end

  local data = { source = last.host.source, boot_id = last.host.boot_id, links = last.samples, faults = book.faults }
  state.save(assert(last.file), data, KIND_OF_FILE)
end

return lastrun
