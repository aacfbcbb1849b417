-- What the end of an acknowledgement means for a watcher's open faults: an event, or after maintenance a clean slate.
local catalog = require "ibtally.diagnose.catalog"
local faults = require "ibtally.faults"

local acknowledged = {}

---A window of maintenance, in seconds since 1970.
---@class Window
---@field from number
---@field to number

---How a fault's acknowledgement ended.
---@class AckEnding
---@field reason "expired"|"taken-back"|"outgrown"|"replaced"
---@field why string
---@field time number
---@field address? string of the acknowledgement
---@field given? string its `time`

---@param fields table a fault's record
---@return string[] ends
local function ends_of(fields)
  local ends = { fields.host }
  for _, prefix in ipairs { "", "peer_" } do
    local guid = fields[prefix .. "node_guid"]
    ends[#ends + 1] = guid and guid .. "/" .. (fields[prefix .. "port"] or "")
  end
  return ends
end

---Gives when anything last happened at each end, by the open and the cleared faults.
---@param book Book
---@return table<string, number>
local function last_happenings(book)
  local latest = {}
  for _, fault in pairs(book.faults) do
    for _, one in ipairs(fault.extra.happened and ends_of(faults.fields(fault)) or {}) do
      latest[one] = math.max(latest[one] or 0, fault.extra.happened)
    end
  end
  return latest
end

---Tells whether a fault that opened in a window, which has ended, was over by then.
---@param fault Fault
---@param window Window
---@param happenings fun(): table<string, number>
---@return boolean
local function is_over(fault, window, happenings)
  if (fault.extra.happened or 0) > window.to then
    return false
  elseif fault.quiet > 0 then
    return true
  elseif not catalog.kind_of(fault.seen).counted or fault.last_seen <= window.to then
    return false -- it is still there, or has not been checked since
  end

  -- Only a total shows it. That is the work's doing only if the watch saw something happen there.
  for _, one in ipairs(ends_of(faults.fields(fault))) do
    if (happenings()[one] or 0) >= window.from then
      return true
    end
  end
  return false
end

---@param fault Fault changed in place
---@param ack table
local function note_cover(fault, ack)
  local from = ack.from and clock.parse(ack.from)
  fault.extra.is_acknowledged = true
  fault.extra.window = nil
  if from and fault.opened >= from then
    fault.extra.window = { from = from, to = clock.parse(ack["until"]) }
  end
end

---@param book Book
---@param fault Fault changed in place
---@param now number
local function note_ending(book, fault, now)
  local reason, why, ack = acks.ended(faults.fields(fault))
  ---@type AckEnding
  local ending = {
    reason = reason or "taken-back",
    why = why or "the file of acknowledgements no longer has it",
    time = now,
    address = ack and ack.address,
    given = ack and ack.time,
  }
  fault.extra.is_acknowledged = nil
  fault.extra.ack_ending = ending
  if reason == "outgrown" then
    fault.extra.outgrown = now -- a fault that comes in bursts must not be covered again between them
  end
  book:add_event("unacknowledged", fault, now, { ack_ended = ending.reason, ack_ended_why = ending.why })
end

---@param book Book
---@param fault Fault
---@param now number
---@param happenings fun(): table<string, number>
local function review_fault(book, fault, now, happenings)
  local ack = acks.covering(faults.fields(fault))
  local window = fault.extra.window
  if ack and ack.from then
    return note_cover(fault, ack)
  end

  if window and fault.extra.is_acknowledged then
    window.to = math.min(window.to, now) -- it may have been taken back
  end
  if window and is_over(fault, window, happenings) then
    fault.extra.maintained = catalog.kind_of(fault.seen).counted and now or nil
    book:clear(fault.seen.key, now, { acknowledged = fault.extra.is_acknowledged, maintenance = true })
  elseif ack then
    note_cover(fault, ack)
  elseif fault.extra.is_acknowledged then
    note_ending(book, fault, now)
  end
end

---Adds an event for each open fault whose acknowledgement has ended, and clears those that a window of maintenance has
---covered from first to last. Call it in each round, after the round's findings have been entered.
---@param book Book
---@param now number
function acknowledged.review(book, now)
  local latest
  local function happenings()
    latest = latest or last_happenings(book)
    return latest
  end

  for _, fault in ipairs(book:open()) do
    review_fault(book, fault, now, happenings)
  end
end

return acknowledged
