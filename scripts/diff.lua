script {
  summary = "Compare two snapshots, dumps or saved topologies, or one with the live fabric",
  args = {
    { "old", type = "path", required = true, help = "a fabric's or hosts' snapshot, a dump or a saved topology" },
    { "new", type = "path", help = "a later one; the fabric as it is now by default" },
  },
}

local cabling = require "ibtally.cabling"
local changes = require "ibtally.changes"
local clears = require "ibtally.clears"
local doubts = require "ibtally.doubts"
local hostreadings = require "ibtally.hostreadings"
local inventory = require "ibtally.phy.inventory"
local readings = require "ibtally.readings"
local rises = require "ibtally.rises"
local units = require "ibtally.units"

-- Any other counter's rise is minor.
local MAJOR = { LinkDownedCounter = true }
for _, counter in ipairs(rises.CABLE) do
  MAJOR[counter] = true
end

local function report_names(old, new)
  for _, node in ipairs(old.fabric:nodes()) do
    local was = node:ports()[1]
    local is = was and new.fabric:find(was)
    if is and is.node.name ~= node.name then
      local text = ('renamed: "%s" is now "%s" (%s)'):format(node.name, is.node.name, node.guid)
      out.record("renamed", { node = is.node, old_name = node.name, text = text })
    end
    if is and is.lid ~= was.lid then
      local text = ("new-lid: %s: was %d, and is now %d"):format(node.label, was.lid, is.lid)
      out.record("new-lid", { node = is.node, old_lid = was.lid, lid = is.lid, text = text })
    end
  end
end

local function rise_finding(port, counter, value, state)
  local severity = MAJOR[counter] and "major" or "minor"
  local text = ("%s counter-rose: %s: %s +%.0f at %s"):format(
    severity, cabling.place { port = port }, counter, value, port.label)
  if state ~= "ok" then
    text = ("%s, or more (%s)"):format(text, state)
  end
  return {
    kind = "counter-rose",
    severity = severity,
    port = port,
    counter = counter,
    value = value,
    state = state,
    text = text,
  }
end

-- Gives a finding for each error counter that rose, and reports those that cannot be compared.
local function find_rises(delta)
  local errors = {}
  for _, counter in ipairs(pma.counters("errors")) do
    if counter ~= "PortXmitWait" then
      table.insert(errors, counter)
    end
  end

  local findings = {}
  local unsure = doubts.new()
  for port, sample in delta:each(clears.WATCHED) do
    local clear = clears.of(sample)
    if clear then
      unsure:add(clears.doubt(port, clear))
    end
  end
  for port, sample in delta:each(errors) do
    for _, counter in ipairs(errors) do
      local state = sample:state(counter)
      local value = sample:at_least(counter)
      local cause = state ~= "reset" and doubts.cause(counter, state)
      if value > 0 then
        table.insert(findings, rise_finding(port, counter, value, state))
      end
      if cause then
        unsure:add { kind = state, port = port, counter = counter, message = cause .. ", so its rise is not known" }
      end
    end
  end
  unsure:emit()
  return findings
end

local function compare_counters(old, new)
  if new.time < old.time then
    out.reject("NEW is older than OLD: give them the other way round")
  elseif new.time == old.time then
    return {}
  end
  local common = readings.same_ports(new.fabric, old.ports)
  return find_rises(new.sweep:only(common):since(old.sweep:only(common)))
end

local function has_inventory(reading)
  return reading.sweep ~= nil and reading.sweep:having("phy_node") + reading.sweep:having("phy_module") > 0
end

local function read_new(args, old)
  if args.new then
    return readings.expected(args.new)
  elseif has_inventory(old) and fabric.traits().counters then
    return readings.live(nil, { "errors", "traffic", "phy_node", "phy_module" })
  elseif old.sweep and fabric.traits().counters then
    return readings.live(nil, { "errors", "traffic" })
  end
  local found = fabric.discover()
  return { fabric = found, ports = found:ports() }
end

local function compare_hosts(old, args)
  local new = args.new and hostreadings.load(args.new)
  if args.new and not new then
    out.reject(("%s holds readings of hosts, and %s does not"):format(args.old, args.new))
  end
  new = new or { [assert(rdma.host()).name or "localhost"] = hostreadings.take() }
  local findings = hostreadings.compare(old, new)
  for _, finding in ipairs(findings) do
    out.finding(finding)
  end
  out.summary { changes = #findings, text = units.count(#findings, "change") .. " of ports and error counters" }
end

function main(args)
  local hosts = hostreadings.load(args.old)
  if hosts then
    return compare_hosts(hosts, args)
  end
  local old = readings.expected(args.old)
  local new = read_new(args, old)
  local findings = cabling.compare(old, new)
  local compared = "nodes, cables or rates"
  if has_inventory(old) and has_inventory(new) then
    compared = "nodes, cables, rates, modules or firmware"
    for _, change in ipairs(inventory.compare(old.sweep, new.sweep)) do
      table.insert(findings, change)
    end
  elseif has_inventory(old) or has_inventory(new) then
    out.warn("only one of the two has modules and firmware, so those are not compared")
  end

  local summary = { changes = #findings }
  local text = units.count(#findings, "change") .. " of " .. compared
  if old.sweep and new.sweep then
    local rose = compare_counters(old, new)
    for _, finding in ipairs(rose) do
      table.insert(findings, finding)
    end
    summary.rises = #rose
    summary.seconds = new.time - old.time
    local counters = units.count(#rose, "error counter")
    summary.text = ("%s; %s rose in %s"):format(text, counters, units.duration(summary.seconds))
  else
    summary.text = text .. "; a saved topology has no counters to compare"
  end

  out.summary(summary)
  changes.report(findings)
  report_names(old, new)
end
