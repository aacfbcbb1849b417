-- How fleet tells whose each line is, and whether an answer counts. Nothing is started.
local merge = require "ibtally.fleet.merge"
local transport = require "ibtally.fleet.transport"

local function prepare(hosts, job)
  local options = { via = { "srun", "--time=9" }, program = { "ibtally" }, timeout = 60, job = job }
  return transport.prepare(hosts, { "hostcheck" }, options)
end

local function command_of(launch)
  return table.concat(launch.command, " ")
end

test.case("a task's number counts among the hosts that srun was given, without the skipped ones", function()
  test.command("sinfo", { output = "a1 drain\na2 idle\na3 idle\n" })
  local launches, skipped = prepare { "a1", "a2", "a3" }
  test.equal({ launches[1].host_of("0: first") }, { "a2", "first", false })
  test.equal({ launches[1].host_of("1: second") }, { "a3", "second", false })
  test.contains(skipped.a1, "drain")
end)

test.case("srun is given no text after a bracket", function()
  test.command("sinfo", { output = "a1 idle\na2 idle\nc1a idle\nc2a idle\n" })
  local launch = prepare({ "a1", "a2", "c1a", "c2a" })[1]
  test.contains(command_of(launch), "--nodelist=c1a,c2a,a[1-2] ")
  test.equal(launch.hosts, { "c1a", "c2a", "a1", "a2" })
end)

test.case("planned nodes get a short job of their own, and the site's time limit comes last", function()
  test.command("sinfo", { output = "a1 idle\na2 plnd\na3 mix-\na4 mix\na5 idle~\n" })
  local launches, skipped = prepare { "a1", "a2", "a3", "a4", "a5" }
  test.equal({ launches[1].hosts, launches[2].hosts }, { { "a1", "a4" }, { "a2", "a3" } })
  test.contains(command_of(launches[2]), "--time=2 --time=9")
  test.equal(skipped, { a5 = "Slurm has it as idle~" })
end)

test.case("a host that two tasks share is asked once, and one whose task has ended is not asked", function()
  test.command("sinfo", { output = "a1 alloc\na2 alloc\na3 idle\n" })
  test.command("squeue", { output = "7_1|8|COMPLETED|ann|a3\n7_2|9|RUNNING|ann|a1\n7_3|7|RUNNING|ann|a[1-2]\n" })
  local launches, skipped = prepare({ "a1", "a2", "a3" }, "7")
  test.equal({ launches[1].hosts, launches[2].hosts }, { { "a1" }, { "a2" } })
  test.contains(command_of(launches[1]), "--jobid=9 ")
  test.equal(skipped, { a3 = "job 7 does not run on it" })
end)

test.case("a record is whole wherever srun first cuts it", function()
  test.command("sinfo", { output = "a1 idle\n" })
  local launch = prepare({ "a1" })[1]
  local record = ('{"type": "summary", "padding": "%s", "status": 0}'):format(("} "):rep(1100))
  for first = 1, 1024 do
    local merged = merge.new { "a1" }
    local from, length = 1, first
    repeat
      local host, text, goes_on = launch.host_of("0: " .. record:sub(from, from + length - 1))
      merged:take(host, text, false, goes_on)
      from, length = from + length, 1024
    until from > #record + 1
    test.equal(merged:why_unanswered("a1", "silent"), nil)
  end
end)

test.case("half a record is no answer, and does not swallow what follows in silence", function()
  local merged = merge.new { "a1", "a2" }
  merged:take("a1", '{"type": "fin')
  merged:take("a2", '{"type": "fin')
  merged:take("a2", '{"type": "summary", "status": 0}')
  test.contains(merged:why_unanswered("a1", "silent"), "middle of a record")
  test.contains(merged:why_unanswered("a2", "silent"), "something other than")
end)

test.case("an answer with status 2 does not count, and what the host printed stays out of the reason", function()
  local merged = merge.new { "a1", "a2" }
  merged:take("a1", "no such file: https://hooks.example/SECRET", true)
  merged:take("a1", '{"type": "summary", "status": 2}')
  merged:take("a2", '{"type": "summary", "status": 3}')
  test.equal({ merged:why_unanswered("a1", "silent") },
    { "the script ended with status 2", "no such file: https://hooks.example/SECRET" })
  test.equal(merged:why_unanswered("a2", "silent"), nil)
end)
