-- Which part of a fabric a script looks at: some hosts' cables, the paths between them, or some switches.
script {
  args = {
    { "--paths", help = "with --hosts, also every link that their traffic to each other can cross" },
    { "--no-paths", help = "with --hosts or --job, only those hosts' own cables" },
    { "--job", placeholder = "ID", help = "the hosts of a Slurm job, and their paths" },
    { "--switch", type = "hostlist", placeholder = "NAMES",
      help = "only the cables of these switches" },
    { "--topology", type = "path",
      help = "with --hosts, a saved topology, which spares discovery; " ..
        "by default IBTALLY_TOPOLOGY, or /etc/ibtally/topology" },
  },
}

local cabling = require "ibtally.common.cabling"
local slurm = require "ibtally.read.slurm"

local scope = {}

---A part of a fabric. Where a scope is nil, the whole is meant.
---@class Scope
---@field hosts string[] empty if it has only switches
---@field paths? boolean
---@field switches? string[]
---@field topology? string a saved one to use, if it still fits
---@field topology_by_default? boolean without that, use the site's

---Gives the scope that --hosts, --job, --paths and --switch ask for.
---@param args { hosts?: string[], job?: string, paths?: boolean, no_paths?: boolean, switch?: string[],
---  topology?: string }
---@param with_paths? boolean hosts have their paths unless --no-paths is given
---@return Scope|nil
function scope.of(args, with_paths)
  local hosts = args.hosts
  if args.paths and args.no_paths then
    out.reject("--paths and --no-paths contradict each other: give only one")
  elseif args.job and hosts then
    out.reject("--job takes the hosts from Slurm: leave out --hosts")
  elseif args.job then
    hosts = slurm.hosts_of(args.job)
  elseif args.paths and not hosts then
    out.reject("--paths needs the hosts: add --hosts or --job")
  end

  if not hosts and not args.switch then
    if args.topology then
      out.reject("--topology spares the discovery for a few hosts or switches: add --hosts, or use --expect to compare")
    end
    return nil
  end

  local has_paths = args.job ~= nil or with_paths and hosts ~= nil and #hosts > 1
  local paths = args.paths or has_paths and not args.no_paths
  return {
    hosts = hosts or {},
    paths = paths,
    switches = args.switch,
    topology = args.topology,
    -- Paths need the present tables, and the links that have been added since.
    topology_by_default = not paths and not args.switch,
  }
end

---Splits some hosts into those that have an adapter on a fabric, and the others.
---@param found Fabric
---@param hosts string[]
---@return string[] present
---@return string[] missing
function scope.split_hosts(found, hosts)
  local missing = #hosts > 0 and found:missing_hosts(hosts) or {}
  local is_missing = {}
  for _, host in ipairs(missing) do
    is_missing[host] = true
  end
  local present = {}
  for _, host in ipairs(hosts) do
    if not is_missing[host] then
      table.insert(present, host)
    end
  end
  return present, missing
end

---A list of ports that takes each only once.
---@class PortSet
---@field list Port[]
---@field has table<Port, boolean>

---@param set PortSet
---@param port Port|nil
local function add(set, port)
  if port and not set.has[port] then
    set.has[port] = true
    table.insert(set.list, port)
  end
end

---@param found Fabric
---@param names string[]
---@return PortSet
local function ports_of_switches(found, names)
  local set = { list = {}, has = {} }
  for _, name in ipairs(names) do
    local agent = found:find(name)
    for _, port in ipairs(agent and agent.node.type == "switch" and agent.node:ports() or {}) do
      add(set, port)
      add(set, port.peer)
    end
  end
  return set
end

---@class ScopeOptions
---@field shortest_only? boolean read no forwarding table
---@field with_down? boolean add the down ports of the switches on the paths, since a flapping link may be down

---@param set PortSet the hosts' cables; changed in place
---@param found Fabric
---@param options ScopeOptions
local function add_paths(set, found, options)
  local links = routes.of(found):links(set.list, { shortest_only = options.shortest_only })
  local switches, passed = {}, {}
  for _, crossed in ipairs(links) do
    for _, port in ipairs { crossed.link, crossed.link.peer } do
      add(set, port)
      switches[#switches + 1] = not passed[port.node] and port.node or nil
      passed[port.node] = true
    end
  end
  for _, node in ipairs(options.with_down and switches or {}) do
    for _, port in ipairs(node:ports()) do
      add(set, port.number > 0 and not port.peer and port or nil)
    end
  end
end

---Lists the ports of a fabric that are in a scope. Hosts and switches that it lacks are passed over.
---@param found Fabric
---@param chosen Scope
---@param options? ScopeOptions
---@return Port[]
function scope.ports(found, chosen, options)
  local of_switches = chosen.switches and ports_of_switches(found, chosen.switches)
  if of_switches and #chosen.hosts == 0 then
    return of_switches.list
  end

  local set = { list = {}, has = {} }
  for _, port in ipairs(found:ports { hosts = (scope.split_hosts(found, chosen.hosts)) }) do
    add(set, port)
  end
  if chosen.paths then
    add_paths(set, found, options or {})
  end
  if not of_switches then
    return set.list
  end
  local both = {}
  for _, port in ipairs(set.list) do
    both[#both + 1] = of_switches.has[port] and port
  end
  return both
end

---@param name string
---@param fabrics Fabric[]
local function reject_unknown_switch(name, fabrics)
  local first_why
  for _, found in ipairs(fabrics) do
    local port, why = found:find(name)
    if port and port.node.type == "switch" then
      return
    end
    first_why = first_why or why or name .. " is not a switch: name a host with --hosts"
  end
  out.reject("--switch: " .. first_why)
end

---Stops with status 2 if a host or a switch is neither on a fabric nor in any baseline, since its name must be wrong.
---@param found Fabric
---@param chosen Scope
---@param baselines Fabric[]
function scope.reject_unknown(found, chosen, baselines)
  if cabling.cut_off(found) then
    return
  end
  local _, unknown = scope.split_hosts(found, chosen.hosts)
  for _, baseline in ipairs(baselines) do
    unknown = baseline:missing_hosts(unknown)
  end
  found:nodes { hosts = unknown }
  for _, name in ipairs(chosen.switches or {}) do
    reject_unknown_switch(name, { found, unpack(baselines) })
  end
  local has_both = chosen.switches and #chosen.hosts > 0 and #unknown == 0
  if has_both and #scope.ports(found, chosen, { shortest_only = true }) == 0 then
    out.reject("none of those switches has a cable that these hosts use: leave out --switch, or add --paths")
  end
end

---Lists the down ports of one reading that another shows to be no part of the paths.
---@param reading Reading
---@param other Reading
---@param chosen Scope
---@return Port[]
function scope.strays(reading, other, chosen)
  local came_up = {}
  for _, port in ipairs(reading.ports) do
    local same = not port.peer and other.fabric:find(port)
    if same and same.peer then
      came_up[port] = same
    end
  end
  if not next(came_up) then
    return {}
  end

  local in_scope = { list = {}, has = {} }
  for _, used in ipairs(scope.ports(other.fabric, chosen)) do
    add(in_scope, used)
  end
  local strays = {}
  for port, same in pairs(came_up) do
    if not in_scope.has[same] then
      table.insert(strays, port)
    end
  end
  return strays
end

---Says what a scope leaves out that its user may have expected.
---@param chosen? Scope
---@return string|nil
function scope.caveat(chosen)
  if chosen and #chosen.hosts > 1 and not chosen.paths then
    return "Links between switches were not read: --paths adds those that these hosts use."
  end
  return nil
end

---Reports `caveat` as a note, for a script that has no diagnosis to say it.
---@param chosen? Scope
function scope.report_caveat(chosen)
  local caveat = scope.caveat(chosen)
  if caveat then
    out.record("note", { message = caveat, text = term.style(caveat, "dim") })
  end
end

---Words a scope, as in "the cables of gpu[01-04], and their paths".
---@param chosen Scope
---@return string
function scope.text(chosen)
  local parts = {}
  if #chosen.hosts > 0 then
    local paths = chosen.paths and ", and their paths" or ""
    table.insert(parts, "the cables of " .. fabric.fold(chosen.hosts) .. paths)
  end
  if chosen.switches then
    table.insert(parts, (#chosen.hosts > 0 and "at " or "the cables of ") .. fabric.fold(chosen.switches))
  end
  return table.concat(parts, ", ")
end

return scope
