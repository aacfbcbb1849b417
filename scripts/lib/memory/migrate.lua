-- Reads the folder of release 0.1's watcher into a memory: state.json, events.jsonl and the last reading.
local faults = require "ibtally.faults"
local findings = require "ibtally.diagnose.findings"
local log = require "ibtally.memory.log"

local migrate = {}

-- These fields of a stored record are not its finding's.
local OF_THE_FAULT = { "event", "id", "time", "count", "times", "first_seen", "last_seen", "worsened", "acknowledged" }

local FILES = { "state.json", "events.jsonl", "events.jsonl.1", "reading-a.snap", "reading-b.snap", "delivered" }

---An old folder's contents.
---@class OldFolder
---@field data table state.json's
---@field events table[]
---@field reading? Reading

---@param record table an event, or a saved fault
---@return Finding
local function finding_of(record)
  local own = {}
  for name, value in pairs(record) do
    own[name] = value
  end
  for _, name in ipairs(OF_THE_FAULT) do
    own[name] = nil
  end

  local finding = findings.from_record(own)
  finding.host_names = record.hosts and faults.host_names(record)
  finding.facts.planned = record.planned_end and true
  return finding
end

---It saved each fault as its record, and some of its facts beside that.
---@param fault Fault changed in place
local function convert(fault)
  local seen, extra = finding_of(fault.seen), fault.extra
  for name, value in pairs(extra.facts or {}) do
    seen.facts[name] = value
  end
  seen.facts.nodes = extra.nodes
  fault.seen = seen
  extra.facts, extra.nodes = nil, nil
  extra.held = extra.held and finding_of(extra.held)
end

---Works out from the log which faults are open, for when the state is lost.
---@param events table[]
---@return table<string, Fault>
local function replay(events)
  local replayed = {}
  for _, event in ipairs(events) do
    local time = clock.parse(tostring(event.time)) or 0
    for _, one in ipairs(event.members or { event }) do
      replayed[one.key] = {
        seen = finding_of(one),
        is_open = event.event ~= "cleared",
        count = one.count or 1,
        first_seen = clock.parse(tostring(one.first_seen)) or time,
        last_seen = clock.parse(tostring(one.last_seen)) or time,
        opened = time,
        cleared = event.event == "cleared" and time or nil,
        quiet = 0,
        sightings = 0,
        extra = {},
      }
    end
  end
  return replayed
end

---Leaves out the events that were delivered after the state was last saved.
---@param folder string
---@param data table
---@return table[]
local function undelivered(folder, data)
  local file, delivered = io.open(folder .. "/delivered"), 0
  if file then
    delivered = tonumber(file:read("*a")) or 0
    file:close()
  end
  local waiting = {}
  for _, event in ipairs(data.outbox or {}) do
    if event.id > delivered or delivered > data.last_id then
      table.insert(waiting, event)
    end
  end
  return waiting
end

---Reads an old folder, and changes nothing.
---@param folder string
---@return OldFolder|nil
function migrate.read(folder)
  local data, why = state.load(folder .. "/state.json", { having = "faults" })
  local events = journal.read(folder .. "/events.jsonl")
  if why then
    out.unchecked { kind = "damaged-state", message = why .. "; the open faults are taken from the log" }
  end
  if not data then
    return #events > 0 and { data = { faults = replay(events) }, events = events } or nil
  end

  for _, fault in pairs(data.faults) do
    convert(fault)
  end
  for _, event in ipairs(data.unlogged) do
    table.insert(events, event)
  end
  data.outbox = undelivered(folder, data)
  return { data = data, events = events, reading = data.reading and (history.load(folder .. "/" .. data.reading)) }
end

---The old log has each opening and clearing, and so the time for which each fault was open.
---@param kept Store
---@param events table[]
local function put_openings(kept, events)
  for _, event in ipairs(events) do
    local time = clock.parse(tostring(event.time)) or 0
    for _, one in ipairs(event.members or { event }) do
      if event.event == "opened" then
        kept.db:run("INSERT OR REPLACE INTO openings VALUES (?, ?, NULL, ?, ?, ?, ?)",
          one.key, time, one.kind, one.severity, one.place, json.encode(one))
        log.put_occurrence(kept, { key = one.key, subject = one.key:match(" (.*)$"), start = time - 1, finish = time,
          record = one })
      elseif event.event == "cleared" then
        local last_seen = clock.parse(tostring(one.last_seen)) or time
        kept.db:run("UPDATE openings SET cleared = ? WHERE key = ? AND cleared IS NULL", time, one.key)
        kept.db:run([[UPDATE occurrences SET finish = max(finish, ?1)
          WHERE key = ?2 AND start = (SELECT max(start) FROM occurrences WHERE key = ?2)]], last_seen, one.key)
      end
    end
  end
end

---@param kept Store
---@param fault Fault
local function put_fault(kept, fault)
  local key = fault.seen.key
  local spell = { key = key, subject = fault.seen.subject.key, record = faults.fields(fault) }
  kept.db:run("DELETE FROM openings WHERE key = ? AND opened >= ?", key, math.floor(fault.opened))
  log.put_fault(kept, fault)

  if not fault.moments then
    kept.db:run("DELETE FROM occurrences WHERE key = ? AND finish >= ?", key, math.floor(fault.opened))
    spell.start, spell.finish = fault.opened - 1, fault.last_seen
    return log.put_occurrence(kept, spell)
  end
  kept.db:run("DELETE FROM occurrences WHERE key = ?", key)
  for _, moment in ipairs(fault.moments) do
    spell.start, spell.finish = moment.time - 1, moment.time
    log.put_occurrence(kept, spell, moment.times)
  end
end

---Writes an old folder's contents into a memory, unless that has them.
---@param old OldFolder
---@param kept Store
---@return string|nil why not
function migrate.into(old, kept)
  local data = old.data
  return (kept:write(function()
    if kept:get("migrated") then
      return
    end

    local last_id = data.last_id or 0
    for _, event in ipairs(old.events) do
      log.put_event(kept, event)
      last_id = math.max(last_id, tonumber(event.id) or 0)
    end
    put_openings(kept, old.events)
    for _, fault in pairs(data.faults) do
      put_fault(kept, fault)
    end
    log.put_outbox(kept, data.outbox or {})

    if data.started and data.watched then
      kept.db:run("INSERT OR REPLACE INTO watched VALUES (?, ?, 30, 1)", data.started, data.watched)
      kept:remember("gaps_known_since", data.watched)
    end
    for cable, time in pairs(data.unread or {}) do
      kept.db:run("INSERT OR REPLACE INTO unchecked VALUES (?, ?, ?, 'failed')", cable, time - 1, time)
    end
    if old.reading then
      kept:keep_reading("last", data.reading_time, assert(old.reading.sweep))
      kept:note_identity(old.reading.fabric)
    end
    kept:remember("last_id", last_id)
    kept:remember("migrated", clock.now())
  end))
end

---Renames the old files once a memory has them. They can be deleted then.
---@param folder string
function migrate.set_aside(folder)
  for _, name in ipairs(FILES) do
    os.rename(folder .. "/" .. name, folder .. "/" .. name .. ".migrated")
  end
end

return migrate
