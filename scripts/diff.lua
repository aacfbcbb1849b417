script {
  summary = "Compare two snapshots or saved topologies, or one with the live fabric",
  args = {
    { "old", type = "file", required = true, help = "a snapshot or a saved topology" },
    { "new", type = "file", help = "a later one; the fabric as it is now by default" },
  },
}

local cabling = require "ibtally.cabling"
local readings = require "ibtally.readings"
local units = require "ibtally.units"

local function compare_names(old, new)
  for _, node in ipairs(old.fabric:nodes()) do
    local was = node:ports()[1]
    local is = was and new.fabric:find(was)
    if is and is.node.name ~= node.name then
      out.record("renamed", { node = is.node, old_name = node.name,
        text = ('renamed: "%s" is now "%s" (%s)'):format(node.name, is.node.name, node.guid) })
    end
    if is and is.lid ~= was.lid then
      out.record("new-lid", { node = is.node, old_lid = was.lid, lid = is.lid,
        text = ("new-lid: %s: was %d, and is now %d"):format(node.short_name, was.lid, is.lid) })
    end
  end
end

local function compare_counters(old, new)
  if new.time < old.time then out.reject("NEW is older than OLD: give them the other way round") end
  if new.time == old.time then return 0 end
  local common = readings.same_ports(new.fabric, old.ports)
  local delta = new.sweep:only(common):since(old.sweep:only(common))
  local any_rise, count = {}, 0
  for _, counter in ipairs(require("ibtally.errorreport").ERRORS) do
    any_rise[counter] = counter ~= "PortXmitWait" and 0 or nil
  end
  for port, counter, rise, sample in delta:over(any_rise) do
    local state = sample:state(counter)
    count = count + 1
    out.finding { kind = "counter-rose", port = port, counter = counter, value = rise, state = state,
      text = ("counter-rose: %s: %s +%d%s"):format(cabling.place { port = port }, counter, rise,
        state == "ok" and "" or " or more (" .. state .. ")") }
  end
  return count
end

function main(args)
  local old = readings.expected(args.old)
  local new = args.new and readings.expected(args.new)
  if not new and old.sweep and fabric.source() ~= "topology" then
    new = readings.live()
  elseif not new then
    local found = fabric.discover()
    new = { fabric = found, ports = found:ports() }
  end

  local changes = cabling.compare(old, new)
  for _, change in ipairs(changes) do cabling.report(change) end
  compare_names(old, new)
  local text, rises, seconds = units.count(#changes, "change") .. " of nodes, cables or rates", nil, nil
  if old.sweep and new.sweep then
    rises, seconds = compare_counters(old, new), new.time - old.time
    text = ("%s; %s rose in %s"):format(text, units.count(rises, "error counter"), units.duration(seconds))
  else
    text = text .. "; a saved topology has no counters to compare"
  end
  out.summary { changes = #changes, rises = rises, seconds = seconds, text = text }
end
