-- The table of ports, to which a watcher's series refer.
local cabling = require "ibtally.common.cabling"

local ports = {}

local PUT_PORT = [[INSERT INTO ports (key, label, host, cable, peer) VALUES (?1, ?2, nullif(?3, ''), ?4, ?5)
  ON CONFLICT (key) DO UPDATE SET label = ?2, host = nullif(?3, ''), cable = ?4, peer = ?5]]

-- A large fabric's rows would take much memory all at once.
local ROWS_AT_ONCE = 2000

---Brings the table up to date with a reading of the whole fabric. Call it inside a transaction.
---@param kept Store
---@param from Reading
function ports.update(kept, from)
  local found = from.fabric
  if from.scope or cabling.cut_off(found) or kept:get("ports") == found:digest() then
    return
  end

  kept.db:run("UPDATE ports SET cable = NULL, peer = NULL")
  local rows = {}
  for _, near in ipairs(found:links()) do
    local far = assert(near.peer)
    local cable, peer = cabling.key(near), cabling.key(far)
    table.insert(rows, { cable, near.label, near.node.host or "", cable, peer })
    table.insert(rows, { peer, far.label, far.node.host or "", cable, cable })
    if #rows >= ROWS_AT_ONCE then
      kept.db:run_each(PUT_PORT, rows)
      rows = {}
    end
  end
  kept.db:run_each(PUT_PORT, rows)
  kept:remember("ports", found:digest())
end

return ports
