-- Waiting spreads against the flow of traffic, so the cause lies at the last port that waits, or at a full link just
-- beyond it. A full link is always sending, and so hardly waits itself.
local cabling = require "ibtally.common.cabling"

local chains = {}

local WAITS = "PortXmitWait"
local DISCARDS = "PortXmitDiscards"
local HIDDEN = { consequence = "congestion cannot be seen" }

---A link that carries this share of its capacity is full.
local FULL = 0.85
chains.FULL = FULL

---How hard one port is held up.
---@class Holdup
---@field waits_per_packet? number nil for a link that is full
---@field time_lost? number the share of the time, as an estimate
---@field use? number the share of its capacity that it sent
---@field discards_per_second number

---Where the ports wait, and where that is not known.
---@class Congestion
---@field case Case
---@field waiting table<Port, Holdup> those that no root has claimed yet
---@field discarding table<Port, number> each second, at those that do not wait
---@field unclear table<Port, boolean>
---@field passes_on table<Port, boolean>
---@field is_measured table<Port, boolean>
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

---@param port Port
---@param sample Sample
---@return number|nil
local function use_of(port, sample)
  if not port.gbps or sample:state("PortXmitData") ~= "ok" then
    return nil
  end
  return sample:bytes("PortXmitData") * 8 / sample.seconds / (port.gbps * 1e9)
end

---Gives the discards each second, if they are over the limit. A link that is down for a moment discards too.
---@param case Case
---@param port Port
---@param sample Sample
---@return number
local function unexplained_discards(case, port, sample)
  local count = sample:at_least(DISCARDS)
  if count < case.rules.least_errors or count <= case.rules.discards_per_second * sample.seconds then
    return 0
  end
  local earlier = case.before.fabric:find(port)
  local was_down = case:is_explained(port) or earlier and earlier.state ~= "Active"
  return was_down and 0 or count / sample.seconds
end

---@param map Congestion
---@param port Port
---@param sample Sample
local function measure_port(map, port, sample)
  local case = map.case
  local rules = case.rules
  map.is_measured[port] = true
  local waits = sample:at_least(WAITS)
  local unclear = case:doubt_counter(port, sample, WAITS, HIDDEN)

  -- An idle port's few packets must not count as congestion.
  local per_packet = 0
  if waits / sample.seconds >= rules.least_waits_per_second then
    if case:doubt_counter(port, sample, "PortXmitPkts", HIDDEN) then
      unclear = true
    else
      per_packet = waits / math.max(sample:at_least("PortXmitPkts"), 1)
    end
  end

  local lost = time_lost(port, waits / sample.seconds)
  local excess = math.min(per_packet / rules.waits_per_packet, (lost or 1) / rules.time_lost)
  local discards = unexplained_discards(case, port, sample)
  if excess > 1 then
    local use = use_of(port, sample)
    map.waiting[port] = { waits_per_packet = per_packet, time_lost = lost, use = use, discards_per_second = discards }
  else
    -- A chain is not broken by a port that waits a little, or is full.
    map.passes_on[port] = excess > 1 / 5 or (use_of(port, sample) or 0) > FULL
    map.unclear[port] = unclear
    map.discarding[port] = discards > 0 and discards or nil
  end
end

---Tells whether a chain goes on through a port. One that waits too little to be in it is measured only now.
---@param map Congestion
---@param port Port
---@return boolean|nil
local function passes_on(map, port)
  local sample = not map.is_measured[port] and map.case.delta:get(port)
  if sample and sample:at_least(WAITS) > 0 then
    measure_port(map, port, sample)
  end
  return map.passes_on[port]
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

---Finds the link out of a switch that holds up what comes in: one that discards, or else the fullest that is full.
---@param map Congestion
---@param entry Port
---@return Port|nil
---@return Holdup|nil
local function full_exit(map, entry)
  local fullest, most, its_use = nil, FULL, nil
  for _, exit in ipairs(entry.node:ports()) do
    local sample = exit ~= entry and exit.peer and map.case.delta:get(exit)
    local use = sample and use_of(exit, sample) or nil
    local fullness = (use or 0) + (map.discarding[exit] and 1 or 0)
    if fullness > most then
      fullest, most, its_use = exit, fullness, use
    end
  end
  return fullest, fullest and { use = its_use, discards_per_second = map.discarding[fullest] or 0 }
end

---Counts as waiting the full links that hold up a port, where no other waiting port does.
---@param map Congestion changed in place
local function add_full_links(map)
  local queue, is_searched = {}, {}
  for port in pairs(map.waiting) do
    table.insert(queue, port)
  end
  for _, port in ipairs(queue) do
    local entry = port.peer --[[@as Port]]
    if entry.node.type == "switch" and not is_searched[entry.node] and state_beyond(map, port) ~= "waiting" then
      is_searched[entry.node] = true
      local exit, holdup = full_exit(map, entry)
      if exit then
        map.waiting[exit] = holdup
        map.discarding[exit] = nil
        table.insert(queue, exit)
      end
    end
  end
end

---Follows the waiting from a port, always into the link that carries the least, until it ends or comes round.
---@param map Congestion
---@param start Port
---@return Port
local function end_of_chain(map, start)
  local port, is_passed = start, {}
  while not is_passed[port] do
    is_passed[port] = true
    local entry, slowest = assert(port.peer), nil
    for _, exit in ipairs(entry.node.type == "switch" and entry.node:ports() or {}) do
      local holdup = exit ~= entry and map.waiting[exit]
      if holdup and (not slowest or (holdup.use or 0) < (map.waiting[slowest].use or 0)) then
        slowest = exit
      end
    end
    port = slowest or port
  end
  return port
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
        elseif feeder and (passes_on(map, feeder) or is_unclear(map, feeder)) then
          table.insert(queue, feeder.node)
        end
      end
    end
  end
  return victims, adapters
end

---Where a chain of waiting ports ends.
---@class Root
---@field port Port
---@field holdup Holdup
---@field beyond "waiting"|"unclear"|"free" what it feeds
---@field victims table[] the ports that wait behind it
---@field adapters Port[] those of them that are adapters' ports

---Takes a port off the list.
---@param map Congestion
---@param port Port
---@param beyond table<Port, string>
---@return Root
local function take_root(map, port, beyond)
  local holdup = map.waiting[port]
  map.waiting[port] = nil
  return { port = port, holdup = holdup, beyond = beyond[port], victims = {}, adapters = {} }
end

---@param map Congestion
---@return Root[]
local function find_roots(map)
  local sure, others, senders, beyond = {}, {}, {}, {}
  for port in pairs(map.waiting) do
    beyond[port] = state_beyond(map, port)
    if port.node.type ~= "switch" then
      table.insert(senders, port)
    else
      table.insert(beyond[port] == "free" and sure or others, port)
    end
  end

  -- The sure roots come off the list first, so that none claims another.
  local roots = {}
  for i, port in ipairs(sure) do
    roots[i] = take_root(map, port, beyond)
  end
  for _, root in ipairs(roots) do
    root.victims, root.adapters = claim(map, root.port)
  end

  -- The waiting of a few senders is lost in the mean of each link on the way, so any other root explains it.
  for _, port in ipairs(#sure + #others > 0 and others or senders) do
    if map.waiting[port] then
      local root = take_root(map, end_of_chain(map, port), beyond)
      root.victims, root.adapters = claim(map, root.port)
      table.insert(roots, root)
    end
  end
  return roots
end

---@param case Case
---@return Root[] roots
---@return table<Port, number> discarding each second, at the ports that are in no chain
function chains.follow(case)
  local map = { case = case, waiting = {}, discarding = {}, unclear = {}, passes_on = {}, visited = {},
    is_measured = {} }
  local too_many = { above = case.rules.waits_per_packet, times = "PortXmitPkts" }
  local has_packets = case.delta:having("PortXmitPkts") > 0
  local waiting = case.delta:each({ WAITS }, has_packets and too_many or nil)
  for _, notable in ipairs { waiting, case.delta:each { DISCARDS } } do
    for port, sample in notable do
      if port.peer and not map.is_measured[port] then
        measure_port(map, port, sample)
      end
    end
  end
  add_full_links(map)
  return find_roots(map), map.discarding
end

return chains
