test.case("health finds discards towards storage, and no others", function()
  sim.fat_tree { spare = 1 }
  sim.node { name = "store1" }
  sim.cable { from = "leaf01/7", to = "store1" }
  sim.rise { port = "leaf01/7", counters = { PortXmitDiscards = 1 } }
  sim.rise { port = "leaf01/1", counters = { PortXmitDiscards = 1 } }
  -- The folder above this one stands for /etc/ibtally/scripts.
  local findings = test.run("health", {}, { scripts = ".." }).findings
  test.contains(findings, { kind = "storage-drops", node = "leaf01", port = 7, severity = "critical" })
  for _, finding in ipairs(findings) do
    test.equal(finding.kind == "storage-drops" and finding.port ~= 7, false)
  end
end)
