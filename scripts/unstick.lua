script {
  summary = "Save a snapshot, and then clear just the counters that are stuck at their maximum",
  description = [[
A stuck counter hides new errors, and is also the evidence of the old ones. So nothing is cleared unless the snapshot
has been written. `ibtally --fabric FILE health` judges that snapshot later.]],
  examples = { "ibtally unstick --dry-run", "ibtally unstick --hosts gpu005 --save gpu005-before.snap" },
  args = {
    { "--hosts", type = "hostlist", help = "only these hosts' adapters and the switch ends of their cables" },
    { "--save", placeholder = "FILE", help = "the snapshot; by default a new file in the state folder" },
    { "--dry-run", help = "list the stuck counters, and change nothing" },
  },
  args_from = "ibtally.read.scope",
  resets = true,
}

local collect = require "ibtally.read.collect"
local scope = require "ibtally.read.scope"
local stuck = require "ibtally.measure.stuck"
local units = require "ibtally.common.units"

---@param args table
---@param now Reading
---@return string file
local function save(args, now)
  local name = os.date("!before-unstick-%Y%m%dT%H%M%SZ.snap", math.floor(now.time)) --[[@as string]]
  local file = args.save or state.path(name)
  local earlier = io.open(file)
  if earlier then
    earlier:close()
    out.reject(file .. " exists, and may hold the only record of earlier counts: give --save a new file")
  end
  history.save(file, assert(now.sweep))
  out.record("snapshot", { file = file, text = "Saved the counts in " .. file })
  return file
end

---@param one StuckPort
---@param is_cleared boolean
local function report(one, is_cleared)
  local outcome = is_cleared and "cleared" or "stuck"
  local text = ("%s: %s %s"):format(one.port.label, table.concat(one.counters, ", "), outcome)
  out.record("stuck", { port = one.port, names = one.counters, cleared = is_cleared, text = text })
end

---@param args table
function main(args)
  if not args.dry_run and not fabric.traits().live then
    out.reject("a file's counters cannot be cleared: use a live fabric, or --dry-run")
  end
  local now = collect.now { sets = stuck.SETS, scope = scope.of(args) }
  local list = stuck.list(assert(now.sweep))
  local file = #list > 0 and not args.dry_run and save(args, now) or nil

  local cleared = 0
  for _, one in ipairs(list) do
    local is_cleared = file ~= nil and pma.reset(one.port, one.counters) == true
    cleared = cleared + (is_cleared and 1 or 0)
    report(one, is_cleared)
  end
  local text = ("%s with stuck counters, %d cleared"):format(units.count(#list, "port"), cleared)
  out.summary { stuck_ports = #list, cleared_ports = cleared, file = file, text = text }
end
