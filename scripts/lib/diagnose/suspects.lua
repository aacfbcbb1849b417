-- Adds what the physical layer knows to findings: serial numbers, the part to suspect, and why a link went down.
local catalog = require "ibtally.diagnose.catalog"
local codes = require "ibtally.measure.codes"
local culprits = require "ibtally.diagnose.culprits"
local optics = require "ibtally.measure.optics"
local reading = require "ibtally.read.reading"
local twins = require "ibtally.diagnose.twins"

local suspects = {}

-- Codes that say nothing: none, and not known.
local LAST_EMPTY_REASON = 1

---@param finding Finding
---@return boolean|nil
local function is_damage(finding)
  local kind = catalog.kind_of(finding)
  return finding.port and (kind.bit_errors or kind.comes_and_goes)
end

---Gives the ends of a finding's cable. An end that has gone is as the earlier reading had it.
---@param finding Finding
---@param found Fabric
---@return Port[]
local function ends_of(finding, found)
  local ends = {}
  for i, port in ipairs { finding.port, finding.port.peer } do
    ends[i] = found:find(port) or port
  end
  return ends
end

---@param ends Port[]
---@param case Case
---@return Suspect|nil
local function slow_cable(ends, case)
  local _, best_speed = ends[1]:best()
  for _, port in ipairs(ends) do
    local speed = case:values("phy_link", port).cable_speed
    if speed and best_speed and fabric.gbps(speed) < fabric.gbps(best_speed) then
      return {
        part = "slow-cable",
        label = port.label,
        text = ("The cable in %s allows only %s."):format(port.label, speed),
        advice = ("Replace it with a cable for %s."):format(best_speed),
      }
    end
  end
  return nil
end

---Names the module in a port. Several ports of one node may share it.
---@param port Port
---@param case Case
---@return string|nil
local function module_key(port, case)
  local module = case:values("phy_module", port)
  local name = module.module_number or module.module_serial
  return name and port.node.type == "switch" and port.node.guid .. " " .. name or nil
end

---Lists, for each module, those of its ports whose cables have errors.
---@param case Case
---@return table<string, Port[]>
local function damaged_by_module(case)
  local ports_of, listed = {}, {}
  for _, finding in ipairs(case.findings) do
    for _, port in ipairs(is_damage(finding) and ends_of(finding, case.after.fabric) or {}) do
      local key = not listed[port] and module_key(port, case)
      listed[port] = true
      if key then
        ports_of[key] = ports_of[key] or {}
        table.insert(ports_of[key], port)
      end
    end
  end
  return ports_of
end

---@param port Port
---@param damaged Port[]|nil the ports of its module that have errors
---@return Suspect|nil
local function shared_module(port, damaged)
  for _, other in ipairs(damaged or {}) do
    if other ~= port then
      return {
        part = "shared-module",
        label = port.label,
        text = ("%s shares its module with %s, whose cable has errors too."):format(port.label, other.label),
        advice = ("Reseat the module in %s; if both ports go on, replace it."):format(port.label),
      }
    end
  end
  return nil
end

---A code of the firmware's at one port.
---@class Reason
---@field label string
---@field code integer
---@field name string
---@field advice? string

---Gives the reason of the end that knows more: the other has often only seen its peer go.
---@param ends Port[]
---@param case Case
---@return Reason|nil
local function link_down_reason(ends, case)
  local best
  for _, port in ipairs(ends) do
    local code = case:values("phy_link", port).link_down_reason
    if code and code > LAST_EMPTY_REASON then
      local name, advice = codes.link_down(code)
      if not best or advice and not best.advice then
        best = { label = port.label, code = code, name = name, advice = advice }
      end
    end
  end
  return best
end

---@param ends Port[]
---@param case Case
---@return Reason[]
local function statuses_of_down(ends, case)
  local statuses = {}
  for _, port in ipairs(ends) do
    local code = case:values("phy_link", port).link_status
    if code and code ~= 0 and port.physical_state ~= "LinkUp" then
      local name, advice = codes.status(code)
      table.insert(statuses, { label = port.label, code = code, name = name, advice = advice })
    end
  end
  return statuses
end

---@param case Case
---@param finding Finding
---@param damaged table<string, Port[]>
local function annotate(case, finding, damaged)
  local ends = ends_of(finding, case.after.fabric)
  local modules = {}
  for i, port in ipairs(ends) do
    modules[i] = case:values("phy_module", port)
  end
  finding.serial = modules[1].module_serial
  finding.peer_serial = modules[2] and modules[2].module_serial
  if not catalog.kind_of(finding).cable then
    return
  end

  local facts = finding.facts
  local statuses = statuses_of_down(ends, case)
  facts.statuses = statuses[1] and statuses
  if catalog.kind_of(finding).went_down then
    facts.link_down = link_down_reason(ends, case)
  end
  if not ends[1].peer or catalog.kind_of(finding).unplugged then
    return -- a link that is down is dark, whatever the cause
  end

  local found = optics.examine(ends, modules, case.rules)
  if catalog.kind_of(finding).bottleneck then
    found[#found + 1] = slow_cable(ends, case)
  end
  for _, port in ipairs(is_damage(finding) and ends or {}) do
    found[#found + 1] = shared_module(port, damaged[module_key(port, case) or ""])
  end
  if ends[2] then
    local fitted = { { port = ends[1], module = modules[1] }, { port = ends[2], module = modules[2] } }
    culprits.add(case, finding, fitted, found)
  end
  facts.suspects = found[1] and found
end

---Tells whether a finding's advice may have somebody pull a module. A host that is off and a hot module need none.
---@param finding Finding
---@return boolean|nil
local function may_be_pulled(finding)
  local kind = catalog.kind_of(finding)
  local likeliest = finding.facts.suspects and finding.facts.suspects[1] or {}
  return (kind.by_a_part or kind.cable and not kind.of_host) and likeliest.part ~= "hot-module"
end

---Reads the modules beside those that the advice may have somebody pull.
---@param case Case
---@param cable_ends Port[]
---@return table<Port, Port[]> candidates for sharing each one's module
local function read_neighbours(case, cable_ends)
  local with_module, neighbours = {}, {}
  for _, port in ipairs(reading.same_ports(case.after.fabric, cable_ends)) do
    local can_tell = port.cage_number or case:values("phy_module", port).module_serial
    with_module[#with_module + 1] = can_tell and port
  end
  local candidates = twins.candidates(with_module)
  for _, port in ipairs(with_module) do
    for _, other in ipairs(candidates[port]) do
      table.insert(neighbours, other)
    end
  end
  case:ask("phy_module", neighbours, true)
  return candidates
end

---Reads the modules of the cables that have a finding, and adds to each finding what they say.
---@param case Case
function suspects.annotate(case)
  local all_ends, cable_ends = {}, {}
  for _, finding in ipairs(case.findings) do
    for _, port in ipairs(finding.port and { finding.port, finding.port.peer } or {}) do
      table.insert(all_ends, port)
      if catalog.kind_of(finding).cable then
        table.insert(cable_ends, port)
      end
    end
  end
  case:ask("phy_module", all_ends)
  case:ask("phy_link", cable_ends)

  local damaged, pulled, pulled_ends = damaged_by_module(case), {}, {}
  for _, finding in ipairs(case.findings) do
    if finding.port then
      annotate(case, finding, damaged)
    end
    if finding.port and may_be_pulled(finding) then
      table.insert(pulled, finding)
      table.insert(pulled_ends, finding.port)
      pulled_ends[#pulled_ends + 1] = finding.port.peer
    end
  end

  local candidates = read_neighbours(case, pulled_ends)
  for _, finding in ipairs(pulled) do
    twins.annotate(case, finding, ends_of(finding, case.after.fabric), candidates)
  end
end

---Words what `annotate` has added.
---@param finding Finding
---@return string[] sentences
---@return string|nil advice better than the kind's own
function suspects.word(finding)
  local facts = finding.facts
  local sentences = {}
  local advice
  for _, suspect in ipairs(facts.suspects or {}) do
    table.insert(sentences, suspect.text)
    advice = advice or suspect.advice
  end
  for _, status in ipairs(facts.statuses or {}) do
    table.insert(sentences, ("%s is down: %s (status %d)."):format(status.label, status.name, status.code))
    advice = advice or status.advice
  end
  local down = facts.link_down
  if down then
    table.insert(sentences, ("%s gives as the last reason: %s."):format(down.label, down.name))
    advice = advice or down.advice ~= codes.CLEAN and down.advice or nil
  end

  local serials = {}
  if catalog.kind_of(finding).cable and finding.port then
    local ends = { finding.port, finding.port.peer }
    for i, field in ipairs { "serial", "peer_serial" } do
      serials[#serials + 1] = finding[field] and ("%s in %s"):format(finding[field], ends[i].label)
    end
  end
  if #serials > 0 then
    table.insert(sentences, ("Serial %s."):format(table.concat(serials, ", ")))
  end
  return sentences, advice
end

return suspects
