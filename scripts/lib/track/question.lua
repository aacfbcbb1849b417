-- Turns the options of `events` into a time and a test, or stops with status 2.
local cabling = require "ibtally.common.cabling"
local catalog = require "ibtally.diagnose.catalog"
local faults = require "ibtally.faults"
local places = require "ibtally.track.places"
local scope = require "ibtally.read.scope"
local slurm = require "ibtally.read.slurm"
local units = require "ibtally.common.units"

local question = {}

-- A job dies a while after its fault, and its clock is not the watcher's.
local BEFORE, AFTER = 15 * 60, 5 * 60

local FOREVER = 2 ^ 40

---@class Question
---@field since? number
---@field finish number
---@field reach number the finish; with no end, also what a clock that was ahead has dated later
---@field has_end boolean it is about a time that is over
---@field is_wanted PlaceTest
---@field stores Store[] those that know its place
---@field hosts? string[]
---@field place? Whereabouts
---@field words? string[] every record of its place has one of them, so others need not be decoded
---@field last? Reading the latest of the store that has that place

---@param option string
---@param text string|nil
---@return number|nil
local function typed(option, text)
  if not text then
    return nil
  end
  local time, why = clock.typed(text)
  if not time then
    out.reject(("%s: %s"):format(option, why))
  elseif time > clock.now() then
    out.reject(("%s %s is %s, which is in the future"):format(option, text, units.when(time)))
  end
  return time
end

---@param args table
---@return Question
local function times_of(args)
  local since, finish = typed("--since", args.since), typed("--until", args["until"])
  local at, hosts = typed("--at", args.at), args.hosts
  if (at or args.job) and (since or finish) or at and args.job then
    out.reject("--at and --job each give the whole time: leave out the others")
  elseif args.job and hosts then
    out.reject("--job takes the hosts from Slurm: leave out --hosts")
  elseif at then
    since, finish = at - BEFORE, at + AFTER
  elseif args.job then
    local job = slurm.finished(args.job)
    hosts, since, finish = job.hosts, job.start, job.finish
  elseif since and finish and since >= finish then
    out.reject("--since must be before --until")
  end
  local now = clock.now()
  ---@diagnostic disable-next-line: missing-fields
  return {
    since = since,
    finish = math.min(finish or now, now),
    reach = finish or FOREVER,
    has_end = finish ~= nil,
    hosts = hosts,
  }
end

---@param asked Question changed in place
---@param address string
---@param data MemoryData
local function find_place(asked, address, data)
  local why, is_settled = nil, false
  for _, kept in ipairs(data.stores) do
    local last = kept:reading("last")
    local place, why_not = places.find(address, last and last.fabric, data)
    local is_here = place and last and last.fabric and place.guid and last.fabric:find(place.guid) ~= nil
    if is_here and is_settled and assert(place).guid ~= asked.place.guid and not kept:get("scope") then
      out.reject(address .. " is on more than one fabric: choose one with --device")
    elseif place and not is_settled then
      is_settled = is_here or false
      asked.place, asked.last = place, (is_here or not asked.last) and last or asked.last
      asked.stores = is_here and place.port and { kept } or data.stores
    end
    why = why_not or why
  end
  if not asked.place then
    out.reject(assert(why))
  end
end

---Names the cables and switches that some hosts' traffic to each other can cross.
---@param found Fabric
---@param hosts string[]
---@param is_on_path table<string, boolean> changed in place
local function add_paths(found, hosts, is_on_path)
  for _, port in ipairs(scope.ports(found, { hosts = hosts, paths = true }, { shortest_only = true })) do
    is_on_path[cabling.key(port.link)] = true
    is_on_path[port.node.guid] = true
  end
end

---@param asked Question its `stores` are narrowed to those that know the hosts
---@param hosts string[]
---@param data MemoryData
---@return PlaceTest
local function test_hosts(asked, hosts, data)
  local unknown, is_on_path, knowing = hosts, {}, {}
  for _, kept in ipairs(data.stores) do
    local last = kept:reading("cabling") or kept:reading("last")
    if last and #last.fabric:missing_hosts(hosts) < #hosts then
      unknown = last.fabric:missing_hosts(unknown)
      add_paths(last.fabric, hosts, is_on_path)
      table.insert(knowing, kept)
    elseif kept:get("host") and places.test_hosts(hosts) { host_names = { kept:get("host") } } then
      unknown = places.other_hosts(unknown, kept:get("host"))
      table.insert(knowing, kept)
    end
  end
  asked.stores = #knowing > 0 and knowing or asked.stores

  local never_seen = {}
  for _, host in ipairs(unknown) do
    local hurts, is_known = places.test_hosts { host }, false
    for _, fault in pairs(data.faults) do
      is_known = is_known or hurts(faults.fields(fault))
    end
    never_seen[#never_seen + 1] = not is_known and host or nil
  end
  if #never_seen > 0 then
    out.reject(("the memory knows no host %s: check the names"):format(units.some(never_seen)))
  end

  local hurts = places.test_hosts(hosts)
  return function(record)
    local subject = record.key:match("^%S+ (%S+)")
    return is_on_path[subject] or subject == "subnet" or hurts(record)
  end
end

---@param names string[]
---@return PlaceTest
local function test_kinds(names)
  local is_named = {}
  for _, name in ipairs(names) do
    if not catalog.kinds[name] then
      out.reject(("--kind: no check has the kind %q; `ibtally health --rules` lists them"):format(name))
    end
    is_named[name] = true
  end
  return function(record)
    return is_named[record.kind] == true
  end
end

---@param args table
---@param data MemoryData
---@return Question
function question.of(args, data)
  local asked, tests = times_of(args), {}
  asked.stores = data.stores
  if args.cable or args.clean then
    find_place(asked, args.cable or args.clean, data)
    table.insert(tests, places.test(assert(asked.place)))
    asked.words = places.words(assert(asked.place))
  end
  tests[#tests + 1] = asked.hosts and test_hosts(asked, asked.hosts, data)
  tests[#tests + 1] = args.kind and #args.kind > 0 and test_kinds(args.kind) or nil

  function asked.is_wanted(record)
    for _, passes in ipairs(tests) do
      if not passes(record) then
        return false
      end
    end
    return true
  end
  return asked
end

return question
