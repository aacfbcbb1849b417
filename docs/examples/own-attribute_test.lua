test.case("a declared attribute is a sample like any other", function()
  sim.fat_tree {}
  sim.rise { port = "leaf01/3", counters = { SymbolErrorCounter = 5, PortXmitDiscards = 5 } }
  local result = test.run("./own-attribute.lua", { "leaf01/3" })
  test.equal(#result.findings, 1)
  test.contains(result.findings, { counter = "Symbols", value = 5, port = 3 })
end)
