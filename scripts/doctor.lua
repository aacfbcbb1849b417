script {
  summary = "Try each source of counters in turn, and say what works, what does not, and why",
  description = "Run this first on a new host. Add --trace to see every MAD.",
}

local managers = require "ibtally.measure.managers"
local units = require "ibtally.common.units"

-- Each check gives true (works), false (is wrong) or nil (cannot be used), and a sentence.
-- A call that fails under `assert` means "cannot be used" too, and its error is the sentence.

local function check_devices()
  local links = assert(rdma.links())
  if #links == 0 then
    return nil, "none: load the adapter's driver"
  end
  local names = {}
  for _, link in ipairs(links) do
    table.insert(names, ("%s/%d (%s, %s)"):format(link.device, link.number, link.link_layer, link.state))
  end
  return true, units.some(names, 8)
end

local function check_permissions()
  local device, number = fabric.device()
  return true, ("%s/%d is open for management traffic"):format(device, number)
end

local function check_smp()
  local port = assert(fabric.locate())
  return true, ("the local port is %s, LID %d, %s"):format(port.label, port.lid, port.state)
end

local function check_sa()
  local lid = assert(fabric.manager())
  return true, "the subnet manager answers at LID " .. lid
end

local function check_managers()
  if not fabric.traits().counters then
    return nil, "a saved topology does not hold them", "absent"
  end
  local found = fabric.discover()
  local seen = managers.of { fabric = found, sweep = pma.sweep({ found.origin }, { sets = { "managers" } }) }
  if not seen then
    return nil, "the source gave nothing about them", not fabric.traits().live and "absent" or nil
  elseif #managers.in_state(seen, "master") ~= 1 then
    return nil, managers.text(seen) .. " (`ibtally health` says what to do)"
  end
  return true, managers.text(seen)
end

local function check_pma()
  local port = assert(fabric.locate(nil, { by_sa = true }))
  local sample = assert(pma.read(port))
  return true, ("the local port gives %d counters"):format(#sample:names())
end

local function check_neighbour()
  local port = assert(fabric.locate("0", { linked = true }))
  if port.node.type == "switch" then
    return true, "this host is the switch " .. port.node.short_name
  elseif not port.peer then
    return nil, "the local port answers, but not its neighbour: check the cable and the M_Key"
  end
  local sample = assert(pma.read(port.peer))
  return true, ("%s answers, with %d-bit data counters"):format(port.peer.label, sample:bits("PortXmitData"))
end

-- Lists the ports here and next door. A switch has many neighbours.
local function nearby_ports()
  local port = assert(fabric.locate("0", { linked = true }))
  if port.node.type ~= "switch" then
    return { port, port.peer }
  end
  local ports = {}
  for _, own in ipairs(port.node:ports()) do
    if own.peer then
      table.insert(ports, own)
      table.insert(ports, own.peer)
    end
  end
  return ports
end

local function check_phy()
  local ends = nearby_ports()
  local sweep = pma.sweep(ends, { sets = { "phy_errors" }, report = false })
  local answering, withholding = {}, {}
  local is_only_local = true
  for port, sample in sweep:each() do
    local state = sample:state("phy_received_bits")
    if state == "failed" then
      table.insert(withholding, port.label)
    elseif state ~= "absent" then
      table.insert(answering, port.label)
      is_only_local = is_only_local and port.node == ends[1].node
    end
  end

  if #withholding > 0 then
    local advice = "if the subnet manager sets VS keys, name its file with --vs-keys; or do without, by --no-phy"
    return nil, ("%s should give PHY data, and gave none: %s"):format(units.some(withholding, 3), advice), "failed"
  elseif #answering == 0 then
    return nil, "no PHY counters here: they need NVIDIA's recent firmware"
  elseif is_only_local then
    return nil, "only this node has PHY counters, and its neighbour has none: they need NVIDIA's recent firmware"
  end
  return true, ("%d of %s here give bit error counts"):format(#answering, units.count(#ends, "port"))
end

-- Gives one of this host's ports, or with no device the first.
local function find_host_link(device, number)
  local links = assert(rdma.links())
  for _, link in ipairs(links) do
    if not device or link.device == device and link.number == number then
      return link
    end
  end
  return nil
end

-- The PMA and sysfs read the same error counters, so a sysfs reading must lie between two PMA readings.
-- Traffic is left out: mlx5 gives sysfs that of the function's virtual port, and the PMA that of the wire.
local function compare_with_pma(link)
  local port = assert(fabric.locate(nil, { by_sa = true }))
  local before = assert(pma.read(port))
  local sysfs = assert(rdma.port_counters(link))
  local after = assert(pma.read(port))

  local agreeing = 0
  local differences = {}
  for _, counter in ipairs(sysfs:names("ok")) do
    local is_traffic = pma.describe(counter).set == "traffic"
    if not is_traffic and before:state(counter) == "ok" and after:state(counter) == "ok" then
      if before[counter] <= sysfs[counter] and sysfs[counter] <= after[counter] then
        agreeing = agreeing + 1
      else
        local difference = ("%s is %s by PMA and %s in sysfs"):format(
          counter, after:exact(counter), sysfs:exact(counter))
        table.insert(differences, difference)
      end
    end
  end

  if #differences > 0 then
    return false, units.some(differences) .. ": please report this, with --trace"
  end
  local sentence = units.count(agreeing, "error counter") .. " agree"
  if agreeing == 0 then
    return nil, sentence
  end
  return true, sentence
end

local function check_sysfs(passed)
  local device, number
  if passed.permissions then
    device, number = fabric.device()
  end
  local link = find_host_link(device, number)
  if not link then
    return nil, device and ("%s/%d is not in this host's sysfs"):format(device, number) or "there is no RDMA port"
  elseif passed.PMA then
    return compare_with_pma(link)
  end

  local readable = #assert(rdma.port_counters(link)):names("ok")
  local sentence = ("%s/%d gives %s"):format(link.device, link.number, units.count(readable, "counter"))
  if readable == 0 then
    return nil, sentence
  end
  return true, sentence .. ", which cannot be compared with the PMA's"
end

local function check_netlink()
  local links = assert(rdma.links())
  local link = links[1]
  if not link then
    return nil, "there is no RDMA port"
  end
  local sample = assert(rdma.counters(link))
  local sets = assert(rdma.qp_counters())
  return true, ("%d hardware counters on %s; %s"):format(#sample:names(), link.device, units.count(#sets, "QP counter"))
end

local function check_acm()
  local sample = assert(acm.counters())
  return true, ("ibacm answers, with %d counters"):format(#sample:names())
end

-- A check is tried only if the one that it `needs` has passed. Its `advice` is added when a call fails.
-- What is `optional` may be absent, which leaves the status alone.
local CHECKS = {
  { name = "devices", run = check_devices },
  { name = "permissions", run = check_permissions },
  { name = "SMP", run = check_smp, needs = "permissions" },
  {
    name = "SA",
    run = check_sa,
    needs = "permissions",
    advice = "is a subnet manager running? Sweeps use SL 0 without one",
  },
  { name = "managers", run = check_managers, needs = "SMP" },
  {
    name = "PMA",
    run = check_pma,
    needs = "permissions",
    advice = "the port must be Active, and in the default partition (see --pkey-index)",
  },
  { name = "neighbour", run = check_neighbour, needs = "SMP" },
  { name = "PHY", run = check_phy, needs = "neighbour", optional = true },
  { name = "sysfs", run = check_sysfs },
  { name = "netlink", run = check_netlink },
  { name = "ACM", run = check_acm, advice = "only acmperf needs it", optional = true },
}

local function run_check(check, passed)
  local ran, result, sentence, verdict = pcall(check.run, passed)
  if ran then
    return result, sentence, verdict
  end

  local err = result --[[@as Error|string]]
  if type(err) == "string" then
    error(err, 0) -- a mistake in the script, and no verdict on the host
  elseif check.advice then
    return nil, err.message .. " (" .. check.advice .. ")"
  end
  return nil, err.message
end

local VERDICTS = {
  ok = { word = "ok", style = "green" },
  wrong = { word = "WRONG", style = "red" },
  failed = { word = "failed", style = "red" },
  absent = { word = "absent", style = "dim" },
  ["not-tried"] = { word = "not tried", style = "dim" },
}

-- Gives a key of VERDICTS, and a sentence.
local function judge(check, passed)
  if check.needs and not passed[check.needs] then
    return "not-tried", "it needs the " .. check.needs .. " check to pass"
  end
  local works, message, verdict = run_check(check, passed)
  if verdict then
    return verdict, message
  elseif works then
    return "ok", message
  elseif works == false then
    return "wrong", message
  end
  return check.optional and "absent" or "failed", message
end

local function report(name, result, message)
  local shown = VERDICTS[result]
  local word = term.style(("%-10s"):format(shown.word), shown.style)
  local text = ("%-12s%s%s"):format(name, word, term.wrap(message, 79, 22))
  out.record("check", { check = name, works = result == "ok", result = result, message = message, text = text })
  if result == "wrong" then
    out.finding {
      kind = "mismatch",
      key = "mismatch " .. name,
      severity = "major",
      check = name,
      message = message,
      advice = "Trust no verdict from this host until that is explained.",
      text = false,
    }
  elseif result ~= "ok" and result ~= "absent" then
    out.unchecked { kind = "unavailable", check = name, message = message }
  end
end

function main()
  -- Each check's own line says why; the records of what failed are for the machine formats.
  out.view("unchecked", function() end)
  local passed = {}
  for _, check in ipairs(CHECKS) do
    local result, message = judge(check, passed)
    passed[check.name] = result == "ok"
    report(check.name, result, message)
  end
end
