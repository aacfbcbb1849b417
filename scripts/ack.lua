script {
  summary = "Acknowledge known faults, or plan maintenance, so that they change no status and raise no alert",
  description = [[
It runs the checks of `health`, and covers the faults that are there now, until they get worse or the time is up.
With --from, or for a few hours at a place with no fault, it is a window of maintenance, for all that happens there.
The acknowledgements are lines of /etc/ibtally/acks.]],
  examples = {
    "ibtally ack leaf01/3 --for 7d --note 'cable ordered, ticket 4711'",
    "ibtally ack 'gpu[001-004]' --from 'sat 08:00' --until 18:00 --note 'new firmware'",
    "ibtally ack --list",
    "ibtally ack --remove leaf01/3",
  },
  args = {
    { "address", repeated = true, help = "either end of a cable, a switch, a host, 'HOST DEVICE', or a hostlist" },
    { "--for", type = "duration", positive = true, help = "how long it lasts" },
    { "--until", placeholder = "TIME", help = "when it ends, as in 18:00, 'mon 9am' or 2027-01-31; in local time" },
    { "--from", placeholder = "TIME", help = "when a window of maintenance starts, as in now or 'sat 08:00'" },
    { "--note", placeholder = "TEXT", help = "why" },
    { "--kind", placeholder = "KIND", help = "only findings of this kind, also if there is none now" },
    { "--list", help = "list the acknowledgements, and why those that have ended did" },
    { "--remove", help = "take back those of the address" },
    { "--folder", placeholder = "DIR", help = "the folder of the memory, if `watch` was given one" },
    { "--threshold-file", type = "file", help = "overrides of the rules; by default /etc/ibtally/health.conf" },
    { "--no-phy", help = "do not read NVIDIA's PHY counters, nor any module" },
    { "--optics", help = "read and judge every module, as `health --optics` does" },
  },
  args_from = "ibtally.read.expectation",
}

local adapters = require "ibtally.track.adapters"
local cabling = require "ibtally.common.cabling"
local catalog = require "ibtally.diagnose.catalog"
local diagnosis = require "ibtally.diagnosis"
local faults = require "ibtally.faults"
local hostlinks = require "ibtally.read.hostlinks"
local hosts = require "ibtally.read.hosts"
local lastrun = require "ibtally.track.lastrun"
local memory = require "ibtally.track.memory"
local places = require "ibtally.track.places"
local present = require "ibtally.track.present"
local reading = require "ibtally.read.reading"
local readings = require "ibtally.readings"
local units = require "ibtally.common.units"

local HOUR = 3600

-- As long as `health` looks, so that both find the same.
local LOOK_SECONDS = 5

-- A window of maintenance hides whatever happens, so it is short, and shorter still unless it was asked for as one.
local LONGEST_WINDOW = 72 * HOUR
local LONGEST_IMPLIED_WINDOW = 8 * HOUR

local FAULTS_NAMED = 5

local NO_FAULTS = { faults = {}, stores = {} } --[[@as any]]

---What an address that was typed stands for.
---@class Target
---@field typed string
---@field place Whereabouts
---@field ends string[]
---@field adapter? OwnAdapter if the address is one of this host's

---One of this host's adapters, or one of its ports.
---@class OwnAdapter
---@field host string
---@field device string
---@field port? integer

---When an acknowledgement is in force.
---@class Term
---@field from? number only if --from was given
---@field to number

-- Listing

---@param ack table
---@return string[] kinds each once
local function kinds_of(ack)
  local kinds, is_listed = { ack.kind }, { [ack.kind or ""] = true }
  for _, list in ipairs { ack.faults or {}, ack.unchecked or {} } do
    for _, listed in ipairs(list) do
      if not is_listed[listed.kind] then
        is_listed[listed.kind] = true
        table.insert(kinds, listed.kind)
      end
    end
  end
  return kinds
end

---@param ack table
---@param endings AckEnding[] of its faults, as the watcher saw them
---@return string|nil reason if it has ended as a whole
---@return string words
local function standing_of(ack, endings)
  local has_ended_early = #endings > 0 and #endings >= #(ack.faults or { ack })
  if has_ended_early then
    return endings[1].reason, ("ended %s, since %s"):format(units.when(endings[1].time), endings[1].why)
  elseif ack.taken_back then
    return "taken-back", ("ended %s, since it was taken back"):format(units.when(ack.taken_back))
  elseif (clock.parse(ack["until"]) or 0) <= clock.now() then
    return "expired", ("ended %s, since its time was up"):format(units.when(ack["until"]))
  end

  local words = "until " .. units.when(ack["until"])
  if ack.from then
    words = ("maintenance from %s %s"):format(units.when(ack.from), words)
  elseif #endings > 0 then
    words = ("%s, but ended for %s, since %s"):format(words, units.count(#endings, "fault"), endings[1].why)
  end
  return nil, words
end

---@param ack table
---@param endings AckEnding[]
---@param verb? string
local function report(ack, endings, verb)
  local reason, standing = standing_of(ack, endings)
  local kinds = kinds_of(ack)
  local what = ack.label or ack.address
  if #kinds > 0 then
    what = what .. " " .. units.some(kinds, FAULTS_NAMED)
  end
  local text = ("%s%s: %s%s"):format(verb or "", what, standing, ack.by and ", by " .. ack.by or "")
  out.record("ack", {
    address = ack.address,
    label = ack.label,
    kind = ack.kind,
    covers = kinds[1] and table.concat(kinds, ","),
    from = ack.from,
    ["until"] = ack["until"],
    ended = reason ~= nil,
    reason = reason,
    by = ack.by,
    time = ack.time,
    note = ack.note,
    text = ack.note and text .. ": " .. ack.note or text,
  })
end

---@param address string
---@param given string|nil
---@return string
local function line_key(address, given)
  return address .. " " .. (given or "")
end

---Gives the endings that only a watcher can know of, by their acknowledgement's line.
---@param data MemoryData
---@return table<string, AckEnding[]>
local function early_endings(data)
  local by_line = {}
  for _, fault in pairs(data.faults) do
    local ending = fault.extra.ack_ending
    local is_early = ending and (ending.reason == "outgrown" or ending.reason == "replaced")
    if is_early and not fault.extra.is_acknowledged then
      local key = line_key(ending.address, ending.given)
      by_line[key] = by_line[key] or {}
      table.insert(by_line[key], ending)
    end
  end
  for _, endings in pairs(by_line) do
    table.sort(endings, function(a, b)
      return a.time > b.time
    end)
  end
  return by_line
end

---@param data MemoryData
local function list(data)
  local all, endings = acks.list(), early_endings(data)
  for _, ack in ipairs(all) do
    report(ack, endings[line_key(ack.address, ack.time)] or {})
  end
  out.summary { acks = #all, text = units.count(#all, "acknowledgement") }
end

-- Places

---@param typed string[]
---@return string[] addresses with each hostlist expanded
local function expand(typed)
  local addresses = {}
  for _, text in ipairs(typed) do
    local is_route = text:find("^0,") ~= nil
    local is_list = text:find("[%[,]") and not is_route
    local names, port = text:match("^(.*)(/%d+)$")
    for _, name in ipairs(is_list and fabric.hostlist(names or text) or {}) do
      table.insert(addresses, name .. (port or ""))
    end
    if not is_list then
      table.insert(addresses, text)
    end
  end
  return addresses
end

---@param name string
---@return boolean
local function is_this_host(name)
  local host, err = rdma.host()
  if err then
    err:dismiss()
  end
  return host ~= nil and (name == host.name or name == host.name:match("^[^.]*"))
end

---Reads an address of the form "HOST DEVICE" or "HOST DEVICE/PORT", if it is of this host.
---@param address string
---@return OwnAdapter|nil
local function own_adapter(address)
  local host, link = address:match("^(%S+) (%S+)$")
  if not host or not is_this_host(host) then
    return nil
  end
  local device, port = link:match("^(.*)/(%d+)$")
  return { host = host, device = device or link, port = tonumber(port) }
end

---Counts the addresses that are this host, or one of its adapters.
---@param addresses string[]
---@return integer
local function count_own(addresses)
  local count = 0
  for _, address in ipairs(addresses) do
    if is_this_host(address) or own_adapter(address) then
      count = count + 1
    end
  end
  return count
end

---Lists the troubles that `hostcheck` or a watcher of this host has at one adapter.
---@param adapter OwnAdapter
---@param troubles Present
---@return Trouble[]
local function troubles_at(adapter, troubles)
  local own = {}
  for _, trouble in ipairs(troubles:list { present.name_key(adapter.host) }) do
    local listed = trouble.listed
    if listed.device == adapter.device and (not adapter.port or listed.port == adapter.port) then
      table.insert(own, trouble)
    end
  end
  return own
end

---Stops unless this host has an adapter, or has a fault about its absence.
---@param adapter OwnAdapter
---@param troubles Present
local function need_adapter(adapter, troubles)
  local name = adapter.port and adapter.device .. "/" .. adapter.port or adapter.device
  local _, err = rdma.links(name, { sysfs = true })
  if err then
    err:dismiss()
  end
  if err and #troubles_at(adapter, troubles) == 0 then
    out.reject(err.message)
  end
end

---Where addresses are looked up.
---@class Atlas
---@field now? Fabric
---@field remembered? Fabric
---@field data MemoryData
---@field troubles Present

---Looks at the fabric, and then in the watcher's memory, which also knows what has gone.
---@param address string
---@param atlas Atlas
---@return Target
local function find(address, atlas)
  local found = atlas.now or atlas.remembered
  local place, why = places.find(address, found, NO_FAULTS)
  local is_unplugged = place and place.number and not assert(place.port).peer
  if not place or is_unplugged then
    local known = places.find(address, atlas.remembered, atlas.data)
    if known and (known.port or not place) then
      place, found = known, atlas.remembered
    end
  end

  local is_known_by_name = not address:find("[/ ]") and atlas.troubles.at[present.name_key(address)]
  local adapter = own_adapter(address)
  if not place and adapter then
    need_adapter(adapter, atlas.troubles)
    place = { host = address }
  elseif not place and (is_known_by_name or is_this_host(address)) then
    place = { host = address }
  elseif not place then
    out.reject(why .. "; for something that has gone, write its name into the file of acknowledgements")
  end
  return { typed = address, place = assert(place), ends = present.ends_of(assert(place), found), adapter = adapter }
end

---@param place Whereabouts
---@return string
local function stored_address(place)
  return place.host or place.guid .. (place.number and "/" .. place.number or "")
end

-- What is wrong now

---@param args table
---@param options DiagnosisOptions changed in place
---@param troubles Present changed in place
---@return Fabric
local function look_at_fabric(args, options, troubles)
  if args.from or not fabric.traits().counters and not args.expect then
    return fabric.discover()
  end
  options.quiet = true
  options.whole = false
  local _, case = diagnosis.run(readings.one_or_two({ window = LOOK_SECONDS }, options), options)
  troubles:add_case(case)
  return case.after.fabric
end

---Gives a rate that this host's slow links fall short of. `hostcheck` finds them only if it is told one.
---@param links HostLink[]
---@param atlas Atlas
---@return number|nil gbps
local function rate_above_slow_links(links, atlas)
  local ends, fastest = {}, nil
  for _, link in ipairs(links) do
    local port = atlas.now and link.guid and atlas.now:find(link.guid)
    ends[#ends + 1] = port and cabling.key(port) or nil
  end
  for _, trouble in ipairs(atlas.troubles:list(ends)) do
    fastest = trouble.listed.gbps and math.max(trouble.listed.gbps, fastest or 0) or fastest
  end
  return fastest and fastest + 1
end

---Adds what `hostcheck` finds.
---@param args table
---@param atlas Atlas its troubles are changed in place
local function look_at_this_host(args, atlas)
  local devices, err = rdma.devices { sysfs = true }
  if not devices then
    return assert(err):dismiss()
  end

  local last, rules = lastrun.load(), diagnosis.rules(args)
  local in_use, expected = hostlinks.choose({}, rules, last.host.name, last.samples)
  local now = hosts.reading(rdma.sweep(in_use, { sets = catalog.sets(catalog.host, rules) }))
  expected.gbps = args.expect_rate and fabric.gbps(args.expect_rate) or rate_above_slow_links(in_use, atlas)
  local _, case = diagnosis.run(last.reading and hosts.pair(last.reading, now) or reading.alone(now), {
    checks = catalog.host,
    rules = rules,
    host = expected,
    only_records = true,
    quiet = true,
  })
  atlas.troubles:add_open(faults.book(last.faults), clock.now())
  atlas.troubles:add_case(case)
end

---Of the memories of several fabrics, keeps to that of the one which has been read.
---@param atlas Atlas changed in place
local function recall_same_fabric(atlas)
  for _, kept in ipairs(#atlas.data.stores > 1 and atlas.data.stores or {}) do
    local last = not kept:get("host") and kept:is_of(assert(atlas.now)) and kept:reading("last")
    if last then
      atlas.remembered = last.fabric
    end
  end
end

---Reads the fabric, and goes on without it if the memory or this host can stand in.
---@param atlas Atlas changed in place
---@param addresses string[]
---@param read fun(): Fabric
local function try_fabric(atlas, addresses, read)
  local are_all_own = count_own(addresses) == #addresses
  if are_all_own and not atlas.remembered and adapters.are_all_ethernet() then
    return
  elseif not atlas.remembered and not are_all_own then
    atlas.now = read()
    return
  end
  local is_read, result = pcall(read)
  if is_read then
    atlas.now = result
    recall_same_fabric(atlas)
  elseif type(result) == "userdata" then
    local failure = result --[[@as Error]]
    failure:dismiss()
    out.warn("the fabric was not read, so only what is known without it counts: " .. failure.message)
  else
    error(result, 0)
  end
end

-- Adding

---@param option string
---@param text string
---@param from? number
---@return number
local function typed_time(option, text, from)
  local time, why = clock.typed(text, { next = true, from = from })
  if not time then
    out.reject(option .. " " .. why)
  end
  return assert(time)
end

---@param args table
---@return Term
local function term_of(args)
  if args["for"] and args["until"] then
    out.reject("--for and --until both say when it ends: give only one")
  elseif not args["for"] and not args["until"] then
    out.reject("say how long it lasts, as in --for 7d or --until 18:00")
  end

  local from = args.from and typed_time("--from", args.from)
  local to = args["for"] and (from or clock.now()) + args["for"] or typed_time("--until", args["until"], from)
  if to <= clock.now() then
    out.reject(("it would end at %s, which has passed: give a later time"):format(units.when(to)))
  elseif from and to <= from then
    out.reject(("it would end before it starts at %s: give a later --until"):format(units.when(from)))
  elseif from and to - from > LONGEST_WINDOW then
    local advice = "plan several, or acknowledge the faults once they are there"
    out.reject(("a window of maintenance lasts %d hours at most: %s"):format(LONGEST_WINDOW / HOUR, advice))
  end
  return { from = from, to = to }
end

---Names the kinds that tell of the whole fabric, although they are reported at one port. No maintenance excuses them.
---@return string[]
local function fabric_wide_kinds()
  local names = {}
  for _, check in ipairs(catalog.fabric) do
    for name, kind in pairs(check.kinds or {}) do
      local is_local = kind.cable or kind.counted or kind.persists
      if kind.severity == "critical" and not is_local then
        table.insert(names, name)
      end
    end
  end
  table.sort(names)
  return names
end

---@param ack table changed in place
---@param target Target
---@param troubles Present
---@return boolean has_any
local function list_troubles(ack, target, troubles)
  local keys = { unpack(target.ends) }
  local is_whole = not target.place.number
  if is_whole and not target.adapter and (target.place.host or not target.place.port) then
    table.insert(keys, present.name_key(target.place.host or target.typed))
  end

  local listed = troubles:list(keys)
  for _, trouble in ipairs(target.adapter and troubles_at(target.adapter, troubles) or {}) do
    table.insert(listed, trouble)
  end

  local has_any = false
  for _, trouble in ipairs(listed) do
    if not ack.kind or trouble.listed.kind == ack.kind then
      local field = trouble.is_unchecked and "unchecked" or "faults"
      ack[field] = ack[field] or {}
      table.insert(ack[field], trouble.listed)
      has_any = true
    end
  end
  return has_any
end

---@param args table
---@param term Term
---@param target Target
---@param troubles Present
---@return table|nil ack nil if there is nothing to acknowledge, and the term is too long for maintenance
local function acknowledgement(args, term, target, troubles)
  local port = target.place.port
  local ack = {
    address = stored_address(target.place),
    label = port and port.number > 0 and cabling.ends(port) or target.typed,
    kind = args.kind,
    ["until"] = units.time(math.ceil(term.to)),
    by = os.getenv("SUDO_USER") or os.getenv("USER") or os.getenv("LOGNAME") or select(3, process.self()),
    time = units.time(clock.now()),
    note = args.note,
    ends = target.ends[1] and target.ends,
  }
  if not term.from and list_troubles(ack, target, troubles) then
    return ack
  elseif term.from or term.to - clock.now() <= LONGEST_IMPLIED_WINDOW then
    ack.from = units.time(term.from or clock.now())
    ack.except = not args.kind and fabric_wide_kinds() or nil
    return ack
  elseif args.kind then
    ack.severity = (catalog.kinds[args.kind] or {}).severity
    out.warn(("%s has no %s now, so this covers any that comes"):format(target.typed, args.kind))
    return ack
  end
  return nil
end

---@param args table
---@param addresses string[]
---@param atlas Atlas
local function add(args, addresses, atlas)
  local term, troubles = term_of(args), atlas.troubles
  local options = diagnosis.options(args)
  local unchecked = acks.survey(function()
    try_fabric(atlas, addresses, function()
      return look_at_fabric(args, options, troubles)
    end)
    if not term.from and count_own(addresses) > 0 then
      look_at_this_host(args, atlas)
    end
  end)
  for _, record in ipairs(unchecked) do
    troubles:add_unchecked(record, { port = record.port, node = record.node, link = record.link })
  end

  local added, faultless, is_done = {}, {}, {}
  for _, address in ipairs(addresses) do
    local target = find(address, atlas)
    if not is_done[stored_address(target.place)] then
      is_done[stored_address(target.place)] = true
      local ack = acknowledgement(args, term, target, troubles)
      table.insert(ack and added or faultless, ack or address)
    end
  end

  local advice = "for maintenance, add --from now; for a fault that comes and goes, name it with --kind"
  local nothing = ("no fault is known at %s now, so nothing is acknowledged there"):format(units.some(faultless, 3))
  if #added == 0 then
    out.reject(nothing .. ": " .. advice)
  end
  acks.add(added)
  for _, ack in ipairs(added) do
    report(ack, {}, "Acknowledged ")
  end
  if #faultless > 0 then
    out.warn(nothing .. ": " .. advice)
  end
end

-- Taking back

---@param target Target
---@return string[] addresses under which it may have been acknowledged
local function stored_addresses(target)
  local addresses = { stored_address(target.place) }
  local port = target.place.port
  if port and port.peer and port.number > 0 then
    table.insert(addresses, cabling.key(port))
    table.insert(addresses, cabling.key(port.peer))
    addresses[#addresses + 1] = port.peer.node.host
  end
  return addresses
end

---@param args table
---@param addresses string[]
---@param atlas Atlas
local function remove(args, addresses, atlas)
  local is_stored = {}
  for _, ack in ipairs(acks.list()) do
    is_stored[ack.address] = is_stored[ack.address] or not standing_of(ack, {})
  end
  local stored, to_find = {}, {}
  for _, address in ipairs(addresses) do
    table.insert(is_stored[address] and stored or to_find, address)
  end

  if #to_find > 0 then
    try_fabric(atlas, to_find, fabric.discover)
  end
  for _, address in ipairs(to_find) do
    for _, other in ipairs(stored_addresses(find(address, atlas))) do
      table.insert(stored, other)
    end
  end

  local removed = acks.remove(stored, args.kind)
  if removed == 0 then
    out.reject(table.concat(args.address, " ") .. " has no such acknowledgement: --list shows them")
  end
  out.summary { removed = removed, text = "Took back " .. units.count(removed, "acknowledgement") }
end

---@param args table
function main(args)
  local addresses = expand(args.address)
  if #addresses == 0 and (args.remove or args["for"] or args["until"] or args.from) then
    out.reject("say where: a cable's end, a switch, a host or a hostlist")
  end

  local folder = args.folder or memory.usual_folder()
  local data = memory.load(folder)
  if args.list or #addresses == 0 then
    return list(data)
  end

  local last = places.last_reading(folder, data)
  local atlas = { remembered = last and last.fabric, data = data, troubles = present.new() }
  atlas.troubles:add_open(faults.book(data.faults), clock.now())
  if args.remove then
    return remove(args, addresses, atlas)
  end
  add(args, addresses, atlas)
end
