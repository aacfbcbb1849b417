script {
  summary = "Acknowledge a known fault, so that it no longer changes any status or alerts",
  description = [[
It ends on time, or when the fault gets worse: a graver finding, or ten times its present level.
The acknowledgements are lines of /etc/ibtally/acks.]],
  examples = {
    "ibtally ack leaf01/3 --for 7d --note 'cable ordered, ticket 4711'",
    "ibtally ack --list",
    "ibtally ack --remove leaf01/3",
  },
  args = {
    { "address", help = "either end of a cable, a whole switch, or a host" },
    { "--for", type = "duration", positive = true, help = "how long it lasts" },
    { "--note", placeholder = "TEXT", help = "why" },
    { "--kind", placeholder = "KIND", help = "only findings of this kind" },
    { "--list", help = "list the acknowledgements" },
    { "--remove", help = "take back those of the address" },
    { "--folder", placeholder = "DIR", help = "the watcher's, if it was given one" },
  },
}

local cabling = require "ibtally.common.cabling"
local catalog = require "ibtally.diagnose.catalog"
local diagnosis = require "ibtally.diagnosis"
local faults = require "ibtally.faults"
local memory = require "ibtally.track.memory"
local places = require "ibtally.track.places"
local readings = require "ibtally.readings"
local units = require "ibtally.common.units"

local WINDOW = 3

local function report(ack, verb)
  local has_ended = (clock.parse(ack["until"]) or 0) <= clock.now()
  local what = (ack.label or ack.address) .. (ack.kind and " " .. ack.kind or "")
  local ending = has_ended and "ended" or "until"
  local text = ("%s%s: %s %s%s"):format(verb or "", what, ending, ack["until"], ack.by and ", by " .. ack.by or "")
  out.record("ack", {
    address = ack.address,
    label = ack.label,
    kind = ack.kind,
    ["until"] = ack["until"],
    ended = has_ended,
    by = ack.by,
    time = ack.time,
    note = ack.note,
    text = ack.note and text .. ": " .. ack.note or text,
  })
end

-- A host that acknowledges its own `hostcheck` may have no fabric to look at.
local function find_this_host(address)
  local host, err = rdma.host()
  if err then
    err:dismiss()
  end
  local name = host and host.name
  if name and (address == name or address == name:match("^[^.]*")) then
    return { host = address }
  end
  return nil
end

-- Looks in the watcher's memory first, which also knows what has gone, and only then at the fabric.
local function find(address, folder, data)
  local reading = places.last_reading(folder, data)
  local place = places.find(address, reading and reading.fabric, data)
  if place then
    return place, true
  end
  place = find_this_host(address)
  if place then
    return place, false
  end

  local why
  place, why = places.find(address, fabric.discover(), data)
  if not place then
    out.reject(why .. "; for something that has gone, write its name into the file of acknowledgements")
  end
  return assert(place), false
end

local function stored_address(place)
  return place.host or place.guid .. (place.number and "/" .. place.number or "")
end

-- Lists what is wrong there now, so that it can be told later whether that has got worse.
local function present_faults(place, data, is_watched)
  local found, is_own = {}, places.test(place)
  for _, fault in ipairs(faults.book(data.faults):open()) do
    if is_own(faults.fields(fault)) then
      table.insert(found, fault.seen)
    end
  end
  local port = place.port
  if is_watched or not (port and port.peer and fabric.traits().live) then
    return found
  end

  local options = diagnosis.options({}, catalog.cables)
  options.whole = false
  options.quiet = true
  return (diagnosis.run(readings.of_ports({ port, port.peer }, WINDOW, options), options))
end

local function add(args, place, present)
  local ack = {
    address = stored_address(place),
    label = place.port and place.port.number > 0 and cabling.ends(place.port) or args.address,
    kind = args.kind,
    ["until"] = units.time(clock.now() + args["for"]),
    by = os.getenv("SUDO_USER") or os.getenv("USER") or os.getenv("LOGNAME"),
    time = units.time(clock.now()),
    note = args.note,
  }
  for _, seen in ipairs(present) do
    if not args.kind or seen.kind == args.kind then
      local is_graver = catalog.SEVERITIES[seen.severity] < (catalog.SEVERITIES[ack.severity] or math.huge)
      ack.severity = is_graver and seen.severity or ack.severity
      if seen.level then
        ack.levels = ack.levels or {}
        ack.levels[seen.kind] = math.max(ack.levels[seen.kind] or 0, seen.level)
      end
    end
  end
  acks.add(ack)
  report(ack, "Acknowledged ")
  if not ack.severity then
    out.warn("no such fault is known there now, so this ends only on time")
  end
end

local function remove(args, folder, data)
  local removed = acks.remove(args.address, args.kind)
  if removed == 0 then
    local place = find(args.address, folder, data)
    local addresses = { stored_address(place) }
    local peer = place.port and place.port.peer
    if peer then
      table.insert(addresses, cabling.key(peer))
      addresses[#addresses + 1] = peer.node.host
    end
    for _, address in ipairs(addresses) do
      removed = removed + acks.remove(address, args.kind)
    end
  end
  if removed == 0 then
    out.reject(args.address .. " has no such acknowledgement: --list shows them")
  end
  out.summary { removed = removed, text = "Took back " .. units.count(removed, "acknowledgement") }
end

function main(args)
  if args.list or not args.address then
    local list = acks.list()
    for _, ack in ipairs(list) do
      report(ack)
    end
    return out.summary { acks = #list, text = units.count(#list, "acknowledgement") }
  elseif not args.remove and not args["for"] then
    out.reject("say how long it lasts, as in --for 7d")
  end

  local folder = args.folder or memory.usual_folder()
  local data = memory.load(folder)
  if args.remove then
    return remove(args, folder, data)
  end
  local place, is_watched = find(args.address, folder, data)
  add(args, place, present_faults(place, data, is_watched))
end
