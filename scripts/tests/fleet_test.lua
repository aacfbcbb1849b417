-- How fleet tells whose each line is, and whether an answer counts. Nothing is started.
local merge = require "ibtally.fleet.merge"
local transport = require "ibtally.fleet.transport"

test.case("a task's number counts among the hosts that srun was given, without the skipped ones", function()
  test.command("sinfo", { output = "a1 drain\na2 idle\na3 idle\n" })
  local options = { via = { "srun" }, program = { "ibtally" }, timeout = 60 }
  local launch = transport.prepare({ "a1", "a2", "a3" }, { "hostcheck" }, options)
  test.equal({ launch.host_of("0: first") }, { "a2", "first" })
  test.equal({ launch.host_of("1: second") }, { "a3", "second" })
  test.contains(launch.skipped.a1, "drain")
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
