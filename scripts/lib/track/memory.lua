-- A watcher's hold on the memory of its fabric, and what a reader gets of a folder of memories.
local adapters = require "ibtally.track.adapters"
local log = require "ibtally.memory.log"
local migrate = require "ibtally.memory.migrate"
local past = require "ibtally.memory.past"
local reading = require "ibtally.read.reading"
local scope = require "ibtally.read.scope"
local store = require "ibtally.memory.store"
local units = require "ibtally.common.units"

local memory = {}

memory.usual_folder = store.usual_folder

---@class Memory
---@field store Store
---@field log Log
---@field book Book
---@field folder string
---@field why? string it is in no file
local Memory = {}
Memory.__index = Memory

-- On a full disk, a file of this size makes room for the events.
local RESERVE_BYTES = 64 * 1024

---What a folder remembers, for a reader.
---@class MemoryData
---@field stores Store[]
---@field faults table<string, Fault>

---Tells whether a memory is of what a local port leads to. An Ethernet port has only the host's own.
---@param kept Store
---@param link HostLink
---@return boolean
local function is_behind(kept, link)
  if link.link_layer == "Ethernet" or not link.guid then
    return kept:get("host") ~= nil
  elseif kept:get("origin") == link.guid then
    return true
  end
  local seen = kept:reading("cabling") or kept:reading("last")
  return seen ~= nil and seen.fabric ~= nil and seen.fabric:find(link.guid) ~= nil
end

---Opens the memories of a folder for reading: those of whole fabrics, or else those of parts. With --device, only
---those of its fabric count.
---@param folder string
---@return MemoryData
function memory.load(folder)
  local whole, parts, has_migrated = {}, {}, false
  local link = adapters.chosen()
  for _, kept in ipairs(store.all(folder, false)) do
    has_migrated = has_migrated or kept:get("migrated") ~= nil
    local was_watched = past.last_watched(kept) or kept:get("last_id")
    if was_watched and (not link or is_behind(kept, link)) then
      table.insert(kept:get("scope") and parts or whole, kept)
    end
  end
  local old = not has_migrated and migrate.read(folder)
  if old then
    table.insert(whole, (assert(store.open(":memory:", true))))
    migrate.into(old, whole[#whole])
  end

  local data = { stores = #whole > 0 and whole or parts, faults = {} }
  for _, kept in ipairs(data.stores) do
    for key, fault in pairs(past.faults(kept)) do
      -- A fault of the subnet has one key on every fabric, and one that has cleared must not hide one that is open.
      local other = data.faults[key]
      data.faults[key] = other and other.is_open and other or fault
    end
  end
  return data
end

---Says so if an answer comes from the memories of several fabrics, whose switches may have the same names.
---@param stores Store[]
function memory.note_fabrics(stores)
  local fabrics = 0
  for _, kept in ipairs(stores) do
    if not kept:get("host") and not kept:get("scope") then
      fabrics = fabrics + 1
    end
  end
  if fabrics > 1 then
    out.warn(("this covers %d fabrics: --device chooses one, by its local adapter"):format(fabrics))
  end
end

---@param old OldFolder
---@param now Reading
---@return boolean
local function is_same_fabric(old, now)
  for _, node in ipairs(old.reading and old.reading.fabric:nodes { type = "switch" } or {}) do
    if now.fabric:find(node.guid) then
      return true
    end
  end
  return not old.reading or #old.reading.fabric:nodes { type = "switch" } == 0
end

---@param folder string
---@param kept Store
---@param now Reading
local function take_over(folder, kept, now)
  local old = migrate.read(folder)
  local is_of_this_scope = old and (not now.scope or old.reading and old.reading.sweep.count <= #now.ports)
  if old and is_of_this_scope and is_same_fabric(old, now) and not migrate.into(old, kept) then
    migrate.set_aside(folder)
  end
end

---Takes a memory for this watcher. If it cannot be had, the watch goes on without one.
---Outside `serve`, another watcher on it stops this one with status 2.
---@param kept Store|nil
---@param why string|nil there is none
---@return Store kept
---@return string|nil why it is in no file
local function take(kept, why)
  if kept then
    why = select(2, state.lock(kept.file .. ".watcher"))
  end
  if kept and why and not state.round() then
    out.reject(why .. ": another watch is on this fabric or host; give this one a --folder of its own")
  end
  return not why and kept or assert(store.open(":memory:", true)), why
end

---@param folder string
---@param kept Store
---@param why string|nil
---@return Memory
local function hold(folder, kept, why)
  local own = log.open(kept)
  return setmetatable({ store = kept, log = own, book = own.book, folder = folder, why = why }, Memory)
end

---Takes the memory of a reading's fabric for this watcher.
---@param folder string
---@param now Reading
---@return Memory
function memory.open(folder, now)
  local kept, why = take(store.of(folder, now.fabric, now.scope and scope.text(now.scope)))
  if not why then
    take_over(folder, kept, now)
  end
  return hold(folder, kept, why)
end

---Takes the memory of this host's own links for this watcher.
---@param folder string
---@param name string the host's
---@return Memory
function memory.open_host(folder, name)
  return hold(folder, take(store.of_host(folder, name)))
end

---Gives the path of one of the watcher's small files, or nil if its memory is in no file.
---@param name string
---@return string|nil
function Memory:path(name)
  return not self.why and ("%s.watcher/%s"):format(self.store.file, name) or nil
end

---Gives the last reading that was saved.
---@param now number if that is not later, the clock has been set back
---@return Reading|nil
function Memory:last_reading(now)
  local row = self.store:rows("SELECT time FROM readings WHERE name = 'last'")[1]
  local time = row and row.time >= now and now - log.SAVE_EVERY or nil
  if time then
    out.warn("the clock has gone back since the last reading, so the rates since then are estimates")
  end
  local saved = self.store:reading("last", time)
  if saved then
    saved.ports = reading.asked_ports(assert(saved.sweep))
    self.log:go_back_to(row.time)
  end
  return saved
end

---@param path string
local function make_reserve(path)
  local file = io.open(path, "a")
  if file then
    file:write(("\0"):rep(math.max(RESERVE_BYTES - (file:seek("end") or 0), 0)))
    file:close()
  end
end

---@param self Memory
---@param why string
local function start_anew(self, why)
  local file, narrowed, host = self.store.file, self.store:get("scope"), self.store:get("host")
  self.store.db:close()
  store.set_aside(file, why)
  self.store = store.open(file, true) or assert(store.open(":memory:", true))
  self.store:write(function()
    self.store:remember("scope", narrowed)
    self.store:remember("host", host)
  end)
  self.log.store = self.store
end

---Ends a round: numbers its events and makes them safe. Those that cannot be saved wait for a later round.
---@param latest Reading what the round has judged up to
---@param must_save? boolean even if it has no events
---@param more? fun() further changes, for the same transaction
---@return table[] events to report now
function Memory:commit(latest, must_save, more)
  if self.why then
    out.unchecked { kind = "no-memory", message = self.why .. ", so faults are forgotten at a restart" }
  end
  self.log:take_events()
  local reserve = self:path("reserve")
  local events, why, kind = self.log:commit(latest, must_save, more)
  if events and reserve then
    make_reserve(reserve)
  elseif kind == "damaged" then
    start_anew(self, assert(why))
  elseif kind == "full" and reserve then
    os.remove(reserve)
    events = self.log:commit(nil, true)
  end

  local waiting = self.log.unsaved
  if why and #waiting > 0 then
    why = ("%s; %s must wait, the first about %s"):format(why, units.count(#waiting, "event"), waiting[1].place)
  end
  if why then
    out.unchecked { kind = "not-saved", message = why }
  end
  return events or {}
end

return memory
