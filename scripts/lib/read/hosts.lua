-- Readings of hosts' own links: taken here, sent by `fleet`, and kept in files.
local hostselect = require "ibtally.read.hostselect"

local hosts = {}

---Hosts' readings as plain data, by the host's name: what `rdma.pack` gives, and the files hold.
---@alias PackedHosts table<string, { boot_id: string?, links: table<string, table> }>

local VERSION = 1
local KIND_OF_FILE = { having = "host_readings" }

---@param sweep Sweep of hosts' links
---@return Reading
function hosts.reading(sweep)
  ---@diagnostic disable-next-line: missing-fields
  return { ports = {}, sweep = sweep, time = sweep.time or clock.now() }
end

---Pairs two readings of hosts. What has no difference is left to the checks, in the delta's `row_failures`.
---@param before Reading
---@param after Reading
---@return Taken
function hosts.pair(before, after)
  local delta = assert(after.sweep):since(assert(before.sweep), { report = false })
  return { before = before, after = after, delta = delta, earlier = {} }
end

---Reads every link of this host.
---@return Reading
function hosts.take()
  local links = hostselect.links(rdma.devices() or {}, hostselect.selector({}, {}))
  return hosts.reading(rdma.sweep(links))
end

---A counter that comes with advice means trouble. Waits are common on a healthy port.
---@param counter string
---@return boolean
function hosts.is_trouble(counter)
  local info = pma.describe(counter)
  return info ~= nil and info.advice ~= nil and counter ~= "PortXmitWait"
end

---Reports a reading as one record for each link, from which `add_record` makes it again.
---@param taken Reading
function hosts.report(taken)
  for _, host in pairs(rdma.pack(assert(taken.sweep))) do
    for name, link in pairs(host.links) do
      local text = ("%s: %s, %s"):format(name, link.state or "?", link.rate or "?")
      out.record("host_reading", { link = name, boot_id = host.boot_id, data = state.encode(link), text = text })
    end
  end
end

---Adds a record of `report`. It raises for any other.
---@param packed PackedHosts changed in place
---@param host string
---@param record table
function hosts.add_record(packed, host, record)
  local name, link = tostring(record.link), state.decode(record.data)
  local boot_id = record.boot_id and tostring(record.boot_id)
  rdma.unpack { [host] = { boot_id = boot_id, links = { [name] = link } } } -- so that one host cannot spoil the file

  packed[host] = packed[host] or { boot_id = boot_id, links = {} }
  packed[host].links[name] = link
end

---@param file string
---@param packed PackedHosts
---@return boolean|nil saved a failure is reported
function hosts.save(file, packed)
  return (state.save(file, { host_readings = VERSION, hosts = packed }, KIND_OF_FILE))
end

---Gives nil for a file of any other sort, and stops with status 2 at one that is damaged or too new.
---@param file string
---@return Reading|nil
function hosts.load(file)
  if not state.is_file(file) then
    return nil
  end

  local saved, why = state.load(file, KIND_OF_FILE)
  if not saved or saved.host_readings ~= VERSION then
    out.reject(why or file .. " is from a newer ibtally: upgrade this one")
  end
  local is_sound, sweep = pcall(rdma.unpack, assert(saved).hosts)
  if not is_sound then
    out.reject(("%s is damaged (%s): save the readings again"):format(file, tostring(sweep)))
  end
  return hosts.reading(sweep)
end

return hosts
