-- Bad cables, the damage that spreads from them, and partition mismatches.
local rules = require "ibtally.diagnosis.rules"
local units = require "ibtally.units"

local BAD_SYMBOLS_PER_BLOCK = 16 -- the fewest that RS(544,514) cannot repair

---Estimates the bit error rate of what a port receives.
---@param port Port
---@param sample Sample
---@return number|nil effective
---@return number|nil raw before error correction
local function bit_error_rate(port, sample)
  if not port.gbps then return nil end
  local bits = port.gbps * 1e9 * sample.seconds
  local errors = math.max(sample:at_least("SymbolErrorCounter"),
    sample:at_least("PortFECUncorrectableBlockCtr") * BAD_SYMBOLS_PER_BLOCK)
  return errors > 0 and errors / bits or nil, sample:at_least("PortFECCorrectedSymbolCtr") / bits
end

---@param case Case
---@param port Port
---@param sample Sample
---@return table|nil finding
---@return boolean too_few errors came too fast, but were too few to give a rate
local function judge(case, port, sample)
  local rose, total, over, too_few = {}, 0, nil, false
  for counter, limit in pairs(rules.per_hour) do
    local count = sample:at_least(counter)
    if count > 0 then
      total = total + count
      rose[#rose + 1] = ("%s +%d%s"):format(counter, count, sample:state(counter) == "ok" and "" or " or more")
      local too_fast = count / sample.seconds * 3600 > limit
      over = over or too_fast and (limit == 0 or count >= rules.least_errors) and counter
      too_few = too_few or too_fast
    end
  end
  local rate, raw = bit_error_rate(port, sample)
  if raw and raw > rules.raw_bit_error_rate then
    rose[#rose + 1], over = ("bit error rate %.0e before correction"):format(raw), over or "PortFECCorrectedSymbolCtr"
  end
  if not over then return nil, too_few end

  local evidence = ("At %s: %s%s."):format(port.label, table.concat(rose, ", "),
    rate and ("; bit error rate about %.0e"):format(rate) or "")
  if total == sample:at_least("PortRcvErrors") and total > 0 then
    evidence = evidence .. " With no other errors, the sender may be at fault instead."
  end
  local known = case:found("bad-cable", port)
  if known then
    known.evidence, known.weight = known.evidence .. " " .. evidence, known.weight + total
  end
  return known or case:add("bad-cable", { port = port, message = "errors arrive on this cable", evidence = evidence,
    weight = total, counter = over, value = sample:at_least(over), bit_error_rate = rate }), false
end

---Follows packets that are marked as bad from a switch to wherever they went, and takes those ports off the list.
---A switch that could not be read may have passed them on.
---@param case Case
---@param node Node
---@param marked table<Port, number>
---@return integer ports
local function follow(case, node, marked)
  local queue, visited, count = { node }, { [node] = true }, 0
  for _, at in ipairs(queue) do
    for _, exit in ipairs(at.type == "switch" and at:ports() or {}) do
      local far = exit.peer
      if far and (marked[far] or not case.delta:get(far)) then
        marked[far], count = nil, count + (marked[far] and 1 or 0)
        if not visited[far.node] then visited[far.node], queue[#queue + 1] = true, far.node end
      end
    end
  end
  return count
end

---Reports marked packets that no bad cable explains, once for each switch that they come from.
---@param case Case
---@param marked table<Port, number>
local function add_unexplained(case, marked)
  local fed = {}
  for port in pairs(marked) do fed[port.node] = true end
  for _, sources_only in ipairs { true, false } do
    for port, count in pairs(marked) do
      if count >= rules.least_errors and port.peer and not (sources_only and fed[port.peer.node]) then
        local others = math.max(follow(case, port.peer.node, marked) - 1, 0)
        marked[port] = nil
        case:add("upstream-damage", { port = port, message = "packets arrive already damaged", weight = count,
          counter = "PortRcvRemotePhysicalErrors", value = count,
          evidence = ("%d packets came from %s already marked as bad%s. No bad cable was seen before it."):format(count,
            port.peer.node.short_name, others > 0 and ", as at " .. units.count(others, "other port") or "") })
      end
    end
  end
end

---@param case Case
local function note_window(case)
  local ports_at, usual = {}, nil
  for _, port in ipairs(case.after.ports) do
    local gbps = port.peer and port.gbps
    if gbps then
      ports_at[gbps] = (ports_at[gbps] or 0) + 1
      if not usual or ports_at[gbps] > ports_at[usual] then usual = gbps end
    end
  end
  local needed = usual and rules.least_errors / (usual * 1e9 * rules.bit_error_rate)
  if needed and case.delta.count > 0 and case.delta.seconds < needed then
    case.notes[#case.notes + 1] = ("Window too short to rule out a bit error rate of %.0e: %.3g Gb/s needs %s."):format(
      rules.bit_error_rate, usual, units.duration(math.ceil(needed)))
  end
end

---@param case Case
return function(case)
  local watched, bad, doubtful, marked = { "PortFECCorrectedSymbolCtr" }, {}, {}, {}
  for counter in pairs(rules.per_hour) do watched[#watched + 1] = counter end
  for port, sample in case.delta:each(watched) do
    local finding, too_few = judge(case, port, sample)
    bad[port] = finding
    if too_few then doubtful[#doubtful + 1] = port.label end
  end
  for port, sample in case.delta:each { "PortRcvRemotePhysicalErrors" } do
    local count = sample:at_least("PortRcvRemotePhysicalErrors")
    marked[port] = count > 0 and count or nil
  end
  for port, finding in pairs(bad) do
    local reached = follow(case, port.node, marked)
    if reached > 0 then
      finding.evidence = ("%s The damage reaches %s."):format(finding.evidence, units.count(reached, "more port"))
    end
  end
  add_unexplained(case, marked)
  if #doubtful > 0 then
    case.notes[#case.notes + 1] = ("Too few errors to tell in this window, at %s: try a longer --window."):format(
      units.some(doubtful))
  end
  note_window(case)

  for port, sample in case.delta:each { "PortRcvConstraintErrors", "PortXmitConstraintErrors" } do
    local count = sample:at_least("PortRcvConstraintErrors") + sample:at_least("PortXmitConstraintErrors")
    if count > rules.constraint_errors then
      case:add("partition-mismatch", { port = port, message = "packets are refused for their partition", weight = count,
        value = count, evidence = ("%s refused %s of a partition that it is not in."):format(port.label,
          units.count(count, "packet")) })
    end
  end
end
