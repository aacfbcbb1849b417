script {
  summary = "Report what some hosts' cables saw while a command or a Slurm job ran",
  description = [[
The report goes to standard error, or to --output. The exit status is the
command's, or 0 for start and stop, whatever goes wrong, unless --strict is given.]],
  examples = {
    "ibtally job --hosts 'gpu[01-64]' -- srun ./train",
    'ibtally job start "$SLURM_JOB_ID"     # in PrologSlurmctld',
    'ibtally job stop "$SLURM_JOB_ID" --output "/var/log/ibtally/job-$SLURM_JOB_ID"',
  },
  args = {
    { "command", repeated = true, required = true, help = "a command after --, or `start ID`, or `stop ID`" },
    { "--hosts", placeholder = "HOSTLIST", help = "the job's hosts; by default SLURM_JOB_NODELIST" },
    { "--paths", help = "also every link that the hosts' traffic to each other can cross, which is the default" },
    { "--no-paths", help = "only the hosts' own cables" },
    { "--no-phy", help = "do not read NVIDIA's PHY counters, nor any module" },
    { "--job", placeholder = "ID", help = "take the hosts from this Slurm job, with their paths" },
    { "--switch", placeholder = "NAMES", help = "only the cables of these switches" },
    { "--topology", placeholder = "FILE", help = "a saved topology, which spares discovery; " ..
      "by default IBTALLY_TOPOLOGY, or /etc/ibtally/topology" },
    { "--time-limit", type = "duration", default = "30s", positive = true,
      help = "for each reading; what is not read by then is left unchecked" },
    { "--threshold-file", placeholder = "FILE",
      help = "overrides of the rules; by default /etc/ibtally/health.conf" },
    { "--strict", help = "let findings (1), mistakes (2) and unchecked ports (3) replace a status of 0" },
  },
  reports_to_stderr = true,
  output_optional = true,
}

local catalog = require "ibtally.diagnose.catalog"
local collect = require "ibtally.read.collect"
local diagnosis = require "ibtally.diagnosis"
local reading = require "ibtally.read.reading"
local recall = require "ibtally.memory.recall"
local rulebook = require "ibtally.diagnose.rules"
local scope = require "ibtally.read.scope"
local stored = require "ibtally.read.stored"
local units = require "ibtally.common.units"
local verdict = require "ibtally.show.verdict"

-- The defaults stand if the site's file is wrong.
local rules = rulebook.defaults()

-- Runs one step, whose failure must not keep a job from running. A failure is reported, and gives nil.
local function try(args, action, ...)
  local done, result = pcall(action, ...)
  if done then
    return result
  end
  verdict.release_unchecked()
  if type(result) ~= "string" and result.kind ~= "input" then
    out.unchecked(result)
  elseif args.strict then
    error(result, 0)
  else
    out.unchecked { kind = "input", message = tostring(result) }
  end
  return nil
end

-- Reads some ports: from the saved topology if their cables are still as it says.
-- `choose` picks them from a fabric, and says whether that has all of them.
local function read_ports(args, chosen, choose)
  fabric.configure { time_limit = args.time_limit, phy = rules.phy }
  local with_topology = { hosts = chosen.hosts, topology = args.topology, topology_by_default = true }
  local saved = try(args, collect.saved_topology, with_topology, function(found)
    local ports, complete = choose(found)
    return complete and ports or nil
  end)
  local found = saved or fabric.discover()
  return collect.ports(found, (choose(found)), { sets = catalog.sets(catalog.fabric, rules), scope = chosen })
end

-- The options are read here and not by the header, so that a mistake in one cannot stop a job.
local function choose_scope(args)
  local hosts = args.hosts or not args.job and os.getenv("SLURM_JOB_NODELIST")
  if not hosts and not args.job then
    out.reject("name the job's hosts with --hosts")
  end
  local given = {
    hosts = hosts and fabric.hostlist(hosts) or nil,
    switch = args.switch and fabric.hostlist(args.switch),
    paths = args.paths,
    no_paths = args.no_paths,
    job = args.job,
  }
  return scope.of(given, true)
end

local function read_before(args)
  local chosen = choose_scope(args)
  local missing
  local before = read_ports(args, chosen, function(found)
    missing = found:missing_hosts(chosen.hosts)
    return scope.ports(found, chosen, { with_down = true }), #missing == 0
  end)
  return { reading = before, missing = missing }
end

local function report_missing(hosts)
  if #hosts > 0 then
    local message = "no adapter on the fabric belonged to %s when the job started: " ..
      "the host is down, or its node description does not start with its name"
    out.unchecked { kind = "not-found", hosts = hosts, message = message:format(units.some(hosts, 8)) }
  end
end

local function read_after(args, before)
  return read_ports(args, before.scope, function(found)
    local ports = reading.same_ports(found, before.ports)
    local complete = #ports == #before.ports
    return ports, complete
  end)
end

local function report_traffic(port, delta)
  local sent = delta:bytes("PortXmitData")
  local received = delta:bytes("PortRcvData")
  local name = term.fit(port.label, 28)
  out.record("traffic", {
    port = port,
    sent_bytes = sent,
    received_bytes = received,
    seconds = delta.seconds,
    counters = delta,
    text = ("%s sent %9s  received %9s"):format(name, units.si(sent, "B"), units.si(received, "B")),
  })
end

local function report(args, before, missing)
  clock.sleep("1ms") -- a virtual clock does not move while a command runs
  verdict.hold_unchecked()
  report_missing(missing)
  local after = read_after(args, before)
  local taken = reading.pair(before, after)
  local options = { rules = rules, record = true }
  recall.lend(options, after.fabric)
  local _, case = diagnosis.run(taken, options)
  verdict.report(case, { in_full = true })
  for port, delta in taken.delta:each() do
    if port.node.type == "ca" then
      report_traffic(port, delta)
    end
  end
end

-- Gives the files of the first reading, and of what that does not hold: the hosts that it lacks, and its paths.
local function state_files(id)
  if not id:match("^[%w_][%w_.+-]*$") then
    out.reject("a job's ID may hold only letters, digits and _ . + -")
  end
  return state.path("job-" .. id .. ".snap"), state.path("job-" .. id .. ".missing")
end

local function start(args, id)
  local reading_file, missing_file = state_files(id)
  -- A job that is requeued keeps its ID. If this start fails, the earlier one must not stand in for it.
  os.remove(reading_file)
  os.remove(missing_file)

  local first = read_before(args)
  report_missing(first.missing)
  local chosen = first.reading.scope
  if #first.missing > 0 or chosen.paths then
    assert(state.save(missing_file, { hosts = first.missing, paths_of = chosen.paths and chosen.hosts or nil }))
  end
  if #first.reading.ports > 0 then
    history.save(reading_file, first.reading.sweep, { swept_only = not chosen.paths })
  end
end

local function scope_of_start(before, saved)
  local paths_of = saved and saved.paths_of
  if type(paths_of) == "string" then
    paths_of = fabric.hostlist(paths_of) -- as release 0.1 stored them
  end
  if paths_of then
    return { hosts = paths_of, paths = true }
  end

  local hosts = {}
  for _, port in ipairs(before.ports) do
    hosts[#hosts + 1] = port.node.host
  end
  return { hosts = hosts }
end

local function stop(args, id)
  local reading_file, missing_file = state_files(id)
  local missing, unreadable = state.load(missing_file)
  if unreadable then
    out.unchecked { kind = "failed", message = "it is not known which hosts the start lacked: " .. unreadable }
  end

  local before, why = stored.load(reading_file)
  if before then
    before.ports = reading.asked_ports(before.sweep)
    before.scope = scope_of_start(before, missing)
    report(args, before, missing and missing.hosts or {})
  elseif missing then
    report_missing(missing.hosts)
  else
    out.reject(("was `job start %s` run? %s"):format(id, why))
  end

  -- The report must be out before the reading behind it is deleted.
  if out.flush() then
    os.remove(reading_file)
    os.remove(missing_file)
  end
end

-- Gives the command's exit status.
local function run_command(args)
  local first = try(args, read_before, args)
  local status = process.run(args.command)
  if first and #first.reading.ports > 0 then
    try(args, report, args, first.reading, first.missing)
  elseif first then
    report_missing(first.missing)
  end
  return status
end

function main(args)
  rules = try(args, rulebook.load, args.threshold_file) or rules
  rules.phy = rules.phy and not args.no_phy
  local verb, id
  if #args.command == 2 then
    verb, id = unpack(args.command)
  end

  local status = 0
  if verb == "start" then
    try(args, start, args, id)
  elseif verb == "stop" then
    try(args, stop, args, id)
  else
    status = run_command(args)
  end

  -- Unless the script exits here, findings and unchecked ports set the status.
  if status ~= 0 or not args.strict then
    process.exit(status)
  end
end
