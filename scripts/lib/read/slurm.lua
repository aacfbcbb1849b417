-- Asks Slurm which hosts its jobs run on.
local slurm = {}

---A job, or one task of an array, or one component of a heterogeneous job.
---@class SlurmJob
---@field id string as squeue shows it: 7, 7_1 or 7+1
---@field number string its own, which Slurm gives to each task and component too
---@field is_running boolean
---@field user string
---@field hosts string[]

local NOT_FOUND = 127
local TIMED_OUT = 124

-- What sacct gives as the hosts of a job that has had none.
local NO_HOSTS = "None assigned"

---@param command string[]
---@param env? table<string, string>
---@return string|nil output
---@return string|nil why
local function run(command, env)
  local status, output = process.run(command, { capture = true, timeout = "20s", env = env })
  if status == NOT_FOUND then
    return nil, ("Slurm's %s is not installed here, or not on the PATH"):format(command[1])
  elseif status == TIMED_OUT then
    return nil, "Slurm did not answer within 20 s"
  elseif status ~= 0 then
    return nil, ("%s failed with status %d"):format(command[1], status)
  end
  return output or "", nil
end

---@param id string
local function reject_malformed(id)
  if not id:match("^%d+$") and not id:match("^%d+[_+]%d+$") then
    out.reject(("--job %s: give one job's number as squeue shows it, such as 4711, 4711_2 or 4711+1"):format(id))
  end
end

---@param selection string[]
---@return SlurmJob[]|nil
---@return string|nil why
local function ask(selection)
  local output, why = run { "squeue", "--noheader", "--all", "--format=%i|%A|%T|%u|%N", unpack(selection) }
  if not output then
    return nil, why
  end

  local jobs = {}
  for id, number, job_state, user, hosts in output:gmatch("([^|\n]+)|(%d+)|([^|\n]*)|([^|\n]*)|([^\n]*)") do
    table.insert(jobs, {
      id = id,
      number = number,
      is_running = job_state == "RUNNING",
      user = user,
      hosts = hosts:match("%w") and fabric.hostlist(hosts) or {},
    })
  end
  return jobs, nil
end

---Lists the jobs that are running.
---@return SlurmJob[]|nil
---@return string|nil why
function slurm.running()
  return ask { "--states=RUNNING" }
end

---@param parts { hosts: string[] }[]
---@return string[] hosts each once
local function all_hosts(parts)
  local hosts, listed = {}, {}
  for _, part in ipairs(parts) do
    for _, host in ipairs(part.hosts) do
      if not listed[host] then
        listed[host] = true
        table.insert(hosts, host)
      end
    end
  end
  return hosts
end

---Lists the parts of a job that run, or else those that have just ended. Otherwise it stops with status 2.
---@param id string
---@return SlurmJob[]
function slurm.parts_of(id)
  reject_malformed(id)
  local jobs, why = ask { "--states=all", "--jobs=" .. id }
  local running, others = {}, {}
  for _, job in ipairs(jobs or {}) do
    -- Asked for one component, squeue lists them all.
    local is_meant = job.id == id or not id:find("+", 1, true)
    if is_meant and #job.hosts > 0 then
      table.insert(job.is_running and running or others, job)
    end
  end
  if #running == 0 and #others == 0 then
    out.reject(("--job %s: %s; name its hosts with --hosts"):format(id, why or "Slurm has no hosts for it"))
  end
  return #running > 0 and running or others
end

---Lists the hosts of those parts.
---@param id string
---@return string[]
function slurm.hosts_of(id)
  return all_hosts(slurm.parts_of(id))
end

---Where and when a job ran.
---@class SlurmRun
---@field hosts string[]
---@field start number seconds since 1970
---@field finish number now, if it still runs

---@param id string
---@param why string
local function reject_job(id, why)
  out.reject(("--job %s: %s; give its hosts and times with --hosts, --since and --until"):format(id, why))
end

---Lists a job's runs: one for each part of an array. Of a job that was requeued, sacct gives the latest.
---@param output string from sacct
---@return SlurmRun[]
local function parse_runs(output)
  local runs = {}
  for hosts, start_text, finish_text in output:gmatch("([^|\n]*)|([^|\n]*)|([^\n]*)") do
    local start = tonumber(start_text)
    if start and hosts:match("%w") and hosts ~= NO_HOSTS then
      local finish = tonumber(finish_text) or clock.now()
      table.insert(runs, { hosts = fabric.hostlist(hosts), start = start, finish = finish })
    end
  end
  return runs
end

---@param runs SlurmRun[] at least one
---@return SlurmRun
local function join_runs(runs)
  local whole = { hosts = all_hosts(runs), start = runs[1].start, finish = runs[1].finish }
  for _, part in ipairs(runs) do
    whole.start = math.min(whole.start, part.start)
    whole.finish = math.max(whole.finish, part.finish)
  end
  return whole
end

---Gives the hosts and times of a job, with all its parts, from Slurm's accounting. Otherwise it stops with status 2.
---@param id string
---@return SlurmRun
function slurm.finished(id)
  reject_malformed(id)
  local command = {
    "sacct", "--noheader", "--parsable2", "--allocations", "--allusers",
    "--format=NodeList,Start,End", "--jobs=" .. id,
  }
  local output, why = run(command, { SLURM_TIME_FORMAT = "%s" })
  if not output then
    reject_job(id, why .. ", and a job's past needs Slurm's accounting")
  elseif not output:match("%S") then
    reject_job(id, "Slurm's accounting does not know it")
  end

  local runs = parse_runs(output or "")
  if #runs == 0 then
    reject_job(id, "it has not started on any host")
  end
  return join_runs(runs)
end

return slurm
