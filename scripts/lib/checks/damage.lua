-- Bad cables, and the damage that spreads from them.
local ber = require "ibtally.measure.ber"
local cabling = require "ibtally.common.cabling"
local rises = require "ibtally.measure.rises"
local units = require "ibtally.common.units"

local UNCORRECTABLE = "PortFECUncorrectableBlockCtr"
local CORRECTED = "PortFECCorrectedSymbolCtr"
local MARKED = "PortRcvRemotePhysicalErrors"

-- The fewest that RS(544,514) cannot repair.
local BAD_SYMBOLS_PER_BLOCK = 16

-- At these speeds a link sends a failed block again, so it is not lost.
local RETRANSMITS = { HDR = true, NDR = true, XDR = true }

local HIDDEN_BY_CORRECTED = {
  consequence = "the raw bit error rate cannot be measured",
  advice = "`ibtally perfquery -R -T LID PORT` clears it",
}

---What arrived at one end of a cable.
---@class DamagedEnd
---@field label string
---@field rises Rise[]
---@field bit_error_rate? number
---@field raw_bit_error_rate? number before error correction, if that is above its limit

---@param port Port
---@param sample Sample
---@param rules Rules
---@return DamagedEnd
local function measure(port, sample, rules)
  local measured = { label = port.label, rises = {} }
  for _, counter in ipairs(rises.CABLE) do
    measured.rises[#measured.rises + 1] = rises.measure(sample, counter, rules)
  end
  if not port.gbps then
    return measured
  end

  local bits = port.gbps * 1e9 * sample.seconds
  local in_blocks = sample:at_least(UNCORRECTABLE) * BAD_SYMBOLS_PER_BLOCK
  local errors = math.max(sample:at_least("SymbolErrorCounter"), in_blocks)
  if errors > 0 then
    measured.bit_error_rate = errors / bits
  end
  local raw = sample:at_least(CORRECTED) / bits
  if raw > rules.raw_bit_error_rate then
    measured.raw_bit_error_rate = raw
  end
  return measured
end

---Tells whether a link's failed blocks were all sent again, as its working counters of real errors show.
---@param port Port
---@param sample Sample
---@param measured DamagedEnd
---@return boolean
local function only_retransmits(port, sample, measured)
  for _, rise in ipairs(measured.rises) do
    local is_lesser = rise.counter == UNCORRECTABLE or rise.counter == "LinkErrorRecoveryCounter" and not rise.enough
    if rise.too_fast and not is_lesser then
      return false
    end
  end
  local errors_would_show = sample:state("SymbolErrorCounter") == "ok" and sample:state("PortRcvErrors") == "ok"
  return RETRANSMITS[port.speed] == true and errors_would_show and not measured.raw_bit_error_rate
end

---@param case Case
---@param port Port
---@param sample Sample
---@return Finding|nil finding
---@return boolean too_few errors came too fast, but were too few to give a rate
local function judge(case, port, sample)
  local measured = measure(port, sample, case.rules)
  local total = 0
  local over, too_few
  for _, rise in ipairs(measured.rises) do
    total = total + rise.count
    if rise.too_fast and rise.enough then
      over = over or rise.counter
    elseif rise.too_fast then
      too_few = true
    end
  end
  if measured.raw_bit_error_rate then
    over = over or CORRECTED
  end
  if not over then
    return nil, too_few == true
  end

  local kind = "bad-cable"
  if only_retransmits(port, sample, measured) then
    kind = "degrading-link"
    measured.bit_error_rate = nil -- none of those bits got through
  end
  local finding = case:add(kind, {
    port = port,
    facts = { ends = {}, seconds = sample.seconds },
    weight = 0,
    counter = over,
    value = sample:at_least(over),
    bit_error_rate = measured.bit_error_rate,
  })
  table.insert(finding.facts.ends, measured)
  finding.weight = finding.weight + total
  return finding, false
end

---The ports that receive packets which are already marked as bad, and that nothing has explained yet.
---@class Spread
---@field marked table<Port, number>
---@field visited table<Node, boolean>

---Follows marked packets from a switch to wherever they went, and takes those ports off the list.
---A switch that could not be read may have passed them on.
---@param case Case
---@param spread Spread
---@param start Node
---@return table[] victims
local function follow(case, spread, start)
  local victims = {}
  local queue = { start }
  for _, node in ipairs(queue) do
    if node.type == "switch" and not spread.visited[node] then
      spread.visited[node] = true
      for _, exit in ipairs(node:ports()) do
        local far = exit.peer
        if far and spread.marked[far] then
          spread.marked[far] = nil
          table.insert(victims, cabling.identify(far))
          table.insert(queue, far.node)
        elseif far and not case.delta:get(far) then
          table.insert(queue, far.node)
        end
      end
    end
  end
  return victims
end

---Takes off the list the ports that a bad cable's packets can reach, by the routes and by way of marked ports.
---@param case Case
---@param spread Spread
---@param arrival Port
---@return table[] victims
local function follow_routes(case, spread, arrival)
  if not next(spread.marked) or not arrival.peer then
    return follow(case, { marked = spread.marked, visited = {} }, arrival.node)
  end
  local reachable = { marked = {}, visited = {} }
  for _, port in ipairs(case:routes():onward(arrival)) do
    reachable.marked[port] = spread.marked[port]
  end
  local before = {}
  for port in pairs(reachable.marked) do
    table.insert(before, port)
  end
  local victims = follow(case, reachable, arrival.node)
  for _, port in ipairs(before) do
    spread.marked[port] = reachable.marked[port]
  end
  return victims
end

---Reports marked packets that no bad cable explains, once for each switch that they come from.
---@param case Case
---@param spread Spread
local function add_unexplained(case, spread)
  local passes_on = {}
  for port in pairs(spread.marked) do
    passes_on[port.node] = true
  end
  -- First the switches where the damage starts, and then any that pass it round in a circle.
  for _, sources_only in ipairs { true, false } do
    for port, count in pairs(spread.marked) do
      local sender = port.peer and port.peer.node
      if sender and count >= case.rules.least_errors and not (sources_only and passes_on[sender]) then
        spread.marked[port] = nil
        local facts = { packets = count, sender = sender.label, receiver = port.label }
        facts.victims = follow(case, spread, sender)
        for _, victim in ipairs(follow(case, spread, port.node)) do
          table.insert(facts.victims, victim)
        end
        case:add("upstream-damage", { port = port, facts = facts, weight = count, counter = MARKED, value = count })
      end
    end
  end
end

---Gives the rate that most links run at.
---@param ports Port[]
---@return number|nil
local function usual_gbps(ports)
  local ports_at = {}
  local usual
  for _, port in ipairs(ports) do
    local gbps = port.peer and port.gbps
    if gbps then
      ports_at[gbps] = (ports_at[gbps] or 0) + 1
      if not usual or ports_at[gbps] > ports_at[usual] then
        usual = gbps
      end
    end
  end
  return usual
end

---Says what a quiet link has proved, if that is less than the site wants.
---@param case Case
local function note_window(case)
  local gbps = usual_gbps(case.after.ports)
  if not gbps or case.delta.count == 0 then
    return
  end
  local wanted = case.rules.bit_error_rate
  local least_rate = case.rules.least_errors / (gbps * 1e9 * case.delta.seconds)
  if wanted > 0 and least_rate > wanted then
    local needed = math.ceil(case.delta.seconds * least_rate / wanted)
    local longer = case.waited and ("--window %.0fs"):format(needed) or units.duration(needed)
    local text = "It rules out bit error rates above %.0e; %s would reach %.0e."
    case.rules_out = text:format(least_rate, longer, wanted)
  end
end

---@param case Case
local function run(case)
  local spread = { marked = {}, visited = {} }
  for port, sample in case.delta:each { MARKED } do
    local count = sample:at_least(MARKED)
    spread.marked[port] = count > 0 and count or nil
  end

  local too_few_at = {}
  for port, sample in case.delta:each { CORRECTED, unpack(rises.CABLE) } do
    local finding, too_few = judge(case, port, sample)
    if finding and finding.kind == "bad-cable" then
      finding.facts.victims = finding.facts.victims or {}
      for _, victim in ipairs(follow_routes(case, spread, port)) do
        table.insert(finding.facts.victims, victim)
      end
    elseif too_few then
      table.insert(too_few_at, port.label)
    end
    if port.peer and not case:has_phy_count(port, "phy_corrected_bits") then
      case:doubt_counter(port, sample, CORRECTED, HIDDEN_BY_CORRECTED)
    end
  end
  add_unexplained(case, spread)

  if #too_few_at > 0 then
    local remedy = case.waited and "try a longer --window" or "compare readings that are further apart"
    local note = "Too few errors to tell in this window, at %s: %s."
    table.insert(case.notes, note:format(units.some(too_few_at), remedy))
  end
  note_window(case)
end

---@param measured DamagedEnd
---@return string
local function end_text(measured)
  local parts = {}
  local burst = false
  for i, rise in ipairs(measured.rises) do
    parts[i] = rises.text(rise)
    burst = burst or rise.burst == true
  end
  if measured.raw_bit_error_rate then
    table.insert(parts, ("bit error rate %.0e before correction"):format(measured.raw_bit_error_rate))
  end

  local text = ("At %s: %s"):format(measured.label, table.concat(parts, ", "))
  if burst then
    return text .. ", perhaps in one burst; a history would show when."
  elseif measured.bit_error_rate then
    text = ("%s; bit error rate about %.0e"):format(text, measured.bit_error_rate)
  end
  if #parts == 1 and measured.rises[1] and measured.rises[1].counter == "PortRcvErrors" then
    return text .. ". With no other errors, the sender may be at fault instead."
  end
  return text .. "."
end

---@param measured table from the check of the physical layer
---@param previous? string the end that the sentence before is about
---@return string
local function rates_text(measured, previous)
  local parts = {}
  for i, over in ipairs(measured.over) do
    parts[i] = ("%s bit error rate %s (limit %s)"):format(over.stage, ber.text(over.rate), ber.text(over.limit))
  end
  local span = measured.lifetime and ", as a mean since the last clear" or ""
  local where = measured.label == previous and "In its PHY" or "At " .. measured.label
  return ("%s: %s%s."):format(where, table.concat(parts, ", "), span)
end

---@param facts table
---@return string
local function ends_text(facts)
  local sentences, previous = {}, nil
  for i, measured in ipairs(facts.ends) do
    sentences[i] = end_text(measured)
    previous = measured.label
  end
  for _, measured in ipairs(facts.bit_error_rates or {}) do
    table.insert(sentences, rates_text(measured, previous))
    previous = measured.label
  end
  return table.concat(sentences, " ")
end

---@param victims table[]
---@return string
local function victims_text(victims)
  if #victims == 0 then
    return ""
  end
  return (" The damaged packets also arrive at %s, whose cables are not at fault."):format(
    units.count(#victims, "other port"))
end

---@param facts table
---@return string message
---@return string evidence
local function describe_bad_cable(facts)
  return "errors arrive on this cable", ends_text(facts) .. victims_text(facts.victims)
end

---@param facts table
---@return string message
---@return string evidence
local function describe_degrading(facts)
  if #facts.ends == 0 then
    return "its bit error rate is too high", ends_text(facts)
  end
  return "blocks fail, and are sent again", ends_text(facts) .. " The link sent them again, and lost nothing."
end

---@param facts table
---@return string message
---@return string evidence
local function describe_upstream(facts)
  local evidence = "%.0f packets reached %s already damaged. That happened at %s or on a cable into it, "
    .. "but no port that was read counted the errors."
  return "packets arrive already damaged",
    evidence:format(facts.packets, facts.receiver, facts.sender) .. victims_text(facts.victims)
end

---@type Check
return {
  needs = { "errors" },
  uses = { "fec" },
  settings = {
    bit_error_rate = 1e-12, -- what a window should be long enough to rule out
    raw_bit_error_rate = 1e-5, -- before error correction
  },
  kinds = {
    ["bad-cable"] = {
      severity = "critical",
      rank = 40,
      advice = "Reseat and clean both ends; if it goes on, replace the cable.",
      describe = describe_bad_cable,
      cable = true,
      bit_errors = true,
      loses_packets = true,
    },
    ["upstream-damage"] = {
      severity = "major",
      rank = 110,
      advice = "This cable is not at fault: check the switch that sends.",
      describe = describe_upstream,
      spreads = true,
    },
    ["degrading-link"] = {
      severity = "minor",
      rank = 145,
      advice = "Nothing is urgent. Clean and reseat it at the next maintenance.",
      describe = describe_degrading,
      cable = true,
      bit_errors = true,
    },
  },
  run = run,
}
