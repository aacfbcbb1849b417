script {
  summary = "Run a script on many hosts, through Slurm or ClusterShell, and give one answer",
  description = [[
Each host needs ibtally, and any file that the arguments name. Records come back with their `host`.
A host that is down, slow or prints garbage is unchecked, and the others carry on.]],
  examples = {
    "ibtally fleet --hosts 'gpu[001-064]' -- hostcheck --ports 8",
    "ibtally fleet --job 4711 -- rdmastat --every 5 --count 1",
    "ibtally fleet --via clush --hosts 'gpu[001-064]' --save before.json -- snapshot --host",
  },
  args = {
    { "script", repeated = true, required = true, help = "the script and its arguments, after --" },
    { "--hosts", type = "hostlist", help = "where to run it" },
    { "--job", placeholder = "ID", help = "the hosts of this running Slurm job, array or task; srun starts inside it" },
    { "--via", placeholder = "COMMAND", default = "srun", help = "srun or clush, with any options of your own" },
    { "--timeout", type = "duration", default = "1m", positive = true, help = "how long a host may take" },
    { "--program", placeholder = "COMMAND", default = "ibtally", help = "how to start ibtally on a host" },
    { "--top", type = "integer", min = 1, default = 10, help = "how many hosts and odd values to show" },
    { "--all", help = "also print each host's samples" },
    { "--save", placeholder = "FILE", help = "save the readings of `snapshot --host`, for `diff`" },
  },
}

local hosts_read = require "ibtally.read.hosts"
local merge = require "ibtally.fleet.merge"
local slurm = require "ibtally.read.slurm"
local transport = require "ibtally.fleet.transport"
local units = require "ibtally.common.units"

local TIMED_OUT = 124

-- clush times each host itself, and gets this much longer to say so.
local GRACE = 2

-- Each task of an array needs an srun of its own, and hundreds at once would burden this host and the controller.
local MOST_AT_ONCE = 32

---Why the hosts of a launch that said nothing at all did not.
---@class Silence
---@field why string
---@field complaint? string the first of srun or clush

---@param launches Launch[] to run side by side
---@param merged Merge
---@param timeout number
---@param silence_of table<string, Silence> by host; this fills it
local function run_together(launches, merged, timeout, silence_of)
  local commands, complaints = {}, {}
  for i, launch in ipairs(launches) do
    commands[i] = launch.command
  end

  local statuses = process.stream_all(commands, function(line, is_error, i)
    local host, text, goes_on = launches[i].host_of(line)
    if host and merged:take(host, assert(text), is_error, goes_on) then
      out.progress(("%d of %d hosts have answered"):format(merged.answered, merged.asked))
      return true
    elseif line:match("^srun: job %d+ ") then
      return true -- it was queued, or has left the queue: the hosts' time starts now
    elseif is_error and not host then
      complaints[i] = complaints[i] or line:sub(1, 200)
    end
    return false
  end, { timeout = timeout + GRACE })

  for i, launch in ipairs(launches) do
    local silence = { why = "no answer within " .. units.duration(timeout) }
    if statuses[i] ~= TIMED_OUT then
      silence.why = ("no answer: %s ended with status %d"):format(launch.command[1], statuses[i])
      silence.complaint = complaints[i]
    end
    for _, host in ipairs(launch.hosts) do
      silence_of[host] = silence
    end
  end
end

---@param launches Launch[]
---@param merged Merge
---@param timeout number
---@return table<string, Silence> by host
local function run(launches, merged, timeout)
  local silence_of = {}
  for first = 1, #launches, MOST_AT_ONCE do
    local last = math.min(first + MOST_AT_ONCE - 1, #launches)
    run_together({ unpack(launches, first, last) }, merged, timeout, silence_of)
  end
  return silence_of
end

local function report_folds(merged)
  for _, wanted in ipairs { "other", "finding", "unchecked" } do
    for _, fold in ipairs(merged.folds) do
      local sort = (fold.type == "finding" or fold.type == "unchecked") and fold.type or "other"
      if sort == wanted then
        local whose = fold.varies and (" (as on %s)"):format(fold.hosts[1]) or ""
        local line = ("%s: %s%s"):format(term.style(fabric.fold(fold.hosts), "bold"), fold.text, whose)
        if sort == "unchecked" then
          out.warn("not checked: " .. line)
        else
          out.text(line)
        end
      end
    end
  end
end

local function report_ranking(ranks, top)
  local rows = ranks:by_trouble()
  if #rows > 0 then
    out.text(term.style(("The most trouble, of %s that have any:"):format(units.count(#rows, "host")), "bold"))
  end
  for rank = 1, math.min(top, #rows) do
    local row = rows[rank]
    local text = ("%3d. %s  %s, mostly %s"):format(rank, row.host, units.si(row.trouble), row.worst)
    out.record("rank", { host = row.host, rank = rank, trouble = row.trouble, counter = row.worst, text = text })
  end

  local outliers = ranks:outliers()
  if #outliers > 0 then
    out.text(term.style("Unlike the rest:", "bold"))
  end
  for i, odd in ipairs(outliers) do
    local name = odd.measure.name
    local text = ("  %s  %s is %s, and mostly %s"):format(odd.host, name, units.si(odd.value), units.si(odd.usual))
    out.record("outlier", {
      host = odd.host, of = odd.measure.type, counter = name, value = odd.value, usual = odd.usual,
      text = i <= top and text,
    })
  end
  if #outliers > top then
    out.text(("  and %d more; --top shows more"):format(#outliers - top))
  end
end

-- Gives how many hosts' answers do not count.
local function report_failures(hosts, skipped, merged, silence_of)
  local groups, group_of, failed = {}, {}, 0
  for _, host in ipairs(hosts) do
    local why, printed = skipped[host], nil
    if not why then
      local silence = silence_of[host]
      why, printed = merged:why_unanswered(host, silence.why)
      printed = why == silence.why and silence.complaint or printed
    end
    local own = merged.hosts[host]
    if why then
      printed = printed and printed:gsub(host:gsub("%p", "%%%0"), "HOST") -- so that equal reasons fold
      local text = printed and why .. ": " .. printed or why
      if not group_of[text] then
        group_of[text] = { why = why, printed = printed, text = text, hosts = {} }
        table.insert(groups, group_of[text])
      end
      table.insert(group_of[text].hosts, host)
      failed = failed + 1
    elseif own.status == 1 and own.findings == 0 then
      out.finding {
        host = host,
        kind = "status",
        key = "status " .. host,
        severity = "major",
        message = "the script ended with status 1",
        advice = "Run it on that host, to see why.",
      }
    elseif own.status == 3 and own.unchecked == 0 then
      out.unchecked { host = host, kind = "status", message = "the script ended with status 3 on " .. host }
    end
  end
  for _, group in ipairs(groups) do
    local list = fabric.fold(group.hosts)
    -- What a child printed stays out of the message, which `serve` shows to anyone who asks.
    local text = list .. ": " .. group.text
    out.unchecked { kind = "no-answer", hosts = list, message = group.why, error = group.printed, text = text }
  end
  return failed
end

local function each_once(names)
  local list, listed = {}, {}
  for _, name in ipairs(names) do
    if not listed[name] then
      listed[name] = true
      table.insert(list, name)
    end
  end
  return list
end

function main(args)
  local hosts = args.hosts or args.job and slurm.hosts_of(args.job)
  if not hosts then
    out.reject("name the hosts, with --hosts or --job")
  end
  hosts = each_once(hosts)
  -- A host that loses touch with this one must not go on for ever.
  local words = { "--format", "json", "--max-time", ("%gs"):format(args.timeout + 2 * GRACE), unpack(args.script) }
  local launches, skipped = transport.prepare(hosts, words, {
    via = strings.split(args.via),
    job = args.job,
    program = strings.split(args.program),
    timeout = args.timeout,
  })

  local asked = {}
  for _, host in ipairs(hosts) do
    if not skipped[host] then
      table.insert(asked, host)
    end
  end
  local merged = merge.new(asked)
  merged.show_samples = args.all
  out.progress(("asking %s"):format(units.count(#asked, "host")))
  local silence_of = run(launches, merged, args.timeout)
  report_folds(merged)
  report_ranking(merged.ranking, args.top)
  local failed = report_failures(hosts, skipped, merged, silence_of)

  if args.save and not next(merged.readings) then
    out.unchecked { kind = "not-saved", message = "no host sent a reading: --save goes with `-- snapshot --host`" }
  elseif args.save then
    hosts_read.save(args.save, merged.readings)
  end
  out.summary { hosts = #hosts, answered = #hosts - failed, text = ("%d of %s answered"):format(
    #hosts - failed, units.count(#hosts, "host")) }
end
