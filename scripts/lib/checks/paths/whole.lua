-- Judges an audit of the whole subnet's tables, with one finding for each cause.
local subjects = require "ibtally.common.subjects"
local units = require "ibtally.common.units"

local whole = {}

-- A finding names this many of a loop's ports.
local PORTS_NAMED = 12

---Names what several dead ends may have in common, or gives nil for a route whose cause is its own.
---@param way table one of `Routes:faults`
---@return string|nil
local function shared_cause(way)
  if way.outcome ~= "dead-end" then
    return nil
  elseif way.last.number ~= 0 then
    return not way.last.peer and "stale" or nil
  end

  local lids = {}
  for i, port in ipairs(way.receivers) do
    lids[i] = port.lid
  end
  return table.concat(lids, " ")
end

---@param ways table[]
---@return table[][] groups each of the routes that fail for one cause
local function by_cause(ways)
  local groups, group_of = {}, {}
  for _, way in ipairs(ways) do
    local cause = shared_cause(way) or way
    if not group_of[cause] then
      group_of[cause] = {}
      table.insert(groups, group_of[cause])
    end
    table.insert(group_of[cause], way)
  end
  return groups
end

---Adds one finding for the same dead end at several switches.
---@param case Case
---@param ways table[]
local function add_shared(case, ways)
  local switches, receivers, is_listed = {}, {}, {}
  for i, way in ipairs(ways) do
    switches[i] = way.switch.label
    for _, port in ipairs(way.receivers) do
      if not is_listed[port] then
        is_listed[port] = true
        table.insert(receivers, port.node.label)
      end
    end
  end

  local is_stale = ways[1].last.number ~= 0
  local trouble = is_stale and "still route by ports that are down" or "have no route to " .. units.some(receivers)
  case:add("dead-end", {
    subject = subjects.subnet(),
    part = is_stale and "down" or ways[1].receivers[1].guid,
    message = ("%s %s"):format(units.count(#switches, "switch"), trouble),
    evidence = ("Packets to %s end at %s."):format(units.some(receivers), units.some(switches)),
    facts = { switches = switches },
  })
end

---@param case Case
---@param gaps table[]
local function judge_gaps(case, gaps)
  local of_leaves, of_others = {}, {}
  for _, gap in ipairs(gaps) do
    table.insert(gap.of_leaves and of_leaves or of_others, ("%s with %s"):format(gap.from.label, gap.to.label))
  end

  if #of_leaves > 0 then
    case:add("unrouted", {
      subject = subjects.subnet(),
      message = ("no route joins %s of leaves"):format(units.count(#of_leaves, "pair")),
      evidence = ("No route joins the hosts of %s. No path leads up and then down between them."):format(
        units.some(of_leaves)),
      facts = { pairs = of_leaves },
    })
  end
  if #of_others > 0 then
    local note = "No route joins the hosts of %s, as is usual for hosts on spines under up-down routing."
    table.insert(case.notes, note:format(units.some(of_others)))
  end
end

---@param case Case
---@param audit table
local function judge_credits(case, audit)
  local loop = audit.credit_loops[1]
  if not loop then
    return
  end
  local ports, lanes = {}, {}
  for i, channel in ipairs(loop) do
    ports[i], lanes[i] = channel.port.label, channel.lane
  end
  local ring = units.some(ports, PORTS_NAMED)

  if audit.undecided then
    local message = "the routes by %s make a credit loop unless virtual lanes part them, which is not known: %s"
    case:doubt { kind = "no-lanes", message = message:format(ring, audit.undecided) }
    return
  end
  -- The routing engine is the one cause of them all.
  case:add("credit-loop", {
    subject = subjects.subnet(),
    message = "the routes make a credit loop",
    evidence = ("Each of %s can wait for the next, in a ring. Under load, traffic can stall there."):format(ring),
    facts = { ports = ports, lanes = lanes, loops = #audit.credit_loops },
  })
end

---@param case Case
---@param audit table from `Routes:audit`
---@param add_way fun(case: Case, way: table) adds the finding of a route that fails for a cause of its own
function whole.judge(case, audit, add_way)
  for _, ways in ipairs(by_cause(audit.faults)) do
    if #ways == 1 then
      add_way(case, ways[1])
    else
      add_shared(case, ways)
    end
  end
  judge_gaps(case, audit.gaps)
  judge_credits(case, audit)

  for _, port in ipairs(audit.left_out) do
    local message = "an adapter is not Active or has no LID, so its routes were not followed"
    case:doubt { kind = "not-active", port = port, message = message, advice = "`ibtally health` says why" }
  end
  if audit.adapters < 2 then
    local message = "fewer than two adapters are in service on a switch, so there is no route to check"
    case:doubt { kind = "no-routes", message = message }
  end
end

return whole
