-- Tells whether a port's counters started again between two readings. Errors that were cleared read 0 both times, so
-- the traffic counters are the witness.
local clears = {}

-- Only the standard counters that every port has.
local TRAFFIC = { "PortXmitData", "PortRcvData", "PortXmitPkts", "PortRcvPkts" }

---The counters whose fall `clears.of` looks for.
clears.WATCHED = pma.counters("errors")
for _, counter in ipairs(TRAFFIC) do
  table.insert(clears.WATCHED, counter)
end

---@class Clear
---@field traffic boolean the traffic counters went backwards
---@field narrow boolean they have 32 bits, so they may have wrapped instead
---@field errors string[] the other counters that went backwards

---@param delta Sample|nil
---@return Clear|nil
function clears.of(delta)
  local fallen = delta and delta:names("reset")
  if not delta or #fallen == 0 then
    return nil
  end

  local clear = { traffic = false, narrow = false, errors = {} }
  for _, counter in ipairs(fallen or {}) do
    local info = pma.describe(counter)
    if info and info.set == "traffic" then
      clear.traffic = true
      clear.narrow = delta:bits(counter) < 64
    elseif info and info.set == "errors" then
      table.insert(clear.errors, counter)
    end
  end
  if clear.traffic or #clear.errors > 0 then
    return clear
  end
  return nil
end

---Words a clear, and what it hides.
---@param port Port
---@param clear Clear
---@param restart_possible? boolean nothing shows that the link stayed up
---@return Doubt
function clears.doubt(port, clear, restart_possible)
  local cause
  if not clear.traffic then
    cause = "someone else reset " .. table.concat(clear.errors, ", ")
  elseif clear.narrow and #clear.errors == 0 then
    cause = "the 32-bit traffic counters went backwards: they were cleared, or they wrapped"
  elseif restart_possible then
    cause = "the counters started again, and the far end cannot tell whether by a clear or a restart"
  else
    cause = "someone else cleared the counters"
  end
  return { kind = "reset", port = port, message = cause .. ", so errors may have been erased" }
end

return clears
