-- Starts one command on many hosts with srun or clush, and says whose each line of the output is.
local slurm = require "ibtally.read.slurm"

local transport = {}

-- srun cuts a line into pieces of this many bytes, and labels each. A piece that is as long is never the last.
local PIECE = 1024

-- Behind a job that waits, only backfill starts ours, and by default that runs every 30 s.
local QUEUE_SECONDS = 45

-- sinfo's states of a node that has room, and whether backfill has planned a job for it.
local IS_PLANNED = { idle = false, mix = false, plnd = true, ["mix-"] = true }

---@class FleetOptions
---@field via string[] srun or clush, with any options of the site's
---@field job? string a running Slurm job to start in
---@field program string[] how to start ibtally on a host
---@field timeout number seconds that a host may take

---One run of srun or clush.
---@class Launch
---@field command string[]
---@field hosts string[] those that it is started on
---@field host_of fun(line: string): string|nil, string|nil, boolean|nil the host, its text, and whether that goes on

---Quotes a word for a shell. ClusterShell's exec worker replaces %h even in quotes, so no % may be in the text.
---@param word string
---@return string
local function quote(word)
  return "'" .. word:gsub("'", [['\'']]):gsub("%%", [['"$(printf '\045')"']]) .. "'"
end

---@param ... string[]
---@return string[]
local function joined(...)
  local all = {}
  for _, list in ipairs { ... } do
    for _, word in ipairs(list) do
      table.insert(all, word)
    end
  end
  return all
end

---@param hosts string[]
---@param words string[]
---@param options FleetOptions
---@return Launch
local function clush_launch(hosts, words, options)
  local is_host, line = {}, { unpack(options.program) }
  for _, host in ipairs(hosts) do
    is_host[host] = true
  end
  for _, word in ipairs(words) do
    table.insert(line, quote(word))
  end
  local own = { "--nostdin", "--color=never", "-u", ("%g"):format(options.timeout), "-w", fabric.fold(hosts) }
  return {
    command = joined(options.via, own, { "--", table.concat(line, " ") }),
    hosts = hosts,
    host_of = function(text)
      local host, rest = text:match("^([^: ]+): ?(.*)$")
      if host == "clush" then
        host, rest = rest:match("^([^: ]+): (.*)$")
      end
      return is_host[host] and host or nil, rest
    end,
  }
end

---Gives each host's state in Slurm, or stops with status 2.
---@return table<string, string>
local function slurm_states()
  local command = { "sinfo", "--noheader", "--all", "--Node", "--format=%N %t" }
  local status, output = process.run(command, { capture = true, timeout = "20s" })
  if status ~= 0 then
    out.reject(("Slurm's sinfo failed with status %d: is Slurm here? If not, try --via clush"):format(status))
  end
  local states = {}
  for host, state in (output or ""):gmatch("(%S+) (%S+)") do
    states[host] = state
  end
  return states
end

---Hosts that one srun can start on.
---@class HostGroup
---@field where string[] srun's options for that
---@field hosts string[]

---@param part SlurmJob
---@return string[]
local function inside(part)
  -- Before 23.02, --jobid takes only a plain number. For a component, that must be the leader's.
  local leader, component = part.id:match("^(%d+)%+(%d+)$")
  if leader then
    return { "--jobid=" .. leader, "--het-group=" .. component, "--overlap" }
  end
  return { "--jobid=" .. part.number, "--overlap" }
end

---Gives a function that finds a host's group in a job: that of the first part that runs on it.
---@param job string
---@return fun(host: string, state: string): HostGroup|nil, string|nil
local function groups_in_job(job)
  local group_of = {}
  for _, part in ipairs(slurm.parts_of(job)) do
    local group = { where = inside(part), hosts = {} }
    for _, host in ipairs(part.is_running and part.hosts or {}) do
      group_of[host] = group_of[host] or group
    end
  end
  return function(host)
    return group_of[host], ("job %s does not run on it"):format(job)
  end
end

---Gives a function that finds a host's group among new jobs. Planned nodes may not be had, so they hold up no others.
---@param timeout number
---@return fun(host: string, state: string): HostGroup|nil, string|nil
local function groups_of_new_jobs(timeout)
  -- Backfill lends a planned node only to a job that will have ended in time.
  local minutes = math.floor(timeout / 60) + 1
  local where = { "--immediate=" .. QUEUE_SECONDS, "--time=" .. minutes }
  local free, planned = { where = where, hosts = {} }, { where = where, hosts = {} }
  return function(_, state)
    if state:match("^alloc") then
      return nil, "a job has all of it: add --job ID, or use --via clush"
    elseif IS_PLANNED[state] == nil then
      return nil, "Slurm has it as " .. state
    end
    return IS_PLANNED[state] and planned or free, nil
  end
end

---srun would wait for ever for a host that it cannot have, so those are left out first.
---@param hosts string[]
---@param options FleetOptions
---@return HostGroup[]
---@return table<string, string> skipped
local function group_hosts(hosts, options)
  local states = slurm_states()
  local find_group = options.job and groups_in_job(options.job) or groups_of_new_jobs(options.timeout)
  local groups, skipped = {}, {}
  for _, host in ipairs(hosts) do
    local state, group = states[host], nil
    local why
    if not state then
      why = "Slurm does not know it"
    elseif state:match("%*") then
      why = "Slurm has it as " .. state
    else
      group, why = find_group(host, state)
    end

    if not group then
      skipped[host] = why
    else
      table.insert(group.hosts, host)
      if #group.hosts == 1 then
        table.insert(groups, group)
      end
    end
  end
  return groups, skipped
end

---Folds only the names that end in a number: before 23.11, srun crashes on text after a bracket, as in c[1-2]a.
---@param hosts string[]
---@return string
local function nodelist_of(hosts)
  local numbered, items = {}, {}
  for _, host in ipairs(hosts) do
    table.insert(host:match("%d$") and numbered or items, host)
  end
  if #numbered > 0 then
    table.insert(items, fabric.fold(numbered))
  end
  return table.concat(items, ",")
end

---@param group HostGroup
---@param words string[]
---@param options FleetOptions
---@return Launch
local function srun_launch(group, words, options)
  local nodelist = nodelist_of(group.hosts)
  local hosts = fabric.hostlist(nodelist)
  local own = {
    "--label", "--input=none", "--no-kill", "--kill-on-bad-exit=0", "--wait=0", "--job-name=ibtally",
    -- This puts task N on the Nth host of the list.
    "--distribution=arbitrary", "--ntasks=" .. #hosts, "--nodelist=" .. nodelist,
  }
  -- The site's options come after the time limits, and so outweigh them.
  local srun, of_the_site = { options.via[1] }, { unpack(options.via, 2) }
  return {
    command = joined(srun, group.where, of_the_site, own, options.program, words),
    hosts = hosts,
    host_of = function(text)
      local task, rest = text:match("^ *(%d+): ?(.*)$")
      if not task then
        return nil
      end
      return hosts[tonumber(task) + 1], rest, #rest == PIECE
    end,
  }
end

---Prepares to run ibtally with some arguments on some hosts.
---@param hosts string[]
---@param words string[]
---@param options FleetOptions
---@return Launch[]
---@return table<string, string> skipped why each host that is in none of them is left out
function transport.prepare(hosts, words, options)
  for _, host in ipairs(hosts) do
    if not host:match("^[%w_][%w_.-]*$") then
      out.reject(("%q is no host's name"):format(host))
    end
  end
  local in_order = fabric.hostlist(fabric.fold(hosts))
  local tool = (options.via[1] or ""):match("[^/]*$")
  if tool == "clush" then
    return { clush_launch(in_order, words, options) }, {}
  elseif tool ~= "srun" then
    out.reject("--via must be srun or clush, perhaps with options, as in --via 'srun -p debug'")
  end

  local groups, skipped = group_hosts(in_order, options)
  local launches = {}
  for i, group in ipairs(groups) do
    launches[i] = srun_launch(group, words, options)
  end
  return launches, skipped
end

return transport
