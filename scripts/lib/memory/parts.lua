-- Follows modules by serial number: where each has been, what it measured there, and what was done to each cable.
local cabling = require "ibtally.common.cabling"
local catalog = require "ibtally.diagnose.catalog"
local findings = require "ibtally.diagnose.findings"
local optics = require "ibtally.measure.optics"
local units = require "ibtally.common.units"

local parts = {}

local HOUR, DAY = 3600, 86400

---A fault or a repair from longer ago than this says nothing about the present one.
parts.RECENT = 30 * DAY
local REPAIRS_RECALLED = 3 * parts.RECENT

---The round in which a repair falls still shows the old fault, and the work itself.
parts.SETTLING = 120

-- A link that has been down for longer was not just being worked on.
local LONGEST_WORK = HOUR

---The time that a module has spent in one port.
---@class Stay
---@field id integer
---@field port string its key
---@field label string
---@field cable string
---@field serial string
---@field part? string
---@field first_seen number
---@field last_seen number
---@field removed? number
---@field failed? number when a diagnosis last saw its cable fail
---@field fault? string the kind of that; once it is removed, only if that was lately

---@class ModuleChange
---@field port string
---@field label string
---@field old string
---@field new string

---@class Repair
---@field cable string
---@field time number
---@field action "reseated"|"replaced"|"repaired"
---@field fault? string the kind that the cable had shown since the repair before
---@field subject Subject
---@field changes ModuleChange[]

---@class Failure
---@field kind string
---@field time number

---What a memory knows of parts.
---@class Parts
---@field kept Store
local Parts = {}
Parts.__index = Parts

---@param kept Store
---@return Parts
function parts.of(kept)
  return setmetatable({ kept = kept }, Parts)
end

---@param port string
---@return Stay|nil
function Parts:last_stay(port)
  return self.kept:rows("SELECT * FROM stays WHERE port = ? ORDER BY id DESC LIMIT 1", port)[1]
end

---@param port string
---@return Stay[] oldest first
function Parts:stays_in(port)
  return self.kept:rows("SELECT * FROM stays WHERE port = ? ORDER BY id", port)
end

---@param serial string
---@return Stay[] oldest first
function Parts:stays_of(serial)
  return self.kept:rows("SELECT * FROM stays WHERE serial = ? COLLATE NOCASE ORDER BY id", serial)
end

---@param rows table[]
---@return Repair[]
local function repairs_in(rows)
  for _, row in ipairs(rows) do
    local details = json.decode(row.record) or {}
    row.subject, row.changes = details.subject, details.changes or {}
  end
  return rows
end

---@param cable string
---@return Repair[] oldest first
function Parts:repairs_of(cable)
  local sql = "SELECT * FROM repairs WHERE cable = ? AND time > ? ORDER BY time"
  return repairs_in(self.kept:rows(sql, cable, clock.now() - REPAIRS_RECALLED))
end

---@param since number
---@return Repair[] oldest first
function Parts:repairs_since(since)
  return repairs_in(self.kept:rows("SELECT * FROM repairs WHERE time > ? ORDER BY time", since))
end

---Lists the cables on which a watch has an open fault of a kind.
---@param kind string
---@return string[] keys
function Parts:cables_with(kind)
  local cables = {}
  for i, row in ipairs(self.kept:rows("SELECT key FROM faults WHERE kind = ? AND is_open", kind)) do
    cables[i] = row.key:match(" (%S+)")
  end
  return cables
end

---Tells whether either end of a cable has a trend, even a steady one.
---@param subject Subject
---@return boolean
function Parts:has_trend(subject)
  local sql = "SELECT 1 AS one FROM trends WHERE port IN (?, ?) LIMIT 1"
  local own = ("%s/%d"):format(subject.node_guid, subject.port)
  return self.kept:rows(sql, subject.key, own)[1] ~= nil
end

---@param cable string
---@param trait string
---@return string keys of its faults of the kinds with that trait, as JSON
local function fault_keys(cable, trait)
  local keys = {}
  for i, kind in ipairs(catalog.kinds_with(trait)) do
    keys[i] = findings.key(kind, cable)
  end
  return json.encode(keys)
end

-- What a watch saw strike or found in the totals, the same of `health`, and a link that stayed down.
local FAILURES = [[
SELECT key, max(start, ?1) AS time, 0 AS is_outage FROM occurrences
  WHERE key IN (SELECT value FROM json_each(?3)) AND finish > max(?1, ?2)
UNION ALL SELECT key, opened, 0 FROM openings
  WHERE key IN (SELECT value FROM json_each(?3)) AND opened > ?1 AND coalesce(cleared, ?5) > ?2
UNION ALL SELECT fault, failed, 0 FROM stays WHERE cable = ?7 AND failed > max(?1, ?2) AND fault IS NOT NULL
UNION ALL SELECT key, time, 0 FROM marks WHERE key IN (SELECT value FROM json_each(?3)) AND time > ?1
UNION ALL SELECT key, opened, 1 FROM openings
  WHERE key IN (SELECT value FROM json_each(?4)) AND opened > ?1 AND coalesce(cleared, ?5) > max(?2, opened + ?6)
ORDER BY is_outage, time LIMIT 1]]

---Gives the first fault that a cable has had after a time.
---@param cable string
---@param time number
---@param lasting_until? number pass over those that were over by then
---@return Failure|nil
function Parts:failure_after(cable, time, lasting_until)
  local row = self.kept:rows(FAILURES, time + parts.SETTLING, lasting_until or 0, fault_keys(cable, "by_a_part"),
    fault_keys(cable, "unplugged"), clock.now(), LONGEST_WORK, cable)[1]
  return row and { kind = row.key:match("^%S+"), time = row.time }
end

---Gives the kind of fault that a cable has lately shown, and since its last repair.
---@param cable string
---@return string|nil
function Parts:fault_now(cable)
  local repairs = self:repairs_of(cable)
  local failure = self:failure_after(cable, repairs[1] and repairs[#repairs].time or 0, clock.now() - parts.RECENT)
  return failure and failure.kind
end

---Gives the kind of fault that a cable has had while a module was in it.
---@param stay Stay
---@return string|nil
function Parts:fault_during(stay)
  local earlier = self.kept:rows("SELECT 1 AS one FROM stays WHERE port = ? AND id < ?", stay.port, stay.id)[1]
  local failure = self:failure_after(stay.cable, earlier and stay.first_seen or 0, clock.now() - parts.RECENT)
  return failure and catalog.kinds[failure.kind].by_a_part and failure.kind or nil
end

---Gives a stay in another cable that failed, and has been well since the module left it.
---@param serial string
---@param cable string where it is now
---@return Stay|nil
function Parts:failed_stay(serial, cable)
  for _, stay in ipairs(self:stays_of(serial)) do
    if stay.removed and stay.fault and stay.cable ~= cable and not self:failure_after(stay.cable, stay.removed) then
      return stay
    end
  end
  return nil
end

---@param subject Subject of a cable
---@param action "reseated"|"replaced"|"repaired"
---@param changes? ModuleChange[]
---@return Repair
function Parts:new_repair(subject, action, changes)
  return {
    cable = subject.key,
    time = clock.now(),
    action = action,
    fault = self:fault_now(subject.key),
    subject = subject,
    changes = changes or {},
  }
end

---Words what was done, and when.
---@param repair Repair
---@return string
function parts.repair_text(repair)
  local changes = {}
  for i, change in ipairs(repair.changes) do
    changes[i] = (" %s in %s by %s"):format(change.old, change.label, change.new)
  end
  local action = repair.action:gsub("^%l", string.upper)
  return ("%s%s at %s"):format(action, table.concat(changes, " and"), units.when(repair.time))
end

---Enters a repair. The cable's trends then wait for new days. Call it inside a transaction.
---@param repair Repair
function Parts:put_repair(repair)
  local db, subject = self.kept.db, repair.subject
  db:run("INSERT OR REPLACE INTO repairs VALUES (?, ?, ?, ?, ?, ?)", repair.cable, repair.time, repair.action,
    repair.fault, subject.place, json.encode { subject = subject, changes = repair.changes })
  db:run("DELETE FROM trends WHERE port IN (?, ?)", ("%s/%d"):format(subject.node_guid, subject.port),
    ("%s/%d"):format(subject.peer_node_guid, subject.peer_port))
end

---@param values number[]
---@param choose fun(...: number): number
---@return integer|nil hundredths which take less room
local function hundredths(values, choose)
  return values[1] and math.floor(choose(unpack(values)) * 100 + 0.5)
end

local ADD_TO_DAY = [[INSERT INTO module_sums VALUES (?1, ?2, 1, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE SET
  readings = readings + 1, celsius = celsius + ?3, rx = rx + ?4, tx = tx + ?5, bias = bias + ?6]]

---@param self Parts
---@param stay Stay
---@param port Port
---@param module Values
---@param now number
local function add_to_day(self, stay, port, module, now)
  local rx, tx = optics.lanes(module, "rx_power"), optics.lanes(module, "tx_power")
  -- A link that runs on fewer lanes than its module has leaves the others dark.
  for _, lanes in ipairs { rx, tx } do
    for i = #lanes, 1, -1 do
      if lanes[i] <= optics.DARKNESS then
        table.remove(lanes, i)
      end
    end
  end
  if optics.is_absurd(port, module) or not (rx[1] or module.module_temperature) then
    return
  end
  self.kept.db:run(ADD_TO_DAY, stay.id, math.floor(now / DAY) * DAY,
    hundredths({ module.module_temperature }, math.max), hundredths(rx, math.min), hundredths(tx, math.min),
    hundredths(optics.lanes(module, "tx_bias"), math.max))
end

---@param self Parts
---@param case Case
---@param port Port
local function note_module(self, case, port)
  local module, now = case:values("phy_module", port), assert(case.after.time)
  local db, key, serial = self.kept.db, cabling.key(port), module.module_serial
  local stay = self:last_stay(key)
  local has_left = stay and not stay.removed and (module.module_medium == "empty" or serial and serial ~= stay.serial)
  if stay and has_left then
    db:run("UPDATE stays SET removed = ?, fault = ? WHERE id = ?", now, self:fault_during(stay), stay.id)
  end
  -- A stay begins once its link is up, since only that says which cable has been repaired.
  if not serial or not port.peer then
    return
  elseif not stay or stay.serial ~= serial then
    db:run("INSERT INTO stays (port, serial, part, first_seen) VALUES (?, ?, ?, ?)",
      key, serial, module.module_part, now)
    stay = assert(self:last_stay(key))
  end
  db:run("UPDATE stays SET label = ?, cable = ?, last_seen = ?, removed = NULL WHERE id = ?",
    port.label, cabling.key(port.link), now, stay.id)
  local finding = case:find(port, "by_a_part")
  if finding and not finding.in_record then
    db:run("UPDATE stays SET failed = ?, fault = ? WHERE id = ?", now, finding.kind, stay.id)
  end
  add_to_day(self, stay, port, module, now)
end

---Enters the modules that a diagnosis has read, and the repairs that it has noticed. Call it inside a transaction.
---@param case Case
function Parts:update(case)
  for _, port in ipairs(case:asked("phy_module")) do
    note_module(self, case, port)
  end
  for _, repair in pairs(case.repairs) do
    self:put_repair(repair)
  end
end

return parts
