-- The life of a fault: findings, what their checks judged, and time become the events of a book.
-- It serves `watch`, a history, `health` under `serve`, and `hostcheck --hold`.
local catalog = require "ibtally.diagnose.catalog"
local findings = require "ibtally.diagnose.findings"
local rulebook = require "ibtally.diagnose.rules"
local tally = require "ibtally.track.tally"
local units = require "ibtally.common.units"

local tracker = {}

---When a fault is cleared.
---@class Policy
---@field quiet number the seconds for which it must have been judged, and not seen
---@field own_quiet? boolean the quiet time of a kind outweighs that
---@field is_alerting? boolean somebody is told of each event, so those that say nothing new are held back

-- A fault that only a long span shows is cleared after this many of those.
local QUIET_SPANS = 2.5

-- A link that is known to flap, or is being repaired, may be down for this long before that is an outage.
local LONGEST_DROP = 300

-- One that has been down for longer than this, and is back, has been repaired. It has not flapped.
local LONGEST_FLAP = 3600

---Tells whether what a change took away is still gone. A change shows only in the pair of readings that it falls in.
---@param seen Finding
---@param case Case
---@param policy Policy
---@return boolean
local function persists(seen, case, policy)
  local kind = catalog.kind_of(seen)
  if not kind.persists or not case.after.fabric then
    return false
  elseif seen.facts.planned then
    return false -- each reading is compared with the plan anew
  elseif kind.may_stay and policy.is_alerting then
    return false
  end
  return kind.persists(seen, case.after)
end

---Gives the open fault by which a cable is known to come and go, if the finding is just that it has gone once more.
---@param book Book
---@param finding Finding
---@return Fault|nil
local function flap_behind(book, finding)
  local known = book.faults[finding.key]
  local kind = catalog.kind_of(finding)
  if not (kind.unplugged and kind.persists) or known and known.is_open then
    return nil
  end
  for _, name in ipairs(catalog.kinds_with("comes_and_goes")) do
    local flap = book.faults[findings.key(name, finding.subject.key)]
    if flap and flap.is_open and not flap.seen.in_record then
      return flap
    end
  end
  return nil
end

---Gives the open fault for whose sake a cable has been pulled, if the finding is just that.
---@param book Book
---@param finding Finding
---@return Fault|nil
local function fault_in_repair(book, finding)
  local known = book.faults[finding.key]
  if not catalog.kind_of(finding).unplugged or known and known.is_open then
    return nil
  end
  for _, name in ipairs(catalog.kinds_with("by_a_part")) do
    local fault = book.faults[findings.key(name, finding.subject.key)]
    if fault and fault.is_open and (finding.facts.is_in_repair or fault.extra.held) then
      return fault
    end
  end
  return nil
end

---What one case has shown.
---@class Round
---@field book Book
---@field case Case
---@field policy Policy
---@field now number
---@field is_seen table<string, boolean> by key
---@field awaited table<string, Awaited> by key
---@field struck table<string, number|boolean> by key: how often, or true
---@field has_counted boolean

---@param fault Fault
---@param policy Policy
---@return number seconds
local function quiet_time(fault, policy)
  local quiet = policy.own_quiet and catalog.kind_of(fault.seen).quiet or policy.quiet
  return math.max(quiet, QUIET_SPANS * (fault.extra.span or 0))
end

---A fault stays as grave as it was for its quiet time. Otherwise each burst would be worse anew.
---@param round Round
---@param seen Finding
---@return Fault|nil known if it is milder than that
local function graver_lately(round, seen)
  local known = round.book.faults[seen.key]
  if not known or not known.is_open or catalog.SEVERITIES[seen.severity] <= catalog.SEVERITIES[known.seen.severity] then
    return nil
  end
  local is_by_the_site = round.case.rules[seen.kind].severity == seen.severity
    and rulebook.is_set_by_site(round.case.rules, seen.kind .. ".severity")
  local age = round.now - (known.extra.gravest or 0)
  local holds_for = catalog.kind_of(seen).counted and quiet_time(known, round.policy) or round.policy.quiet
  return not is_by_the_site and age < holds_for and known or nil
end

---@param round Round
---@param seen Finding one that holds on to no reading
local function see(round, seen)
  round.is_seen[seen.key] = true
  round.has_counted = round.has_counted or seen.times ~= nil
  local graver = graver_lately(round, seen)
  if graver and seen.in_record then
    graver.extra.is_past = true
    return -- what struck says more than the totals that it left
  elseif graver then
    seen.severity = graver.seen.severity
  end

  local fault = round.book:observe(seen, round.now)
  fault.extra.span = nil
  fault.extra.gravest = graver and fault.extra.gravest or round.now
  fault.extra.struck = not seen.in_record and round.now or fault.extra.struck
  fault.extra.is_past = seen.in_record
  round.struck[seen.key] = not seen.in_record and seen.times ~= 0 and (seen.times or true) or nil
end

---A link that a reading found down, and that is back with both its nodes still up, has flapped, unless it was repaired.
---@param round Round
---@param gone Finding
---@param since number
---@return boolean has_flapped
---@return Fault|nil flap unless the counters have shown that already
local function enter_flap(round, gone, since)
  local returns_as = catalog.kind_of(gone).returns_as
  if not returns_as or round.case.repairs[gone.subject.key] then
    return false, nil
  end
  local kind, draft = returns_as(gone, round.case.after, round.now - since)
  local rules = round.case.rules
  if not kind or not draft or not rules[kind].enabled then
    return false, nil
  end

  local flap = findings.keep(findings.new(kind, draft, gone.subject, rules))
  flap.advice, flap.host_names, flap.hosts, flap.times = rules[kind].advice, gone.host_names, gone.hosts, 1
  flap.serial, flap.peer_serial = gone.serial, gone.peer_serial
  if round.is_seen[flap.key] or round.case.by_key[flap.key] and not round.case.by_key[flap.key].in_record then
    return true, nil
  end
  see(round, flap)
  return true, round.book.faults[flap.key]
end

---Opens the outages that earlier rounds have held back, if they have lasted.
---@param round Round
local function settle_held(round)
  for _, fault in ipairs(round.book:open()) do
    local held, since = fault.extra.held, fault.extra.held_since or 0
    local is_counted = catalog.kind_of(fault.seen).comes_and_goes -- as one more of its flaps
    if held and not persists(held, round.case, round.policy) then
      fault.extra.held = nil
      if not is_counted then
        enter_flap(round, held, since)
      end
    elseif held and round.now - since >= LONGEST_DROP then
      fault.extra.held = nil
      see(round, held)
      round.book.faults[held.key].extra.is_counted = is_counted
    elseif held and is_counted then
      round.is_seen[fault.seen.key] = true
    end
  end
end

---@param round Round
---@param finding Finding
local function enter_finding(round, finding)
  local seen = findings.keep(finding)
  if catalog.kind_of(finding).counted and not finding.in_record then
    local known = round.book.faults[seen.key]
    seen.times, round.awaited[seen.key] = tally.new_events(finding, known and known.extra.awaited)
  end

  -- A link that flaps is often down just when it is read. That is an outage only if it lasts.
  local flap = round.policy.is_alerting and flap_behind(round.book, finding)
  local in_repair = round.policy.is_alerting and not flap and fault_in_repair(round.book, finding)
  if flap and flap.extra.held or in_repair and in_repair.extra.held then
    return
  elseif in_repair then
    in_repair.extra.held, in_repair.extra.held_since = seen, round.now
    return
  elseif flap then
    flap.extra.held, flap.extra.held_since = seen, round.now
    seen = findings.keep(flap.seen --[[@as Finding]])
    seen.times = 1
  end
  see(round, seen)
  if round.struck[seen.key] == true and finding.counter and (finding.value or 0) >= 1 then
    round.struck[seen.key] = finding.value
  end
end

---@param round Round
---@param outage Fault one whose link is back
---@return boolean has_flapped
local function enter_return(round, outage)
  local gone = outage.seen --[[@as Finding]]
  local is_news = outage.quiet == 0 and not outage.extra.is_counted and round.now - outage.opened <= LONGEST_FLAP
  if not is_news or not round.policy.is_alerting then
    return false
  end

  local has_flapped, flap = enter_flap(round, gone, outage.opened)
  if flap then
    flap.last_seen = outage.last_seen
    round.struck[flap.seen.key] = nil -- the outage is its occurrence
  end
  return has_flapped
end

---Tells whether somebody has put an end to a fault: by retiring what has gone, or by a repair since it last struck.
---@param round Round
---@param fault Fault
---@return boolean
local function is_settled(round, fault)
  local seen, remembered = fault.seen, round.case.options.remembered
  local mark = remembered and catalog.kind_of(seen).cable and remembered.marks[seen.subject.key]
  local is_repaired = mark and mark.time >= tracker.last_struck(fault) and not round.is_seen[seen.key]
  return remembered ~= nil and (round.case.retired[seen.key] or is_repaired) or false
end

---Opens a fault for whatever is left of one that has cleared.
---@param round Round
---@param cleared Finding
local function open_remains(round, cleared)
  local remains = catalog.kind_of(cleared).remains
  for draft, kind in pairs(remains and remains(cleared, round.case.after) or {}) do
    local rules = round.case.rules
    if rules[kind].enabled then
      local finding = findings.new(kind, draft, assert(draft.subject), rules)
      finding.evidence = finding.message
      finding.advice = rules[kind].advice
      round.book:observe(findings.keep(finding), round.now)
    end
  end
end

---@param round Round
---@param fault Fault an open one
local function follow_up(round, fault)
  local seen = fault.seen --[[@as Finding]]
  local case = round.case
  fault.extra.awaited = round.awaited[seen.key]
  if is_settled(round, fault) then
    round.book:clear(seen.key, round.now)
  elseif round.is_seen[seen.key] or persists(seen, case, round.policy) then
    round.struck[seen.key] = round.struck[seen.key] or not round.is_seen[seen.key] or nil
    fault.last_seen = round.now
    fault.quiet = 0
    fault.extra.in_step = not fault.extra.is_past and round.now or fault.extra.in_step
  elseif case:has_judged(seen) and enter_return(round, fault) then
    round.book:clear(seen.key, round.now)
  elseif case:has_judged(seen) then
    local seconds = case.delta and case.delta.seconds or 0
    round.book:note_quiet(seen.key, seconds, quiet_time(fault, round.policy), round.now)
    if not fault.is_open then
      fault.extra.is_counted = nil
      open_remains(round, seen)
    end
  end
end

---Enters one pair of readings: it opens and updates the faults that were found, and clears those that have been quiet.
---@param book Book
---@param case Case
---@param policy Policy
---@return boolean has_counted it has added to a count, which must not be done again after a restart
---@return table<string, number|boolean> struck the faults that did something in this time: how often, or true
function tracker.enter(book, case, policy)
  local round = {
    book = book,
    case = case,
    policy = policy,
    now = assert(case.after.time),
    is_seen = {},
    awaited = {},
    struck = {},
    has_counted = false,
  }
  settle_held(round)
  for _, finding in ipairs(case.findings) do
    enter_finding(round, finding)
  end
  for _, fault in ipairs(book:open()) do
    follow_up(round, fault)
  end
  return round.has_counted, round.struck
end

---Lists the subjects whose faults have shown in a round, or in a shorter span, of a long span.
---@param book Book
---@param start number
---@param span number
---@return table<string, boolean>
local function troubled_subjects(book, start, span)
  local troubled = {}
  for _, fault in pairs(book.faults) do
    local in_a_round = (fault.extra.in_step or 0) >= start
    local in_a_shorter = fault.extra.span and fault.extra.span < span and fault.last_seen >= start
    if in_a_round or in_a_shorter then
      troubled[fault.seen.subject.key] = true
    end
  end
  return troubled
end

---@param kind Kind
---@return boolean
local function can_creep(kind)
  return not (kind.counted or kind.outage or kind.persists or kind.present or kind.spreads)
end

---Enters a long span: only the faults that were too slow to show in any of its rounds.
---@param book Book
---@param case Case
---@param span number seconds
---@return Fault[] struck
function tracker.enter_slow(book, case, span)
  local struck = {}
  local troubled = troubled_subjects(book, assert(case.before.time), span)
  for _, finding in ipairs(case.findings) do
    local mark = finding.port and case:mark_at(finding.port)
    local is_known = troubled[finding.subject.key] or mark and mark.time > case.before.time -- or has been repaired
    if can_creep(catalog.kind_of(finding)) and not finding.in_record and not is_known then
      local seen = findings.keep(finding)
      seen.message = ("%s, slowly: over %s"):format(finding.message, units.duration(case.delta.seconds))
      local fault = book:observe(seen, case.after.time)
      fault.extra.span = span
      fault.extra.is_past = nil
      table.insert(struck, fault)
    end
  end
  return struck
end

---Gives when a fault last did anything. Its totals can keep it open for long after that.
---@param fault Fault
---@return number time 0 if that was before the watch
function tracker.last_struck(fault)
  if fault.extra.is_past then
    return fault.extra.struck or 0
  end
  return fault.last_seen
end

return tracker
