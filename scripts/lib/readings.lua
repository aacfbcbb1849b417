-- Two readings of the fabric and their difference: live, or starting from a snapshot.
script {
  args = {
    { "--window", type = "duration", default = "5s", positive = true, help = "time between the two readings" },
    { "--since", placeholder = "FILE|DURATION",
      help = "start from a snapshot instead: a file, or the history's from that long ago" },
    { "--history", placeholder = "DIR", help = "the folder that `snapshot --history` fills; also IBTALLY_HISTORY" },
    { "--hosts", type = "hostlist", help = "only these hosts' adapters and the switch ends of their cables" },
  },
}

local units = require "ibtally.units"

local readings = {}

---@class Reading
---@field fabric Fabric
---@field ports Port[] those that it covers
---@field sweep Sweep|nil
---@field time number|nil

---Sweeps some ports of a fabric.
---@param found Fabric
---@param ports Port[]
---@return Reading
function readings.sweep(found, ports)
  local sweep = pma.sweep(ports, { fec = true })
  return { fabric = found, ports = ports, sweep = sweep, time = sweep.time or clock.now() }
end

---Discovers the fabric and sweeps it, or only some hosts' cables.
---@param hosts? string[]
---@return Reading
function readings.live(hosts)
  local found = fabric.discover()
  return readings.sweep(found, found:ports { hosts = hosts })
end

---Gives a fabric's ports that are the same as some of another's. Those that have gone are left out.
---@param found Fabric
---@param ports Port[]
---@return Port[]
function readings.same_ports(found, ports)
  local same = {}
  for _, port in ipairs(ports) do same[#same + 1] = found:find(port) end
  return same
end

---Loads a snapshot or a saved topology.
---@param file string
---@param ports? Port[] narrow it to these
---@return Reading|nil
---@return string|nil why
function readings.load(file, ports)
  local reading, why = history.load(file)
  if reading then
    reading.ports = ports and readings.same_ports(reading.fabric, ports) or reading.fabric:ports()
    reading.sweep = ports and reading.sweep and reading.sweep:only(ports) or reading.sweep
  end
  return reading, why
end

---Loads a file that the user named, or stops.
---@param file string
---@param hosts? string[] narrow it to these hosts' cables
---@return Reading
function readings.expected(file, hosts)
  local reading, why = readings.load(file)
  if not reading then out.reject(why) end
  reading.ports = hosts and reading.fabric:ports { hosts = hosts } or reading.ports
  return reading
end

---Pairs two readings.
---@param before Reading
---@param after Reading
---@return table taken `before`, `after`, `delta` and `earlier`
function readings.pair(before, after)
  return { before = before, after = after, delta = after.sweep:since(before.sweep), earlier = {} }
end

---Gives the first snapshot that --since asks for, and the history's later ones.
---@param args table
---@param after Reading
---@return Reading
---@return table[]
local function find_start(args, after)
  local folder = args.history or os.getenv("IBTALLY_HISTORY")
  local age, ports = clock.seconds(args.since), args.hosts and after.ports
  local start, why
  if not age then
    start, why = readings.load(args.since, ports)
    if not start then out.reject(why) end
    if not start.sweep then out.reject(args.since .. " is a topology, with no counters: give a snapshot") end
    if start.time >= after.time then out.reject(args.since .. " is not older than the second reading") end
  elseif not folder then
    out.reject("--since with a duration needs a history: give --history DIR, or a snapshot file")
  end
  local later = {}
  for _, stored in ipairs(folder and history.list(folder, start and start.time or after.time - age) or {}) do
    if stored.time < after.time - 0.001 and not start then
      start, why = readings.load(stored.file, ports)
      if not start then out.warn("skipped " .. why) end
    elseif stored.time < after.time - 0.001 and stored.time > start.time then
      later[#later + 1] = stored
    end
  end
  if not start then out.reject(folder .. " has no earlier snapshot: fill it with `ibtally snapshot --history`") end
  if age and after.time - start.time < age * 0.9 then
    out.warn(("the history goes back only %s"):format(units.duration(after.time - start.time)))
  end
  return start, later
end

---Takes the two readings that the shared options ask for.
---@param args table
---@return table taken `before`, `after`, `delta`, and `earlier`: the history's snapshots between the two
function readings.take(args)
  if not args.since and fabric.source() == "snapshot" then
    out.reject("this needs two readings, and a snapshot holds one: give an earlier snapshot with --since")
  end
  local first = readings.live(args.hosts)
  local taken
  if args.since then
    local start, later = find_start(args, first)
    taken = readings.pair(start, first)
    taken.earlier = later
  else
    if first.sweep.count > 0 then
      out.progress(("reading again in %s"):format(units.duration(args.window)))
      clock.sleep(args.window)
    end
    local found = fabric.discover()
    taken = readings.pair(first, readings.sweep(found, args.hosts and readings.same_ports(found, first.ports)
      or found:ports()))
  end
  taken.narrowed = args.hosts ~= nil
  return taken
end

---Iterates over each step from one snapshot to the next, as pairs. A damaged snapshot is named and skipped.
---@param taken table
---@return fun(): table|nil
function readings.each_interval(taken)
  local previous, step = taken.before, 0
  return function()
    while step <= #taken.earlier do
      step = step + 1
      local reading, why = taken.after, nil
      if taken.earlier[step] then
        reading, why = readings.load(taken.earlier[step].file, taken.narrowed and taken.after.ports or nil)
      end
      if not reading then
        out.warn("skipped " .. why)
      elseif reading.time > previous.time + 1 or reading == taken.after and reading.time > previous.time then
        local interval = { before = previous, after = reading, earlier = {}, narrowed = taken.narrowed,
          delta = reading.sweep:since(previous.sweep, { report = false }) }
        previous = reading
        return interval
      end
    end
  end
end

return readings
