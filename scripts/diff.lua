script {
  summary = "Compare two snapshots, dumps or saved topologies, or one with the live fabric",
  args = {
    { "old", type = "path", required = true, help = "a fabric's or hosts' snapshot, a dump or a saved topology" },
    { "new", type = "path", help = "a later one; the fabric as it is now by default" },
    { "--threshold-file", type = "file", help = "overrides of the rules; by default /etc/ibtally/health.conf" },
  },
}

local catalog = require "ibtally.diagnose.catalog"
local collect = require "ibtally.read.collect"
local diagnosis = require "ibtally.diagnosis"
local hosts = require "ibtally.read.hosts"
local inventory = require "ibtally.measure.inventory"
local reading = require "ibtally.read.reading"
local stored = require "ibtally.read.stored"
local units = require "ibtally.common.units"
local verdict = require "ibtally.show.verdict"

---@param old Reading
---@param new Reading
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

---Reads as much of the fabric as the old reading has.
---@param old Reading
---@return Reading
local function read_like(old)
  if not old.sweep or not fabric.traits().counters then
    return collect.cabling()
  elseif inventory.is_in(old.sweep) then
    return collect.now { sets = { "errors", "traffic", "phy_node", "phy_module" } }
  end
  return collect.now { sets = { "errors", "traffic" } }
end

---@param old Reading
---@param new Reading
local function reject_wrong_order(old, new)
  if old.sweep and new.sweep and new.time < old.time then
    out.reject("NEW is older than OLD: give them the other way round")
  end
end

---@param case Case
local function report_summary(case)
  local old, new = case.before, case.after
  local compared = "nodes, cables or rates"
  if inventory.is_in(old.sweep) and inventory.is_in(new.sweep) then
    compared = "nodes, cables, rates, modules or firmware"
  elseif inventory.is_in(old.sweep) or inventory.is_in(new.sweep) then
    out.warn("only one of the two has modules and firmware, so those are not compared")
  end

  local rises = 0
  for _, finding in ipairs(case.findings) do
    rises = rises + (finding.counter and 1 or 0)
  end
  local summary = { changes = #case.findings - rises }
  local text = units.count(summary.changes, "change") .. " of " .. compared
  if old.sweep and new.sweep then
    summary.rises = rises
    summary.seconds = new.time - old.time
    local counters = units.count(rises, "error counter")
    summary.text = ("%s; %s rose in %s"):format(text, counters, units.duration(summary.seconds))
  else
    summary.text = text .. "; a saved topology has no counters to compare"
  end
  out.summary(summary)
end

---@param args table
local function compare_fabrics(args)
  local options = diagnosis.options(args, catalog.choose { "changes" })
  local old = stored.named(args.old)
  local new = args.new and stored.named(args.new) or read_like(old)
  local taken = reading.alone(new, old)
  reject_wrong_order(old, new)
  if old.sweep and new.sweep and new.time > old.time then
    local common = reading.same_ports(new.fabric, old.ports)
    taken.delta = new.sweep:only(common):since(old.sweep:only(common))
  end

  local findings, case = diagnosis.run(taken, options)
  report_summary(case)
  verdict.list(findings)
  report_names(old, new)
end

---@param old Reading
---@param args table
local function compare_hosts(old, args)
  local new = args.new and hosts.load(args.new)
  if args.new and not new then
    out.reject(("%s holds readings of hosts, and %s does not"):format(args.old, args.new))
  end
  new = new or hosts.take()
  reject_wrong_order(old, new)

  local options = diagnosis.options(args, catalog.choose { "host.changes" })
  local findings = diagnosis.run(hosts.pair(old, new), options)
  for _, finding in ipairs(findings) do
    diagnosis.report(finding, finding.subject.place .. ": " .. finding.message)
  end
  out.summary { changes = #findings, text = units.count(#findings, "change") .. " of ports and error counters" }
end

---@param args table
function main(args)
  local of_hosts = hosts.load(args.old)
  if of_hosts then
    compare_hosts(of_hosts, args)
  else
    compare_fabrics(args)
  end
end
