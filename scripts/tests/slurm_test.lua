local ASK = [[out.record("job", require("ibtally.read.slurm").finished("7"))]]

local function ask(reply)
  sim.fat_tree {}
  test.command("sacct", reply)
  return test.run(test.file("ask.lua", ASK))
end

test.case("a job spans all its parts that ran", function()
  local result = ask { output = "gpu[001-002]|200|300\ngpu[002-003]|100|250\nNone assigned|50|50\n" }
  test.contains(result.records, { hosts = { "gpu001", "gpu002", "gpu003" }, start = 100, finish = 300 })
end)

test.case("a job that still runs ends now", function()
  test.contains(ask({ output = "gpu001|100|Unknown\n" }).records, { start = 100, finish = clock.now() })
end)

for _, case in ipairs {
  { reply = { output = "" }, why = "does not know it" },
  { reply = { output = "None assigned|Unknown|Unknown\n" }, why = "has not started" },
  { reply = { status = 1 }, why = "needs Slurm's accounting" },
  { reply = { status = 127 }, why = "sacct is not installed" },
} do
  test.case("status 2: " .. case.why, function()
    local result = ask(case.reply)
    test.equal(result.status, 2)
    test.contains(result.errors, case.why)
  end)
end
