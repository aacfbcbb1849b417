script {
  summary = "Report what some hosts' cables saw while a command or a Slurm job ran",
  description = [[
The report goes to standard error, or to --output. The exit status is the
command's, or 0 for start and stop, unless --strict is given.]],
  examples = {
    "ibtally job --hosts 'gpu[01-64]' -- srun ./train",
    'ibtally job start "$SLURM_JOB_ID"     # in PrologSlurmctld',
    'ibtally job stop "$SLURM_JOB_ID" --output "/var/log/jobs/$SLURM_JOB_ID"',
  },
  args = {
    { "command", repeated = true, required = true, help = "a command after --, or `start ID`, or `stop ID`" },
    { "--hosts", type = "hostlist", help = "the job's hosts; by default SLURM_JOB_NODELIST" },
    { "--topology", type = "file", help = "a saved topology, which spares discovery; by default IBTALLY_TOPOLOGY, " ..
      "or /etc/ibtally/topology" },
    { "--strict", help = "let findings (1) and unchecked ports (3) replace a status of 0" },
  },
  reports_to_stderr = true,
}

local diagnosis = require "ibtally.diagnosis"
local readings = require "ibtally.readings"
local units = require "ibtally.units"
local verdict = require "ibtally.verdict"

-- Reads the ports that `choose` picks: from the saved topology if their cables are still as it says.
local function read(args, choose)
  local file = args.topology or os.getenv("IBTALLY_TOPOLOGY") or config.system_file("ibtally/topology")
  if file then
    local saved = fabric.load(file)
    local known, ports, complete = pcall(choose, saved)
    if known and complete and saved:recheck(ports) then return readings.sweep(saved, ports) end
    out.warn(file .. " does not match these hosts' cables now, so the fabric is discovered")
  end
  local found = fabric.discover()
  return readings.sweep(found, (choose(found)))
end

-- A fabric that cannot be read must not keep a job from running. It is reported, and gives nil.
local function try(action, ...)
  local done, result = pcall(action, ...)
  if not done and (type(result) == "string" or result.kind == "input") then error(result, 0) end
  return done and result or nil
end

local function read_before(args)
  local hosts = args.hosts or os.getenv("SLURM_JOB_NODELIST") or out.reject("name the job's hosts with --hosts")
  return read(args, function(found) return found:ports { hosts = hosts }, true end)
end

local function report(args, before)
  clock.sleep("1ms") -- a virtual clock does not move while a command runs
  local taken = readings.pair(before, read(args, function(found)
    local ports = readings.same_ports(found, before.ports)
    return ports, #ports == #before.ports
  end))
  for port, delta in taken.delta:each() do
    if port.node.type == "ca" then
      local sent, received = delta.PortXmitData and delta.PortXmitData * 4, delta.PortRcvData and delta.PortRcvData * 4
      out.record("traffic", { port = port, sent_bytes = sent, received_bytes = received, seconds = delta.seconds,
        counters = delta,
        text = ("%-28s sent %9s  received %9s"):format(port.label, units.si(sent, "B"), units.si(received, "B")) })
    end
  end
  verdict.report(select(2, diagnosis.run(taken)), true)
end

local function state_file(id)
  if not id:match("^[%w_][%w_.+-]*$") then out.reject("a job's ID may hold only letters, digits and _ . + -") end
  return state.path("job-" .. id .. ".snap")
end

local function stop(args, file)
  local before, why = readings.load(file)
  if not before then out.reject(("was `job start %s` run? %s"):format(args.command[2], why)) end
  before.ports = {}
  for port in before.sweep:each() do table.insert(before.ports, port) end
  for port in before.sweep:failures() do table.insert(before.ports, port) end
  report(args, before)
  out.flush()
  os.remove(file)
end

function main(args)
  diagnosis.load_rules()
  local verb, status = #args.command == 2 and args.command[1], 0
  if verb == "start" then
    local file, before = state_file(args.command[2]), try(read_before, args)
    if before then history.save(file, before.sweep, { swept_only = true }) end
  elseif verb == "stop" then
    try(stop, args, state_file(args.command[2]))
  else
    local before = try(read_before, args)
    status = process.run(args.command)
    if before then try(report, args, before) end
  end
  if status ~= 0 or not args.strict then process.exit(status) end
end
