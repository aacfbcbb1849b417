-- Waiting spreads against the flow of traffic, so the cause lies at the last port that waits, or at a full link just
-- beyond it. A full link is always sending, and so hardly waits itself.
local cabling = require "ibtally.common.cabling"
local units = require "ibtally.common.units"

local WAITS = "PortXmitWait"
local DISCARDS = "PortXmitDiscards"
local HIDDEN = { consequence = "congestion cannot be seen" }

-- A link that waits while it carries less than this share of its capacity is not full.
local BUSY = 0.5

-- One that carries this much is.
local FULL = 0.85

-- One that carries less than this stands still.
local STILL = 0.001

-- From this many discards each second on, jobs fail.
local HEAVY_LOSS = 100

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
---@field has_root? boolean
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
        elseif feeder and (map.passes_on[feeder] or is_unclear(map, feeder)) then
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

---@param discards_per_second number
---@return Severity|nil
local function severity_of_loss(discards_per_second)
  if discards_per_second >= HEAVY_LOSS then
    return "critical"
  end
  return discards_per_second > 0 and "major" or nil
end

---Tells a deadlock, and a host that does not take its packets, from a link that is simply full.
---@param port Port
---@param holdup Holdup
---@param beyond string
---@return string kind
---@return Severity|nil
local function classify(port, holdup, beyond)
  local use = holdup.use or BUSY
  local stands_still = use < STILL and (holdup.time_lost or 0) > 1 / 2
  if stands_still and beyond == "waiting" then
    return "deadlock", nil
  elseif use < BUSY and assert(port.peer).node.type ~= "switch" then
    return "slow-receiver", stands_still and "critical" or severity_of_loss(holdup.discards_per_second)
  end
  return "congestion", stands_still and "critical" or severity_of_loss(holdup.discards_per_second)
end

---@param map Congestion
---@param port Port
---@param holdup Holdup
---@param beyond string
local function add_root(map, port, holdup, beyond)
  local victims, adapters = claim(map, port)
  local slow = map.case:find(port, "bottleneck")
  local is_sender = port.node.type ~= "switch"
  if is_sender and map.has_root then
    return -- the waiting of a few senders is lost in the mean of each link on the way
  end
  map.has_root = map.has_root or not is_sender
  if slow then
    slow.facts.congested = true
    return
  elseif #victims == 0 and not holdup.waits_per_packet and holdup.discards_per_second == 0 then
    return -- a full link that holds up nobody is only well used
  end
  local senders = likely_senders(map.case, port, adapters)
  local kind, severity = classify(port, holdup, beyond)
  map.case:add(kind, {
    port = port,
    severity = severity,
    fields = { senders = senders },
    facts = {
      label = port.label,
      holdup = holdup,
      victims = victims,
      next_node = port.peer.node.label,
      beyond = beyond,
      senders = senders,
    },
    weight = #victims,
    counter = WAITS,
    value = holdup.waits_per_packet,
    level = holdup.waits_per_packet,
  })
end

---@param case Case
---@param port Port
---@param per_second number
local function add_discards(case, port, per_second)
  local count = math.floor(per_second * assert(case.delta:get(port)).seconds + 0.5)
  local evidence = "%s discarded %s in %s, while its link was up and it hardly waited."
  case:add("discards", {
    port = port,
    severity = severity_of_loss(per_second),
    message = "packets are discarded here",
    evidence = evidence:format(port.label, units.count(count, "packet"), units.duration(case.delta.seconds)),
    counter = DISCARDS,
    value = count,
    weight = count,
  })
end

---@param case Case
local function run(case)
  local map = { case = case, waiting = {}, discarding = {}, unclear = {}, passes_on = {}, visited = {} }
  for port, sample in case.delta:each { WAITS, DISCARDS } do
    if port.peer then
      measure_port(map, port, sample)
    end
  end

  add_full_links(map)
  for port, per_second in pairs(map.discarding) do
    if not case:find(port, "bottleneck") then
      add_discards(case, port, per_second)
    end
  end

  -- The sure roots come off the list first, so that none claims another. Senders are looked at last.
  local sure, others, senders, beyond = {}, {}, {}, {}
  for port in pairs(map.waiting) do
    beyond[port] = state_beyond(map, port)
    table.insert(port.node.type ~= "switch" and senders or beyond[port] == "free" and sure or others, port)
  end
  local holdups = {}
  for _, port in ipairs(sure) do
    holdups[port] = map.waiting[port]
    map.waiting[port] = nil
  end
  for _, port in ipairs(sure) do
    add_root(map, port, holdups[port], "free")
  end

  for _, ports in ipairs { others, senders } do
    for _, port in ipairs(ports) do
      local root = map.waiting[port] and end_of_chain(map, port)
      if root then
        local holdup = map.waiting[root]
        map.waiting[root] = nil
        add_root(map, root, holdup, beyond[root])
      end
    end
  end
end

---@param label string
---@param holdup Holdup
---@return string
local function holdup_text(label, holdup)
  local discards = units.si(holdup.discards_per_second)
  local share = holdup.time_lost and "an estimated " .. units.percent(holdup.time_lost) or "much"
  local text = ("%s has data and cannot send it for %s of the time"):format(label, share)
  if not holdup.waits_per_packet and (holdup.use or 0) < FULL then
    text = label .. " holds up the ports that feed it"
  elseif not holdup.waits_per_packet then
    text = ("%s is full: it carries %s of what it can"):format(label, units.percent(holdup.use))
  elseif holdup.use then
    text = ("%s, while it carries %s of what it can"):format(text, units.percent(holdup.use))
  end
  if holdup.discards_per_second > 0 then
    text = ("%s, and discards %s packets/s"):format(text, discards)
  end
  return text .. "."
end

---@param facts table
---@return string
local function evidence_of(facts)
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
  return evidence
end

---@param message string
---@return fun(facts: table): string, string
local function describe_as(message)
  return function(facts)
    return message, evidence_of(facts)
  end
end

---@type Check
return {
  needs = { "errors", "traffic" },
  settings = {
    waits_per_packet = 10,
    least_waits_per_second = 1000,
    time_lost = 0.05, -- the share of the time that a port must also lose
    discards_per_second = 0.1,
  },
  kinds = {
    deadlock = {
      severity = "critical",
      rank = 32,
      advice = "Have the subnet manager route the fabric again, with an engine that makes no credit loops.",
      describe = describe_as("traffic stands still in a circle"),
      spreads = true,
    },
    ["slow-receiver"] = {
      severity = "major",
      rank = 115,
      advice = "The link is not full, so look at that host: its PCIe link, its memory load and its driver's log.",
      describe = describe_as("the host does not take its packets"),
      spreads = true,
    },
    discards = {
      severity = "major",
      rank = 117,
      advice = "Look for an MTU that differs, and for a receiver that stalls now and then.",
    },
    congestion = {
      severity = "minor",
      rank = 150,
      advice = "Find why so much is sent this way, and spread it out.",
      describe = describe_as("traffic backs up here"),
      spreads = true,
    },
  },
  run = run,
}
