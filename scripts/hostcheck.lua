script {
  summary = "Check this host's ports and error counters, for Slurm or NHC",
  description = [[
Every selected port must be active, and its error counters must not have risen since the last run. The first run after
a boot only records them. It never opens an excluded device. Unless they are expected, it leaves out disabled spare
ports, unassigned virtual functions, a multi-plane adapter's management half, and what manages NVSwitches.]],
  examples = { "hostcheck --ports 2", "hostcheck --expect mlx5_0/1=200 --exclude 'mlx5_bond*'" },
  args = {
    { "--expect", repeated = true, placeholder = "DEV[/PORT][=GB/S]", help = "this must be there, and at this rate" },
    { "--ports", type = "integer", min = 1, help = "at least this many ports must be there" },
    { "--rate", type = "number", positive = true, help = "the least rate of any other port, in Gb/s" },
    { "--link-layer", choices = { "infiniband", "ethernet" },
      help = "only this layer, which must have a port" },
    { "--include", repeated = true, placeholder = "GLOB", help = "only these devices, or DEVICE/PORT" },
    { "--exclude", repeated = true, placeholder = "GLOB", help = "not these" },
    { "--ignore", type = "list", repeated = true, help = "counters to leave out" },
    { "--links-only", help = "leave out every counter, and keep no state" },
    { "--threshold-file", type = "file", help = "lines of Counter=limit, in counts each second" },
    { "--hold", type = "duration", help = "keep a rise as a finding for this long, in every run" },
    { "--state", placeholder = "FILE", help = "where the last run is kept; hostcheck.json in the state folder" },
  },
}

local hostreadings = require "ibtally.hostreadings"
local hostselect = require "ibtally.hostselect"
local roce = require "ibtally.roce"
local units = require "ibtally.units"

-- Counts each second above which a rise is a problem.
local LIMITS = {
  SymbolErrorCounter = 0,
  LinkErrorRecoveryCounter = 0,
  LinkDownedCounter = 0,
  PortRcvErrors = 0,
  LocalLinkIntegrityErrors = 0,
  ExcessiveBufferOverrunErrors = 0,
  PortXmitDiscards = 100,
  -- mlx5's retransmissions
  local_ack_timeout_err = 1,
  packet_seq_err = 10,
  implied_nak_seq_err = 10,
  roce_adp_retrans = 100,
  rx_icrc_encapsulated = 0,
  -- EFA
  rx_drops = 100,
  retrans_timeout_events = 1,
  unresponsive_remote_events = 1,
  impaired_remote_conn_events = 1,
  -- soft-RoCE
  link_downed = 0,
}
for counter, limit in pairs(roce.LIMITS) do
  LIMITS[counter] = limit
end

-- Without --hold, a rise is kept this long for a run that has it.
local RISES_KEPT = 86400
local MOST_RISES = 200

-- The rises of this run, to be kept.
local new_rises = {}

-- A limit can be set for any counter that ibtally knows, or that a port has.
local function adjust_limits(args, samples_of)
  local is_here = {}
  for _, samples in pairs(samples_of) do
    for _, sample in pairs(samples) do
      for _, counter in ipairs(sample:names()) do
        is_here[counter] = true
      end
    end
  end
  local function is_counter(name)
    return is_here[name] or pma.describe(name) ~= nil
  end

  if args.threshold_file then
    for _, setting in ipairs(config.read(args.threshold_file)) do
      if is_counter(setting.name) then
        LIMITS[setting.name] = LIMITS[setting.name] or 0
      end
    end
    config.override(LIMITS, args.threshold_file)
  end
  for _, counter in ipairs(args.ignore) do
    if not is_counter(counter) then
      out.reject(("--ignore: %q is no counter that ibtally knows, or that a port has"):format(counter))
    end
    LIMITS[counter] = nil
  end
end

-- Gives the device and the port number of "DEVICE/PORT". Any other name is a device's.
local function split_name(name)
  local device, port = name:match("^(.*)/(%d+)$")
  if not device then
    return name, nil
  end
  return device, tonumber(port)
end

-- Reports a finding about a link or a device. With no name it is about the whole host.
local function problem(name, kind, what, expected, actual, counter)
  local message = ("%s: expected %s, found %s"):format(what, expected, actual)
  local text = message
  local device, port
  if name then
    device, port = split_name(name)
    text = name .. ": " .. message
  end
  local fields = {
    device = device,
    port = port,
    kind = kind,
    counter = counter,
    message = message,
    evidence = { expected = expected, actual = actual },
    text = text,
  }
  out.finding(fields)
  return fields
end

local function unknown(link, kind, message, counter)
  out.unchecked { link = link, kind = kind, counter = counter, message = message }
end

local function check_link(link, least_gbps)
  if not link.state then
    unknown(link, "unreadable", "its state cannot be read")
  elseif link.state ~= "Active" then
    local actual = link.state
    if link.physical_state then
      actual = actual .. " (" .. link.physical_state .. ")"
    end
    problem(link.name, "port-state", "state", "Active", actual)
  elseif least_gbps and not link.gbps then
    unknown(link, "unreadable", "its rate cannot be read")
  elseif least_gbps and link.gbps < least_gbps then
    problem(link.name, "port-rate", "rate", least_gbps .. " Gb/sec", link.rate)
  end
end

local function report_rise(link, counter, delta)
  local limit = LIMITS[counter]
  local expected = "no rise"
  if limit ~= 0 then
    expected = "at most " .. limit .. "/s"
  end

  local rise = ("%d"):format(delta:at_least(counter))
  if delta:state(counter) ~= "ok" then
    rise = "at least " .. rise -- it saturated or was reset on the way
  end
  local actual = ("a rise of %s in %.0f s"):format(rise, delta.seconds)
  table.insert(new_rises, problem(link.name, "counter-rose", counter, expected, actual, counter))
end

-- The delta is nil if there is no earlier reading to compare with.
local function check_counter(link, counter, now, delta)
  if delta and delta:at_least(counter) > LIMITS[counter] * delta.seconds then
    if not roce.has_cause(counter) then -- those are judged together
      report_rise(link, counter, delta)
    end
  elseif now:state(counter) == "saturated" then
    local message = ("%s is stuck at %s, so rises go unseen: clear it, or --ignore it"):format(
      counter, now:exact(counter))
    unknown(link, "saturated", message, counter)
  elseif now:state(counter) == "impossible" then
    local message = counter .. " has an impossible value, so rises go unseen: clear it, or --ignore it"
    unknown(link, "impossible", message, counter)
  elseif delta and not delta[counter] then
    local message = counter .. " was reset or unreadable since the last run, so its rise is not known"
    unknown(link, delta:state(counter), message, counter)
  end
end

-- Gives the number of watched counters that the sample has, and its delta.
local function check_sample(link, now, before)
  local delta
  if before and now.time > before.time then
    delta = now:since(before)
  elseif before then
    unknown(link, "clock", "the clock is not past the last run, so rises are not known")
  end

  for _, counter in ipairs(now:names("failed")) do
    if LIMITS[counter] then
      unknown(link, "unreadable", counter .. " cannot be read; --ignore leaves it out", counter)
    end
  end

  local watched = 0
  for _, counter in ipairs(now:names()) do
    if LIMITS[counter] and now:state(counter) ~= "failed" then
      watched = watched + 1
      check_counter(link, counter, now, delta)
    end
  end
  return watched, delta
end

-- Gives the readings to keep. One that failed leaves the earlier one in place, so that the next run covers the gap.
local function check_counters(link, samples, before)
  local kept = {}
  for source, sample in pairs(before) do
    kept[source] = sample
  end
  local watched = 0
  for source, now in pairs(samples) do
    local count, delta = check_sample(link, now, before[source])
    watched = watched + count
    kept[source] = now
    local netdev = hostreadings.netdev_of(source)
    for _, cause in ipairs(netdev and delta and roce.judge(link, netdev, delta, LIMITS) or {}) do
      table.insert(new_rises, roce.report(link, cause))
    end
  end
  if watched == 0 then
    unknown(link, "no-counters", "it has no error counter to watch; --links-only accepts that")
  end
  return kept
end

-- Gives the selected links. Sysfs is read device by device, so that an excluded one is never opened.
local function find_links(wanted)
  local devices = rdma.devices { sysfs = true }
  if not devices then
    return {}
  end

  local links = hostselect.links(devices, wanted, { sysfs = true })
  if #links == 0 then
    out.unchecked { kind = "not-found", message = "no port is selected: this host has " .. table.concat(devices, ", ") }
  end
  return links
end

-- Says what there is, for a finding about what is not.
local function describe_links(links)
  if #links == 0 then
    return "no port"
  end
  local names = {}
  for _, link in ipairs(links) do
    table.insert(names, link.name)
  end
  return "only " .. table.concat(names, ", ")
end

local function expected_name(expectation)
  if expectation.port then
    return expectation.device .. "/" .. expectation.port
  end
  return expectation.device
end

-- Reports what --expect names and the host lacks. Gives the set of names that are there or have now been reported.
local function check_presence(links, expectations, wanted)
  local accounted = {}
  for _, link in ipairs(links) do
    accounted[link.name] = true
    accounted[link.device] = true
  end
  for _, expectation in ipairs(expectations) do
    local name = expected_name(expectation)
    if not wanted(expectation.device, expectation.port) then
      out.reject(name .. " is both expected and left out: drop one of the two")
    end
    if not accounted[name] then
      problem(name, "port-missing", "port", "it to be there", describe_links(links))
      accounted[name] = true
    end
  end
  return accounted
end

local function check_links(links, expectations, default_rate)
  local rates = {}
  for _, expectation in ipairs(expectations) do
    rates[expected_name(expectation)] = expectation.gbps
  end
  for _, link in ipairs(links) do
    -- The most specific rate wins.
    local least_gbps = rates[link.name] or rates[link.device] or default_rate
    check_link(link, least_gbps)
    local slow = link.link_layer == "Ethernet" and link.state == "Active" and roce.slow_pcie(link)
    if slow then
      roce.report(link, slow)
    end
  end
end

-- Reports the links that an earlier run read and that have gone since.
local function check_vanished(earlier, links, accounted, wanted)
  for name in pairs(earlier) do
    local device, port = split_name(name)
    if port and not accounted[name] and wanted(device, port) then
      problem(name, "port-missing", "port", "it to be there, as earlier in this boot", describe_links(links))
    end
  end
end

-- A simulated host gets a file of its own, so that a trial does not replace the real host's readings.
local function default_state_file(host)
  if host.source == "hardware" then
    return state.path("hostcheck.json")
  end
  local safe_source = host.source:gsub("%W", "_")
  return state.path("hostcheck-" .. safe_source:sub(-100) .. ".json")
end

-- Raises unless this is a table of samples by link and source.
local function assert_readings(readings)
  for _, by_source in pairs(readings) do
    for _, sample in pairs(by_source) do
      assert(sample:names())
    end
  end
end

local function report_lost_state(why)
  out.unchecked { kind = "state", message = why .. "; rises since the last run are not known" }
end

-- Gives the last run's state, if it is of this boot.
local function load_state(file, host)
  local saved, why = state.load(file)
  if not saved then
    if why then
      report_lost_state(why)
    end
    return nil
  elseif not pcall(assert_readings, saved.links) then
    report_lost_state(file .. " is not hostcheck's state")
    return nil
  elseif saved.source ~= host.source or saved.boot_id ~= host.boot_id then
    return nil
  end
  return saved
end

-- Reports the rises of earlier runs that are still held. Gives all that are to be kept.
local function hold_rises(earlier, hold, wanted)
  local now = clock.now()
  local kept, is_new = {}, {}
  for _, fields in ipairs(new_rises) do
    is_new[json.encode { fields.device, fields.port, fields.kind, fields.counter or "" }] = true
    table.insert(kept, { time = now, hold = hold or 0, fields = fields })
  end
  for _, rise in ipairs(earlier) do
    local fields, age = rise.fields, now - rise.time
    local is_replaced = is_new[json.encode { fields.device, fields.port, fields.kind, fields.counter or "" }]
    local is_wanted = wanted(fields.device, fields.port) and (not fields.counter or LIMITS[fields.counter])
    if not is_replaced and is_wanted and age < math.max(rise.hold, hold or 0) then
      local held = json.decode(json.encode(fields))
      held.first_seen = units.time(rise.time)
      held.text = ("%s (held since %s)"):format(fields.text, held.first_seen)
      out.finding(held)
    end
    if not is_replaced and age < math.max(rise.hold, RISES_KEPT) and #kept < MOST_RISES then
      table.insert(kept, rise)
    end
  end
  return kept
end

-- Leaves out what is of another layer, and what nobody uses unless it is expected or has been in use in this boot.
local function links_in_use(all, args, expectations, earlier)
  local is_needed = {}
  for _, expectation in ipairs(expectations) do
    is_needed[expected_name(expectation)] = true
  end
  local links, left_out = {}, {}
  for _, link in ipairs(all) do
    local role = hostselect.role(link, all)
    local was_in_use = earlier[link.name] ~= nil and (role == "spare" or role == "unassigned")
    local is_of_layer = not args.link_layer or (link.link_layer or ""):lower() == args.link_layer
    if is_needed[link.name] or is_needed[link.device] or is_of_layer and (not role or was_in_use) then
      table.insert(links, link)
    else
      left_out[link.name] = true
    end
  end
  if #links == 0 and #all > 0 and not args.ports then
    problem(nil, "port-count", (args.link_layer or "usable") .. " ports", "at least 1", 0)
  end
  return links, left_out
end

-- Slurm and NHC want silence from a good host. A person must be told whether any counter was judged.
local function closing_text(links, has_compared)
  if not term.size() then
    return false
  elseif has_compared then
    return units.count(#links, "port") .. " checked, and compared with the last run."
  end
  return units.count(#links, "port") .. " checked. The counters were only recorded, since there is no earlier run "
    .. "in this boot: run it again in a minute."
end

function main(args)
  local wanted = hostselect.selector(args.include, args.exclude)
  local expectations = hostselect.expectations(args.expect)
  local host = assert(rdma.host())
  local file = not args.links_only and (args.state or default_state_file(host))
  local saved = file and load_state(file, host)
  local readings = saved and saved.links or {}

  local links, left_out = links_in_use(find_links(wanted), args, expectations, readings)
  local samples_of = {}
  for _, link in ipairs(file and links or {}) do
    samples_of[link] = hostreadings.samples(link, readings[link.name])
  end
  adjust_limits(args, samples_of)

  local accounted = check_presence(links, expectations, wanted)
  if args.ports and #links < args.ports then
    problem(nil, "port-count", "ports", args.ports, #links)
  end
  check_links(links, expectations, args.rate)
  if not file then
    out.summary { ports = #links, text = false }
    return
  end
  check_vanished(readings, links, accounted, function(device, port)
    return wanted(device, port) and not left_out[device .. "/" .. port]
  end)

  -- A link that has gone keeps its readings, so that the next run misses it too.
  for _, link in ipairs(links) do
    readings[link.name] = check_counters(link, samples_of[link], readings[link.name] or {})
  end
  local rises = hold_rises(saved and saved.rises or {}, args.hold, wanted)
  out.flush() -- the problems must be out before the readings that show them are replaced
  state.save(file, { source = host.source, boot_id = host.boot_id, links = readings, rises = rises })
  out.summary { ports = #links, compared = saved ~= nil, text = closing_text(links, saved ~= nil) }
end
