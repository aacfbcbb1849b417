script {
  summary = "Try each source of counters in turn, and say what works, what does not, and why",
  description = "Run this first on a new host. Add --trace to see every MAD.",
}

local units = require "ibtally.units"

-- The PMA and sysfs read the same hardware counters, so a sysfs reading must lie between two PMA readings.
local function compare_with_sysfs(device, number)
  local link
  for _, candidate in ipairs(assert(rdma.links())) do
    if candidate.device == device and candidate.port == number then link = candidate end
  end
  if not link then return nil, device .. "/" .. number .. " is not in this host's sysfs" end
  local port = assert(fabric.locate())
  local before, middle, after = assert(pma.read(port)), assert(rdma.port_counters(link)), assert(pma.read(port))
  local same, different = 0, {}
  for _, counter in ipairs(middle:names("ok")) do
    if before:state(counter) == "ok" and after:state(counter) == "ok" then
      if before[counter] <= middle[counter] and middle[counter] <= after[counter] then
        same = same + 1
      else
        different[#different + 1] = ("%s is %s by PMA and %s in sysfs"):format(counter, after:exact(counter),
          middle:exact(counter))
      end
    end
  end
  if #different > 0 then return false, units.some(different) .. ": please report this, with --trace" end
  return same > 0 or nil, units.count(same, "counter") .. " agree"
end

local function describe_devices()
  local names = {}
  for i, link in ipairs(assert(rdma.links())) do
    names[i] = ("%s/%d (%s, %s)"):format(link.device, link.port, link.link_layer, link.state)
  end
  return #names > 0 or nil, #names > 0 and units.some(names, 8) or "none: load the adapter's driver"
end

local function ask_neighbour()
  local port = assert(fabric.locate("0", { linked = true }))
  if port.node.type == "switch" then return true, "this host is the switch " .. port.node.short_name end
  if not port.peer then return nil, "the local port answers, but not its neighbour: check the cable and the M_Key" end
  local sample = assert(pma.read(port.peer))
  return true, ("%s answers, with %d-bit data counters"):format(port.peer.label, sample:bits("PortXmitData"))
end

local function read_netlink()
  local link = assert(rdma.links())[1]
  if not link then return nil, "there is no RDMA port" end
  return true, ("%d hardware counters on %s; %s"):format(#assert(rdma.counters(link)):names(), link.device,
    units.count(#assert(rdma.qp_counters()), "QP counter"))
end

-- Each check gives true (works), false (is wrong) or nil (cannot be used), and a sentence.
local CHECKS = {
  { "devices", describe_devices },
  { "permissions", function() return true, ("%s/%d is open for management traffic"):format(fabric.device()) end },
  { "SMP", needs = "permissions", function()
    local port = assert(fabric.locate())
    return true, ("the local port is %s, LID %d, %s"):format(port.label, port.lid, port.state)
  end },
  { "SA", needs = "permissions", advice = "is a subnet manager running? Sweeps use SL 0 without one",
    function() return true, "the subnet manager answers at LID " .. assert(fabric.manager()) end },
  { "PMA", needs = "permissions", advice = "the port must be Active, and in the default partition (see --pkey-index)",
    function()
      local sample = assert(pma.read(assert(fabric.locate())))
      return true, ("the local port gives %d counters"):format(#sample:names())
    end },
  { "neighbour", needs = "SMP", ask_neighbour },
  { "sysfs", needs = "PMA", function() return compare_with_sysfs(fabric.device()) end },
  { "netlink", read_netlink },
  { "ACM", advice = "only acmperf needs it",
    function() return true, ("ibacm answers, with %d counters"):format(#assert(acm.counters()):names()) end },
}

function main()
  -- Each line below says why; the records of what failed are for the machine formats.
  out.view("unchecked", function() end)
  local worked = {}
  for _, check in ipairs(CHECKS) do
    local name = check[1]
    local works, message
    if check.needs and not worked[check.needs] then
      message = "not tried, since the " .. check.needs .. " check did not pass"
    else
      local ran, result, sentence = pcall(check[2])
      if not ran and type(result) == "string" then error(result, 0) end
      if ran then works, message = result, sentence else message = result.message end
      if not ran and check.advice then message = message .. " (" .. check.advice .. ")" end
    end
    worked[name] = works
    local word = works and "ok" or works == false and "WRONG" or "no"
    local text = ("%-12s%s%s"):format(name, term.style(("%-6s"):format(word), works and "green" or "red"),
      term.wrap(message, 79, 18))
    out.record("check", { check = name, works = works == true, message = message, text = text })
    if works == false then
      out.finding { kind = "mismatch", check = name, message = message, text = false }
    elseif not works then
      out.unchecked { kind = "unavailable", check = name, message = message }
    end
  end
end
