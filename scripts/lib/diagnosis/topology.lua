-- What has gone or moved, what runs too slowly, and identities that clash.
local cabling = require "ibtally.cabling"
local units = require "ibtally.units"

---Reports one difference between an earlier topology and the present one.
---@param case Case
---@param change table
---@param when string
local function add_change(case, change, when)
  local kind, evidence = change.kind, change.message
  local lit = 0
  for _, port in ipairs(kind:match("^missing") and change.border or {}) do
    local neighbour = case.after.fabric:find(port.peer)
    if neighbour and not neighbour.peer and neighbour.physical_state == "LinkUp" then lit = lit + 1 end
    case:explain(neighbour)
  end
  for _, node in ipairs(kind:match("^missing") and change.nodes or {}) do
    for _, port in ipairs(node:ports()) do case:explain(port) end
  end
  if lit > 0 then
    kind, evidence = "silent-node", "Its links are up, but it has stopped answering: " .. evidence
  elseif kind == "missing-node" then
    evidence = evidence .. ": the host is down, or its cable is out"
  elseif kind == "missing-cable" or kind == "moved-cable" then
    case:explain(change.port)
    case:explain(change.port.peer)
  elseif kind == "slower-link" then
    kind = "slow-link"
  end
  case:add(kind, { port = change.port, node = change.node, message = change.message,
    evidence = ("%s (%s)."):format(evidence, when), weight = change.nodes and #change.nodes })
end

---@param case Case
local function check_identities(case)
  local seen = {}
  for _, port in ipairs(case.after.ports) do
    local node, twin = port.node, port.shares_lid_with
    if node.duplicate and not seen[node.guid] then
      local places = {}
      for _, other in ipairs(case.after.fabric:nodes { all_shards = true }) do
        local entry = other.guid == node.guid and cabling.links(other:ports())[1]
        if entry then places[#places + 1] = cabling.place { port = entry } end
      end
      seen[node.guid] = true
      case:add("duplicate-guid", { node = node, message = units.count(#places, "node") .. " have one GUID",
        evidence = ("%d nodes have this GUID: %s."):format(#places, table.concat(places, ", and ")) })
    elseif twin and twin.node.guid ~= node.guid and not seen["lid " .. port.lid] then
      seen["lid " .. port.lid], seen["lid " .. twin.lid] = true, true
      case:add("duplicate-lid", { node = node, message = ("two ports have LID %d"):format(port.lid),
        evidence = ("%s and %s (%s) both have LID %d."):format(node.short_name, twin.node.short_name, twin.guid,
          port.lid) })
    end
    if twin or node.duplicate then case:explain(port) end
  end
end

---@param case Case
return function(case)
  for _, link in ipairs(cabling.links(case.after.ports)) do
    local shortfall = cabling.shortfall(link, case.options.expect_gbps)
    if shortfall then
      case:add("slow-link", { port = link, message = shortfall, evidence = "It " .. shortfall .. ".",
        weight = -link.gbps })
    end
  end
  check_identities(case)

  -- Hardware that arrives is a finding only against what was expected.
  for _, change in ipairs(cabling.compare(case.before, case.after)) do
    if not change.kind:match("^extra") and change.kind ~= "faster-link" then
      add_change(case, change, "since the first reading")
    end
  end
  local expect = case.options.expect
  for _, change in ipairs(expect and cabling.compare(expect, case.after) or {}) do
    if change.kind ~= "faster-link" then add_change(case, change, "compared with " .. expect.file) end
  end
end
