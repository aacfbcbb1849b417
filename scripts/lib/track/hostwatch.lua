-- What a watch of this host's own links reads, and keeps from one start to the next. It sends nothing.
local catalog = require "ibtally.diagnose.catalog"
local hostlinks = require "ibtally.read.hostlinks"
local hosts = require "ibtally.read.hosts"

local hostwatch = {}

local LAST_READING = "last_of_host"

---@return { name: string, source: string, boot_id: string? }
function hostwatch.host()
  local host = assert(rdma.host())
  host.name = host.name or "localhost"
  return host
end

---Gives a reading's links by name, unless it is from an earlier boot.
---@param last Reading|nil
---@return table<string, HostLink>|nil
local function links_of_this_boot(last)
  local links, boot_id = {}, hostwatch.host().boot_id
  for _, link in ipairs(last and assert(last.sweep).links or {}) do
    if link.boot_id ~= boot_id then
      return nil
    end
    links[link.name] = link
  end
  return last and links
end

---Takes the next reading, and says in the options what is expected of it.
---@param last Reading|nil
---@param options DiagnosisOptions changed in place
---@return Reading now
---@return Reading|nil before the last one, unless the host has restarted since
function hostwatch.next(last, options)
  local rules, in_use = assert(options.rules), links_of_this_boot(last)
  local links, expected = hostlinks.choose({ rate = options.expect_gbps }, rules, hostwatch.host().name, in_use or {})
  options.host = expected
  return hosts.reading(rdma.sweep(links, { sets = catalog.sets(catalog.host, rules) })), in_use and last
end

---Saves a reading. Call it inside a transaction.
---@param kept Store
---@param now Reading
function hostwatch.keep(kept, now)
  kept:remember(LAST_READING, state.encode(rdma.pack(assert(now.sweep))))
end

---Gives the reading that an earlier watch has saved.
---@param kept Store
---@return Reading|nil
function hostwatch.last_reading(kept)
  local saved = kept:get(LAST_READING)
  return saved and hosts.reading(rdma.unpack(state.decode(saved)))
end

return hostwatch
