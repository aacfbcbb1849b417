-- Waiting spreads against the flow of traffic, so the cause lies at the last port that waits.
local cabling = require "ibtally.common.cabling"
local units = require "ibtally.common.units"

local WAITS = "PortXmitWait"
local DISCARDS = "PortXmitDiscards"
local UNSEEN = "congestion cannot be seen"
local HIDDEN_BY_WAITS = { consequence = UNSEEN, advice = "`ibtally perfquery -R LID PORT 0x10000` clears it" }
local HIDDEN_BY_PACKETS = { consequence = UNSEEN }

---How hard one port is held up.
---@class Holdup
---@field waits_per_packet? number if that is above the limit
---@field time_lost? number the share of the time, as an estimate
---@field discards_per_second number

---Where the ports wait, and where that is not known.
---@class Congestion
---@field case Case
---@field waiting table<Port, Holdup> those that no root has claimed yet
---@field unclear table<Port, boolean>
---@field visited table<Node, boolean>

local QUANTUM_SPEEDS = { HDR = true, NDR = true, XDR = true }

---Estimates the share of time in which a port could not send. What a wait is worth depends on the chip.
---@param port Port
---@param waits_per_second number
---@return number|nil
local function time_lost(port, waits_per_second)
  if not port.gbps then
    return nil
  end
  local bytes_per_wait = 8
  if not QUANTUM_SPEEDS[port.speed] then
    bytes_per_wait = 32 * (tonumber(port.width:match("^%d+")) or 4)
  end
  return math.min(waits_per_second * bytes_per_wait * 8 / (port.gbps * 1e9), 1)
end

---@param map Congestion
---@param port Port
---@param sample Sample
local function measure_port(map, port, sample)
  local case = map.case
  local rules = case.rules
  local waits = sample:at_least(WAITS)
  local unclear = case:doubt_counter(port, sample, WAITS, HIDDEN_BY_WAITS)

  -- An idle port's few packets must not count as congestion.
  local per_packet = 0
  if waits / sample.seconds >= rules.least_waits_per_second then
    if case:doubt_counter(port, sample, "PortXmitPkts", HIDDEN_BY_PACKETS) then
      unclear = true
    else
      per_packet = waits / math.max(sample:at_least("PortXmitPkts"), 1)
    end
  end

  local discards = sample:at_least(DISCARDS) / sample.seconds
  if per_packet > rules.waits_per_packet then
    local lost = time_lost(port, waits / sample.seconds)
    map.waiting[port] = { waits_per_packet = per_packet, time_lost = lost, discards_per_second = discards }
  elseif discards > rules.discards_per_second and not case:is_explained(port) then -- a link that went down discards
    map.waiting[port] = { discards_per_second = discards }
  else
    -- A chain is not broken by one port that is just below the limit.
    map.unclear[port] = unclear or per_packet > rules.waits_per_packet / 2
  end
end

---@param map Congestion
---@param port Port
---@return boolean
local function is_unclear(map, port)
  return map.unclear[port] or not map.case.delta:get(port)
end

---Tells what a waiting port feeds: a switch with a port that waits, one where that is unclear, or neither.
---@param map Congestion
---@param port Port
---@return "waiting"|"unclear"|"free"
local function state_beyond(map, port)
  local entry = port.peer --[[@as Port]]
  local state = "free"
  if entry.node.type ~= "switch" then
    return state
  end
  for _, exit in ipairs(entry.node:ports()) do
    if exit ~= entry and map.waiting[exit] then
      return "waiting"
    elseif exit ~= entry and exit.peer and is_unclear(map, exit) then
      state = "unclear"
    end
  end
  return state
end

---Takes the ports that wait behind a root off the list, looking through those that are unclear.
---No switch is looked at twice, since all that waited behind it has been claimed.
---@param map Congestion
---@param root Port
---@return table[] victims
---@return Port[] adapters those of them that are adapters' ports
local function claim(map, root)
  local victims, adapters = {}, {}
  local queue = { root.node }
  for _, node in ipairs(queue) do
    if node.type == "switch" and not map.visited[node] then
      map.visited[node] = true
      for _, port in ipairs(node:ports()) do
        local feeder = port.peer
        if feeder and map.waiting[feeder] then
          map.waiting[feeder] = nil
          table.insert(victims, cabling.identify(feeder))
          adapters[#adapters + 1] = feeder.node.type == "ca" and feeder or nil
          table.insert(queue, feeder.node)
        elseif feeder and is_unclear(map, feeder) then
          table.insert(queue, feeder.node)
        end
      end
    end
  end
  return victims, adapters
end

-- A host that waits far less than another sends little of the traffic.
local LIKELY_SHARE = 0.3
local MOST_SENDERS = 16

---Lists the hosts that wait the most, of those whose routes cross a root.
---@param case Case
---@param root Port
---@param waiting Port[]
---@return string|nil hostlist
local function likely_senders(case, root, waiting)
  if #waiting == 0 then
    return nil
  end
  local traffic = case:routes():crossing(root, { among = waiting })
  local crosses = {}
  for _, senders in ipairs { traffic.senders, traffic.table_senders } do
    for _, port in ipairs(senders) do
      crosses[port] = true
    end
  end

  local waits, ranked = {}, {}
  for _, port in ipairs(waiting) do
    waits[port] = assert(case.delta:get(port)):at_least(WAITS)
    ranked[#ranked + 1] = crosses[port] and port
  end
  table.sort(ranked, function(a, b)
    return waits[a] > waits[b]
  end)
  local hosts = {}
  for i = 1, math.min(#ranked, MOST_SENDERS) do
    hosts[#hosts + 1] = waits[ranked[i]] >= waits[ranked[1]] * LIKELY_SHARE and ranked[i].node.host or nil
  end
  return hosts[1] and fabric.fold(hosts)
end

---@param map Congestion
---@param port Port
---@param holdup Holdup
---@param beyond string
local function add_root(map, port, holdup, beyond)
  local victims, adapters = claim(map, port)
  local slow = map.case:find(port, "bottleneck")
  if slow then
    slow.facts.congested = true
    return
  end
  local senders = likely_senders(map.case, port, adapters)
  map.case:add("congestion", {
    port = port,
    fields = { senders = senders },
    facts = {
      label = port.label,
      holdup = holdup,
      victims = victims,
      next_node = port.peer.node.label,
      beyond = beyond,
      senders = senders,
    },
    weight = holdup.waits_per_packet,
    counter = holdup.waits_per_packet and WAITS or DISCARDS,
    value = holdup.waits_per_packet or holdup.discards_per_second,
    level = holdup.waits_per_packet or holdup.discards_per_second,
  })
end

---@param case Case
local function run(case)
  local map = { case = case, waiting = {}, unclear = {}, visited = {} }
  for port, sample in case.delta:each { WAITS, DISCARDS } do
    if port.peer then
      measure_port(map, port, sample)
    end
  end

  local feeding = { free = {}, unclear = {}, waiting = {} }
  for port in pairs(map.waiting) do
    table.insert(feeding[state_beyond(map, port)], port)
  end

  -- The sure roots come off the list first, so that none claims another.
  local roots = {}
  for _, port in ipairs(feeding.free) do
    roots[port] = map.waiting[port]
    map.waiting[port] = nil
  end
  for _, port in ipairs(feeding.free) do
    add_root(map, port, roots[port], "free")
  end
  for _, beyond in ipairs { "unclear", "waiting" } do
    for _, port in ipairs(feeding[beyond]) do
      local holdup = map.waiting[port]
      if holdup then
        map.waiting[port] = nil
        add_root(map, port, holdup, beyond)
      end
    end
  end
end

---@param label string
---@param holdup Holdup
---@return string
local function holdup_text(label, holdup)
  local discards = units.si(holdup.discards_per_second)
  if not holdup.waits_per_packet then
    return ("%s discards %s packets/s: congestion, or an MTU mismatch."):format(label, discards)
  end
  local share = "much"
  if holdup.time_lost and holdup.time_lost < 0.01 then
    share = "under 1%"
  elseif holdup.time_lost then
    share = "an estimated " .. units.percent(holdup.time_lost)
  end
  local text = ("%s has data and cannot send it for %s of the time"):format(label, share)
  if holdup.discards_per_second > 0 then
    text = ("%s, and discards %s packets/s"):format(text, discards)
  end
  return text .. "."
end

---@param facts table
---@return string message
---@return string evidence
local function describe(facts)
  local evidence = holdup_text(facts.label, facts.holdup)
  if #facts.victims > 0 then
    evidence = ("%s That holds up %s."):format(evidence, units.count(#facts.victims, "other port"))
  end
  if facts.senders then
    evidence = ("%s The likely senders are %s."):format(evidence, facts.senders)
  end
  if facts.beyond == "unclear" then
    evidence = ("%s The cause may be a port of %s whose waits could not be judged."):format(evidence, facts.next_node)
  elseif facts.beyond == "waiting" then
    evidence = evidence .. " The waiting goes round in a circle, which may be a credit loop."
  end
  return "traffic backs up here", evidence
end

---@type Check
return {
  needs = { "errors", "traffic" },
  settings = {
    waits_per_packet = 10,
    least_waits_per_second = 1000,
    discards_per_second = 10,
  },
  kinds = {
    congestion = {
      severity = "minor",
      rank = 150,
      advice = "Find why so much is sent to it, or why the receiver is slow.",
      describe = describe,
      spreads = true,
    },
  },
  run = run,
}
