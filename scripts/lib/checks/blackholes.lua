-- A link that swallows its traffic: one end sends, and the other counts neither packets nor errors.
local clears = require "ibtally.measure.clears"
local units = require "ibtally.common.units"

local SENT = "PortXmitPkts"
local RECEIVED = "PortRcvPkts"

-- Fewer packets may be only management traffic.
local LEAST_PACKETS = 10000

-- The far end has received less than this share.
local SWALLOWED = 0.5

-- Over a long time, one end's count may have been cleared and have passed its old value again.
local LONG_WINDOW = 120
local SWALLOWED_IN_A_LONG_WINDOW = 1e-4

-- Some agents move their counters only this often, in seconds.
local STEP = 1

---Gives the most bytes that can have been sent while only one of the two ends was being watched.
---@param port Port
---@param near Sample
---@param far Sample
---@return number
local function bytes_unseen(port, near, far)
  local apart_at_end = math.abs(near.time - far.time)
  local apart_at_start = math.abs(near.time - near.seconds - (far.time - far.seconds))
  return (apart_at_start + apart_at_end + STEP) * port.gbps * 1e9 / 8
end

---Gives both ends' samples, if far fewer packets arrived than were sent.
---@param delta Sweep
---@param port Port
---@return Sample|nil near
---@return Sample|nil far
local function shortfall(delta, port)
  local near = delta:get(port)
  if not near or near:state(SENT) ~= "ok" or near[SENT] < LEAST_PACKETS then
    return nil, nil
  end
  local far = delta:get(assert(port.peer))
  local share = near.seconds > LONG_WINDOW and SWALLOWED_IN_A_LONG_WINDOW or SWALLOWED
  if far and far:state(RECEIVED) == "ok" and far[RECEIVED] < share * near[SENT] then
    return near, far
  end
  return nil, nil
end

---@param port Port
---@param near Sample
---@param far Sample
---@return boolean
local function is_beyond_doubt(port, near, far)
  if near:state("PortXmitData") ~= "ok" or far:state("PortRcvData") ~= "ok" then
    return false
  end
  return near:bytes("PortXmitData") - far:bytes("PortRcvData") > bytes_unseen(port, near, far)
end

---@param case Case
---@param port Port
local function add_black_hole(case, port)
  local peer = port.peer --[[@as Port]]
  local sent, received = assert(case.delta:get(port))[SENT], assert(case.delta:get(peer))[RECEIVED]
  local facts = { sender = port.label, receiver = peer.label, sent = sent, received = received }
  case:add("black-hole", { port = port, facts = facts, counter = SENT, value = sent - received, weight = sent })
end

---The two ends are read at different moments, so traffic that starts or stops just then looks the same.
---In a window as short as a dump's, that is the rule.
---@param case Case
---@param unclear Port[]
local function settle(case, unclear)
  local both_ends = {}
  for _, port in ipairs(unclear) do
    table.insert(both_ends, port)
    table.insert(both_ends, port.peer)
  end

  local later = case:look_again(both_ends)
  for _, port in ipairs(unclear) do
    if later and shortfall(later, port) then
      add_black_hole(case, port)
    elseif not later and not case.options.has_spans and case.delta.seconds > 2 * STEP then
      local message = "one end sent packets that the other has not counted, which may be just when each was read"
      case:doubt { kind = "unmatched-traffic", port = port, message = message }
    end
  end
end

---@param case Case
---@param port Port
---@return boolean
local function has_other_cause(case, port)
  for _, one in ipairs { port, port.peer } do
    if case:is_explained(one) or case.doubts:concern(one) or clears.of(case.delta:get(one)) then
      return true
    end
  end
  return case:find(port, "loses_packets") ~= nil
end

---@param case Case
local function run(case)
  local unclear = {}
  for port in case.delta:each({ RECEIVED }, { far = true, below = SWALLOWED, times = SENT }) do
    local near, far
    if port.peer and port.gbps then
      near, far = shortfall(case.delta, port)
    end
    if near and far and not has_other_cause(case, port) then
      if is_beyond_doubt(port, near, far) then
        add_black_hole(case, port)
      else
        table.insert(unclear, port)
      end
    end
  end
  settle(case, unclear)
end

---@param facts table
---@return string message
---@return string evidence
local function describe(facts)
  local evidence = "%s sent %s packets, and %s received %s, with no error counted."
  return "the link swallows its traffic",
    evidence:format(facts.sender, units.si(facts.sent), facts.receiver, units.si(facts.received))
end

---@type Check
return {
  needs = { "traffic" },
  kinds = {
    ["black-hole"] = {
      severity = "critical",
      rank = 35,
      advice = "Make the link train again, by reseating it; if that does not help, restart the receiving node.",
      describe = describe,
      cable = true,
      loses_packets = true,
    },
  },
  run = run,
}
