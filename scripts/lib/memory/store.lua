-- One fabric's memory: a SQLite file in a folder that may hold those of others too.
local schema = require "ibtally.memory.schema"

local store = {}

---@class Store
---@field db Database
---@field file string
local Store = {}
Store.__index = Store

local ENDING = ".sqlite"

-- A fabric is known again by any of this many of its switches.
local SWITCHES_TRIED = 50

---Gives the folder for the present source, so that a simulated fabric's memory stays apart from the real one.
---@return string
function store.usual_folder()
  local source = fabric.source()
  return state.path(source == "hardware" and "watch" or "watch-" .. source)
end

---Gives the rows of a query. A file that cannot be read is reported, and gives none.
---@param sql string
---@param ... string|number|nil
---@return table[]
function Store:rows(sql, ...)
  return self.db:rows(sql, ...) or {}
end

---@param name string
---@return any
function Store:get(name)
  local row = self:rows("SELECT value FROM meta WHERE name = ?", name)[1]
  return row and row.value
end

---@param name string
---@param value string|number|nil
function Store:remember(name, value)
  self.db:run("INSERT OR REPLACE INTO meta VALUES (?, ?)", name, value)
end

---Makes several changes, all or none.
---@param change fun()
---@return string|nil why not
---@return string|nil kind of that failure
function Store:write(change)
  local _, err = self.db:transaction(change)
  if not err then
    return nil, nil
  end
  err:dismiss()
  return err.message, err.kind
end

---@param name "last"|"cabling"
---@param time? number in place of its own
---@return Reading|nil
function Store:reading(name, time)
  local row = self:rows("SELECT snapshot FROM readings WHERE name = ?", name)[1]
  if not row then
    return nil
  end
  local saved, why = history.decode(row.snapshot, { time = time })
  if not saved then
    out.unchecked { kind = "damaged-snapshot", message = ("the reading in %s is lost: %s"):format(self.file, why) }
    return nil
  end
  saved.file = self.file
  return saved
end

---Call it inside a transaction.
---@param name "last"|"cabling"
---@param time number
---@param what Sweep|Fabric
function Store:keep_reading(name, time, what)
  local bytes = history.encode(what)
  local sql = "INSERT OR REPLACE INTO readings VALUES (?, ?, zeroblob(?))"
  self.db:run(sql, name, time, #bytes)
  self.db:fill_blob("readings", "snapshot", self:rows("SELECT last_insert_rowid() AS id")[1].id, bytes)
end

---@param db Database
---@param file string
---@param is_writer boolean
---@return Error|nil
local function prepare(db, file, is_writer)
  local rows, err = db:rows("PRAGMA user_version")
  local version = rows and rows[1].user_version
  if version and version > schema.VERSION then
    out.reject(file .. " is from a newer ibtally: upgrade this one")
  elseif version == 0 and is_writer then
    local _, failure = db:transaction(function()
      db:run(schema.TABLES)
      db:run("PRAGMA user_version = " .. schema.VERSION)
    end)
    return failure
  end
  return err
end

---@param file string or ":memory:"
---@param is_writer boolean
---@return Store|nil
---@return string|nil why not
---@return string|nil kind of that failure
function store.open(file, is_writer)
  local db, err = sqlite.open(file, { read_only = not is_writer })
  err = err or prepare(assert(db), file, is_writer)
  if not err then
    local opened = setmetatable({ db = db, file = file }, Store)
    return opened, nil, nil
  end

  err:dismiss()
  if db then
    db:close()
  end
  return nil, err.message, err.kind
end

---Renames a damaged file, so that a new one can take its place and a person can still try to read it.
---@param file string
---@param why string
function store.set_aside(file, why)
  local aside = ("%s.damaged-%d"):format(file, clock.now())
  os.rename(file, aside)
  local message = ("%s, so it has been set aside as %s: what it remembered is not known"):format(why, aside)
  out.unchecked { kind = "damaged-memory", message = message }
end

---Opens every memory in a folder. A writer sets aside those that are damaged.
---@param folder string
---@param is_writer boolean
---@return Store[]
function store.all(folder, is_writer)
  local stores = {}
  local files, err = sqlite.list(folder)
  if err then
    err:dismiss() -- a writer says so when it cannot make its file, and a reader when it finds no memory
  end
  for _, file in ipairs(files or {}) do
    local opened, why, kind = store.open(file, is_writer)
    if opened and opened:rows("PRAGMA user_version")[1].user_version > 0 then
      table.insert(stores, opened)
    elseif kind == "damaged" and is_writer then
      store.set_aside(file, assert(why))
    elseif not opened and not is_writer then
      out.unchecked { kind = "damaged-memory", message = assert(why) }
    end
  end
  return stores
end

---Tells whether this is the memory of a fabric. With its own port down, that port is all that can be seen of one.
---@param found Fabric
---@return boolean
function Store:is_of(found)
  local switches = found:nodes { type = "switch", all_shards = true }
  if #switches == 0 or not self:rows("SELECT 1 AS one FROM switches LIMIT 1")[1] then
    return found.origin ~= nil and self:get("origin") == found.origin.guid
  end
  for i = 1, math.min(#switches, SWITCHES_TRIED) do
    if self:rows("SELECT 1 AS one FROM switches WHERE guid = ?", switches[i].guid)[1] then
      return true
    end
  end
  return false
end

---Notes what a fabric is known again by.
---@param found Fabric
function Store:note_identity(found)
  local guids = {}
  for i, node in ipairs(found:nodes { type = "switch", all_shards = true }) do
    guids[i] = { node.guid }
  end
  self.db:run_each("INSERT OR IGNORE INTO switches VALUES (?)", guids)
  self:remember("origin", found.origin and found.origin.guid)
end

---Names a new file after the fabric's first switch, which two processes that start together agree on.
---@param folder string
---@param found Fabric
---@param narrowed? string
---@return string
local function new_file(folder, found, narrowed)
  local least
  for _, node in ipairs(found:nodes { type = "switch", all_shards = true }) do
    least = least and least < node.guid and least or node.guid
  end
  local name = "fabric-" .. (least or found.origin and found.origin.guid or "unknown")
  if not narrowed then
    return folder .. "/" .. name .. ENDING
  end

  local digest = 0
  for i = 1, #narrowed do
    digest = (digest * 31 + narrowed:byte(i)) % 2 ^ 32
  end
  return ("%s/%s-part-%08x%s"):format(folder, name, digest, ENDING)
end

---Opens the memory of a fabric for writing, or starts one. A watch of a part of it has a memory of its own.
---@param folder string
---@param found Fabric
---@param narrowed? string that part, in words
---@return Store|nil
---@return string|nil why not
function store.of(folder, found, narrowed)
  local own
  for _, candidate in ipairs(store.all(folder, true)) do
    if not own and candidate:get("scope") == narrowed and candidate:is_of(found) then
      own = candidate
    else
      candidate.db:close()
    end
  end
  if own then
    return own, nil
  end

  local made, why = store.open(new_file(folder, found, narrowed), true)
  why = why or assert(made):write(function()
    assert(made):note_identity(found)
    assert(made):remember("scope", narrowed)
  end)
  return not why and made or nil, why
end

---Opens the memory of this host's own links for writing, or starts one.
---@param folder string
---@param name string the host's
---@return Store|nil
---@return string|nil why not
function store.of_host(folder, name)
  local file = ("%s/host-%s%s"):format(folder, name:gsub("[^%w.-]", "_"), ENDING)
  local kept, why, kind = store.open(file, true)
  if kind == "damaged" then
    store.set_aside(file, assert(why))
    kept, why = store.open(file, true)
  end
  why = why or assert(kept):write(function()
    assert(kept):remember("host", name)
  end)
  return not why and kept or nil, why
end

return store
