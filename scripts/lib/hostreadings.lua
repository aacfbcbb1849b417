-- Readings of hosts' own counters, which can be saved, merged and compared like a fabric's.
local doubts = require "ibtally.doubts"
local hostselect = require "ibtally.hostselect"

local hostreadings = {}

---A link's samples by their source: "port_counters", "counters", and "net " with the name of each network device.
---@alias LinkSamples table<string, Sample>

---@class HostReading
---@field boot_id? string
---@field links table<string, { state: string?, rate: string?, firmware: string?, samples: LinkSamples }>

---@alias HostReadings table<string, HostReading> by the host's name

local VERSION = 1

---Gives the network device that a source stands for, if it is one.
---@param source string
---@return string|nil
function hostreadings.netdev_of(source)
  return source:match("^net (.+)$")
end

---Reads every source that a link has. A failure is reported, unless the driver has never had that source.
---@param link HostLink
---@param earlier? LinkSamples
---@param except? string a source to leave out
---@return LinkSamples
function hostreadings.samples(link, earlier, except)
  local samples = {}
  local function keep(source, sample, err)
    samples[source] = sample
    if err and err.kind == "unsupported" and not (earlier and earlier[source]) then
      err:dismiss()
    end
  end
  for _, source in ipairs { "port_counters", "counters" } do
    if source ~= except then
      keep(source, rdma[source](link))
    end
  end
  for _, netdev in ipairs(rdma.netdevs(link) or {}) do
    keep("net " .. netdev, rdma.net_counters(link, netdev))
  end
  return samples
end

---Reads this host.
---@return HostReading
function hostreadings.take()
  local reading = { boot_id = assert(rdma.host()).boot_id, links = {} }
  for _, link in ipairs(hostselect.links(rdma.devices() or {}, hostselect.selector({}, {}))) do
    reading.links[link.name] = {
      state = link.state,
      rate = link.rate,
      firmware = (rdma.adapter(link) or {}).firmware,
      samples = hostreadings.samples(link),
    }
  end
  return reading
end

---Reports a reading as one record for each link, from which `add_record` makes it again.
---@param reading HostReading
function hostreadings.report(reading)
  for name, link in pairs(reading.links) do
    local text = ("%s: %s, %s"):format(name, link.state or "?", link.rate or "?")
    out.record("host_reading", { link = name, boot_id = reading.boot_id, data = state.encode(link), text = text })
  end
end

---Raises unless a link's part of a reading is sound.
---@param link any
local function validate(link)
  for _, sample in pairs(link.samples) do
    assert(sample:names())
  end
end

---Adds a record of `report`. It raises for any other.
---@param readings HostReadings changed in place
---@param host string
---@param record table
function hostreadings.add_record(readings, host, record)
  local link = state.decode(record.data)
  validate(link)
  readings[host] = readings[host] or { boot_id = record.boot_id and tostring(record.boot_id), links = {} }
  readings[host].links[tostring(record.link)] = link
end

---Gives the hosts of both. One that both have keeps the second's reading.
---@param first HostReadings
---@param second HostReadings
---@return HostReadings
function hostreadings.merge(first, second)
  local both = {}
  for _, readings in ipairs { first, second } do
    for host, reading in pairs(readings) do
      both[host] = reading
    end
  end
  return both
end

---@param file string
---@param readings HostReadings
---@return boolean|nil saved a failure is reported
function hostreadings.save(file, readings)
  return (state.save(file, { host_readings = VERSION, hosts = readings }))
end

---Gives nil for a file of any other sort, and stops with status 2 at one that is damaged or too new.
---@param file string
---@return HostReadings|nil
function hostreadings.load(file)
  local stream = io.open(file)
  local start = stream and stream:read(200) or ""
  if stream then
    stream:close()
  end
  if not start:find('"host_readings"', 1, true) then
    return nil
  end
  local saved, why = state.load(file)
  if not saved or saved.host_readings ~= VERSION then
    out.reject(why or file .. " is from a newer ibtally: upgrade this one")
  end
  return assert(saved).hosts
end

---@class HostComparison
---@field findings table[]
---@field host string
---@field name string the link's

---@param at HostComparison
---@param kind string
---@param message string
---@param counter? string
---@param value? number
local function add(at, kind, message, counter, value)
  local device, port = at.name:match("^(.*)/(%d+)$")
  table.insert(at.findings, {
    host = at.host,
    device = device,
    port = tonumber(port),
    kind = kind,
    counter = counter,
    value = value,
    message = message,
    text = ("%s %s: %s"):format(at.host, at.name, message),
  })
end

---@param at HostComparison
---@param kind string
---@param message string
local function doubt(at, kind, message)
  out.unchecked { host = at.host, kind = kind, message = ("%s %s: %s"):format(at.host, at.name, message) }
end

---A counter that comes with advice means trouble. Waits are common on a healthy port.
---@param counter string
---@return boolean
function hostreadings.is_trouble(counter)
  local info = pma.describe(counter)
  return info ~= nil and info.advice ~= nil and counter ~= "PortXmitWait"
end

---@param at HostComparison
---@param delta Sample
local function add_rises(at, delta)
  for _, counter in ipairs(delta:names()) do
    if hostreadings.is_trouble(counter) then
      local rise, state = delta:at_least(counter), delta:state(counter)
      if rise > 0 then
        add(at, "counter-rose", ("%s +%.0f"):format(counter, rise), counter, rise)
      end
      if state ~= "ok" then
        doubt(at, state, (doubts.cause(counter, state) or counter) .. ", so its rise is not known")
      end
    end
  end
end

---@param at HostComparison
---@param was table
---@param is table|nil
---@param same_boot boolean
local function compare_link(at, was, is, same_boot)
  if not is then
    return add(at, "port-missing", "the port is gone")
  end
  for _, field in ipairs { "state", "rate", "firmware" } do
    if was[field] and is[field] and was[field] ~= is[field] then
      add(at, "changed-" .. field, ("its %s was %s, and is now %s"):format(field, was[field], is[field]))
    end
  end
  if not same_boot then
    return doubt(at, "reset", "the host has restarted, so what rose before that is not known")
  end
  for source, before in pairs(was.samples) do
    local now = is.samples[source]
    if not now then
      doubt(at, "failed", "the later reading lacks its " .. source)
    elseif now.time < before.time then
      out.reject("NEW is older than OLD: give them the other way round")
    elseif now.time > before.time then
      add_rises(at, now:since(before))
    end
  end
end

---Lists, as the fields of findings, the ports that changed and the error counters that rose. It reports the hosts that
---cannot be compared as unchecked.
---@param old HostReadings
---@param new HostReadings
---@return table[]
function hostreadings.compare(old, new)
  local findings, lacking = {}, {}
  for host, before in pairs(old) do
    local after = new[host]
    lacking[#lacking + 1] = not after and host or nil
    for name, link in pairs(after and before.links or {}) do
      local at = { findings = findings, host = host, name = name }
      compare_link(at, link, after.links[name], before.boot_id == after.boot_id)
    end
  end
  for host in pairs(new) do
    lacking[#lacking + 1] = not old[host] and host or nil
  end
  if #lacking > 0 then
    out.unchecked { kind = "unpaired", message = "only one of the two has " .. fabric.fold(lacking) }
  end
  return findings
end

return hostreadings
