-- Two readings of the fabric and their difference: live, from a file that holds both, or starting from a snapshot.
script {
  args = {
    { "--window", type = "duration", default = "5s", positive = true, help = "time between the two readings" },
    { "--since", placeholder = "FILE|DURATION",
      help = "start from a snapshot or a dump instead: a file, or the memory or history of that long" },
    { "--history", placeholder = "DIR", help = "the folder that `snapshot --history` fills; also IBTALLY_HISTORY" },
    { "--hosts", type = "hostlist", help = "only these hosts" },
  },
}

local catalog = require "ibtally.diagnose.catalog"
local collect = require "ibtally.read.collect"
local reading = require "ibtally.read.reading"
local rulebook = require "ibtally.diagnose.rules"
local stored = require "ibtally.read.stored"
local units = require "ibtally.common.units"

local readings = {}

---@class ReadingArgs
---@field window? number
---@field since? string
---@field history? string
---@field hosts? string[]

-- On a large fabric the readings are themselves a part of each port's window. The second takes about this share of the
-- first one's time, since it has less to learn.
local SECOND_READING = 0.8
local MANY_PORTS = 10000

-- What is read during a wait is read in this many last seconds of it, so that it is fresh.
local LAST_SECONDS = 5

---Waits, and lets the request do other work meanwhile.
---@param seconds number
---@param first Reading
---@param request Request
local function wait_for(seconds, first, request)
  local due = clock.now() + seconds
  out.progress("reading again in " .. units.duration(seconds))
  if request.meanwhile then
    clock.sleep(math.max(seconds - LAST_SECONDS, 0))
    request.meanwhile(first)
  end
  clock.sleep(math.max(due - clock.now(), 0))
end

---@param window number
---@param request Request
---@return Taken
local function wait_between(window, request)
  local started = clock.now()
  local cabled = collect.cabling(request.scope, request.expect)
  local first_read = clock.now()
  local first = collect.ports(cabled.fabric, cabled.ports, request)
  if first.sweep.count > 0 then
    -- Silent ports make only the first reading long.
    local reading_seconds = first.sweep.failed == 0 and #first.ports > MANY_PORTS and clock.now() - first_read or 0
    wait_for(math.max(window - SECOND_READING * reading_seconds, 0), first, request)
  end

  local taken = reading.pair(first, collect.again(first, request))
  taken.waited = true
  taken.started = started
  return taken
end

---Pairs a reading with the one that --since names, or else with the one that the source holds.
---@param args ReadingArgs
---@param request Request
---@return Taken
local function look_back(args, request)
  local found = collect.topology(request.scope)
  local after = collect.ports(found, collect.visible_ports(found, request.scope), request)
  local taken
  if args.since then
    taken = stored.pair(args.since, args.history or os.getenv("IBTALLY_HISTORY"), after)
  else
    taken = reading.pair(stored.narrow(assert(history.earlier()), after), after)
  end

  collect.reject_unknown(found, request.scope, { taken.before, request.expect })
  return taken
end

---Tells whether the source and the options give only one reading.
---@param args ReadingArgs
---@return boolean
function readings.is_single(args)
  local traits = fabric.traits()
  return not args.since and traits.counters and not traits.live and not history.earlier()
end

---Takes the two readings of a request.
---@param args ReadingArgs
---@param request Request
---@return Taken
function readings.of(args, request)
  if readings.is_single(args) then
    out.reject("this needs two readings, and the file holds one: give an earlier snapshot with --since")
  end
  if args.since or history.earlier() then
    return look_back(args, request)
  end
  return wait_between(args.window, request)
end

---Takes the two readings of a request, or the only one that a file holds.
---@param args ReadingArgs
---@param request Request
---@return Taken
function readings.one_or_two(args, request)
  if readings.is_single(args) then
    return reading.alone(collect.now(request))
  end
  return readings.of(args, request)
end

---Reads a few ports twice, or takes the one or two readings that a file holds of them.
---@param ports Port[]
---@param window number
---@param request Request
---@return Taken
function readings.of_ports(ports, window, request)
  local found = ports[1].fabric
  local first = collect.ports(found, ports, request)
  if fabric.traits().live then
    clock.sleep(window)
    local taken = reading.pair(first, collect.ports(found, ports, request))
    taken.waited = true
    return taken
  end

  local earlier = history.earlier()
  if not earlier then
    return reading.alone(first)
  end
  earlier.ports = reading.same_ports(earlier.fabric, ports)
  earlier.sweep = earlier.sweep:only(earlier.ports)
  return reading.pair(earlier, first)
end

---Takes the two readings that some options ask for. With `args_from = "ibtally.readings"` in its header, a script
---has those options: --window, --since, --history and --hosts.
---Stable.
---@param args table what `main` gets, or a table such as { window = 5 }
---@param sets? CheckSet[] by default, all that the checks use
---@param expected? Reading an earlier reading: a host in --hosts that it has may be missing now, and is then no error
---@return Taken taken
function readings.take(args, sets, expected)
  return readings.of(args, {
    sets = sets or catalog.sets(catalog.fabric, rulebook.in_force()),
    scope = args.hosts and { hosts = args.hosts },
    expect = expected --[[@as Expectation]],
  })
end

return readings
