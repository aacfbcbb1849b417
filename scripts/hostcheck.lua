script {
  summary = "Check this host's ports and error counters, for Slurm or NHC",
  description = [[
Every selected port must be active, and its error counters must not have risen since the last run. The first run after
a boot only records them. It reads sysfs alone, and never opens an excluded device.]],
  examples = { "hostcheck --ports 2", "hostcheck --expect mlx5_0/1=200 --exclude 'mlx5_bond*'" },
  args = {
    { "--expect", repeated = true, placeholder = "DEV[/PORT][=GB/S]", help = "this must be there, and at this rate" },
    { "--ports", type = "integer", min = 1, help = "at least this many ports must be there" },
    { "--rate", type = "number", positive = true, help = "the least rate of any other port, in Gb/s" },
    { "--include", repeated = true, placeholder = "GLOB", help = "only these devices, or DEVICE/PORT" },
    { "--exclude", repeated = true, placeholder = "GLOB", help = "not these" },
    { "--ignore", type = "list", repeated = true, help = "counters to leave out" },
    { "--links-only", help = "leave out every counter, and keep no state" },
    { "--threshold-file", type = "file", help = "lines of Counter=limit, in counts each second" },
    { "--state", placeholder = "FILE", help = "where the last run is kept; hostcheck.json in the state folder" },
  },
}

local hostselect = require "ibtally.hostselect"

-- Counts each second above which a rise is a problem. The last two are the driver's own counters.
local LIMITS = {
  SymbolErrorCounter = 0, LinkErrorRecoveryCounter = 0, LinkDownedCounter = 0, PortRcvErrors = 0,
  LocalLinkIntegrityErrors = 0, ExcessiveBufferOverrunErrors = 0, PortXmitDiscards = 100,
  local_ack_timeout_err = 1, link_downed = 0,
}

local function problem(name, kind, what, expected, actual, counter)
  local device, port = name:match("^(.*)/(%d+)$")
  local message = ("%s: expected %s, found %s"):format(what, expected, actual)
  out.finding { device = device or name ~= "" and name or nil, port = tonumber(port or ""), kind = kind,
    counter = counter, message = message, evidence = { expected = expected, actual = actual },
    text = (name == "" and "" or name .. ": ") .. message }
end

local function unknown(link, kind, message, counter)
  out.unchecked { link = link, kind = kind, counter = counter, message = message }
end

local function check_link(link, gigabits)
  if not link.state then
    unknown(link, "unreadable", "its state cannot be read")
  elseif link.state ~= "Active" then
    local physical = link.physical_state and " (" .. link.physical_state .. ")" or ""
    problem(link.name, "port-state", "state", "Active", link.state .. physical)
  elseif gigabits and not link.gigabits then
    unknown(link, "unreadable", "its rate cannot be read")
  elseif gigabits and link.gigabits < gigabits then
    problem(link.name, "port-rate", "rate", gigabits .. " Gb/sec", link.rate)
  end
end

-- Gives the number of watched counters that the sample has.
local function check_sample(link, now, before)
  local watched, delta = 0, before and now.time > before.time and now:since(before)
  if before and not delta then unknown(link, "clock", "the clock is not past the last run, so rises are not known") end
  for _, name in ipairs(now:names("absent")) do
    if LIMITS[name] then unknown(link, "unreadable", name .. " cannot be read; --ignore leaves it out", name) end
  end
  for _, name in ipairs(now:names()) do
    local limit, rise = LIMITS[name], delta and delta:at_least(name) or 0
    watched = watched + (limit and 1 or 0)
    if limit and delta and rise > limit * delta.seconds then
      local actual = ("a rise of %s%d in %.0f s"):format(delta[name] and "" or "at least ", rise, delta.seconds)
      problem(link.name, "counter-rose", name, limit == 0 and "no rise" or "at most " .. limit .. "/s", actual, name)
    elseif limit and now:state(name) == "saturated" then
      unknown(link, "saturated", ("%s is stuck at %s, so rises go unseen: clear it, or --ignore it"):format(name,
        now:exact(name)), name)
    elseif limit and delta and not delta[name] then
      unknown(link, delta:state(name), name .. " was reset or unreadable since the last run, so its rise is not known",
        name)
    end
  end
  return watched
end

-- Gives the readings to keep. One that failed leaves the earlier one in place, so that the next run covers the gap.
local function check_counters(link, before)
  local kept, watched = {}, 0
  for _, source in ipairs { "port_counters", "counters" } do
    local now, err = rdma[source](link)
    if now then
      watched = watched + check_sample(link, now, before[source])
    elseif err.kind == "unsupported" and not before[source] then
      err:dismiss()
    end
    kept[source] = now or before[source]
  end
  if watched == 0 then unknown(link, "no-counters", "it has no error counter to watch; --links-only accepts that") end
  return kept
end

local function well_formed(links)
  for _, kept in pairs(links) do
    for _, sample in pairs(kept) do assert(sample:names()) end
  end
end

-- Gives the last run's readings by link, if they are of this boot.
local function recall(file, host)
  local saved, why = state.load(file)
  if saved and not pcall(well_formed, saved.links) then saved, why = nil, file .. " is not hostcheck's state" end
  if why then out.unchecked { kind = "state", message = why .. "; rises since the last run are not known" } end
  return saved and saved.source == host.source and saved.boot_id == host.boot_id and saved.links or nil
end

local function find_links(wanted)
  local devices = rdma.devices { sysfs = true }
  local links, present, names = {}, {}, {}
  for _, device in ipairs(devices or {}) do
    for _, link in ipairs(wanted(device) and rdma.links(device, { sysfs = true }) or {}) do
      if wanted(device, link.port) then
        links[#links + 1], names[#names + 1], present[link.name], present[device] = link, link.name, true, true
      end
    end
  end
  if #links == 0 and devices then
    out.unchecked { kind = "not-found", message = "no port is selected: this host has " .. table.concat(devices, ", ") }
  end
  return links, present, #names > 0 and "only " .. table.concat(names, ", ") or "no port"
end

function main(args)
  if args.threshold_file then config.override(LIMITS, args.threshold_file) end
  for _, name in ipairs(args.ignore) do
    if not pma.describe(name) then out.reject(("--ignore: %q is no counter that ibtally knows"):format(name)) end
    LIMITS[name] = nil
  end
  local wanted, rates = hostselect.selector(args.include, args.exclude), {}
  local expected = hostselect.expectations(args.expect)
  local host = assert(rdma.host())
  local links, present, found = find_links(wanted)
  for _, e in ipairs(expected) do
    local name = e.port and e.device .. "/" .. e.port or e.device
    if not wanted(e.device, e.port) then out.reject(name .. " is both expected and left out: drop one of the two") end
    if not present[name] then problem(name, "port-missing", "port", "it to be there", found) end
    rates[name], present[name] = e.gigabits, true
  end
  if args.ports and #links < args.ports then problem("", "port-count", "ports", args.ports, #links) end
  for _, link in ipairs(links) do check_link(link, rates[link.name] or rates[link.device] or args.rate) end
  if args.links_only then return out.summary { ports = #links, text = false } end

  local suffix = host.source == "hardware" and "" or "-" .. host.source:gsub("%W", "_"):sub(-100)
  local file = args.state or state.path("hostcheck" .. suffix .. ".json")
  local earlier = recall(file, host)
  local readings = earlier or {}
  for name in pairs(readings) do
    local device, port = name:match("^(.*)/(%d+)$")
    if device and not present[name] and wanted(device, tonumber(port)) then
      problem(name, "port-missing", "port", "it to be there, as earlier in this boot", found)
    end
  end
  for _, link in ipairs(links) do readings[link.name] = check_counters(link, readings[link.name] or {}) end
  out.flush() -- the problems must be out before the readings that show them are replaced
  state.save(file, { source = host.source, boot_id = host.boot_id, links = readings })
  out.summary { ports = #links, compared = earlier ~= nil, text = false }
end
