-- Waiting spreads against the flow of traffic, so the cause lies at the last port that waits.
local rules = require "ibtally.diagnosis.rules"
local units = require "ibtally.units"

---Sorts ports into those that wait or discard, and those where that cannot be seen.
---@param case Case
---@return table<Port, table> waiting
---@return table<Port, boolean> unseen
local function measure(case)
  local waiting, unseen, stuck = {}, {}, 0
  for port, sample in case.delta:each { "PortXmitWait", "PortXmitDiscards" } do
    local packets, waits = sample.PortXmitPkts, sample:at_least("PortXmitWait")
    local enough = waits / sample.seconds >= rules.least_waits_per_second
    local per_packet = packets and enough and waits / math.max(packets, 1)
    local discards = sample:at_least("PortXmitDiscards") / sample.seconds
    local congested = per_packet and per_packet > rules.waits_per_packet
    -- A link that went down discards for that reason.
    if port.peer and (congested or discards > rules.discards_per_second and not case:is_explained(port)) then
      waiting[port] = { per_packet = congested and per_packet or nil, discards = discards }
    elseif port.peer and (not packets or not sample.PortXmitWait) then
      unseen[port], stuck = true, stuck + 1
    elseif per_packet and per_packet > rules.waits_per_packet / 2 then
      unseen[port] = true -- a chain is not broken by one port that is just below the limit
    end
  end
  if stuck > 0 then
    case.notes[#case.notes + 1] = ("Waits cannot be measured on %s, where a counter is stuck or was reset."):format(
      units.count(stuck, "port"))
  end
  -- A port that was not read cannot be seen either.
  local function unread(_, port) return port.peer and not case.delta:get(port) end
  return waiting, setmetatable(unseen, { __index = unread })
end

---Tells whether the switch that a port feeds has a port in a set.
---@param port Port
---@param set table<Port, any>
---@return boolean
local function feeds(port, set)
  local next_node = port.peer.node
  for _, exit in ipairs(next_node.type == "switch" and next_node:ports() or {}) do
    if set[exit] and exit ~= port.peer then return true end
  end
  return false
end

---Takes the ports that wait behind a root off the list, looking through those that cannot be seen.
---@return integer ports
local function claim(root, waiting, unseen)
  local queue, visited, count = { root.node }, { [root.node] = true }, 0
  for _, node in ipairs(queue) do
    for _, port in ipairs(node.type == "switch" and node:ports() or {}) do
      local feeder = port.peer
      if feeder and (waiting[feeder] or unseen[feeder]) then
        count, waiting[feeder] = count + (waiting[feeder] and 1 or 0), nil
        if not visited[feeder.node] then visited[feeder.node], queue[#queue + 1] = true, feeder.node end
      end
    end
  end
  return count
end

local function add_root(case, port, load, behind, doubt)
  local evidence = load.per_packet and ("%s waits %.0f ticks for each packet"):format(port.label, load.per_packet)
  if not evidence then
    evidence = ("%s discards %s packets/s: congestion, or an MTU mismatch"):format(port.label, units.si(load.discards))
  elseif load.discards > 0 then
    evidence = ("%s and discards %s/s"):format(evidence, units.si(load.discards))
  end
  evidence = evidence .. (behind > 0 and ("; %s behind it"):format(units.count(behind, "port")) or "") .. "." .. doubt
  local slow = case:found("slow-link", port)
  if slow then
    slow.evidence = slow.evidence .. (slow.congested and "" or " It is congested.")
    slow.congested = true
  else
    case:add("congestion", { port = port, message = "traffic backs up here", evidence = evidence,
      weight = load.per_packet, counter = load.per_packet and "PortXmitWait" or "PortXmitDiscards",
      value = load.per_packet or load.discards })
  end
end

---@param case Case
return function(case)
  local waiting, unseen = measure(case)
  local sure, likely, rest = {}, {}, {}
  for port in pairs(waiting) do
    local list = feeds(port, waiting) and rest or feeds(port, unseen) and likely or sure
    list[#list + 1] = port
  end
  local roots = {}
  for _, port in ipairs(sure) do roots[port], waiting[port] = waiting[port], nil end
  for _, port in ipairs(sure) do add_root(case, port, roots[port], claim(port, waiting, unseen), "") end
  for _, doubtful in ipairs {
    { likely, " The root may lie further on, where waits are unclear." },
    { rest, " The waiting goes round in a circle, which may be a credit loop." },
  } do
    for _, port in ipairs(doubtful[1]) do
      local load = waiting[port]
      waiting[port] = nil
      if load then add_root(case, port, load, claim(port, waiting, unseen), doubtful[2]) end
    end
  end
end
