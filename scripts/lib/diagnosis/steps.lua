-- Judges each step of a history, since a long time hides bursts, clears and outages that its ends do not show.
local cabling = require "ibtally.cabling"
local checks = require "ibtally.checks"
local readings = require "ibtally.readings"
local tally = require "ibtally.tally"
local units = require "ibtally.units"

local steps = {}

---The steps in a row that show a fault.
---@class Episode
---@field after number the start of its first step
---@field first number the end of its first step
---@field last number the end of its last
---@field over_by? number the end of the first step without it

---One fault, through the history.
---@class Track
---@field worst Finding
---@field latest Finding
---@field total number of its events, if its kind is counted
---@field awaited? Awaited
---@field episodes Episode[]

---@class Tracks
---@field list Track[]
---@field by_key table<string, Track>

---Moves a finding to the present topology if its cable is still there, so that its own can be let go.
---@param finding Finding
---@param found Fabric
local function move_to_present(finding, found)
  local port = finding.port
  local same = port and found:find(port)
  if port and same and cabling.key(same.link) == cabling.key(port.link) and same.peer and port.peer then
    finding.port = same
  end
end

---@param track Track
---@param interval Taken
local function mark_seen(track, interval)
  local now = interval.after.time --[[@as number]]
  local episode = track.episodes[#track.episodes]
  if episode and not episode.over_by then
    episode.last = now
  else
    table.insert(track.episodes, { after = interval.before.time, first = now, last = now })
  end
end

---@param tracks Tracks
---@param finding Finding
---@return Track
local function follow_finding(tracks, finding)
  local key = finding.key --[[@as string]]
  local track = tracks.by_key[key]
  if not track then
    track = { worst = finding, latest = finding, total = 0, episodes = {} }
    tracks.by_key[key] = track
    table.insert(tracks.list, track)
  end
  if (finding.weight or 0) >= (track.worst.weight or 0) then
    track.worst = finding
  end
  track.latest = finding
  if checks.kinds[finding.kind].counted then
    local times
    times, track.awaited = tally.new_events(finding, track.awaited)
    track.total = track.total + times
  end
  return track
end

---Ends the episodes that a step no longer shows. A change, such as a missing switch, shows only in its first step.
---@param tracks Tracks
---@param interval Taken
local function end_episodes(tracks, interval)
  local now = interval.after.time
  for _, track in ipairs(tracks.list) do
    local episode = track.episodes[#track.episodes]
    if not episode.over_by and episode.last ~= now then
      track.awaited = nil
      local persists = checks.kinds[track.latest.kind].persists
      -- Each step has been compared with a plan anew.
      if persists and not track.latest.facts.planned and persists(track.latest, interval.after) then
        mark_seen(track, interval)
      else
        episode.over_by = now
      end
    end
  end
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
  if finding.ongoing then
    return ("First seen by %s; it goes on, for %s so far."):format(finding.first_seen, length)
  end
  local back = units.time(episodes[#episodes].over_by)
  return ("First seen by %s, and over by %s: it lasted %s."):format(finding.first_seen, back, length)
end

---@param finding Finding
---@param episodes Episode[]
---@return string
local function when_text(finding, episodes)
  if checks.kinds[finding.kind].outage then
    return outage_text(finding, episodes)
  elseif finding.ongoing then
    return ("First seen by %s; it goes on."):format(finding.first_seen)
  elseif finding.first_seen == finding.last_seen then
    return ("Seen only between %s and %s; it has stopped."):format(units.time(episodes[1].after), finding.last_seen)
  end
  return ("First seen by %s, and last by %s; it has stopped."):format(finding.first_seen, finding.last_seen)
end

---Gives a track's one finding: the sum of its events, or else the worst of its steps and of the whole time.
---@param track Track
---@param whole Case
---@param recent number what was seen at this time or later goes on
---@return Finding
local function conclude(track, whole, recent)
  local finding = track.worst
  local overall = whole.by_key[finding.key]
  local episodes = track.episodes
  if checks.kinds[finding.kind].counted then
    finding.value = track.total
    finding.weight = track.total
    finding.facts.times = track.total
    finding.facts.seconds = whole.delta.seconds
  elseif overall and (overall.weight or 0) >= (finding.weight or 0) then
    finding = overall
  end

  local last = episodes[#episodes]
  finding.first_seen = units.time(episodes[1].first)
  finding.last_seen = units.time(last.last)
  finding.ongoing = last.last >= recent
  if checks.kinds[finding.kind].persists then
    finding.ongoing = not last.over_by -- a state needs no time to show
  end
  finding.when = when_text(finding, episodes)
  return finding
end

---A last step that is much shorter than the one before it is too short to show that a fault has stopped.
---@param times number[] the start, and the end of each step
---@return number
local function recent_time(times)
  local last = #times
  if last > 2 and times[last] - times[last - 1] < (times[last - 1] - times[last - 2]) / 2 then
    return times[last - 1]
  end
  return times[last]
end

---Tells whether the steps have accounted for the events that the whole time shows at one place.
---@param finding Finding
---@param explained table<string, boolean>
---@return boolean
local function is_superseded(finding, explained)
  if not checks.kinds[finding.kind].counted then
    return false
  end
  return explained[cabling.key(finding.port or finding.node:ports()[1])] == true
end

---Replaces the findings of the whole time with those that its steps show too, and dates them.
---@param whole Case changed in place
---@param taken Taken
---@param judge fun(interval: Taken): Case
function steps.follow(whole, taken, judge)
  local tracks = { list = {}, by_key = {} }
  local times = { taken.before.time }
  local explained = {}
  local present = taken.after.fabric
  for interval in readings.each_interval(taken) do
    out.progress("looking back at " .. units.time(interval.after.time))
    local step = judge(interval)
    for _, finding in ipairs(step.findings) do
      move_to_present(finding, present)
      mark_seen(follow_finding(tracks, finding), interval)
    end
    end_episodes(tracks, interval)
    for key in pairs(step.explained) do
      explained[key] = true
    end
    whole.doubts:absorb(step.doubts, present)
    table.insert(times, interval.after.time)
  end

  local findings = {}
  for _, track in ipairs(tracks.list) do
    local finding = conclude(track, whole, recent_time(times))
    if finding.ongoing or not checks.kinds[finding.kind].present then
      table.insert(findings, finding)
    end
  end
  -- A slow fault can be too small in every step.
  for _, finding in ipairs(whole.findings) do
    if not tracks.by_key[finding.key] and not is_superseded(finding, explained) then
      table.insert(findings, finding)
    end
  end
  whole.findings = findings
end

return steps
