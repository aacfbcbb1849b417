-- A link that swallows its traffic: one end sends, and the other counts neither packets nor errors.
local units = require "ibtally.common.units"

local SENT = "PortXmitPkts"
local RECEIVED = "PortRcvPkts"

-- Fewer packets may be only management traffic.
local LEAST_PACKETS = 10000

-- The far end has received less than this share.
local SWALLOWED = 0.01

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

---@param case Case
---@param port Port
---@param near Sample
local function judge(case, port, near)
  local peer = port.peer --[[@as Port]]
  local far = case.delta:get(peer)
  if not far or far:state(RECEIVED) ~= "ok" or far[RECEIVED] >= SWALLOWED * near[SENT] then
    return
  elseif case:is_explained(port) or case:is_explained(peer) or case:find(port, "loses_packets") then
    return
  end

  local facts = { sender = port.label, receiver = peer.label, sent = near[SENT], received = far[RECEIVED] }
  local bytes = near:state("PortXmitData") == "ok" and near:bytes("PortXmitData") or 0
  if bytes > bytes_unseen(port, near, far) then
    case:add("black-hole", { port = port, facts = facts, counter = SENT, value = near[SENT], weight = near[SENT] })
  else
    local message = "one end sent packets that the other has not counted, which may be just when each was read"
    case:doubt { kind = "unmatched-traffic", port = port, message = message, advice = "Try a longer window" }
  end
end

---@param case Case
local function run(case)
  for port, sample in case.delta:each { SENT } do
    if port.peer and port.gbps and sample:state(SENT) == "ok" and sample[SENT] >= LEAST_PACKETS then
      judge(case, port, sample)
    end
  end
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
