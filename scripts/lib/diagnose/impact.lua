-- Says whom each finding hurts.
local cabling = require "ibtally.common.cabling"
local catalog = require "ibtally.diagnose.catalog"
local scope = require "ibtally.read.scope"
local units = require "ibtally.common.units"

local impact = {}

local LONGEST_LIST = 60

---Lists the adapters' ports that depend on a node: its own, those cabled to it, and those below it.
---@param node Node
---@param ways Routes
---@return Port[]
local function ports_behind_node(node, ways)
  if node.type ~= "switch" then
    return node:ports()
  end
  local behind, seen = {}, {}
  for _, port in ipairs(node:ports()) do
    if port.role == "host" then
      table.insert(behind, port.peer)
    elseif port.role == "down" and not seen[port.peer.node] then
      seen[port.peer.node] = true
      for _, below in ipairs(ways:impact(port).behind) do
        table.insert(behind, below)
      end
    end
  end
  return behind
end

---What is known of the running jobs.
---@class JobIndex
---@field on_host table<string, SlurmJob[]>
---@field links table<SlurmJob, table<Fabric, table<Port, boolean>>> the switch links that each can cross

---@param host string
---@return string
local function host_key(host)
  return host:lower():match("^[^.]*")
end

---@param jobs SlurmJob[]
---@return JobIndex
local function index_jobs(jobs)
  local index = { on_host = {}, links = {} }
  for _, job in ipairs(jobs) do
    for _, host in ipairs(job.hosts) do
      local key = host_key(host)
      index.on_host[key] = index.on_host[key] or {}
      table.insert(index.on_host[key], job)
    end
  end
  return index
end

---@param index JobIndex
---@param job SlurmJob
---@param link Port
---@param ways Routes
---@return boolean
local function can_cross(index, job, link, ways)
  local found = link.fabric
  index.links[job] = index.links[job] or {}
  local crossed = index.links[job][found]
  if not crossed then
    crossed = {}
    local present = scope.split_hosts(found, job.hosts)
    for _, one in ipairs(ways:links(found:ports { hosts = present })) do
      crossed[one.link] = true
    end
    index.links[job][found] = crossed
  end
  return crossed[link] == true
end

---@param index JobIndex
---@param hosts string[]
---@param link? Port if it joins two switches, only the jobs whose traffic can cross it count
---@param ways? Routes with a link
---@return string[] ids
local function jobs_on(index, hosts, link, ways)
  local ids, judged = {}, {}
  for _, host in ipairs(hosts) do
    for _, job in ipairs(index.on_host[host_key(host)] or {}) do
      if not judged[job] and (not link or can_cross(index, job, link, assert(ways))) then
        table.insert(ids, job.id)
      end
      judged[job] = true
    end
  end
  return ids
end

---@param case Case
---@param finding Finding
---@param index? JobIndex
local function annotate(case, finding, index)
  local port = finding.port
  local any_port = port or finding.node and finding.node:ports()[1]
  if not any_port then
    finding.jobs = index and finding.host_names and table.concat(jobs_on(index, finding.host_names), ",")
    return
  end
  local ways = case:routes(any_port.fabric)
  local behind, between_switches = { port }, nil
  if not port then
    behind = ports_behind_node(finding.node, ways)
  elseif port.peer then
    local depends = ways:impact(port)
    behind = depends.behind
    between_switches = depends.lower and port.link
  end

  local hosts = finding.host_names or cabling.hosts_of(behind)
  if #hosts > 0 then
    finding.host_names = hosts
    finding.hosts = fabric.fold(hosts)
    finding.facts.far_reaching = between_switches ~= nil or #hosts > 1 or nil
  end
  if index then
    finding.jobs = table.concat(jobs_on(index, hosts, between_switches, ways), ",")
  end
end

---Adds to each finding the hosts that it hurts, and with the option `jobs` those of the jobs.
---@param case Case
function impact.annotate(case)
  local index = case.options.jobs and index_jobs(case.options.jobs)
  for _, finding in ipairs(case.findings) do
    if not catalog.kind_of(finding).harmless then
      annotate(case, finding, index)
    end
  end
end

---@param hostlist string
---@param count integer of its hosts
---@return string
function impact.short(hostlist, count)
  if term.width(hostlist) <= LONGEST_LIST then
    return hostlist
  end
  return ("%s (%s...)"):format(units.count(count, "host"), term.cut(hostlist, LONGEST_LIST - 20))
end

---Words what `annotate` has added.
---@param finding Finding
---@return string|nil evidence
function impact.word(finding)
  local sentences = {}
  if finding.facts.far_reaching then
    table.insert(sentences, ("It hurts %s."):format(impact.short(finding.hosts, #finding.host_names)))
  end
  if finding.jobs == "" then
    table.insert(sentences, "No running job uses it.")
  elseif finding.jobs then
    table.insert(sentences, ("Running jobs: %s."):format((finding.jobs:gsub(",", ", "))))
  end
  return sentences[1] and table.concat(sentences, " ")
end

return impact
