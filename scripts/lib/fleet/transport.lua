-- Starts one command on many hosts with srun or clush, and says whose each line of the output is.
local transport = {}

---@class FleetOptions
---@field via string[] srun or clush, with any options of the site's
---@field job? string a running Slurm job to start in
---@field program string[] how to start ibtally on a host
---@field timeout number seconds that a host may take

---@class Launch
---@field command string[]
---@field hosts string[] those that it is started on
---@field skipped table<string, string> why each of the others is left out
---@field host_of fun(line: string): string|nil, string|nil gives the host and its text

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
local function with_clush(hosts, words, options)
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
    skipped = {},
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

---srun would wait for ever for a host that it cannot have, so those are left out first.
---@param hosts string[]
---@param job? string
---@return string[] usable
---@return table<string, string> skipped
local function usable_hosts(hosts, job)
  local states, in_job = slurm_states(), {}
  for _, host in ipairs(job and require("ibtally.read.slurm").hosts_of(job) or {}) do
    in_job[host] = true
  end
  local usable, skipped = {}, {}
  for _, host in ipairs(hosts) do
    local state = states[host]
    if not state then
      skipped[host] = "Slurm does not know it"
    elseif job and not in_job[host] then
      skipped[host] = "it is not in job " .. job
    elseif state:match("^alloc") and not job then
      skipped[host] = "a job has all of it: add --job ID, or use --via clush"
    elseif state:match("%*") or not job and state ~= "idle" and state ~= "mix" then
      skipped[host] = "Slurm has it as " .. state
    else
      table.insert(usable, host)
    end
  end
  return usable, skipped
end

---@param hosts string[]
---@param words string[]
---@param options FleetOptions
---@return Launch
local function with_srun(hosts, words, options)
  local usable, skipped = usable_hosts(hosts, options.job)
  local own = {
    "--label", "--input=none", "--no-kill", "--kill-on-bad-exit=0", "--wait=0", "--job-name=ibtally",
    -- This puts task N on the Nth host of the list.
    "--distribution=arbitrary", "--ntasks=" .. #usable, "--nodelist=" .. fabric.fold(usable),
  }
  local where = options.job and { "--jobid=" .. options.job, "--overlap" } or { "--immediate=20" }
  return {
    command = joined(options.via, own, where, options.program, words),
    hosts = usable,
    skipped = skipped,
    host_of = function(text)
      local task, rest = text:match("^ *(%d+): ?(.*)$")
      return task and usable[tonumber(task) + 1], rest
    end,
  }
end

---Prepares to run ibtally with some arguments on some hosts.
---@param hosts string[]
---@param words string[]
---@param options FleetOptions
---@return Launch
function transport.prepare(hosts, words, options)
  for _, host in ipairs(hosts) do
    if not host:match("^[%w_][%w_.-]*$") then
      out.reject(("%q is no host's name"):format(host))
    end
  end
  local in_order = fabric.hostlist(fabric.fold(hosts))
  local tool = (options.via[1] or ""):match("[^/]*$")
  if tool == "clush" then
    return with_clush(in_order, words, options)
  elseif tool ~= "srun" then
    out.reject("--via must be srun or clush, perhaps with options, as in --via 'srun -p debug'")
  end
  return with_srun(in_order, words, options)
end

return transport
