-- What the checks share while they judge one pair of readings.
local ber = require "ibtally.measure.ber"
local cabling = require "ibtally.common.cabling"
local catalog = require "ibtally.diagnose.catalog"
local doubts = require "ibtally.common.doubts"
local findings = require "ibtally.diagnose.findings"
local more = require "ibtally.read.more"
local rulebook = require "ibtally.diagnose.rules"
local scope = require "ibtally.read.scope"
local subjects = require "ibtally.common.subjects"

---@class Case
---@field before Reading
---@field after Reading
---@field latest Reading the present one, which is not `after` in a step of a history
---@field is_step boolean it is one of those, so the state now is not its business
---@field with_record boolean the totals are to be judged; those of a history are, once
---@field delta Sweep nil if there is only one reading, and then only the checks that need no set run
---@field waited? boolean the time between the readings is --window
---@field started? number when the work on the first reading began, if it is live
---@field options DiagnosisOptions
---@field rules Rules
---@field findings Finding[]
---@field notes string[] for the reader
---@field doubts Doubts
---@field unsure table[] the unchecked records that the doubts became
---@field coverage? table[] what only some ports have: each has `name`, `ports` and `of`
---@field rules_out? string what a quiet window proves
---@field running? Check
---@field has_run table<Check, boolean> to its end
---@field routes_of table<Fabric, Routes>
---@field by_key table<string, Finding>
---@field retired table<string, boolean> the keys of what has gone for good
---@field repairs table<string, Repair> by cable: those that it has noticed
---@field explained table<string, boolean>
local Case = {}
Case.__index = Case

---@param taken Taken
---@param options DiagnosisOptions
---@param rules Rules
---@param latest? Reading for a step of a history
---@return Case
function Case.new(taken, options, rules, latest)
  local before = taken.before or taken.after
  for _, reading in ipairs { before, taken.after } do
    reading.ports = reading.ports or reading.fabric:ports()
  end

  return setmetatable({
    before = before,
    after = taken.after,
    latest = latest or taken.after,
    is_step = latest ~= nil,
    with_record = options.record == true and not latest,
    delta = taken.delta,
    waited = taken.waited,
    started = taken.started,
    options = options,
    rules = rules,
    findings = {},
    notes = {},
    doubts = doubts.new(),
    unsure = {},
    has_run = {},
    routes_of = {},
    by_key = {},
    retired = {},
    repairs = {},
    explained = {},
  }, Case)
end

---Adds a finding, unless its subject already has one of that kind, or the site has switched the kind off.
---@param kind KindName
---@param draft Draft
---@return Finding finding the subject's finding of that kind
function Case:add(kind, draft)
  local subject = findings.subject_of(draft)
  if not catalog.kinds[kind] then
    error(("no check declares the kind %q"):format(kind), 2)
  elseif not subject then
    error("a finding needs a port or a node, or a host's link", 2)
  end

  local earlier = self.by_key[findings.key(kind, subject.key, draft.part)]
  if earlier then
    return earlier
  end
  local finding = findings.new(kind, draft, subject, self.rules)
  finding.check = self.running and self.running.name
  if self.rules[kind].enabled then
    self.by_key[finding.key] = finding
    table.insert(self.findings, finding)
  end
  return finding
end

---Takes back findings, for which another now stands.
---@param withdrawn Finding[]
function Case:withdraw(withdrawn)
  for _, finding in ipairs(withdrawn) do
    self.by_key[finding.key] = nil
  end
  local kept = {}
  for _, finding in ipairs(self.findings) do
    if self.by_key[finding.key] then
      table.insert(kept, finding)
    end
  end
  self.findings = kept
end

---Gives what is declared of a finding's kind.
---@param finding Finding
---@return Kind
function Case.kind_of(_, finding)
  return catalog.kind_of(finding)
end

---Gives the mark at which the memory has ended a port's record, if it has.
---@param port Port
---@return Mark|nil
function Case:mark_at(port)
  local remembered = self.options.remembered
  return remembered and remembered.marks[cabling.key(port)]
end

---Tells whether one of the site's files has set a name, such as "per_hour.SymbolErrorCounter".
---@param name string
---@return boolean
function Case:is_set_by_site(name)
  return rulebook.is_set_by_site(self.rules, name)
end

---Gives a finding on a port's cable whose kind has a trait, if there is one.
---@param port Port
---@param trait string a field of Kind
---@return Finding|nil
function Case:find(port, trait)
  local cable = cabling.key(port.link)
  for _, kind in ipairs(catalog.kinds_with(trait)) do
    local finding = self.by_key[findings.key(kind, cable)]
    if finding then
      return finding
    end
  end
  return nil
end

---Has one more set read of some ports, which lands in the latest reading. A check sends nothing itself.
---@param set SetName
---@param ports Port[]
---@param even_outside? boolean also those that the reading does not cover
function Case:ask(set, ports, even_outside)
  if self.rules.phy or not catalog.is_phy(set) then
    more.read(self.latest, set, ports, even_outside)
  end
end

---Lists the ports of which `ask` has got a set.
---@param set SetName
---@return Port[]
function Case:asked(set)
  return more.ports(self.latest, set)
end

-- A second look waits as long as the window, but no longer than this.
local LONGEST_LOOK = 10

---Gives what a few ports count after the window. That is nil unless the script has waited for a live reading.
---@param ports Port[]
---@return Sweep|nil
function Case:look_again(ports)
  if #ports == 0 or not self.waited then
    return nil
  end
  local sets = catalog.sets(assert(self.options.checks), self.rules)
  return more.later(self.after, ports, sets, math.min(self.delta.seconds, LONGEST_LOOK))
end

---Gives the known values of a set that `ask` has got of a port. The table is empty if there are none.
---@param set SetName
---@param port Port|nil
---@return Values
function Case:values(set, port)
  return more.values(self.latest, set, port)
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

---Tells whether a 64-bit PHY counter is judged at a port, now or in its turn. A full FEC counter then hides nothing.
---@param port Port
---@param counter string
---@return boolean
function Case:has_phy_count(port, counter)
  local sample = self.rules.phy and self.delta:get(port)
  local state = sample and sample:state(counter)
  local total = state == "absent" and assert(self.after.sweep):get(port)
  return state == "ok" or total and ber.is_carried(total) and total:state(counter) == "ok" or false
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

---What it means that a counter is in doubt.
---@class Hidden
---@field consequence string such as "congestion cannot be seen"
---@field told_by? string the kind of finding that will tell of a stuck one

---Notes a doubt if a counter's rise is not known.
---@param port Port
---@param sample Sample
---@param counter string
---@param hidden Hidden
---@return boolean in_doubt
function Case:doubt_counter(port, sample, counter, hidden)
  local state = sample:state(counter)
  local cause = doubts.cause(counter, state)
  if not cause or is_reported(sample, counter, state) then
    return cause ~= nil
  end

  local doubt = { kind = state, port = port, counter = counter, message = cause .. ", so " .. hidden.consequence }
  if state == "impossible" then
    doubt.advice = "If that lasts, tell the device's vendor"
  elseif state == "saturated" then
    doubt.advice = "`ibtally unstick` saves a snapshot, and then clears just the stuck counters"
    doubt.told_by = hidden.told_by
  end
  self:doubt(doubt)
  return true
end

---@param self Case
---@param port Port
---@param counter? string
---@return boolean
local function is_port_read(self, port, counter)
  local sample = self.delta:get(port)
  if not sample or self.doubts:concern(port, counter) then
    return false
  end
  return not counter or not pma.describe(counter) or sample:state(counter) ~= "failed"
end

---@param self Case
---@param subject Subject
---@return boolean
local function is_host_read(self, subject)
  for link, _, set in self.delta:rows() do
    if set ~= "adapter" and (subject.sort == "host" or subjects.host_link(link).key == subject.key) then
      return true
    end
  end
  return false
end

---Tells whether a subject's counters were read both times, with no doubt about one of them.
---@param subject Subject
---@param counter? string
---@return boolean
function Case:has_read(subject, counter)
  if not self.delta then
    return false
  elseif subject.host and self.after.fabric then
    local adapters = self.after.fabric:ports { hosts = (scope.split_hosts(self.after.fabric, { subject.host })) }
    return self.delta:only(adapters).count > 0
  elseif subject.host then
    return is_host_read(self, subject)
  elseif not subject.node_guid then
    return true
  end

  -- An adapter may have been replaced. Its cable is the same, as long as the switch end has one.
  local port = subjects.find(subject, self.after.fabric) or subjects.find_peer(subject, self.after.fabric)
  if port and subject.sort == "node" then
    return self.delta:only({ port.node }).count > 0
  elseif not port or subject.peer_node_guid and not port.peer then
    return false
  end
  return is_port_read(self, port, counter) and (not port.peer or is_port_read(self, port.peer, counter))
end

---Tells whether this case would have shown an earlier finding, had its fault still been there. Its check says so with
---`judged`. One that does not has judged the subjects that were read.
---@param finding Finding
---@return boolean
function Case:has_judged(finding)
  local check = catalog.maker(finding)
  local is_cut_off = self.after.fabric and cabling.cut_off(self.after.fabric)
  if is_cut_off or check and not self.has_run[check] then
    return false
  elseif not check and #catalog.fabric.broken + #catalog.host.broken > 0 then
    return false -- its check may be one of those that cannot be loaded
  elseif check and check.judged then
    return check.judged(self, finding)
  end
  return self:has_read(finding.subject, finding.counter)
end

return Case
