-- Takes one reading from the source.
local cabling = require "ibtally.common.cabling"
local reading = require "ibtally.read.reading"
local scope = require "ibtally.read.scope"

local collect = {}

---@param sweep Sweep
---@param found Fabric
---@param ports Port[]
---@param request Request
---@return Reading
local function reading_of(sweep, found, ports, request)
  return { fabric = found, ports = ports, sweep = sweep, time = sweep.time or clock.now(), scope = request.scope }
end

---Reads some ports of a fabric.
---@param found Fabric
---@param ports Port[]
---@param request Request
---@return Reading
function collect.ports(found, ports, request)
  local sweep = pma.sweep(ports, { sets = request.sets, patient = true })
  return reading_of(sweep, found, ports, request)
end

---Lists the ports of a scope that can be seen.
---@param found Fabric
---@param chosen? Scope
---@return Port[]
function collect.visible_ports(found, chosen)
  if not chosen or cabling.cut_off(found) then
    return found:ports() -- if it is cut off no host can be seen, and that is not their fault
  end
  return scope.ports(found, chosen, { with_down = true })
end

---Stops with status 2 if a scope names what is neither on a fabric nor in some baselines.
---@param found Fabric
---@param chosen Scope|nil
---@param baselines Reading[]
function collect.reject_unknown(found, chosen, baselines)
  local fabrics = {}
  for _, baseline in ipairs(baselines) do
    fabrics[#fabrics + 1] = baseline.fabric -- a cabling plan has none
  end
  if chosen then
    scope.reject_unknown(found, chosen, fabrics)
  end
end

---Gives the saved topology that a scope may use, if its cables are still as that says.
---@param chosen Scope
---@param choose? fun(saved: Fabric): Port[]|nil gives the ports to ask about, or nil if it lacks some; the scope's
---@return Fabric|nil
function collect.saved_topology(chosen, choose)
  local file = chosen.topology
  if not file and chosen.topology_by_default then
    file = os.getenv("IBTALLY_TOPOLOGY") or config.system_file("ibtally/topology")
  end
  if not file or not fabric.traits().live then
    return nil
  end

  local saved = fabric.load(file)
  local ports
  if choose then
    ports = choose(saved)
  elseif #select(2, scope.split_hosts(saved, chosen.hosts)) == 0 then
    ports = scope.ports(saved, chosen, { with_down = true })
  end
  if ports and #ports > 0 and saved:recheck(ports) then
    return saved
  end
  out.warn(file .. " does not match these cables now, so the fabric is discovered")
  return nil
end

---Discovers the fabric, unless a saved topology will do for a scope.
---@param chosen? Scope
---@return Fabric
function collect.topology(chosen)
  return chosen and collect.saved_topology(chosen) or fabric.discover { patient = true }
end

---Gives a reading that has a topology and no counters.
---@param chosen? Scope
---@param expect? Expectation a host that this has may have gone
---@return Reading
function collect.cabling(chosen, expect)
  local found = collect.topology(chosen)
  collect.reject_unknown(found, chosen, { expect })
  return { fabric = found, ports = collect.visible_ports(found, chosen), scope = chosen }
end

---Finds the ports that a request is about, and reads them.
---@param request Request
---@return Reading
function collect.now(request)
  local cabled = collect.cabling(request.scope, request.expect)
  return collect.ports(cabled.fabric, cabled.ports, request)
end

---Reads the ports of an earlier reading again, unless the source finds that its topology no longer holds.
---@param earlier Reading
---@param request Request
---@param goes_on? boolean more readings will follow
---@return Reading|nil
local function on_same_topology(earlier, request, goes_on)
  local sweep = assert(earlier.sweep):again { sets = request.sets, follow = goes_on }
  if not sweep then
    return nil
  end

  local later = reading_of(sweep, earlier.fabric, earlier.ports, request)
  later.verified = true
  return later
end

---Takes the second of two readings, of the same ports.
---@param earlier Reading
---@param request Request
---@return Reading
function collect.again(earlier, request)
  local later = on_same_topology(earlier, request)
  if later then
    return later
  end

  local found = fabric.discover { anew = true, patient = true }
  local ports = request.scope and reading.same_ports(found, earlier.ports) or found:ports()
  return collect.ports(found, ports, request)
end

---Follows a scope to wherever its cables are now.
---@param last Reading|nil
---@param request Request
---@return Reading
local function next_of_scope(last, request)
  if not last then
    return collect.now(request)
  end

  local later = on_same_topology(last, request, true)
  if later then
    return later
  end
  local found = fabric.discover { anew = true, patient = true }
  return collect.ports(found, collect.visible_ports(found, request.scope), request)
end

---Takes the next of a series of readings. Under `serve`, the scripts share one of the whole fabric in each round.
---@param last Reading|nil the one before
---@param request Request
---@return Reading
function collect.next(last, request)
  if request.scope then
    return next_of_scope(last, request)
  end

  local sweep = pma.sweep("all", { sets = request.sets, patient = true, follow = true, turns = request.turns })
  local found = assert(sweep.fabric)
  local is_same = last ~= nil and last.fabric == found
  local latest = reading_of(sweep, found, last and is_same and last.ports or found:ports(), request)
  latest.verified = is_same or nil
  return latest
end

---Reports as unchecked that a reading has no PHY data at all, for a script whose user asked for them by name.
---@param sweep Sweep
---@return boolean has_phy
function collect.need_phy(sweep)
  for _, set in ipairs { "phy_errors", "phy_node", "phy_module" } do
    if sweep:having(set) > 0 then
      return true
    end
  end

  local cause = "the file holds no PHY data: take the snapshot with --phy"
  if fabric.traits().live then
    cause = "no node gave PHY data: `ibtally doctor` says why"
  end
  out.unchecked { kind = "no-phy", message = cause }
  return false
end

return collect
