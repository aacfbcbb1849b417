-- Asks Slurm which hosts its jobs run on.
local slurm = {}

---@class SlurmJob
---@field id string
---@field user string
---@field hosts string[]

local NOT_FOUND = 127
local TIMED_OUT = 124

---@param selection string[]
---@return SlurmJob[]|nil
---@return string|nil why
local function ask(selection)
  local command = { "squeue", "--noheader", "--all", "--format=%i|%u|%N", unpack(selection) }
  local status, output = process.run(command, { capture = true, timeout = "20s" })
  if status == NOT_FOUND then
    return nil, "Slurm's squeue is not installed here, or not on the PATH"
  elseif status == TIMED_OUT then
    return nil, "Slurm did not answer within 20 s"
  elseif status ~= 0 then
    return nil, ("squeue failed with status %d"):format(status)
  end

  local jobs = {}
  for id, user, hosts in (output or ""):gmatch("([^|\n]+)|([^|\n]*)|([^\n]*)") do
    table.insert(jobs, { id = id, user = user, hosts = hosts:match("%w") and fabric.hostlist(hosts) or {} })
  end
  return jobs, nil
end

---Lists the jobs that are running.
---@return SlurmJob[]|nil
---@return string|nil why
function slurm.running()
  return ask { "--states=RUNNING" }
end

---Lists the hosts of a job that runs or has just ended, with all its parts. Otherwise it stops with status 2.
---@param id string
---@return string[]
function slurm.hosts_of(id)
  if not id:match("^%d[%d_+]*$") then
    out.reject(("--job %s: give the job's number, as squeue shows it"):format(id))
  end
  local jobs, why = ask { "--states=all", "--jobs=" .. id }
  local hosts, listed = {}, {}
  for _, job in ipairs(jobs or {}) do
    for _, host in ipairs(job.hosts) do
      if not listed[host] then
        listed[host] = true
        table.insert(hosts, host)
      end
    end
  end
  if #hosts == 0 then
    out.reject(("--job %s: %s; name its hosts with --hosts and --paths"):format(id, why or "Slurm has no hosts for it"))
  end
  return hosts
end

return slurm
