local function two_bad_hosts()
  sim.fat_tree {}
  sim.bad_cable { port = "leaf01/2" }
  sim.degrade { port = "gpu007", rate = "1xHDR" }
  sim.bad_cable { port = "spine01/1" }
end

test.case("only hosts with bad links are drained, whichever end has the errors", function()
  two_bad_hosts()
  test.command("sinfo")
  local calls = test.command("scontrol")
  test.equal(test.run("./drain.lua", { "--apply" }).status, 1)
  test.equal(#calls, 2)
  test.equal(calls[1].line, "scontrol update NodeName=gpu002 State=DRAIN Reason=InfiniBand bad-cable")
  test.equal(calls[2].line, "scontrol update NodeName=gpu007 State=DRAIN Reason=InfiniBand slow-link")
end)

test.case("without --apply no command runs", function()
  two_bad_hosts()
  test.contains(test.run("./drain.lua").findings, { host = "gpu002", message = "would be drained" })
end)

test.case("what earlier runs drained counts towards the limit", function()
  two_bad_hosts()
  test.command("sinfo", { output = "gpu005|InfiniBand link-flap\ngpu006|bad memory\n" })
  local calls = test.command("scontrol")
  local result = test.run("./drain.lua", { "--apply", "--limit", "2" })
  test.equal(#calls, 1)
  test.contains(result.findings, { host = "gpu007", message = "left alone: the limit is reached" })
end)

test.case("nothing is drained while Slurm cannot say what is", function()
  two_bad_hosts()
  test.command("sinfo", { status = 1 })
  test.equal(test.run("./drain.lua", { "--apply" }).status, 3)
end)

test.case("a description never becomes a command, or many hosts", function()
  sim.fat_tree { spare = 2 }
  for _, name in ipairs { "x;reboot", "ALL" } do
    sim.node { name = name }
    sim.cable { from = "leaf01", to = name }
    sim.flap { port = name }
  end
  test.command("sinfo")
  local calls = test.command("scontrol")
  test.run("./drain.lua", { "--apply" })
  test.equal(calls, {})
end)
