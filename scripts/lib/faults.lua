-- Faults with a memory: each is opened once, may get worse, and is cleared after a quiet time.
-- A book is plain data, so `state.save` and `state.keep` can hold it. ibtally.track.memory keeps one on disk.
local catalog = require "ibtally.diagnose.catalog"
local findings = require "ibtally.diagnose.findings"
local units = require "ibtally.common.units"

local faults = {}

---What a script has seen of a fault. Further plain fields are kept with it, and go into its events.
---A Finding is one too.
---Stable.
---@class Sighting
---@field key string the same each time
---@field kind string such as too-warm
---@field severity? Severity critical, major or minor
---@field place? string where it is
---@field message? string what is wrong
---@field hosts? string a hostlist
---@field level? number how bad it is; ten times as much is worse
---@field in_record? boolean only totals show it
---@field per_hour? number for something that is counted, how often it comes at the least
---@field times? number for something that is counted, such as link-downs; its level is then the count of the last hour

---One fault, from the first time that it was seen.
---Stable.
---@class Fault
---@field seen Sighting|Finding the latest
---@field is_open boolean it has not been cleared
---@field count integer how often it has been opened
---@field first_seen number in seconds since 1970
---@field last_seen number in seconds since 1970
---@field opened number when it was last opened
---@field cleared? number
---@field quiet number seconds for which it has been checked and not seen
---@field sightings integer how often it has been seen since it was last opened
---@field baseline? number its level at its last event
---@field worsened? number when it last got worse
---@field total? number the sum of the sightings' `times`
---@field moments? { time: number, times: number }[] the latest sightings that were counted
---@field extra table for the script's own use

---Faults by key, and the events that they have caused.
---Stable.
---@class Book
---@field faults table<string, Fault> plain data, for `state.save` or `state.keep`
---@field events table[]
local Book = {}
Book.__index = Book

---How long a book keeps a fault that has cleared.
faults.KEPT_SECONDS = 35 * 86400

local RANKS = catalog.SEVERITIES
local MUCH_WORSE = 10
local HOUR = 3600
local KEPT_MOMENTS = 200
local MOST_CLEARED = 5000

-- Fewer events than this can come close together by chance, and so give no rate.
local ENOUGH_TIMES = 10
-- One event that has just come is taken to have stood alone for this long.
local SHORTEST_GAP = 60

-- More events than this of one kind in one round have one cause, and become one event.
local MOST_SINGLE = 5

---Makes a book, or takes up the `faults` of an earlier one.
---Stable.
---@param kept? table<string, Fault>
---@return Book book
function faults.book(kept)
  return setmetatable({ faults = kept or {}, events = {} }, Book)
end

---@param seen Sighting|Finding
---@return table
local function fields_of(seen)
  if not seen.subject then
    local fields = {}
    for name, value in pairs(seen) do
      fields[name] = value
    end
    return fields
  end

  ---@cast seen Finding
  local fields = findings.record(seen)
  fields.place = seen.subject.place
  fields.host_names = seen.host_names
  fields.facts = nil -- they are those of one round
  return fields
end

---Gives the hosts that an event or a fault's record names.
---@param fields table
---@return string[]
function faults.host_names(fields)
  if fields.host_names or not fields.hosts then
    return fields.host_names or {}
  end
  -- A script's own sighting has only a hostlist, and so has an event that release 0.1 logged.
  local is_hostlist, names = pcall(fabric.hostlist, fields.hosts)
  return is_hostlist and names or { fields.hosts }
end

---Gives how often a counted fault has come lately, at the least.
---@param fault Fault
---@return number|nil per_hour nil if it has come too few times to say
local function least_per_hour(fault)
  local moments, times = fault.moments or {}, 0
  for i = #moments, 1, -1 do
    local seconds = moments[#moments].time - moments[i].time
    if times + moments[i].times >= ENOUGH_TIMES then
      return seconds > 0 and times * HOUR / seconds or fault.seen.per_hour
    end
    times = times + moments[i].times
  end
  return fault.seen.in_record and fault.seen.per_hour or nil
end

---Gives the most often that a counted fault may be coming, by what has been seen of it.
---@param fault Fault
---@param now number
---@return number|nil per_hour
function faults.most_per_hour(fault, now)
  local moments, times = fault.moments or {}, 0
  local most = least_per_hour(fault)
  for i = #moments, 1, -1 do
    times = times + moments[i].times
    local seconds = math.max(now - moments[i].time, times == 1 and SHORTEST_GAP or 1)
    local is_enough = times >= ENOUGH_TIMES or i == 1
    if is_enough then
      most = math.max(most or 0, times * HOUR / seconds)
    end
  end
  return most
end

---Gives the fields of a fault's record.
---@param fault Fault
---@return table
function faults.fields(fault)
  local fields = fields_of(fault.seen)
  fields.times = fault.total
  fields.count = fault.count
  fields.first_seen = units.time(fault.first_seen)
  fields.last_seen = units.time(fault.last_seen)
  fields.worsened = fault.worsened and units.time(fault.worsened)
  fields.outgrown = fault.extra.outgrown and units.time(fault.extra.outgrown)
  fields.per_hour = least_per_hour(fault)
  return fields
end

---Says what a fault has done. The message of a counted one tells only of its last round.
---@param fault Fault
---@return string headline
---@return boolean is_a_sum
function faults.headline(fault)
  if (fault.total or 0) > 1 and not fault.seen.in_record then
    return ("it has happened %d times in all"):format(fault.total), true
  end
  return fault.seen.message, false
end

---Adds an event about a fault.
---@param event "opened"|"worse"|"cleared"|"unacknowledged"
---@param fault Fault
---@param now number
---@param more? table further fields
function Book:add_event(event, fault, now, more)
  local fields = { event = event, time = units.time(now) }
  for name, value in pairs(faults.fields(fault)) do
    fields[name] = value
  end
  fields.acknowledged = acks.covering(fields) ~= nil
  for name, value in pairs(more or {}) do
    fields[name] = value
  end
  table.insert(self.events, fields)
end

---@param fault Fault changed in place
---@param times number
---@param now number
---@return number level
local function count_times(fault, times, now)
  fault.total = (fault.total or 0) + times
  fault.moments = fault.moments or {}
  if times > 0 then
    table.insert(fault.moments, { time = now, times = times })
  end
  if #fault.moments > KEPT_MOMENTS then
    table.remove(fault.moments, 1)
  end
  local in_last_hour = 0
  for _, moment in ipairs(fault.moments) do
    in_last_hour = in_last_hour + (now - moment.time < HOUR and moment.times or 0)
  end
  return in_last_hour
end

---@param fault Fault changed in place
---@param seen Sighting|Finding
---@param now number
---@return boolean
local function has_worsened(fault, seen, now)
  local level = seen.level or 0
  -- A fault starts within a round, and a count takes an hour to fill, so its first levels are too low.
  local is_settling = fault.sightings <= 2 or seen.times ~= nil and now - (fault.worsened or fault.opened) <= HOUR
  local is_graver = (RANKS[seen.severity] or 0) < (RANKS[fault.seen.severity] or 0)
  local is_stronger = not is_settling and level > 0 and level >= MUCH_WORSE * (fault.baseline or math.huge)
  if is_settling or is_graver or is_stronger then
    fault.baseline = level > 0 and math.max(level, fault.baseline or 0) or fault.baseline
  end
  return is_graver or is_stronger
end

---Notes that a fault has been seen. That opens it, or updates it.
---Stable.
---@param seen Sighting|Finding
---@param now number
---@return Fault fault
function Book:observe(seen, now)
  local fault = self.faults[seen.key] or { seen = seen, count = 0, first_seen = now, extra = {} }
  self.faults[seen.key] = fault
  if fault.extra.maintained and seen.in_record then
    fault.extra.maintained = now
    return fault -- the totals still count what happened during maintenance
  elseif not seen.in_record then
    fault.extra.happened, fault.extra.maintained = now, nil
  end

  local is_new = not fault.is_open
  if is_new then
    fault.is_open, fault.count, fault.opened, fault.sightings = true, fault.count + 1, now, 0
    fault.baseline, fault.cleared = nil, nil
  end
  if seen.times then
    seen.level = count_times(fault, seen.times, now)
  end
  fault.sightings = fault.sightings + 1
  local is_worse = has_worsened(fault, seen, now) and not is_new
  fault.seen, fault.last_seen, fault.quiet = seen, now, 0

  if is_new then
    self:add_event("opened", fault, now)
  elseif is_worse then
    fault.worsened = now
    self:add_event("worse", fault, now)
  end
  return fault
end

---Clears a fault at once, if it is open.
---Stable.
---@param key string
---@param now number
---@param more? table further fields of its event
function Book:clear(key, now, more)
  local fault = self.faults[key]
  if fault and fault.is_open then
    fault.is_open, fault.cleared = false, now
    self:add_event("cleared", fault, now, more)
    fault.extra.is_acknowledged, fault.extra.window = nil, nil
  end
end

---Notes that a fault was checked for some seconds and not seen, and clears it once that adds up to a quiet time.
---Do not call it for a fault that could not be checked.
---Stable.
---@param key string
---@param seconds number
---@param quiet number
---@param now number
function Book:note_quiet(key, seconds, quiet, now)
  local fault = self.faults[key]
  fault.quiet = fault.quiet + seconds
  if fault.quiet >= quiet then
    self:clear(key, now)
  end
end

---Lists the open faults, the worst first.
---Stable.
---@return Fault[] faults
function Book:open()
  local open = {}
  for _, fault in pairs(self.faults) do
    if fault.is_open then
      table.insert(open, fault)
    end
  end
  table.sort(open, function(a, b)
    local a_rank, b_rank = RANKS[a.seen.severity] or 0, RANKS[b.seen.severity] or 0
    if a_rank ~= b_rank then
      return a_rank < b_rank
    end
    return a.seen.key < b.seen.key
  end)
  return open
end

---Forgets the faults that were cleared five weeks ago, or earlier if there are thousands.
---Stable.
---@param now number
function Book:forget_old(now)
  local kept, cleared = {}, {}
  for key, fault in pairs(self.faults) do
    if fault.is_open then
      kept[key] = fault
    elseif now - (fault.extra.maintained or fault.cleared) < faults.KEPT_SECONDS then
      table.insert(cleared, fault)
    end
  end
  table.sort(cleared, function(a, b)
    return a.cleared > b.cleared
  end)
  for i = 1, math.min(#cleared, MOST_CLEARED) do
    kept[cleared[i].seen.key] = cleared[i]
  end
  self.faults = kept
end

-- A folded event has these once for all its members.
local SHARED = { evidence = true, advice = true, time = true }

---@param event table
---@return table
local function member_of(event)
  local member = {}
  for name, value in pairs(event) do
    if not SHARED[name] then
      member[name] = value
    end
  end
  return member
end

---@param alike table[] events
---@param key string
---@return table event
local function fold(alike, key)
  local hosts, places, members = {}, {}, {}
  local gravest = alike[1]
  for i, event in ipairs(alike) do
    for _, host in ipairs(faults.host_names(event)) do
      table.insert(hosts, host)
    end
    places[i] = event.place or event.key
    members[i] = member_of(event)
    gravest = (RANKS[event.severity] or 0) < (RANKS[gravest.severity] or 0) and event or gravest
  end

  local first = alike[1]
  return {
    event = first.event,
    time = first.time,
    key = key,
    kind = first.kind,
    severity = gravest.severity,
    place = units.count(#alike, "place"),
    message = "at once at " .. units.some(places, 3),
    hosts = hosts[1] and fabric.fold(hosts),
    advice = first.advice,
    acknowledged = first.acknowledged,
    ack_ended = first.ack_ended,
    maintenance = first.maintenance,
    faults = #alike,
    members = members,
  }
end

---Names a folded event. No two share a name, since no fault has the same event twice at one time.
---@param alike table[] events
---@return string
local function key_of_many(alike)
  local first = alike[1]
  return ("%s many %s %s"):format(first.kind, first.time, first.key:match(" (.*)") or first.key)
end

---Makes the end of a folded event, once the last of its faults has cleared.
---@param book Book
---@param key string
---@param last table the event of that one
---@return table|nil event
local function end_of_many(book, key, last)
  local members = {}
  for _, fault in pairs(book.faults) do
    if fault.extra.folded == key and fault.is_open then
      return nil
    elseif fault.extra.folded == key then
      table.insert(members, fault)
    end
  end
  table.sort(members, function(a, b)
    return a.seen.key < b.seen.key
  end)

  local alike = {}
  for i, fault in ipairs(members) do
    fault.extra.folded = nil
    alike[i] = faults.fields(fault)
    alike[i].event, alike[i].time, alike[i].acknowledged = "cleared", last.time, last.acknowledged
  end
  return #alike > 0 and fold(alike, key) or nil
end

---Takes out the events of faults that were opened as one. Those end as one too, under the same key.
---@param book Book
---@return table[] others
---@return table[] ends
local function take_folded(book)
  local others, keys, last_of = {}, {}, {}
  for _, event in ipairs(book.events) do
    local fault = book.faults[event.key]
    local key = fault and fault.extra.folded
    if key and event.event == "cleared" then
      keys[#keys + 1] = not last_of[key] and key or nil
      last_of[key] = event
    else
      table.insert(others, event)
    end
  end

  local ends = {}
  for _, key in ipairs(keys) do
    ends[#ends + 1] = end_of_many(book, key, last_of[key])
  end
  return others, ends
end

---Gives the events since the last call. Many of one kind become one, which has them as its `members`.
---Stable.
---@return table[] events
function Book:take_events()
  local single, events = take_folded(self)
  self.events = {}
  local groups, group_of = {}, {}
  for _, event in ipairs(single) do
    local name = ("%s %s %s %s"):format(event.event, event.kind, tostring(event.acknowledged), event.ack_ended or "")
    if not group_of[name] then
      group_of[name] = {}
      table.insert(groups, group_of[name])
    end
    table.insert(group_of[name], event)
  end

  for _, alike in ipairs(groups) do
    -- A fault that was opened under its own key must be cleared under it.
    local key = #alike > MOST_SINGLE and alike[1].event ~= "cleared" and key_of_many(alike) or nil
    for _, event in ipairs(alike) do
      if event.event == "opened" then
        self.faults[event.key].extra.folded = key
      end
    end
    for _, event in ipairs(key and { fold(alike, key) } or alike) do
      table.insert(events, event)
    end
  end
  return events
end

---Words an event on one line.
---Stable.
---@param event table
---@return string text
function faults.text(event)
  local style = event.event == "cleared" and "green" or "red"
  local what = ("%s %s %s"):format(event.severity or "", event.kind, event.place or event.key)
  local line = ("%s %s %s"):format(units.when(event.time), term.style(("%-7s"):format(event.event), style), what)
  if event.event ~= "cleared" and event.message then
    line = line .. ": " .. event.message
  end
  if event.event == "opened" and (event.count or 1) > 1 then
    line = ("%s (back again; %d times in all)"):format(line, event.count)
  end
  if event.ack_ended then
    line = ("%s (its acknowledgement has ended: %s)"):format(line, event.ack_ended_why or event.ack_ended)
  elseif event.maintenance then
    return line .. " (over by the end of maintenance)"
  end
  return event.acknowledged and line .. " (acknowledged)" or line
end

return faults
