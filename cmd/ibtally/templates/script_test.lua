test.case("a healthy fabric has no findings", function()
  sim.fat_tree { leaves = 2, hosts = 4 }
  sim.traffic {}
  test.equal(test.run("./NAME.lua").status, 0)
end)

test.case("a bad cable is named with both its ends", function()
  sim.fat_tree { leaves = 2, hosts = 4 }
  sim.bad_cable { port = "leaf01/3", at = "30m" }
  local result = test.run("./NAME.lua", { "--window", "1h" })
  test.equal(result.status, 1)
  test.contains(result.findings, { node = "leaf01", port = 3, peer_node = "gpu003 mlx5_0" })
end)

test.case("a silent switch is not an all-clear", function()
  sim.fat_tree { leaves = 2, hosts = 4 }
  sim.silence { node = "leaf02" }
  test.equal(test.run("./NAME.lua").status, 3)
end)
