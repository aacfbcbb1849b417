-- Traffic that is held up or discarded: by a full link, a host that does not take it, or a deadlock.
local cabling = require "ibtally.common.cabling"
local chains = require "ibtally.checks.congestion.chains"
local units = require "ibtally.common.units"

local WAITS = "PortXmitWait"
local DISCARDS = "PortXmitDiscards"

-- A link that waits while it carries less than this share of its capacity is not full.
local BUSY = 0.5

-- One that carries less than this stands still.
local STILL = 0.001

-- From this many discards each second on, jobs fail.
local HEAVY_LOSS = 100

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
    if waits[ranked[i]] >= waits[ranked[1]] * LIKELY_SHARE then
      hosts[#hosts + 1] = cabling.host_of(ranked[i].node)
    end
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

---@param case Case
---@param root Root
local function add_root(case, root)
  local port, holdup, beyond, victims = root.port, root.holdup, root.beyond, root.victims
  local slow = case:find(port, "bottleneck")
  if slow then
    slow.facts.congested = true
    return
  elseif #victims == 0 and not holdup.waits_per_packet and holdup.discards_per_second == 0 then
    return -- a full link that holds up nobody is only well used
  end
  local senders = likely_senders(case, port, root.adapters)
  local kind, severity = classify(port, holdup, beyond)
  case:add(kind, {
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
  local roots, discarding = chains.follow(case)
  for _, root in ipairs(roots) do
    add_root(case, root)
  end
  for port, per_second in pairs(discarding) do
    if not case:find(port, "bottleneck") then
      add_discards(case, port, per_second)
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
  if not holdup.waits_per_packet and (holdup.use or 0) < chains.FULL then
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
