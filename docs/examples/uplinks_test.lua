test.case("an unplugged uplink is found", function()
  sim.fat_tree { spines = 4 }
  test.equal(test.run("./uplinks.lua").status, 0)
  sim.unplug { port = "leaf02/6" }
  test.contains(test.run("./uplinks.lua").findings, { node = "leaf02", value = 3 })
end)
