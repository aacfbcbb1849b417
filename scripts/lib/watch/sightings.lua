-- Enters a diagnosis into a book of faults, and decides which of the open ones it has shown to be quiet.
local ber = require "ibtally.phy.ber"
local cabling = require "ibtally.cabling"
local checks = require "ibtally.checks"
local tally = require "ibtally.tally"
local units = require "ibtally.units"
local verdict = require "ibtally.verdict"

local sightings = {}

---How long a fault must stay away to be cleared.
---@class QuietTimes
---@field usual number
---@field flap number

-- One record can say no more than its place does.
local BULKY = { "facts", "first_seen", "last_seen", "ongoing", "value" }

---Turns a finding into plain data, with the fields that its record has.
---@param finding Finding
---@return Sighting
local function sighting_of(finding)
  local fields = verdict.fields(finding)
  for _, name in ipairs(BULKY) do
    fields[name] = nil
  end
  local subject = fields.port or fields.node
  fields.port, fields.node = nil, nil

  local seen = { key = finding.key, kind = finding.kind, severity = finding.severity, place = (cabling.place(finding)) }
  for _, part in ipairs { subject and json.decode(json.encode(subject)) or { name = finding.name }, fields } do
    for name, value in pairs(part) do
      local is_too_large = type(value) == "number" and math.abs(value) >= 2 ^ 53
      seen[name] = not is_too_large and value or nil
    end
  end
  return seen
end

---Gives the address of a fault's port, or of one of its node's.
---@param seen table
---@return string|nil
local function address_of(seen)
  return seen.node_guid and seen.node_guid .. (seen.port and "/" .. seen.port or "")
end

---Names the cable or node of a fault, whatever its kind.
---@param key string
---@return string
local function subject_of(key)
  return key:match(" (.*)$") or key
end

---Tells whether what a change took away is still gone.
---@param fault Fault
---@param reading Reading
---@return boolean
local function persists(fault, reading)
  local seen = fault.seen --[[@as table]]
  local kind = checks.kinds[seen.kind]
  local address = address_of(seen)
  if not kind or not kind.persists or not address or seen.planned_end or seen.kind == "moved-cable" then
    return false -- a plan is compared anew each round, and a cable may have moved for good
  end
  ---@diagnostic disable-next-line: assign-type-mismatch
  return kind.persists({ port = address, facts = fault.extra.facts or {} }, reading)
end

---Opens a fault for those of the nodes that went with a switch and have not come back with it.
---@param book Book
---@param fault Fault
---@param case Case
local function see_stragglers(book, fault, case)
  for _, node in ipairs(fault.extra.nodes or {}) do
    if not case.after.fabric:find(node.node_guid) then
      book:observe({
        key = "missing-node " .. node.node_guid,
        kind = "missing-node",
        severity = case.rules["missing-node"].severity,
        place = node.label,
        node = node.label,
        node_guid = node.node_guid,
        hosts = node.label:match("^[%w._-]+"),
        message = ("%s went with %s, and has not come back with it"):format(node.label, fault.seen.place),
        advice = case.rules["missing-node"].advice,
      }, case.after.time)
    end
  end
  fault.extra.nodes = nil
end

---What a round could not check.
---@class Blindness
---@field at table<string, table<string, boolean>> by port: the counters, or "all"
---@field site_checks boolean

---@param case Case
---@return Blindness
local function blindness_of(case)
  local blind = { at = {}, site_checks = false }
  for _, record in ipairs(case.unsure) do
    blind.site_checks = blind.site_checks or record.kind == "check-failed" or record.kind == "unmet-need"
    for _, port in ipairs(record.places or {}) do
      local key = cabling.key(port)
      blind.at[key] = blind.at[key] or {}
      blind.at[key][record.counter or "all"] = true
    end
  end
  return blind
end

---@param case Case
---@param blind Blindness
---@param port Port
---@param counter? string the one that showed the fault
---@return boolean
local function is_port_checked(case, blind, port, counter)
  local sample = case.delta:get(port)
  local doubts = blind.at[cabling.key(port)] or {}
  if not sample or doubts.all or doubts[counter or ""] then
    return false
  end
  return not counter or not pma.describe(counter) or sample:state(counter) ~= "failed"
end

---Tells whether a round would have shown a fault, had it been there.
---@param case Case
---@param blind Blindness
---@param seen table
---@return boolean
local function is_checked(case, blind, seen)
  local owner = checks.owner(seen.kind)
  if cabling.cut_off(case.after.fabric) or blind.site_checks and (not owner or owner.site) then
    return false
  end
  local address = address_of(seen)
  local port = address and case.after.fabric:find(address)
  local kind = checks.kinds[seen.kind] or {}
  if not address or kind.outage or kind.persists then
    return true -- the topology shows these
  elseif not port then
    -- The adapter may have been replaced. Its cable is the same, as long as the switch end has one.
    port = seen.peer_node_guid and case.after.fabric:find(seen.peer_node_guid .. "/" .. seen.peer_port)
  end
  if port and not seen.port then
    return case.delta:only({ port.node }).count > 0
  elseif not port or seen.peer_node_guid and not port.peer then
    return false
  elseif (seen.counter or ""):match("_ber$") and not ber.of(port, assert(case.after.sweep), case.delta) then
    return false
  end
  return is_port_checked(case, blind, port, seen.counter)
    and (not port.peer or is_port_checked(case, blind, port.peer, seen.counter))
end

---A link that is known to flap is often down just when it is read. That is an outage only if it lasts another round.
---@param book Book
---@param finding Finding
---@return Fault|nil flap
local function flap_behind(book, finding)
  local is_gone = finding.kind == "missing-node" or finding.kind == "missing-cable"
  local flap = is_gone and book.faults["link-flap " .. subject_of(finding.key)]
  return flap and flap.is_open and flap or nil
end

---@param book Book
---@param seen Sighting
---@param extra table
---@param now number
local function see(book, seen, extra, now)
  local fault = book:observe(seen, now)
  fault.extra.nodes = extra.nodes or fault.extra.nodes
  fault.extra.facts = extra.facts or fault.extra.facts
  fault.extra.span = nil
end

---Opens the outages that `flap_behind` has held back, if they have lasted.
---@param book Book
---@param case Case
---@param seen_now table<string, boolean> changed in place
local function settle_held(book, case, seen_now)
  for _, flap in ipairs(book:open()) do
    local held = flap.extra.held
    flap.extra.held = nil
    ---@diagnostic disable-next-line: missing-fields
    if held and persists({ seen = held, extra = {} }, case.after) then
      see(book, held, {}, case.after.time)
      seen_now[held.key] = true
    end
  end
end

---Enters one round.
---@param book Book
---@param case Case
---@param quiet QuietTimes
---@return boolean has_counted it has added to a count, which must not be done again after a restart
function sightings.enter(book, case, quiet)
  local now = case.after.time --[[@as number]]
  local seen_now, awaited, has_counted = {}, {}, false
  settle_held(book, case, seen_now)
  for _, finding in ipairs(case.findings) do
    local seen, flap = sighting_of(finding), flap_behind(book, finding)
    local facts = finding.facts --[[@as table]]
    if checks.kinds[finding.kind].counted then
      local known = book.faults[seen.key]
      seen.times, awaited[seen.key] = tally.new_events(finding, known and known.extra.awaited)
    end
    if flap and not (book.faults[seen.key] or {}).is_open then
      flap.extra.held = seen
      seen = json.decode(json.encode(flap.seen))
      seen.times = 1
    end
    see(book, seen, { nodes = finding.node and facts.nodes, facts = facts.change and {
      change = facts.change, gbps = facts.gbps } }, now)
    seen_now[seen.key] = true
    has_counted = has_counted or seen.times ~= nil
  end

  local blind = blindness_of(case)
  for _, fault in ipairs(book:open()) do
    local seen = fault.seen
    fault.extra.awaited = awaited[seen.key]
    if seen_now[seen.key] or persists(fault, case.after) then
      fault.last_seen, fault.quiet = now, 0
      fault.extra.in_step = now
    elseif is_checked(case, blind, seen) then
      local needed = math.max(seen.kind == "link-flap" and quiet.flap or quiet.usual, 2.5 * (fault.extra.span or 0))
      book:note_quiet(seen.key, case.delta.seconds, needed, now)
      if not fault.is_open then
        see_stragglers(book, fault, case)
      end
    end
  end
  return has_counted
end

---Enters a long span: only the faults that were too slow to show in any of its rounds.
---@param book Book
---@param case Case
---@param span number seconds
function sightings.enter_slow(book, case, span)
  local troubled = {}
  for key, fault in pairs(book.faults) do
    local is_recent = (fault.extra.in_step or 0) >= case.before.time
    local is_shorter = fault.extra.span and fault.extra.span < span and fault.last_seen >= case.before.time
    troubled[subject_of(key)] = troubled[subject_of(key)] or is_recent or is_shorter
  end

  for _, finding in ipairs(case.findings) do
    local kind = checks.kinds[finding.kind]
    -- Marked packets spread from a fault elsewhere, which its own rounds have reported.
    local is_gradual = not (kind.counted or kind.outage or kind.persists or kind.present)
      and finding.kind ~= "upstream-damage" and finding.kind ~= "congestion"
    if is_gradual and not troubled[subject_of(finding.key)] then
      local seen = sighting_of(finding)
      seen.message = ("%s, slowly: over %s"):format(finding.message, units.duration(case.delta.seconds))
      book:observe(seen, case.after.time).extra.span = span
    end
  end
end

---Notes when each cable was last not checked, so that nobody is told that it has been clean.
---@param unread table<string, number> changed in place
---@param case Case
function sightings.note_unread(unread, case)
  for port in case.delta:failures() do
    local present = case.after.fabric:find(port)
    if present and not case.after.sweep:get(present) then
      unread[cabling.key(present.link)] = case.after.time
    end
  end
  for _, record in ipairs(case.unsure) do
    for _, port in ipairs(record.counter ~= "PortXmitWait" and record.places or {}) do
      unread[cabling.key(port.link)] = case.after.time
    end
  end
end

return sightings
