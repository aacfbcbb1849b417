test.case("only hosts with bad links are drained, whichever end has the errors", function()
  sim.fat_tree {}
  sim.bad_cable { port = "leaf01/2" }
  sim.degrade { port = "gpu007", rate = "1xHDR" }
  sim.bad_cable { port = "spine01/1" }
  test.equal(test.run("./drain.lua").output, [[
scontrol update NodeName=gpu002 State=DRAIN Reason='InfiniBand bad-cable'
scontrol update NodeName=gpu007 State=DRAIN Reason='InfiniBand slow-link'
]])
end)

test.case("a description never becomes a command", function()
  sim.fat_tree { spare = 1 }
  sim.node { name = "x;reboot" }
  sim.cable { from = "leaf01", to = "x;reboot" }
  sim.flap { port = "x;reboot" }
  test.equal(test.run("./drain.lua").output, "")
end)
