test.case("retries are blamed on the cable only when it damages packets", function()
  sim.fat_tree {}
  test.equal(test.run("./joined.lua").status, 0)
  sim.host_rise { counters = { local_ack_timeout_err = 4 } }
  test.contains(test.run("./joined.lua").findings, { kind = "elsewhere", value = 20 })
  sim.set_counters { port = "gpu001", counters = { PortRcvErrors = 7 }, at = 2 }
  test.contains(test.run("./joined.lua").findings, { kind = "own-cable" })
end)

test.case("without ibacm there is no all-clear", function()
  sim.fat_tree {}
  sim.acm { fault = "absent" }
  test.equal(test.run("./joined.lua").status, 3)
end)
