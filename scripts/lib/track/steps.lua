-- Judges each step of a history, since a long time hides bursts, clears and outages that its ends do not show.
local cabling = require "ibtally.common.cabling"
local catalog = require "ibtally.diagnose.catalog"
local faults = require "ibtally.faults"
local findings = require "ibtally.diagnose.findings"
local judge = require "ibtally.diagnose.judge"
local stored = require "ibtally.read.stored"
local tracker = require "ibtally.track.tracker"
local units = require "ibtally.common.units"

local steps = {}

---The steps in a row that show a fault.
---@class Episode
---@field after number the start of its first step
---@field first number the end of its first step
---@field last number the end of its last
---@field over_by? number the end of the first step that was judged without it

---What the steps have shown so far.
---@class Past
---@field book Book
---@field worst table<string, Finding> of each fault's steps, by key
---@field episodes table<string, Episode[]> by key
---@field explained table<string, boolean> as in a case
---@field times number[] the start, and the end of each step

---@type Policy
local AT_ONCE = { quiet = 0 }

---Moves a finding to the present topology if its cable is still there, so that its own can be let go.
---@param finding Finding
---@param found Fabric
local function move_to_present(finding, found)
  local port = finding.port
  local same = port and found:find(port)
  if port and same and port.peer and same.peer and cabling.key(same.link) == cabling.key(port.link) then
    findings.attach(finding, { port = same })
  end
end

---@param episodes Episode[] changed in place
---@param fault Fault
---@param step Taken
local function note_episode(episodes, fault, step)
  local now = step.after.time
  local latest = episodes[#episodes]
  if not fault.is_open then
    latest.over_by = latest.over_by or fault.cleared
  elseif not latest or latest.over_by then
    table.insert(episodes, { after = step.before.time, first = now, last = now })
  else
    latest.last = fault.last_seen
  end
end

---@param past Past changed in place
---@param step Taken
---@param whole Case
local function enter_step(past, step, whole)
  local case = judge.run(step, whole.options, whole.after)
  tracker.enter(past.book, case, AT_ONCE)
  past.book.events = {} -- the episodes say it

  for _, finding in ipairs(case.findings) do
    move_to_present(finding, whole.after.fabric)
    local worst = past.worst[finding.key]
    if not worst or (finding.weight or 0) >= (worst.weight or 0) then
      past.worst[finding.key] = finding
    end
  end
  for key, fault in pairs(past.book.faults) do
    past.episodes[key] = past.episodes[key] or {}
    note_episode(past.episodes[key], fault, step)
  end

  for key in pairs(case.explained) do
    past.explained[key] = true
  end
  whole.doubts:absorb(case.doubts, whole.after.fabric)
  table.insert(past.times, step.after.time)
end

---@param episodes Episode[]
---@return number least seconds
---@return number most
local function length_of(episodes)
  local least, most = 0, 0
  for _, episode in ipairs(episodes) do
    least = least + episode.last - episode.first
    most = most + (episode.over_by or episode.last) - episode.after
  end
  return least, most
end

---@param finding Finding
---@param episodes Episode[]
---@return string
local function outage_text(finding, episodes)
  local least, most = length_of(episodes)
  finding.facts.outage_seconds = { least = least, most = most }
  local length = ("%s to %s"):format(units.duration(least), units.duration(most))
  if least == 0 then
    length = "at most " .. units.duration(most)
  end
  if #episodes > 1 then
    length = ("%s in %d outages"):format(length, #episodes)
  end

  local back = episodes[#episodes].over_by
  local first = units.when(episodes[1].first)
  if not back then
    return ("First seen by %s; it goes on, for %s so far."):format(first, length)
  end
  return ("First seen by %s, and over by %s: it lasted %s."):format(first, units.when(back), length)
end

---@param finding Finding
---@param episodes Episode[]
---@param recent number
---@return string
local function when_text(finding, episodes, recent)
  local first, last = units.when(episodes[1].first), units.when(episodes[#episodes].last)
  if catalog.kind_of(finding).outage then
    return outage_text(finding, episodes)
  elseif finding.ongoing and episodes[#episodes].last < recent then
    return ("First seen by %s, and last by %s; it was not checked since."):format(first, last)
  elseif finding.ongoing then
    return ("First seen by %s; it goes on."):format(first)
  elseif finding.first_seen == finding.last_seen then
    return ("Seen only between %s and %s; it has stopped."):format(units.when(episodes[1].after), last)
  end
  return ("First seen by %s, and last by %s; it has stopped."):format(first, last)
end

---A last step that is much shorter than the one before it is too short to show that a fault has stopped.
---@param times number[]
---@return number recent what was seen at this time or later goes on
local function recent_time(times)
  local last = #times
  if last > 2 and times[last] - times[last - 1] < (times[last - 1] - times[last - 2]) / 2 then
    return times[last - 1]
  end
  return times[last]
end

---Gives a fault's one finding: the sum of its events, or else the worst of its steps and of the whole time.
---@param past Past
---@param key string
---@param whole Case
---@return Finding
local function sum_up(past, key, whole)
  local fault = past.book.faults[key]
  local finding = past.worst[key] or fault.seen --[[@as Finding]]
  local overall = whole.by_key[key]
  if catalog.kind_of(finding).counted then
    finding.value = fault.total
    finding.weight = fault.total
    finding.facts.times = fault.total
    finding.facts.seconds = whole.delta.seconds
  elseif overall and (overall.weight or 0) >= (finding.weight or 0) then
    return overall
  end
  return finding
end

---@param finding Finding changed in place
---@param episodes Episode[]
---@param recent number
local function date(finding, episodes, recent)
  local latest = episodes[#episodes]
  local needs_time_to_show = not catalog.kind_of(finding).persists
  finding.first_seen = units.time(episodes[1].first)
  finding.last_seen = units.time(latest.last)
  finding.ongoing = not latest.over_by or needs_time_to_show and latest.last >= recent
  finding.when = when_text(finding, episodes, recent)
end

---Tells whether the steps have accounted for what the whole time shows at one place: events, or a down port.
---@param finding Finding
---@param past Past
---@return boolean
local function is_superseded(finding, past)
  local port = finding.port or finding.node and finding.node:ports()[1]
  if not port or not past.explained[cabling.key(port)] then
    return false
  end
  local is_event = catalog.kind_of(finding).counted and not finding.in_record
  return is_event or port.state == "Down"
end

---Replaces the findings of the whole time with those that its steps show too, and dates them.
---@param whole Case changed in place
---@param taken Taken
function steps.follow(whole, taken)
  local past = { book = faults.book(), worst = {}, episodes = {}, explained = {}, times = { taken.before.time } }
  for step in stored.each_step(taken) do
    out.progress("looking back at " .. units.when(step.after.time))
    enter_step(past, step, whole)
    if whole.options.visit then
      whole.options.visit(step)
    end
  end

  local dated = {}
  for key, episodes in pairs(past.episodes) do
    local finding = sum_up(past, key, whole)
    date(finding, episodes, recent_time(past.times))
    if finding.ongoing or not catalog.kind_of(finding).present then
      table.insert(dated, finding)
    end
  end
  -- A slow fault can be too small in every step.
  for _, finding in ipairs(whole.findings) do
    if not past.episodes[finding.key] and not is_superseded(finding, past) then
      table.insert(dated, finding)
    end
  end
  whole.findings = dated
end

return steps
