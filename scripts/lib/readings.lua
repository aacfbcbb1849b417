-- Two readings of the fabric and their difference: live, from a file that holds both, or starting from a snapshot.
script {
  args = {
    { "--window", type = "duration", default = "5s", positive = true, help = "time between the two readings" },
    { "--since", placeholder = "FILE|DURATION",
      help = "start from a snapshot or a dump instead: a file, or the history's from that long ago" },
    { "--history", placeholder = "DIR", help = "the folder that `snapshot --history` fills; also IBTALLY_HISTORY" },
    { "--hosts", type = "hostlist", help = "only these hosts' adapters and the switch ends of their cables" },
  },
}

local cabling = require "ibtally.cabling"
local scope = require "ibtally.scope"
local units = require "ibtally.units"

local readings = {}

---A topology and its counters at one time.
---Stable.
---@class Reading
---@field fabric Fabric the topology
---@field ports Port[] those that it covers
---@field sweep? Sweep their counters
---@field time? number in seconds since 1970
---@field file? string
---@field verified? boolean its topology is an earlier reading's, and has been checked
---@field caveat? string what a reader of rates must know about its time

---Two readings and their difference.
---Stable.
---@class Taken
---@field before Reading the earlier
---@field after Reading the later
---@field delta Sweep what rose between them
---@field earlier { file: string, time: number }[] the history's snapshots between the two
---@field waited? boolean the time between the two is --window
---@field started? number when the work on the first began, if it is live
---@field narrowed? boolean
---@field hosts? Scope what it is narrowed to

-- A history that reaches this share of the way back will do, since snapshots come at intervals.
local FAR_ENOUGH = 0.9

-- The file's name holds its time only to the millisecond.
local SAME_MOMENT = 0.001

---@return CheckSet[]
local function sets_of_checks()
  return require("ibtally.checks").sets(require "ibtally.diagnosis.rules")
end

---Lists the sets that the checks use, without the PHY counters, for a reading that is to be stored.
---@return CheckSet[]
function readings.standard_sets()
  local sets = {}
  for _, set in ipairs(sets_of_checks()) do
    if type(set) ~= "string" or not set:match("^phy_") then
      table.insert(sets, set)
    end
  end
  return sets
end

---Sweeps some ports of a fabric.
---@param found Fabric
---@param ports Port[]
---@param sets? CheckSet[] by default, all that the checks use
---@return Reading
function readings.sweep(found, ports, sets)
  local sweep = pma.sweep(ports, { sets = sets or sets_of_checks(), patient = true, phy_optional = true })
  return { fabric = found, ports = ports, sweep = sweep, time = sweep.time or clock.now() }
end

---Reports as unchecked that a reading has no PHY data at all, for a script whose user asked for them by name.
---@param reading Reading
---@return boolean has_phy
function readings.need_phy(reading)
  local sweep = assert(reading.sweep)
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

---@param found Fabric
---@param hosts Scope
---@param baselines Reading[]
local function reject_unknown(found, hosts, baselines)
  local fabrics = {}
  for _, baseline in ipairs(baselines) do
    fabrics[#fabrics + 1] = baseline.fabric -- a cabling plan has none
  end
  scope.reject_unknown(found, hosts, fabrics)
end

---@param found Fabric
---@param hosts? Scope
---@return Port[]
local function visible_ports(found, hosts)
  if not hosts or cabling.cut_off(found) then
    return found:ports() -- if it is cut off no host can be seen, and that is not their fault
  end
  return scope.ports(found, hosts, { with_down = true })
end

---Lists a fabric's ports, or those of some hosts' cables.
---@param found Fabric
---@param hosts? Scope
---@param expected? Reading a host that this has may have gone
---@return Port[]
function readings.ports(found, hosts, expected)
  if hosts then
    reject_unknown(found, hosts, { expected })
  end
  return visible_ports(found, hosts)
end

---Gives the saved topology that a scope may use, if the cables in that scope are still as it says.
---@param hosts Scope
---@return Fabric|nil
local function saved_topology(hosts)
  local file = hosts.topology
  if not file and hosts.topology_by_default then
    file = os.getenv("IBTALLY_TOPOLOGY") or config.system_file("ibtally/topology")
  end
  if not file or not fabric.traits().live then
    return nil
  end
  local saved = fabric.load(file)
  local _, missing = scope.split_hosts(saved, hosts)
  local ports = scope.ports(saved, hosts, { with_down = true })
  if #missing == 0 and #ports > 0 and saved:recheck(ports) then
    return saved
  end
  out.warn(file .. " does not match these cables now, so the fabric is discovered")
  return nil
end

---Discovers the fabric, unless a saved topology will do for a scope.
---@param hosts? Scope
---@param anew? boolean do not use the topology that `serve` keeps
---@return Fabric
function readings.topology(hosts, anew)
  return hosts and saved_topology(hosts) or fabric.discover { anew = anew, patient = true }
end

---Discovers the fabric and sweeps it, or only some hosts' cables.
---@param hosts? Scope
---@param sets? CheckSet[]
---@param expected? Reading a host that this has may have gone
---@return Reading
function readings.live(hosts, sets, expected)
  local found = readings.topology(hosts)
  return readings.sweep(found, readings.ports(found, hosts, expected), sets)
end

---Gives a fabric's ports that are the same as some of another's. Those that have gone are left out.
---@param found Fabric
---@param ports Port[]
---@return Port[]
function readings.same_ports(found, ports)
  local same = {}
  for _, port in ipairs(ports) do
    same[#same + 1] = found:find(port)
  end
  return same
end

---@param reading table as the history module gives it
---@param ports? Port[] narrow it to these
---@param hosts? Scope and to the cables that these hosts had in it
---@return Reading
local function narrow(reading, ports, hosts)
  if not ports then
    reading.ports = reading.fabric:ports()
    return reading
  end

  reading.ports = readings.same_ports(reading.fabric, ports)
  local listed = {}
  for _, port in ipairs(reading.ports) do
    listed[port] = true
  end
  for _, port in ipairs(hosts and scope.ports(reading.fabric, hosts) or {}) do
    if not listed[port] then
      table.insert(reading.ports, port)
    end
  end
  reading.sweep = reading.sweep and reading.sweep:only(reading.ports)
  return reading
end

---Loads a snapshot, a dump or a saved topology.
---@param file string
---@param ports? Port[] narrow it to these
---@param hosts? Scope and to the cables that these hosts had in it
---@return Reading|nil
---@return string|nil why
function readings.load(file, ports, hosts)
  local reading, why = history.load(file)
  if not reading then
    return nil, why
  end
  return narrow(reading, ports, hosts), nil
end

---Reports what a file's own discovery missed, since nothing can be compared with that part.
---@param reading Reading
local function report_problems(reading)
  for _, problem in ipairs(reading.fabric:problems()) do
    problem.message = ("in %s: %s"):format(reading.file, problem.message)
    out.unchecked(problem)
  end
end

---Loads a file that the user named, or stops.
---@param file string
---@param hosts? Scope narrow it to these hosts' cables
---@return Reading
function readings.expected(file, hosts)
  local reading, why = readings.load(file)
  if not reading then
    out.reject(why --[[@as string]])
  end
  ---@cast reading Reading
  if hosts then
    reading.ports = scope.ports(reading.fabric, hosts)
  else
    report_problems(reading)
  end
  return reading
end

---Subtracts two readings. If the local port was down in either, that says why all the other ports are missing.
---@param before Reading
---@param after Reading
---@param report boolean
---@return Sweep
local function subtract(before, after, report)
  local earlier, later = assert(before.sweep), assert(after.sweep)
  if cabling.cut_off(after.fabric) then
    earlier = earlier:only(after.ports)
  elseif cabling.cut_off(before.fabric) then
    later = later:only(before.ports)
  end
  return later:since(earlier, { report = report })
end

---Takes some ports out of a reading.
---@param reading Reading changed in place
---@param ports Port[] they may be another reading's
local function leave_out(reading, ports)
  local is_out, kept = {}, {}
  for _, port in ipairs(readings.same_ports(reading.fabric, ports)) do
    is_out[port] = true
  end
  for _, port in ipairs(reading.ports) do
    kept[#kept + 1] = not is_out[port] and port or nil
  end
  reading.ports = kept
  reading.sweep = reading.sweep:only(kept)
end

---Pairs two readings.
---@param before Reading
---@param after Reading
---@param hosts? Scope what they were narrowed to
---@param quiet? boolean do not report the ports that are in only one of them
---@return Taken
function readings.pair(before, after, hosts, quiet)
  if hosts and hosts.paths and before.fabric ~= after.fabric then
    for _, strays in ipairs { scope.strays(before, after, hosts), scope.strays(after, before, hosts) } do
      leave_out(before, strays)
      leave_out(after, strays)
    end
  end
  return { before = before, after = after, delta = subtract(before, after, not quiet), earlier = {}, hosts = hosts }
end

---@param why string|nil
local function report_damaged(why)
  out.unchecked { kind = "damaged-snapshot", message = "skipped " .. why }
end

---@param file string
---@param after Reading
---@param hosts? Scope
---@return Reading
local function named_start(file, after, hosts)
  local start, why = readings.load(file, hosts and after.ports, hosts)
  if not start then
    out.reject(why --[[@as string]])
  elseif not start.sweep then
    out.reject(file .. " is a topology, with no counters: give a snapshot")
  elseif start.time >= after.time then
    out.reject(file .. " is not older than the second reading")
  end
  return start --[[@as Reading]]
end

---Lists a history's snapshots from the last one at or before a time, up to the second reading.
---@param folder string
---@param since number
---@param after Reading
---@return { file: string, time: number }[]
local function stored_since(folder, since, after)
  local list = {}
  for _, stored in ipairs(history.list(folder, since)) do
    if stored.time < after.time - SAME_MOMENT then
      table.insert(list, stored)
    end
  end
  return list
end

---@param folder string
---@param age number
---@param after Reading
---@param hosts? Scope
---@return Reading
local function start_in_history(folder, age, after, hosts)
  for _, stored in ipairs(stored_since(folder, after.time - age, after)) do
    local start, why = readings.load(stored.file, hosts and after.ports, hosts)
    if start then
      local reach = after.time - start.time
      if reach < age * FAR_ENOUGH then
        local message = "the history goes back only %s of the %s that --since asks for"
        out.unchecked { kind = "short-history", message = message:format(units.duration(reach), units.duration(age)) }
      end
      return start
    end
    report_damaged(why)
  end
  ---@diagnostic disable-next-line: missing-return
  out.reject(folder .. " has no earlier snapshot: fill it with `ibtally snapshot --history`")
end

---Pairs a reading with the snapshot that --since asks for, and lists the history's later ones.
---@param args table
---@param after Reading
---@return Taken
local function pair_with_stored(args, after)
  local folder = args.history or os.getenv("IBTALLY_HISTORY")
  local age = clock.seconds(args.since)
  local start
  if not age then
    start = named_start(args.since, after, args.hosts)
  elseif folder then
    start = start_in_history(folder, age, after, args.hosts)
  else
    out.reject("--since with a duration needs a history: give --history DIR, or a snapshot file")
  end
  if not args.hosts then
    report_problems(start)
  end

  local taken = readings.pair(start, after, args.hosts)
  for _, stored in ipairs(folder and stored_since(folder, start.time, after) or {}) do
    if stored.time > start.time then
      table.insert(taken.earlier, stored)
    end
  end
  return taken
end

---Reads the ports of an earlier live reading again. It asks about only the links that the counters put in doubt, and
---discovers the fabric only if one of those has changed.
---@param earlier Reading
---@param sets? CheckSet[]
---@param hosts? Scope what the earlier one was narrowed to
---@param round? integer for a watch, which also verifies a slice of the topology, and follows its scope
---@return Reading
function readings.again(earlier, sets, hosts, round)
  local sweep = earlier.sweep:again { sets = sets or sets_of_checks(), phy_optional = true, follow = round ~= nil }
  if sweep then
    local time = sweep.time or clock.now()
    return { fabric = earlier.fabric, ports = earlier.ports, sweep = sweep, time = time, verified = true }
  end

  local found = fabric.discover { anew = true, patient = true }
  local ports = hosts and not round and readings.same_ports(found, earlier.ports) or visible_ports(found, hosts)
  return readings.sweep(found, ports, sets)
end

---@param args table
---@param first Reading
---@param sets? CheckSet[]
---@return Taken
local function pair_with_later(args, first, sets)
  if first.sweep.count > 0 then
    out.progress("reading again in " .. units.duration(args.window))
    clock.sleep(args.window)
  end
  return readings.pair(first, readings.again(first, sets, args.hosts), args.hosts)
end

---Tells whether the source and the options give only one reading.
---@param args table
---@return boolean
function readings.is_single(args)
  local traits = fabric.traits()
  return not args.since and traits.counters and not traits.live and not history.earlier()
end

---Takes the two readings that some options ask for. With `args_from = "ibtally.readings"` in its header, a script
---has those options: --window, --since, --history and --hosts.
---Stable.
---@param args table what `main` gets, or a table such as { window = 5 }
---@param sets? CheckSet[] by default, all that the checks use
---@param expected? Reading a host that this has may have gone
---@return Taken taken
function readings.take(args, sets, expected)
  if readings.is_single(args) then
    out.reject("this needs two readings, and the file holds one: give an earlier snapshot with --since")
  end
  local hosts = args.hosts
  local held = history.earlier()
  local taken
  if args.since or held then
    local found = readings.topology(hosts)
    local reading = readings.sweep(found, visible_ports(found, hosts), sets)
    if args.since then
      taken = pair_with_stored(args, reading)
    else
      taken = readings.pair(narrow(held, hosts and reading.ports, hosts), reading, hosts)
    end
    if hosts then
      reject_unknown(found, hosts, { taken.before, expected })
    end
  else
    local started = clock.now()
    taken = pair_with_later(args, readings.live(hosts, sets, expected), sets)
    taken.waited = true
    taken.started = started
  end
  taken.narrowed = hosts ~= nil
  return taken
end

---Gives the reading at the end of a step. A damaged snapshot is reported, and gives nil.
---@param taken Taken
---@param step integer
---@return Reading|nil
local function end_of_step(taken, step)
  local stored = taken.earlier[step]
  if not stored then
    return taken.after
  end
  local reading, why = readings.load(stored.file, taken.narrowed and taken.after.ports or nil, taken.hosts)
  if not reading then
    report_damaged(why)
  end
  return reading
end

-- Two writers of one history can take their snapshots at once, and then their ports' times interleave.
local SHORTEST_STEP = 1

---Iterates over each step from one snapshot to the next, as pairs.
---@param taken Taken
---@return fun(): Taken|nil
function readings.each_interval(taken)
  local previous = taken.before
  local step = 0
  return function()
    while step <= #taken.earlier do
      step = step + 1
      local reading = end_of_step(taken, step)
      local shortest = reading == taken.after and 0 or SHORTEST_STEP
      if reading and reading.time > previous.time + shortest then
        local interval = { before = previous, after = reading, earlier = {}, narrowed = taken.narrowed }
        interval.delta = subtract(previous, reading, false)
        previous = reading
        return interval
      end
    end
    return nil
  end
end

return readings
