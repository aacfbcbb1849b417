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

-- Reads some ports: from the saved topology if their cables are still as it says.
-- `choose` picks them from a fabric, and says whether that has all of them.
local function read_ports(args, choose)
  local file = args.topology or os.getenv("IBTALLY_TOPOLOGY") or config.system_file("ibtally/topology")
  if file then
    local saved = fabric.load(file)
    -- A host that the file does not know raises.
    local known, ports, complete = pcall(choose, saved)
    if known and complete and saved:recheck(ports) then
      return readings.sweep(saved, ports)
    end
    out.warn(file .. " does not match these hosts' cables now, so the fabric is discovered")
  end
  local found = fabric.discover()
  local ports = choose(found)
  return readings.sweep(found, ports)
end

local function read_before(args)
  local hosts = args.hosts or os.getenv("SLURM_JOB_NODELIST")
  if not hosts then
    out.reject("name the job's hosts with --hosts")
  end
  return read_ports(args, function(found)
    local ports = found:ports { hosts = hosts }
    return ports, true
  end)
end

local function read_after(args, before)
  return read_ports(args, function(found)
    local ports = readings.same_ports(found, before.ports)
    local complete = #ports == #before.ports
    return ports, complete
  end)
end

local function report_traffic(port, delta)
  local sent = delta:bytes("PortXmitData")
  local received = delta:bytes("PortRcvData")
  local name = units.fit(port.label, 28)
  out.record("traffic", {
    port = port,
    sent_bytes = sent,
    received_bytes = received,
    seconds = delta.seconds,
    counters = delta,
    text = ("%s sent %9s  received %9s"):format(name, units.si(sent, "B"), units.si(received, "B")),
  })
end

local function report(args, before)
  clock.sleep("1ms") -- a virtual clock does not move while a command runs
  verdict.hold_unchecked()
  local after = read_after(args, before)
  local taken = readings.pair(before, after)
  local _, case = diagnosis.run(taken)
  verdict.report(case, true)
  for port, delta in taken.delta:each() do
    if port.node.type == "ca" then
      report_traffic(port, delta)
    end
  end
end

-- A fabric that cannot be read must not keep a job from running. It is reported, and gives nil.
local function try(action, ...)
  local done, result = pcall(action, ...)
  if done then
    return result
  end
  local is_mistake = type(result) == "string" or result.kind == "input"
  if is_mistake then
    error(result, 0)
  end
  return nil
end

local function state_file(id)
  if not id:match("^[%w_][%w_.+-]*$") then
    out.reject("a job's ID may hold only letters, digits and _ . + -")
  end
  return state.path("job-" .. id .. ".snap")
end

local function start(args, file)
  local before = try(read_before, args)
  if before then
    history.save(file, before.sweep, { swept_only = true })
  end
end

-- Gives the ports that a sweep asked, whether or not they answered.
local function asked_ports(sweep)
  local ports = {}
  for port in sweep:each() do
    table.insert(ports, port)
  end
  for port in sweep:failures() do
    table.insert(ports, port)
  end
  return ports
end

local function stop(args, id, file)
  local before, why = readings.load(file)
  if not before then
    return out.reject(("was `job start %s` run? %s"):format(id, why))
  end
  before.ports = asked_ports(before.sweep)
  report(args, before)
  out.flush() -- the report must be out before the reading behind it is deleted
  os.remove(file)
end

-- Gives the command's exit status.
local function run_command(args)
  local before = try(read_before, args)
  local status = process.run(args.command)
  if before then
    try(report, args, before)
  end
  return status
end

function main(args)
  diagnosis.load_rules()
  local verb, id
  if #args.command == 2 then
    verb, id = unpack(args.command)
  end

  local status = 0
  if verb == "start" then
    start(args, state_file(id))
  elseif verb == "stop" then
    try(stop, args, id, state_file(id))
  else
    status = run_command(args)
  end

  -- Unless the script exits here, findings and unchecked ports set the status.
  if status ~= 0 or not args.strict then
    process.exit(status)
  end
end
