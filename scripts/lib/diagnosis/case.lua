-- What the checks share while they judge one pair of readings.
local cabling = require "ibtally.cabling"
local checks = require "ibtally.checks"
local details = require "ibtally.phy.details"
local doubts = require "ibtally.doubts"
local rules = require "ibtally.diagnosis.rules"

---One fault, as `diagnosis.run` gives it. A check gives `port` or `node`, `facts`, and perhaps `counter`, `value` and
---`weight`.
---Stable.
---@class Finding: CablingSubject
---@field kind? string such as bad-cable
---@field key? string the same for one fault in every run
---@field severity? Severity critical, major or minor
---@field port? Port one end of its cable, if it is about one
---@field node? Node if it is about a whole node
---@field message? string what is wrong, in a few words
---@field evidence? string what shows it
---@field advice? string what to do
---@field facts? table the evidence, as plain data
---@field fields? table<string, any> further fields of its record
---@field weight? number ranks it among its kind
---@field counter? string the one that shows it best
---@field value? number that counter's rise
---@field downs_at? table<string, number> for a flap, the link-downs that each end counted
---@field level? number how bad it is, for comparing it with itself at another time
---@field command? string what clears a stuck counter
---@field bit_error_rate? number of a bad or degrading cable
---@field serial? string of the module in `port`
---@field peer_serial? string of the module at the other end
---@field hosts? string those that it hurts, as a hostlist
---@field jobs? string the running jobs that it hurts, with commas
---@field disable_command? string what would take its link out of service
---@field uplinks? integer of the switch below that link
---@field uplinks_left? integer how many it would have then
---@field cuts_off? string the hosts that the command would cut off
---@field ack? table its acknowledgement, from `acks.covering`
---@field first_seen? string with a history, when it began
---@field last_seen? string with a history, when it was last there
---@field ongoing? boolean with a history, whether it goes on
---@field when? string those three, in words

---@class Case
---@field before Reading
---@field after Reading
---@field delta Sweep nil if there is only one reading, and then only the checks that need no set run
---@field waited? boolean the time between the readings is --window
---@field started? number when the work on the first reading began, if it is live
---@field options DiagnosisOptions
---@field rules Rules
---@field details Details the link and module pages of the latest reading's ports
---@field findings Finding[]
---@field notes string[] for the reader
---@field doubts Doubts
---@field unsure table[] the unchecked records that the doubts became
---@field coverage? table[] what only some ports have: each has `name`, `ports` and `of`
---@field rules_out? string what a quiet window proves
---@field routes_of table<Fabric, Routes>
---@field by_key table<string, Finding>
---@field explained table<string, boolean>
local Case = {}
Case.__index = Case

---@param taken Taken
---@param options DiagnosisOptions
---@param shared? Details those of a later reading, for a step of a history
---@return Case
function Case.new(taken, options, shared)
  local before = taken.before or taken.after
  for _, reading in ipairs { before, taken.after } do
    reading.ports = reading.ports or reading.fabric:ports()
  end
  return setmetatable({
    before = before,
    after = taken.after,
    delta = taken.delta,
    waited = taken.waited,
    started = taken.started,
    options = options,
    rules = rules,
    details = shared or details.new(taken.after),
    findings = {},
    notes = {},
    doubts = doubts.new(),
    unsure = {},
    routes_of = {},
    by_key = {},
    explained = {},
  }, Case)
end

---Names a cable, or a node, in the same way in every reading.
---@param kind string
---@param subject Finding
---@return string
local function key_of(kind, subject)
  if subject.port then
    return kind .. " " .. cabling.key(subject.port.link)
  end
  return kind .. " " .. (subject.name or subject.node.guid)
end

---Adds a finding, unless its cable already has one of that kind, or the site has switched the kind off.
---@param kind string
---@param finding Finding
---@return Finding finding the cable's finding of that kind
function Case:add(kind, finding)
  if not checks.kinds[kind] then
    error(("no check declares the kind %q"):format(kind), 2)
  elseif not (finding.port or finding.node or finding.name) then
    error("a finding needs a port or a node", 2)
  end
  local key = key_of(kind, finding)
  if self.by_key[key] then
    return self.by_key[key]
  end

  finding.kind = kind
  finding.key = key
  finding.severity = rules[kind].severity
  finding.facts = finding.facts or {}
  if rules[kind].enabled then
    self.by_key[key] = finding
    table.insert(self.findings, finding)
  end
  return finding
end

---Gives the finding of a kind on a port's cable, if there is one.
---@param kind string
---@param port Port
---@return Finding|nil
function Case:found(kind, port)
  return self.by_key[key_of(kind, { port = port })]
end

---Gives the routes of a topology, whose tables are then read only once.
---@param found? Fabric by default the later reading's
---@return Routes
function Case:routes(found)
  found = found or self.after.fabric
  self.routes_of[found] = self.routes_of[found] or routes.of(found)
  return self.routes_of[found]
end

---Notes that whatever else is seen at a port follows from a cause that has been reported.
---@param port Port|nil
function Case:explain(port)
  if port then
    self.explained[cabling.key(port)] = true
  end
end

---@param port Port
---@return boolean
function Case:is_explained(port)
  return self.explained[cabling.key(port)] == true
end

---Notes something that could not be checked. Doubts with one message make one record.
---@param doubt Doubt
function Case:doubt(doubt)
  self.doubts:add(doubt)
end

---Tells whether a 64-bit PHY counter was judged at a port, so that a full FEC counter hides nothing there.
---@param port Port
---@param counter string
---@return boolean
function Case:has_phy_count(port, counter)
  local sample = self.rules.phy and self.delta:get(port)
  return sample and sample:state(counter) == "ok" or false
end

---Tells whether a port's failed or reset counter is reported already, for its whole set.
---@param sample Sample
---@param counter string
---@param state string
---@return boolean
local function is_reported(sample, counter, state)
  local info = pma.describe(counter)
  local in_every_port = info ~= nil and (info.set == "errors" or info.set == "traffic")
  if state == "failed" then
    return not in_every_port
  end
  return state == "reset" and (in_every_port or sample:state("PortXmitPkts") == "reset")
end

---Notes a doubt if a counter's rise is not known.
---@param port Port
---@param sample Sample
---@param counter string
---@param consequence string such as "congestion cannot be seen"
---@param advice? string for a stuck counter
---@return boolean in_doubt
function Case:doubt_counter(port, sample, counter, consequence, advice)
  local state = sample:state(counter)
  local cause = doubts.cause(counter, state)
  if state == "impossible" then
    advice = "If that lasts, clear the port's counters"
  elseif state ~= "saturated" then
    advice = nil
  end
  if cause and not is_reported(sample, counter, state) then
    self:doubt {
      kind = state,
      port = port,
      counter = counter,
      message = cause .. ", so " .. consequence,
      advice = advice,
    }
  end
  return cause ~= nil
end

return Case
